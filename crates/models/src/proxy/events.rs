//! The events of a stream, and those that a whole reply would have been streamed as.

use serde_json::{Value, json};

use super::Whole;
use crate::Api;
use crate::wire::serve::with;
use crate::wire::{list, parse, text};

/// One event. It is kept as bytes, since a held stream may have thousands.
#[derive(Clone)]
pub(super) struct Event {
    pub(super) name: Vec<u8>,
    pub(super) data: Vec<u8>,
}

impl Event {
    /// An event that is named after its `type`, if it has one.
    pub(super) fn of(json: &Value) -> Self {
        Self { name: text(&json["type"]).into(), data: json.to_string().into() }
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        if !self.name.is_empty() {
            out.extend([b"event: ", &self.name[..], b"\n"].concat());
        }
        out.extend(b"data: ");
        out.extend(self.data.iter().map(|byte| if *byte == b'\n' { b' ' } else { *byte }));
        out.extend(b"\n\n");
    }
}

/// The events that give a whole reply, with every member of its blocks.
pub(super) fn of_whole(whole: &Whole) -> Vec<Event> {
    let events = match whole.api {
        Api::AnthropicMessages => anthropic(whole),
        Api::OpenaiResponses => responses(whole),
        Api::OpenaiChat => chat(whole),
    };
    let done =
        (whole.api == Api::OpenaiChat).then(|| Event { name: Vec::new(), data: b"[DONE]".into() });
    events.iter().map(Event::of).chain(done).collect()
}

/// Whether a stream says what its whole reply does. Responses repeats the reply in its last event, and
/// that is what is judged, while some clients act on the events before it.
pub(super) fn agree(events: &[Event], whole: &Whole) -> bool {
    if whole.api != Api::OpenaiResponses {
        return true;
    }
    let words = |item: &Value| -> String {
        list(&item["content"])
            .iter()
            .flat_map(|it| [&it["text"], &it["refusal"]])
            .map(text)
            .collect()
    };
    let all_words: String =
        whole.parts().iter().filter(|it| it["type"] == "message").map(words).collect();
    let calls = whole.parts().iter().filter(|it| it["type"] == "function_call");
    let all_arguments: String = calls.map(|it| text(&it["arguments"])).collect();
    let [mut in_deltas, mut in_ends] = [(); 2].map(|()| [String::new(), String::new()]);
    let mut items = 0;
    for event in events.iter().filter_map(|event| parse(&event.data).ok()) {
        let (kind, item) = (text(&event["type"]).trim_start_matches("response."), &event["item"]);
        match kind {
            "output_text.delta" | "refusal.delta" => in_deltas[0] += text(&event["delta"]),
            "function_call_arguments.delta" => in_deltas[1] += text(&event["delta"]),
            "output_text.done" | "refusal.done" => {
                in_ends[0].extend([&event["text"], &event["refusal"]].map(text))
            }
            "function_call_arguments.done" => in_ends[1] += text(&event["arguments"]),
            "output_item.added" | "output_item.done" => {
                let is_done = kind == "output_item.done";
                let is_same = |judged: &Value| {
                    ["type", "call_id", "name"].iter().all(|name| item[name] == judged[name])
                        && (!is_done
                            || (item["arguments"] == judged["arguments"]
                                && words(item) == words(judged)))
                };
                // The items come in order, so the search is short unless the provider is at fault.
                let (before, after) = whole.parts().split_at(items.min(whole.parts().len()));
                items += usize::from(is_done);
                if items > whole.parts().len() || !after.iter().chain(before).any(is_same) {
                    return false;
                }
            }
            _ => {}
        }
    }
    let fits = |[words, arguments]: &[String; 2]| {
        (words.is_empty() || *words == all_words)
            && (arguments.is_empty() || *arguments == all_arguments)
    };
    fits(&in_deltas) && fits(&in_ends)
}

fn anthropic(whole: &Whole) -> Vec<Value> {
    let body = &whole.body;
    let start = with(body, json!({ "content": [], "stop_reason": null, "stop_sequence": null }));
    let mut events = vec![json!({ "type": "message_start", "message": start })];
    for (index, block) in whole.parts().iter().enumerate() {
        let delta = |kind: &str, name: &str, value: Value| json!({ "type": kind, name: value });
        let (empty, deltas) = match text(&block["type"]) {
            "text" => {
                (json!({ "text": "" }), vec![delta("text_delta", "text", block["text"].clone())])
            }
            "thinking" => (
                json!({ "thinking": "", "signature": "" }),
                vec![
                    delta("thinking_delta", "thinking", block["thinking"].clone()),
                    delta("signature_delta", "signature", block["signature"].clone()),
                ],
            ),
            kind if kind.ends_with("tool_use") => {
                let input = block["input"].to_string().into();
                (json!({ "input": {} }), vec![delta("input_json_delta", "partial_json", input)])
            }
            _ => (json!({}), Vec::new()),
        };
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": with(block, empty) }));
        events.extend(
            deltas
                .into_iter()
                .map(|it| json!({ "type": "content_block_delta", "index": index, "delta": it })),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let end =
        ["stop_reason", "stop_sequence", "stop_details"].map(|name| (name, body[name].clone()));
    events.push(
        json!({ "type": "message_delta", "delta": Value::from_iter(end), "usage": body["usage"] }),
    );
    events.push(json!({ "type": "message_stop" }));
    events
}

fn responses(whole: &Whole) -> Vec<Value> {
    let begun = with(&whole.body, json!({ "status": "in_progress", "output": [], "usage": null }));
    let mut events = ["response.created", "response.in_progress"]
        .map(|kind| json!({ "type": kind, "response": begun }))
        .to_vec();
    for (index, item) in whole.parts().iter().enumerate() {
        let place = json!({ "item_id": item["id"], "output_index": index });
        let at = |kind: &str, more: Value| {
            with(&with(&json!({ "type": format!("response.{kind}") }), place.clone()), more)
        };
        let empty = match text(&item["type"]) {
            "message" => json!({ "status": "in_progress", "content": [] }),
            "function_call" => json!({ "status": "in_progress", "arguments": "" }),
            _ => json!({}),
        };
        events.push(json!({ "type": "response.output_item.added", "output_index": index, "item": with(item, empty) }));
        if item["type"] == "function_call" {
            events.push(at("function_call_arguments.delta", json!({ "delta": item["arguments"] })));
            let done = json!({ "name": item["name"], "arguments": item["arguments"] });
            events.push(at("function_call_arguments.done", done));
        }
        for (number, part) in
            list(&item["content"]).iter().enumerate().filter(|_| item["type"] == "message")
        {
            let (kind, name) =
                (text(&part["type"]), if part["type"] == "refusal" { "refusal" } else { "text" });
            let empty = with(part, json!({ name: "" }));
            events.extend([
                at("content_part.added", json!({ "content_index": number, "part": empty })),
                at(
                    &format!("{kind}.delta"),
                    json!({ "content_index": number, "delta": part[name], "logprobs": [] }),
                ),
                at(
                    &format!("{kind}.done"),
                    json!({ "content_index": number, name: part[name], "logprobs": [] }),
                ),
                at("content_part.done", json!({ "content_index": number, "part": part })),
            ]);
        }
        events.push(
            json!({ "type": "response.output_item.done", "output_index": index, "item": item }),
        );
    }
    let end = if whole.body["status"] == "incomplete" {
        "response.incomplete"
    } else {
        "response.completed"
    };
    events.push(json!({ "type": end, "response": whole.body }));
    events
}

fn chat(whole: &Whole) -> Vec<Value> {
    let (choice, usage) = (&whole.body["choices"][0], &whole.body["usage"]);
    let empty = with(
        &whole.body,
        json!({ "object": "chat.completion.chunk", "choices": [], "usage": null }),
    );
    let chunk = |delta: Value, stop: &Value| {
        with(&empty, json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": stop }] }))
    };
    let mut message = with(&json!({ "role": "assistant" }), choice["message"].clone());
    if let Some(members) = message.as_object_mut() {
        members.retain(|name, value| name != "tool_calls" && !value.is_null());
    }
    let calls = whole.parts().iter().enumerate();
    let calls =
        calls.map(|(index, call)| json!({ "tool_calls": [with(call, json!({ "index": index }))] }));
    let mut events: Vec<_> =
        [message].into_iter().chain(calls).map(|it| chunk(it, &Value::Null)).collect();
    events.push(chunk(json!({}), &choice["finish_reason"]));
    events.extend(usage.is_object().then(|| with(&empty, json!({ "usage": usage }))));
    events
}
