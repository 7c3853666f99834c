//! Anthropic's Messages API.

pub(super) mod reply;
pub(crate) mod request;

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::decode::{Assembly, add_call, bad_reply, parse};
use super::history::{Entry, Exchange, Turn};
use super::{Choice, Out, append, is_reasoning, list, members_of, text};
use crate::message::Blocks;
use crate::{Api, ModelError, Reply};

/// The families that refuse `strict`.
pub(super) const BEFORE_STRICT: [&str; 5] = [
    "claude-3",
    "claude-opus-4-0",
    "claude-opus-4-2025",
    "claude-sonnet-4-0",
    "claude-sonnet-4-2025",
];

/// Everything up to a block that has this is cached.
const CACHE: &str = r#","cache_control":{"type":"ephemeral"}"#;

pub(super) fn write_choice(out: &mut Out, choice: Choice, one_call: bool) {
    let kind = match choice {
        Choice::Free if !one_call => return,
        Choice::Free => "auto",
        Choice::Required => "any",
        Choice::Forbidden => "none",
    };
    out.member("tool_choice").raw(r#"{"type":"#).json(kind);
    out.raw(if one_call { r#","disable_parallel_tool_use":true}"# } else { "}" });
}

pub(super) fn write(out: &mut Out, system: &str, history: &[Entry<'_>]) {
    if !system.trim().is_empty() {
        out.member("system").raw(r#"[{"type":"text","text":"#).json(system).raw(CACHE).raw("}]");
    }
    out.member("messages").raw("[");
    for (position, entry) in history.iter().enumerate() {
        let cache = if position + 1 == history.len() { CACHE } else { "" };
        match entry {
            Entry::User(words) => {
                out.item().raw(r#"{"role":"user","content":[{"type":"text","text":"#);
                out.json(words).raw(cache).raw("}]}");
            }
            Entry::Assistant(turn) if turn.is_only_reasoning => {}
            Entry::Assistant(turn) => {
                write_reply(out, turn);
                write_results(out, &turn.exchanges, cache);
            }
        }
    }
    out.raw("]");
}

fn write_reply(out: &mut Out, turn: &Turn<'_>) {
    out.item().raw(r#"{"role":"assistant","content":["#);
    let mut unwritten = turn.exchanges.iter();
    if let Some(blocks) = turn.blocks {
        // A message that ends with thinking is refused.
        let end = blocks.iter().rposition(|block| !is_reasoning(block)).map_or(0, |last| last + 1);
        for block in &blocks[..end] {
            if block["type"] != "tool_use" {
                out.item().json(block);
            } else if let Some(exchange) = unwritten.next() {
                write_call(out, exchange);
            }
        }
    } else if let Some(words) = turn.words {
        out.raw(r#"{"type":"text","text":"#).json(words).raw("}");
    }
    unwritten.for_each(|exchange| write_call(out, exchange));
    out.raw("]}");
}

fn write_call(out: &mut Out, exchange: &Exchange<'_>) {
    out.item().raw(r#"{"type":"tool_use","id":"#).json(&exchange.id);
    out.member("name").json(&exchange.name).member("input").json(&exchange.arguments).raw("}");
}

fn write_results(out: &mut Out, exchanges: &[Exchange<'_>], cache: &str) {
    if exchanges.is_empty() {
        return;
    }
    out.item().raw(r#"{"role":"user","content":["#);
    for (position, exchange) in exchanges.iter().enumerate() {
        out.item().raw(r#"{"type":"tool_result","tool_use_id":"#).json(&exchange.id);
        out.member("content").json(exchange.result);
        out.raw(if exchange.is_error { r#","is_error":true"# } else { "" });
        out.raw(if position + 1 == exchanges.len() { cache } else { "" }).raw("}");
    }
    out.raw("]}");
}

pub(super) fn read(body: &Value) -> Result<Reply, ModelError> {
    if !body["content"].is_array() {
        return Err(bad_reply("it has no `content`"));
    }
    let blocks = list(&body["content"]);
    let stop = text(&body["stop_reason"]);
    let has_calls = blocks.iter().any(|block| block["type"] == "tool_use");
    let ends_words = matches!(stop, "end_turn" | "stop_sequence" | "refusal");
    let mut reply = Reply {
        cut_off: stop != "tool_use" && (has_calls || !ends_words),
        refusal: (stop == "refusal").then(|| text(&body["stop_details"]["explanation"]).into()),
        stop: body["stop_reason"].as_str().map(str::to_owned),
        ..Reply::default()
    };
    for block in blocks {
        match text(&block["type"]) {
            "text" => reply.text.push_str(text(&block["text"])),
            "tool_use" => add_call(&mut reply, &block["id"], &block["name"], &block["input"]),
            _ => {}
        }
    }
    if blocks.iter().any(|block| !matches!(text(&block["type"]), "text" | "tool_use")) {
        // An empty text block is refused if it is sent back.
        let kept = blocks
            .iter()
            .filter(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
        let items = kept.cloned().collect();
        reply.blocks = Some(Blocks { api: Api::AnthropicMessages, items });
    }
    Ok(reply)
}

/// A message as its events arrive.
#[derive(Default)]
pub(super) struct Message {
    members: Map<String, Value>,
    usage: Map<String, Value>,
    /// Each block, with the pieces of its input so far.
    blocks: BTreeMap<u64, (Map<String, Value>, String)>,
    is_complete: bool,
}

impl Message {
    fn add_delta(&mut self, index: u64, delta: &Value) -> Result<(), ModelError> {
        let (block, input) =
            self.blocks.get_mut(&index).ok_or_else(|| bad_reply("a delta belongs to no block"))?;
        match text(&delta["type"]) {
            "input_json_delta" => input.push_str(text(&delta["partial_json"])),
            "text_delta" => append(block, "text", text(&delta["text"])),
            "thinking_delta" => append(block, "thinking", text(&delta["thinking"])),
            "signature_delta" => append(block, "signature", text(&delta["signature"])),
            "compaction_delta" => append(block, "content", text(&delta["content"])),
            "citations_delta" => match block.entry("citations").or_insert(Value::Null) {
                Value::Array(earlier) => earlier.push(delta["citation"].clone()),
                none => *none = [delta["citation"].clone()].into(),
            },
            _ => {}
        }
        Ok(())
    }

    /// The counts are cumulative, so a later one replaces an earlier one.
    fn set_usage(&mut self, usage: &Value) {
        self.usage.extend(members_of(usage).into_iter().filter(|(_, count)| !count.is_null()));
    }
}

impl Assembly for Message {
    fn add(&mut self, event: &Value) -> Result<(), ModelError> {
        let index = event["index"].as_u64().unwrap_or_default();
        match text(&event["type"]) {
            "message_start" => {
                let message = &event["message"];
                self.set_usage(&message["usage"]);
                let given = list(&message["content"]).iter();
                self.blocks =
                    (0..).zip(given.map(|block| (members_of(block), String::new()))).collect();
                self.members = members_of(message);
            }
            "content_block_start" => {
                let block = members_of(&event["content_block"]);
                self.blocks.insert(index, (block, String::new()));
            }
            "content_block_delta" => self.add_delta(index, &event["delta"])?,
            "message_delta" => {
                self.members.extend(members_of(&event["delta"]));
                self.set_usage(&event["usage"]);
            }
            "message_stop" => self.is_complete = true,
            _ => {}
        }
        Ok(())
    }

    fn is_complete(&self) -> bool {
        self.is_complete
    }

    fn into_body(mut self: Box<Self>) -> Value {
        let whole = |(mut block, input): (Map<String, Value>, String)| {
            if !input.is_empty() {
                // What does not parse stays text, which marks the call as malformed.
                block.insert(
                    "input".into(),
                    parse(input.as_bytes()).unwrap_or(Value::String(input)),
                );
            }
            Value::Object(block)
        };
        self.members.insert("content".into(), self.blocks.into_values().map(whole).collect());
        self.members.insert("usage".into(), self.usage.into());
        self.members.into()
    }
}
