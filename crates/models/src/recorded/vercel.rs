//! The Vercel AI SDK: the parts of a `ModelMessage`, and a whole `UIMessage`.

use remitrun_base::recorded::Mark;
use serde_json::Value;

use super::{Part, Reader, Speaker, failed_if, first, part, stray_calls, tool_result};
use crate::wire::{chat, list, text};

/// A `UIMessage` holds all the model's steps for one message of the user, each with its results.
pub(super) fn read_message(reader: &mut Reader, message: &Value) -> Option<()> {
    let speaker = chat::request::speaker(message["role"].as_str()?)?;
    // Version 4 has `toolInvocations`, and later also the same calls in `parts`.
    let (shown, mut step) = match (&message["parts"], &message["toolInvocations"]) {
        (Value::Array(parts), _) if !parts.is_empty() => (parts, Vec::new()),
        (_, Value::Array(calls)) => (calls, vec![Part::text(&message["content"])]),
        (Value::Array(none), _) if message["content"].is_null() => (none, Vec::new()),
        _ => return None,
    };
    step.extend(stray_calls(message, &["toolInvocations"]));
    let mut number = &Value::Null;
    for shown in shown {
        let call = shown.get("toolInvocation").unwrap_or(shown);
        let is_call = call.get("toolCallId").is_some() && call.get("state").is_some();
        let has_result = matches!(step.last(), Some(Part::Result(_)));
        let is_next_step = match text(&shown["type"]) {
            "step-start" => speaker == Speaker::Model && !step.is_empty(),
            // Not every writer marks the steps. Words after a result must come from a later one.
            "text" | "reasoning" => has_result,
            _ => is_call && has_result && call["step"] != *number,
        };
        if is_next_step {
            reader.add(speaker, std::mem::take(&mut step));
        }
        if is_call {
            number = &call["step"];
            step.extend(shown_call(call));
        } else {
            step.push(part(shown));
        }
    }
    reader.add(speaker, step);
    Some(())
}

/// A call, and its result if it has one yet.
fn shown_call(call: &Value) -> Vec<Part> {
    let kind = text(&call["type"]);
    let name = call["toolName"].as_str().or(kind.strip_prefix("tool-"));
    if call["providerExecuted"] == true {
        return vec![Part::hosted(name.unwrap_or(kind))];
    }
    let (id, output) = (&call["toolCallId"], first(call, &["output", "result", "errorText"]));
    let result = match text(&call["state"]) {
        "output-available" if call["preliminary"] == true => None,
        "output-available" | "result" => Some(tool_result(id, output, Mark::Returned)),
        "output-error" | "output-denied" => Some(tool_result(id, output, Mark::Failed)),
        "input-streaming" | "input-available" | "approval-requested" | "approval-responded"
        | "partial-call" | "call" => None,
        state => Some(Part::unknown(state)),
    };
    let arguments = first(call, &["input", "rawInput", "args"]);
    [Part::call(id, &name.into(), arguments)].into_iter().chain(result).collect()
}

pub(super) fn read_part(kind: &str, part: &Value) -> Option<Part> {
    let (id, tool) = (&part["toolCallId"], &part["toolName"]);
    Some(match kind {
        _ if part["providerExecuted"] == true => Part::hosted(tool.as_str().unwrap_or(kind)),
        "tool-call" => Part::call(id, tool, first(part, &["input", "args"])),
        "tool-result" => result(part),
        "tool-error" => tool_result(id, &part["error"], Mark::Failed),
        "step-start"
        | "source"
        | "source-url"
        | "source-document"
        | "redacted-reasoning"
        | "reasoning-file"
        | "tool-approval-request"
        | "tool-approval-response" => Part::Other,
        _ if kind.starts_with("data-") => Part::Other,
        _ => return None,
    })
}

fn result(part: &Value) -> Part {
    let (id, output) = (&part["toolCallId"], first(part, &["output", "result"]));
    let is_tagged = output.get("value").is_some() && part.get("output").is_some();
    match text(&output["type"]) {
        "text" | "json" | "content" if is_tagged => {
            tool_result(id, &output["value"], Mark::Returned)
        }
        "error-text" | "error-json" => tool_result(id, &output["value"], Mark::Failed),
        "execution-denied" => tool_result(id, &output["reason"], Mark::Failed),
        _ => tool_result(id, output, failed_if(part["isError"] == true)),
    }
}

/// Whether a `tool` message is a list of this SDK's parts, rather than one result.
pub(crate) fn holds_results(content: &Value) -> bool {
    list(content).iter().any(|part| text(&part["type"]).starts_with("tool-"))
}
