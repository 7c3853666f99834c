//! Takes typed values out of nodes, and goes on after a problem so that all are reported at once.

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use remitrun_base::spelling::nearest;
use serde::de::DeserializeOwned;

use super::{Kind, LoadError, Node, Problem, read_yaml};

/// Problems beyond this many are dropped: the file is then probably not Remit's at all.
const MAX_PROBLEMS: usize = 1000;
const DAY: u64 = 24 * 60 * 60;
/// Longer durations would overflow when they are added to a date.
const MAX_DURATION: Duration = Duration::from_secs(1000 * 365 * DAY);

/// Collects problems and warnings. A method that gives nothing has reported why.
#[derive(Debug, Default)]
pub struct Reader {
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
}

impl Reader {
    /// Records a problem, which makes [`finish`](Self::finish) fail.
    pub fn report(&mut self, problem: Problem) {
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(problem);
        }
    }

    /// Records something that is allowed but probably not meant.
    pub(crate) fn warn(&mut self, warning: Problem) {
        if self.warnings.len() < MAX_PROBLEMS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// The value, or nothing once its problem is recorded.
    pub fn keep<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.report(problem)).ok()
    }

    /// How many problems it holds.
    pub(crate) fn problem_count(&self) -> usize {
        self.problems.len()
    }

    /// Whether a problem points at this value.
    pub(crate) fn has_reported(&self, node: &Node) -> bool {
        let Problem { file, line, column, .. } = node.problem("");
        let mut places = self.problems.iter().map(|known| (&known.file, known.line, known.column));
        places.any(|place| place == (&file, line, column))
    }

    /// Hands over the warnings so far.
    pub(crate) fn take_warnings(&mut self) -> Vec<Problem> {
        std::mem::take(&mut self.warnings)
    }

    /// The value, unless a problem was recorded.
    pub fn finish<T>(self, value: T) -> Result<T, LoadError> {
        if self.problems.is_empty() { Ok(value) } else { Err(self.into_error()) }
    }

    /// The problems, once a method has given nothing.
    pub fn into_error(self) -> LoadError {
        self.problems.into()
    }

    /// Reads one of Remit's own files: a map with `remit: 1` and otherwise only `keys`.
    ///
    /// Keys that start with `x-` are a place for anchors, and are dropped along with `remit`.
    pub fn file(&mut self, path: &Path, name: &str, keys: &[&str]) -> Option<Node> {
        let node = self.keep(read_yaml(path, name))?;
        if node.is_null() {
            self.report(Problem::new(name, "the file is empty").help("it starts with `remit: 1`"));
            return None;
        }
        if !node.is_map() {
            self.report(node.expected("a map that starts with `remit: 1`"));
            return None;
        }
        match node.get("remit") {
            None => self
                .report(node.problem("`remit` is missing").help("start the file with `remit: 1`")),
            Some(version) if version.as_text() == Some("1") => {}
            Some(version) => {
                self.report(
                    version.expected("format `1`").help("a later format needs a later Remit"),
                );
                return None;
            }
        }
        let node = node.keeping(|key| key != "remit" && !key.starts_with("x-"));
        self.keys(&node, keys);
        Some(node)
    }

    /// Reports each key that is not `known`, and says whether the node is a map. Null is an empty one.
    pub fn keys(&mut self, node: &Node, known: &[&str]) -> bool {
        let unknown = self.map(node).iter().filter(|(key, _)| !known.contains(&key.name()));
        for (key, value) in unknown.take(MAX_PROBLEMS) {
            let problem = key.unknown("key", known.iter().copied());
            self.report(match key.name() {
                name if name.contains(':') => problem.help("put a space after the colon"),
                name if name.contains(' ') && value.is_null() => {
                    problem.help("put quotes round text that holds a comma")
                }
                _ => problem,
            });
        }
        node.is_map() || node.is_null()
    }

    /// The value under a key that must be there.
    pub fn required<'n>(&mut self, node: &'n Node, key: &str) -> Option<&'n Node> {
        let value = node.get(key);
        if value.is_none() {
            // Where a slip for this very key is already reported, one message is enough.
            let suggested = Some(format!("did you mean `{key}`?"));
            let mut slips =
                node.entries().iter().filter(|(other, _)| nearest(other.name(), [key]).is_some());
            let is_reported = slips.any(|(slip, _)| {
                self.problems.iter().any(|it| {
                    it.help == suggested && it.line == Some(slip.line()) && it.file == slip.file()
                })
            });
            if !is_reported {
                self.report(node.problem(format!("`{key}` is missing")));
            }
        }
        value
    }

    /// Any scalar but null, as it was written.
    pub fn text(&mut self, node: &Node) -> Option<String> {
        self.keep(node.as_text().map(str::to_owned).ok_or_else(|| match node.entries() {
            [(_, value)] if value.is_null() => {
                node.expected("text").help("put quotes round text that starts with `{`")
            }
            [_] => node.expected("text").help("put quotes round text that holds `: `"),
            _ => node.expected("text"),
        }))
    }

    /// A list of texts. One text alone is a list of one.
    pub fn texts(&mut self, node: &Node) -> Vec<String> {
        self.one_or_more(node).iter().filter_map(|item| self.text(item)).collect()
    }

    /// The elements of a list, or else a scalar alone.
    pub(crate) fn one_or_more<'n>(&mut self, node: &'n Node) -> &'n [Node] {
        if node.as_text().is_some() { std::slice::from_ref(node) } else { self.list(node) }
    }

    /// `true` or `false`.
    pub fn boolean(&mut self, node: &Node) -> Option<bool> {
        let value = node.as_text().and_then(|text| text.to_ascii_lowercase().parse().ok());
        self.keep(value.ok_or_else(|| node.expected("`true` or `false`")))
    }

    /// A whole number that is not negative.
    pub fn count(&mut self, node: &Node) -> Option<u32> {
        let value = node.as_text().and_then(|text| text.parse().ok());
        self.keep(
            value.ok_or_else(|| node.expected(&format!("a whole number from 0 to {}", u32::MAX))),
        )
    }

    /// A duration, as [`parse_duration`] reads it.
    pub(crate) fn duration(&mut self, node: &Node) -> Option<Duration> {
        let problem =
            || node.expected("a duration such as `60s`").help("the units are ms, s, m, h, d and w");
        self.keep(node.as_text().and_then(parse_duration).ok_or_else(problem))
    }

    /// The elements of a list. Null is an empty one.
    pub fn list<'n>(&mut self, node: &'n Node) -> &'n [Node] {
        if !matches!(node.kind(), Kind::List(_) | Kind::Null) {
            self.report(node.expected("a list"));
        }
        node.items()
    }

    /// The keys and values of a map. Null is an empty one.
    pub fn map<'n>(&mut self, node: &'n Node) -> &'n [(Node, Node)] {
        if !matches!(node.kind(), Kind::Map(_) | Kind::Null) {
            self.report(node.expected("a map"));
        }
        node.entries()
    }

    /// The value that goes with one of a few names.
    pub(crate) fn choice<T: Clone>(
        &mut self,
        node: &Node,
        what: &str,
        choices: &[(&str, T)],
    ) -> Option<T> {
        let text = self.text(node)?;
        let chosen = choices.iter().find(|(name, _)| *name == text).map(|(_, value)| value.clone());
        self.keep(chosen.ok_or_else(|| node.unknown(what, choices.iter().map(|(name, _)| *name))))
    }

    /// A value that parses itself from text.
    pub fn from_text<T: FromStr<Err: Display>>(&mut self, node: &Node) -> Option<T> {
        let text = self.text(node)?;
        // What the environment filled in may be a secret, and such errors quote their input.
        let hide = |message: String| {
            if text.is_empty() { message } else { message.replace(&text, node.written()) }
        };
        self.keep(text.parse().map_err(|error: T::Err| node.problem(hide(error.to_string()))))
    }

    /// A serde type, as [`Node::parse`] reads it.
    pub fn parse<T: DeserializeOwned>(&mut self, node: &Node) -> Option<T> {
        self.keep(node.parse())
    }
}

/// Reads `500ms`, `60s`, `5m`, `24h`, `365d`, `2w`, `1.5h` or `1h30m`, up to 1,000 years.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.trim();
    let mut total = (!rest.is_empty()).then_some(Duration::ZERO)?;
    while !rest.is_empty() {
        let (amount, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = match unit.trim() {
            "ms" => Duration::from_millis(1),
            "s" | "sec" | "second" | "seconds" => Duration::from_secs(1),
            "m" | "min" | "minute" | "minutes" => Duration::from_secs(60),
            "h" | "hour" | "hours" => Duration::from_secs(60 * 60),
            "d" | "day" | "days" => Duration::from_secs(DAY),
            "w" | "week" | "weeks" => Duration::from_secs(7 * DAY),
            _ => return None,
        };
        total = total.checked_add(
            Duration::try_from_secs_f64(amount.parse::<f64>().ok()? * unit.as_secs_f64()).ok()?,
        )?;
        rest = after;
    }
    (total <= MAX_DURATION).then_some(total)
}
