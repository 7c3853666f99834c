//! Rewrites a JSON Schema into a form that providers accept.
//!
//! The result may allow more than the original, and says in a description what it could not keep.
//! That is safe, because the referee checks every call against the original.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::{into_object, list, text};
use crate::Api;

/// The keywords whose value is a map of schemas.
const MAPS: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];
/// The keywords whose value is a schema, or a list of schemas.
const APPLICATORS: [&str; 15] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];
/// The most references that are followed to merge a root, since they may form a circle.
const MOST_MERGED: usize = 200;

type Members = Map<String, Value>;

/// Calls `change` on a schema and then on each schema inside it.
pub(super) fn each_schema(schema: &mut Value, change: &mut impl FnMut(&mut Members)) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|it| each_schema(it, change)),
        Value::Object(members) => {
            change(members);
            for (keyword, value) in members {
                if APPLICATORS.contains(&keyword.as_str()) {
                    each_schema(value, change);
                } else if let (true, Value::Object(each)) = (MAPS.contains(&&**keyword), value) {
                    each.values_mut().for_each(|it| each_schema(it, change));
                }
            }
        }
        _ => {}
    }
}

/// What a `$ref` points to, if that is within the same document.
pub(super) fn referent<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// Adds a sentence to a schema's description.
pub(super) fn remark(schema: &mut Members, sentence: &str) {
    let before = schema.get("description").map_or("", text);
    schema.insert("description".into(), format!("{before} {sentence}").trim_start().into());
}

/// The schema in draft 2020-12, with only the patterns that every provider can compile.
pub(super) fn portable(original: &Value, api: Api) -> Value {
    let mut schema = with_named_references(original);
    each_schema(&mut schema, &mut |schema| {
        modernise(schema);
        if schema.get("pattern").is_some_and(|pattern| !is_portable(text(pattern)))
            && let Some(pattern) = schema.shift_remove("pattern")
        {
            remark(schema, &format!("It must match the pattern `{}`.", text(&pattern)));
        }
        // OpenAI refuses an array that says nothing of its items.
        let is_array = |kind: &Value| kind == "array" || list(kind).contains(&"array".into());
        if api != Api::AnthropicMessages && schema.get("type").is_some_and(is_array) {
            if schema.get("items") == Some(&false.into()) {
                schema.entry("maxItems").or_insert(0.into());
            }
            if !schema.get("items").is_some_and(Value::is_object) {
                schema.insert("items".into(), json!({}));
            }
        }
    });
    schema
}

/// Copies to `$defs` whatever a `$ref` reaches by a path such as `#/properties/from`, since the
/// other rewrites move and rename what lies on such paths.
fn with_named_references(original: &Value) -> Value {
    let is_named = |reference: &str| {
        let name = reference.strip_prefix("#/$defs/").or(reference.strip_prefix("#/definitions/"));
        reference == "#" || name.is_some_and(|name| !name.contains('/'))
    };
    let mut names = HashMap::new();
    let mut free = (1..).map(|number| format!("part{number}"));
    let mut waiting = vec![(String::new(), original)];
    let mut copies = Vec::new();
    while let Some((name, part)) = waiting.pop() {
        let mut copy = part.clone();
        each_schema(&mut copy, &mut |schema| {
            if let Some(Value::String(reference)) = schema.get_mut("$ref")
                && !is_named(reference)
                && let Some(target) = referent(original, reference)
            {
                let name = names.entry(std::ptr::from_ref(target)).or_insert_with(|| {
                    let name = free.find(|name| original["$defs"][name].is_null());
                    waiting.push_mut((name.unwrap_or_default(), target)).0.clone()
                });
                *reference = format!("#/$defs/{name}");
            }
        });
        copies.push((name, copy));
    }
    let mut copies = copies.into_iter();
    let mut root = into_object(copies.next().unwrap_or_default().1);
    if copies.len() > 0
        && let Value::Object(definitions) = root.entry("$defs").or_insert_with(|| json!({}))
    {
        definitions.extend(copies);
    }
    root.into()
}

/// Replaces the spellings of older drafts, which Anthropic refuses.
fn modernise(schema: &mut Members) {
    schema.shift_remove("$schema");
    if schema.get("items").is_some_and(Value::is_array) {
        let places = schema.shift_remove("items").unwrap_or_default();
        if !list(&places).is_empty() {
            schema.insert("prefixItems".into(), places);
        }
        if let Some(rest) = schema.shift_remove("additionalItems") {
            schema.insert("items".into(), rest);
        }
    }
    if let (Some(Value::Array(places)), Some(Value::Bool(false))) =
        (schema.get("prefixItems"), schema.get("items"))
    {
        let count = places.len();
        schema.entry("maxItems").or_insert(count.into());
    }
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if schema.get(flag).is_some_and(Value::is_boolean)
            && schema.shift_remove(flag) == Some(true.into())
            && let Some(bound) = schema.shift_remove(bound)
        {
            schema.insert(flag.into(), bound);
        }
    }
}

/// Providers' engines differ. What they share has no look-around, back-reference, named group or
/// Unicode class, and the `regex` crate refuses the first two.
fn is_portable(pattern: &str) -> bool {
    // With no room, compiling stops as soon as the pattern has been parsed.
    let parsed = regex::RegexBuilder::new(pattern).size_limit(0).build();
    !matches!(parsed, Err(regex::Error::Syntax(_)))
        && !["(?<", r"\p", r"\P", r"\u{"].iter().any(|mark| pattern.contains(mark))
}

/// A tool's schema whose root is a plain object.
pub(super) struct Root {
    pub(super) parameters: Value,
    /// Whether it stands for several alternatives, and so has the members of them all.
    pub(super) has_alternatives: bool,
}

/// Merges `$ref`, `allOf`, `anyOf` and `oneOf` into the root, where no provider accepts them.
pub(super) fn plain_root(schema: Value) -> Root {
    let mut merger = Merger { root: &schema, followed: 0, alternatives: Vec::new() };
    let mut root = merger.merged(&schema);
    for alternatives in &merger.alternatives {
        remark(&mut root, &format!("The arguments must match one of these: {alternatives}"));
    }
    for keyword in ["not", "enum", "const"] {
        if let Some(value) = root.shift_remove(keyword) {
            remark(&mut root, &format!("The arguments must match {}", json!({ keyword: value })));
        }
    }
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert_with(|| json!({}));
    Root { has_alternatives: !merger.alternatives.is_empty(), parameters: root.into() }
}

struct Merger<'a> {
    root: &'a Value,
    followed: usize,
    /// Each list of alternatives that was merged, as JSON.
    alternatives: Vec<String>,
}

impl Merger<'_> {
    fn merged(&mut self, schema: &Value) -> Members {
        let is_merged = |keyword: &str| matches!(keyword, "$ref" | "allOf" | "anyOf" | "oneOf");
        let own = schema.as_object().into_iter().flatten().filter(|(it, _)| !is_merged(it));
        let mut whole: Members = own.map(|(it, value)| (it.clone(), value.clone())).collect();
        let target = referent(self.root, text(&schema["$ref"]));
        let target = target.filter(|_| self.followed < MOST_MERGED);
        self.followed += usize::from(target.is_some());
        for part in target.into_iter().chain(list(&schema["allOf"])) {
            add_part(&mut whole, self.merged(part));
        }
        for alternatives in [&schema["anyOf"], &schema["oneOf"]] {
            let branches = list(alternatives).iter().filter(|branch| branch["type"] != "null");
            let mut branches: Vec<_> = branches.map(|branch| self.merged(branch)).collect();
            if branches.len() > 1 {
                let written = alternatives.to_string();
                if !self.alternatives.contains(&written) {
                    self.alternatives.push(written);
                }
                let known = whole.get("properties").unwrap_or(&Value::Null);
                branches = vec![any_of(branches.into_iter().map(Value::from).collect(), known)];
            }
            branches.into_iter().for_each(|part| add_part(&mut whole, part));
        }
        whole
    }
}

/// Adds a schema that must hold as well.
fn add_part(whole: &mut Members, part: Members) {
    for (keyword, value) in part.into_iter().filter(|(keyword, _)| keyword != "$id") {
        match (keyword.as_str(), whole.get_mut(&keyword), value) {
            ("properties", Some(Value::Object(known)), Value::Object(more)) => {
                for (name, schema) in more {
                    let known = known.entry(name).or_insert_with(|| schema.clone());
                    if *known != schema {
                        *known = json!({ "allOf": [known.take(), schema] });
                    }
                }
            }
            ("required", Some(Value::Array(known)), Value::Array(mut more)) => {
                more.retain(|name| !known.contains(name));
                known.extend(more);
            }
            (_, None, value) => drop(whole.insert(keyword, value)),
            _ => {}
        }
    }
}

/// One object with the members of every branch, apart from those that are `known` already. It
/// requires the members that all the branches require.
fn any_of(branches: Vec<Value>, known: &Value) -> Members {
    let mut forms = indexmap::IndexMap::<_, Vec<_>>::new();
    let properties = branches.iter().filter_map(|branch| branch["properties"].as_object());
    for (name, schema) in properties.flatten().filter(|(name, _)| known[name].is_null()) {
        let forms = forms.entry(name).or_default();
        if !forms.contains(&schema) {
            forms.push(schema);
        }
    }
    let properties = forms.into_iter().map(|(name, forms)| match forms[..] {
        [only] => (name.clone(), only.clone()),
        _ => (name.clone(), json!({ "anyOf": forms })),
    });
    let required = branches.first().map_or(&[][..], |first| list(&first["required"])).iter();
    let required: Vec<_> = required
        .filter(|name| branches.iter().all(|branch| list(&branch["required"]).contains(name)))
        .collect();
    into_object(json!({ "properties": properties.collect::<Members>(), "required": required }))
}
