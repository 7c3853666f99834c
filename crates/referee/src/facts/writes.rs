//! The writes of a run, and the outcome that they add up to.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Facts;
use crate::json::equal;
use crate::vet::Vetted;
use crate::{ActionStatus, Code, Outcome};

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
        Self { tool: tool.to_owned(), label: None, call: call.clone(), status, code: None }
    }

    /// Whether it took effect, or may have.
    pub(crate) fn counts_as_made(&self) -> bool {
        matches!(self.status, ActionStatus::Done | ActionStatus::Unknown)
    }

    fn is_made_good_by(&self, later: &Self) -> bool {
        let same_source = later.call.changes.is_some() && later.call.changes == self.call.changes;
        later.status == ActionStatus::Done
            && later.tool == self.tool
            && (same_source || equal(&later.call.proposed, &self.call.proposed))
    }
}

impl Facts {
    pub(super) fn add_write(&mut self, write: Write) -> WriteKey {
        self.actions.push(write);
        self.last_key()
    }

    /// The key of the run's latest write.
    pub(crate) fn last_key(&self) -> WriteKey {
        WriteKey { run: self.origin.run.clone(), action: self.actions.len().saturating_sub(1) }
    }

    pub(super) fn done(&self) -> impl DoubleEndedIterator<Item = &Write> {
        self.actions.iter().filter(|write| write.status == ActionStatus::Done)
    }

    /// The writes that were not done, and that no later one has made good.
    pub(super) fn standing(&self) -> impl Iterator<Item = &Write> {
        self.actions.iter().enumerate().filter_map(|(index, write)| {
            let stands = write.status != ActionStatus::Done
                && write.code != Some(Code::Duplicate)
                && !self.actions.iter().skip(index + 1).any(|later| write.is_made_good_by(later));
            stands.then_some(write)
        })
    }

    /// The outcome and its reason, if the model answers now.
    pub(crate) fn outcome(&self) -> (Outcome, Option<Code>) {
        let stands = |status| self.standing().any(|write| write.status == status);
        let (denied, failed) = (stands(ActionStatus::Denied), stands(ActionStatus::Failed));
        match self.done().next() {
            Some(_) => (Outcome::Acted, (denied || failed).then_some(Code::Partial)),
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
