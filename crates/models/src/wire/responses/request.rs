//! Reads a client's request, and its items other than messages with a role.

use serde_json::{Value, json};

use crate::recorded::{Part, Reader, Speaker, failed_if, first, instructions, skim, tool_result};
use crate::wire::chat::request::read_call;
use crate::wire::serve::Request;
use crate::wire::{list, text};

pub(in crate::wire) fn read<'a>(body: &'a Value, common: Request<'a>) -> Request<'a> {
    let items = match &body["input"] {
        Value::String(words) => skim(&[json!({ "role": "user", "content": words })]),
        items => skim(list(items)),
    };
    Request {
        wants_json: text(&body["text"]["format"]["type"]).starts_with("json"),
        history: instructions(&body["instructions"]).into_iter().chain(items).collect(),
        continues: body["previous_response_id"].as_str(),
        ..common
    }
}

pub(crate) fn read_message(reader: &mut Reader, item: &Value) -> Option<()> {
    match item["type"].as_str()? {
        "function_call_output" | "custom_tool_call_output" => {
            let (id, mark) =
                (first(item, &["call_id", "callId"]), failed_if(item["is_error"] == true));
            reader.add(Speaker::Tool, vec![tool_result(id, &item["output"], mark)]);
        }
        "compaction"
        | "compaction_trigger"
        | "additional_tools"
        | "configuration_update"
        | "reasoning_deadline"
        | "current_time_reminder" => {}
        kind => reader.add_item(models_item(kind, item)?),
    }
    Some(())
}

/// LangChain keeps the model's items as the parts of one message.
pub(crate) fn read_part(kind: &str, part: &Value) -> Option<Part> {
    match kind {
        "input_text" | "output_text" => Some(Part::text(&part["text"])),
        "input_image" | "input_file" | "input_video" => Some(Part::Media),
        _ => models_item(kind, part),
    }
}

fn models_item(kind: &str, item: &Value) -> Option<Part> {
    Some(match kind {
        "function_call" | "custom_tool_call" => read_call(item),
        "reasoning" | "mcp_list_tools" => Part::Other,
        "tool_call" | "invalid_tool_call" => return None,
        _ if kind.ends_with("_call") || kind.ends_with("_call_output") => {
            Part::hosted(item["name"].as_str().unwrap_or(kind))
        }
        _ => return None,
    })
}
