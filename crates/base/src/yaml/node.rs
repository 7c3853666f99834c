//! A YAML value that remembers where it was written.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde_json::{Number, Value};

use crate::problem::{Problem, quoted};

/// A file's name and text, shared by its nodes.
pub(super) struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

/// A stretch of one line. Lines count from 1, and columns count characters from 0.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) line: usize,
    pub(super) start: usize,
    pub(super) end: usize,
}

impl Source {
    pub(super) fn new(name: &str, text: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), line_starts: OnceLock::new() })
    }

    pub(super) fn line(&self, number: usize) -> &str {
        let after_breaks = || self.text.match_indices('\n').map(|(at, _)| at + 1);
        let starts =
            self.line_starts.get_or_init(|| std::iter::once(0).chain(after_breaks()).collect());
        let index = number.saturating_sub(1);
        let end = starts.get(index + 1).map_or(self.text.len(), |next| next - 1);
        let line = starts.get(index).and_then(|start| self.text.get(*start..end));
        line.unwrap_or_default().trim_end_matches('\r')
    }

    pub(super) fn problem(&self, place: Place, message: impl Into<String>) -> Problem {
        Problem::new(&self.name, message).at(
            place.line,
            self.line(place.line),
            place.start..place.end,
        )
    }
}

/// A value in a file. Aliases and merge keys are already resolved, and a clone is cheap.
#[derive(Clone)]
pub struct Node {
    pub(super) source: Arc<Source>,
    pub(super) place: Place,
    pub(super) content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    /// A scalar with no quotes, whose spelling decides its type.
    Plain(Arc<str>),
    Text(Arc<str>),
    /// Text that was filled in from the environment. Messages show only what was written.
    Filled {
        text: Arc<str>,
        written: Arc<str>,
    },
    List(Arc<[Node]>),
    Map(Arc<[(Node, Node)]>),
}

/// What a node holds.
#[derive(Clone, Copy, Debug)]
pub enum Kind<'a> {
    /// Nothing, `null` or `~`.
    Null,
    /// `true` or `false`. As in YAML 1.2, `yes` and `no` are text.
    Bool(bool),
    /// A decimal number, as it was written.
    Number(&'a str),
    /// Any other scalar.
    Text(&'a str),
    /// A sequence.
    List(&'a [Node]),
    /// A mapping. Every key is a scalar, and none occurs twice.
    Map(&'a [(Node, Node)]),
}

impl Node {
    /// What it holds.
    pub fn kind(&self) -> Kind<'_> {
        match &self.content {
            Content::Plain(text) => match &**text {
                "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
                "true" | "True" | "TRUE" => Kind::Bool(true),
                "false" | "False" | "FALSE" => Kind::Bool(false),
                text if is_decimal(text) => Kind::Number(text),
                text => Kind::Text(text),
            },
            Content::Text(text) | Content::Filled { text, .. } => Kind::Text(text),
            Content::List(items) => Kind::List(items),
            Content::Map(entries) => Kind::Map(entries),
        }
    }

    /// The text of any scalar but null, so that an id or a date needs no quotes.
    pub fn as_text(&self) -> Option<&str> {
        self.scalar().filter(|_| !self.is_null())
    }

    /// The text of a scalar such as a key, null included. Empty for a list or a map.
    pub fn name(&self) -> &str {
        self.scalar().unwrap_or_default()
    }

    pub(super) fn scalar(&self) -> Option<&str> {
        match &self.content {
            Content::Plain(text) | Content::Text(text) | Content::Filled { text, .. } => Some(text),
            Content::List(_) | Content::Map(_) => None,
        }
    }

    /// A scalar as it stands in the file, before any variable was filled in.
    pub fn written(&self) -> &str {
        match &self.content {
            Content::Filled { written, .. } => written,
            _ => self.name(),
        }
    }

    /// Whether it is null or was left empty.
    pub fn is_null(&self) -> bool {
        matches!(self.kind(), Kind::Null)
    }

    /// Whether it is a map.
    pub fn is_map(&self) -> bool {
        matches!(self.content, Content::Map(_))
    }

    /// The elements of a list. Anything else has none.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ => &[],
        }
    }

    /// The keys and values of a map. Anything else has none.
    pub fn entries(&self) -> &[(Node, Node)] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, _)| name.name() == key).map(|(_, value)| value)
    }

    /// The node of `key` itself, for a problem that should point at it.
    pub fn key(&self, key: &str) -> Option<&Node> {
        self.entries().iter().map(|(name, _)| name).find(|name| name.name() == key)
    }

    /// The node at a JSON pointer, or the deepest one on the way that exists.
    pub fn pointer(&self, pointer: &str) -> &Node {
        let mut node = self;
        for segment in pointer.split('/').skip(1) {
            let item = || node.items().get(segment.parse::<usize>().ok()?);
            match node.get(&segment.replace("~1", "/").replace("~0", "~")).or_else(item) {
                Some(next) => node = next,
                None => break,
            }
        }
        node
    }

    /// The value as JSON. A whole number past 64 bits stays text, so that a long id loses no digit.
    pub fn to_json(&self) -> Value {
        match self.kind() {
            Kind::Null => Value::Null,
            Kind::Bool(value) => value.into(),
            Kind::Number(text) => number(text).map_or_else(|| text.into(), Value::Number),
            Kind::Text(text) => text.into(),
            Kind::List(items) => items.iter().map(Self::to_json).collect(),
            Kind::Map(entries) => {
                entries.iter().map(|(key, value)| (key.name(), value.to_json())).collect()
            }
        }
    }

    /// This map's members, and those of `defaults` that it lacks.
    #[must_use]
    pub fn over(&self, defaults: &Node) -> Node {
        let missing = defaults.entries().iter().filter(|(key, _)| self.get(key.name()).is_none());
        self.with(Content::Map(self.entries().iter().chain(missing).cloned().collect()))
    }

    /// This map less these keys.
    #[must_use]
    pub fn without(&self, keys: &[&str]) -> Node {
        self.keeping(|key| !keys.contains(&key))
    }

    /// This map with only the members whose key passes.
    #[must_use]
    pub fn keeping(&self, passes: impl Fn(&str) -> bool) -> Node {
        let kept = self.entries().iter().filter(|(key, _)| passes(key.name()));
        self.with(Content::Map(kept.cloned().collect()))
    }

    /// A copy in which `fill` may replace the text of each scalar value. It is given the keys that lead there.
    pub fn filled<'a>(
        &'a self,
        keys: &mut Vec<&'a str>,
        fill: &mut impl FnMut(&[&str], &Node) -> Option<String>,
    ) -> Node {
        let content = match &self.content {
            Content::List(items) => {
                Content::List(items.iter().map(|item| item.filled(keys, fill)).collect())
            }
            Content::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| {
                    keys.push(key.name());
                    let value = value.filled(keys, fill);
                    keys.pop();
                    (key.clone(), value)
                });
                Content::Map(entries.collect())
            }
            scalar => match fill(keys, self) {
                Some(text) => Content::Filled { text: text.into(), written: self.written().into() },
                None => scalar.clone(),
            },
        };
        self.with(content)
    }

    fn with(&self, content: Content) -> Node {
        Node { source: Arc::clone(&self.source), place: self.place, content }
    }

    /// A problem that points here.
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        self.source.problem(self.place, message)
    }

    /// The problem that this scalar names no known `what`, with the nearest name that does.
    pub fn unknown<'a>(&self, what: &str, known: impl IntoIterator<Item = &'a str>) -> Problem {
        self.problem(format!("unknown {what} {}", quoted(self.written())))
            .suggest(self.name(), known)
    }

    /// The problem that something else belongs here.
    pub fn expected(&self, what: &str) -> Problem {
        let found = match self.kind() {
            Kind::Null => "nothing".into(),
            Kind::List(_) => "a list".into(),
            Kind::Map(_) => "a map".into(),
            Kind::Bool(_) | Kind::Number(_) | Kind::Text(_) => quoted(self.written()),
        };
        self.problem(format!("expected {what}, found {found}"))
    }

    /// The name of its file.
    pub fn file(&self) -> &str {
        &self.source.name
    }

    /// The line on which it starts, from 1.
    pub fn line(&self) -> usize {
        self.place.line
    }
}

// Only the place: the content may have come from the environment.
impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.line())
    }
}

/// Whether `text` spells a decimal number. `007` and `0x1f` do not: in these files they are ids.
fn is_decimal(text: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let exponent = exponent.strip_prefix(['-', '+']).unwrap_or(exponent);
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let is_padded = whole.len() > 1 && whole.starts_with('0');
    let has_digits = whole.len() + fraction.len() > 0 && !exponent.is_empty();
    has_digits && !is_padded && digits(whole) && digits(fraction) && digits(exponent)
}

pub(super) fn number(text: &str) -> Option<Number> {
    if text.contains(['.', 'e', 'E']) {
        return crate::number::parse(text).filter(|number| number.as_f64().is_some());
    }
    text.parse::<u64>().map(Number::from).or_else(|_| text.parse::<i64>().map(Number::from)).ok()
}
