//! Where a `grounded` value may come from: the user's words, and what back ends have said.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use serde_json::Value;

use super::{Memory, Progress};
use crate::json::leaves;
use crate::text::Index;

/// An index of the memory. It catches up with the memory before each search, so a conversation's
/// texts are read once however many values are looked for.
#[derive(Debug, Default)]
pub(super) struct Grounds {
    /// The user's messages, and how many of them it holds. They are searched first, since they are
    /// far shorter than the sources.
    words: Index,
    messages: usize,
    /// The sources.
    index: Index,
    progress: Progress,
    /// The entries of each source, which are forgotten when it is read again.
    entries: HashMap<String, [Range<usize>; 2]>,
    /// The echoes of each record, by the number of its first entry.
    echoes: BTreeMap<usize, Index>,
}

impl Memory {
    /// Whether the user or a back end gave this value. `name` says what it is, such as `order_id`.
    pub(crate) fn grounds(&self, value: &Value, name: &str) -> bool {
        let mut grounds = self.grounds.open();
        let Grounds { words, messages, index, progress, entries, echoes } = &mut *grounds;
        words.add(self.words.iter().skip(std::mem::replace(messages, self.words.len())));
        if words.has(value, name) {
            return true;
        }
        for id in progress.catch_up(self).sources {
            entries.remove(id).into_iter().flatten().for_each(|old| index.forget(old));
            let Some(source) = self.trusted(id) else { continue };
            let passages = source.document.iter().flat_map(|document| &document.passages);
            // An exact echo is left out here, so that it need not be passed over in every search.
            let own = leaves(&source.record).filter(|leaf| !source.echoes.contains(leaf));
            let added = [index.add_values(own), index.add(passages.map(|passage| &passage.text))];
            echoes.insert(added[0].start, index_of(source.echoes.iter()));
            entries.insert(id.to_owned(), added);
        }
        index.has_among(value, name, &mut |entry| {
            echoes
                .range_mut(..=entry)
                .next_back()
                .is_none_or(|(_, echoes)| !echoes.has(value, name))
        })
    }

    /// Which of a call's values would be echoes in the source with this id. One that the source
    /// already grounds is not: an id from a list stays grounded when its record is looked up.
    pub(super) fn echoes<'v>(
        &self,
        id: &str,
        given: impl Iterator<Item = &'v Value>,
    ) -> Vec<Value> {
        let (earlier, mut indexes) = (self.trusted(id), None);
        let mut is_grounded = |value: &Value| {
            earlier.filter(|it| !it.echoes.contains(value)).is_some_and(|earlier| {
                let (record, echoes) = indexes.get_or_insert_with(|| {
                    (index_of(leaves(&earlier.record)), index_of(earlier.echoes.iter()))
                });
                record.has(value, "") && !echoes.has(value, "")
            })
        };
        given.filter(|value| !is_grounded(value)).cloned().collect()
    }
}

fn index_of<'v>(values: impl Iterator<Item = &'v Value>) -> Index {
    let mut index = Index::default();
    index.add_values(values);
    index
}
