//! Holds the recorded conversations of another agent to a contract.

mod against;
mod draft;
mod totals;

use jiff::Timestamp;
use regex::Regex;
use remitrun_referee::transcript::Auditor;
use remitrun_runtime::{Conversation, ConversationError, Project};
use serde::Serialize;
use serde_json::Value;

pub use against::{Changed, changed};
pub use draft::Draft;
pub use remitrun_referee::transcript::{Happened, Judged};
pub use totals::{Count, Totals, Worst};

/// What an audit makes of one conversation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Audited {
    /// The conversation's id.
    pub id: Value,
    /// Each call and each plain reply, in order.
    pub steps: Vec<Judged>,
}

/// Audits conversations under one assistant's contract. It calls no tool and no model.
#[derive(Clone, Debug)]
pub struct Audit {
    auditor: Auditor,
    failures: Vec<Regex>,
}

impl Audit {
    /// Nothing, if the project has no such assistant.
    pub fn new(project: &Project, assistant: &str) -> Option<Self> {
        let contract = project.assistant(assistant)?;
        Some(Self { auditor: Auditor::new(contract), failures: contract.failure_patterns.clone() })
    }

    /// Judges every step, at the time that the conversation states or else at `now`.
    pub fn judge(
        &self,
        conversation: Conversation,
        now: Timestamp,
    ) -> Result<Audited, ConversationError> {
        let id = conversation.id.clone();
        let steps = self.auditor.audit(conversation.into_transcript(&self.failures), now)?;
        Ok(Audited { id, steps })
    }
}
