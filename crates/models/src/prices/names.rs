//! The rules by which the price table recognises a model's name or a provider's address.

use std::sync::OnceLock;

use fancy_regex::{Assertion, Expr, Regex};
use serde::Deserialize;

/// Which names are one model's.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum NameRule {
    Equals(String),
    StartsWith(String),
    EndsWith(String),
    Contains(String),
    Regex(Pattern),
    Or(Vec<NameRule>),
    And(Vec<NameRule>),
}

impl NameRule {
    /// Whether a name, given in lower case, fits.
    pub(super) fn fits(&self, name: &str) -> bool {
        match self {
            Self::Equals(text) => name.eq_ignore_ascii_case(text),
            Self::StartsWith(text) => name.starts_with(&text.to_lowercase()),
            Self::EndsWith(text) => name.ends_with(&text.to_lowercase()),
            Self::Contains(text) => name.contains(&text.to_lowercase()),
            Self::Regex(pattern) => pattern.find(name).is_some(),
            Self::Or(rules) => rules.iter().any(|rule| rule.fits(name)),
            Self::And(rules) => rules.iter().all(|rule| rule.fits(name)),
        }
    }
}

/// A regular expression. The table has hundreds, and compiling them all would slow every start.
/// So each is compiled only when a text holds the literal words that it begins with.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Pattern {
    source: String,
    opening: String,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    /// Where the first match in `text` starts.
    pub(super) fn find(&self, text: &str) -> Option<usize> {
        text.contains(&self.opening).then_some(())?;
        let regex = self.compiled.get_or_init(|| Regex::new(&self.source).ok()).as_ref()?;
        Some(regex.find(text).ok()??.start())
    }
}

impl TryFrom<String> for Pattern {
    type Error = fancy_regex::Error;

    fn try_from(source: String) -> Result<Self, Self::Error> {
        let opening = match &Expr::parse_tree(&source)?.expr {
            Expr::Concat(parts) => parts.iter().map_while(literal).collect(),
            _ => String::new(),
        };
        Ok(Self { source, opening, compiled: OnceLock::new() })
    }
}

fn literal(part: &Expr) -> Option<&str> {
    match part {
        Expr::Assertion(Assertion::StartText) => Some(""),
        Expr::Literal { val, casei: false } => Some(val),
        _ => None,
    }
}

/// `gpt-5-20250807` as `gpt-5-2025-08-07`, the form that the table mostly knows.
pub(super) fn with_dashed_date(name: &str) -> Option<String> {
    let is_date = |part: &&str| {
        part.len() == 8 && part.starts_with("20") && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    let date = name.split(['-', ':']).skip(1).find(is_date)?;
    Some(name.replacen(date, &format!("{}-{}-{}", &date[..4], &date[4..6], &date[6..]), 1))
}
