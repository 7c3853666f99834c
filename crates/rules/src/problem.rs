//! What is wrong with a ruleset, or with a request.

use std::fmt;

use serde::Serialize;

/// The most problems of shape, or of portability, that are reported for one document.
pub(crate) const MAX_PROBLEMS: usize = 100;

/// A load error or a warning. As JSON it is the format's `{code, message, rule}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// Such as `PARAM_LOOSENED`.
    pub code: &'static str,
    /// The cause, in one line.
    pub message: String,
    /// The rule that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// What to do about it.
    #[serde(skip)]
    pub help: Option<String>,
    #[serde(skip)]
    pub(crate) place: Box<Place>,
}

/// Where a problem is, as far as it is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    /// The id of the document, if that is not the one being compiled.
    pub(crate) document: Option<String>,
    pub(crate) pointer: String,
    /// Line and column, for a problem in the text itself.
    pub(crate) position: Option<(usize, usize)>,
    /// The byte at fault in a short expression.
    pub(crate) offset: Option<usize>,
    /// The name at fault, to look for in a short expression.
    pub(crate) subject: Option<String>,
}

impl Problem {
    pub(crate) fn new(code: &'static str, pointer: &str, message: impl Into<String>) -> Self {
        let place = Box::new(Place { pointer: pointer.into(), ..Place::default() });
        Self { code, message: message.into(), rule: None, help: None, place }
    }

    pub(crate) fn in_rule(self, rule: &str) -> Self {
        Self { rule: Some(rule.into()), ..self }
    }

    pub(crate) fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub(crate) fn about(mut self, subject: &str) -> Self {
        self.place.subject = Some(subject.into());
        self
    }

    pub(crate) fn in_document(mut self, id: &str) -> Self {
        self.place.document.get_or_insert_with(|| id.into());
        self
    }

    /// The id of the ruleset whose document holds the problem, where that may be an ancestor.
    pub fn document(&self) -> Option<&str> {
        self.place.document.as_deref()
    }

    /// The line and column of a problem that kept a text from being read.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.place.position
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.rule {
            Some(rule) => write!(f, "{}: {rule} {}", self.code, self.message),
            None => write!(f, "{}: {}", self.code, self.message),
        }
    }
}

impl std::error::Error for Problem {}

/// A request that is malformed, or that names what the ruleset does not have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadRequest(pub(crate) String);

/// Names in backticks, joined by commas.
pub(crate) fn quoted<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}
