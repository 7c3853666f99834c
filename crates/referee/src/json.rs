//! Small helpers over JSON values.

use remitrun_base::number;
use serde_json::Value;

/// A value as it stands in text: a string without its quotes, and `42.0` as `42`.
pub(crate) fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number::plain(number).into(),
        other => other.to_string(),
    }
}

/// At most `characters` of the text, with a mark where it is cut.
pub(crate) fn clip(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text.to_owned(),
    }
}

/// The elements of a list, or else the value alone.
pub(crate) fn alternatives(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        other => std::slice::from_ref(other),
    }
}

/// The value and everything inside it.
pub(crate) fn descendants(value: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![value];
    std::iter::from_fn(move || {
        let value = pending.pop()?;
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.values()),
            _ => {}
        }
        Some(value)
    })
}

/// The strings, numbers and booleans inside a value.
pub(crate) fn leaves(value: &Value) -> impl Iterator<Item = &Value> {
    descendants(value).filter(|value| !(value.is_array() || value.is_object() || value.is_null()))
}

/// Exact equality, except that `5` is `5.0` and a null member is an absent one.
pub fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => number::equal(a, b),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.iter().all(|(name, a)| equal(a, b.get(name).unwrap_or(&Value::Null)))
                && b.iter().all(|(name, b)| b.is_null() || a.contains_key(name))
        }
        _ => a == b,
    }
}

/// One spelling for values that are equal: `5.0` is `5`, and a null member is an absent one.
pub(crate) fn canonical(value: &Value) -> Value {
    match value {
        Value::Number(given) => {
            number::parse(&number::plain(given)).map_or_else(|| value.clone(), Value::Number)
        }
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(members) => {
            let given = members.iter().filter(|(_, member)| !member.is_null());
            Value::Object(given.map(|(name, member)| (name.clone(), canonical(member))).collect())
        }
        other => other.clone(),
    }
}

/// How many lists and objects stand inside each other.
pub(crate) fn depth(value: &Value) -> usize {
    let mut deepest = 0;
    let mut pending = vec![(value, 1)];
    while let Some((value, level)) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items.iter().map(|item| (item, level + 1))),
            Value::Object(members) => {
                pending.extend(members.values().map(|item| (item, level + 1)))
            }
            _ => continue,
        }
        deepest = deepest.max(level);
    }
    deepest
}

/// Deeper values are refused, so that a saved run can always be read back.
pub(crate) const MAX_DEPTH: usize = 64;

/// Names in backticks, joined by commas.
pub(crate) fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let names: Vec<_> =
        names.into_iter().map(|name| format!("`{}`", clip(name.as_ref(), 100))).collect();
    names.join(", ")
}
