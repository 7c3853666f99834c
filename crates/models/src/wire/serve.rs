//! The provider's side of the wire: a client's request comes in, and a reply goes out.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{anthropic, chat, responses};
use crate::stand_in::Request;
use crate::{Api, Reply, Usage};

/// Small enough that a client which does not join pieces fails here, and not in production.
const PIECE: usize = 24;

/// A fixed time keeps a script's bytes the same in every run. Some clients take 0 as missing.
pub(super) const CREATED: u64 = 1_767_225_600;

impl Request<'_> {
    /// The content type and the body that give `reply` in answer to this request.
    pub(crate) fn answer(&self, id: &str, reply: &Reply) -> (&'static str, String) {
        let write = match self.api {
            Api::AnthropicMessages => anthropic::reply::whole,
            Api::OpenaiResponses => responses::reply::whole,
            Api::OpenaiChat => chat::reply::whole,
        };
        let whole = write(id, self.model, reply, &reply.usage.unwrap_or_default());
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
pub(super) fn with(object: &Value, changes: Value) -> Value {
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
