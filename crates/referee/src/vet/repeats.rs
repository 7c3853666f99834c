//! Writes that repeat an earlier one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Checked, Rejection, Situation, Vetted};
use crate::json::{descendants, equal};
use crate::{Code, Tool};

/// What became of the earlier write that a call repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Repeat {
    /// It was made in this run, and is still the latest write to its source.
    Latest,
    /// It was made in this run, and another write has altered its source since. For a tool that
    /// names no source, any other write of that tool counts.
    Overtaken,
    /// Nobody knows, and nobody has resolved it. It may be from an earlier run.
    Unknown,
    /// It is from an earlier run, which waits for an approver.
    Waiting,
}

impl Situation<'_> {
    /// Looks for an earlier write with the call's arguments, as it was proposed or as it was sent.
    pub(super) fn repeat_of(&self, tool: &Tool, call: &Vetted) -> Option<Repeat> {
        if call.changes_nothing {
            return None;
        }
        let is_same = |name: &str, forms: [&Value; 2]| {
            name == tool.name && forms.iter().any(|form| equal(form, &call.arguments))
        };
        let mut unknown = self.memory.unsettled.values().filter(|it| it.is_unknown);
        if unknown.any(|it| is_same(&it.write.tool, [&it.proposed, &it.write.arguments])) {
            return Some(Repeat::Unknown);
        }
        if self.memory.waiting.iter().any(|it| is_same(&it.tool, [&it.proposed, &it.arguments])) {
            return Some(Repeat::Waiting);
        }
        if !self.facts.may_have_written(&call.arguments) {
            return None;
        }
        let mut repeat = Repeat::Latest;
        for write in self.facts.actions.iter().rev().filter(|write| write.counts_as_made()) {
            if is_same(&write.tool, [&write.call.proposed, &write.call.arguments]) {
                // A null that the earlier write lacked may clear a field, so that is never told as done.
                let nulls = |value| descendants(value).filter(|it| it.is_null()).count();
                let adds_null = nulls(&call.arguments) > nulls(&write.call.arguments);
                return Some(if adds_null { Repeat::Overtaken } else { repeat });
            }
            if write.call.changes == call.changes
                && (call.changes.is_some() || write.tool == tool.name)
            {
                repeat = Repeat::Overtaken;
            }
        }
        None
    }
}

pub(super) fn check_duplicate(tool: &Tool, call: &Vetted) -> Checked {
    let why = match call.repeats {
        None => return Ok(()),
        Some(Repeat::Overtaken) if tool.repeatable && call.changes.is_some() => return Ok(()),
        Some(Repeat::Latest) => "This write is done already. Do not repeat it; finish.",
        Some(Repeat::Overtaken) => {
            "This write was made once, and another came after it. It may not be made again now, so do not say that it was; tell the user."
        }
        Some(Repeat::Waiting) => {
            "This write already waits for an approver, and has not been made. Do not repeat it; tell the user."
        }
        Some(Repeat::Unknown) => {
            "This write was sent before, and nobody knows whether it took effect. Do not repeat it; hand off."
        }
    };
    Err(Rejection::new(Code::Duplicate, why))
}
