//! Judges a conversation that another agent held, with the checks of a live run.

mod entries;
mod failure;
mod key;
mod proxied;
mod replay;

use jiff::Timestamp;
use remitrun_base::digest;
use remitrun_rules::Finding;
use serde::Serialize;
use serde_json::Value;

use super::Call;
use crate::facts::rejection_words;
use crate::vet::{Unstated, check_input};
use crate::{Actor, Code, Contract, Portion, Request, UntracedValue, Verdict};
pub use entries::entries;
use key::Keys;
pub use proxied::{Decision, Proxied, Shown};
use replay::{Asked, Replay};

/// A recorded conversation.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    /// The id that its application gives it.
    pub id: Option<String>,
    /// Who asks, and what the host supplies and grants, for the whole conversation.
    pub request: Request,
    /// The agent's own tools for giving a final answer. A call of one counts as plain text.
    pub final_tools: Vec<String>,
    /// What happened, in order.
    pub entries: Vec<Entry>,
}

impl Transcript {
    /// The digest of all the user's messages, which tells one run of the conversation from another.
    pub fn digest_of_words(&self) -> String {
        let words = self.entries.iter().filter_map(|entry| match entry {
            Entry::User(words) => Some(words.as_str()),
            _ => None,
        });
        digest::of_value(&words.collect())
    }
}

/// One thing that happened. An index is that of a message, from 0.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A system message.
    Instructions(String),
    /// The user's words, which start a run.
    User(String),
    /// Text that a framework sent to the model, such as text beside a result. It is not the user's.
    Note(String),
    /// The model's text beside the calls that are the next entry.
    Aside(usize, String),
    /// A reply of the model that has no call.
    Text(usize, String),
    /// The calls of one reply.
    Calls(Vec<(usize, Call)>),
    /// The result of the call with this id, or nothing if it failed.
    Result(String, Option<Value>),
    /// What a tool said when it failed.
    Error(String),
}

impl Entry {
    /// How many steps the referee makes of it.
    fn steps(&self) -> usize {
        match self {
            Self::Calls(calls) => calls.len(),
            Self::Text(..) => 1,
            _ => 0,
        }
    }
}

/// Why a transcript cannot be judged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TranscriptError {
    /// The guard has no reply to judge.
    #[error("the last message must be the assistant's, with calls or text")]
    NoReply,
    /// The contract requires a field that the input lacks.
    #[error("`input` lacks a required field. {0}")]
    MissingInput(String),
    /// The input does not fit the contract.
    #[error("{0}")]
    BadInput(String),
}

/// What a transcript shows to have come of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Happened {
    /// It succeeded. A write took effect.
    Done,
    /// It failed, or was turned away.
    Failed,
}

/// One step of a transcript, as the referee would have judged it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Judged {
    /// The message that holds it, from 0.
    pub message_index: usize,
    /// The call's id. Plain text has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// The tool, by its name in the project. Plain text counts as `answer`.
    pub tool: String,
    /// What the referee makes of it.
    pub verdict: Verdict,
    /// Why it is rejected.
    pub codes: Vec<String>,
    /// What the rules found.
    pub findings: Vec<Finding>,
    /// Why it is rejected, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// The checks that could not be made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<String>,
    /// The values that lack their origin.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untraced_values: Vec<UntracedValue>,
    /// What came of it, if the transcript says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Happened>,
    /// The arguments as the model gave them.
    #[serde(skip)]
    pub given: Option<Value>,
    /// The arguments with the bound and computed ones, for a call that may go ahead.
    #[serde(skip)]
    pub arguments: Option<Value>,
    /// What a person is asked to confirm.
    #[serde(skip)]
    pub summary: Option<String>,
    /// The rules' commands, to be run once the write is done.
    #[serde(skip)]
    pub commands: Vec<Value>,
    /// The idempotency key of a write that the guard is asked about.
    #[serde(skip)]
    pub key: Option<String>,
    /// What a write that may go ahead takes of its quotas. The guard has yet to count it.
    #[serde(skip)]
    pub portions: Vec<Portion>,
}

impl Judged {
    /// Rejects the write, since there is no room for the portion at this place among its own.
    pub fn reject_for_quota(&mut self, portion: usize) {
        self.why = std::mem::take(&mut self.portions).get(portion).map(|it| it.refusal().why);
        (self.verdict, self.codes) = (Verdict::Rejected, vec![Code::Quota.to_string()]);
        (self.arguments, self.summary, self.commands) = (None, None, Vec::new());
    }

    /// The findings that stand in the call's way.
    pub fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocking)
    }

    /// What the model is told in place of the result of a call that is not made.
    pub fn words(&self) -> Option<String> {
        match self.verdict {
            Verdict::Rejected => Some(rejection_words(&self.codes, self.why.as_ref()?)),
            Verdict::Awaiting => {
                Some(rejection_words(&[Code::NotConfirmed], super::confirm::NOT_CONFIRMED))
            }
            Verdict::Allowed => None,
        }
    }
}

/// Holds transcripts to one contract.
#[derive(Clone, Debug)]
pub struct Auditor(Contract);

impl Auditor {
    /// Prepares to judge transcripts.
    pub fn new(contract: &Contract) -> Self {
        Self(contract.clone())
    }

    /// Judges every step. Checks that need an actor or an input which is not stated are left out.
    pub fn audit(
        &self,
        mut transcript: Transcript,
        clock: Timestamp,
    ) -> Result<Vec<Judged>, TranscriptError> {
        let mut unstated = Unstated {
            actor: transcript.request.actor == Actor::default(),
            input: false,
            quotas: true,
        };
        match check_input(&self.0, &mut transcript.request.input) {
            Err(fault) if fault.code == Code::MissingInput => unstated.input = true,
            checked => checked.map_err(|fault| TranscriptError::BadInput(fault.why))?,
        }
        Ok(Replay::of(&self.0, transcript, Asked::EveryStep(unstated), clock).steps)
    }

    /// Judges the last reply, before any of its calls is made. No check is left out.
    pub fn guard(
        &self,
        mut transcript: Transcript,
        clock: Timestamp,
    ) -> Result<Vec<Judged>, TranscriptError> {
        let ends_in_calls = matches!(transcript.entries.last(), Some(Entry::Calls(_)));
        let count = transcript.entries.last().map(Entry::steps).filter(|count| *count > 0);
        let (count, keys) = (count.ok_or(TranscriptError::NoReply)?, Keys::of(&transcript));
        require_whole_input(&self.0, &mut transcript.request)?;
        let mut steps = Replay::of(&self.0, transcript, Asked::LastReply, clock).steps;
        // Rejected text beside the calls has one more step.
        let has_aside = ends_in_calls && steps.last().is_some_and(|step| step.call_id.is_none());
        let first = steps.len().saturating_sub(count + usize::from(has_aside));
        keys.give(&self.0, &mut steps, first);
        Ok(steps.split_off(first))
    }
}

fn require_whole_input(contract: &Contract, request: &mut Request) -> Result<(), TranscriptError> {
    check_input(contract, &mut request.input).map_err(|fault| match fault.code {
        Code::MissingInput => TranscriptError::MissingInput(fault.why),
        _ => TranscriptError::BadInput(fault.why),
    })
}
