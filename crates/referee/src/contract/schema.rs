//! JSON Schemas, and the field maps that are made of them.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::{Path, SyntaxError, Template};
use crate::json::clip;

/// Compiling takes time that grows with the square of their number.
const MAX_REFERENCES: usize = 1000;

/// A compiled JSON Schema. It never follows a `$ref` out of itself.
#[derive(Clone, Debug)]
pub struct Schema {
    json: Arc<Value>,
    validator: Arc<jsonschema::Validator>,
}

impl Schema {
    /// Compiles a schema.
    pub fn new(json: Value) -> Result<Self, SyntaxError> {
        if references(&json) > MAX_REFERENCES {
            return Err(SyntaxError(format!("it has more than {MAX_REFERENCES} of `$ref`")));
        }
        let options = jsonschema::options().should_validate_formats(true);
        let validator = options.build(&json).map_err(|error| SyntaxError(describe(&error)))?;
        Ok(Self { json: Arc::new(json), validator: Arc::new(validator) })
    }

    /// The schema as it was given.
    pub fn json(&self) -> &Value {
        &self.json
    }

    /// Says how `value` breaks the schema, if it does.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        if self.validator.is_valid(value) {
            return Ok(());
        }
        Err(self
            .validator
            .iter_errors(value)
            .take(4)
            .map(|error| describe(&error))
            .collect::<Vec<_>>()
            .join("; "))
    }

    pub(crate) fn declares(&self, member: &str) -> bool {
        self.json.get("properties").is_some_and(|properties| properties.get(member).is_some())
    }
}

fn references(schema: &Value) -> usize {
    match schema {
        Value::Array(items) => items.iter().map(references).sum(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| usize::from(key == "$ref") + references(value)).sum()
        }
        _ => 0,
    }
}

fn describe(error: &jsonschema::ValidationError<'_>) -> String {
    let message = clip(&error.to_string(), 300);
    match error.instance_path().to_string().strip_prefix('/') {
        Some(place) => format!("at `{}`, {message}", clip(&place.replace('/', "."), 100)),
        None => message,
    }
}

/// The JSON Schema of an object that has any of these fields, and no others.
pub(crate) fn object_of(fields: &IndexMap<String, Field>) -> Value {
    let properties: Map<_, _> =
        fields.iter().map(|(name, field)| (name.clone(), field.schema.json().clone())).collect();
    json!({ "type": "object", "properties": properties, "required": [], "additionalProperties": false })
}

/// One entry of a field map. Only an answer's fields use more than `schema` and `optional`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// The field's schema, without Remit's own keys.
    pub schema: Schema,
    /// Whether it may be left out.
    pub optional: bool,
    /// The path that supports it in a record or in a document's facts. By default its name.
    pub from: Option<Path>,
    /// The forms in which a quote must state it, each with one `{value}` hole.
    pub stated_as: Vec<Template>,
    /// Whether it is worked out from sources, so that its support is unchecked.
    pub derived: bool,
    /// Whether it is free words, which are never evidence.
    pub prose: bool,
}

impl Field {
    /// A required field.
    pub fn new(schema: Schema) -> Self {
        Self {
            schema,
            optional: false,
            from: None,
            stated_as: Vec::new(),
            derived: false,
            prose: false,
        }
    }
}
