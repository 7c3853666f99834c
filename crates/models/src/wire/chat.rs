//! OpenAI's Chat Completions API, and the ways in which its imitators differ.

pub(super) mod reply;
pub(crate) mod request;

use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::decode::{Assembly, add_call, bad_reply, has_error};
use super::history::{Entry, Turn};
use super::{Out, append, list, members_of, text};
use crate::message::Blocks;
use crate::{Api, ModelError, Reply};

/// The members of a message that carry reasoning which the provider wants back.
const REASONING: [&str; 4] =
    ["reasoning_content", "reasoning_details", "extra_content", "thought_signature"];
/// The reasons that mean a reply was stopped, whoever's words they are.
const CUT: [&str; 4] = ["length", "max_tokens", "max_output_tokens", "incomplete"];
const MOST_CALLS: usize = 4096;

/// What Gemini takes in place of a signature, for a call that it did not make in this history.
const UNSIGNED: &str = r#"{"google":{"thought_signature":"skip_thought_signature_validator"}}"#;

fn is_one_of(model: &str, families: &[&str]) -> bool {
    families.iter().any(|family| model.trim_start_matches("ft:").starts_with(family))
}

/// These reason by default, and on this API they refuse tools unless that is switched off.
pub(super) fn needs_reasoning_off(model: &str) -> bool {
    is_one_of(model, &["gpt-5.6", "gpt-6-sol", "gpt-6-luna", "gpt-6.1-terra"])
}

/// These refuse tools on this API too, and their reasoning cannot be switched off.
pub(crate) fn always_reasons(model: &str) -> bool {
    is_one_of(
        model,
        &["gpt-6-astra", "gpt-6.1-sol", "gpt-6.2-sol", "gpt-6.2-astra", "gpt-6.3-astra"],
    )
}

pub(super) fn write(out: &mut Out, model: &str, system: &str, history: &[Entry<'_>]) {
    out.member("messages").raw("[");
    if !system.is_empty() {
        out.raw(r#"{"role":"system","content":"#).json(system).raw("}");
    }
    for entry in history {
        match entry {
            Entry::User(words) => {
                out.item().raw(r#"{"role":"user","content":"#).json(words).raw("}");
            }
            // A turn that was only reasoning keeps its place, as many servers need roles to alternate.
            Entry::Assistant(turn) => {
                write_reply(out, model, turn);
                for exchange in &turn.exchanges {
                    out.item().raw(r#"{"role":"tool","tool_call_id":"#).json(&exchange.id);
                    out.member("content").json(exchange.result).raw("}");
                }
            }
        }
    }
    out.raw("]");
}

/// The blocks are the message's reasoning members, then each call's `extra_content`.
fn write_reply(out: &mut Out, model: &str, turn: &Turn<'_>) {
    let exchanges = &turn.exchanges;
    let mut blocks = turn.blocks.unwrap_or_default().iter();
    out.item().raw(r#"{"role":"assistant","content":"#).json(&turn.words);
    for (name, value) in blocks.next().and_then(Value::as_object).into_iter().flatten() {
        out.member(name).json(value);
    }
    // DeepSeek refuses a turn with calls that lacks this member, even another model's turn.
    let blank = (model.starts_with("deepseek") && !exchanges.is_empty()).then_some("");
    if let (None, Some(reasoning)) = (turn.blocks, turn.plain_reasoning.or(blank)) {
        out.member("reasoning_content").json(reasoning);
    }
    let needs_signature = turn.blocks.is_none() && is_one_of(model, &["gemini", "models/gemini"]);
    if !exchanges.is_empty() {
        out.member("tool_calls").raw("[");
        for (position, exchange) in exchanges.iter().enumerate() {
            out.item().raw(r#"{"type":"function","id":"#).json(&exchange.id);
            out.member("function").raw("{").member("name").json(&exchange.name);
            out.member("arguments").json(&exchange.arguments_text()).raw("}");
            if let Some(extra) = blocks.next().filter(|extra| !extra.is_null()) {
                out.member("extra_content").json(extra);
            } else if needs_signature && position == 0 {
                out.member("extra_content").raw(UNSIGNED);
            }
            out.raw("}");
        }
        out.raw("]");
    }
    out.raw("}");
}

/// A message's words, which Mistral may give as a list of parts.
fn add_content(words: &mut String, content: &Value) {
    words.push_str(text(content));
    let parts = list(content).iter().filter(|part| part["type"] == "text");
    words.extend(parts.map(|part| text(&part["text"])));
}

pub(super) fn read(body: &Value) -> Result<Reply, ModelError> {
    let choice = list(&body["choices"]).first();
    let choice = choice.ok_or_else(|| bad_reply("it has no `choices`"))?;
    if has_error(choice) || choice["finish_reason"] == "error" {
        return Err(ModelError::inside_reply(choice));
    }
    let message = &choice["message"];
    let stop = text(&choice["finish_reason"]);
    let is_cut = |reason: &str| CUT.iter().any(|cut| reason.eq_ignore_ascii_case(cut));
    let refusal = message["refusal"].as_str().filter(|words| !words.is_empty());
    let is_clean =
        matches!(stop, "" | "stop" | "tool_calls" | "function_call" | "eos" | "end_turn");
    let mut reply = Reply {
        cut_off: !is_clean || is_cut(text(&choice["native_finish_reason"])),
        refusal: refusal.or((stop == "content_filter").then_some("")).map(str::to_owned),
        stop: choice["finish_reason"].as_str().map(str::to_owned),
        ..Reply::default()
    };
    add_content(&mut reply.text, &message["content"]);
    let reasoning = REASONING.iter().map(|name| (*name, &message[*name]));
    let reasoning: Map<_, _> = reasoning
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.to_owned(), value.clone()))
        .collect();
    let mut items = vec![if reasoning.is_empty() { Value::Null } else { reasoning.into() }];
    for call in list(&message["tool_calls"]) {
        add_call(
            &mut reply,
            &call["id"],
            &call["function"]["name"],
            &call["function"]["arguments"],
        );
        items.push(call["extra_content"].clone());
    }
    if !items.iter().all(Value::is_null) {
        reply.blocks = Some(Blocks { api: Api::OpenaiChat, items });
    }
    Ok(reply)
}

/// A completion as its chunks arrive.
#[derive(Default)]
pub(super) struct Completion {
    members: Map<String, Value>,
    choice: Map<String, Value>,
    message: Map<String, Value>,
    content: String,
    details: Vec<Map<String, Value>>,
    calls: Vec<PartialCall>,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra: Value,
}

impl PartialCall {
    /// Whether a piece with this call's index is another call: an index may be absent or always 0.
    fn is_ended_by(&self, id: &str, name: &str, arguments: &str) -> bool {
        let is_whole = || serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok();
        !name.is_empty()
            && !self.name.is_empty()
            && ((!id.is_empty() && id != self.id)
                || name != self.name
                || (!arguments.is_empty() && is_whole()))
    }
}

/// Copies the members that say something, so that a later null does not erase an earlier value.
fn keep(members: &mut Map<String, Value>, from: &Value, names: &[&str]) {
    for name in names {
        let value = &from[*name];
        if !value.is_null() && value != "" {
            members.insert((*name).into(), value.clone());
        }
    }
}

impl Completion {
    fn add_delta(&mut self, delta: &Value) -> Result<(), ModelError> {
        add_content(&mut self.content, &delta["content"]);
        // Members that Remit does not know are kept too, since the proxy hands them on.
        for (name, value) in delta.as_object().into_iter().flatten() {
            match (name.as_str(), value.as_str()) {
                ("content" | "reasoning_details" | "tool_calls", _) => {}
                ("function_call", _) if text(&value["name"]).is_empty() => {}
                ("role" | "thought_signature", _) | (_, None) => {
                    keep(&mut self.message, delta, &[name])
                }
                (_, Some(piece)) => append(&mut self.message, name, piece),
            }
        }
        for detail in list(&delta["reasoning_details"]) {
            self.add_detail(detail);
        }
        list(&delta["tool_calls"]).iter().try_for_each(|piece| self.add_call(piece))
    }

    /// OpenRouter streams one signed block of reasoning as many details.
    fn add_detail(&mut self, detail: &Value) {
        let is_same = |last: &&mut Map<String, Value>| {
            let known = |name| last.get(name).unwrap_or(&Value::Null);
            ["type", "index"].into_iter().all(|name| *known(name) == detail[name])
        };
        match self.details.last_mut().filter(is_same) {
            Some(last) if detail["data"].is_null() => {
                for name in ["text", "summary"] {
                    if let Some(piece) = detail[name].as_str() {
                        append(last, name, piece);
                    }
                }
                keep(last, detail, &["signature"]);
            }
            _ => self.details.push(members_of(detail)),
        }
    }

    fn add_call(&mut self, piece: &Value) -> Result<(), ModelError> {
        let extra = &piece["extra_content"];
        let (index, id, name) =
            (piece["index"].as_u64(), text(&piece["id"]), text(&piece["function"]["name"]));
        let arguments = match &piece["function"]["arguments"] {
            whole if whole.is_object() => whole.to_string(),
            part => text(part).to_owned(),
        };
        if self.calls.len() >= MOST_CALLS {
            return Err(bad_reply("it has too many calls"));
        }
        let open = self.calls.iter().rposition(|call| index.is_none() || call.index == index);
        let open = open.filter(|open| !self.calls[*open].is_ended_by(id, name, &arguments));
        let call = match open {
            Some(open) => &mut self.calls[open],
            None => self.calls.push_mut(PartialCall { index, ..PartialCall::default() }),
        };
        for (known, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if known.is_empty() {
                known.push_str(given);
            }
        }
        call.arguments.push_str(&arguments);
        if !extra.is_null() {
            call.extra = extra.clone();
        }
        Ok(())
    }
}

impl Assembly for Completion {
    fn add(&mut self, chunk: &Value) -> Result<(), ModelError> {
        for name in chunk.as_object().into_iter().flat_map(Map::keys) {
            let is_new =
                matches!(name.as_str(), "model" | "usage") || !self.members.contains_key(name);
            if is_new && name != "choices" {
                keep(&mut self.members, chunk, &[name]);
            }
        }
        let choice = match list(&chunk["choices"]) {
            [] => return Ok(()),
            [choice] if choice["index"].as_u64().is_none_or(|index| index == 0) => choice,
            _ => return Err(bad_reply("it has several choices")),
        };
        keep(&mut self.choice, choice, &["finish_reason", "native_finish_reason", "error"]);
        self.add_delta(&choice["delta"])
    }

    fn is_complete(&self) -> bool {
        self.choice.contains_key("finish_reason") || self.choice.contains_key("error")
    }

    fn into_body(mut self: Box<Self>) -> Value {
        let whole = |PartialCall { id, name, arguments, extra, .. }| {
            let mut call = json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } });
            if !extra.is_null() {
                call["extra_content"] = extra;
            }
            call
        };
        let words = Some(self.content).filter(|words| !words.is_empty() || self.calls.is_empty());
        self.message.insert("content".into(), words.into());
        if !self.calls.is_empty() {
            self.message.insert("tool_calls".into(), self.calls.into_iter().map(whole).collect());
        }
        self.members.insert("object".into(), "chat.completion".into());
        self.choice.insert("index".into(), 0.into());
        if !self.details.is_empty() {
            self.message.insert("reasoning_details".into(), self.details.into());
        }
        self.choice.insert("message".into(), self.message.into());
        self.members.insert("choices".into(), vec![self.choice].into());
        self.members.into()
    }
}
