//! Where a `grounded` value may come from: the user's words, and what back ends have said.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use super::{Memory, Progress};
use crate::json::leaves;
use crate::text::Index;

/// An index of the memory. It catches up with the memory before each search, so a conversation's
/// texts are read once however many values are looked for.
#[derive(Debug, Default)]
pub(super) struct Grounds {
    index: Index,
    progress: Progress,
    /// The entries of each source, which are forgotten when it is read again.
    entries: HashMap<String, [Range<usize>; 2]>,
}

impl Memory {
    /// Whether the user or a back end gave this value. `name` says what it is, such as `order_id`.
    pub(crate) fn grounds(&self, value: &Value, name: &str) -> bool {
        let mut grounds = self.grounds.open();
        let Grounds { index, progress, entries } = &mut *grounds;
        let news = progress.catch_up(self);
        index.add(news.words.iter());
        for id in news.sources {
            entries.remove(id).into_iter().flatten().for_each(|old| index.forget(old));
            let Some(source) = self.trusted(id) else { continue };
            let passages = source.document.iter().flat_map(|document| &document.passages);
            let added = [
                index.add_values(leaves(&source.record)),
                index.add(passages.map(|passage| &passage.text)),
            ];
            entries.insert(id.to_owned(), added);
        }
        index.has(value, name)
    }
}
