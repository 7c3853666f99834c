//! `languages` in `remit.yaml`: a project's own sentences, and its own words for a write.

use std::collections::BTreeMap;
use std::sync::Arc;

use remitrun_referee::{Phrasebook, Template, Vocabulary};
use serde_json::Value;

use crate::files::{Node, Reader, quoted};

pub(super) struct Languages {
    pub(super) phrasebooks: BTreeMap<String, Phrasebook>,
    pub(super) vocabulary: Arc<Vocabulary>,
    /// All of it, for a contract's digest. Null if the project has none.
    pub(super) content: Value,
}

pub(super) fn read(reader: &mut Reader, section: Option<&Node>) -> Languages {
    let (mut phrasebooks, mut words) = (BTreeMap::new(), Vec::new());
    for (key, node) in section.map_or(&[][..], |section| reader.map(section)) {
        let code = key.name().to_ascii_lowercase().replace('_', "-");
        let is_part = |part: &str| {
            (2..=8).contains(&part.len()) && part.bytes().all(|it| it.is_ascii_alphanumeric())
        };
        let language = code.split('-').next().unwrap_or_default().to_owned();
        if language.len() > 3 || !code.split('-').all(is_part) {
            let problem =
                key.problem(format!("{} is not the code of a language", quoted(key.name())));
            reader.report(problem.help("write one such as `de` or `pt-BR`"));
        }
        if reader.keys(node, &["sentences", "titles", "yes", "polite", "words"]) {
            words
                .extend(node.get("words").and_then(|it| reader.parse(it)).map(|it| (language, it)));
            phrasebooks.insert(code, phrasebook(reader, node));
        }
    }
    let vocabulary =
        if words.is_empty() { Vocabulary::built_in() } else { Vocabulary::with(words) };
    let content = section.and_then(|section| reader.parse(section)).unwrap_or_default();
    Languages { phrasebooks, vocabulary, content }
}

fn phrasebook(reader: &mut Reader, node: &Node) -> Phrasebook {
    let mut book = Phrasebook::default();
    for (key, text) in node.get("sentences").map_or(&[][..], |it| reader.map(it)) {
        book.sentences
            .extend(sentence(reader, key, text).map(|text| (key.name().to_owned(), text)));
    }
    for (key, title) in node.get("titles").map_or(&[][..], |it| reader.map(it)) {
        book.titles.extend(reader.text(title).map(|title| (key.name().to_owned(), title)));
    }
    book.yes = node.get("yes").map(|it| reader.texts(it)).unwrap_or_default();
    book.polite = node.get("polite").map(|it| reader.texts(it)).unwrap_or_default();
    book
}

/// A sentence replaces a built-in one, and may have only that one's holes.
fn sentence(reader: &mut Reader, key: &Node, text: &Node) -> Option<String> {
    let known = &Phrasebook::built_in("en")?.sentences;
    let built_in = known
        .get(key.name())
        .ok_or_else(|| key.unknown("sentence", known.keys().map(String::as_str)));
    let (built_in, own): (_, Template) = (reader.keep(built_in)?, reader.from_text(text)?);
    if let Some(hole) = own.holes().find(|hole| !built_in.contains(&format!("{{{hole}}}"))) {
        let problem = text.problem(format!("this sentence has no hole `{{{hole}}}`"));
        reader.report(problem.help(format!("in English it is {}", quoted(built_in))));
    }
    Some(own.to_string())
}
