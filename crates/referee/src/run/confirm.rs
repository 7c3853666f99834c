//! Pauses for a person, and takes their answer.

use std::time::Duration;

use indexmap::IndexSet;
use jiff::Timestamp;
use remitrun_base::digest;
use remitrun_rules::Resolution;
use serde::{Deserialize, Serialize};

use super::{Phase, Run, approve};
use crate::facts::Proposal;
use crate::json::plain;
use crate::vet::{
    Approval, Checked, Original, Rejection, Ruling, Situation, Unmet, Vetted, require,
};
use crate::{Check, Code, Confirmation, Consent, Contract, Outcome, PendingCall, Tool, compose};

pub(super) const NOT_CONFIRMED: &str = "This write was not confirmed, so it was not made.";

/// An answer that a pause was given, for the log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answered {
    /// Who gave it, unless the host named nobody.
    by: Option<String>,
    confirm: bool,
    resolutions: Vec<Resolution>,
}

impl From<&Consent> for Answered {
    fn from(consent: &Consent) -> Self {
        let by = consent.by.clone().or_else(|| consent.actor.as_ref()?.id.clone());
        Self { by, confirm: consent.confirm, resolutions: consent.resolutions.clone() }
    }
}

/// Why an answer to a pause is not taken. The pause stays as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unanswered {
    /// It is not the pending one, has expired, or is for another person.
    NotTheirs,
    /// An approver's yes leaves the findings of these rules blocking.
    Unresolved(Vec<String>),
}

impl Run {
    /// Pauses at the first call in the queue, and shows the later writes of the reply with it.
    pub(super) fn pause(&mut self, contract: &Contract, clock: Timestamp) {
        // The reply is played on a copy of the facts, as if the person said yes and nothing failed.
        let (mut preview, mut shown, mut questions) = (self.facts.clone(), Vec::new(), Vec::new());
        // One person answers: whoever the first call waits for.
        let mut approvers = None;
        for (index, proposal) in self.queue.iter().enumerate() {
            if preview.check_attempts(contract).is_err() {
                break;
            }
            let proposal = Proposal { original: Original::Latest, ..proposal.clone() };
            let tool = contract.tools.get(&proposal.call.tool);
            match tool.map(|tool| (tool, preview.judge(contract, tool, &proposal))) {
                Some((tool, (ruling @ (Ruling::Allow | Ruling::Await), call))) => {
                    if matches!(ruling, Ruling::Await)
                        && *approvers.get_or_insert_with(|| call.approvers.clone())
                            == call.approvers
                    {
                        let situation = Situation::new(contract, &preview);
                        questions.push(compose::question(&situation, tool, &call));
                        shown.push((index, pending_call(&situation, tool, &call), call.clone()));
                    }
                    preview.admit(tool, proposal, call);
                }
                _ => preview.tally.attempts += 1,
            }
        }

        self.pauses += 1;
        self.question = questions.join("\n");
        let origin = &self.facts.origin;
        let mut id = digest::hex(format!("{}:{}:{}", origin.secret, origin.run, self.pauses));
        id.truncate(32);
        let expires = clock.checked_add(contract.retention).unwrap_or(Timestamp::MAX);
        let approvers = approvers.unwrap_or_default();
        let mut confirmation = Confirmation { id, calls: Vec::new(), expires, approvers };
        for (index, pending, call) in shown {
            confirmation.calls.push(pending);
            if let Some(proposal) = self.queue.get_mut(index) {
                proposal.shown = Some(call);
            }
        }
        self.phase = Phase::Paused { confirmation, since: clock };
    }

    /// What a person must confirm, if the run is paused.
    pub fn confirmation(&self) -> Option<&Confirmation> {
        match &self.phase {
            Phase::Paused { confirmation, .. } => Some(confirmation),
            _ => None,
        }
    }

    /// The answers that its pauses have had, in order.
    pub fn answers(&self) -> &[Answered] {
        &self.answers
    }

    /// Whether [`Run::take_answer`] takes this answer.
    #[must_use]
    pub fn handle_confirmation(
        &mut self,
        contract: &Contract,
        id: &str,
        consent: Consent,
        clock: Timestamp,
    ) -> bool {
        self.take_answer(contract, id, consent, clock).is_ok()
    }

    /// Takes a person's answer to the confirmation with this id.
    pub fn take_answer(
        &mut self,
        contract: &Contract,
        id: &str,
        consent: Consent,
        clock: Timestamp,
    ) -> Result<(), Unanswered> {
        let Phase::Paused { confirmation, since } = &self.phase else {
            return Err(Unanswered::NotTheirs);
        };
        self.check_answerable(confirmation, id, &consent, clock)
            .map_err(|Unmet| Unanswered::NotTheirs)?;
        let is_actors = confirmation.approvers.is_empty();
        if consent.confirm && !is_actors && self.check_contract(contract).is_ok() {
            self.check_resolved(contract, &consent)?;
        }
        self.answers.push((&consent).into());
        let waited = Duration::try_from(clock.duration_since(*since)).unwrap_or_default();
        if !consent.confirm {
            self.abandon();
            return Ok(());
        }
        self.resume(contract, clock);
        if self.has_ended() {
            return Ok(());
        }
        // A write that has just been shown a second time is judged at the time of that pause. If a rule
        // computes a value from the clock, a later time would change the arguments, and the person
        // would be asked again after every yes.
        let was_just_shown_again = self.queue.front().is_some_and(|first| match is_actors {
            true => first.approval.is_some() && waited < contract.limits.time,
            // An approver is seldom quick, so here the wait makes no difference.
            false => approve::is_recomputed(first),
        });
        if self.facts.request.now.is_none() && !was_just_shown_again {
            self.facts.now = clock;
        }
        if let Some(roles) = consent.given_roles().filter(|_| is_actors) {
            self.facts.request.actor.roles.clone_from(roles);
        }
        for proposal in &mut self.queue {
            proposal.original = Original::Stale;
            let Some(shown) = proposal.shown.take() else { continue };
            if !is_actors {
                proposal.endorsement = approve::endorsement(&consent, &shown).map(Box::new);
            } else {
                self.facts.memory.vouch_for(&shown);
                proposal.approval =
                    Some(Approval { shown, resolutions: consent.resolutions.clone() });
            }
        }
        self.phase = Phase::Working;
        Ok(())
    }

    /// Ends a paused run `declined`, as a refusal or a new message does.
    pub fn abandon(&mut self) {
        if self.confirmation().is_some() {
            self.end_with(Outcome::Declined, Some(Code::NotConfirmed), "");
        }
    }

    /// Turns the writes that a person was shown, and that will now never be sent, into steps.
    pub(super) fn reject_shown(&mut self, reason: Option<Code>) {
        let (code, why) = match (reason, &self.phase) {
            (Some(Code::ContractChanged), _) => {
                (Code::ContractChanged, "The contract has changed, so this write was not made.")
            }
            (_, Phase::Paused { .. }) => (Code::NotConfirmed, NOT_CONFIRMED),
            _ => (Code::Interrupted, "The run ended before this write was made."),
        };
        for mut proposal in std::mem::take(&mut self.queue) {
            let approved = proposal.approval.take().map(|approval| approval.shown);
            let endorsed = proposal.endorsement.take().map(|endorsement| endorsement.shown);
            let Some(mut call) = proposal.shown.take().or(endorsed).or(approved) else {
                self.queue.push_back(proposal);
                continue;
            };
            if code == Code::NotConfirmed {
                call.clearance.authorization = Check::Fail;
            }
            let ticket = self.facts.reject(proposal, call, Rejection::new(code, why));
            self.tell_rejection(&ticket.proposal);
        }
    }

    pub(super) fn check_answerable(
        &self,
        pending: &Confirmation,
        id: &str,
        consent: &Consent,
        clock: Timestamp,
    ) -> Checked<Unmet> {
        let is_theirs = pending.is_for(consent.person().as_ref(), &self.facts.request.actor);
        require(pending.id == id && clock < pending.expires && is_theirs)
    }
}

pub(super) fn pending_call(situation: &Situation<'_>, tool: &Tool, call: &Vetted) -> PendingCall {
    let roots = situation.summary_roots(call);
    let summary =
        tool.summary.as_ref().and_then(|summary| summary.render(&roots)).unwrap_or_else(|| {
            let given = call
                .arguments
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(name, _)| !tool.bind.contains_key(*name));
            let given: Vec<_> =
                given.map(|(name, value)| format!("{name}: {}", plain(value))).collect();
            format!("{} ({})", tool.name, given.join(", "))
        });
    let traced = call.untraced_values.iter().map(|it| &it.argument);
    let untraced: IndexSet<_> = call.untraced.iter().chain(traced).cloned().collect();
    PendingCall {
        tool: tool.name.clone(),
        arguments: call.arguments.clone(),
        summary,
        findings: call.findings.clone(),
        for_approver: situation.left_to_approver(tool, call).map(|it| it.rule.clone()).collect(),
        untraced: untraced.into_iter().collect(),
        untraced_values: call.untraced_values.clone(),
    }
}
