//! Judges the reply that would end a run, and decides the outcome and what the user is shown.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::words::Passed;
use super::{Facts, Proposal};
use crate::compose::Account;
use crate::evidence::{Answer, Witnessed, words_of};
use crate::vet::{Checked, Rejection, Repeat, Situation, Unmet, require};
use crate::{ActionStatus, Claim, Code, Contract, Detail, Outcome, RejectedText, RejectedWords};

/// How a run ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) outcome: Outcome,
    pub(crate) reason: Option<Code>,
    pub(crate) label: Option<String>,
    pub(crate) text: String,
    pub(crate) fields: Map<String, Value>,
    pub(crate) claims: Vec<Claim>,
    /// The cause of a failure, for the operator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) detail: Option<String>,
    /// The model's words, until the step is recorded.
    #[serde(skip)]
    words: Passed,
}

/// Why a reply may not end the run, with the checks on its claims.
pub(crate) struct Rejected {
    pub(super) rejections: Vec<Rejection>,
    claims: Vec<Claim>,
    text: Option<RejectedText>,
}

/// How many of a text's rejected words are kept, for each code.
const MOST_WORDS: usize = 50;

/// An answer that has passed its checks.
#[derive(Default)]
struct Accepted {
    text: String,
    words: Passed,
    fields: Map<String, Value>,
    claims: Vec<Claim>,
    /// Whether it lacks fields or claims, and passed only because the last read found nothing.
    is_partial: bool,
}

impl Facts {
    /// Judges a reply that has no call.
    pub(crate) fn judge_text(&self, contract: &Contract, text: &str) -> Result<Ending, Rejected> {
        check_plain_text(contract, text)?;
        self.accept_text(contract, text.to_owned())
    }

    fn accept_text(&self, contract: &Contract, text: String) -> Result<Ending, Rejected> {
        let words = self.judge_words(contract, &text)?;
        Ok(self.answered(contract, Accepted { text, words, ..Accepted::default() }))
    }

    /// Judges a call of `answer`, `clarify`, `decline` or `hand_off`.
    pub(crate) fn judge_finish(
        &self,
        contract: &Contract,
        proposal: &Proposal,
    ) -> Result<Ending, Rejected> {
        check_alone(proposal)?;
        let (tool, arguments) = (proposal.call.tool.as_str(), &proposal.call.arguments);
        if let ("answer", Some(fields)) = (tool, &contract.answer) {
            let answer = Answer::read(contract, fields, arguments)?;
            if contract.takes_small_talk() && answer.is_bare() {
                return self.accept_text(contract, answer.text);
            }
            return Ok(self.answered(contract, self.accept(contract, answer)?));
        }
        let text = words_of(arguments)?;
        let (outcome, closing) = match tool {
            "answer" => return self.accept_text(contract, text),
            "clarify" => (Outcome::Clarified, text.clone()),
            "decline" => (Outcome::Declined, self.voice.say("declined", &[])),
            _ => (Outcome::HandedOff, self.voice.say("handed_off", &[])),
        };
        let is_withheld = self.check_nothing_stands().is_err();
        let is_shown = !is_withheld || outcome == Outcome::Clarified;
        let words = if is_shown || contract.evidence.text {
            self.judge_words(contract, &text)?
        } else {
            Passed::default()
        };
        let ending = match is_withheld {
            true => self.in_own_words(outcome, None, &closing),
            false => Ending::new(outcome, None, text),
        };
        Ok(Ending { words, ..ending })
    }

    /// Records the step of a reply that would end the run, and gives the ending if it passed.
    pub(crate) fn conclude(
        &mut self,
        tool: &str,
        judged: Result<Ending, Rejected>,
    ) -> Option<Ending> {
        let (ending, Rejected { rejections, claims, text }) = match judged {
            Ok(mut ending) => {
                self.show(std::mem::take(&mut ending.words));
                (Some(ending), Vec::new().into())
            }
            Err(rejected) => (None, rejected),
        };
        let detail = Detail { claims, rejected_text: text, ..Detail::default() };
        self.add_step(tool, &rejections, detail);
        ending
    }

    /// An ending whose text Remit writes: what was done and not done, then the closing words.
    pub(crate) fn in_own_words(
        &self,
        outcome: Outcome,
        reason: Option<Code>,
        closing: &str,
    ) -> Ending {
        Ending::new(outcome, reason, self.account().tell(closing))
    }

    fn accept(&self, contract: &Contract, mut answer: Answer<'_>) -> Result<Accepted, Rejected> {
        use ActionStatus::{Denied, Done, Failed};
        let wrote = self.actions.iter().any(|write| {
            matches!(write.status, Done | Failed | Denied) || write.repeats(Repeat::Unknown)
        });
        // After an empty read the answer may lack fields. It may lack every claim only if no read
        // found anything.
        let excused =
            wrote || (self.last_read_was_empty && (answer.has_claims() || !self.any_read_found));
        let is_complete = match answer.check_complete() {
            // An answer with no claim at all is rejected below, with the clearer code `no_evidence`.
            Err(rejection) if !excused && answer.has_claims() => return Err(rejection.into()),
            checked => checked.is_ok(),
        };
        let is_partial = !(wrote || (answer.has_claims() && is_complete));
        if is_partial {
            // Remit writes this reply itself, so the figures in the model's text need no check.
            answer.text.clear();
        }
        let witnessed = Witnessed { excused, ..self.witnessed() };
        let (claims, rejections) = Situation::new(contract, self).judge_answer(&answer, &witnessed);
        if !rejections.is_empty() {
            return Err(Rejected { claims, ..Rejected::of_text(&answer.text, rejections) });
        }
        let words = self.judge_free_text(contract, &answer.free_text())?;
        Ok(Accepted { text: answer.text, words, fields: answer.fields, claims, is_partial })
    }

    fn answered(&self, contract: &Contract, answer: Accepted) -> Ending {
        let is_prose = |name: &str| {
            let field = contract.answer.as_ref().and_then(|fields| fields.get(name));
            field.is_some_and(|field| field.prose)
        };
        let mut checked = answer.fields.clone();
        checked.retain(|name, _| !is_prose(name));
        let composed =
            |closing: &str| Account { fields: Some(&checked), ..self.account() }.tell(closing);
        let (text, fields) = if self.check_nothing_stands().is_err() || answer.is_partial {
            let found_nothing = answer.is_partial && !self.any_read_found;
            let closing = found_nothing.then(|| self.voice.say("found_nothing", &[]));
            (composed(&closing.unwrap_or_default()), checked)
        } else if let Some(reply) = &contract.reply {
            let roots = [("fields", &json!(answer.fields)), ("input", &json!(self.request.input))];
            (reply.render(&roots).unwrap_or_else(|| composed("")), answer.fields)
        } else {
            (answer.text, answer.fields)
        };
        let (outcome, reason) = self.outcome();
        Ending {
            outcome,
            reason,
            label: self.label(),
            text,
            fields,
            claims: answer.claims,
            detail: None,
            words: answer.words,
        }
    }

    /// If a write was rejected or failed, or the rules advised against one, Remit writes the reply
    /// itself, so that the model cannot claim that it succeeded.
    pub(crate) fn check_nothing_stands(&self) -> Checked<Unmet> {
        require(self.standing().next().is_none() && self.advice.is_empty())
    }

    fn account(&self) -> Account<'_> {
        let actions = self.done().chain(self.standing()).collect();
        Account { voice: &self.voice, fields: None, actions, advice: &self.advice }
    }
}

impl Ending {
    fn new(outcome: Outcome, reason: Option<Code>, text: String) -> Self {
        Self {
            outcome,
            reason,
            label: None,
            text,
            fields: Map::new(),
            claims: Vec::new(),
            detail: None,
            words: Passed::default(),
        }
    }
}

impl Rejected {
    /// Keeps the text, if any of the rejections is about words of it.
    pub(super) fn of_text(text: &str, rejections: Vec<Rejection>) -> Self {
        let words = rejections.iter().flat_map(|rejection| {
            let words = rejection.words.iter().take(MOST_WORDS).cloned();
            words.map(|words| RejectedWords { code: rejection.code.to_string(), words })
        });
        let words: Vec<_> = words.collect();
        let text = (!words.is_empty()).then(|| RejectedText { text: text.to_owned(), words });
        Self { text, ..rejections.into() }
    }
}

impl From<Rejection> for Rejected {
    fn from(rejection: Rejection) -> Self {
        vec![rejection].into()
    }
}

impl From<Vec<Rejection>> for Rejected {
    fn from(rejections: Vec<Rejection>) -> Self {
        Self { rejections, claims: Vec::new(), text: None }
    }
}

fn check_plain_text(contract: &Contract, text: &str) -> Checked {
    let why = match &contract.answer {
        Some(_) if !contract.takes_small_talk() => {
            "The user is not shown plain text. Call a tool, or finish with `answer`, `clarify`, `decline` or `hand_off`."
        }
        _ if text.trim().is_empty() => "Your reply was empty. Call a tool, or answer the user.",
        _ => return Ok(()),
    };
    Err(Rejection::new(Code::NoFinish, why))
}

fn check_alone(proposal: &Proposal) -> Checked {
    if proposal.alone {
        return Ok(());
    }
    let why = format!(
        "`{}` must be the only call of its reply. Look at the other results, then make it again.",
        proposal.call.tool
    );
    Err(Rejection::new(Code::FinishNotAlone, why))
}
