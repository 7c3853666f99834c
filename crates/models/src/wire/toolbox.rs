//! A list of tools, written once in one API's form.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::aliases::Aliases;
use super::strict::{AnthropicBudget, drop_nulls, for_openai};
use super::{members_of, schema};
use crate::{Api, Arguments, Call, ToolDefinition, wire_name};

/// Whether the provider is asked to enforce the schemas that it can.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strictness {
    Strict,
    Lax,
    /// Lax, because the provider refused these schemas when they were strict.
    Refused,
}

pub(crate) struct Toolbox {
    pub(crate) tools: Vec<ToolDefinition>,
    pub(crate) strictness: Strictness,
    /// For each tool, how its arguments differ on the wire.
    changes: Vec<Changes>,
    pub(super) json: String,
}

#[derive(Default)]
struct Changes {
    aliases: Aliases,
    /// The schema whose optional members were made nullable, if they were.
    made_nullable: Option<Value>,
}

impl Toolbox {
    pub(crate) fn new(api: Api, strictness: Strictness, tools: &[ToolDefinition]) -> Self {
        let mut budget = AnthropicBudget::default();
        let describe = |tool: &ToolDefinition| {
            let mut entry =
                json!({ "name": wire_name(&tool.name), "description": tool.description });
            let mut changes = Changes::default();
            let mut parameters = schema::portable(&tool.parameters, api);
            if api == Api::AnthropicMessages {
                changes.aliases = Aliases::apply(&mut parameters);
            }
            let schema::Root { parameters, has_alternatives } = schema::plain_root(parameters);
            // Under `strict` a model could be made to fill in the members of every alternative.
            let may_be_strict = strictness == Strictness::Strict && !has_alternatives;
            if api == Api::AnthropicMessages {
                let is_strict = may_be_strict && budget.admit(&parameters);
                entry["input_schema"] = parameters;
                if is_strict {
                    entry["strict"] = true.into();
                }
                return (entry, changes);
            }
            entry["parameters"] = match may_be_strict.then(|| for_openai(&parameters)).flatten() {
                Some(strict) => {
                    changes.made_nullable = Some(parameters);
                    strict
                }
                None => parameters,
            };
            // Responses may take an absent `strict` as true, and some Chat servers refuse any.
            if strictness == Strictness::Strict || api == Api::OpenaiResponses {
                entry["strict"] = changes.made_nullable.is_some().into();
            }
            if api == Api::OpenaiChat {
                entry = json!({ "function": entry });
            }
            entry["type"] = "function".into();
            (entry, changes)
        };
        let (entries, changes): (Vec<Value>, _) = tools.iter().map(describe).unzip();
        Self { tools: tools.to_vec(), strictness, changes, json: Value::Array(entries).to_string() }
    }

    /// Gives a call from the wire the project's name and form.
    pub(crate) fn restore(&self, call: &mut Call) {
        let mut tools = self.tools.iter().zip(&self.changes);
        let Some((tool, changes)) = tools.find(|(tool, _)| wire_name(&tool.name) == call.name)
        else {
            return;
        };
        call.name.clone_from(&tool.name);
        if let Arguments::Json(arguments) = &mut call.arguments {
            if let Some(schema) = &changes.made_nullable {
                drop_nulls(arguments, schema);
            }
            changes.aliases.restore(arguments, &tool.parameters);
        }
    }

    /// A call's arguments under the names that the model knows. Malformed ones are left out.
    pub(super) fn wire_arguments<'a>(&self, call: &'a Call) -> Cow<'a, Map<String, Value>> {
        let Some(arguments) = call.arguments.object() else { return Cow::default() };
        let mut tools = self.tools.iter().zip(&self.changes);
        match tools.find(|(tool, changes)| !changes.aliases.is_empty() && tool.name == call.name) {
            Some((tool, changes)) => {
                let mut arguments = arguments.clone().into();
                changes.aliases.substitute(&mut arguments, &tool.parameters);
                Cow::Owned(members_of(&arguments))
            }
            None => Cow::Borrowed(arguments),
        }
    }
}
