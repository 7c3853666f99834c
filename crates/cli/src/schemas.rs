//! JSON Schemas of a project's files, for editors. Only the loader decides what loads.
//!
//! The sources in `schemas/` are JSON Schema with two short forms. `$ref: NAME` names a definition
//! of the file or of `common.yaml`. A schema with `properties` is an object that has no others,
//! unless it states its own `type` or `additionalProperties`.

use clap::ValueEnum;
use remitrun_project::files;
use remitrun_rules as rules;
use serde_json::{Map, Value, json};

use crate::error::Result;

const DRAFT: &str = "http://json-schema.org/draft-07/schema#";
const COMMON: &str = include_str!("../schemas/common.yaml");

/// A kind of file.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Kind {
    /// remit.yaml
    Project,
    /// assistants/*.yaml
    Contract,
    /// stubs/*.yaml
    Stub,
    /// scenarios/*.yaml
    Scenarios,
    /// evals/*.yaml
    Eval,
    /// rules/*.ruleset.yaml
    Ruleset,
}

impl Kind {
    /// The kind of a file, by its name within the project.
    pub(crate) fn of(file: &str) -> Option<Self> {
        match file.split('/').next()? {
            "remit.yaml" => Some(Self::Project),
            "assistants" => Some(Self::Contract),
            "stubs" => Some(Self::Stub),
            "scenarios" => Some(Self::Scenarios),
            _ => None,
        }
    }

    pub(crate) fn file_name(self) -> String {
        let name = self.to_possible_value().unwrap_or_default();
        format!("remit-{}.schema.json", name.get_name())
    }

    pub(crate) fn schema(self) -> Result<Value> {
        let source = match self {
            Self::Project => include_str!("../schemas/project.yaml"),
            Self::Contract => include_str!("../schemas/contract.yaml"),
            Self::Stub => include_str!("../schemas/stub.yaml"),
            Self::Scenarios => include_str!("../schemas/scenarios.yaml"),
            Self::Eval => include_str!("../schemas/eval.yaml"),
            Self::Ruleset => return Ok(rules::ruleset_schema()),
        };
        let read = |text| files::parse_yaml(&self.file_name(), text).map(|node| node.to_json());
        Ok(expand(read(source)?, read(COMMON)?, self == Self::Project))
    }
}

/// A whole schema, with what each of Remit's files has and only the definitions that it uses.
fn expand(mut source: Value, mut known: Value, has_variables: bool) -> Value {
    extend(&mut known, source["definitions"].take());
    let mut schema = json!({ "$schema": DRAFT });
    extend(&mut schema, source);
    schema["properties"]["remit"] = json!({ "$ref": "format" });
    schema["patternProperties"] = json!({ "^x-": {} });
    let required = schema["required"].as_array().into_iter().flatten().cloned();
    schema["required"] = std::iter::once("remit".into()).chain(required).collect();

    let mut expansion = Expansion { wanted: Vec::new(), has_variables };
    expansion.schema(&mut schema);
    let mut definitions = Map::new();
    while let Some(name) = expansion.wanted.pop() {
        if !definitions.contains_key(&name) {
            let mut definition = known[&name].take();
            expansion.schema(&mut definition);
            definitions.insert(name, definition);
        }
    }
    definitions.sort_keys();
    schema["definitions"] = definitions.into();
    schema
}

fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(members), Value::Object(more)) = (object, more) {
        members.extend(more);
    }
}

struct Expansion {
    /// The definitions that have been named.
    wanted: Vec<String>,
    has_variables: bool,
}

impl Expansion {
    fn schema(&mut self, schema: &mut Value) {
        let Value::Object(members) = schema else { return };
        for (keyword, value) in members.iter_mut() {
            match (keyword.as_str(), value) {
                ("$ref", Value::String(name)) => {
                    self.wanted.push(name.clone());
                    name.insert_str(0, "#/definitions/");
                }
                ("properties", Value::Object(named)) => {
                    named.values_mut().for_each(|inner| self.schema(inner));
                }
                ("anyOf", Value::Array(each)) => each.iter_mut().for_each(|it| self.schema(it)),
                ("items" | "additionalProperties", inner) => self.schema(inner),
                _ => {}
            }
        }
        if members.contains_key("properties") {
            members.entry("type").or_insert("object".into());
            members.entry("additionalProperties").or_insert(false.into());
        }
        let is_narrow = ["enum", "const", "pattern"].iter().any(|it| members.contains_key(*it))
            || members.get("type").is_some_and(|kind| kind == "boolean");
        if self.has_variables && is_narrow {
            let description = members.shift_remove("description");
            let variable = json!({ "type": "string", "pattern": "\\$\\{" });
            *schema = json!({ "anyOf": [schema.take(), variable] });
            extend(schema, description.map(|it| json!({ "description": it })).unwrap_or_default());
        }
    }
}
