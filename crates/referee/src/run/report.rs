//! Writes a run's result.

use super::{Phase, Run};
use crate::compose::Voice;
use crate::facts::{Ending, Proposal};
use crate::vet::Vetted;
use crate::{
    Action, ActionStatus, Code, Outcome, PendingCall, Provenance, RunResult, Step, Verdict, compose,
};

fn action(tool: &str, call: &Vetted, status: ActionStatus) -> Action {
    Action {
        tool: tool.to_owned(),
        arguments: call.arguments.clone(),
        status,
        findings: call.findings.clone(),
        commands: if status == ActionStatus::Done { call.commands.clone() } else { Vec::new() },
        approved_by: call.approved_by.clone(),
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
        self.facts
            .steps
            .iter()
            .skip(seen)
            .map(|(step, detail)| Step { detail: detail.clone(), ..step.clone() })
    }

    /// The result. For a run that has neither ended nor paused, it reads `stopped`, with no reason.
    pub fn result(&self) -> RunResult {
        let facts = &self.facts;
        let actions = facts.actions.iter().map(|it| action(&it.tool, &it.call, it.status));
        let mut result = RunResult {
            run: facts.origin.run.clone(),
            version: self.version,
            steps: self.steps().collect(),
            actions: actions.collect(),
            provenance: Provenance {
                model: facts.origin.model.clone(),
                stub: facts.origin.stub.clone(),
                contract: self.contract.clone(),
                tools: facts.tools.clone(),
                sources: facts.sources.iter().cloned().collect(),
            },
            spent: self.budget.spent(&facts.tally),
            ..RunResult::empty(&facts.request.assistant)
        };
        if self.is_relayed() {
            self.add_relayed(&mut result);
        }
        match &self.phase {
            Phase::Ended(ending) => {
                let Ending { outcome, reason, label, text, fields, claims, detail, .. } =
                    ending.clone();
                let reason = reason.map(|code| code.to_string());
                RunResult { outcome, reason, label, text, fields, claims, detail, ..result }
            }
            Phase::Paused { confirmation, .. } => {
                self.queue
                    .iter()
                    .for_each(|proposal| result.add_shown(proposal, Verdict::Awaiting));
                // A pause that an earlier version saved has no question.
                let ask =
                    |call: &PendingCall| facts.voice.say("confirm", &[("summary", &call.summary)]);
                let text = match self.question.as_str() {
                    "" => confirmation.calls.iter().map(ask).collect::<Vec<_>>().join("\n"),
                    question => question.to_owned(),
                };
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

impl RunResult {
    /// The result of a request that never became a run.
    #[doc(hidden)]
    pub fn failed(assistant: &str, reason: &str, message: &str) -> Self {
        let mut result = Self::empty(assistant);
        result.spent.cost_usd = Some(crate::Usd::default());
        let (reason, detail) = (Some(reason.to_owned()), Some(message.to_owned()));
        Self { outcome: Outcome::Failed, reason, detail, ..result }.told_in(None)
    }

    /// Words such a result for a customer with this locale.
    #[doc(hidden)]
    pub fn told_in(self, locale: Option<&str>) -> Self {
        let sentence = compose::gave_up(self.reason.as_deref().unwrap_or_default());
        Self { text: Voice::plain(locale).say(sentence, &[]), ..self }
    }

    /// Why the run failed, for the operator. An earlier version gave that as the text.
    #[doc(hidden)]
    pub fn cause(&self) -> &str {
        self.detail.as_ref().unwrap_or(&self.text)
    }

    fn empty(assistant: &str) -> Self {
        Self {
            remit: 1,
            run: String::new(),
            assistant: assistant.to_owned(),
            version: 0,
            outcome: Outcome::Stopped,
            reason: None,
            label: None,
            text: String::new(),
            detail: None,
            fields: serde_json::Map::new(),
            claims: Vec::new(),
            steps: Vec::new(),
            actions: Vec::new(),
            confirmation: None,
            request_differs: false,
            provenance: Provenance::default(),
            spent: crate::Spent::default(),
        }
    }

    /// Lists a call that a person was shown, though it becomes a step only when they answer. Its
    /// verdict is `Awaiting`, or `Rejected` once they no longer can.
    pub(super) fn add_shown(&mut self, proposal: &Proposal, verdict: Verdict) {
        let Some(call) = &proposal.shown else { return };
        let (status, codes) = match verdict {
            Verdict::Awaiting => (ActionStatus::Awaiting, call.awaiting_codes()),
            _ => (ActionStatus::Rejected, vec![Code::NotConfirmed.to_string()]),
        };
        let tool = proposal.call.tool.clone();
        if !call.changes_nothing {
            self.actions.push(action(&tool, call, status));
        }
        self.steps.push(Step { tool, verdict, codes, detail: proposal.detail(call) });
        self.spent.attempts += 1;
    }
}
