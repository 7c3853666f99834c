//! Turns the file's schemas into those of one tool, which refer to nothing outside it.

use std::collections::HashMap;

use remitrun_project::schema_keywords;
use serde_json::{Map, Value, json};

use super::Reason;
use super::document::{Document, list};
use super::names::Names;

/// The most that one tool may take from the file. A model is sent all of it with each request.
const MAX_BYTES: usize = 512 << 10;
/// How deep schemas may nest, so that the definitions stay within what a project reads.
const MAX_DEPTH: usize = 24;

const SCHEMAS: &str = "items contains additionalProperties propertyNames unevaluatedItems \
    unevaluatedProperties not if then else anyOf oneOf allOf prefixItems";
const NAMED: [&str; 3] = ["properties", "patternProperties", "dependentSchemas"];
/// These say nothing of what a value may be, and would only lengthen the prompt.
const IDLE: [&str; 5] = ["title", "examples", "$comment", "readOnly", "deprecated"];

pub(super) struct Schemas<'a> {
    document: &'a Document<'a>,
    /// The document's work when this tool was begun.
    start: usize,
    keywords: Vec<&'static str>,
    names: Names,
    /// The name under `$defs` of each reference that has been met.
    referred: HashMap<&'a str, String>,
    /// Those whose schemas are still to be turned.
    pending: Vec<(String, &'a Value)>,
}

/// The members of an object, and the names of those that it must have.
#[derive(Default)]
pub(super) struct Members<'a> {
    pub(super) each: Vec<(&'a str, &'a Value)>,
    pub(super) required: Vec<&'a str>,
}

impl<'a> Schemas<'a> {
    pub(super) fn new(document: &'a Document<'a>) -> Self {
        let mut keywords = schema_keywords();
        keywords.retain(|keyword| !IDLE.contains(keyword));
        keywords.push("nullable");
        let (names, referred, pending) = Default::default();
        Self { document, start: document.work(), keywords, names, referred, pending }
    }

    pub(super) fn charge(&self, bytes: usize) -> Result<(), Reason> {
        self.document.charge(bytes)?;
        match self.document.work() - self.start {
            ..=MAX_BYTES => Ok(()),
            _ => Err(format!("its arguments' schemas come to more than {} KiB", MAX_BYTES >> 10)),
        }
    }

    /// The schema of one argument. A bare reference is written out, so that paths into it can be checked.
    pub(super) fn argument(&mut self, schema: &'a Value) -> Result<Value, Reason> {
        let is_bare = schema.as_object().is_some_and(|members| members.len() == 1);
        match self.turn(if is_bare { self.document.resolve(schema)? } else { schema }, 0)? {
            Value::Bool(true) | Value::Null => Ok(json!({})),
            schema => Ok(schema),
        }
    }

    /// All that the arguments refer to.
    pub(super) fn definitions(mut self) -> Result<Map<String, Value>, Reason> {
        let mut definitions = Map::new();
        while let Some((name, schema)) = self.pending.pop() {
            definitions.insert(name, self.turn(schema, 0)?);
        }
        Ok(definitions)
    }

    fn turn(&mut self, schema: &'a Value, depth: usize) -> Result<Value, Reason> {
        self.charge(0)?;
        let members = match schema {
            _ if depth > MAX_DEPTH => {
                return Err(format!("a schema nests more than {MAX_DEPTH} deep"));
            }
            Value::Array(schemas) => {
                return schemas.iter().map(|it| self.turn(it, depth + 1)).collect();
            }
            Value::Object(members) => members,
            other => return Ok(other.clone()),
        };
        let mut turned = Map::new();
        for (keyword, value) in members {
            let value = match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => self.refer(reference)?,
                (keyword, _) if !self.keywords.contains(&keyword) => {
                    self.charge(0)?;
                    continue;
                }
                (keyword, Value::Object(each)) if NAMED.contains(&keyword) => {
                    let mut named = Map::new();
                    for (name, schema) in each {
                        self.charge(name.len())?;
                        if !self.is_read_only(schema) {
                            named.insert(name.clone(), self.turn(schema, depth + 1)?);
                        }
                    }
                    named.into()
                }
                (keyword, _) if SCHEMAS.split(' ').any(|it| it == keyword) => {
                    self.turn(value, depth + 1)?
                }
                // Some files mark a member itself as required, as Swagger 1 did.
                ("required", Value::Bool(_)) => continue,
                ("required", Value::Array(names)) => {
                    self.charge(value.to_string().len())?;
                    let is_sent = |name: &&Value| {
                        !self.is_read_only(&schema["properties"][name.as_str().unwrap_or_default()])
                    };
                    names.iter().filter(is_sent).cloned().collect()
                }
                _ => self.data(value)?,
            };
            // Only the discriminator, which JSON Schema lacks, may keep such branches apart.
            let is_told_apart = keyword == "oneOf"
                && members.contains_key("discriminator")
                && !members.contains_key("anyOf");
            turned.insert(if is_told_apart { "anyOf".into() } else { keyword.clone() }, value);
        }
        Ok(turned.into())
    }

    /// The value of a keyword that holds no schema.
    fn data(&self, value: &Value) -> Result<Value, Reason> {
        fn is_within(value: &Value, depth: usize) -> bool {
            let members = value.as_object().into_iter().flat_map(Map::values);
            list(value).iter().chain(members).all(|it| depth > 0 && is_within(it, depth - 1))
        }
        self.charge(value.to_string().len())?;
        let kept = is_within(value, 8).then(|| value.clone());
        kept.ok_or_else(|| "a value in a schema nests more than 8 deep".to_owned())
    }

    fn refer(&mut self, reference: &'a str) -> Result<Value, Reason> {
        self.charge(reference.len())?;
        if !self.referred.contains_key(reference) {
            let target = self.document.target(reference)?;
            self.document.resolve(target)?;
            let name = self.names.claim(reference.rsplit('/').next().unwrap_or_default());
            self.pending.push((name.clone(), target));
            self.referred.insert(reference, name);
        }
        Ok(json!(self.referred.get(reference).map(|name| format!("#/$defs/{name}"))))
    }

    /// Such a member is in the service's replies, and must not be in a request.
    fn is_read_only(&self, schema: &'a Value) -> bool {
        schema["readOnly"] == true
            || self.document.resolve(schema).is_ok_and(|it| it["readOnly"] == true)
    }

    /// The schema without a branch that only allows null, which is how pydantic marks an option.
    pub(super) fn without_null(&self, schema: &'a Value) -> Result<&'a Value, Reason> {
        let schema = self.document.resolve(schema)?;
        match list(schema.get("anyOf").unwrap_or(&schema["oneOf"])) {
            [it, null] | [null, it] if null["type"] == "null" => self.document.resolve(it),
            _ => Ok(schema),
        }
    }

    /// The members that a request may have, if the schema is an object's and says no more than that.
    pub(super) fn members(&self, schema: &'a Value) -> Result<Option<Members<'a>>, Reason> {
        let harmless =
            ["type", "properties", "required", "allOf", "description", "nullable", "default"];
        let (mut members, mut parts, mut read_only) =
            (Members::default(), vec![schema], Vec::new());
        while let Some(part) = parts.pop() {
            let part = self.document.resolve(part)?;
            let keywords = part.as_object().into_iter().flatten();
            let says_more = |(keyword, value): (&String, &Value)| match keyword.as_str() {
                "additionalProperties" => !value.is_boolean(),
                "type" => value != "object",
                other => self.keywords.contains(&other) && !harmless.contains(&other),
            };
            self.charge(
                keywords.clone().count()
                    + list(&part["required"]).len()
                    + list(&part["allOf"]).len(),
            )?;
            if keywords.clone().any(says_more) {
                return Ok(None);
            }
            for (name, schema) in part["properties"].as_object().into_iter().flatten() {
                self.charge(name.len())?;
                match self.is_read_only(schema) {
                    true => read_only.push(name.as_str()),
                    false => members.each.push((name, schema)),
                }
            }
            members.required.extend(list(&part["required"]).iter().filter_map(Value::as_str));
            parts.extend(list(&part["allOf"]).iter().rev());
        }
        members.required.retain(|name| !read_only.contains(name));
        let is_listed = |name: &&str| members.each.iter().any(|(listed, _)| listed == name);
        let is_whole = !members.each.is_empty() && members.required.iter().all(is_listed);
        Ok(is_whole.then_some(members))
    }
}
