//! LangChain's messages, from Python and JavaScript.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Cause, Part, Reader, Speaker, each, part, parts, stray_calls};
use crate::wire::chat::request::{read_call, read_result, speaker};
use crate::wire::{list, text};

/// The members of an `AIMessage` that list calls. A chunk's pieces repeat the first two.
const CALLS: [&str; 3] = ["tool_calls", "invalid_tool_calls", "tool_call_chunks"];

pub(super) fn read_message(reader: &mut Reader, message: &Value) -> Option<()> {
    let pair;
    let (class, fields) = match message {
        Value::Array(items) => {
            let [Value::String(role), content] = &items[..] else { return None };
            pair = json!({ "role": role, "content": content });
            ("chat", &pair)
        }
        // `dumpd`, and JavaScript's `toJSON`.
        _ if message["type"] == "constructor" => {
            (list(&message["id"]).last()?.as_str()?, &message["kwargs"])
        }
        // `messages_to_dict`, and JavaScript's `StoredMessage`.
        _ if message["data"].is_object() => (text(&message["type"]), &message["data"]),
        _ if message["role"].is_string() && message["additional_kwargs"].is_object() => {
            ("chat", message)
        }
        // `model_dump`.
        _ => (text(&message["type"]), message),
    };
    let name = class.trim_end_matches("Chunk").trim_end_matches("Message").to_lowercase();
    let role = if matches!(&*name, "chat" | "generic") { text(&fields["role"]) } else { &name };
    // Other formats use the same words as a `type`, but keep their content elsewhere.
    match speaker(role).filter(|_| fields.get("content").is_some()) {
        Some(Speaker::Model) => reader.add(Speaker::Model, reply(fields)),
        Some(Speaker::Tool) => reader.add(Speaker::Tool, vec![read_result(fields)]),
        Some(speaker) => reader.add(speaker, parts(&fields["content"])),
        None if message["type"] == "constructor" => reader.refuse(Cause::Role(class.to_owned())),
        None => return None,
    }
    Some(())
}

/// LangChain runs the calls in `tool_calls`, and may also keep the provider's own copy of each.
fn reply(fields: &Value) -> Vec<Part> {
    let extra = &fields["additional_kwargs"];
    let mut read = each(fields, CALLS[0], read_call);
    read.extend(each(fields, CALLS[1], read_call));
    let legacy = Some(&extra["function_call"]).filter(|call| call.is_object() && read.is_empty());
    let others = [
        parts(&fields["content"]),
        each(extra, "tool_calls", read_call),
        legacy.map(read_call).into_iter().collect(),
        each(extra, "tool_outputs", part),
        if read.is_empty() { each(fields, CALLS[2], read_call) } else { Vec::new() },
    ];
    let mut ids = HashSet::new();
    for copies in others {
        ids.extend(read.iter().filter_map(call_id).map(str::to_owned));
        let is_new = |part: &Part| !call_id(part).is_some_and(|id| ids.contains(id));
        read.extend(copies.into_iter().filter(is_new));
    }
    read.extend(stray_calls(fields, &CALLS));
    read
}

fn call_id(part: &Part) -> Option<&str> {
    match part {
        Part::Call(call) => Some(&call.id),
        _ => None,
    }
}

/// LangChain's standard blocks.
pub(super) fn read_part(kind: &str, block: &Value) -> Option<Part> {
    Some(match kind {
        "tool_call" | "invalid_tool_call" | "tool_call_chunk" => read_call(block),
        "server_tool_call" | "server_tool_call_chunk" | "server_tool_result" => {
            Part::hosted(block["name"].as_str().unwrap_or(kind))
        }
        "non_standard" => part(&block["value"]),
        "video" | "text-plain" | "media" => Part::Media,
        // What is left of a streamed call, whose whole is in `tool_calls`.
        "input_json_delta" | "reasoning_content" => Part::Other,
        _ => return None,
    })
}
