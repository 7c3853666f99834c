//! The guard's answer.

use remitrun_referee::transcript::Judged;
use remitrun_referee::{Contract, UntracedValue, Verdict};
use remitrun_rules::Finding;
use serde::Serialize;
use serde_json::Value;

/// The guard's answer. It serialises to the JSON of `POST /v1/guard`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Guarded {
    remit: u32,
    /// The id of its entry in the run log.
    pub run: String,
    /// The assistant whose contract was applied.
    pub assistant: String,
    /// The contract's version.
    pub version: u32,
    /// The contract's digest.
    pub contract: String,
    /// A step for each call of the last reply, or one for its text.
    pub steps: Vec<GuardedStep>,
}

/// What to do about one call.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GuardedStep {
    /// The message that holds the call, from 0.
    pub message_index: usize,
    /// The call's id. Plain text has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// The tool, by its name in the project. Plain text counts as `answer`.
    pub tool: String,
    /// Whether the call may be made.
    pub verdict: Verdict,
    /// Why it is rejected.
    pub codes: Vec<String>,
    /// What the rules found.
    pub findings: Vec<Finding>,
    /// Why it is rejected, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// What to call the tool with, bound and computed values included. A rejected call has none.
    pub arguments: Option<Value>,
    /// The key to send with a write.
    pub idempotency_key: Option<String>,
    /// What to give the model as the result, if the call is not made.
    pub message: Option<String>,
    /// What to ask the user, for a write that awaits a yes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The values that lack their origin. Show them to the user who is asked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untraced_values: Vec<UntracedValue>,
    /// The rules' commands, to be run once the write is done.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<Value>,
    /// In shadow mode, what the verdict would have been.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shadow: Option<Shadow>,
}

/// A verdict that was logged but not enforced.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shadow {
    /// The verdict.
    pub verdict: Verdict,
    /// Why the call would have been rejected.
    pub codes: Vec<String>,
}

impl Guarded {
    pub(super) fn new(contract: &Contract, run: String, steps: Vec<GuardedStep>) -> Self {
        let (assistant, version) = (contract.name.clone(), contract.version);
        Self { remit: 1, run, assistant, version, contract: contract.digest.clone(), steps }
    }
}

impl GuardedStep {
    pub(super) fn enforced(step: Judged) -> Self {
        Self {
            message: step.words(),
            idempotency_key: step.key.filter(|_| step.arguments.is_some()),
            message_index: step.message_index,
            call_id: step.call_id,
            tool: step.tool,
            verdict: step.verdict,
            codes: step.codes,
            findings: step.findings,
            why: step.why,
            arguments: step.arguments,
            summary: step.summary,
            untraced_values: step.untraced_values,
            commands: step.commands,
            shadow: None,
        }
    }

    /// The step as if it were allowed, with the arguments that the model gave.
    pub(super) fn shadowed(mut step: Judged, given: Option<Value>) -> Self {
        let shadow = Shadow { verdict: step.verdict, codes: std::mem::take(&mut step.codes) };
        (step.verdict, step.summary, step.why) = (Verdict::Allowed, None, None);
        (step.arguments, step.commands) = (given, Vec::new());
        Self { shadow: Some(shadow), ..Self::enforced(step) }
    }
}
