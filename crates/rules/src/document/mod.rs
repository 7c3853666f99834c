//! A ruleset or schema file as read: its value, and where each part of it stands.

mod yaml;

use std::collections::HashMap;

use serde_json::Value;

use crate::json::{self, MAX_INPUT_BYTES, View};
use crate::problem::Problem;
use crate::token::in_word;

/// Line and column, from 1.
type Position = (usize, usize);

/// The text of a file, read.
#[derive(Clone, Debug, Default)]
pub struct Document {
    value: Value,
    /// By JSON pointer. A member stands where its key does.
    positions: HashMap<String, Position>,
    unportable: Vec<Problem>,
}

/// Where a problem stands in its document.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// From 1, or 0 if it is not known.
    pub line: usize,
    /// From 1, or 0 if it is not known.
    pub column: usize,
    /// For a problem in a short expression: its text, and under it a line with a caret.
    pub excerpt: Option<String>,
}

fn unreadable(position: Position, message: impl Into<String>) -> Problem {
    positioned("UNREADABLE", position, message)
}

fn positioned(code: &'static str, position: Position, message: impl Into<String>) -> Problem {
    let mut problem = Problem::new(code, "", message);
    problem.place.position = Some(position);
    problem
}

fn bounded(text: &str) -> Result<&str, Problem> {
    if text.len() > MAX_INPUT_BYTES {
        return Err(unreadable((0, 0), format!("the text is longer than {MAX_INPUT_BYTES} bytes")));
    }
    Ok(text)
}

impl Document {
    /// Reads YAML by the 1.2 core schema, and notes what another reader might take otherwise.
    pub fn from_yaml(text: &str) -> Result<Self, Problem> {
        yaml::read(bounded(text)?)
    }

    /// Reads JSON.
    pub fn from_json(text: &str) -> Result<Self, Problem> {
        let text = bounded(text)?.trim_start_matches('\u{feff}');
        let (value, pruned) = json::parse_pruned(text).map_err(|error| {
            unreadable((error.line(), error.column()), format!("invalid JSON: {error}"))
        })?;
        if pruned {
            return Err(unreadable((0, 0), json::too_deep()));
        }
        // Nearly all JSON is YAML, whose reader knows positions, long numbers and repeated keys.
        Ok(Self { value, ..yaml::read_json(text).unwrap_or_default() })
    }

    /// What the text holds.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Its `YAML_NOT_PORTABLE` and `NUMBER_NOT_PORTABLE` problems: the first 100.
    pub fn unportable(&self) -> &[Problem] {
        &self.unportable
    }

    /// The line and column, from 1, of the key or element that a JSON pointer names.
    pub fn position(&self, pointer: &str) -> Option<(usize, usize)> {
        self.positions.get(pointer).copied()
    }

    /// Where a problem of this document stands, as nearly as is known.
    pub fn locate(&self, problem: &Problem) -> Location {
        let place = &problem.place;
        let mut pointer = place.pointer.as_str();
        while self.value.pointer(pointer).is_none() {
            pointer = pointer.rsplit_once('/').map_or("", |(parent, _)| parent);
        }
        let short = self.value.pointer(&format!("{pointer}/expr")).map(View::text);
        let offset = place.offset.or_else(|| find_name(short?, place.subject.as_deref()?));
        let (line, column) = place.position.or(self.position(pointer)).unwrap_or_default();
        Location {
            line,
            column,
            excerpt: short.zip(offset).and_then(|(text, at)| excerpt(text, at)),
        }
    }
}

/// The first place where `name` stands whole.
fn find_name(text: &str, name: &str) -> Option<usize> {
    let mut starts = text.match_indices(name).map(|(at, _)| at);
    starts
        .find(|&at| !text[..at].ends_with(in_word) && !text[at + name.len()..].starts_with(in_word))
}

fn excerpt(text: &str, at: usize) -> Option<String> {
    const SIDE: usize = 60;
    let (before, after) = text.split_at_checked(at)?;
    let skipped = before.chars().count().saturating_sub(SIDE);
    let printable = |c: char| if c.is_control() { ' ' } else { c };
    let shown: String =
        before.chars().skip(skipped).chain(after.chars().take(SIDE)).map(printable).collect();
    Some(format!("{}\n{}^", shown.trim_end(), " ".repeat(before.chars().count() - skipped)))
}
