//! One spelling for values that name the same thing, and patterns of such values.

use std::fmt;
use std::str::FromStr;

use regex::Regex;
use serde_json::Value;

use super::links;
use crate::SyntaxError;
use crate::json::plain;

/// What stands before a link in place of its scheme, so that no file's name passes for one.
const LINK: &str = "//";

/// The spelling under which a value is compared. Null, empty and boolean values have none.
pub(super) fn of_value(value: &Value) -> Option<String> {
    let text = (value.is_string() || value.is_number()).then(|| plain(value))?;
    (!text.is_empty()).then(|| of_text(&text))
}

/// Only ASCII letters lose their case, since some look-alikes have the same lower case as those.
pub(super) fn of_text(text: &str) -> String {
    match kind_of(text) {
        Kind::Address => text.to_ascii_lowercase(),
        Kind::Link => of_link(text),
        Kind::Other => text.to_owned(),
    }
}

pub(super) fn of_link(link: &str) -> String {
    let scheme = link.split_once("//").filter(|(scheme, _)| {
        let name = scheme.strip_suffix(':').filter(|it| !it.contains(['/', '.', '?', '#']));
        scheme.is_empty() || name.is_some()
    });
    let rest = scheme.map_or(link, |(_, rest)| rest);
    let (host, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let host = host.to_ascii_lowercase();
    let host = host.strip_prefix("www.").unwrap_or(&host);
    format!("{LINK}{host}{}", path.strip_suffix('/').unwrap_or(path))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Address,
    Link,
    Other,
}

pub(super) fn kind_of(text: &str) -> Kind {
    if !text.contains(['.', ':', '@']) || text.contains(char::is_whitespace) {
        Kind::Other
    } else if text.split('@').count() == 2 && !text.contains(['/', ':']) {
        Kind::Address
    } else if links::places(text).first().is_some_and(|place| place.start == 0) {
        Kind::Link
    } else {
        Kind::Other
    }
}

/// An entry of an `allow` list, such as `*@example.com`.
#[derive(Clone, Debug)]
pub struct Pattern {
    written: String,
    regex: Regex,
}

impl Pattern {
    pub(super) fn matches(&self, spelling: &str) -> bool {
        let Some(link) = spelling.strip_prefix(LINK) else { return self.regex.is_match(spelling) };
        // The spelling has lost a `www.` and a final `/`, for which the pattern may have a `*`.
        let hosts = [spelling.to_owned(), format!("{LINK}www.{link}")];
        hosts.iter().any(|it| self.regex.is_match(it) || self.regex.is_match(&format!("{it}/")))
    }
}

impl FromStr for Pattern {
    type Err = SyntaxError;

    fn from_str(written: &str) -> Result<Self, SyntaxError> {
        let spelling = match kind_of(&written.replace('*', "x")) {
            Kind::Address => written.to_ascii_lowercase(),
            Kind::Link => of_link(written),
            Kind::Other => written.to_owned(),
        };
        if spelling.is_empty() {
            return Err(SyntaxError("an entry of `allow` cannot be empty".to_owned()));
        }
        let mut pattern = String::from("^");
        for part in spelling.split_inclusive('*') {
            let fixed = part.strip_suffix('*');
            pattern += &regex::escape(fixed.unwrap_or(part));
            // A `*` takes no mark that would end a host's name, or begin a second address.
            pattern += match fixed {
                Some(fixed) if fixed.ends_with('.') => r"[\p{L}\p{N}_-]*",
                Some(_) => r"[\p{L}\p{N}._+'~-]*",
                None => "",
            };
        }
        let regex = Regex::new(&(pattern + "$"));
        let regex =
            regex.map_err(|_| SyntaxError("this entry of `allow` is too long".to_owned()))?;
        Ok(Self { written: written.to_owned(), regex })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
