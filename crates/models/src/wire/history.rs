//! Puts a history in the shape that every API demands: each call has an id of its own, sound
//! arguments and exactly one result straight after it.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::{Call, Message, NOTE, Reply, ToolResult, wire_name};

/// Providers refuse an empty message.
const NOTHING: &str = "(empty)";
const LONGEST_ID: usize = 40;

pub(super) enum Entry<'a> {
    User(Cow<'a, str>),
    Assistant(&'a Reply, Vec<Exchange<'a>>),
}

/// A call and its result.
pub(super) struct Exchange<'a> {
    pub(super) id: Cow<'a, str>,
    pub(super) name: Cow<'a, str>,
    pub(super) arguments: Cow<'a, Map<String, Value>>,
    pub(super) result: &'a str,
    pub(super) is_error: bool,
}

impl Exchange<'_> {
    /// The arguments as the text that OpenAI's APIs carry.
    pub(super) fn arguments_text(&self) -> String {
        serde_json::to_string(&self.arguments).unwrap_or_default()
    }
}

pub(super) fn entries(messages: &[Message]) -> Vec<Entry<'_>> {
    let mut entries = Vec::with_capacity(messages.len());
    let mut ids = HashSet::new();
    for message in messages {
        match message {
            Message::User(text) if text.trim().is_empty() => {
                entries.push(Entry::User(NOTHING.into()))
            }
            Message::User(text) => entries.push(Entry::User(text.into())),
            Message::Assistant(reply) => {
                let calls = if reply.cut_off { &[] } else { reply.calls.as_slice() };
                let exchanges = calls.iter().map(|call| exchange(call, &mut ids)).collect();
                entries.push(Entry::Assistant(reply, exchanges));
            }
            Message::Results(results) => add_results(&mut entries, results),
        }
    }
    entries
}

fn exchange<'a>(call: &'a Call, ids: &mut HashSet<Cow<'a, str>>) -> Exchange<'a> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let is_fit = |id: &str| (1..=LONGEST_ID).contains(&id.len()) && id.bytes().all(is_plain);
    let mut id = Cow::Borrowed(call.id.as_str());
    let mut number = ids.len();
    while !is_fit(&id) || !ids.insert(id.clone()) {
        // Nine letters and digits, which is all that Mistral takes.
        id = format!("call{number:05}").into();
        number += 1;
    }
    Exchange {
        id,
        name: wire_name(&call.name),
        arguments: call.arguments.object().map(Cow::Borrowed).unwrap_or_default(),
        result: "This call was not run.",
        is_error: true,
    }
}

fn add_results<'a>(entries: &mut Vec<Entry<'a>>, results: &'a [ToolResult]) {
    let mut results = results.iter();
    if let Some(Entry::Assistant(_, exchanges)) = entries.last_mut() {
        for (exchange, result) in exchanges.iter_mut().zip(&mut results) {
            (exchange.result, exchange.is_error) = (&result.content, result.is_error);
        }
    }
    let left: Vec<_> =
        results.map(|result| result.content.trim_start_matches(NOTE).trim_start()).collect();
    if !left.is_empty() {
        entries.push(Entry::User(format!("{NOTE} {}", left.join("\n")).into()));
    }
}

/// The words to send back for a reply. One that has calls may have none.
pub(super) fn words<'a>(reply: &'a Reply, exchanges: &[Exchange<'_>]) -> Option<&'a str> {
    let said = [Some(reply.text.as_str()), reply.refusal.as_deref()];
    let said = said.into_iter().flatten().find(|words| !words.trim().is_empty());
    said.or(exchanges.is_empty().then_some(NOTHING))
}
