//! A tool's result: the text that the model saw, and the record in it.

use remitrun_base::recorded::{Mark, ToolResult};
use serde_json::Value;

use super::{Part, id_text, python};
use crate::wire::{list, text};

/// How frameworks begin and end the text that they write in place of a failed call's result.
const FAILURES: [(&str, &str); 7] = [
    // The OpenAI Agents SDK.
    ("An error occurred while running the tool", ""),
    ("An error occurred while parsing tool arguments", ""),
    ("Tool execution was not approved.", ""),
    ("Tool '", "' not found."),
    // LangChain.
    ("Error", "\n Please fix your mistakes."),
    ("Error", "\n Please fix the error and try again."),
    // pydantic-ai, before its results had an `outcome`.
    ("Tool not executed - ", ""),
];

/// Some frameworks set no flag, so only their own words say what happened.
fn mark_in(text: &str) -> Mark {
    if text.starts_with("Tool '") && text.contains("' timed out after ") {
        return Mark::Interrupted;
    }
    failed_if(FAILURES.iter().any(|(start, end)| text.starts_with(start) && text.ends_with(end)))
}

pub(crate) fn failed_if(flag: bool) -> Mark {
    if flag { Mark::Failed } else { Mark::Returned }
}

/// Reads a result's content, which may be text, blocks of text or JSON.
pub(crate) fn tool_result(id: &Value, content: &Value, mark: Mark) -> Part {
    let (mut text, mut record) = read(content);
    let mut says_error = false;
    // Frameworks pass on the wrapping of an MCP server's result, sometimes written out as JSON.
    if let Some(inner) = wrapped(&record) {
        says_error = record["isError"] == true;
        (text, record) = read(inner);
    }
    let mark = match mark {
        Mark::Returned if says_error => Mark::Failed,
        Mark::Returned => mark_in(&text),
        stated => stated,
    };
    Part::Result(ToolResult { id: id_text(id), text, record, mark })
}

fn read(content: &Value) -> (String, Value) {
    let pieces: Vec<_> = match content {
        Value::String(text) => vec![text.as_str()],
        Value::Array(blocks) if blocks.iter().any(is_text_block) => {
            blocks.iter().filter_map(|block| block["text"].as_str()).collect()
        }
        json => return (json.to_string(), json.clone()),
    };
    // Several blocks are one result cut in pieces, or else a record each, as MCP servers send a list.
    let record = match pieces[..] {
        [text] => record(text),
        _ => match json(&pieces.concat()) {
            Some(whole @ (Value::Object(_) | Value::Array(_))) => whole,
            _ => pieces.iter().map(|piece| record(piece)).collect(),
        },
    };
    (pieces.join("\n"), record)
}

/// The content of a lone block of text or of an MCP result, if the value is nothing but that.
fn wrapped(value: &Value) -> Option<&Value> {
    let members = value.as_object()?;
    let has_only = |names: &[&str]| members.keys().all(|name| names.contains(&name.as_str()));
    if is_text_block(value) {
        has_only(&["type", "text", "annotations", "meta", "_meta", "providerData"])
            .then(|| &value["text"])
    } else {
        let is_mcp = has_only(&["content", "structuredContent", "isError", "meta", "_meta"])
            && list(&value["content"]).iter().any(is_text_block);
        is_mcp.then(|| super::first(value, &["structuredContent", "content"]))
    }
}

fn is_text_block(block: &Value) -> bool {
    matches!(text(&block["type"]), "text" | "input_text" | "output_text")
        && block["text"].is_string()
}

fn record(text: &str) -> Value {
    if text.trim().is_empty() {
        return Value::Null;
    }
    json(text).or_else(|| python::read(text)).unwrap_or_else(|| text.into())
}

pub(super) fn json(text: &str) -> Option<Value> {
    remitrun_base::json::from_str(text).ok()
}
