//! Which schemas a provider will enforce. That saves a model some rejected attempts, and nothing
//! depends on it, since the referee checks every call.

use serde_json::{Map, Value, json};

use super::{list, text};

const SHARED: [&str; 10] = [
    "type",
    "title",
    "description",
    "enum",
    "const",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "anyOf",
];
const OPENAI_ONLY: [&str; 10] = [
    "$defs",
    "$ref",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
];
const FORMATS: [&str; 9] =
    ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

/// The measures on which providers set limits.
#[derive(Clone, Copy, Default)]
struct Size {
    depth: usize,
    properties: usize,
    optional: usize,
    unions: usize,
    enum_values: usize,
    /// Whether any part has an `enum` or `const` that Anthropic refuses.
    has_mixed_enum: bool,
}

impl Size {
    /// Adds a schema, or gives `None` if it is open or has a keyword that is not `allowed`.
    fn add(
        &mut self,
        schema: &Value,
        depth: usize,
        allowed: fn(&str, &Value) -> bool,
    ) -> Option<()> {
        let members = schema.as_object()?;
        let is_sound = members
            .iter()
            .all(|(keyword, value)| is_shared(keyword, value) || allowed(keyword, value))
            && (members.contains_key("type")
                || members.contains_key("anyOf")
                || is_reference(schema))
            && (!members.contains_key("$ref") || is_reference(schema))
            && (!has_type(schema, "object") || schema["additionalProperties"] == false)
            && (!has_type(schema, "array") || members.contains_key("items"));
        is_sound.then_some(())?;
        self.depth = self.depth.max(depth);
        self.enum_values += list(&schema["enum"]).len();
        self.has_mixed_enum |= is_mixed_enum(schema);
        self.unions += usize::from(schema["type"].is_array() || members.contains_key("anyOf"));
        for (name, _) in properties(schema) {
            self.properties += 1;
            self.optional += usize::from(is_optional(schema, name));
        }
        let inner = properties(schema).map(|(_, property)| property).chain(members.get("items"));
        inner
            .chain(list(&schema["anyOf"]))
            .chain(definitions(schema))
            .try_for_each(|inner| self.add(inner, depth + 1, allowed))
    }
}

fn is_shared(keyword: &str, value: &Value) -> bool {
    SHARED.contains(&keyword) || (keyword == "format" && FORMATS.contains(&text(value)))
}

fn anthropic_allows(keyword: &str, value: &Value) -> bool {
    keyword == "default"
        || (keyword == "minItems" && value.as_u64().is_some_and(|least| least <= 1))
}

/// Whether a schema lists values that are not all plain values of its one `type`.
fn is_mixed_enum(schema: &Value) -> bool {
    let mut values = list(&schema["enum"]).iter().chain(schema.get("const"));
    !values.all(|value| match text(&schema["type"]) {
        "string" => value.is_string(),
        "number" | "integer" => value.is_number(),
        "boolean" => value.is_boolean(),
        kind => kind == "null" && value.is_null(),
    })
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || list(&schema["type"]).iter().any(|one| one == name)
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn definitions(schema: &Value) -> impl Iterator<Item = &Value> {
    schema["$defs"].as_object().into_iter().flat_map(Map::values)
}

/// A `$ref` to one of the schema's own definitions, with nothing beside it.
fn is_reference(schema: &Value) -> bool {
    text(&schema["$ref"]).starts_with("#/$defs/")
        && schema.as_object().is_some_and(|it| it.len() == 1)
}

fn is_optional(schema: &Value, name: &str) -> bool {
    !list(&schema["required"]).iter().any(|required| required == name)
}

fn takes_null(schema: &Value) -> bool {
    let is_listed = schema.get("enum").is_none_or(|values| list(values).contains(&Value::Null));
    (has_type(schema, "null") && is_listed) || list(&schema["anyOf"]).iter().any(takes_null)
}

/// What is left of Anthropic's limits, which hold for a whole request.
#[derive(Default)]
pub(super) struct AnthropicBudget {
    tools: usize,
    size: Size,
}

impl AnthropicBudget {
    /// Takes room for one more strict tool, if its schema can be strict and there is room.
    pub(super) fn admit(&mut self, schema: &Value) -> bool {
        let mut size = self.size;
        let fits = size.add(schema, 1, anthropic_allows).is_some()
            && !size.has_mixed_enum
            && self.tools < 20
            && size.optional <= 24
            && size.unions <= 16;
        if fits {
            *self = Self { tools: self.tools + 1, size };
        }
        fits
    }
}

/// A schema without the keywords that Anthropic refuses in a reply's format.
pub(super) fn loosened(schema: &Value) -> Value {
    let Some(members) = schema.as_object() else { return schema.clone() };
    let kept = members.iter().filter_map(|(keyword, value)| match keyword.as_str() {
        "properties" => {
            let each = properties(schema).map(|(name, inner)| (name.clone(), loosened(inner)));
            Some((keyword.clone(), each.collect::<Map<_, _>>().into()))
        }
        "anyOf" | "oneOf" => Some(("anyOf".into(), list(value).iter().map(loosened).collect())),
        // The listed values say all that the type would.
        "type" if is_mixed_enum(schema) => None,
        "items" => Some((keyword.clone(), loosened(value))),
        _ => (is_shared(keyword, value) || anthropic_allows(keyword, value))
            .then(|| (keyword.clone(), value.clone())),
    });
    kept.collect::<Map<_, _>>().into()
}

/// The form in which OpenAI enforces a schema, if there is one: optional members are required,
/// and may be null. [`drop_nulls`] undoes that.
pub(super) fn for_openai(schema: &Value) -> Option<Value> {
    let mut size = Size::default();
    size.add(schema, 1, |keyword, _| OPENAI_ONLY.contains(&keyword))?;
    let fits = schema["type"] == "object"
        && schema["anyOf"].is_null()
        && size.depth <= 10
        && size.properties <= 5000
        && size.enum_values <= 1000
        && schema.to_string().len() <= 120_000;
    fits.then(|| all_required(schema))?
}

fn all_required(schema: &Value) -> Option<Value> {
    let mut members = schema.as_object()?.clone();
    if has_type(schema, "object") {
        let mut each = Map::new();
        for (name, property) in properties(schema) {
            let inner = all_required(property)?;
            let needs_null = is_optional(schema, name) && !takes_null(property);
            each.insert(
                name.clone(),
                if needs_null { json!({ "anyOf": [inner, { "type": "null" }] }) } else { inner },
            );
        }
        members.insert("required".into(), each.keys().cloned().collect());
        members.insert("properties".into(), each.into());
    }
    if let Some(items) = members.get_mut("items") {
        *items = all_required(items)?;
    }
    // Which branch or definition a null came from could not be told afterwards.
    let is_unchanged = |branch: &Value| all_required(branch).as_ref() == Some(branch);
    list(&schema["anyOf"])
        .iter()
        .chain(definitions(schema))
        .all(is_unchanged)
        .then(|| members.into())
}

/// Removes the nulls that stand for absent members. `schema` is the original.
pub(crate) fn drop_nulls(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(members) => members.retain(|name, member| {
            let Some(property) = schema["properties"].get(name) else { return true };
            drop_nulls(member, property);
            // What a `$ref` leads to may take null. The referee follows it, and drops the null if not.
            let refers = list(&property["anyOf"]).iter().chain([property]).any(is_reference);
            !member.is_null() || !is_optional(schema, name) || takes_null(property) || refers
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| drop_nulls(item, &schema["items"])),
        _ => {}
    }
}
