//! What the OpenAI Agents SDK adds to Responses items: JavaScript's results, and saved runs.

use remitrun_base::recorded::Mark;
use serde_json::{Map, Value, json};

use super::{Reader, Speaker, first, tool_result};
use crate::wire::{list, text};

/// The messages of a `RunState`, which is how the SDK saves a run that waits for an approval.
pub fn saved_run(state: &Map<String, Value>) -> Option<Vec<Value>> {
    let member = |names: [&str; 2]| names.iter().find_map(|name| state.get(*name));
    let generated = member(["generated_items", "generatedItems"])?.as_array()?;
    let given = match member(["original_input", "originalInput"])? {
        Value::String(words) => vec![json!({ "role": "user", "content": words })],
        items => list(items).to_vec(),
    };
    Some([given, generated.clone()].concat())
}

pub(super) fn read_message(reader: &mut Reader, item: &Value) -> Option<()> {
    match (text(&item["type"]), first(item, &["raw_item", "rawItem"])) {
        // It repeats a call that is already in the list.
        ("tool_approval_item", _) => {}
        (kind, raw @ Value::Object(_)) if kind.ends_with("_item") => reader.read(raw),
        ("function_call_result", _) => {
            let is_whole = matches!(text(&item["status"]), "" | "completed");
            let mark = if is_whole { Mark::Returned } else { Mark::Interrupted };
            let id = first(item, &["callId", "call_id"]);
            reader.add(Speaker::Tool, vec![tool_result(id, &item["output"], mark)]);
        }
        _ => return None,
    }
    Some(())
}
