//! Dotted paths into JSON.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use crate::json::leaves;

/// Why a path, a template, a schema or an amount cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SyntaxError(pub(crate) String);

/// A dotted path such as `record.items.0.id`, in which `*` stands for every element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path(Vec<String>);

impl Path {
    /// The path to one member, whatever characters its name has.
    pub fn member(name: impl Into<String>) -> Self {
        Self(vec![name.into()])
    }

    /// Its segments, of which there is at least one.
    pub fn segments(&self) -> &[String] {
        &self.0
    }

    /// Whether it has a `*`.
    pub fn is_plural(&self) -> bool {
        self.0.iter().any(|segment| segment == "*")
    }

    /// The values that it leads to in `value`.
    pub fn find<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        walk(&self.0, value)
    }

    /// The same, with any single value that stands where the path expects a list or an object. A check
    /// on `to.*` must not pass over a `to` that is one address.
    pub(crate) fn reach<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        let on_the_way = (1..self.0.len()).flat_map(|length| walk(&self.0[..length], value));
        let single = on_the_way.filter(|it| it.is_string() || it.is_number());
        single.chain(self.find(value)).collect()
    }

    /// Whether the path names something in each item that a `*` of it stands for.
    pub(crate) fn is_in_each(&self, value: &Value) -> bool {
        (1..self.0.len()).filter(|length| self.0[length - 1] == "*").all(|length| {
            let mut items = walk(&self.0[..length], value).into_iter();
            items.all(|item| !walk(&self.0[length..], item).is_empty())
        })
    }

    /// The path to the map whose keys this one names, if it ends in `~`.
    pub fn map_of_keys(&self) -> Option<Self> {
        let (last, before) = self.0.split_last()?;
        let name = Some(last.strip_suffix('~')?).filter(|name| !matches!(*name, "" | "*"));
        Some(Self(before.iter().cloned().chain(name.map(str::to_owned)).collect()))
    }

    /// The single values under a path that starts with `record`, or the keys that it names.
    pub(crate) fn values_in(&self, record: &Value) -> Vec<Value> {
        let roots = [("record", record)];
        let Some(map) = self.map_of_keys() else {
            return self.find_in(&roots).into_iter().flat_map(leaves).cloned().collect();
        };
        let maps = map.find_in(&roots).into_iter().filter_map(Value::as_object);
        maps.flat_map(|map| map.keys()).map(|key| key.as_str().into()).collect()
    }

    /// The empty lists at which its first `*` finds nothing.
    pub(crate) fn emptied<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        let Some(star) = self.0.iter().position(|segment| segment == "*") else {
            return Vec::new();
        };
        let mut lists = walk(&self.0[..star], value);
        lists.retain(|list| list.as_array().is_some_and(Vec::is_empty));
        lists
    }

    /// The values that it leads to when its first segment names one of `roots`.
    pub(crate) fn find_in<'a>(&self, roots: &[(&str, &'a Value)]) -> Vec<&'a Value> {
        let Some((first, rest)) = self.0.split_first() else { return Vec::new() };
        roots
            .iter()
            .find(|(name, _)| name == first)
            .map(|(_, root)| walk(rest, root))
            .unwrap_or_default()
    }

    /// The first value among `roots` that is not null.
    pub(crate) fn first_in<'a>(&self, roots: &[(&str, &'a Value)]) -> Option<&'a Value> {
        self.find_in(roots).into_iter().find(|value| !value.is_null())
    }
}

fn walk<'a>(segments: &[String], start: &'a Value) -> Vec<&'a Value> {
    let mut found = vec![start];
    for segment in segments {
        let mut next = Vec::new();
        for value in found {
            match (value, segment.as_str()) {
                (Value::Array(items), "*") => next.extend(items),
                (Value::Object(members), "*") => next.extend(members.values()),
                (Value::Array(items), index) => {
                    next.extend(index.parse().ok().and_then(|at: usize| items.get(at)))
                }
                (Value::Object(members), name) => next.extend(members.get(name)),
                _ => {}
            }
        }
        found = next;
    }
    found
}

impl FromStr for Path {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        if text.split('.').any(|segment| segment.is_empty() || segment.trim() != segment) {
            return Err(SyntaxError(format!(
                "`{text}` is not a dotted path such as `record.items.0.id`"
            )));
        }
        if text.contains(['{', '}', '[', ']']) {
            return Err(SyntaxError(format!(
                "the path `{text}` may hold no brackets, only dots, as in `items.0.id`"
            )));
        }
        Ok(Self(text.split('.').map(str::to_owned).collect()))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}
