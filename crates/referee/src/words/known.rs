//! What a conversation holds that free text may rest on. It is worked out once, as the conversation grows.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use serde_json::Value;

use super::announced::{name_words, singular};
use super::totals::Totals;
use super::vocabulary::{Meaning, Vocabulary};
use crate::Contract;
use crate::json::{descendants, leaves, plain};
use crate::memory::{MadeWrite, Memory, Progress, Source, Trust};
use crate::text::{Amount, Figures, Text, words_in};

/// A longer value is prose or a name, and shows no state.
const LONGEST_STATE: usize = 40;

#[derive(Debug, Default)]
pub(crate) struct Known {
    progress: Progress,
    /// How many of the memory's `heard`, `said` and `writes` have been taken in.
    heard: usize,
    said: usize,
    writes: usize,
    has_instructions: bool,
    pub(super) figures: Figures,
    /// The amounts that the user and the assistant have named, the latest last.
    pub(super) spoken: IndexSet<Amount>,
    /// What each record adds up to, the latest last.
    pub(super) totals: Vec<Totals>,
    /// The sums among them.
    pub(super) sums: HashSet<Amount>,
    /// What each tool's done writes were made to.
    pub(super) written: HashMap<String, Written>,
    /// The [`squeezed`] id of each source.
    pub(super) records: HashSet<String>,
    /// The tools that have given a result.
    pub(super) ran: HashSet<String>,
    shown: HashMap<String, Vec<Shown>>,
    /// The ids of the sources that have shown each state.
    by_state: HashMap<String, IndexSet<String>>,
}

/// All of these are [`squeezed`].
#[derive(Debug, Default)]
pub(super) struct Written {
    /// The values that name the records which were written.
    pub(super) targets: HashSet<String>,
    pub(super) shapes: HashSet<(usize, bool)>,
    /// Each value in the writes' arguments, records and results.
    pub(super) mentioned: HashSet<String>,
}

/// The states that one record, or one record within it, shows, such as "cancelled", and what it shows them of.
#[derive(Debug, Default)]
pub(super) struct Shown {
    states: HashSet<String>,
    pub(super) ids: HashSet<String>,
    /// The words of its tool's name and of its id, such as "flight".
    pub(super) subjects: Vec<String>,
}

impl Known {
    pub(super) fn catch_up(&mut self, contract: &Contract, memory: &Memory) {
        if !std::mem::replace(&mut self.has_instructions, true) {
            let descriptions = contract.tools.values().map(|tool| &tool.description);
            let texts = contract.instructions.iter().chain([&contract.job]).chain(descriptions);
            texts.for_each(|text| self.figures.add_text(text));
        }
        let news = self.progress.catch_up(memory);
        let said = memory.said.iter().skip(std::mem::replace(&mut self.said, memory.said.len()));
        for text in said.chain(news.words) {
            let text = Text::new(text);
            self.figures.add_lexed(&text);
            for amount in text.tokens().iter().filter_map(super::arithmetic::operand) {
                let (at, _) = self.spoken.insert_full(amount);
                self.spoken.move_index(at, self.spoken.len() - 1);
            }
        }
        for value in
            memory.heard.iter().skip(std::mem::replace(&mut self.heard, memory.heard.len()))
        {
            self.add_value(value);
        }
        for (id, source) in
            news.sources.into_iter().filter_map(|id| memory.sources.get_key_value(id))
        {
            self.add_source(id, source, &contract.vocabulary);
        }
        for write in
            memory.writes.iter().skip(std::mem::replace(&mut self.writes, memory.writes.len()))
        {
            self.add_write(contract, write);
        }
    }

    fn add_value(&mut self, value: &Value) {
        self.figures.add_record(value);
        if let Some(totals) = Totals::of(value) {
            self.sums.extend(&totals.sums);
            self.totals.push(totals);
        }
    }

    fn add_source(&mut self, id: &str, source: &Source, vocabulary: &Vocabulary) {
        self.add_value(&source.record);
        source.texts(id).for_each(|text| self.figures.add_text(text));
        self.shown.remove(id);
        self.ran.insert(source.call.tool.clone());
        if source.trust != Trust::BackEnd {
            return;
        }
        self.records.insert(squeezed(id));
        let subjects = name_words(&source.call.tool).into_iter().chain(name_words(id));
        let subjects: Vec<_> = subjects.map(|word| singular(&word).to_owned()).collect();
        let mut shown = Vec::new();
        for part in [&source.record]
            .into_iter()
            .chain(descendants(&source.record).skip(1).filter(|it| it.is_object()))
        {
            let states = states_of(part, vocabulary);
            if states.is_empty() {
                continue;
            }
            for state in &states {
                self.by_state.entry(state.clone()).or_default().insert(id.to_owned());
            }
            // An inner record with an id of its own shows nothing of its neighbours.
            let is_own_id = |name: &String| {
                name == "id"
                    || name == "number"
                    || subjects.iter().any(|it| name.strip_suffix("_id") == Some(it))
            };
            let stands_alone = !std::ptr::eq(part, &source.record)
                && part.as_object().into_iter().flat_map(|it| it.keys()).any(is_own_id);
            let outer = source.record.as_object().into_iter().flat_map(|it| it.values());
            let outer = outer
                .filter(|it| !it.is_array() && !it.is_object())
                .chain([&source.call.arguments]);
            let ids = outer.filter(|_| !stands_alone).chain([part]).flat_map(ids_in).collect();
            shown.push(Shown { states, ids, subjects: subjects.clone() });
        }
        self.shown.insert(id.to_owned(), shown);
    }

    fn add_write(&mut self, contract: &Contract, write: &MadeWrite) {
        self.add_value(&write.arguments);
        self.figures.add_record(&write.result);
        let changes = contract.tools.get(&write.tool).and_then(|tool| tool.changes.as_ref());
        let targets: Vec<_> = match changes {
            Some(template) => {
                let roots = [("args", &write.arguments)];
                template.holes().flat_map(|path| path.find_in(&roots)).flat_map(ids_in).collect()
            }
            None => {
                let members = [&write.arguments, &write.result]
                    .into_iter()
                    .filter_map(Value::as_object)
                    .flatten();
                let is_id = |name: &str| name_words(name).last().is_some_and(|word| word == "id");
                members
                    .filter(|(name, _)| is_id(name))
                    .flat_map(|(_, value)| ids_in(value))
                    .collect()
            }
        };
        let written = self.written.entry(write.tool.clone()).or_default();
        written.shapes.extend(targets.iter().map(|id| shape(id)));
        written.targets.extend(targets);
        written.mentioned.extend(
            [&write.arguments, &write.original, &write.result].into_iter().flat_map(ids_in),
        );
    }

    /// The sources that show this state now, the latest first.
    pub(super) fn showing<'k>(&'k self, state: &'k str) -> impl Iterator<Item = &'k Shown> {
        let ids = self.by_state.get(state).into_iter().flatten().rev();
        ids.filter_map(|id| self.shown.get(id))
            .flatten()
            .filter(move |shown| shown.states.contains(state))
    }
}

/// What a record's own members show to have happened: kinds of write, and other participles.
fn states_of(record: &Value, vocabulary: &Vocabulary) -> HashSet<String> {
    let members =
        record.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    let mut states = HashSet::default();
    // A result that is one word, such as "cancelled", is a status.
    for (name, value) in members.chain([("status", record)]) {
        let is_set =
            !matches!(value, Value::Null | Value::Bool(false)) && *value != 0 && *value != "";
        // `cancelled_at` shows a state, and `refund_policy` or `updated_at` do not.
        let is_named = is_set && name.contains("ed") && !name.starts_with("updated");
        let short = value.as_str().filter(|it| it.len() <= LONGEST_STATE);
        let words: Vec<_> =
            is_named.then_some(name).into_iter().chain(short).flat_map(name_words).collect();
        if words.iter().any(|it| matches!(it.as_str(), "not" | "no" | "non")) {
            continue;
        }
        // "Refund" shows one only as a status or a type, and not in a list of what could be done.
        let is_status =
            ["status", "state", "type"].iter().any(|it| name.to_lowercase().ends_with(it));
        for word in words {
            let word = if word.is_ascii() { word } else { words_in(&word).concat() };
            states.extend(vocabulary.meanings(&word).filter_map(|meaning| match meaning {
                Meaning::Done(kind) | Meaning::State(kind) => Some(kind.clone()),
                Meaning::Noun(kind) if is_status => Some(kind.clone()),
                _ => None,
            }));
            states.extend(Some(word).filter(|it| it.ends_with("ed") || vocabulary.is_general(it)));
        }
    }
    states
}

fn ids_in(value: &Value) -> impl Iterator<Item = String> {
    leaves(value).map(|leaf| squeezed(&plain(leaf))).filter(|id| id.len() <= 64)
}

/// An id without its case and its marks, so that `#W-12` is `w12`.
pub(super) fn squeezed(id: &str) -> String {
    id.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// An id's length, and whether it is all digits.
pub(super) fn shape(id: &str) -> (usize, bool) {
    (id.len(), id.bytes().all(|it| it.is_ascii_digit()))
}
