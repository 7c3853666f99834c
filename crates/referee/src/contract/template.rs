//! Text with `{path}` holes.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use super::{Path, SyntaxError};
use crate::json::plain;

/// Text with `{path}` holes, in which `{{` and `}}` are braces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template(Vec<Part>);

/// A stretch of a template.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// Text that stands as it is.
    Text(String),
    /// A place for a value.
    Hole(Path),
}

impl Template {
    /// Its text and holes, in order.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    /// The path of each hole.
    pub fn holes(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter_map(|part| match part {
            Part::Hole(path) => Some(path),
            Part::Text(_) => None,
        })
    }

    /// The text with its holes filled, or nothing if one has no value.
    pub(crate) fn render(&self, roots: &[(&str, &Value)]) -> Option<String> {
        self.fill(|path| {
            let values: Vec<_> =
                path.find_in(roots).into_iter().filter(|v| !v.is_null()).map(plain).collect();
            (!values.is_empty() || path.is_plural()).then(|| values.join(", "))
        })
    }

    /// One text for each element that the holes with a `*` run over, side by side.
    pub(crate) fn render_each(&self, roots: &[(&str, &Value)]) -> Option<Vec<String>> {
        let lengths =
            self.holes().filter(|path| path.is_plural()).map(|path| path.find_in(roots).len());
        (0..lengths.max().unwrap_or(1))
            .map(|index| {
                self.fill(|path| {
                    let value =
                        *path.find_in(roots).get(if path.is_plural() { index } else { 0 })?;
                    (!value.is_null()).then(|| plain(value))
                })
            })
            .collect()
    }

    pub(crate) fn fill(&self, value: impl Fn(&Path) -> Option<String>) -> Option<String> {
        let mut filled = String::new();
        for part in &self.0 {
            match part {
                Part::Text(text) => filled.push_str(text),
                Part::Hole(path) => filled.push_str(&value(path)?),
            }
        }
        Some(filled)
    }
}

impl FromStr for Template {
    type Err = SyntaxError;

    fn from_str(template: &str) -> Result<Self, SyntaxError> {
        let mut parts = Vec::new();
        let mut text = String::new();
        let mut rest = template;
        while let Some(at) = rest.find(['{', '}']) {
            let (before, from_brace) = rest.split_at(at);
            let (brace, after) = from_brace.split_at(1);
            text.push_str(before);
            if brace == "}" || after.starts_with('{') {
                text.push_str(brace);
                rest = after.strip_prefix(brace).unwrap_or(after);
                continue;
            }
            let (path, after) = after.split_once('}').ok_or_else(|| {
                SyntaxError(format!("a `{{` in `{template}` is never closed; `{{{{` is a brace"))
            })?;
            if !text.is_empty() {
                parts.push(Part::Text(std::mem::take(&mut text)));
            }
            parts.push(Part::Hole(path.trim().parse()?));
            rest = after;
        }
        text.push_str(rest);
        if !text.is_empty() {
            parts.push(Part::Text(text));
        }
        Ok(Self(parts))
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Text(text) => f.write_str(&text.replace('{', "{{").replace('}', "}}")),
            Part::Hole(path) => write!(f, "{{{path}}}"),
        })
    }
}
