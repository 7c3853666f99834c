//! Reads a client's request. Most frameworks borrow this API's roles, so their messages pass
//! through here too.

use serde_json::Value;

use crate::recorded::{
    Cause, Part, Reader, Speaker, each, failed_if, first, holds_results, parts, skim, stray_calls,
    tool_result,
};
use crate::wire::serve::Request;
use crate::wire::{list, text};

pub(in crate::wire) fn read<'a>(body: &'a Value, common: Request<'a>) -> Request<'a> {
    Request {
        wants_usage: body["stream_options"]["include_usage"] == true,
        wants_json: text(&body["response_format"]["type"]).starts_with("json"),
        history: skim(list(&body["messages"])),
        ..common
    }
}

pub(crate) fn speaker(role: &str) -> Option<Speaker> {
    Some(match role {
        "system" | "developer" => Speaker::System,
        "user" | "human" => Speaker::User,
        "assistant" | "ai" => Speaker::Model,
        "tool" | "function" => Speaker::Tool,
        _ => return None,
    })
}

pub(crate) fn read_message(reader: &mut Reader, message: &Value) -> Option<()> {
    let (role, content) = (message["role"].as_str()?, &message["content"]);
    let Some(speaker) = speaker(role) else {
        reader.refuse(Cause::Role(role.to_owned()));
        return Some(());
    };
    let is_one_result = speaker == Speaker::Tool
        && (message.get("tool_call_id").is_some() || !holds_results(content));
    if is_one_result {
        reader.add(speaker, vec![read_result(message)]);
        return Some(());
    }
    let mut read = each(message, "tool_calls", read_call);
    read.extend(Some(&message["function_call"]).filter(|call| !call.is_null()).map(read_call));
    read.extend(parts(content));
    read.extend(Some(&message["refusal"]).filter(|words| words.is_string()).map(Part::text));
    if speaker == Speaker::Model {
        read.extend(stray_calls(message, &["tool_calls", "function_call"]));
    }
    if read.is_empty() && message.get("content").is_none() {
        read.extend(other_content(message));
    }
    reader.add(speaker, read);
    Some(())
}

/// A message with no `content` may be of a format that keeps it under another name.
fn other_content(message: &Value) -> Option<Part> {
    let known = ["role", "type", "id", "name", "status", "tool_calls"];
    let mut members = message.as_object()?.iter();
    let (name, _) = members.find(|(name, it)| !it.is_null() && !known.contains(&name.as_str()))?;
    Some(Part::unknown(name))
}

/// A call, with its name and arguments under `function`, under `custom` or beside its id.
pub(crate) fn read_call(call: &Value) -> Part {
    const ARGUMENTS: [&str; 4] = ["arguments", "args", "input", "parameters"];
    let function = Some(first(call, &["function", "custom"])).filter(|it| it.is_object());
    let function = function.unwrap_or(call);
    match call["type"].as_str() {
        Some(kind) if function.get("name").is_none() && kind != "function" => Part::unknown(kind),
        _ => {
            let id = first(call, &["call_id", "callId", "id"]);
            Part::call(id, &function["name"], first(function, &ARGUMENTS))
        }
    }
}

/// This API has no mark for a failure, so each framework adds its own.
pub(crate) fn read_result(message: &Value) -> Part {
    let is_error =
        *first(message, &["is_error", "isError"]) == true || message["status"] == "error";
    let id = first(message, &["tool_call_id", "toolCallId"]);
    tool_result(id, &message["content"], failed_if(is_error))
}

pub(crate) fn read_part(kind: &str, part: &Value) -> Option<Part> {
    Some(match kind {
        "text" => Part::text(&part["text"]),
        "refusal" => Part::text(&part["refusal"]),
        "image_url" | "video_url" | "input_audio" | "audio" | "file" => Part::Media,
        _ => return None,
    })
}
