//! `definition`: a tool's arguments and description, from the JSON that a model API takes.

use std::collections::HashMap;
use std::path::Path;

use remitrun_models::wire_name;
use serde_json::{Map, Value};

use super::fields::closed_object;
use super::values::named_file;
use crate::files::{Kind, Node, Reader, parse_yaml, quoted};

/// The files read so far. One often defines every tool of a project.
#[derive(Default)]
pub(super) struct Definitions(HashMap<String, Option<Node>>);

pub(super) struct Definition {
    pub(super) description: Option<String>,
    pub(super) parameters: Value,
}

impl Definitions {
    /// The definition of `tool` in the file that `path` names: its only one, or the one with that name.
    pub(super) fn find(
        &mut self,
        reader: &mut Reader,
        path: &Node,
        tool: &str,
        root: &Path,
    ) -> Option<Definition> {
        let file = self.0.entry(reader.text(path)?).or_insert_with(|| {
            let text = named_file(reader, path, root)?;
            reader.keep(parse_yaml(path.name(), &text))
        });
        let file = file.as_ref()?;
        let file = file.get("tools").unwrap_or(file);
        let function = match file.kind() {
            Kind::List(entries) => {
                let names =
                    || entries.iter().filter_map(|entry| function(entry).get("name")?.as_text());
                let is_it = |entry: &&Node| {
                    entry.get("name").is_some_and(|name| wire_name(name.name()) == wire_name(tool))
                };
                let missing = || {
                    path.problem(format!("{} defines no tool `{tool}`", quoted(path.written())))
                        .suggest(tool, names())
                };
                reader.keep(entries.iter().map(function).find(is_it).ok_or_else(missing))?
            }
            _ => function(file),
        };
        if function.get("name").is_none() {
            let help = "a definition is `{ \"type\": \"function\", \"function\": { \"name\", \"description\", \"parameters\" } }`";
            reader.report(function.problem("this defines no tool").help(help));
            return None;
        }
        let parameters = match ["parameters", "input_schema", "inputSchema"]
            .iter()
            .find_map(|key| function.get(key))
        {
            Some(schema) if schema.is_map() => schema.to_json(),
            Some(schema) if !schema.is_null() => {
                return reader.keep(Err(schema.expected("a JSON Schema")));
            }
            _ => closed_object(Map::new(), &[]),
        };
        let description = function.get("description").and_then(Node::as_text).map(str::to_owned);
        Some(Definition { description, parameters })
    }
}

/// Chat Completions wraps a definition, and the other APIs do not.
fn function(entry: &Node) -> &Node {
    entry.get("function").unwrap_or(entry)
}
