//! Writes a reply for a client, whole or as a stream.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::wire::serve::{CREATED, Events, has_words, openai_usage, pieces, with};
use crate::wire::{list, text};
use crate::{Call, Reply, Usage};

pub(in crate::wire) fn whole(id: &str, model: &str, reply: &Reply, usage: &Usage) -> Value {
    let words = has_words(reply).then_some(&reply.text);
    let mut message = json!({ "role": "assistant", "content": words, "refusal": reply.refusal });
    let mut stop = "stop";
    if !reply.calls.is_empty() {
        let call = |call: &Call| json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": call.arguments.text() } });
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

pub(in crate::wire) fn stream(events: &mut Events, whole: &Value, wants_usage: bool) {
    let (choice, message) = (&whole["choices"][0], &whole["choices"][0]["message"]);
    let mut deltas =
        vec![json!({ "role": "assistant", "content": message["content"].as_str().map(|_| "") })];
    for member in ["content", "refusal"] {
        deltas.extend(pieces(text(&message[member])).map(|piece| json!({ member: piece })));
    }
    for (index, call) in list(&message["tool_calls"]).iter().enumerate() {
        let function = with(&call["function"], json!({ "arguments": "" }));
        deltas.push(
            json!({ "tool_calls": [with(call, json!({ "index": index, "function": function }))] }),
        );
        let more = |piece| json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] });
        deltas.extend(pieces(text(&call["function"]["arguments"])).map(more));
    }
    let empty =
        with(whole, json!({ "object": "chat.completion.chunk", "choices": [], "usage": null }));
    let chunk = |delta: Value, stop: &Value| json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": stop }] });
    let chunks = deltas.into_iter().map(|delta| chunk(delta, &Value::Null));
    let usage = wants_usage.then(|| json!({ "usage": whole["usage"] }));
    for changes in chunks.chain([chunk(json!({}), &choice["finish_reason"])]).chain(usage) {
        let _ = write!(events.text, "data: {}\n\n", with(&empty, changes));
    }
    events.text.push_str("data: [DONE]\n\n");
}
