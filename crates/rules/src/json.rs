//! JSON as the format sees it: bounded reading, equality by value and the canonical text.

use std::fmt::Write;

use remitrun_base::number;
use serde::Deserialize;
use serde_json::{Map, Number, Value};

use crate::decimal::Decimal;

/// How deep any document may nest. The deepest legal expression takes 256 of these levels.
pub(crate) const MAX_NESTING: usize = 300;
/// The most bytes in a file, or in a line of the engine protocol.
pub const MAX_INPUT_BYTES: usize = 32 << 20;
pub use remitrun_base::values::MAX_VALUES;

pub(crate) type Object = Map<String, Value>;

/// Reads a bundle, manifest or request, which may nest deeper than `serde_json` allows by default.
pub fn parse_json(text: &str) -> Result<Value, String> {
    match parse_pruned(text).map_err(|error| format!("invalid JSON: {error}"))? {
        (value, false) => Ok(value),
        (_, true) => Err(too_deep()),
    }
}

/// Refuses JSON or YAML with too many values before any is built, by counting `,`, `[` and `{`.
pub fn check_value_count(text: &[u8]) -> Result<(), String> {
    if remitrun_base::values::has_too_many(text) { Err(too_many_values()) } else { Ok(()) }
}

pub(crate) fn too_many_values() -> String {
    format!("it has more than {MAX_VALUES} values")
}

pub(crate) fn too_deep() -> String {
    format!("the input nests more than {MAX_NESTING} levels deep")
}

/// Reads JSON with null in place of whatever nests too deep, and says whether anything did.
pub(crate) fn parse_pruned(text: &str) -> Result<(Value, bool), serde_json::Error> {
    check_value_count(text.as_bytes()).map_err(serde::de::Error::custom)?;
    let text = remitrun_base::json::tidied(text.as_bytes());
    let (mut value, pruned) = match serde_json::from_slice(&text) {
        Ok(value) => (value, false),
        Err(_) => parse_deep(&text)?,
    };
    round_to_doubles(&mut value)?;
    Ok((value, pruned))
}

/// The format reads a number as the nearest double, and refuses one that is too large for that.
fn round_to_doubles(value: &mut Value) -> Result<(), serde_json::Error> {
    match value {
        Value::Number(number) if !number.is_i64() && !number.is_u64() => {
            let nearest = number.as_f64().and_then(Number::from_f64);
            *number = nearest.ok_or_else(|| serde::de::Error::custom("number out of range"))?;
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(round_to_doubles),
        Value::Object(members) => members.values_mut().try_for_each(round_to_doubles),
        _ => Ok(()),
    }
}

fn parse_deep(text: &[u8]) -> Result<(Value, bool), serde_json::Error> {
    let (mut kept, mut pruned) = (Vec::with_capacity(text.len()), false);
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    for &byte in text {
        if !in_string && matches!(byte, b'[' | b'{') {
            depth += 1;
            if depth == MAX_NESTING + 1 {
                kept.extend(b"null");
                pruned = true;
            }
        }
        if depth <= MAX_NESTING {
            kept.push(byte);
        }
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let mut reader = serde_json::Deserializer::from_slice(&kept);
    reader.disable_recursion_limit();
    let value = Value::deserialize(&mut reader)?;
    reader.end()?;
    Ok((value, pruned))
}

/// Whether containers nest more than `limit` deep. It recurses no further than that.
pub(crate) fn deeper_than(value: &Value, limit: usize) -> bool {
    let deeper = |inner: &Value| {
        matches!(inner, Value::Array(_) | Value::Object(_)) && deeper_than(inner, limit - 1)
    };
    match value {
        Value::Array(items) => limit == 0 || items.iter().any(deeper),
        Value::Object(members) => limit == 0 || members.values().any(deeper),
        _ => false,
    }
}

/// A member by name. Scanning a small object is quicker than hashing the name.
pub(crate) fn member<'a>(object: &'a Object, name: &str) -> Option<&'a Value> {
    if object.len() > 16 {
        return object.get(name);
    }
    object.iter().find_map(|(key, value)| (key == name).then_some(value))
}

/// Lenient views of a value whose shape is already checked, or does not matter.
pub(crate) trait View {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    fn members(&self) -> impl Iterator<Item = (&String, &Value)>;
    fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Value::as_str)
    }
    fn lists(&self, text: &str) -> bool {
        self.items().iter().any(|item| item == text)
    }
}

impl View for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn members(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }
}

/// An object of these members, which are moved in and not copied as `json!` would.
pub(crate) fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    Value::Object(members.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

/// A JSON pointer, one step longer.
pub(crate) fn child(pointer: &str, step: impl ToString) -> String {
    format!("{pointer}/{}", step.to_string().replace('~', "~0").replace('/', "~1"))
}

pub(crate) fn is_integer(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number.fract() == 0.0)
}

/// The steps of a pointer that has no escapes, as the format's pointers to fields have none.
pub(crate) fn segments(pointer: &str) -> impl Iterator<Item = &str> {
    pointer.split('/').skip(1)
}

/// Deep equality, numbers by value.
pub(crate) fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => number::equal(a, b),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => a == b,
    }
}

pub(crate) fn write_canonical(value: &Value, out: &mut String) {
    write(value, |number, out| Decimal::from(number).write(out), out);
}

fn write(value: &Value, write_number: fn(&Number, &mut String), out: &mut String) {
    match value {
        Value::Number(number) => write_number(number, out),
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                write(item, write_number, out);
            }
            out.push(']');
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
            out.push('{');
            for (index, (key, value)) in members.into_iter().enumerate() {
                let _ = write!(out, "{}{}:", if index > 0 { "," } else { "" }, Value::from(&**key));
                write(value, write_number, out);
            }
            out.push('}');
        }
        // `serde_json` escapes exactly what the canonical form does.
        scalar => _ = write!(out, "{scalar}"),
    }
}

/// A value as it appears in a message or an idempotency key.
pub(crate) fn render(value: &Value, out: &mut String) {
    match value {
        Value::Null => {}
        Value::String(text) => out.push_str(text),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                render(item, out);
            }
        }
        // Its numbers have left an expression, so any rounding is done.
        other => write(other, |it, out| out.push_str(&number::plain(it)), out),
    }
}
