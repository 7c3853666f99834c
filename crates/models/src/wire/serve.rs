//! The provider's side of the wire: a client's request comes in, and a reply goes out.

use std::fmt::Write;

use remitrun_base::recorded::Message;
use serde_json::{Value, json};

use super::{anthropic, chat, list, responses};
use crate::{Api, Reply, Usage};

/// Small enough that a client which does not join pieces fails here, and not in production.
const PIECE: usize = 24;

/// A fixed time keeps a script's bytes the same in every run. Some clients take 0 as missing.
pub(super) const CREATED: u64 = 1_767_225_600;

/// What a client asks of a model.
pub(crate) struct Request<'a> {
    pub(crate) api: Api,
    pub(crate) model: &'a str,
    pub(crate) stream: bool,
    /// On Chat, a stream has usage only if it is asked for.
    pub(crate) wants_usage: bool,
    pub(crate) wants_json: bool,
    pub(crate) forbids_calls: bool,
    /// The names of the tools on offer.
    pub(crate) tools: Vec<&'a str>,
    pub(crate) history: Vec<Message>,
    /// The id of the reply that the history follows, if the provider keeps what came before.
    pub(crate) continues: Option<&'a str>,
    /// Whether the provider is to keep the tools too, so that later requests leave them out.
    pub(crate) is_thread: bool,
}

impl<'a> Request<'a> {
    pub(crate) fn read(api: Api, body: &'a Value) -> Self {
        let name = |tool: &'a Value| tool["name"].as_str().or(tool["function"]["name"].as_str());
        let common = Self {
            api,
            model: body["model"].as_str().unwrap_or("stub"),
            stream: body["stream"] == true,
            wants_usage: true,
            wants_json: false,
            forbids_calls: body["tool_choice"] == "none" || body["tool_choice"]["type"] == "none",
            tools: list(&body["tools"]).iter().filter_map(name).collect(),
            history: Vec::new(),
            continues: None,
            is_thread: false,
        };
        match api {
            Api::AnthropicMessages => anthropic::request::read(body, common),
            Api::OpenaiResponses => responses::request::read(body, common),
            Api::OpenaiChat => chat::request::read(body, common),
        }
    }

    /// The content type and the body that give `reply` in answer to this request.
    pub(crate) fn answer(&self, id: &str, reply: &Reply) -> (&'static str, String) {
        let whole = whole_body(self.api, id, self.model, reply);
        if !self.stream {
            return ("application/json", whole.to_string());
        }
        let mut events = Events::default();
        match self.api {
            Api::AnthropicMessages => anthropic::reply::stream(&mut events, &whole, reply),
            Api::OpenaiResponses => responses::reply::stream(&mut events, &whole),
            Api::OpenaiChat => chat::reply::stream(&mut events, &whole, self.wants_usage),
        }
        ("text/event-stream", events.text)
    }
}

/// A reply in its plain form.
pub(crate) fn whole_body(api: Api, id: &str, model: &str, reply: &Reply) -> Value {
    let write = match api {
        Api::AnthropicMessages => anthropic::reply::whole,
        Api::OpenaiResponses => responses::reply::whole,
        Api::OpenaiChat => chat::reply::whole,
    };
    write(id, model, reply, &reply.usage.unwrap_or_default())
}

pub(super) fn has_words(reply: &Reply) -> bool {
    reply.calls.is_empty() && reply.refusal.is_none()
}

/// OpenAI's usage, whose two APIs differ only in what they call input and output.
pub(super) fn openai_usage(usage: &Usage, input: &str, output: &str) -> Value {
    json!({
        format!("{input}_tokens"): usage.total_input(),
        format!("{input}_tokens_details"): {
            "cached_tokens": usage.cache_read,
            "cache_write_tokens": usage.cache_write.saturating_add(usage.cache_write_1h),
        },
        format!("{output}_tokens"): usage.output,
        format!("{output}_tokens_details"): { "reasoning_tokens": 0 },
        "total_tokens": usage.total_input().saturating_add(usage.output),
    })
}

pub(super) fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(text.ceil_char_boundary(PIECE));
        (!piece.is_empty()).then_some(piece)
    })
}

/// An object with some members replaced or added.
pub(crate) fn with(object: &Value, changes: Value) -> Value {
    let mut changed = object.clone();
    if let (Some(members), Value::Object(changes)) = (changed.as_object_mut(), changes) {
        members.extend(changes);
    }
    changed
}

/// A stream as it is written.
#[derive(Default)]
pub(super) struct Events {
    pub(super) text: String,
    pub(super) count: u64,
}

impl Events {
    pub(super) fn named(&mut self, name: &str, members: Value) {
        let _ = write!(
            self.text,
            "event: {name}\ndata: {}\n\n",
            with(&json!({ "type": name }), members)
        );
    }
}
