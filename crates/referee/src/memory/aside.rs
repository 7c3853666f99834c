//! What passes between a conversation and a run of it that waits for an approver.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{MadeWrite, Memory, Unsettled};

/// A write that an earlier run will make, if it is approved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WaitingWrite {
    pub(crate) run: String,
    pub(crate) tool: String,
    pub(crate) proposed: Value,
    pub(crate) arguments: Value,
}

impl Memory {
    /// Takes in the writes that only the other memory has, which shares its start with this one.
    /// No run of the other may be under way.
    pub fn take_writes_of(&mut self, other: &Self) {
        let before = self.writes.len() + self.unsettled.len();
        let spelt = |write: &MadeWrite| json!(write).to_string();
        let mut known = HashMap::<_, usize>::new();
        self.writes.iter().for_each(|write| *known.entry(spelt(write)).or_default() += 1);
        for write in &other.writes {
            match known.get_mut(&spelt(write)) {
                Some(count @ 1..) => *count -= 1,
                _ => self.writes.push(write.clone()),
            }
        }
        for (key, write) in &other.unsettled {
            let unknown = || Unsettled { is_unknown: true, ..write.clone() };
            self.unsettled.entry(key.clone()).or_insert_with(unknown);
        }
        if self.writes.len() + self.unsettled.len() == before {
            return;
        }
        self.latest_write_stands = other.latest_write_stands;
        for (id, ours) in &mut self.sources {
            let theirs = other.sources.get(id).filter(|theirs| !theirs.has_made_up_id(id));
            ours.altered |= theirs.is_some_and(|it| it.altered || it.record != ours.record);
        }
    }

    /// Notes that this run waits no longer, so that its writes may be proposed again.
    pub fn stop_waiting_for(&mut self, run: &str) {
        self.waiting.retain(|write| write.run != run);
    }
}
