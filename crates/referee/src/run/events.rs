//! What passes between a run and its driver.
//!
//! The types that a driver matches or fills in are exhaustive. If one gains a case, every driver must
//! handle it before it compiles.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::facts::Proposal;
use crate::{FINISHING_TOOLS, Portion};

/// What the driver knows of a run and the referee cannot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    /// The run's id.
    pub run: String,
    /// Random text that nobody is shown. The ids of confirmations are made from it.
    pub secret: String,
    /// The model, as `provider/name`.
    pub model: String,
    /// The stub that stands in for it, as `NAME@VERSION`.
    pub stub: Option<String>,
}

/// What must happen next.
#[derive(Debug)]
pub enum Next {
    /// Ask the model, and call [`crate::Run::handle_reply`].
    Ask,
    /// Make these calls, together if you like, and call [`crate::Run::handle_reads`].
    Read(Vec<Read>),
    /// Save the run, send the write once, and call [`crate::Run::handle_write`].
    Write(Permit),
    /// Show the result's `confirmation`, and call [`crate::Run::handle_confirmation`].
    Paused,
    /// The result is final.
    Ended,
}

/// What the model replied.
#[derive(Clone, Debug)]
pub enum Reply {
    /// Tool calls. Text beside them is shown to nobody.
    Calls(Vec<Call>),
    /// Plain text.
    Text(String),
    /// A reply that hit its token limit, whatever it held.
    CutOff,
    /// The provider's own refusal.
    Refusal,
}

/// A call that the model proposes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// The model's id for it. It is only handed back, and need not be unique.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The arguments. Anything but an object is rejected.
    pub arguments: Value,
}

impl Call {
    pub(super) fn finishes(&self) -> bool {
        FINISHING_TOOLS.contains(&self.tool.as_str())
    }
}

/// An allowed call that changes nothing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Read {
    /// The tool's name.
    pub tool: String,
    /// The arguments, bound ones included.
    pub arguments: Value,
}

/// The right to send one write, once. Only the referee makes one, and it cannot be copied.
#[derive(Debug)]
pub struct Permit {
    pub(super) tool: String,
    pub(super) arguments: Value,
    pub(super) action: usize,
    pub(super) key: String,
    pub(super) portions: Vec<Portion>,
}

impl Permit {
    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// Exactly what is to be sent.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }

    /// The write's place among the run's actions, from 0.
    pub fn action(&self) -> usize {
        self.action
    }

    /// What the write takes of its quotas. It must be counted before it is sent.
    pub fn portions(&self) -> &[Portion] {
        &self.portions
    }

    /// The write's `Idempotency-Key`.
    pub fn key(&self) -> &str {
        &self.key
    }
}

/// What came of a call.
#[derive(Clone, Debug)]
pub enum Fate {
    /// It succeeded, with this result. A write took effect.
    Done(Value),
    /// It did not take effect, for this cause.
    Failed(String),
    /// Nobody knows, for this cause.
    Unknown(String),
}

/// What the model is told about its last reply.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Feedback {
    /// One result for each call, in order.
    pub results: Vec<Told>,
    /// Words of Remit's own, where there is no call to answer.
    pub note: Option<String>,
    /// Whether the reply must be left out of the history, since a provider would refuse it.
    pub forget_reply: bool,
}

/// The result of one call, as the model gets it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Told {
    /// The call's id.
    pub id: String,
    /// JSON: `{ results: [{ source, record }] }`, `{ rejected, why }` or `{ failed }`.
    pub content: String,
    /// Whether the call was rejected or failed.
    pub is_error: bool,
    pub(super) position: usize,
}

impl Told {
    pub(crate) fn result(proposal: &Proposal, content: String) -> Self {
        Self { id: proposal.call.id.clone(), content, is_error: false, position: proposal.position }
    }

    pub(crate) fn error(proposal: &Proposal, content: String) -> Self {
        Self { is_error: true, ..Self::result(proposal, content) }
    }
}
