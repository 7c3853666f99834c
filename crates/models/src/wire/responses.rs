//! OpenAI's Responses API, with nothing stored at the provider.

pub(super) mod reply;
pub(crate) mod request;

use std::collections::HashMap;

use serde_json::Value;

use super::decode::{Assembly, add_call, bad_reply};
use super::history::{Entry, Exchange, Turn};
use super::{Out, list, text};
use crate::message::Blocks;
use crate::{Api, ModelError, Reply};

pub(super) fn write(out: &mut Out, system: &str, history: &[Entry<'_>]) {
    if !system.is_empty() {
        out.member("instructions").json(system);
    }
    out.member("input").raw("[");
    for entry in history {
        match entry {
            Entry::User(words) => {
                out.item().raw(r#"{"role":"user","content":"#).json(words).raw("}");
            }
            Entry::Assistant(turn) if turn.is_only_reasoning => {}
            Entry::Assistant(turn) => {
                write_reply(out, turn);
                for exchange in &turn.exchanges {
                    out.item()
                        .raw(r#"{"type":"function_call_output","call_id":"#)
                        .json(&exchange.id);
                    out.member("output").json(exchange.result).raw("}");
                }
            }
        }
    }
    out.raw("]");
}

fn write_reply(out: &mut Out, turn: &Turn<'_>) {
    let mut unwritten = turn.exchanges.iter();
    if let Some(items) = turn.blocks {
        for item in items {
            if item["type"] != "function_call" {
                out.item().json(item);
            } else if let Some(exchange) = unwritten.next() {
                write_call(out, exchange, item["id"].as_str());
            }
        }
    } else if let Some(words) = turn.words {
        out.item().raw(r#"{"type":"message","role":"assistant","content":"#).json(words).raw("}");
    }
    unwritten.for_each(|exchange| write_call(out, exchange, None));
}

/// `item` is the id that ties a call to the reasoning before it.
fn write_call(out: &mut Out, exchange: &Exchange<'_>, item: Option<&str>) {
    out.item().raw(r#"{"type":"function_call","call_id":"#).json(&exchange.id);
    if let Some(item) = item {
        out.member("id").json(item);
    }
    out.member("name").json(&exchange.name);
    out.member("arguments").json(&exchange.arguments_text()).raw("}");
}

pub(super) fn read(body: &Value) -> Result<Reply, ModelError> {
    if body["status"] == "failed" {
        return Err(ModelError::inside_reply(&Value::Null));
    }
    if !body["output"].is_array() {
        return Err(bad_reply("it has no `output`"));
    }
    let mut items: Vec<_> = list(&body["output"]).iter().collect();
    let is_unfinished = |part: &Value| part["status"].as_str().is_some_and(|is| is != "completed");
    let is_cut_call = |item: &Value| item["type"] == "function_call" && is_unfinished(item);
    let mut reply = Reply {
        cut_off: is_unfinished(body) || items.iter().copied().any(is_cut_call),
        refusal: (body["incomplete_details"]["reason"] == "content_filter").then(String::new),
        stop: body["status"].as_str().map(str::to_owned),
        ..Reply::default()
    };
    for item in &items {
        match text(&item["type"]) {
            "function_call" => {
                add_call(&mut reply, &item["call_id"], &item["name"], &item["arguments"])
            }
            "message" => list(&item["content"]).iter().for_each(|part| match text(&part["type"]) {
                "output_text" => reply.text.push_str(text(&part["text"])),
                "refusal" => reply.refusal.get_or_insert_default().push_str(text(&part["refusal"])),
                _ => {}
            }),
            _ => {}
        }
    }
    // Reasoning is refused without the item that followed it.
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    let is_plain = |item: &Value| {
        matches!(text(&item["type"]), "message" | "function_call") && item["phase"].is_null()
    };
    if !items.iter().copied().all(is_plain) {
        let items = items.into_iter().cloned().collect();
        reply.blocks = Some(Blocks { api: Api::OpenaiResponses, items });
    }
    Ok(reply)
}

/// A response as its events arrive.
#[derive(Default)]
pub(super) struct Response {
    done: Vec<Value>,
    last: Option<Value>,
}

impl Assembly for Response {
    fn add(&mut self, event: &Value) -> Result<(), ModelError> {
        match text(&event["type"]) {
            "response.output_item.done" => self.done.push(event["item"].clone()),
            "response.completed" | "response.incomplete" => {
                self.last = Some(event["response"].clone())
            }
            "response.failed" => {
                return Err(ModelError::inside_reply(&event["response"]));
            }
            _ => {}
        }
        Ok(())
    }

    fn is_complete(&self) -> bool {
        self.last.is_some()
    }

    fn into_body(self: Box<Self>) -> Value {
        let mut body = self.last.unwrap_or_default();
        let output = body.get_mut("output").and_then(Value::as_array_mut);
        let mut items = output.map(std::mem::take).unwrap_or_default();
        if items.is_empty() {
            items = self.done;
        } else {
            let signed = self.done.into_iter().filter(|done| done["encrypted_content"].is_string());
            let mut signed: HashMap<_, _> =
                signed.map(|done| (done["id"].to_string(), done)).collect();
            for item in &mut items {
                if let Some(done) = signed.remove(&item["id"].to_string()) {
                    *item = done;
                }
            }
        }
        if let Some(members) = body.as_object_mut() {
            members.insert("output".into(), items.into());
        }
        body
    }
}
