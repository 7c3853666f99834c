//! Recall on public data, against stemmed BM25. `--nocapture` shows the figures.

use std::fs::{self, File};
use std::io::read_to_string;

use remitrun_testkit::shared;
use remitrun_tools::documents::Collection;
use serde_json::{Value, from_value};

use super::{collection, sources};

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn text<'a>(record: &'a Value, key: &str) -> &'a str {
    record[key].as_str().unwrap()
}

/// One file for each text, whose id is its place. The file's name holds no word or number to search for.
fn numbered(texts: impl Iterator<Item = (String, String)>) -> Collection {
    let files: Vec<_> = texts
        .enumerate()
        .map(|(at, (title, text))| {
            (
                format!("p{at:05}.txt"),
                format!("---\nid: {at}\ntitle: {}\n---\n{text}", Value::from(title)),
            )
        })
        .collect();
    collection(&files.iter().map(|(file, text)| (file.as_str(), text)).collect::<Vec<_>>())
}

fn places(collection: &Collection, query: &str) -> Vec<usize> {
    sources(collection, query).iter().map(|id| id.parse().unwrap()).collect()
}

fn assert_reaches(set: &str, measure: &str, scores: &[f64]) {
    let path = shared("data/documents/baseline.json");
    let baseline = serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap()[set][measure]
        .as_f64()
        .unwrap();
    let recall = scores.iter().sum::<f64>() / scores.len() as f64;
    println!("{set}, {} queries: {measure} {recall:.4}, baseline {baseline}", scores.len());
    // The baseline is rounded to four places.
    assert!(recall + 0.000_05 >= baseline);
}

#[test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
fn squad_passages_are_found_with_and_without_titles() {
    let folder = shared("data/documents/squad");
    let [passages, questions] = ["passages.jsonl", "questions.jsonl"]
        .map(|file| lines(&fs::read_to_string(folder.join(file)).unwrap()));
    for has_titles in [true, false] {
        let title = |passage| if has_titles { text(passage, "title") } else { "" };
        let opened = numbered(
            passages.iter().map(|passage| (title(passage).into(), text(passage, "text").into())),
        );
        let rank = |question: &Value| {
            places(&opened, text(question, "question"))
                .iter()
                .position(|at| passages[*at]["id"] == question["passage"])
        };
        let ranks: Vec<_> = questions.iter().map(rank).collect();
        for depth in [1, 5] {
            let hits: Vec<_> =
                ranks.iter().map(|rank| f64::from(rank.is_some_and(|rank| rank < depth))).collect();
            assert_reaches("squad stemmed", &format!("recall@{depth}"), &hits);
        }
    }
}

/// Each claim is searched for in its own page, and scored on the supporting set that was found best.
#[test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
fn wice_sentences_are_found() {
    let file = shared("data/documents/wice/claims.jsonl.gz");
    let claims =
        lines(&read_to_string(flate2::read::GzDecoder::new(File::open(file).unwrap())).unwrap());
    let recall = |claim: &Value| {
        let sentences: Vec<String> = from_value(claim["sentences"].clone()).unwrap();
        let sets: Vec<Vec<usize>> = from_value(claim["supporting_sets"].clone()).unwrap();
        let found = places(
            &numbered(sentences.into_iter().map(|sentence| (String::new(), sentence))),
            text(claim, "claim"),
        );
        let share = |set: &Vec<usize>| {
            set.iter().filter(|at| found.contains(at)).count() as f64 / set.len() as f64
        };
        sets.iter().filter(|set| !set.is_empty()).map(share).reduce(f64::max)
    };
    let scores: Vec<_> = claims
        .iter()
        .filter(|claim| claim["label"] != "not_supported")
        .filter_map(recall)
        .collect();
    assert_reaches("wice sentences stemmed", "recall@5", &scores);
}
