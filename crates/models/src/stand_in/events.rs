//! Cuts a whole reply into the stream of events that each API would send.

use std::fmt::Write;

use serde_json::{Value, json};

use super::request::Request;
use crate::wire::{list, text};
use crate::{Api, Reply};

/// Small enough that a client which does not join pieces fails here, and not in production.
const PIECE: usize = 24;

/// The stream for `reply`, whose plain body is `whole`.
pub(super) fn stream(request: &Request<'_>, whole: &Value, reply: &Reply) -> String {
    let mut events = Events::default();
    match request.api {
        Api::AnthropicMessages => events.message(whole, reply),
        Api::OpenaiResponses => events.response(whole),
        Api::OpenaiChat => events.completion(whole, request.wants_usage),
    }
    events.text
}

fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(text.ceil_char_boundary(PIECE));
        (!piece.is_empty()).then_some(piece)
    })
}

/// An object with some members replaced or added.
fn with(object: &Value, changes: Value) -> Value {
    let mut changed = object.clone();
    if let (Some(members), Value::Object(changes)) = (changed.as_object_mut(), changes) {
        members.extend(changes);
    }
    changed
}

#[derive(Default)]
struct Events {
    text: String,
    count: u64,
}

impl Events {
    fn named(&mut self, name: &str, members: Value) {
        let _ = write!(
            self.text,
            "event: {name}\ndata: {}\n\n",
            with(&json!({ "type": name }), members)
        );
    }

    fn message(&mut self, whole: &Value, reply: &Reply) {
        let usage = with(&whole["usage"], json!({ "output_tokens": 0 }));
        let start =
            json!({ "content": [], "stop_reason": null, "stop_details": null, "usage": usage });
        self.named("message_start", json!({ "message": with(whole, start) }));
        for (index, block) in list(&whole["content"]).iter().enumerate() {
            let (empty, kind, member, content) = match reply.calls.get(index) {
                Some(call) => (
                    json!({ "input": {} }),
                    "input_json_delta",
                    "partial_json",
                    call.arguments.text(),
                ),
                None => (json!({ "text": "" }), "text_delta", "text", reply.text.clone()),
            };
            self.named(
                "content_block_start",
                json!({ "index": index, "content_block": with(block, empty) }),
            );
            for piece in pieces(&content) {
                self.named(
                    "content_block_delta",
                    json!({ "index": index, "delta": { "type": kind, member: piece } }),
                );
            }
            self.named("content_block_stop", json!({ "index": index }));
        }
        let delta = json!({ "stop_reason": whole["stop_reason"], "stop_sequence": null, "stop_details": whole["stop_details"] });
        self.named("message_delta", json!({ "delta": delta, "usage": { "output_tokens": whole["usage"]["output_tokens"] } }));
        self.named("message_stop", json!({}));
    }

    fn numbered(&mut self, name: &str, members: Value) {
        self.named(
            &format!("response.{name}"),
            with(&json!({ "sequence_number": self.count }), members),
        );
        self.count += 1;
    }

    fn response(&mut self, whole: &Value) {
        let begun = with(
            whole,
            json!({ "status": "in_progress", "output": [], "usage": null, "incomplete_details": null }),
        );
        self.numbered("created", json!({ "response": begun }));
        self.numbered("in_progress", json!({ "response": begun }));
        for (index, item) in list(&whole["output"]).iter().enumerate() {
            let place = json!({ "item_id": item["id"], "output_index": index });
            let empty = match item.get("content") {
                Some(_) => json!({ "status": "in_progress", "content": [] }),
                None => json!({ "status": "in_progress", "arguments": "" }),
            };
            self.numbered(
                "output_item.added",
                json!({ "output_index": index, "item": with(item, empty) }),
            );
            if let Some(part) = item["content"].get(0) {
                let place = with(&place, json!({ "content_index": 0, "logprobs": [] }));
                let member = if part["type"] == "refusal" { "refusal" } else { "text" };
                self.numbered(
                    "content_part.added",
                    with(&place, json!({ "part": with(part, json!({ member: "" })) })),
                );
                self.deltas(text(&part["type"]), &place, member, &part[member]);
                self.numbered("content_part.done", with(&place, json!({ "part": part })));
            } else {
                let place = with(&place, json!({ "name": item["name"] }));
                self.deltas("function_call_arguments", &place, "arguments", &item["arguments"]);
            }
            self.numbered("output_item.done", json!({ "output_index": index, "item": item }));
        }
        self.numbered(text(&whole["status"]), json!({ "response": whole }));
    }

    fn deltas(&mut self, kind: &str, place: &Value, member: &str, content: &Value) {
        for piece in pieces(text(content)) {
            self.numbered(&format!("{kind}.delta"), with(place, json!({ "delta": piece })));
        }
        self.numbered(&format!("{kind}.done"), with(place, json!({ member: content })));
    }

    fn completion(&mut self, whole: &Value, wants_usage: bool) {
        let (choice, message) = (&whole["choices"][0], &whole["choices"][0]["message"]);
        let mut deltas = vec![
            json!({ "role": "assistant", "content": message["content"].as_str().map(|_| "") }),
        ];
        for member in ["content", "refusal"] {
            deltas.extend(pieces(text(&message[member])).map(|piece| json!({ member: piece })));
        }
        for (index, call) in list(&message["tool_calls"]).iter().enumerate() {
            let function = with(&call["function"], json!({ "arguments": "" }));
            deltas.push(json!({ "tool_calls": [with(call, json!({ "index": index, "function": function }))] }));
            let more = |piece| json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] });
            deltas.extend(pieces(text(&call["function"]["arguments"])).map(more));
        }
        let empty =
            with(whole, json!({ "object": "chat.completion.chunk", "choices": [], "usage": null }));
        let chunk = |delta: Value, stop: &Value| json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": stop }] });
        let chunks = deltas.into_iter().map(|delta| chunk(delta, &Value::Null));
        let usage = wants_usage.then(|| json!({ "usage": whole["usage"] }));
        for changes in chunks.chain([chunk(json!({}), &choice["finish_reason"])]).chain(usage) {
            let _ = write!(self.text, "data: {}\n\n", with(&empty, changes));
        }
        self.text.push_str("data: [DONE]\n\n");
    }
}
