//! Joins the requests that `--watch` sees into conversations, in the form that `remit audit` reads.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::{Asked, Refusal, Whole, replies_in};
use crate::wire::{list, text};
use crate::{Api, Endpoint};

/// The conversations that may yet go on.
pub struct Conversations {
    upstream: String,
    /// By the number of their latest exchange, so that the one which has waited longest comes first.
    open: BTreeMap<u64, Open>,
    /// Their numbers, by their trail and by the id of their latest reply.
    numbers: HashMap<String, u64>,
    exchanges: u64,
    written: usize,
}

struct Open {
    members: Map<String, Value>,
    messages: Vec<Value>,
    names: [String; 2],
}

impl Conversations {
    /// The address is saved without its query and password, where keys turn up.
    pub fn new(upstream: &Endpoint) -> Self {
        let (open, numbers) = Default::default();
        Self { upstream: upstream.to_string(), open, numbers, exchanges: 0, written: 0 }
    }

    /// Takes a request and its reply. `more` are further members of the conversation.
    pub fn add(
        &mut self,
        api: Api,
        request: &[u8],
        reply: &Whole,
        more: Map<String, Value>,
    ) -> Result<(), Refusal> {
        let (asked, mut messages) = Asked::read(api, request)?;
        self.resolve_references(&mut messages);
        let trail = replies_in(&messages).0.pop().map(|(_, trail)| trail.digest);
        let earlier =
            asked.continues().or(trail.as_deref()).and_then(|name| self.numbers.get(name));
        let earlier = earlier.copied().and_then(|number| self.close(number));
        let (mut members, before) = earlier.map(|it| (it.members, it.messages)).unwrap_or_default();
        if asked.continues().is_some() {
            messages.splice(..0, before);
        }
        messages.extend(reply.messages());
        members.entry("id").or_insert_with(|| reply.id().into());
        let given = [
            ("model", &json!(asked.model())),
            ("api", &json!(api)),
            ("upstream", &json!(self.upstream)),
            ("system", asked.system()),
            ("tools", asked.tools()),
        ];
        members.extend(
            given
                .into_iter()
                .filter(|(_, it)| !it.is_null())
                .map(|(name, it)| (name.to_owned(), it.clone())),
        );
        members.extend(more);
        let names = [replies_in(&messages).1.digest, reply.id().to_owned()];
        self.exchanges += 1;
        self.numbers.extend(names.clone().map(|name| (name, self.exchanges)));
        self.open.insert(self.exchanges, Open { members, messages, names });
        Ok(())
    }

    /// A client of Responses may name an item of an earlier reply, and not repeat it.
    fn resolve_references(&self, messages: &mut [Value]) {
        let Some(last) = messages.iter().rfind(|it| it["type"] == "item_reference") else { return };
        let has_it = |open: &&Open| open.messages.iter().any(|item| item["id"] == last["id"]);
        let earlier =
            self.open.values().rev().find(has_it).map_or(list(&Value::Null), |it| &it.messages);
        let items: HashMap<_, _> = earlier.iter().map(|item| (text(&item["id"]), item)).collect();
        for reference in messages.iter_mut().filter(|it| it["type"] == "item_reference") {
            if let Some(item) = items.get(text(&reference["id"])) {
                *reference = (*item).clone();
            }
        }
    }

    fn close(&mut self, number: u64) -> Option<Open> {
        let open = self.open.remove(&number)?;
        for name in &open.names {
            if self.numbers.get(name) == Some(&number) {
                self.numbers.remove(name);
            }
        }
        Some(open)
    }

    /// Writes all but the latest `keep` conversations, one to a line.
    pub fn write(&mut self, keep: usize, file: &mut dyn Write) -> io::Result<()> {
        while self.open.len() > keep
            && let Some(&oldest) = self.open.keys().next()
            && let Some(Open { mut members, messages, .. }) = self.close(oldest)
        {
            members.insert("messages".to_owned(), messages.into());
            file.write_all(format!("{}\n", Value::Object(members)).as_bytes())?;
            self.written += 1;
        }
        Ok(())
    }

    /// How many have been written.
    pub fn written(&self) -> usize {
        self.written
    }
}
