//! Reads a client's request, and the blocks of its messages.

use serde_json::Value;

use crate::recorded::{Part, failed_if, instructions, skim, tool_result};
use crate::wire::serve::Request;
use crate::wire::{list, text};

pub(in crate::wire) fn read<'a>(body: &'a Value, common: Request<'a>) -> Request<'a> {
    let messages = skim(list(&body["messages"]));
    Request {
        wants_json: text(&body["output_config"]["format"]["type"]).starts_with("json"),
        history: instructions(&body["system"]).into_iter().chain(messages).collect(),
        continues: body["thread"]["previous_message_id"].as_str(),
        is_thread: body["thread"].is_object(),
        ..common
    }
}

pub(crate) fn read_part(kind: &str, block: &Value) -> Option<Part> {
    Some(match kind {
        "tool_use" => Part::call(&block["id"], &block["name"], &block["input"]),
        "tool_result" => {
            let mark = failed_if(block["is_error"] == true);
            tool_result(&block["tool_use_id"], &block["content"], mark)
        }
        "image" | "document" | "search_result" | "container_upload" => Part::Media,
        "thinking" | "redacted_thinking" | "compaction" | "fallback" | "tool_addition"
        | "tool_removal" | "mcp_tool_listing" => Part::Other,
        _ if kind.ends_with("_tool_use") || kind.ends_with("_tool_result") => {
            Part::hosted(block["name"].as_str().unwrap_or(kind))
        }
        _ => return None,
    })
}
