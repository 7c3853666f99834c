//! A first project, from an agent's transcripts or the definitions of its tools.

mod watched;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use remitrun_models::recorded::is_message;
use remitrun_models::wire_name;
use remitrun_project::is_tool_name;
use remitrun_referee::transcript::Entry;
use remitrun_referee::{Call, FINISHING_TOOLS, Tool};
use remitrun_runtime::Conversation;
use serde_json::{Map, Value, json};

/// The most tools in a draft, and the most arguments of one.
const MAX_NAMES: usize = 500;
/// The least that `limits.tool_calls` starts at.
const USUAL_CALLS: usize = 8;

/// What is known so far of an agent's tools.
#[derive(Debug, Default)]
pub struct Draft {
    tools: BTreeMap<String, Known>,
    left_out: BTreeSet<String>,
    /// The fields of the conversations' `input`, with their types.
    input: BTreeMap<String, BTreeSet<&'static str>>,
    /// The most calls that followed one message of a user.
    busiest: usize,
    watched: watched::Watched,
}

#[derive(Debug, Default)]
struct Known {
    definition: Option<Value>,
    calls: u64,
    /// How often each argument was given, and with which types.
    arguments: BTreeMap<String, (u64, BTreeSet<&'static str>)>,
}

impl Draft {
    /// Takes OpenAI, Anthropic or MCP tool JSON: one tool, a list, or `{ tools }`. False if it defines none.
    pub fn define(&mut self, json: &Value) -> bool {
        let json = json.get("tools").unwrap_or(json);
        let mut found = false;
        for entry in json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice) {
            let function = entry.get("function").unwrap_or(entry);
            let Some(name) = function["name"].as_str().filter(|_| !is_message(entry)) else {
                continue;
            };
            found = true;
            let schema = ["parameters", "input_schema", "inputSchema"]
                .iter()
                .find_map(|key| function.get(key));
            let description = function["description"].as_str().unwrap_or(name);
            if let Some(known) = self.known(name) {
                known.definition.get_or_insert_with(|| {
                    definition(name, description, schema.cloned().unwrap_or_default())
                });
            }
        }
        found
    }

    /// Takes the calls of a conversation, and its `tools` if it has them.
    pub fn observe(&mut self, conversation: Conversation) {
        self.define(&conversation.tools);
        self.watched.observe(&conversation.others);
        let transcript = conversation.into_transcript(&[]);
        self.observe_input(&transcript.request.input);
        let mut in_run = 0;
        for entry in transcript.entries {
            match entry {
                Entry::User(_) => in_run = 0,
                Entry::Calls(calls) => {
                    in_run += calls.len();
                    self.busiest = self.busiest.max(in_run);
                    calls.iter().for_each(|(_, call)| self.observe_call(call));
                }
                _ => {}
            }
        }
    }

    fn observe_input(&mut self, input: &Map<String, Value>) {
        let is_plain = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
        for (name, value) in input.iter().filter(|(_, value)| !value.is_null()) {
            let fits = self.input.len() < MAX_NAMES || self.input.contains_key(name);
            if fits && !name.is_empty() && name.chars().all(is_plain) {
                self.input.entry(name.clone()).or_default().insert(type_of(value));
            }
        }
    }

    fn observe_call(&mut self, call: &Call) {
        let (Some(known), Some(arguments)) = (self.known(&call.tool), call.arguments.as_object())
        else {
            return;
        };
        known.calls += 1;
        for (name, value) in arguments {
            if known.arguments.len() < MAX_NAMES || known.arguments.contains_key(name) {
                let (count, types) = known.arguments.entry(name.clone()).or_default();
                *count += 1;
                types.insert(type_of(value));
            }
        }
    }

    fn known(&mut self, name: &str) -> Option<&mut Known> {
        if !self.tools.contains_key(name) {
            let is_taken = self.tools.keys().any(|other| wire_name(other) == wire_name(name));
            if is_taken || !may_name_a_tool(name) || self.tools.len() >= MAX_NAMES {
                if self.left_out.len() < MAX_NAMES {
                    self.left_out.insert(name.chars().take(80).collect());
                }
                return None;
            }
        }
        Some(self.tools.entry(name.to_owned()).or_default())
    }

    /// The names of the tools.
    pub fn tools(&self) -> impl ExactSizeIterator<Item = &str> {
        self.tools.keys().map(String::as_str)
    }

    /// The names that no tool of a project may have, or that did not fit.
    pub fn left_out(&self) -> impl Iterator<Item = &str> {
        self.left_out.iter().map(String::as_str)
    }

    /// The text of `remit.yaml`.
    pub fn project(&self) -> String {
        let mut text = include_str!("draft/remit.yaml").to_owned();
        for name in self.tools() {
            let _ =
                writeln!(text, "  {}:\n    effect: write\n    definition: tools.json", key(name));
        }
        text + &self.watched.providers()
    }

    /// The text of the contract.
    pub fn contract(&self) -> String {
        let tools: Vec<_> = self.tools().map(|name| format!("  - {}", key(name))).collect();
        let mut text = include_str!("draft/agent.yaml")
            .replace("$CALLS", &self.busiest.max(USUAL_CALLS).to_string())
            .replace("$TOOLS", &tools.join("\n"));
        text += &self.watched.contract();
        if !self.input.is_empty() {
            text += "\n# What the application supplies with a request.\ninput:\n";
        }
        for (name, types) in &self.input {
            let _ =
                writeln!(text, "  {}: {{ type: {}, optional: true }}", json!(name), kind(types));
        }
        text
    }

    /// The text of `tools.json`.
    pub fn definitions(&self) -> String {
        let each = self.tools.iter().map(|(name, known)| {
            known.definition.clone().unwrap_or_else(|| definition(name, name, known.schema()))
        });
        format!("{:#}\n", each.collect::<Value>())
    }
}

impl Known {
    /// The schema that fits every call seen, at its top level.
    fn schema(&self) -> Value {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, (count, types)) in &self.arguments {
            properties.insert(name.clone(), json!({ "type": kind(types) }));
            required.extend((*count == self.calls).then_some(name));
        }
        json!({ "type": "object", "properties": properties, "required": required })
    }
}

fn definition(name: &str, description: &str, parameters: Value) -> Value {
    json!({ "type": "function", "function": { "name": name, "description": description, "parameters": parameters } })
}

/// A schema's `type`.
fn kind(types: &BTreeSet<&str>) -> Value {
    if types.len() == 1 { json!(types.first()) } else { json!(types) }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn may_name_a_tool(name: &str) -> bool {
    is_tool_name(name)
        && !FINISHING_TOOLS.contains(&&*wire_name(name))
        && Tool::rule_tool(&wire_name(name)).is_none()
}

/// YAML would read a few names as something other than text.
fn key(name: &str) -> String {
    let is_word = ["null", "true", "false"].iter().any(|word| name.eq_ignore_ascii_case(word));
    if is_word { format!("\"{name}\"") } else { name.to_owned() }
}
