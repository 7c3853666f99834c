//! Writes a reply for a client, whole or as a stream.

use serde_json::{Value, json};

use crate::wire::list;
use crate::wire::serve::{Events, has_words, pieces, with};
use crate::{Reply, Usage};

pub(in crate::wire) fn whole(id: &str, model: &str, reply: &Reply, usage: &Usage) -> Value {
    let words = has_words(reply).then(|| json!({ "type": "text", "text": reply.text }));
    let calls = reply.calls.iter().map(|call| {
        let input = call.arguments.json().cloned().unwrap_or_else(|| call.arguments.text().into());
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

pub(in crate::wire) fn stream(events: &mut Events, whole: &Value, reply: &Reply) {
    let usage = with(&whole["usage"], json!({ "output_tokens": 0 }));
    let start = json!({ "content": [], "stop_reason": null, "stop_details": null, "usage": usage });
    events.named("message_start", json!({ "message": with(whole, start) }));
    for (index, block) in list(&whole["content"]).iter().enumerate() {
        let (empty, kind, member, content) = match reply.calls.get(index) {
            Some(call) => {
                (json!({ "input": {} }), "input_json_delta", "partial_json", call.arguments.text())
            }
            None => (json!({ "text": "" }), "text_delta", "text", reply.text.clone()),
        };
        events.named(
            "content_block_start",
            json!({ "index": index, "content_block": with(block, empty) }),
        );
        for piece in pieces(&content) {
            events.named(
                "content_block_delta",
                json!({ "index": index, "delta": { "type": kind, member: piece } }),
            );
        }
        events.named("content_block_stop", json!({ "index": index }));
    }
    let delta = json!({ "stop_reason": whole["stop_reason"], "stop_sequence": null, "stop_details": whole["stop_details"] });
    events.named(
        "message_delta",
        json!({ "delta": delta, "usage": { "output_tokens": whole["usage"]["output_tokens"] } }),
    );
    events.named("message_stop", json!({}));
}
