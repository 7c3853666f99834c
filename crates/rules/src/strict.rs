//! The pieces of the strict JSON Schemas that a model is given.

use serde_json::{Value, json};

use crate::evaluate::PLACES;
use crate::json::{Object, View};

/// An object schema in strict mode: closed, with every property required.
pub(crate) fn strict(properties: Value) -> Value {
    let required: Vec<_> = properties.members().map(|(name, _)| name.clone()).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

/// Strict mode's way to make a property optional.
pub(crate) fn nullable(mut schema: Value) -> Value {
    schema["type"] = json!([schema["type"], "null"]);
    schema
}

pub(crate) fn string(description: &str) -> Value {
    json!({ "type": "string", "description": description })
}

pub(crate) fn one_of(names: &[&str]) -> Value {
    json!({ "type": "string", "enum": names })
}

pub(crate) fn places() -> Object {
    PLACES.iter().map(|&place| (place.into(), json!({ "type": ["string", "null"] }))).collect()
}
