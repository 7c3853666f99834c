//! Reads messages in the forms of OpenAI Chat, Anthropic Messages and OpenAI Responses.

use regex::Regex;
use remitrun_referee::Call;
use remitrun_referee::transcript::{Entry, Judged};
use serde_json::{Map, Value};

/// The most messages, and the most calls, in one conversation.
const MAX_COUNT: usize = 10_000;

pub(super) fn read(messages: Vec<Value>, failures: &[Regex]) -> Result<Vec<Entry>, String> {
    if messages.len() > MAX_COUNT {
        return Err(format!("there are more than {MAX_COUNT} messages"));
    }
    let mut reader = Reader { entries: Vec::new(), failures, calls: 0, in_items: false };
    for (index, message) in messages.into_iter().enumerate() {
        reader.message(index, message).map_err(|why| format!("message {index}: {why}"))?;
    }
    Ok(reader.entries)
}

struct Reader<'a> {
    entries: Vec<Entry>,
    failures: &'a [Regex],
    calls: usize,
    /// Whether the last entry is made of Responses items, which hold one call each.
    in_items: bool,
}

impl Reader<'_> {
    fn message(&mut self, index: usize, mut message: Value) -> Result<(), String> {
        let role = take(&mut message, "role");
        match (role.as_str(), message["type"].as_str()) {
            (Some("system" | "developer"), _) => {}
            (Some("user"), _) => self.user(take(&mut message, "content")),
            (Some("assistant"), _) => self.assistant(index, message)?,
            (Some("tool" | "function"), _) => self.result(message, "tool_call_id", "content"),
            (Some(other), _) => return Err(format!("unknown role `{other:.40}`")),
            (None, Some("function_call" | "custom_tool_call")) => self.item(index, message)?,
            (None, Some("function_call_output" | "custom_tool_call_output")) => {
                self.result(message, "call_id", "output");
            }
            // Reasoning, and tools that the provider runs.
            (None, Some(kind)) if kind != "message" => {}
            (None, _) => return Err("it has no `role`".to_owned()),
        }
        Ok(())
    }

    fn push(&mut self, entry: Entry) {
        self.entries.push(entry);
        self.in_items = false;
    }

    fn user(&mut self, mut content: Value) {
        if let Value::Array(blocks) = &mut content {
            let results: Vec<_> =
                blocks.extract_if(.., |block| block["type"] == "tool_result").collect();
            let has_only_results = !results.is_empty() && blocks.is_empty();
            results.into_iter().for_each(|block| self.result(block, "tool_use_id", "content"));
            if has_only_results {
                return;
            }
        }
        self.push(Entry::User(texts(&content).join("\n")));
    }

    fn assistant(&mut self, index: usize, mut message: Value) -> Result<(), String> {
        let mut content = take(&mut message, "content");
        let mut given = match take(&mut message, "tool_calls") {
            Value::Array(calls) => calls,
            Value::Null => Vec::new(),
            _ => return Err("`tool_calls` is not a list".to_owned()),
        };
        given.extend(Some(take(&mut message, "function_call")).filter(Value::is_object));
        if let Value::Array(blocks) = &mut content {
            given.extend(blocks.extract_if(.., |block| block["type"] == "tool_use"));
        }
        let calls = given.into_iter().map(|call| Ok((index, self.call(call)?)));
        let calls = calls.collect::<Result<Vec<_>, String>>()?;
        if !calls.is_empty() {
            self.push(Entry::Calls(calls));
        } else if let text = texts(&content).join("\n")
            && !text.trim().is_empty()
        {
            self.push(Entry::Text(index, text));
        }
        Ok(())
    }

    /// Items that follow each other are one reply, with any text just before them.
    fn item(&mut self, index: usize, item: Value) -> Result<(), String> {
        let call = (index, self.call(item)?);
        match self.entries.last_mut() {
            Some(Entry::Calls(calls)) if self.in_items => calls.push(call),
            Some(text @ Entry::Text(..)) => *text = Entry::Calls(vec![call]),
            _ => self.entries.push(Entry::Calls(vec![call])),
        }
        self.in_items = true;
        Ok(())
    }

    fn call(&mut self, mut call: Value) -> Result<Call, String> {
        self.calls += 1;
        if self.calls > MAX_COUNT {
            return Err(format!("there are more than {MAX_COUNT} calls"));
        }
        let id = id_text(first(&mut call, &["call_id", "id"]));
        let mut function = Some(first(&mut call, &["function", "custom"]))
            .filter(Value::is_object)
            .unwrap_or(call);
        let Value::String(tool) = take(&mut function, "name") else {
            return Err("a call has no `name`".to_owned());
        };
        let arguments = match first(&mut function, &["arguments", "input"]) {
            Value::String(text) if !text.trim().is_empty() => json_or_text(text),
            Value::String(_) | Value::Null => Value::Object(Map::new()),
            other => other,
        };
        Ok(Call { id, tool, arguments })
    }

    fn result(&mut self, mut message: Value, id: &str, content: &str) {
        let (id, content) = (id_text(take(&mut message, id)), take(&mut message, content));
        let is_failure = |text: &str| {
            Judged::is_rejection(text) || self.failures.iter().any(|pattern| pattern.is_match(text))
        };
        let result = match content {
            _ if message["is_error"] == true => None,
            Value::String(text) => (!is_failure(&text)).then(|| record(text)),
            Value::Array(blocks) if blocks.iter().any(is_text_block) => {
                let parts: Vec<_> =
                    blocks.iter().filter_map(|block| block["text"].as_str()).collect();
                (!is_failure(&parts.join("\n"))).then(|| records(&parts))
            }
            json => (!is_failure(&json.to_string())).then_some(json),
        };
        self.push(Entry::Result(id, result));
    }
}

fn take(object: &mut Value, name: &str) -> Value {
    object.get_mut(name).map(Value::take).unwrap_or_default()
}

fn first(object: &mut Value, names: &[&str]) -> Value {
    names.iter().map(|name| take(object, name)).find(|value| !value.is_null()).unwrap_or_default()
}

/// An id as text, which is empty if there is none.
pub(super) fn id_text(id: Value) -> String {
    match id {
        Value::String(id) => id,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn is_text_block(block: &Value) -> bool {
    matches!(block["type"].as_str(), Some("text" | "input_text" | "output_text"))
        && block["text"].is_string()
}

fn texts(content: &Value) -> Vec<&str> {
    match content {
        Value::String(text) => vec![text],
        Value::Array(blocks) => {
            blocks.iter().filter_map(|block| block.as_str().or(block["text"].as_str())).collect()
        }
        _ => Vec::new(),
    }
}

fn json_or_text(text: String) -> Value {
    remitrun_base::json::from_str(&text).unwrap_or(Value::String(text))
}

fn record(text: String) -> Value {
    if text.trim().is_empty() { Value::Null } else { json_or_text(text) }
}

/// Several blocks are one result cut in pieces, or else a record each, as MCP servers send a list.
fn records(parts: &[&str]) -> Value {
    match (parts, remitrun_base::json::from_str(&parts.concat())) {
        ([text], _) => record((*text).to_owned()),
        (_, Ok(whole @ (Value::Object(_) | Value::Array(_)))) => whole,
        _ => parts.iter().map(|part| record((*part).to_owned())).collect(),
    }
}
