//! pydantic-ai's `ModelRequest` and `ModelResponse`.

use remitrun_base::recorded::Mark;
use serde_json::Value;

use super::{Part, Reader, Speaker, each, id_text, tool_result};
use crate::wire::{list, text};

pub(super) fn read_message(reader: &mut Reader, message: &Value) -> Option<()> {
    match text(&message["kind"]) {
        "response" => reader.add(Speaker::Model, each(message, "parts", read_part)),
        "request" => read_request(reader, message),
        _ => return None,
    }
    Some(())
}

fn read_request(reader: &mut Reader, request: &Value) {
    let standing = text(&request["instructions"]);
    let mut instructions = Vec::new();
    if !standing.is_empty() && standing != reader.instructions {
        reader.instructions = standing.to_owned();
        instructions.push(Part::Text(standing.to_owned()));
    }
    let system = list(&request["parts"]).iter().filter(|it| it["part_kind"] == "system-prompt");
    instructions.extend(system.map(|part| Part::text(&part["content"])));
    reader.add(Speaker::System, instructions);

    let parts = each(request, "parts", read_part);
    let has_words = parts.iter().any(|part| matches!(part, Part::Text(_) | Part::Media));
    reader.add(if has_words { Speaker::User } else { Speaker::Tool }, parts);
}

fn read_part(part: &Value) -> Part {
    let (id, content) = (&part["tool_call_id"], &part["content"]);
    match text(&part["part_kind"]) {
        "text" | "user-prompt" => words(content),
        "speech" => Part::text(&part["transcript"]),
        "tool-call" => Part::call(id, &part["tool_name"], &part["args"]),
        "tool-return" => {
            let mark = match text(&part["outcome"]) {
                "" | "success" => Mark::Returned,
                "failed" | "denied" | "retried" | "skipped" => Mark::Failed,
                _ => Mark::Interrupted,
            };
            tool_result(id, content, mark)
        }
        "retry-prompt" if part["tool_name"].is_string() => tool_result(id, content, Mark::Failed),
        "retry-prompt" | "retry-feedback" | "capability" => Part::Note(id_text(content)),
        "builtin-tool-call" | "builtin-tool-return" => Part::hosted(text(&part["tool_name"])),
        "file" => Part::Media,
        "system-prompt"
        | "thinking"
        | "compaction"
        | "instruction-baseline"
        | "instruction-delta"
        | "model-settings-delta"
        | "tool-availability-delta"
        | "capability-load-delta" => Part::Other,
        "" => Part::unknown("a part with no part_kind"),
        kind => Part::unknown(kind),
    }
}

/// A prompt is text, or a list of texts and files.
fn words(content: &Value) -> Part {
    let pieces = list(content).iter().filter_map(|it| it.as_str().or(it["content"].as_str()));
    Part::Text(content.as_str().into_iter().chain(pieces).collect::<Vec<_>>().join("\n"))
}
