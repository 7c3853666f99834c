//! Turns the content of a tool's result into one JSON value that a model can read.
//!
//! Pictures, sound and files come as base64, which costs many tokens and tells a model nothing.
//! Their bytes are replaced by a note wherever they stand, so the model knows that they exist.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::Failure;
use crate::call::{Effect, quoting};

/// What stands in place of encoded bytes.
const LEFT_OUT: &str = "[binary content left out]";

/// The member that is added to an object, for the links and media that came beside it.
const ATTACHMENTS: &str = "attachments";

/// What is kept of a block that is not text.
const DESCRIBING: [&str; 7] = ["type", "uri", "name", "title", "description", "mimeType", "size"];

/// How PNG, JPEG (in both alphabets), GIF, WebP or WAV, and PDF begin in base64.
const SIGNATURES: [&str; 6] = ["iVBORw0KGgo", "/9j/", "_9j_", "R0lGOD", "UklGR", "JVBERi0"];

/// Shorter text is never taken for a file because of how it begins, since it may be an id.
const SHORTEST_FILE: usize = 48;

/// What the result of `tools/call` comes to.
pub(super) fn outcome(mut result: Value, effect: Effect) -> Result<Value, Failure> {
    let structured = result.get_mut("structuredContent").map(Value::take).unwrap_or_default();
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    if result["isError"] == true {
        let said = blocks.iter().filter_map(|block| text(block).or(block["uri"].as_str()));
        let said = without_data_urls(&said.collect::<Vec<_>>().join(" "));
        return Err(Failure::Failed(quoting("the tool failed", &said)));
    }
    match result["resultType"].as_str() {
        None | Some("complete") => {}
        Some("input_required") => {
            let why = "the tool asked for input, which it cannot be given";
            return Err(Failure::Failed(why.to_owned()));
        }
        Some(other) => {
            return Err(Failure::lost(effect, quoting("the tool has not finished", other)));
        }
    }
    if structured.is_null() && !result["content"].is_array() {
        return Err(Failure::lost(effect, "the MCP server's reply is not a tool's result"));
    }

    let mut value = main_value(structured, blocks.iter().filter_map(text).map(parsed).collect());
    // SDKs repeat the blocks that a tool returns in `structuredContent`. Once is enough.
    let mut held = HashSet::new();
    collect_identities(&value, &mut held);
    let others = blocks.iter().filter(|block| block.is_object() && text(block).is_none());
    let attachments = others.filter(|block| !held.contains(&identity(block))).map(attachment);
    let attachments = attachments.collect();
    value = attach(value, attachments);
    leave_out_bytes(&mut value, &blocks.iter().filter_map(encoded_bytes).collect());
    Ok(value)
}

/// The words of a text block, or of an embedded resource that is text.
fn text(block: &Value) -> Option<&str> {
    block["text"].as_str().or(block["resource"]["text"].as_str())
}

fn encoded_bytes(block: &Value) -> Option<&str> {
    block["data"].as_str().or(block["resource"]["blob"].as_str()).filter(|it| !it.is_empty())
}

/// The structured content, or else the texts.
fn main_value(structured: Value, mut texts: Vec<Value>) -> Value {
    let is_wrapper = structured.as_object().is_some_and(|members| members.keys().eq(["result"]));
    match structured {
        // SDKs wrap what is not an object as `{ "result": … }`, but leave the text unwrapped.
        mut wrapper if is_wrapper && !texts.contains(&wrapper) => match wrapper["result"].take() {
            Value::String(text) => parsed(&text),
            other => other,
        },
        Value::Null if texts.len() > 1 => texts.into(),
        Value::Null => texts.pop().unwrap_or_default(),
        structured => structured,
    }
}

/// Text that holds a JSON object or list stands for it.
fn parsed(text: &str) -> Value {
    let json = remitrun_base::json::from_str(text).ok();
    json.filter(|json: &Value| json.is_object() || json.is_array()).unwrap_or_else(|| text.into())
}

/// What tells one block from another: its type, and its address or its bytes.
fn identity(block: &Value) -> (Option<&str>, Option<&str>) {
    (block["type"].as_str(), block["uri"].as_str().or(encoded_bytes(block)))
}

fn collect_identities<'a>(
    value: &'a Value,
    found: &mut HashSet<(Option<&'a str>, Option<&'a str>)>,
) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_identities(item, found)),
        Value::Object(members) => {
            found.extend(Some(identity(value)).filter(|(_, what)| what.is_some()));
            members.values().for_each(|member| collect_identities(member, found));
        }
        _ => {}
    }
}

/// A link as it was given, or a note on any other block that is not text.
fn attachment(block: &Value) -> Value {
    let member = |name: &str| {
        let value = block.get(name).or(block["resource"].get(name))?;
        (!value.is_null()).then(|| (name.to_owned(), value.clone()))
    };
    let mut members: Map<_, _> = DESCRIBING.into_iter().filter_map(member).collect();
    if block["type"] != "resource_link" {
        members.insert("data".to_owned(), LEFT_OUT.into());
    }
    members.into()
}

/// An object stays one record, so that the project's paths into it still hold.
fn attach(value: Value, mut attachments: Vec<Value>) -> Value {
    match value {
        value if attachments.is_empty() => value,
        Value::Object(mut members) if !members.contains_key(ATTACHMENTS) => {
            members.insert(ATTACHMENTS.to_owned(), attachments.into());
            members.into()
        }
        Value::Null if attachments.len() == 1 => attachments.remove(0),
        Value::Null => attachments.into(),
        Value::Array(items) => items.into_iter().chain(attachments).collect(),
        other => std::iter::once(other).chain(attachments).collect(),
    }
}

/// `known` holds the bytes of the result's own blocks, which may be repeated under any name.
fn leave_out_bytes(value: &mut Value, known: &HashSet<&str>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| leave_out_bytes(item, known)),
        Value::Object(members) => {
            let holds_bytes = holds_bytes(members);
            for (name, member) in members {
                match member {
                    Value::String(text) if holds_bytes && is_bytes_member(name, text) => {
                        *text = LEFT_OUT.to_owned();
                    }
                    other => leave_out_bytes(other, known),
                }
            }
        }
        Value::String(text) if known.contains(text.as_str()) || is_encoded_file(text) => {
            *text = LEFT_OUT.to_owned();
        }
        Value::String(text) if text.contains(";base64,") => *text = without_data_urls(text),
        _ => {}
    }
}

/// Whether an object says that it is a picture, a sound or a file.
fn holds_bytes(members: &Map<String, Value>) -> bool {
    let text = |name: &str| members.get(name).and_then(Value::as_str);
    let media_type = ["mimeType", "mime_type", "media_type"].into_iter().find_map(text);
    matches!(text("type"), Some("image" | "audio" | "base64"))
        || media_type.is_some_and(|it| !it.starts_with("text/"))
        || (text("uri").is_some() && text("blob").is_some())
}

fn is_bytes_member(name: &str, text: &str) -> bool {
    matches!(name, "data" | "blob") && text.chars().all(is_base64)
}

fn is_encoded_file(text: &str) -> bool {
    text.len() >= SHORTEST_FILE
        && SIGNATURES.iter().any(|start| text.starts_with(start))
        && text.chars().all(is_base64)
}

/// Either alphabet, with the line breaks that some encoders add.
fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/-_=\r\n".contains(c)
}

/// The text without the bytes of each `data:` URL, such as a picture in Markdown.
fn without_data_urls(text: &str) -> String {
    let mut pieces = text.split(";base64,");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |kept, piece| {
        let rest = piece.trim_start_matches(|c: char| is_base64(c) && !c.is_whitespace());
        kept + ";base64," + LEFT_OUT + rest
    })
}
