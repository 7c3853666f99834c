//! The writes of a run, and the outcome that they add up to.

use std::collections::HashSet;
use std::fmt;

use remitrun_base::digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Facts;
use super::correction::corrects;
use crate::json::{canonical, equal};
use crate::vet::{Repeat, Vetted};
use crate::{ActionStatus, Code, Outcome, Tool};

/// A write that became a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Write {
    pub(crate) tool: String,
    /// The tool's label, once the write is done.
    pub(crate) label: Option<String>,
    pub(crate) call: Vetted,
    pub(crate) status: ActionStatus,
    /// The code that rejected it.
    pub(crate) code: Option<Code>,
    /// Whether a later write has done what this one failed to.
    #[serde(default)]
    pub(super) is_made_good: bool,
}

/// Names a write by its run and its place among that run's actions. As text, it is the idempotency key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct WriteKey {
    pub(super) run: String,
    pub(crate) action: usize,
}

impl fmt::Display for WriteKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.run, self.action)
    }
}

impl Write {
    pub(super) fn new(tool: &str, call: &Vetted, status: ActionStatus) -> Self {
        let (tool, call) = (tool.to_owned(), call.clone());
        Self { tool, label: None, call, status, code: None, is_made_good: false }
    }

    /// Whether it took effect, or may have.
    pub(crate) fn counts_as_made(&self) -> bool {
        matches!(self.status, ActionStatus::Done | ActionStatus::Unknown)
    }

    /// Whether it was rejected for repeating a write of this kind.
    pub(crate) fn repeats(&self, repeat: Repeat) -> bool {
        self.code == Some(Code::Duplicate) && self.call.repeats.unwrap_or(Repeat::Latest) == repeat
    }
}

/// The digests of a run's writes, so that a new write need not be compared with each earlier one.
/// It is not saved, so it covers only the first `count` of them.
#[derive(Clone, Debug, Default)]
pub(super) struct Written {
    digests: HashSet<String>,
    count: usize,
}

impl Written {
    pub(super) fn note(&mut self, write: &Write) {
        self.digests.extend([&write.call.proposed, &write.call.arguments].map(Self::digest));
    }

    fn digest(arguments: &Value) -> String {
        digest::of_value(&canonical(arguments))
    }
}

impl Facts {
    /// Whether a write of this run may have had these arguments.
    pub(crate) fn may_have_written(&self, arguments: &Value) -> bool {
        self.written.count < self.actions.len()
            || self.written.digests.contains(&Written::digest(arguments))
    }

    pub(super) fn add_write(&mut self, write: Write) -> WriteKey {
        self.actions.push(write);
        self.actions.iter().skip(self.written.count).for_each(|write| self.written.note(write));
        self.written.count = self.actions.len();
        self.note_latest_write();
        self.last_key()
    }

    /// The key of the run's latest write.
    pub(crate) fn last_key(&self) -> WriteKey {
        WriteKey { run: self.origin.run.clone(), action: self.actions.len().saturating_sub(1) }
    }

    pub(super) fn done(&self) -> impl DoubleEndedIterator<Item = &Write> {
        self.actions.iter().filter(|write| write.status == ActionStatus::Done)
    }

    /// An admitted write is done. That makes good each earlier try of the very same write.
    pub(super) fn make_good(&mut self, tool: &Tool, key: &WriteKey) {
        let Some((earlier, [done, ..])) = self.actions.split_at_mut_checked(key.action) else {
            return;
        };
        if key.run != self.origin.run || !done.counts_as_made() {
            return;
        }
        for write in earlier.iter_mut().filter(|it| it.tool == tool.name && !it.counts_as_made()) {
            let (tried, done) = (&write.call.proposed, &done.call.proposed);
            write.is_made_good |= equal(tried, done)
                || (write.code == Some(Code::BadArguments) && corrects(tool, tried, done));
        }
    }

    /// The writes that were not done, and that no other has made good.
    pub(super) fn standing(&self) -> impl Iterator<Item = &Write> {
        self.actions.iter().filter(|write| {
            write.status != ActionStatus::Done
                && !write.is_made_good
                && !write.repeats(Repeat::Latest)
        })
    }

    /// The outcome and its reason, if the model answers now.
    pub(crate) fn outcome(&self) -> (Outcome, Option<Code>) {
        let stands = |status| self.standing().any(|write| write.status == status);
        let (denied, failed) = (stands(ActionStatus::Denied), stands(ActionStatus::Failed));
        let unknown = self.standing().any(|write| write.repeats(Repeat::Unknown));
        match self.done().next() {
            Some(_) => (Outcome::Acted, (denied || failed || unknown).then_some(Code::Partial)),
            None if unknown => (Outcome::HandedOff, Some(Code::ActionUnknown)),
            None if denied => (Outcome::Declined, Some(Code::RuleDenied)),
            None if failed => (Outcome::HandedOff, Some(Code::ActionFailed)),
            None => (Outcome::Answered, None),
        }
    }

    /// What the last done write is called.
    pub(crate) fn label(&self) -> Option<String> {
        self.done().next_back()?.label.clone()
    }
}
