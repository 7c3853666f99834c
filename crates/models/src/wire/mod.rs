//! The three wire formats: a prompt to bytes, and bytes to a reply. Nothing here does I/O.

mod aliases;
pub(crate) mod anthropic;
pub(crate) mod chat;
mod decode;
mod history;
mod out;
#[cfg(test)]
mod recorded_tests;
pub(crate) mod responses;
mod schema;
pub(crate) mod serve;
mod strict;
mod toolbox;

use remitrun_base::digest;
use serde_json::{Map, Value};

pub(crate) use self::chat::always_reasons;
#[cfg(feature = "fuzzing")]
pub use self::decode::read_reply;
pub(crate) use self::decode::{Decoder, parse, read_body};
use self::history::History;
pub(crate) use self::history::Reasoning;
use self::out::Out;
pub(crate) use self::serve::whole_body;
pub(crate) use self::strict::drop_nulls;
pub(crate) use self::toolbox::{Strictness, Toolbox};
use crate::message::Origin;
use crate::{Api, Message, Prompt, Provider};

/// The members that limits and checks rely on, which a provider's `options` cannot replace.
pub(crate) const OWN_MEMBERS: [&str; 17] = [
    "background",
    "input",
    "instructions",
    "max_completion_tokens",
    "max_output_tokens",
    "max_tokens",
    "messages",
    "model",
    "n",
    "parallel_tool_calls",
    "previous_response_id",
    "response_format",
    "stream",
    "stream_options",
    "system",
    "tool_choice",
    "tools",
];

/// How one model of one provider is spoken to.
pub(crate) struct Dialect {
    pub(crate) api: Api,
    model: String,
    /// A digest of the provider and the model, by which the model's own replies are known later.
    pub(crate) identity: String,
    pub(crate) strictness: Strictness,
    small_model: bool,
    output_cap: String,
    /// The members that are the same in every request.
    fixed: Map<String, Value>,
}

/// What a request asks the model to do with its tools.
#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Free,
    Required,
    Forbidden,
}

impl Dialect {
    pub(crate) fn new(provider: &Provider, model: &str) -> Self {
        let is_one_of = |families: &[&str]| families.iter().any(|family| model.starts_with(family));
        let mut fixed = Map::from_iter([("model".into(), model.into())]);
        let mut set = |name: &str, value: Value| fixed.insert(name.into(), value);
        if provider.stream {
            streaming(provider.api).for_each(|(name, value)| drop(set(name, value)));
        }
        let (takes_strict, output_cap) = match provider.api {
            Api::AnthropicMessages => (!is_one_of(&anthropic::BEFORE_STRICT), "max_tokens"),
            Api::OpenaiResponses => {
                set("store", false.into());
                // Models that do not reason refuse this.
                if !is_one_of(&["gpt-3", "gpt-4", "chatgpt"]) {
                    set("include", ["reasoning.encrypted_content"].into());
                }
                (true, "max_output_tokens")
            }
            Api::OpenaiChat => {
                if chat::needs_reasoning_off(model) {
                    set("reasoning_effort", "none".into());
                }
                let is_openai = provider.url.is_openai() || provider.name == "openai";
                (is_openai, if is_openai { "max_completion_tokens" } else { "max_tokens" })
            }
        };
        fixed.extend(provider.options.clone());
        fixed.retain(|_, value| !value.is_null());
        let is_strict = provider.strict.unwrap_or(takes_strict && !provider.small_model);
        // A key, a port or a version in the query may change while the model stays the same.
        let host = provider.url.0.host_str();
        let identity = serde_json::json!([provider.name, provider.api, host, model]);
        Self {
            api: provider.api,
            model: model.into(),
            identity: digest::hex(identity.to_string()).chars().take(16).collect(),
            strictness: if is_strict { Strictness::Strict } else { Strictness::Lax },
            small_model: provider.small_model,
            output_cap: provider.output_cap.clone().unwrap_or_else(|| output_cap.into()),
            fixed,
        }
    }

    /// What a message was made from, if it is a reply of this model.
    pub(crate) fn origin_of<'a>(&self, message: &'a Message) -> Option<&'a Origin> {
        let Message::Assistant(reply) = message else { return None };
        reply.origin.as_ref().filter(|origin| origin.model == self.identity)
    }

    /// The digest to which the reasoning in the reply to this request is bound.
    pub(crate) fn digest(
        &self,
        prompt: &Prompt<'_>,
        toolbox: &Toolbox,
        reasoning: Reasoning,
    ) -> String {
        self.history(prompt, toolbox, reasoning).digest().into()
    }

    fn history<'a>(
        &'a self,
        prompt: &Prompt<'a>,
        toolbox: &'a Toolbox,
        reasoning: Reasoning,
    ) -> History<'a> {
        let tools = if self.sends_tools(prompt) { toolbox.json.as_str() } else { "" };
        History::new(self, toolbox, [prompt.system, tools], prompt.messages, reasoning)
    }

    /// Tools are sent even when no call is wanted, since signed reasoning is bound to them. The
    /// servers of small models take either a format or tools, and not both.
    fn sends_tools(&self, prompt: &Prompt<'_>) -> bool {
        !(prompt.tools.is_empty() || (prompt.format.is_some() && self.small_model))
    }

    /// The body of a request.
    pub(crate) fn request(
        &self,
        prompt: &Prompt<'_>,
        toolbox: &Toolbox,
        reasoning: Reasoning,
    ) -> Vec<u8> {
        let mut out = Out::with_capacity(prompt.system.len() + toolbox.json.len() + 4096);
        out.raw("{");
        let with_format = prompt.format.map(|schema| self.with_format(schema, toolbox.strictness));
        for (name, value) in with_format.as_ref().unwrap_or(&self.fixed) {
            out.member(name).json(value);
        }
        if prompt.stream && !self.fixed.contains_key("stream") {
            for (name, value) in streaming(self.api) {
                out.member(name).json(&value);
            }
        }
        out.member(&self.output_cap).json(&prompt.output_tokens);
        if self.sends_tools(prompt) {
            out.member("tools").raw(&toolbox.json);
            self.write_choice(&mut out, prompt);
        }
        let history = self.history(prompt, toolbox, reasoning).entries;
        match self.api {
            Api::AnthropicMessages => anthropic::write(&mut out, prompt.system, &history),
            Api::OpenaiResponses => responses::write(&mut out, prompt.system, &history),
            Api::OpenaiChat => chat::write(&mut out, &self.model, prompt.system, &history),
        }
        out.raw("}");
        out.into_bytes()
    }

    fn write_choice(&self, out: &mut Out, prompt: &Prompt<'_>) {
        let choice = match prompt.format {
            Some(_) => Choice::Forbidden,
            None if prompt.must_call && self.small_model => Choice::Required,
            None => Choice::Free,
        };
        let one_call = (prompt.one_call || self.small_model) && choice != Choice::Forbidden;
        if self.api == Api::AnthropicMessages {
            return anthropic::write_choice(out, choice, one_call);
        }
        if choice != Choice::Free {
            out.member("tool_choice").json(if choice == Choice::Required {
                "required"
            } else {
                "none"
            });
        }
        if one_call {
            out.member("parallel_tool_calls").raw("false");
        }
    }

    /// The fixed members, and those that ask for JSON of `schema`.
    fn with_format(&self, schema: &Value, strictness: Strictness) -> Map<String, Value> {
        let schema = &schema::portable(schema, self.api);
        let openai = || {
            let strict =
                (strictness == Strictness::Strict).then(|| strict::for_openai(schema)).flatten();
            let is_strict = strict.is_some();
            serde_json::json!({ "name": "reply", "strict": is_strict, "schema": strict.as_ref().unwrap_or(schema) })
        };
        let mut members = self.fixed.clone();
        let (outer, format) = match self.api {
            // Anthropic enforces every format, so one that it cannot compile is left to the prompt.
            Api::AnthropicMessages if strictness == Strictness::Refused => return members,
            Api::AnthropicMessages => {
                ("output_config", serde_json::json!({ "schema": strict::loosened(schema) }))
            }
            Api::OpenaiResponses => ("text", openai()),
            Api::OpenaiChat => ("response_format", serde_json::json!({ "json_schema": openai() })),
        };
        let mut format = into_object(format);
        format.insert("type".into(), "json_schema".into());
        if self.api != Api::OpenaiChat {
            let mut around = into_object(members.remove(outer).unwrap_or_default());
            around.insert("format".into(), format.into());
            format = around;
        }
        members.insert(outer.into(), format.into());
        members
    }
}

fn into_object(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(members) => members,
        _ => Map::new(),
    }
}

/// Whether a block of Anthropic's, or an item of Responses, is reasoning.
fn is_reasoning(block: &Value) -> bool {
    matches!(text(&block["type"]), "thinking" | "redacted_thinking" | "reasoning")
}

/// A value's text, or none if it is not a string.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The elements of a value, or none if it is not a list.
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A copy of a value's members, or none if it is not an object.
fn members_of(value: &Value) -> Map<String, Value> {
    value.as_object().cloned().unwrap_or_default()
}

/// The members that ask for a stream. On Chat, it has usage only if that is asked for too.
fn streaming(api: Api) -> impl Iterator<Item = (&'static str, Value)> {
    let usage = ("stream_options", serde_json::json!({ "include_usage": true }));
    [("stream", true.into())].into_iter().chain((api == Api::OpenaiChat).then_some(usage))
}

/// Adds a streamed piece to a text member.
fn append(members: &mut Map<String, Value>, name: &str, piece: &str) {
    match members.get_mut(name) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(members.insert(name.into(), piece.into())),
    }
}
