//! A list of tools, written once in one API's form.

use serde_json::{Value, json};

use super::Dialect;
use super::strict::{AnthropicBudget, drop_nulls, for_openai};
use crate::{Api, Arguments, Call, ToolDefinition, wire_name};

pub(crate) struct Toolbox {
    pub(crate) tools: Vec<ToolDefinition>,
    /// For each tool, whether its optional arguments were made nullable.
    is_nullable: Vec<bool>,
    pub(super) json: String,
}

impl Toolbox {
    pub(crate) fn new(dialect: &Dialect, tools: &[ToolDefinition]) -> Self {
        let mut budget = AnthropicBudget::default();
        let describe = |tool: &ToolDefinition| {
            let mut entry =
                json!({ "name": wire_name(&tool.name), "description": tool.description });
            if dialect.api == Api::AnthropicMessages {
                entry["input_schema"] = Value::clone(&tool.parameters);
                if dialect.strict && budget.admit(&tool.parameters) {
                    entry["strict"] = true.into();
                }
                return (entry, false);
            }
            let strict = dialect.strict.then(|| for_openai(&tool.parameters)).flatten();
            let is_strict = strict.is_some();
            entry["parameters"] = strict.unwrap_or_else(|| Value::clone(&tool.parameters));
            // Responses may take an absent `strict` as true, and some Chat servers refuse any.
            if dialect.strict || dialect.api == Api::OpenaiResponses {
                entry["strict"] = is_strict.into();
            }
            if dialect.api == Api::OpenaiChat {
                entry = json!({ "function": entry });
            }
            entry["type"] = "function".into();
            (entry, is_strict)
        };
        let (entries, is_nullable): (Vec<Value>, _) = tools.iter().map(describe).unzip();
        Self { tools: tools.to_vec(), is_nullable, json: Value::Array(entries).to_string() }
    }

    /// Gives a call from the wire the project's name and form.
    pub(crate) fn restore(&self, call: &mut Call) {
        let mut tools = self.tools.iter().zip(&self.is_nullable);
        let Some((tool, is_nullable)) = tools.find(|(tool, _)| wire_name(&tool.name) == call.name)
        else {
            return;
        };
        call.name.clone_from(&tool.name);
        if *is_nullable && let Arguments::Json(arguments) = &mut call.arguments {
            drop_nulls(arguments, &tool.parameters);
        }
    }
}
