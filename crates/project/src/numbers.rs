//! Long numbers in a project's files.
//!
//! A whole number past 64 bits is read as text, since it is nearly always an id. Where a schema takes
//! only a number, it is one.

use serde_json::{Number, Value};

const BOUNDS: [&str; 5] =
    ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];

fn long_whole(value: &Value) -> Option<Number> {
    let number: Number = value.as_str()?.parse().ok()?;
    is_long_whole(&number).then_some(number)
}

fn is_long_whole(number: &Number) -> bool {
    !number.is_i64() && !number.is_u64() && !number.as_str().contains(['.', 'e'])
}

fn takes(schema: &Value, kind: &str) -> bool {
    let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    schema["type"] == kind
        || list("type").any(|it| it == kind)
        || list("anyOf").chain(list("oneOf")).any(|branch| takes(branch, kind))
}

/// Makes a number of each long whole number in `value` for which the schema takes no text.
pub fn restore_numbers(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|it| restore_numbers(it, &schema["items"]))
        }
        Value::Object(members) => members
            .iter_mut()
            .for_each(|(name, it)| restore_numbers(it, &schema["properties"][name])),
        _ => {
            if let Some(number) = long_whole(value)
                && (takes(schema, "integer") || takes(schema, "number"))
                && !takes(schema, "string")
            {
                *value = number.into();
            }
        }
    }
}

/// Does the same for the bounds and choices of a schema itself.
pub(crate) fn restore_in_schema(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(restore_in_schema),
        Value::Object(members) => {
            let own = serde_json::json!({ "type": members.get("type") });
            for (keyword, value) in members {
                match (keyword.as_str(), long_whole(value), value) {
                    ("enum", _, Value::Array(choices)) => {
                        choices.iter_mut().for_each(|choice| restore_numbers(choice, &own))
                    }
                    ("const" | "default", Some(_), value) => restore_numbers(value, &own),
                    (keyword, Some(bound), value) if BOUNDS.contains(&keyword) => {
                        *value = bound.into()
                    }
                    (_, _, value) => restore_in_schema(value),
                }
            }
        }
        _ => {}
    }
}

/// The digest of a contract or a stub. It takes long numbers as the first release read them, so that
/// a file that has not changed keeps its digest.
pub(crate) fn digest(content: &Value) -> String {
    fn shorten(key: &str, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| shorten("", item)),
            Value::Object(members) => members.iter_mut().for_each(|(key, it)| shorten(key, it)),
            Value::Number(number) if is_long_whole(number) && !BOUNDS.contains(&key) => {
                *value = number.as_str().into()
            }
            Value::Number(number) if !number.is_i64() && !number.is_u64() => {
                *value = number.as_f64().into()
            }
            _ => {}
        }
    }
    let mut content = content.clone();
    shorten("", &mut content);
    remitrun_base::digest::of_value(&content)
}
