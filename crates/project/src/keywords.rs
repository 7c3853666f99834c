//! Holds a schema to the keywords of JSON Schema. A validator ignores a misspelt one, and lets everything pass.

use serde_json::Value;

use crate::files::{Kind, Node, Reader, quoted};

const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "object", "array", "null"];
const GENERAL: [&str; 18] = [
    "type",
    "enum",
    "const",
    "description",
    "title",
    "default",
    "examples",
    "format",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
    "if",
    "then",
    "else",
    "deprecated",
    "$comment",
    "readOnly",
];
/// The keywords that say nothing about a value unless it has one of these types.
const TYPED: [(&[&str], &[&str]); 4] = [
    (&["string"], &["minLength", "maxLength", "pattern", "contentEncoding", "contentMediaType"]),
    (
        &["number", "integer"],
        &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
    ),
    (
        &["array"],
        &[
            "items",
            "prefixItems",
            "minItems",
            "maxItems",
            "uniqueItems",
            "contains",
            "minContains",
            "maxContains",
            "unevaluatedItems",
        ],
    ),
    (
        &["object"],
        &[
            "properties",
            "required",
            "additionalProperties",
            "patternProperties",
            "propertyNames",
            "minProperties",
            "maxProperties",
            "dependentRequired",
            "dependentSchemas",
            "unevaluatedProperties",
        ],
    ),
];
/// The keywords that hold one schema, a list of them, and a map of them.
const ONE: [&str; 10] = [
    "items",
    "contains",
    "additionalProperties",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
    "not",
    "if",
    "then",
    "else",
];
const LISTS: [&str; 4] = ["anyOf", "oneOf", "allOf", "prefixItems"];
const MAPS: [&str; 3] = ["properties", "patternProperties", "dependentSchemas"];
const CHECKED_FORMATS: [&str; 17] = [
    "date",
    "date-time",
    "time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uri",
    "uri-reference",
    "iri",
    "iri-reference",
    "uri-template",
    "uuid",
    "regex",
    "json-pointer",
    "relative-json-pointer",
];
/// OpenAPI's formats, which people copy in and which promise no check.
const HINT_FORMATS: [&str; 8] =
    ["int32", "int64", "float", "double", "decimal", "byte", "binary", "password"];

/// Every keyword that a schema in a field map may have.
pub fn schema_keywords() -> Vec<&'static str> {
    TYPED.iter().flat_map(|(_, keywords)| *keywords).chain(&GENERAL).copied().collect()
}

/// Checks a schema and gives it as JSON. `own` are Remit's keys, which may stand beside its keywords and are left out.
pub(super) fn schema(reader: &mut Reader, node: &Node, own: &[&str]) -> Value {
    match node.kind() {
        Kind::Map(_) => {}
        Kind::Bool(_) if own.is_empty() => return node.to_json(),
        _ => {
            let example = node.as_text().filter(|text| TYPES.contains(text)).unwrap_or("string");
            reader.report(
                node.expected("a JSON Schema").help(format!("write it as `{{ type: {example} }}`")),
            );
            return Value::Bool(true);
        }
    }
    let types = node.get("type").map(|types| read_types(reader, types)).unwrap_or_default();
    let keywords = node.entries().iter().filter(|(key, _)| !own.contains(&key.name()));
    let members = keywords.map(|entry @ (key, value)| {
        check_keyword(reader, node, entry, &types, own);
        (key.name(), keyword_value(reader, key.name(), value, &types))
    });
    members.collect()
}

fn read_types<'a>(reader: &mut Reader, node: &'a Node) -> Vec<&'a str> {
    let names = if matches!(node.kind(), Kind::List(_)) {
        node.items()
    } else {
        std::slice::from_ref(node)
    };
    let mut types = Vec::new();
    for name in names {
        let meant = match name.name() {
            known if TYPES.contains(&known) => {
                types.push(known);
                continue;
            }
            "int" => "integer",
            "float" | "decimal" => "number",
            "str" | "text" => "string",
            "list" => "array",
            other => other,
        };
        reader.report(name.unknown("type", []).suggest(meant, TYPES));
    }
    types
}

fn check_keyword(
    reader: &mut Reader,
    schema: &Node,
    (key, value): &(Node, Node),
    types: &[&str],
    own: &[&str],
) {
    let keyword = key.name();
    let unknown = || {
        let typed = TYPED
            .iter()
            .filter(|(fitting, _)| types.is_empty() || fitting.iter().any(|it| types.contains(it)));
        key.unknown(
            "key",
            own.iter().chain(typed.flat_map(|(_, keywords)| *keywords)).chain(&GENERAL).copied(),
        )
    };
    let problem = match (keyword, TYPED.iter().find(|(_, keywords)| keywords.contains(&keyword))) {
        ("required", _) if matches!(value.kind(), Kind::Bool(_)) => key
            .problem("`required` lists an object's members")
            .help("a field is required unless it has `optional: true`"),
        (_, Some((fitting, _)))
            if !types.is_empty() && !fitting.iter().any(|it| types.contains(it)) =>
        {
            let problem = key.problem(format!(
                "`{keyword}` checks nothing in a value of type `{}`",
                types.join("` or `")
            ));
            problem.help(format!("it is for the type `{}`", fitting.join("` or `")))
        }
        ("required", _) if let Some(properties) = schema.get("properties") => {
            let known = || properties.entries().iter().map(|(name, _)| name.name());
            let Some(stray) =
                value.items().iter().find(|name| properties.get(name.name()).is_none())
            else {
                return;
            };
            stray.unknown("property", known())
        }
        ("format", _)
            if !CHECKED_FORMATS
                .iter()
                .chain(&HINT_FORMATS)
                .any(|format| *format == value.name()) =>
        {
            value.unknown("format", CHECKED_FORMATS)
        }
        (_, Some(_)) => return,
        _ if GENERAL.contains(&keyword) || keyword.starts_with("x-") => return,
        ("optional", _) => unknown()
            .help("below the top level, list the members that must be there under `required`"),
        ("nullable", _) => {
            unknown().help("list `null` among the types, as in `type: [string, \"null\"]`")
        }
        ("$ref" | "$defs", _) => key
            .problem(format!("a field map has no {}", quoted(keyword)))
            .help("share a schema with a YAML anchor"),
        _ if keyword.contains(' ') && value.is_null() => {
            unknown().help("put quotes round text that holds a comma")
        }
        _ => unknown(),
    };
    reader.report(problem);
}

fn keyword_value(reader: &mut Reader, keyword: &str, value: &Node, types: &[&str]) -> Value {
    // An id such as 8841 needs no quotes where only text will do.
    let is_textual =
        types.contains(&"string") && types.iter().all(|name| ["string", "null"].contains(name));
    let as_text = |node: &Node| node.as_text().map_or_else(|| node.to_json(), Value::from);
    match (keyword, value.kind()) {
        (_, _) if ONE.contains(&keyword) => schema(reader, value, &[]),
        (_, Kind::List(items)) if LISTS.contains(&keyword) => {
            items.iter().map(|item| schema(reader, item, &[])).collect()
        }
        (_, Kind::Map(entries)) if MAPS.contains(&keyword) => entries
            .iter()
            .map(|(name, member)| (name.name(), schema(reader, member, &[])))
            .collect(),
        ("type", Kind::List(names)) => names.iter().map(Node::name).collect(),
        ("type", _) => value.name().into(),
        ("required", Kind::List(names)) => names.iter().map(as_text).collect(),
        ("enum" | "examples", Kind::List(items)) if is_textual => {
            items.iter().map(as_text).collect()
        }
        ("const" | "default", _) if is_textual => as_text(value),
        ("description" | "title" | "pattern", _) => as_text(value),
        // A bound may be quoted, or come from a variable.
        (_, Kind::Text(text))
            if ["min", "max", "exclusive", "multiple"]
                .iter()
                .any(|start| keyword.starts_with(start)) =>
        {
            remitrun_base::number::parse(text).map_or_else(|| text.into(), Value::Number)
        }
        _ => value.to_json(),
    }
}
