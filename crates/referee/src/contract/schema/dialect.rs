//! Turns a schema as pydantic, zod or OpenAPI 3.0 writes it into plain JSON Schema of the same meaning.

use serde_json::{Map, Value, json};

use crate::json::alternatives;

/// The keywords that hold values, in which nothing is a schema.
const DATA: [&str; 5] = ["enum", "const", "default", "example", "examples"];
/// The keywords that hold schemas by name.
const NAMED: [&str; 5] = ["properties", "$defs", "definitions", "dependentSchemas", "dependencies"];

/// The kind of program that wrote a schema, as far as the schema shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Writer {
    /// It names its draft, as zod does and pydantic does not.
    Standard,
    /// It names no draft and has a title, as a pydantic model does.
    Pydantic,
    /// It has neither mark.
    Unknown,
}

impl Writer {
    pub(super) fn of(schema: &Value) -> Self {
        match (draft(schema), schema.get("title")) {
            (Some(_), _) => Self::Standard,
            (None, Some(_)) => Self::Pydantic,
            (None, None) => Self::Unknown,
        }
    }
}

fn draft(schema: &Value) -> Option<&str> {
    schema["$schema"].as_str().filter(|name| name.contains("json-schema.org/draft"))
}

/// The schema for the validator, with each pattern as `respell` gives it.
pub(super) fn plain(root: &Value, respell: &dyn Fn(&str) -> String) -> Value {
    let mut plain = Translation { root, respell }.schema(root);
    // Any other dialect would have to be fetched. OpenAPI 3.1's is the latest draft.
    if let Some(members) = plain.as_object_mut().filter(|_| draft(root).is_none()) {
        members.shift_remove("$schema");
    }
    plain
}

struct Translation<'a> {
    root: &'a Value,
    respell: &'a dyn Fn(&str) -> String,
}

impl Translation<'_> {
    fn schema(&self, schema: &Value) -> Value {
        let members = match schema {
            Value::Array(schemas) => return schemas.iter().map(|it| self.schema(it)).collect(),
            Value::Object(members) => members,
            _ => return schema.clone(),
        };
        let translated = members.iter().map(|(keyword, value)| {
            (self.renamed(schema, keyword).to_owned(), self.keyword(keyword, value))
        });
        let mut members: Map<_, _> = translated.collect();
        if !draft(self.root).is_some_and(|name| name.contains("draft-04")) {
            move_bound(&mut members, "minimum", "exclusiveMinimum");
            move_bound(&mut members, "maximum", "exclusiveMaximum");
        }
        if needs_null_branch(schema) {
            return json!({ "anyOf": [members, { "type": "null" }] });
        }
        if schema["nullable"] == true {
            add(&mut members, "type", "null".into());
            add(&mut members, "enum", Value::Null);
        }
        members.into()
    }

    fn keyword(&self, keyword: &str, value: &Value) -> Value {
        match (keyword, value) {
            _ if DATA.contains(&keyword) => value.clone(),
            ("pattern", Value::String(pattern)) => (self.respell)(pattern).into(),
            ("$ref", Value::String(reference)) => self.reference(reference).into(),
            ("patternProperties", Value::Object(each)) => {
                each.iter().map(|(key, it)| ((self.respell)(key), self.schema(it))).collect()
            }
            (_, Value::Object(each)) if NAMED.contains(&keyword) => {
                each.iter().map(|(name, it)| (name.as_str(), self.schema(it))).collect()
            }
            _ => self.schema(value),
        }
    }

    /// Before 2020, a tuple was a list under `items`. Servers often drop the `$schema` that says so.
    fn renamed<'k>(&self, schema: &Value, keyword: &'k str) -> &'k str {
        let is_old_tuple = schema["items"].is_array()
            && draft(self.root).is_none_or(|name| name.contains("2020-12"));
        match keyword {
            "items" if is_old_tuple => "prefixItems",
            "additionalItems" if is_old_tuple => "items",
            _ => keyword,
        }
    }

    /// Where a pointer into the schema leads once the schema is translated.
    fn reference(&self, reference: &str) -> String {
        let Some(pointer) = reference.strip_prefix("#/") else { return reference.into() };
        let (mut moved, mut here) = (String::from("#"), self.root);
        for step in pointer.split('/') {
            moved.push_str(if needs_null_branch(here) { "/anyOf/0/" } else { "/" });
            // zod 3 puts a member's name in as it is, though a URI cannot hold every character.
            moved.push_str(&percent_encoded(self.renamed(here, step)));
            here = here.pointer(&format!("/{step}")).unwrap_or(&Value::Null);
        }
        moved
    }
}

/// Whether OpenAPI's `nullable` stands beside a keyword that could still refuse null, whatever the type.
fn needs_null_branch(schema: &Value) -> bool {
    let has = |keyword: &&str| schema.get(keyword).is_some();
    schema["nullable"] == true
        && ["$ref", "allOf", "anyOf", "oneOf", "not", "const"].iter().any(has)
        && !["$schema", "$id"].iter().any(has)
}

/// Adds to the alternatives of a keyword, if the schema has that keyword.
fn add(members: &mut Map<String, Value>, keyword: &str, more: Value) {
    if let Some(listed) = members.get_mut(keyword).filter(|it| !alternatives(it).contains(&more)) {
        *listed = alternatives(listed).iter().cloned().chain([more]).collect();
    }
}

/// In OpenAPI 3.0, `exclusiveMinimum` is a flag beside `minimum`, and no bound of its own.
fn move_bound(members: &mut Map<String, Value>, inclusive: &str, exclusive: &str) {
    let Some(is_exclusive) = members.get(exclusive).and_then(Value::as_bool) else { return };
    if !is_exclusive {
        members.shift_remove(exclusive);
    } else if let Some(bound) = members.shift_remove(inclusive) {
        members.insert(exclusive.into(), bound);
    }
}

/// The text with `%XX` for each byte that a URI cannot hold.
pub(super) fn percent_encoded(text: &str) -> String {
    let encode = |byte: u8| match byte {
        b'!'..=b'~' if !br#""<>[\]^`{|}"#.contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}
