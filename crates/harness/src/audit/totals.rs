//! Sums an audit up, in memory that does not grow with it.

use std::collections::BTreeMap;

use remitrun_models::recorded::id_text;
use remitrun_runtime::Verdict;

use super::{Audited, Happened, Judged};

/// A model may make up any number of names for tools. Past this many rows, they are counted together.
const MAX_ROWS: usize = 1000;

/// How many steps there were, and what was made of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// All of them.
    pub steps: u64,
    /// Those that would have been rejected.
    pub rejected: u64,
    /// The rejected ones that in fact succeeded.
    pub done: u64,
    /// Those that would have waited for a person.
    pub awaiting: u64,
    /// Those with a check that could not be made.
    pub unchecked: u64,
}

impl Count {
    fn add(&mut self, step: &Judged) {
        self.steps += 1;
        self.rejected += u64::from(step.verdict == Verdict::Rejected);
        self.done += u64::from(slipped_through(step));
        self.awaiting += u64::from(step.verdict == Verdict::Awaiting);
        self.unchecked += u64::from(!step.unchecked.is_empty());
    }
}

/// A conversation with rejected steps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Worst {
    /// Its id.
    pub id: String,
    /// Its line in the file.
    pub line: usize,
    /// Its steps, counted.
    pub count: Count,
    /// Its first rejected step that succeeded, or else its first rejected one.
    pub step: Judged,
}

/// The totals of an audit.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Totals {
    /// How many conversations were judged.
    pub conversations: u64,
    /// How many of them had a rejected step.
    pub with_rejections: u64,
    /// Every step.
    pub all: Count,
    /// The steps of each tool.
    pub tools: BTreeMap<String, Count>,
    /// The rejected steps by tool, code, and the code of a rule's finding or else empty text.
    pub codes: BTreeMap<(String, String, String), Count>,
    /// Those with the most rejected steps that succeeded, the worst first.
    pub worst: Vec<Worst>,
    keep: usize,
}

impl Totals {
    /// Totals that keep this many of the worst conversations.
    pub fn keeping(worst: usize) -> Self {
        Self { keep: worst, ..Self::default() }
    }

    /// Counts the conversation on this line.
    pub fn add(&mut self, line: usize, audited: &Audited) {
        let mut count = Count::default();
        for step in &audited.steps {
            count.add(step);
            self.add_step(step);
        }
        self.conversations += 1;
        let mut rejected = audited.steps.iter().filter(|step| step.verdict == Verdict::Rejected);
        let Some(step) = rejected.clone().find(|step| slipped_through(step)).or(rejected.next())
        else {
            return;
        };
        self.with_rejections += 1;
        let rank = |count: &Count| (count.done, count.rejected);
        let place = self.worst.partition_point(|other| rank(&other.count) >= rank(&count));
        if place < self.keep {
            self.worst
                .insert(place, Worst { id: id_text(&audited.id), line, count, step: step.clone() });
            self.worst.truncate(self.keep);
        }
    }

    fn add_step(&mut self, step: &Judged) {
        let has_room = self.tools.len() < MAX_ROWS || self.tools.contains_key(&step.tool);
        let tool = if has_room { step.tool.as_str() } else { "(other)" };
        self.all.add(step);
        self.tools.entry(tool.to_owned()).or_default().add(step);
        let mut findings: Vec<_> = step.blocking().map(|finding| finding.code.as_str()).collect();
        findings.dedup();
        if findings.is_empty() {
            findings.push("");
        }
        for code in &step.codes {
            for finding in &findings {
                self.codes
                    .entry((tool.to_owned(), code.clone(), (*finding).to_owned()))
                    .or_default()
                    .add(step);
            }
        }
    }
}

fn slipped_through(step: &Judged) -> bool {
    step.verdict == Verdict::Rejected && step.result == Some(Happened::Done)
}
