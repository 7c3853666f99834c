//! What a conversation's memory holds of where values came from.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::spelling;
use super::wording::{Wording, single_spaced};
use crate::json::{descendants, leaves, plain};
use crate::memory::{Memory, Progress};
use crate::text::{Amount, Index, Text, TokenKind, amount_of};
use crate::{Contract, Tool};

/// For the spelling of each value that a trusted path has held, those paths, as `TOOL PATH`.
pub(crate) type TrustedValues = IndexMap<String, Vec<String>>;

/// Indexes of the memory. Each catches up with it when it is next needed, so no text is read twice.
#[derive(Debug, Default)]
pub(crate) struct Indexes {
    user: UsersWords,
    /// How many of the user's messages, and how many of the writes, have been taken in.
    messages: usize,
    writes: usize,
    /// The spellings of the values that the model has sent to a back end to be stored.
    written: HashSet<String>,
    /// The texts of the sources, with the id of each text's source.
    read: Wording,
    read_from: Vec<String>,
    progress: Progress,
}

#[derive(Debug, Default)]
struct UsersWords {
    wording: Wording,
    /// Dates and times have many spellings, so these are compared by meaning.
    moments: Index,
    amounts: HashSet<Amount>,
}

impl UsersWords {
    fn add(&mut self, message: &str) {
        let message = single_spaced(message);
        let (text, mut units) = (Text::new(&message), Vec::new());
        for token in text.tokens() {
            match token.kind {
                TokenKind::Word | TokenKind::Mark(_) => continue,
                TokenKind::Day(_) | TokenKind::Clock(_) => {
                    self.moments.add(std::iter::once(token.spelt));
                }
                _ => self.amounts.extend(token.amount()),
            }
            units.push(token.place);
        }
        self.wording.add(message, units);
    }
}

impl Memory {
    /// Whether the value stands whole in the user's own words. `name` says whether it is an amount.
    pub(super) fn user_said(&self, value: &Value, name: &str) -> bool {
        let (mut indexes, text) = (self.origins.open(), plain(value));
        let user = &mut self.heard_by(&mut indexes).user;
        let is_moment = || {
            let is_part = |kind| matches!(kind, TokenKind::Day(Some(_)) | TokenKind::Clock(_));
            text.len() <= 40
                && matches!(&Text::new(&text).tokens()[..], [only] if is_part(only.kind))
        };
        user.wording.find(&text).is_some()
            || (names_an_amount(name)
                && amount_of(value).is_some_and(|it| user.amounts.contains(&it)))
            || (is_moment() && user.moments.has(value, ""))
    }

    pub(super) fn user_linked(&self, spelling: &str) -> bool {
        self.heard_by(&mut self.origins.open()).user.wording.find_link(spelling).is_some()
    }

    fn heard_by<'i>(&self, indexes: &'i mut Indexes) -> &'i mut Indexes {
        let seen = std::mem::replace(&mut indexes.messages, self.words.len());
        for (turn, message) in self.words.iter().enumerate().skip(seen) {
            if self.hearsay.binary_search(&turn).is_err() {
                indexes.user.add(message);
            }
        }
        indexes
    }

    /// Whether a path that the contract still trusts has held a value with this spelling.
    pub(super) fn back_end_gave(&self, contract: &Contract, spelling: &str) -> bool {
        let is_trusted = |(tool, path): (&str, &str)| {
            let mut paths = contract.tools.get(tool).into_iter().flat_map(|it| &it.source.trusted);
            paths.any(|trusted| trusted.to_string() == path)
        };
        let givers = self.trusted_values.get(spelling).into_iter().flatten();
        givers.filter_map(|giver| giver.split_once(' ')).any(is_trusted)
    }

    /// Notes the values at the trusted paths of a result's records, apart from those that the model put there.
    pub(crate) fn take_trusted(&mut self, tool: &Tool, arguments: &Value, records: &[Value]) {
        if tool.source.trusted.is_empty() {
            return;
        }
        let mut echoes = Wording::default();
        for text in models_own(tool, arguments) {
            echoes.add(single_spaced(&text.to_ascii_lowercase()), Vec::new());
        }
        let mut indexes = self.origins.open();
        let seen = std::mem::replace(&mut indexes.writes, self.writes.len());
        let unsettled = self.unsettled.values().map(|it| &it.write);
        for write in self.writes.iter().skip(seen).chain(unsettled) {
            indexes.written.extend(leaves(&write.arguments).filter_map(folded));
        }
        for path in &tool.source.trusted {
            let giver = format!("{} {path}", tool.name);
            for value in records.iter().flat_map(|record| path.values_in(record)) {
                let is_echo = echoes.find(&plain(&value).to_ascii_lowercase()).is_some()
                    || folded(&value).is_some_and(|it| indexes.written.contains(&it));
                if let Some(spelling) = spelling::of_value(&value).filter(|_| !is_echo) {
                    let givers = self.trusted_values.entry(spelling).or_default();
                    if !givers.contains(&giver) {
                        givers.push(giver.clone());
                    }
                }
            }
        }
    }

    /// The latest source that held the value, and the words round it there.
    pub(super) fn holder_of(&self, value: &str) -> Option<(String, String)> {
        let mut indexes = self.origins.open();
        let Indexes { read, read_from, progress, .. } = &mut *indexes;
        for id in progress.catch_up(self).sources {
            let Some(source) = self.sources.get(id) else { continue };
            let passages = source.document.iter().flat_map(|it| &it.passages);
            let own = leaves(&source.record).filter(|leaf| !source.echoes.contains(leaf));
            for text in own
                .map(plain)
                .chain(keys_in(&source.record))
                .chain(passages.map(|it| it.text.clone()))
            {
                read.add(single_spaced(&text), Vec::new());
                read_from.push(id.to_owned());
            }
        }
        let found = read.find(value)?;
        Some((read_from[found.text].clone(), read.excerpt(&found)))
    }
}

/// A back end may change the case of a value, or trim it, before it hands it back.
fn folded(value: &Value) -> Option<String> {
    spelling::of_value(&plain(value).trim().to_ascii_lowercase().into())
}

fn models_own(tool: &Tool, arguments: &Value) -> Vec<String> {
    let given = arguments.as_object().into_iter().flatten();
    let given = given.filter(|(name, _)| !tool.bind.contains_key(*name));
    given.flat_map(|(_, value)| leaves(value).map(plain).chain(keys_in(value))).collect()
}

fn keys_in(value: &Value) -> impl Iterator<Item = String> {
    descendants(value).filter_map(Value::as_object).flat_map(|map| map.keys().cloned())
}

/// "$13" gives an amount of 13, and names no file.
fn names_an_amount(name: &str) -> bool {
    const WORDS: [&str; 10] =
        ["amount", "total", "price", "fee", "cost", "sum", "refund", "budget", "quantity", "count"];
    let name = name.to_ascii_lowercase();
    let is_id = name.trim_end_matches('s').ends_with("id") || name.contains("account");
    !is_id && WORDS.iter().any(|word| name.contains(word))
}
