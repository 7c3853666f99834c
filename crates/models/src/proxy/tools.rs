//! Fits the tools of a client's request to a contract.

use serde_json::Value;

use super::{Asked, Refusal};
use crate::Api;
use crate::wire::{list, text};

/// Anthropic defines these tools, but the client runs them, after an ordinary call.
const RUN_BY_CLIENT: [&str; 4] = ["bash_", "computer_", "memory_", "text_editor_"];
/// OpenAI's tools whose calls the client runs, though they are not calls of a function.
const OTHER_CALLS: [&str; 7] = [
    "apply_patch",
    "computer",
    "computer_use_preview",
    "local_shell",
    "namespace",
    "programmatic_tool_calling",
    "shell",
];

/// What a contract lets a model be offered.
pub trait Offered {
    /// The arguments that the host binds, or nothing if the model may not have this tool.
    fn bound(&self, tool: &str) -> Option<Vec<&str>>;
    /// Whether the provider may run this tool itself.
    fn may_host(&self, tool: &str) -> bool;
}

impl Asked {
    /// Takes out the tools that are not offered and the bound arguments. It refuses a tool that the
    /// provider would run, unless that is allowed. Responses may also name tools among its `messages`.
    pub fn fit_tools(
        &mut self,
        messages: &mut [Value],
        offered: &dyn Offered,
    ) -> Result<(), Refusal> {
        for (member, name) in [("web_search_options", "web_search"), ("mcp_servers", "mcp")] {
            if self.get(member).is_object() || !list(self.get(member)).is_empty() {
                check_hosted(name, offered)?;
            }
        }
        for item in messages.iter_mut().filter(|item| item["type"] == "additional_tools") {
            fit(self.api, &mut item["tools"], offered)?;
        }
        let Some(tools) = self.members.get_mut("tools").filter(|it| !it.is_null()) else {
            return Ok(());
        };
        let removed = fit(self.api, tools, offered)?;
        if removed.is_empty() {
            return Ok(());
        }
        // A provider refuses a choice among tools that are not there.
        let is_empty = list(tools).is_empty();
        let is_gone = |tool: &Value| removed.iter().any(|name| name == name_of(tool));
        let choice = self.members.get_mut("tool_choice");
        let is_void = choice.is_some_and(|choice| {
            let allowed =
                if choice["tools"].is_array() { "/tools" } else { "/allowed_tools/tools" };
            match choice.pointer_mut(allowed).and_then(Value::as_array_mut) {
                Some(allowed) => {
                    allowed.retain(|tool| !is_gone(tool));
                    allowed.is_empty()
                }
                None => is_gone(choice),
            }
        });
        self.members.retain(|name, _| match name.as_str() {
            "tool_choice" => !is_empty && !is_void,
            "tools" | "parallel_tool_calls" => !is_empty,
            _ => true,
        });
        Ok(())
    }

    /// Whether the model is offered a tool of this name.
    pub fn offers(&self, name: &str) -> bool {
        list(self.tools()).iter().any(|tool| name_of(tool) == name)
    }
}

/// Gives the names of the tools that it has removed.
fn fit(api: Api, tools: &mut Value, offered: &dyn Offered) -> Result<Vec<String>, Refusal> {
    let tools =
        tools.as_array_mut().ok_or_else(|| Refusal::bad_request("`tools` is not a list"))?;
    let mut removed = Vec::new();
    for mut tool in std::mem::take(tools) {
        let (kind, name) = (text(&tool["type"]), name_of(&tool).to_owned());
        let is_anthropics = kind == "custom" || RUN_BY_CLIENT.iter().any(|it| kind.starts_with(it));
        let is_function =
            matches!(kind, "" | "function") || (api == Api::AnthropicMessages && is_anthropics);
        match offered.bound(&name) {
            None if is_function || kind == "custom" => {
                removed.push(name);
                continue;
            }
            Some(bound) if is_function => unbind(&mut tool, &bound),
            _ if kind == "custom"
                || OTHER_CALLS.contains(&kind)
                || tool["execution"] == "client" =>
            {
                let why =
                    format!("the calls of a `{kind:.64}` tool are of a kind that it does not know");
                return Err(Refusal::bad_request(why));
            }
            _ => check_hosted(hosted_name(&tool), offered)?,
        }
        tools.push(tool);
    }
    Ok(removed)
}

fn name_of(tool: &Value) -> &str {
    let names = [&tool["name"], &tool["function"]["name"], &tool["custom"]["name"]];
    names.into_iter().find_map(Value::as_str).unwrap_or_default()
}

/// A contract knows such a tool by its name, or else by its type without a version.
fn hosted_name(tool: &Value) -> &str {
    match text(&tool["type"]) {
        kind if kind.starts_with("mcp") => "mcp",
        kind if kind.starts_with("web_search") => "web_search",
        kind => tool["name"].as_str().unwrap_or(kind),
    }
}

fn check_hosted(name: &str, offered: &dyn Offered) -> Result<(), Refusal> {
    if offered.may_host(name) {
        return Ok(());
    }
    Err(Refusal::bad_request(format!(
        "the provider would run `{name:.64}` itself. To allow that, list a tool of this name in the contract, with no check on its calls"
    )))
}

fn unbind(tool: &mut Value, bound: &[&str]) {
    for place in ["/function/parameters", "/parameters", "/input_schema"] {
        let Some(schema) = tool.pointer_mut(place) else { continue };
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            properties.retain(|name, _| !bound.contains(&name.as_str()));
        }
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| !bound.contains(&text(name)));
        }
    }
}
