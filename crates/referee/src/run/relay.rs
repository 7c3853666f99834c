//! A run whose model is another application's: calls arrive one at a time, and no answer ever does.
//!
//! The user's words are not known, so a person is asked about a value that cannot be traced. A call
//! that waits for a person is set aside, and holds no other up.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Call, Feedback, Origin, Phase, Run, Told};
use crate::facts::{Proposal, Setting, Write, rejection_words};
use crate::json::{clip, equal};
use crate::vet::{Checked, check_closed_set, check_input};
use crate::{
    Code, Confirmation, Consent, Contract, Detail, Memory, Outcome, Request, RunResult, Step,
    Verdict,
};

/// How many calls that come too late are still recorded.
const MAX_TURNED_AWAY: usize = 100;

/// What the calls of a relayed run have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Relay {
    /// They serve one request. A tool outside the closed set ends the run, as in any other.
    Request,
    /// Only their caller. They may serve many requests, so such a tool is just rejected.
    Caller,
}

/// A call that a person has been asked about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Waiting {
    confirmation: Confirmation,
    since: Timestamp,
    proposal: Proposal,
}

/// Why a run takes no further call.
struct Closed {
    codes: Vec<Code>,
    why: &'static str,
}

impl Run {
    /// Starts a run that takes [`Run::handle_call`] in place of replies.
    pub fn start_relayed(
        contract: &Contract,
        request: Request,
        origin: Origin,
        relay: Relay,
        clock: Timestamp,
    ) -> Self {
        let mut run = Self::start(contract, request, origin, Memory::default(), clock);
        run.facts.setting = Setting::Relayed(relay);
        // Each call brings its own input, so bad input rejects that call and ends nothing.
        Self { phase: Phase::Working, feedback: Feedback::default(), ..run }
    }

    /// Whether its calls are relayed.
    pub fn is_relayed(&self) -> bool {
        self.facts.setting.relay().is_some()
    }

    /// Whether `limits.time` has passed. In a relayed run the time between calls counts.
    pub fn is_time_up(&mut self, contract: &Contract, clock: Timestamp) -> bool {
        self.budget.tick(clock);
        self.check_time(contract).is_err()
    }

    /// Takes one call. The actor's roles, the input and the grants are those that come with it.
    pub fn handle_call(
        &mut self,
        contract: &Contract,
        request: Request,
        call: Call,
        clock: Timestamp,
    ) {
        if self.is_time_up(contract, clock) {
            self.stop(Code::TimeLimit);
        }
        self.resume(contract, clock);
        let proposal = Proposal::new(Call { tool: clip(&call.tool, 128), ..call });
        if let Err(closed) = self.check_open(contract) {
            return self.turn_away(contract, &proposal, &closed);
        }
        self.facts.now = request.now.unwrap_or(clock);
        let in_set = check_closed_set(contract, &proposal.call.tool);
        let outside = in_set.as_ref().err().map(|rejection| rejection.code);
        let Err(rejection) = in_set.and_then(|()| self.take_request(contract, request)) else {
            return self.queue.push_back(proposal);
        };
        self.facts.add_step(&proposal.call.tool, &[rejection], Detail::default());
        self.tell_rejection(&proposal);
        if let (Some(reason), Some(Relay::Request)) = (outside, self.facts.setting.relay()) {
            self.refuse(reason);
        }
    }

    /// After [`super::Next::Paused`], lets the call wait and frees the run for others.
    pub fn set_aside(&mut self) -> Option<Confirmation> {
        let Phase::Paused { confirmation, since } = self.phase.clone() else { return None };
        let proposal = self.queue.pop_front()?;
        self.waiting.push(Waiting { confirmation: confirmation.clone(), since, proposal });
        self.phase = Phase::Working;
        Some(confirmation)
    }

    /// Takes a person's answer about a call that was set aside. A refusal rejects that call alone.
    /// False if this call does not wait under this id.
    #[must_use]
    pub fn handle_answer(
        &mut self,
        contract: &Contract,
        request: Request,
        call: &Call,
        (id, consent): (&str, Consent),
        clock: Timestamp,
    ) -> bool {
        let index = self.waiting.iter().position(|Waiting { confirmation, proposal, .. }| {
            self.check_answerable(confirmation, id, &consent, clock).is_ok()
                && proposal.call.tool == call.tool
                && equal(&proposal.call.arguments, &call.arguments)
        });
        let Some(index) = index.filter(|_| !self.has_ended()) else { return false };
        if self.take_request(contract, request).is_err() {
            return false;
        }
        let Waiting { confirmation, since, proposal } = self.waiting.remove(index);
        self.queue.push_back(proposal);
        self.phase = Phase::Paused { confirmation, since };
        if consent.confirm {
            return self.handle_confirmation(contract, id, consent, clock);
        }
        self.answers.push((&consent).into());
        self.reject_shown(None);
        self.budget.restart(clock);
        self.phase = Phase::Working;
        true
    }

    fn take_request(&mut self, contract: &Contract, mut request: Request) -> Checked {
        check_input(contract, &mut request.input)?;
        self.facts.tally.grants = std::mem::take(&mut request.grants);
        self.facts.request = request;
        Ok(())
    }

    /// Whether the run takes another call. Each that waits holds an attempt.
    fn check_open(&self, contract: &Contract) -> Checked<Closed> {
        if let Phase::Ended(ending) = &self.phase {
            let codes = [Code::RunEnded].into_iter().chain(ending.reason).collect();
            let why = "This run has ended, and takes no more calls. Tell the user.";
            return Err(Closed { codes, why });
        }
        if self.facts.tally.attempts as usize + self.waiting.len()
            < contract.limits.attempts as usize
        {
            return Ok(());
        }
        let why = "The last attempts are held by calls that wait for a person.";
        Err(Closed { codes: vec![Code::AttemptLimit], why })
    }

    /// Rejects a call without charging an attempt, since none is left to charge.
    fn turn_away(&mut self, contract: &Contract, proposal: &Proposal, closed: &Closed) {
        let words = rejection_words(&closed.codes, closed.why);
        self.feedback.results.push(Told::error(proposal, words));
        if self.facts.steps.len() < contract.limits.attempts as usize + MAX_TURNED_AWAY {
            let tool = proposal.call.tool.clone();
            let codes = closed.codes.iter().map(Code::to_string).collect();
            let step = Step { tool, verdict: Verdict::Rejected, codes, detail: Detail::default() };
            self.facts.steps.push((step, Detail::default()));
        }
    }

    /// Adds the calls that wait, and the outcome that stands if no further call comes.
    pub(super) fn add_relayed(&self, result: &mut RunResult) {
        let verdict = if self.has_ended() { Verdict::Rejected } else { Verdict::Awaiting };
        self.waiting.iter().for_each(|waiting| result.add_shown(&waiting.proposal, verdict));
        let is_refused = |write: &Write| write.code == Some(Code::NotConfirmed);
        let (outcome, reason) = match self.facts.outcome() {
            (Outcome::Answered, _) if !self.waiting.is_empty() => {
                (Outcome::AwaitingConfirmation, None)
            }
            (Outcome::Answered, _) if self.facts.actions.iter().any(is_refused) => {
                (Outcome::Declined, Some(Code::NotConfirmed))
            }
            other => other,
        };
        (result.outcome, result.reason) = (outcome, reason.map(|code| code.to_string()));
        result.label = self.facts.label();
    }
}
