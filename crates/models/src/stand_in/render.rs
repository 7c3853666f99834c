//! Writes a reply or an error as each API's body or stream of events.

use std::fmt::Write;

use serde_json::{Value, json};

use super::Response;
use super::request::Request;
use crate::wire::{list, text};
use crate::{Api, Arguments, Call, Reply, ScriptedError, Usage};

/// Small enough that a client which does not join pieces fails here, and not in production.
const PIECE: usize = 24;

pub(super) fn error(api: Api, error: &ScriptedError) -> Response {
    let kind = match error.status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let mut body = json!({ "error": { "type": kind, "message": error.words(), "code": error.code, "param": null } });
    if api == Api::AnthropicMessages {
        body["type"] = "error".into();
    }
    let mut headers = vec![("content-type", "application/json".into())];
    if error.to_model_error().retry_after(1).is_some() {
        // The SDKs take a wait of nothing as none given, and choose their own.
        let milliseconds = error.retry_after.unwrap_or_default().as_millis().max(1);
        headers.push(("retry-after-ms", milliseconds.to_string()));
        headers.extend(
            error.retry_after.map(|_| ("retry-after", milliseconds.div_ceil(1000).to_string())),
        );
    } else {
        headers.push(("x-should-retry", "false".into()));
    }
    Response { status: error.status, headers, body: body.to_string(), ..Response::default() }
}

pub(super) fn reply(request: &Request<'_>, id: &str, reply: &Reply) -> Response {
    let (usage, model) = (reply.usage.unwrap_or_default(), request.model);
    let whole = match request.api {
        Api::AnthropicMessages => message(id, model, reply, &usage),
        Api::OpenaiResponses => response(id, model, reply, &usage),
        Api::OpenaiChat => completion(id, model, reply, &usage),
    };
    let mut events = Events::default();
    let (content_type, body) = if request.stream {
        match request.api {
            Api::AnthropicMessages => events.message(&whole, reply),
            Api::OpenaiResponses => events.response(&whole),
            Api::OpenaiChat => events.completion(&whole, request.wants_usage),
        }
        ("text/event-stream", events.text)
    } else {
        ("application/json", whole.to_string())
    };
    Response {
        status: 200,
        headers: vec![("content-type", content_type.into())],
        body,
        ..Response::default()
    }
}

fn arguments_text(call: &Call) -> String {
    match &call.arguments {
        Arguments::Json(value) => value.to_string(),
        Arguments::Malformed(text) => text.clone(),
    }
}

fn has_words(reply: &Reply) -> bool {
    reply.calls.is_empty() && reply.refusal.is_none()
}

fn message(id: &str, model: &str, reply: &Reply, usage: &Usage) -> Value {
    let words = has_words(reply).then(|| json!({ "type": "text", "text": reply.text }));
    let calls = reply.calls.iter().map(|call| {
        let input = call.arguments.json().cloned().unwrap_or_else(|| arguments_text(call).into());
        json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": input })
    });
    let stop = match reply {
        Reply { refusal: Some(_), .. } => "refusal",
        Reply { cut_off: true, .. } => "max_tokens",
        Reply { calls, .. } if calls.is_empty() => "end_turn",
        _ => "tool_use",
    };
    json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model,
        "content": words.into_iter().chain(calls).collect::<Value>(),
        "stop_reason": stop, "stop_sequence": null,
        "stop_details": reply.refusal.as_ref().map(|words| json!({ "type": "refusal", "explanation": words })),
        "usage": {
            "input_tokens": usage.input.saturating_add(usage.audio_input),
            "output_tokens": usage.output,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation_input_tokens": usage.cache_write.saturating_add(usage.cache_write_1h),
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.cache_write,
                "ephemeral_1h_input_tokens": usage.cache_write_1h,
            },
        },
    })
}

/// OpenAI's usage, whose two APIs differ only in what they call input and output.
fn openai_usage(usage: &Usage, input: &str, output: &str) -> Value {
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

/// A fixed time keeps a script's bytes the same in every run. Some clients take 0 as missing.
const CREATED: u64 = 1_767_225_600;

fn response(id: &str, model: &str, reply: &Reply, usage: &Usage) -> Value {
    let status = if reply.cut_off { "incomplete" } else { "completed" };
    let words = reply.calls.is_empty().then(|| {
        let part = match &reply.refusal {
            Some(words) => json!({ "type": "refusal", "refusal": words }),
            None => json!({ "type": "output_text", "text": reply.text, "annotations": [], "logprobs": [] }),
        };
        json!({ "type": "message", "id": format!("msg_{id}"), "status": status, "role": "assistant", "content": [part] })
    });
    let calls = reply.calls.iter().map(|call| {
        json!({
            "type": "function_call", "id": format!("fc_{}", call.id), "status": status,
            "call_id": call.id, "name": call.name, "arguments": arguments_text(call),
        })
    });
    json!({
        "id": format!("resp_{id}"), "object": "response", "created_at": CREATED, "model": model,
        "status": status, "error": null,
        "incomplete_details": reply.cut_off.then(|| json!({ "reason": "max_output_tokens" })),
        "output": words.into_iter().chain(calls).collect::<Value>(),
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        "usage": openai_usage(usage, "input", "output"),
    })
}

fn completion(id: &str, model: &str, reply: &Reply, usage: &Usage) -> Value {
    let words = has_words(reply).then_some(&reply.text);
    let mut message = json!({ "role": "assistant", "content": words, "refusal": reply.refusal });
    let mut stop = "stop";
    if !reply.calls.is_empty() {
        let call = |call: &Call| json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": arguments_text(call) } });
        message["tool_calls"] = reply.calls.iter().map(call).collect();
        stop = "tool_calls";
    }
    let stop = if reply.cut_off { "length" } else { stop };
    json!({
        "id": format!("chatcmpl-{id}"), "object": "chat.completion", "created": CREATED, "model": model,
        "choices": [{ "index": 0, "message": message, "finish_reason": stop, "logprobs": null }],
        "usage": openai_usage(usage, "prompt", "completion"),
    })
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
                    arguments_text(call),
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
