//! What a conversation has established: the user's words, the sources read and the writes done.

mod aside;
mod cache;
mod grounds;
mod intake;

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use aside::WaitingWrite;
pub(crate) use cache::{Cache, Progress};
pub(crate) use intake::Intake;

use crate::Fate;
use crate::origin::{Indexes, TrustedValues};
use crate::vet::Vetted;

/// What one run hands on to the next of its conversation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The user's messages. The last one is the current run's.
    pub(crate) words: Vec<String>,
    pub(crate) sources: IndexMap<String, Source>,
    /// The writes that are known to have taken effect.
    pub(crate) writes: Vec<MadeWrite>,
    /// The writes that are under way or whose fate is unknown, by their keys.
    pub(crate) unsettled: IndexMap<String, Unsettled>,
    /// The writes of earlier runs that wait for an approver.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) waiting: Vec<WaitingWrite>,
    /// Whether the latest write that was proposed has not been made.
    pub(crate) latest_write_stands: bool,
    /// What the model has seen beside the sources: errors, notes, and records that have been replaced.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) heard: Vec<Value>,
    /// The amounts in each of the assistant's texts that passed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) said: Vec<String>,
    /// The places in `words` of the messages that another model wrote.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) hearsay: Vec<usize>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) trusted_values: TrustedValues,
    /// The spellings of the untraced values to which a person has said yes.
    #[serde(skip_serializing_if = "IndexSet::is_empty")]
    pub(crate) vouched: IndexSet<String>,
    /// The spellings of the links in a transcript's system messages.
    #[serde(skip)]
    pub(crate) instructed: IndexSet<String>,
    /// How many records each tool has given.
    counts: BTreeMap<String, u64>,
    /// The id of each source that has come in since the memory was loaded, for the caches.
    #[serde(skip)]
    arrivals: Vec<String>,
    #[serde(skip)]
    grounds: Cache<grounds::Grounds>,
    #[serde(skip)]
    pub(crate) known: Cache<crate::words::Known>,
    #[serde(skip)]
    pub(crate) origins: Cache<Indexes>,
}

impl Memory {
    /// The id of each source that has been read, oldest first.
    pub fn source_ids(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.sources.keys().map(String::as_str)
    }

    /// The keys of the writes whose fate is unknown. None of them may be repeated until it is resolved.
    pub fn unknown_writes(&self) -> Vec<String> {
        self.unsettled.iter().filter(|(_, it)| it.is_unknown).map(|(key, _)| key.clone()).collect()
    }

    /// Adds a write of unknown fate that was sent outside this conversation.
    pub fn add_unknown(&mut self, key: String, tool: String, arguments: Value) {
        let write = MadeWrite { tool, arguments, original: Value::Null, result: Value::Null };
        let unknown = Unsettled { write, proposed: Value::Null, is_unknown: true };
        self.unsettled.entry(key).or_insert(unknown);
    }

    /// Takes what has been found out about the write with this key.
    pub fn resolve(&mut self, key: &str, fate: &Fate) {
        match fate {
            Fate::Done(_) => {
                self.writes.extend(self.unsettled.shift_remove(key).map(|it| it.write))
            }
            Fate::Failed(_) => drop(self.unsettled.shift_remove(key)),
            Fate::Unknown(_) => {}
        }
    }

    /// The number of the current run within the conversation, from 1.
    pub(crate) fn turn(&self) -> usize {
        self.words.len()
    }

    /// The source with this id, unless the model shaped it.
    pub(crate) fn trusted(&self, id: &str) -> Option<&Source> {
        self.sources.get(id).filter(|source| source.trust == Trust::BackEnd)
    }

    pub(crate) fn each_trusted(&self) -> impl Iterator<Item = (&String, &Source)> {
        self.sources.iter().filter(|(_, source)| source.trust == Trust::BackEnd)
    }

    /// The writes that took effect, then those that may have. The rules count both.
    pub(crate) fn made_writes(&self) -> impl Iterator<Item = &MadeWrite> {
        self.writes.iter().chain(self.unsettled.values().map(|it| &it.write))
    }

    /// Keeps a source, in place of any that has its id.
    fn keep(&mut self, contract: &crate::Contract, id: &str, source: Source) {
        self.arrivals.push(id.to_owned());
        let old = self.sources.insert(id.to_owned(), source).map(|old| old.record);
        // A text may say what a value was before a write changed it.
        let has_changed = |old: &Value| self.sources.get(id).is_some_and(|new| new.record != *old);
        self.heard.extend(old.filter(|old| contract.checks_words() && has_changed(old)));
    }

    /// Notes that a write has altered a source, or may have.
    pub(crate) fn alter(&mut self, id: &str) {
        if let Some(source) = self.sources.get_mut(id) {
            source.altered = true;
        }
    }
}

/// A record or a document that a tool returned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Source {
    pub(crate) call: Sent,
    /// The record. For a document, its title, `about` and `facts`.
    pub(crate) record: Value,
    pub(crate) document: Option<Excerpts>,
    pub(crate) trust: Trust,
    /// Null where the record lacks the path.
    pub(crate) about: Map<String, Value>,
    /// False when the record's own `current` path is.
    pub(crate) in_force: bool,
    pub(crate) altered: bool,
    pub(crate) updated: Option<String>,
    pub(crate) owner: Option<String>,
    pub(crate) turn: usize,
    pub(crate) read_at: Timestamp,
    /// The last call with effect `read` that gave it.
    pub(crate) last_read: Option<Sent>,
    /// The model's own values in the call. Where the record only repeats one, that grounds nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) echoes: Vec<Value>,
}

impl Source {
    /// What it says beside its record: its passages, its date, and its id unless Remit made that up.
    pub(crate) fn texts<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a str> {
        let passages = self.document.iter().flat_map(|document| &document.passages);
        let texts = passages.flat_map(|passage| passage.heading.iter().chain([&passage.text]));
        let id = (!self.has_made_up_id(id)).then_some(id);
        texts.chain(&self.updated).map(String::as_str).chain(id)
    }

    pub(crate) fn has_made_up_id(&self, id: &str) -> bool {
        id.strip_prefix(&self.call.tool).is_some_and(|rest| rest.starts_with('#'))
    }
}

/// Who decided what a source says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Trust {
    BackEnd,
    /// The result of a query or a calculator.
    Model,
    /// An evaluation of rules under a view or resolutions that the model chose.
    Hypothetical,
}

/// The parts of a document that the model was shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Excerpts {
    pub(crate) collection: String,
    pub(crate) digest: Option<String>,
    pub(crate) passages: Vec<Passage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Passage {
    pub(crate) text: String,
    /// Its first character in the document's text.
    #[serde(default)]
    pub(crate) start: usize,
    pub(crate) heading: Option<String>,
    pub(crate) page: Option<u32>,
}

/// A call as the back end got it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub(crate) tool: String,
    pub(crate) arguments: Value,
}

/// A write that took effect or may have, as the rules see it in `ctx.actions`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MadeWrite {
    pub(crate) tool: String,
    pub(crate) arguments: Value,
    pub(crate) original: Value,
    pub(crate) result: Value,
}

/// A write that may yet turn out to have failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Unsettled {
    pub(crate) write: MadeWrite,
    /// Its arguments before the rules computed theirs.
    pub(crate) proposed: Value,
    /// False while it is only under way.
    pub(crate) is_unknown: bool,
}

impl Unsettled {
    pub(crate) fn under_way(tool: &str, call: &Vetted) -> Self {
        Self {
            write: MadeWrite::new(tool, call),
            proposed: call.proposed.clone(),
            is_unknown: false,
        }
    }
}

impl MadeWrite {
    /// A write whose result is not known.
    pub(crate) fn new(tool: &str, call: &Vetted) -> Self {
        let (arguments, original) = (call.arguments.clone(), call.original.clone());
        Self { tool: tool.to_owned(), arguments, original, result: Value::Null }
    }
}
