//! Writes a run's result.

use serde::{Deserialize, Serialize};
use serde_json::Map;

use super::{Phase, Proposal, Run};
use crate::json::equal;
use crate::vet::Vetted;
use crate::{
    Action, ActionStatus, Outcome, Provenance, RunResult, Step, Tool, Verdict, code, compose,
};

/// A write that became a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attempted {
    pub(crate) tool: String,
    pub(crate) label: Option<String>,
    pub(crate) call: Vetted,
    pub(crate) status: ActionStatus,
    /// The code that rejected it.
    pub(crate) code: Option<String>,
}

impl Attempted {
    pub(super) fn new(tool: &Tool, call: Vetted, status: ActionStatus, code: Option<&str>) -> Self {
        Self {
            tool: tool.name.clone(),
            label: tool.label.clone(),
            call,
            status,
            code: code.map(str::to_owned),
        }
    }

    pub(super) fn unsent(tool: String, call: Vetted, code: &str) -> Self {
        Self {
            tool,
            label: None,
            call,
            status: ActionStatus::Rejected,
            code: Some(code.to_owned()),
        }
    }

    /// Whether it was not done, and none of the `later` writes makes it good.
    pub(super) fn stands<'a>(&self, mut later: impl Iterator<Item = &'a Self>) -> bool {
        let makes_good = |other: &Self| {
            let same_source =
                other.call.changes.is_some() && other.call.changes == self.call.changes;
            other.status == ActionStatus::Done
                && other.tool == self.tool
                && (same_source || equal(&other.call.proposed, &self.call.proposed))
        };
        self.status != ActionStatus::Done
            && self.code.as_deref() != Some(code::DUPLICATE)
            && !later.any(makes_good)
    }
}

fn action(tool: &str, call: &Vetted, status: ActionStatus) -> Action {
    Action {
        tool: tool.to_owned(),
        arguments: call.arguments.clone(),
        status,
        findings: call.findings.clone(),
        commands: if status == ActionStatus::Done { call.commands.clone() } else { Vec::new() },
    }
}

impl Run {
    /// The steps so far.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = Step> + DoubleEndedIterator {
        self.steps_from(0)
    }

    /// The steps after the first `seen`.
    pub fn steps_from(
        &self,
        seen: usize,
    ) -> impl ExactSizeIterator<Item = Step> + DoubleEndedIterator {
        self.steps
            .iter()
            .skip(seen)
            .map(|(step, detail)| Step { detail: detail.clone(), ..step.clone() })
    }

    /// The result. For a run that has neither ended nor paused, it reads `stopped`, with no reason.
    pub fn result(&self) -> RunResult {
        let mut result = RunResult {
            remit: 1,
            run: self.origin.run.clone(),
            assistant: self.request.assistant.clone(),
            version: self.version,
            outcome: Outcome::Stopped,
            reason: None,
            label: None,
            text: String::new(),
            fields: Map::new(),
            claims: Vec::new(),
            steps: self.steps().collect(),
            actions: self
                .actions
                .iter()
                .map(|write| action(&write.tool, &write.call, write.status))
                .collect(),
            confirmation: None,
            provenance: Provenance {
                model: self.origin.model.clone(),
                stub: self.origin.stub.clone(),
                contract: self.contract.clone(),
                tools: self.tools.clone(),
                sources: self.sources.iter().cloned().collect(),
            },
            spent: self.budget.spent(&self.tally),
        };
        if self.is_relayed() {
            self.add_relayed(&mut result);
        }
        match &self.phase {
            Phase::Ended(ending) => {
                let super::Ending { outcome, reason, label, text, fields, claims } = ending.clone();
                RunResult { outcome, reason, label, text, fields, claims, ..result }
            }
            Phase::Paused { confirmation, .. } => {
                self.queue.iter().for_each(|proposal| proposal.add_to(&mut result, true));
                let text = compose::question(confirmation);
                RunResult {
                    outcome: Outcome::AwaitingConfirmation,
                    text,
                    confirmation: Some(confirmation.clone()),
                    ..result
                }
            }
            _ => result,
        }
    }
}

impl Proposal {
    /// Reports a call that a person was shown. It becomes a step only when they answer.
    pub(super) fn add_to(&self, result: &mut RunResult, is_answerable: bool) {
        let Some(call) = &self.shown else { return };
        let (status, verdict, codes) = if is_answerable {
            (ActionStatus::Awaiting, Verdict::Awaiting, Vec::new())
        } else {
            (ActionStatus::Rejected, Verdict::Rejected, vec![code::NOT_CONFIRMED.to_owned()])
        };
        let tool = self.call.tool.clone();
        if !call.changes_nothing {
            result.actions.push(action(&tool, call, status));
        }
        result.steps.push(Step { tool, verdict, codes, detail: self.detail(call) });
        result.spent.attempts += 1;
    }
}

impl RunResult {
    /// The result of a request that never became a run.
    #[doc(hidden)]
    pub fn failed(assistant: &str, reason: &str, message: &str) -> Self {
        Self {
            remit: 1,
            run: String::new(),
            assistant: assistant.to_owned(),
            version: 0,
            outcome: Outcome::Failed,
            reason: Some(reason.to_owned()),
            label: None,
            text: message.to_owned(),
            fields: Map::new(),
            claims: Vec::new(),
            steps: Vec::new(),
            actions: Vec::new(),
            confirmation: None,
            provenance: Provenance::default(),
            spent: crate::Spent {
                cost_usd: Some(crate::Usd::default()),
                ..crate::Spent::default()
            },
        }
    }
}
