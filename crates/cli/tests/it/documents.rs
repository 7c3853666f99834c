//! `remit docs`, and whole runs that answer from documents.

use std::fs;

use remitrun_testkit::{root, shared};
use serde_json::{Value, json};

use crate::common::Folder;

const PROJECT: &str = "remit: 1
collections: { help: { path: help } }
tools:
  docs.search: { description: Search., effect: read, documents: { collection: help, action: search } }
  docs.read: { description: Read., effect: read, documents: { collection: help, action: read } }
";

const CONTRACT: &str = "remit: 1
name: reader
version: 1
job: Answer from the documents.
model: anthropic/claude-sonnet-4-5
tools: [docs.search, docs.read]
limits: { tool_calls: 1 }
evidence: { max_age: 365d }
answer:
  value: { type: string, optional: true }
  days: { type: integer, stated_as: ['{value} days'], optional: true }
";

const NOW: &str = "2026-03-04T10:00:00Z";

fn project(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::empty();
    folder.write("remit.yaml", PROJECT);
    folder.write("assistants/reader.yaml", CONTRACT);
    for (file, content) in files {
        folder.write(&format!("help/{file}"), content);
    }
    folder
}

fn page(metadata: &str) -> String {
    format!("---\nowner: desk\nupdated: 2026-01-01\n{metadata}\n---\nThe fee.\n")
}

/// The turns of a model that makes one call, answers, and hands off if that is rejected.
fn attempt(call: &Value, field: &str, value: impl Into<Value>, source: &str, quote: &str) -> Value {
    let value = value.into();
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let claims = json!([{ "field": field, "source": source, "quote": quote }]);
    json!([{ "calls": [call] }, { "answer": { "text": text, "fields": { field: value }, "claims": claims } }, { "hand_off": { "text": "No." } }])
}

fn read(id: &str) -> Value {
    json!({ "tool": "docs.read", "arguments": { "id": id } })
}

fn run_all(folder: &Folder, attempts: &[Value]) -> Vec<Value> {
    let (mut scripts, mut requests) = (Vec::new(), String::new());
    for (at, turns) in attempts.iter().enumerate() {
        let message = format!("case_{at}");
        scripts.push(json!({ "assistant": "reader", "message": message, "turns": turns }));
        requests +=
            &format!("{}\n", json!({ "assistant": "reader", "message": message, "now": NOW }));
    }
    folder.write(
        "stubs/cases.yaml",
        json!({ "remit": 1, "name": "cases", "version": 1, "scripts": scripts }).to_string(),
    );
    let results = folder
        .remit_with_input(&["run", "--batch", "-", "--jobs", "4"], requests)
        .exits(0)
        .json_lines();
    assert_eq!(results.len(), attempts.len());
    results
}

#[test]
fn check_names_each_fault_of_each_document() {
    let folder = project(&[
        ("ageless.md", "---\nowner: desk\n---\n"),
        ("broken.md", &page("staus: archived")),
        ("circle-a.md", &page("supersedes: circle-b")),
        ("circle-b.md", &page("supersedes: circle-a")),
        (
            "expired.md",
            &page("valid_until: 2026-03-03\nabout: { topic: fees }\nfacts: { opens: never }"),
        ),
        ("fees-a.md", &page("about: { topic: fees }\nfacts: { opens: 9 am, late: { fee: 2 } }")),
        (
            "fees-b.md",
            &page("about: { topic: Fees }\nfacts: { opens: '09:00', late: { fee: 3, cap: 9 } }"),
        ),
        ("new.md", &page("supersedes: [retired, retierd]")),
        ("old.md", "---\nupdated: 2024-01-01\n---\n"),
        ("retired.md", "No owner, and no matter."),
    ]);
    let report = folder.remit(&["docs", "check", "--now", NOW, "--json"]).exits(1).json();
    let found: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["file"], it["code"]]))
        .collect();
    assert_eq!(
        Value::from(found),
        json!([
            ["ageless.md", "no_date"],
            ["broken.md", "unreadable"],
            ["circle-a.md", "circular_supersedes"],
            ["circle-b.md", "circular_supersedes"],
            ["expired.md", "expired"],
            ["fees-a.md", "contradicted"],
            ["fees-b.md", "contradicted"],
            ["new.md", "dangling_supersedes"],
            ["old.md", "too_old"],
            ["old.md", "no_owner"],
        ])
    );
    let ran = folder.remit(&["docs", "check", "help", "--now", "2026-03-04"]).exits(1);
    ran.prints("fees-a.md: gives 2 for `late.fee`, but `fees-b` gives 3")
        .prints("did you mean `retired`?")
        .prints("9 documents, 10 findings");
    folder.remit(&["docs", "check", "hlep"]).exits(2).warns("did you mean `help`?");
    project(&[("a.md", &page(""))])
        .remit(&["docs", "check", "--now", NOW])
        .exits(0)
        .prints("1 document, no findings");
}

#[test]
fn search_leaves_out_what_is_not_current() {
    let folder = project(&[
        ("new.md", &page("supersedes: old")),
        ("old.md", &page("")),
        ("sly.txt", "A bell\u{7}."),
    ]);
    let ran = folder.remit_with_input(
        &["docs", "search", "help", "--now", NOW, "--batch", "-"],
        "\u{feff}fees\r\n\r\nnothing\r\n",
    );
    let lines = ran.exits(0).json_lines();
    assert_eq!(
        (lines[0].as_array().unwrap().len(), &lines[0][0]["source"], &lines[0][0]["text"]),
        (1, &json!("new"), &json!("The fee."))
    );
    assert_eq!(lines[1..], [json!([]), json!([])]);
    folder
        .remit(&["docs", "search", "help", "--now", NOW, "--all", "late", "fees"])
        .exits(0)
        .prints("is superseded by `new`");
    folder.remit(&["docs", "search", "help", "bell"]).exits(0).prints("A bell\\u{7}.");
}

/// A page that draws itself, for ever.
fn endless_pdf() -> String {
    let draws = "/Length 5 >> stream\n/X Do\nendstream";
    let objects = [
        "/Type /Catalog /Pages 2 0 R >>".to_owned(),
        "/Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
        "/Type /Page /Parent 2 0 R /MediaBox [0 0 9 9] /Contents 4 0 R /Resources << /XObject << /X 4 0 R >> >> >>".to_owned(),
        format!("/Subtype /Form {draws}"),
    ];
    let (mut pdf, mut table) =
        (String::from("%PDF-1.4\n"), String::from("xref\n0 5\n0000000000 65535 f \n"));
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", pdf.len());
        pdf += &format!("{number} 0 obj << {object}\nendobj\n");
    }
    format!("{pdf}{table}trailer << /Size 5 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", pdf.len())
}

#[test]
fn a_pdf_that_crashes_its_reader_stops_nothing_else() {
    let folder = project(&[
        ("endless.pdf", &endless_pdf()),
        ("scan.pdf", &endless_pdf().replace("/X Do", "q   Q")),
        ("fee.txt", "The fee."),
    ]);
    let ran = folder
        .remit(&["docs", "check"])
        .exits(1)
        .prints("endless.pdf: the PDF is damaged, or uses")
        .prints("scan.pdf: the PDF holds no text");
    assert!(!ran.stderr.contains("overflow"), "{ran:?}");
    folder.remit(&["docs", "search", "help", "fee"]).exits(0).prints("The fee.");
}

#[test]
fn what_libreoffice_writes_gives_checked_answers() {
    for (file, page) in [("handbook.pdf", json!(1)), ("handbook.docx", Value::Null)] {
        let folder = project(&[("handbook.yaml", "owner: people\nupdated: 2026-02-01")]);
        folder.write(
            &format!("help/{file}"),
            fs::read(root().join("crates/tools/tests/documents").join(file)).unwrap(),
        );
        let search = json!({ "tool": "docs.search", "arguments": { "query": "reimbursement" } });
        let quote = "The office's \"final\" reimbursement of international accommodation follows within 45 days of sufficient documentation.";
        let results = run_all(
            &folder,
            &[
                attempt(&search, "days", 45, "handbook", quote),
                attempt(&read("handbook"), "value", "25", "handbook", "Apprentice | 25"),
                attempt(
                    &read("handbook"),
                    "value",
                    "15",
                    "handbook",
                    "员工每年可以享受带薪年假15天",
                ),
                attempt(&search, "days", 4, "handbook", quote),
                attempt(&search, "days", 54, "handbook", &quote.replace("45", "54")),
                attempt(&search, "value", "25", "handbook", "Apprentice | 25"),
                attempt(&read("handbook"), "value", "301", "handbook", "paid up to 301 euros"),
            ],
        );
        let outcomes: Vec<_> =
            results.iter().map(|result| result["outcome"].as_str().unwrap()).collect();
        assert_eq!(outcomes, [["answered"; 3].as_slice(), &["handed-off"; 4]].concat(), "{file}");

        let claim = &results[0]["claims"][0];
        let cited =
            ["supported", "current", "file", "page", "heading", "start", "owner", "updated"]
                .map(|key| &claim[key]);
        assert_eq!(
            json!(cited),
            json!(["pass", "pass", file, page, "Expenses", 26, "people", "2026-02-01"])
        );
        let spelt = claim["quote"].as_str().unwrap();
        assert!(
            spelt.starts_with("The office’s “final”")
                && claim["digest"].as_str().unwrap().starts_with("sha256:")
        );
        assert_eq!(claim["end"], 26 + spelt.chars().count());
    }
}

/// The answer with up to eight words on either side, as it stands in its passage.
fn quote_around(text: &str, start: usize, answer: &str) -> (String, String) {
    let start = text.char_indices().nth(start).unwrap().0;
    let (before, after) = (&text[..start], &text[start + answer.len()..]);
    let from = before.rmatch_indices(' ').nth(8).map_or(0, |(at, _)| at + 1);
    let to = after.match_indices(' ').nth(8).map_or(after.len(), |(at, _)| at);
    (before[from..].to_owned(), after[..to].to_owned())
}

/// The answer with its first number changed, or cut short, to one that the passage does not have.
fn altered(answer: &str, passage: &str) -> Vec<String> {
    let Some(digits) = answer.split(|c: char| !c.is_ascii_digit()).find(|part| !part.is_empty())
    else {
        return Vec::new();
    };
    let number: u64 = digits.parse().unwrap();
    let is_new =
        |other: &String| passage.split(|c: char| !c.is_ascii_digit()).all(|part| part != other);
    let others = [number + 13, number * 10 + 7, number / 10]
        .into_iter()
        .filter(|other| *other > 12)
        .map(|other| other.to_string());
    others.filter(is_new).map(|other| answer.replacen(digits, &other, 1)).collect()
}

/// Takes every third question, or all with `REMIT_TEST_WHOLE=1`. `--nocapture` shows the figures.
#[test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
fn on_squad_true_answers_are_accepted_and_no_others() {
    let data = shared("data/documents/squad");
    let lines = |file| {
        fs::read_to_string(data.join(file))
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect::<Vec<Value>>()
    };
    let (passages, folder) = (lines("passages.jsonl"), project(&[]));
    let text = |at: usize| passages[at % passages.len()]["text"].as_str().unwrap();
    (0..passages.len()).for_each(|at| drop(folder.write(&format!("help/p{at}.txt"), text(at))));

    let mut cases = Vec::new();
    let step = if std::env::var_os("REMIT_TEST_WHOLE").is_some() { 1 } else { 3 };
    for question in lines("questions.jsonl").iter().step_by(step) {
        let at = passages.iter().position(|passage| passage["id"] == question["passage"]).unwrap();
        let (id, answer) = (format!("p{at}"), question["answer"].as_str().unwrap());
        let (before, after) =
            quote_around(text(at), question["answer_start"].as_u64().unwrap() as usize, answer);
        let quote = format!("{before}{answer}{after}");
        let mut add = |kind, read_id: &str, value: &str, quote: &str| {
            cases.push((kind, attempt(&read(read_id), "value", value, &id, quote)))
        };
        add("true", &id, answer, &quote);
        add("invented quote", &id, answer, &format!("{before}reportedly {answer}{after}"));
        add("unread source", &format!("p{}", (at + 1) % passages.len()), answer, &quote);
        for other in altered(answer, text(at)) {
            add("altered number", &id, &other, &quote);
            add("altered number", &id, &other, &format!("{before}{other}{after}"));
        }
    }
    let results =
        run_all(&folder, &cases.iter().map(|(_, turns)| turns.clone()).collect::<Vec<_>>());
    for kind in ["true", "altered number", "invented quote", "unread source"] {
        let of_kind = || cases.iter().zip(&results).filter(|((other, _), _)| *other == kind);
        let expected = if kind == "true" { "answered" } else { "handed-off" };
        let wrong: Vec<_> = of_kind()
            .filter(|(_, result)| result["outcome"] != expected)
            .map(|((_, turns), _)| turns[1].to_string())
            .collect();
        let total = of_kind().count();
        println!("{kind}: {} of {total} {expected}\n{}", total - wrong.len(), wrong.join("\n"));
        assert!(total > 100 && wrong.len() <= if kind == "true" { total / 100 } else { 0 });
    }
}
