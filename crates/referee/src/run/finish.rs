//! Ends a run: judges the finishing call, and decides the outcome and what the user is shown.

use serde_json::{Map, Value, json};

use super::{Attempted, Ending, Phase, Proposal, Run};
use crate::compose::{self, Account};
use crate::evidence::{Answer, Witnessed, words_of};
use crate::vet::Rejection;
use crate::{ActionStatus, Claim, Contract, Detail, Outcome, Verdict, code};

/// An answer that has passed its checks.
#[derive(Default)]
struct Accepted {
    text: String,
    fields: Map<String, Value>,
    claims: Vec<Claim>,
    /// Whether it passed only because the last read found nothing.
    found_nothing: bool,
}

impl Run {
    pub(super) fn finish_with_text(&mut self, contract: &Contract, text: String) {
        if let Err(rejection) = check_plain_text(contract, &text) {
            return self.reject_reply(rejection);
        }
        self.push_step("answer", Verdict::Allowed, Vec::new(), Detail::default());
        let ending =
            self.answered(contract, Accepted { text: text.clone(), ..Accepted::default() });
        if ending.text != text {
            self.feedback.note = Some(format!("The user was shown this instead: {}", ending.text));
        }
        self.close(ending);
    }

    pub(super) fn finish_with_call(&mut self, contract: &Contract, proposal: &Proposal) {
        let mut detail = Detail::default();
        match self.judge_finish(contract, proposal, &mut detail) {
            Ok(ending) => {
                self.push_step(
                    &proposal.call.tool,
                    Verdict::Allowed,
                    Vec::new(),
                    Detail::default(),
                );
                self.tell(proposal, json!({ "shown_to_user": ending.text }).to_string(), false);
                self.close(ending);
            }
            Err(rejections) => self.reject(proposal, &rejections, detail),
        }
    }

    fn judge_finish(
        &self,
        contract: &Contract,
        proposal: &Proposal,
        detail: &mut Detail,
    ) -> Result<Ending, Vec<Rejection>> {
        check_alone(proposal).map_err(|rejection| vec![rejection])?;
        let arguments = &proposal.call.arguments;
        let words = || words_of(arguments).map_err(|rejection| vec![rejection]);
        let (outcome, instead) = match (proposal.call.tool.as_str(), &contract.answer) {
            ("answer", Some(fields)) => {
                let answer = Answer::read(contract, fields, arguments)
                    .map_err(|rejection| vec![rejection])?;
                return Ok(self.answered(contract, self.accept(contract, answer, detail)?));
            }
            ("answer", None) => {
                return Ok(
                    self.answered(contract, Accepted { text: words()?, ..Accepted::default() })
                );
            }
            ("clarify", _) => (Outcome::Clarified, None),
            ("decline", _) => (Outcome::Declined, Some(compose::DECLINED)),
            _ => (Outcome::HandedOff, Some(compose::HANDED_OFF)),
        };
        let words = words()?;
        let text = if self.check_withheld() {
            self.account().tell(instead.unwrap_or(&words))
        } else {
            words
        };
        Ok(Ending::new(outcome, None, text))
    }

    fn accept(
        &self,
        contract: &Contract,
        mut answer: Answer<'_>,
        detail: &mut Detail,
    ) -> Result<Accepted, Vec<Rejection>> {
        use ActionStatus::{Denied, Done, Failed};
        let wrote =
            self.actions.iter().any(|action| matches!(action.status, Done | Failed | Denied));
        let excused = wrote || self.last_read_was_empty;
        let is_complete = match answer.check_complete() {
            // With no claim at all, `no_evidence` says more.
            Err(rejection) if !excused && answer.has_claims() => return Err(vec![rejection]),
            checked => checked.is_ok(),
        };
        let found_nothing = !(wrote || (answer.has_claims() && is_complete));
        if found_nothing {
            // Remit composes the text, so the model's figures reach nobody.
            answer.text.clear();
        }
        let findings = self
            .steps
            .iter()
            .flat_map(|(_, detail)| &detail.findings)
            .chain(&self.advice)
            .collect();
        let witnessed = Witnessed { excused, findings, counts: &self.counts };
        let (claims, rejections) = self.situation(contract).judge_answer(&answer, &witnessed);
        if !rejections.is_empty() {
            detail.claims = claims;
            return Err(rejections);
        }
        Ok(Accepted { text: answer.text, fields: answer.fields, claims, found_nothing })
    }

    pub(super) fn outcome_of_actions(&self) -> (Outcome, Option<&'static str>) {
        let stands = |status| self.standing().any(|action| action.status == status);
        let (denied, failed) = (stands(ActionStatus::Denied), stands(ActionStatus::Failed));
        let done = self.actions.iter().rfind(|action| action.status == ActionStatus::Done);
        match done {
            Some(_) => (Outcome::Acted, (denied || failed).then_some(code::PARTIAL)),
            None if denied => (Outcome::Declined, Some(code::RULE_DENIED)),
            None if failed => (Outcome::HandedOff, Some(code::ACTION_FAILED)),
            None => (Outcome::Answered, None),
        }
    }

    fn answered(&self, contract: &Contract, answer: Accepted) -> Ending {
        let (outcome, reason) = self.outcome_of_actions();
        let done = self.actions.iter().rfind(|action| action.status == ActionStatus::Done);

        let is_prose = |name: &str| {
            contract
                .answer
                .as_ref()
                .and_then(|fields| fields.get(name))
                .is_some_and(|field| field.prose)
        };
        let mut checked = answer.fields.clone();
        checked.retain(|name, _| !is_prose(name));
        let composed = |closing| Account { fields: Some(&checked), ..self.account() }.tell(closing);
        let (text, fields) = if self.check_withheld() || answer.found_nothing {
            (
                composed(if answer.found_nothing { compose::FOUND_NOTHING } else { "" }),
                checked.clone(),
            )
        } else if let Some(reply) = &contract.reply {
            let roots = [("fields", &json!(answer.fields)), ("input", &json!(self.request.input))];
            (reply.render(&roots).unwrap_or_else(|| composed("")), answer.fields)
        } else {
            (answer.text, answer.fields)
        };
        let label = done.and_then(|action| action.label.clone());
        Ending { label, fields, claims: answer.claims, ..Ending::new(outcome, reason, text) }
    }

    /// Ends the run in Remit's own words, unless it has ended.
    pub(super) fn end(&mut self, outcome: Outcome, reason: Option<&str>, closing: &str) {
        if self.has_ended() {
            return;
        }
        self.reject_shown(reason);
        let text = self.account().tell(closing);
        self.feedback.note =
            Some(format!("That request ended, and the user was shown this: {text}"));
        self.close(Ending::new(outcome, reason, text));
    }

    fn close(&mut self, ending: Ending) {
        // A provider wants a result for every call, should the conversation go on.
        let mut unanswered: Vec<_> = self.queue.drain(..).collect();
        match std::mem::replace(&mut self.phase, Phase::Ended(ending)) {
            Phase::Reading(flights) => {
                unanswered.extend(flights.into_iter().map(|flight| flight.proposal))
            }
            Phase::Writing(flight) => unanswered.push(flight.proposal),
            _ => {}
        }
        for proposal in &unanswered {
            self.tell(
                proposal,
                json!({ "failed": "the run ended before this call had a result" }).to_string(),
                true,
            );
        }
    }

    /// Whether the model's words might pass off a write as done, or a denial as consent.
    fn check_withheld(&self) -> bool {
        self.standing().next().is_some() || !self.advice.is_empty()
    }

    /// The writes that were not done, and that no later one has made good.
    fn standing(&self) -> impl Iterator<Item = &Attempted> {
        let actions = self.actions.iter().enumerate();
        actions
            .filter(|(index, action)| action.stands(self.actions.iter().skip(index + 1)))
            .map(|(_, action)| action)
    }

    fn account(&self) -> Account<'_> {
        let done = self.actions.iter().filter(|action| action.status == ActionStatus::Done);
        Account {
            fields: None,
            actions: done.chain(self.standing()).collect(),
            advice: &self.advice,
        }
    }
}

impl Ending {
    fn new(outcome: Outcome, reason: Option<&str>, text: String) -> Self {
        Self {
            outcome,
            reason: reason.map(str::to_owned),
            label: None,
            text,
            fields: Map::new(),
            claims: Vec::new(),
        }
    }
}

fn check_plain_text(contract: &Contract, text: &str) -> Result<(), Rejection> {
    let why = match &contract.answer {
        Some(_) => {
            "The user is not shown plain text. Call a tool, or finish with `answer`, `clarify`, `decline` or `hand_off`."
        }
        None if text.trim().is_empty() => "Your reply was empty. Call a tool, or answer the user.",
        None => return Ok(()),
    };
    Err(Rejection::new(code::NO_FINISH, why))
}

fn check_alone(proposal: &Proposal) -> Result<(), Rejection> {
    if proposal.alone {
        return Ok(());
    }
    let why = format!(
        "`{}` must be the only call of its reply. Look at the other results, then make it again.",
        proposal.call.tool
    );
    Err(Rejection::new(code::FINISH_NOT_ALONE, why))
}
