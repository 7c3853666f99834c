//! Writes a reply for a client, whole or as a stream.

use serde_json::{Value, json};

use crate::wire::serve::{CREATED, Events, openai_usage, pieces, with};
use crate::wire::{list, text};
use crate::{Reply, Usage};

pub(in crate::wire) fn whole(id: &str, model: &str, reply: &Reply, usage: &Usage) -> Value {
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
            "call_id": call.id, "name": call.name, "arguments": call.arguments.text(),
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

pub(in crate::wire) fn stream(events: &mut Events, whole: &Value) {
    let begun = with(
        whole,
        json!({ "status": "in_progress", "output": [], "usage": null, "incomplete_details": null }),
    );
    numbered(events, "created", json!({ "response": begun }));
    numbered(events, "in_progress", json!({ "response": begun }));
    for (index, item) in list(&whole["output"]).iter().enumerate() {
        let place = json!({ "item_id": item["id"], "output_index": index });
        let empty = match item.get("content") {
            Some(_) => json!({ "status": "in_progress", "content": [] }),
            None => json!({ "status": "in_progress", "arguments": "" }),
        };
        numbered(
            events,
            "output_item.added",
            json!({ "output_index": index, "item": with(item, empty) }),
        );
        if let Some(part) = item["content"].get(0) {
            let place = with(&place, json!({ "content_index": 0, "logprobs": [] }));
            let member = if part["type"] == "refusal" { "refusal" } else { "text" };
            numbered(
                events,
                "content_part.added",
                with(&place, json!({ "part": with(part, json!({ member: "" })) })),
            );
            deltas(events, text(&part["type"]), &place, member, &part[member]);
            numbered(events, "content_part.done", with(&place, json!({ "part": part })));
        } else {
            let place = with(&place, json!({ "name": item["name"] }));
            deltas(events, "function_call_arguments", &place, "arguments", &item["arguments"]);
        }
        numbered(events, "output_item.done", json!({ "output_index": index, "item": item }));
    }
    numbered(events, text(&whole["status"]), json!({ "response": whole }));
}

fn deltas(events: &mut Events, kind: &str, place: &Value, member: &str, content: &Value) {
    for piece in pieces(text(content)) {
        numbered(events, &format!("{kind}.delta"), with(place, json!({ "delta": piece })));
    }
    numbered(events, &format!("{kind}.done"), with(place, json!({ member: content })));
}

fn numbered(events: &mut Events, name: &str, members: Value) {
    events.named(
        &format!("response.{name}"),
        with(&json!({ "sequence_number": events.count }), members),
    );
    events.count += 1;
}
