//! Puts a history in the shape that every API demands: each call has an id of its own, sound
//! arguments and exactly one result straight after it, and signed reasoning is sent only after
//! the very text that it was signed under.

use std::borrow::Cow;
use std::collections::HashSet;

use remitrun_base::digest;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Dialect, Toolbox, is_reasoning};
use crate::{Api, Call, Message, NOTE, Reply, ToolResult, wire_name};

/// Providers refuse an empty message.
const NOTHING: &str = "(empty)";
/// The longest call id that every provider accepts.
const LONGEST_ID: usize = 40;

/// Whether a request sends back the signed reasoning that is still valid.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reasoning {
    Kept,
    Dropped,
}

#[derive(Serialize)]
pub(super) enum Entry<'a> {
    User(Cow<'a, str>),
    Assistant(Turn<'a>),
}

/// A reply as it is sent back, with the results of its calls.
#[derive(Serialize)]
pub(super) struct Turn<'a> {
    /// A turn that has calls may have no words.
    pub(super) words: Option<&'a str>,
    /// The reply in the provider's own form, if this model may be given it at this place.
    pub(super) blocks: Option<&'a [Value]>,
    /// Reasoning that this model gave as plain text. It is unsigned, so it stays valid.
    pub(super) plain_reasoning: Option<&'a str>,
    pub(super) exchanges: Vec<Exchange<'a>>,
    /// The reply was nothing but reasoning, which providers refuse to take back.
    pub(super) is_only_reasoning: bool,
}

/// A call and its result.
#[derive(Serialize)]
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

/// Who gave a reply, as the model that is now being asked sees it.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    ThisModel,
    Another,
    /// A script, or a version of Remit that did not record it.
    Unknown,
}

/// The messages of one request.
pub(super) struct History<'a> {
    pub(super) entries: Vec<Entry<'a>>,
    dialect: &'a Dialect,
    toolbox: &'a Toolbox,
    /// The instructions and the tools, which stand before the first entry.
    head: [&'a str; 2],
    /// The digest of the head and of this many entries. It is brought up to date only when signed
    /// reasoning needs it, and each entry is hashed once.
    hashed: Option<(String, usize)>,
    ids: HashSet<Cow<'a, str>>,
}

impl<'a> History<'a> {
    pub(super) fn new(
        dialect: &'a Dialect,
        toolbox: &'a Toolbox,
        head: [&'a str; 2],
        messages: &'a [Message],
        reasoning: Reasoning,
    ) -> Self {
        let restarts = |message| dialect.origin_of(message).is_some_and(|it| it.restarts_reasoning);
        let kept_from = match reasoning {
            Reasoning::Kept => messages.iter().rposition(restarts).unwrap_or(0),
            Reasoning::Dropped => messages.len(),
        };
        let entries = Vec::with_capacity(messages.len());
        let mut history =
            Self { entries, dialect, toolbox, head, hashed: None, ids: HashSet::new() };
        for (position, message) in messages.iter().enumerate() {
            match message {
                Message::User(text) if text.trim().is_empty() => {
                    history.entries.push(Entry::User(NOTHING.into()))
                }
                Message::User(text) => history.entries.push(Entry::User(text.into())),
                Message::Assistant(reply) if position < kept_from => {
                    history.add_reply(reply, Reasoning::Dropped)
                }
                Message::Assistant(reply) => history.add_reply(reply, Reasoning::Kept),
                Message::Results(results) => history.add_results(results),
            }
        }
        history
    }

    /// The digest of everything so far, to which the reasoning of the next reply is bound.
    pub(super) fn digest(&mut self) -> &str {
        let (digest, count) =
            self.hashed.get_or_insert_with(|| (digest_of(&self.dialect.identity, &self.head), 0));
        for entry in &self.entries[*count..] {
            *digest = digest_of(digest, entry);
        }
        *count = self.entries.len();
        digest
    }

    fn add_reply(&mut self, reply: &'a Reply, reasoning: Reasoning) {
        let author = match &reply.origin {
            Some(origin) if origin.model == self.dialect.identity => Author::ThisModel,
            Some(_) => Author::Another,
            None if reply.model.as_ref() == Some(&self.dialect.model) => Author::ThisModel,
            None => Author::Unknown,
        };
        let calls = if reply.cut_off { &[] } else { reply.calls.as_slice() };
        let said = [Some(reply.text.as_str()), reply.refusal.as_deref()];
        let said = said.into_iter().flatten().find(|words| !words.trim().is_empty());
        let is_only_reasoning = said.is_none()
            && calls.is_empty()
            && reply.blocks.as_ref().is_some_and(|blocks| {
                let is_empty = |item: &Value| is_reasoning(item) || item["type"] == "tool_use";
                blocks.api == Api::OpenaiChat || blocks.items.iter().all(is_empty)
            });
        let blocks = reply.blocks_for(self.dialect.api).filter(|_| !is_only_reasoning);
        let prefix = reply.origin.as_ref().and_then(|origin| origin.prefix.as_deref());
        let is_bound_here =
            reasoning == Reasoning::Kept && prefix.is_some_and(|prefix| prefix == self.digest());
        let turn = Turn {
            words: said.or(calls.is_empty().then_some(NOTHING)),
            blocks: blocks.filter(|_| is_bound_here),
            plain_reasoning: blocks
                .filter(|_| author != Author::Another)
                .and_then(|blocks| blocks.first()?["reasoning_content"].as_str()),
            exchanges: calls.iter().map(|call| self.exchange(call, author)).collect(),
            is_only_reasoning,
        };
        self.entries.push(Entry::Assistant(turn));
    }

    fn exchange(&mut self, call: &'a Call, author: Author) -> Exchange<'a> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        // Some models read the tool's name or a signature out of their own ids, so those go back
        // whatever their form. Another model's may break this provider's rules.
        let may_keep = match author {
            Author::ThisModel => true,
            Author::Another => false,
            Author::Unknown => call.id.len() <= LONGEST_ID && call.id.bytes().all(is_plain),
        };
        let mut id = Cow::Borrowed(if may_keep { call.id.as_str() } else { "" });
        let mut number = self.ids.len();
        while id.is_empty() || !self.ids.insert(id.clone()) {
            // Mistral takes nothing but nine letters and digits.
            id = format!("call{number:05}").into();
            number += 1;
        }
        Exchange {
            id,
            name: wire_name(&call.name),
            arguments: self.toolbox.wire_arguments(call),
            result: "This call was not run.",
            is_error: true,
        }
    }

    /// Results that answer no call, as after a reply that was cut off, are sent as a note.
    fn add_results(&mut self, results: &'a [ToolResult]) {
        let mut results = results.iter();
        if let Some(Entry::Assistant(turn)) = self.entries.last_mut() {
            for (exchange, result) in turn.exchanges.iter_mut().zip(&mut results) {
                (exchange.result, exchange.is_error) = (&result.content, result.is_error);
            }
        }
        let left: Vec<_> =
            results.map(|result| result.content.trim_start_matches(NOTE).trim_start()).collect();
        if !left.is_empty() {
            self.entries.push(Entry::User(format!("{NOTE} {}", left.join("\n")).into()));
        }
    }
}

fn digest_of(before: &str, next: &impl Serialize) -> String {
    digest::hex(serde_json::to_vec(&(before, next)).unwrap_or_default())
}
