//! What a document says about itself, in front matter or in a file beside it.

use std::collections::HashMap;

use jiff::Timestamp;
use jiff::civil::DateTime;
use remitrun_base::yaml::{self, Allowed, Kind, Node};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::folder::split_extension;
use super::{Doubt, Note, Problem};

const MAX_BYTES: usize = 256 << 10;
const ALLOWED: Allowed = Allowed { depth: 16, aliased_bytes: MAX_BYTES, foreign_tags: true };

pub(super) const KEYS: &[&str] = &[
    "id",
    "title",
    "about",
    "facts",
    "owner",
    "updated",
    "status",
    "valid_from",
    "valid_until",
    "supersedes",
];

/// Keys by which other programs mark a page as not current.
pub(super) const RETIRING_WORDS: &[&str] =
    &["archived", "deprecated", "obsolete", "retired", "draft"];

/// Other ways to say that a document may not be current. To ignore one would keep it in use.
const OTHER_WORDS: &[(&[&str], &str)] = &[
    (RETIRING_WORDS, "write `status: archived`"),
    (
        &["expires", "expiry", "expirydate", "expiresat", "validto", "validtill", "validthrough"],
        "write `valid_until`",
    ),
    (&["effectivefrom", "effectivedate", "validsince"], "write `valid_from`"),
    (&["lastupdated", "updatedat", "updatedon"], "write `updated`"),
    (&["replaces"], "write `supersedes`"),
    (&["supersededby", "replacedby"], "write `supersedes` in the newer document"),
];

/// What is known of a document apart from its text. Dates are ISO 8601 days or instants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metadata {
    /// Its id as a source.
    pub id: String,
    /// Its title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Its path within the collection.
    pub file: String,
    /// `sha256:` and the digest of the file's bytes.
    pub digest: String,
    /// What it is about.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub about: Map<String, Value>,
    /// Values that it states outright.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub facts: Map<String, Value>,
    /// Who answers for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// When it was last updated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated: Option<String>,
    /// Whether its status is `archived`.
    pub archived: bool,
    /// The first day on which it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid_from: Option<String>,
    /// The last day on which it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid_until: Option<String>,
    /// The ids of the documents that it replaces.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<String>,
}

/// Gathers one document's metadata. It goes on after a fault, to learn what the document supersedes.
pub(super) struct Description {
    pub(super) metadata: Metadata,
    /// The first fault found.
    pub(super) problem: Option<Problem>,
    pub(super) notes: Vec<Note>,
    given: HashMap<String, (String, Value)>,
}

impl Description {
    pub(super) fn new(file: &str, digest: String) -> Self {
        let id = split_extension(file).0.to_owned();
        let metadata = Metadata { id, file: file.to_owned(), digest, ..Metadata::default() };
        Self { metadata, problem: None, notes: Vec::new(), given: HashMap::new() }
    }

    pub(super) fn fail(&mut self, problem: Problem) {
        self.problem.get_or_insert(problem);
    }

    /// Keeps the first note of each kind on each file.
    pub(super) fn note(&mut self, doubt: Doubt, problem: Problem) {
        if !self.notes.iter().any(|it| it.doubt == doubt && it.problem.file == problem.file) {
            self.notes.push(Note { doubt, problem });
        }
    }

    /// Whether no metadata that was read gives this key.
    pub(super) fn lacks(&self, key: &str) -> bool {
        !self.given.contains_key(key)
    }

    /// Takes in YAML whose line numbers are those of `file`.
    pub(super) fn add(&mut self, file: &str, yaml: &str) {
        let members = match mapping(file, yaml) {
            Ok(members) => members,
            Err(problem) => return self.fail(problem),
        };
        for (key, value) in members.entries().iter().filter(|(_, value)| !value.is_null()) {
            let (line, key, value) = (key.line(), key.name(), as_written(value));
            let taken = match self.given.get(key) {
                _ if !KEYS.contains(&key) => check_foreign(key, &value, &members),
                Some((other, earlier)) if *earlier != value => {
                    Err(MemberError::Contradicts { file: other.clone(), key: key.to_owned() })
                }
                _ => self.metadata.set(key, &value),
            };
            if let Err(error) = taken {
                self.fail(Problem::new(file, error).at(line));
            }
            self.given.insert(key.to_owned(), (file.to_owned(), value));
        }
    }
}

/// What is wrong with one key or its value.
#[derive(Debug, thiserror::Error)]
enum MemberError {
    #[error("`{key}` must be {wanted}")]
    Shape { key: String, wanted: &'static str },
    #[error("`{key}` is `{given}`, but must be {wanted}")]
    Wording { key: String, given: String, wanted: &'static str },
    #[error("`id` is empty")]
    EmptyId,
    #[error("`{file}` gives `{key}` another value")]
    Contradicts { file: String, key: String },
    #[error("the key `{key}` would have no effect; {advice}")]
    NoEffect { key: String, advice: &'static str },
    #[error("unknown key `{key}`; did you mean `{known}`?")]
    Misspelt { key: String, known: &'static str },
}

fn mapping(file: &str, yaml: &str) -> Result<Node, Problem> {
    if yaml.len() > MAX_BYTES {
        let limit = MAX_BYTES >> 10;
        return Err(Problem::new(file, format!("the metadata is larger than {limit} KiB")));
    }
    let node = yaml::parse_within(file, yaml, ALLOWED).map_err(|problem| {
        let help = problem.help.map(|help| format!("; {help}")).unwrap_or_default();
        Problem { line: problem.line, ..Problem::new(file, problem.message + &help) }
    })?;
    if node.is_map() || node.is_null() {
        return Ok(node);
    }
    let wanted = "metadata must be one mapping, of lines such as `owner: legal`";
    Err(Problem::new(file, wanted).at(node.line()))
}

/// The node as JSON. A number that would be written back otherwise, such as `1.10`, stays text.
fn as_written(node: &Node) -> Value {
    match node.kind() {
        Kind::List(items) => items.iter().map(as_written).collect(),
        Kind::Map(entries) => {
            entries.iter().map(|(key, it)| (key.name(), as_written(it))).collect()
        }
        Kind::Number(text) if node.to_json().to_string().as_str() != text => text.into(),
        _ => node.to_json(),
    }
}

impl Metadata {
    fn set(&mut self, key: &str, value: &Value) -> Result<(), MemberError> {
        let must_be = |wanted| MemberError::Shape { key: key.to_owned(), wanted };
        let text = |value| text(value).ok_or_else(|| must_be("text"));
        let texts = || match value {
            Value::Array(items) => items.iter().map(text).collect(),
            _ => text(value).map(|text| vec![text]),
        };
        let mapping = || {
            let wanted = "a mapping, such as `{ topic: returns }`";
            value.as_object().cloned().ok_or_else(|| must_be(wanted))
        };
        let unless_blank = |text: String| Some(text).filter(|text| !text.is_empty());
        match key {
            "id" => self.id = unless_blank(text(value)?).ok_or(MemberError::EmptyId)?,
            "title" => self.title = unless_blank(text(value)?),
            "owner" => self.owner = unless_blank(texts()?.join(", ")),
            "about" => self.about = mapping()?,
            "facts" => self.facts = mapping()?,
            "supersedes" => self.supersedes = texts()?,
            "updated" => self.updated = Some(date(key, text(value)?)?),
            "valid_from" => self.valid_from = Some(date(key, text(value)?)?),
            "valid_until" => self.valid_until = Some(date(key, text(value)?)?),
            _ => self.archived = is_archived(text(value)?)?,
        }
        Ok(())
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn is_archived(status: String) -> Result<bool, MemberError> {
    match status.to_lowercase().as_str() {
        "current" => Ok(false),
        "archived" => Ok(true),
        _ => Err(MemberError::Wording {
            key: "status".to_owned(),
            given: status,
            wanted: "`current` or `archived`",
        }),
    }
}

fn date(key: &str, text: String) -> Result<String, MemberError> {
    if text.get(4..5) == Some("-")
        && (text.parse::<DateTime>().is_ok() || text.parse::<Timestamp>().is_ok())
    {
        Ok(text)
    } else {
        Err(MemberError::Wording {
            key: key.to_owned(),
            given: text,
            wanted: "a date such as `2026-03-31`",
        })
    }
}

/// Other programs keep keys of their own in front matter. Those pass, unless they look meant for us.
fn check_foreign(key: &str, value: &Value, members: &Node) -> Result<(), MemberError> {
    let letters = |key: &str| key.to_lowercase().replace(['_', '-', ' '], "");
    let is_absent = |known: &str| members.get(known).is_none();
    let ours = letters(key);
    let is_near = |known: &str| {
        strsim::damerau_levenshtein(&ours, &letters(known)) <= (known.len() / 4).min(2)
    };
    let other_word = OTHER_WORDS.iter().find(|(words, _)| words.contains(&ours.as_str()));
    if let Some((_, advice)) = other_word {
        let is_heeded = advice.split(['`', ':']).nth(1).is_some_and(|known| !is_absent(known));
        let is_harmless =
            *value == Value::Bool(false) || (is_heeded && *value != Value::Bool(true));
        return if is_harmless {
            Ok(())
        } else {
            Err(MemberError::NoEffect { key: key.to_owned(), advice })
        };
    }
    match KEYS.iter().find(|known| is_near(known) && is_absent(known)) {
        Some(known) => Err(MemberError::Misspelt { key: key.to_owned(), known }),
        None => Ok(()),
    }
}

/// A text file's front matter, from the start of the file so that line numbers hold, and where its body begins.
pub(super) fn front_matter<'a>(file: &str, text: &'a str) -> Result<(&'a str, usize), Problem> {
    let mut at = text.len() - text.trim_start().len();
    let line = text[..at].matches('\n').count() + 1;
    let problem = |cause| Problem::new(file, cause).at(line);
    let mut lines = text[at..].split_inclusive('\n');
    let opening = lines.next().unwrap_or_default();
    if opening.trim_end() == "+++" {
        return Err(problem("front matter must be YAML between `---` lines, not TOML"));
    }
    if opening.trim_end() != "---" {
        return Ok(("", 0));
    }
    at += opening.len();
    let mut has_key = false;
    for next in lines {
        if matches!(next.trim_end(), "---" | "...") {
            // With no key between them, these are two rules across the page.
            return Ok(if has_key { (&text[..at], at + next.len()) } else { ("", 0) });
        }
        has_key |= next
            .split_once(':')
            .is_some_and(|(key, _)| !key.trim_start_matches(['{', ' ']).trim_end().contains(' '));
        at += next.len();
    }
    if has_key { Err(problem("the front matter has no closing `---`")) } else { Ok(("", 0)) }
}
