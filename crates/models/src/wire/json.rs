//! What a provider sent, read where it lies. Most of a reply is looked at once or never, so only
//! what is kept is copied.

use serde::Deserialize;
use serde_json::{Map, Value};
use serde_json_borrow::Value as Borrowed;

/// In a plain reply, an event or a call. Each takes some hundred bytes of memory, however short its text.
const MOST_VALUES: usize = 1_000_000;

/// Reads JSON. Its values are counted first, by `,`, `[` and `{`, so that too many are never built.
pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> serde_json::Result<T> {
    let marks = || json.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
    if json.len() > MOST_VALUES && marks() > MOST_VALUES {
        return Err(serde::de::Error::custom(format!("it has more than {MOST_VALUES} values")));
    }
    serde_json::from_slice(json)
}

/// A whole text of JSON, whose strings are borrowed.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Tree<'a>(#[serde(borrow)] Borrowed<'a>);

impl<'a> Tree<'a> {
    pub(crate) fn of(value: &'a Value) -> Self {
        // This cannot fail. The crate's own conversion is quadratic in an object's members.
        Self::deserialize(value).unwrap_or_default()
    }

    pub(crate) fn root(&self) -> Json<'_> {
        Json(&self.0)
    }
}

/// A value in a [`Tree`]. Whatever is missing, or has another type than is asked for, reads as nothing.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a>(&'a Borrowed<'a>);

impl<'a> Json<'a> {
    /// A member. Of two with one name the last counts, as it does in the providers' SDKs.
    pub(crate) fn get(self, name: &str) -> Self {
        static NULL: Borrowed<'_> = Borrowed::Null;
        let members = self.0.as_object().map_or(&[][..], |members| members.as_vec());
        Self(members.iter().rfind(|(key, _)| *key == name).map_or(&NULL, |(_, value)| value))
    }

    pub(crate) fn list(self) -> impl Iterator<Item = Self> {
        self.0.as_array().unwrap_or_default().iter().map(Self)
    }

    pub(crate) fn text(self) -> &'a str {
        self.as_str().unwrap_or_default()
    }

    pub(crate) fn as_str(self) -> Option<&'a str> {
        self.0.as_str()
    }

    pub(crate) fn as_u64(self) -> Option<u64> {
        self.0.as_u64()
    }

    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn is_list(self) -> bool {
        self.0.is_array()
    }

    pub(crate) fn is_object(self) -> bool {
        self.0.is_object()
    }

    pub(crate) fn to_value(self) -> Value {
        Value::deserialize(self.0).unwrap_or_default()
    }

    pub(crate) fn to_members(self) -> Map<String, Value> {
        Map::deserialize(self.0).unwrap_or_default()
    }
}

impl PartialEq<&str> for Json<'_> {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == Some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_reads_as_a_value_does() {
        let json =
            br#"{"n": 1, "\u006e": 2, "text": "a\nb", "all": {"z": [-3, 0.1], "a": 1, "z": {}}}"#;
        let value: Value = parse(json).unwrap();
        for tree in [parse(json).unwrap(), Tree::of(&value)] {
            let root = tree.root();
            assert_eq!((root.get("n").as_u64(), root.get("text").text()), (Some(2), "a\nb"));
            assert!(root.get("text").get("n").is_null() && root.list().next().is_none());
            assert_eq!(root.to_value().to_string(), value.to_string());
        }
    }
}
