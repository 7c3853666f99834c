//! What a run comes to. The referee writes all of it.

use jiff::Timestamp;
use remitrun_rules::Finding;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Usd;
use crate::named::named;

/// The result of a run that has ended or is paused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunResult {
    /// The version of this format.
    pub remit: u32,
    /// The run's id.
    pub run: String,
    /// The assistant's name.
    pub assistant: String,
    /// The contract's version.
    pub version: u32,
    /// How the run ended.
    pub outcome: Outcome,
    /// Why, where the outcome has several causes. See [`crate::code`].
    pub reason: Option<String>,
    /// What the last done write is called, when the outcome is `acted`.
    pub label: Option<String>,
    /// What to show the user.
    pub text: String,
    /// The cause of a failure, for the operator. It is not for the user to see.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The accepted answer's fields.
    pub fields: Map<String, Value>,
    /// The accepted answer's claims, with their checks.
    pub claims: Vec<Claim>,
    /// Each proposal of the model, in order.
    pub steps: Vec<Step>,
    /// Each write that became a step.
    pub actions: Vec<Action>,
    /// What a person must confirm, when the run is paused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<Confirmation>,
    /// Where the result came from.
    pub provenance: Provenance,
    /// What the run used.
    pub spent: Spent,
    /// The request repeated a key but was otherwise not the same, so this is another request's result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub request_differs: bool,
}

named! {
    /// How a run ended.
    Outcome {
        /// An answer was accepted, and nothing was written.
        Answered = "answered",
        /// An answer was accepted after a done write.
        Acted = "acted",
        /// The user is asked for more.
        Clarified = "clarified",
        /// The model, the rules or the person said no.
        Declined = "declined",
        /// A person must take over.
        HandedOff = "handed-off",
        /// A limit was reached, and the request is unresolved.
        Stopped = "stopped",
        /// The model named a tool outside the closed set.
        Refused = "refused",
        /// The run is paused until a person answers.
        AwaitingConfirmation = "awaiting-confirmation",
        /// Remit could not go on.
        Failed = "failed",
    }
}

named! {
    /// What the referee made of a step.
    Verdict {
        /// It went ahead.
        Allowed = "allowed",
        /// It did not, for the step's codes.
        Rejected = "rejected",
        /// It waits for a person.
        Awaiting = "awaiting",
    }
}

named! {
    /// What became of a write.
    ActionStatus {
        /// It took effect.
        Done = "done",
        /// It was not sent.
        Rejected = "rejected",
        /// The rules denied it, so it was not sent.
        Denied = "denied",
        /// It was sent and did not take effect.
        Failed = "failed",
        /// It was sent, and nobody knows whether it took effect.
        Unknown = "unknown",
        /// It waits for a person.
        Awaiting = "awaiting",
    }
}

named! {
    /// The result of one evidence check.
    Check {
        /// It was made and holds.
        Pass = "pass",
        /// The value stands in a true quote, which may still be misread.
        Quoted = "quoted",
        /// It could not be made.
        Unchecked = "unchecked",
        /// It was made and does not hold.
        Fail = "fail",
    }
}

/// One proposal of the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// The tool that it named. Plain text counts as `answer`.
    pub tool: String,
    /// What the referee made of it.
    pub verdict: Verdict,
    /// Why it was rejected. See [`crate::code`].
    pub codes: Vec<String>,
    /// The particulars. They hold the model's unchecked words, so they are not part of the JSON.
    #[serde(skip)]
    pub detail: Detail,
}

/// The particulars of a step, for whoever develops the assistant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Detail {
    /// The arguments of a call that is not a finishing one, as the model gave them.
    pub arguments: Option<Value>,
    /// Why it was rejected, or why the tool failed.
    pub why: Option<String>,
    /// The sources that it gave.
    pub sources: Vec<String>,
    /// The checks on the claims of a rejected answer.
    pub claims: Vec<Claim>,
    /// What the rules found.
    pub findings: Vec<Finding>,
    /// Whether the call could be made at all.
    pub clearance: Clearance,
    /// The values that lack their origin.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untraced_values: Vec<UntracedValue>,
    /// The text that the user was not shown, if it was rejected for some of its words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected_text: Option<RejectedText>,
}

/// A text, and the words for which it was rejected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RejectedText {
    /// The whole text, as the user would have seen it.
    pub text: String,
    /// What was wrong in it.
    pub words: Vec<RejectedWords>,
}

/// A figure, a statement or a link that was rejected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RejectedWords {
    /// Why. See [`crate::code`].
    pub code: String,
    /// The words, as the text spells them.
    pub words: String,
}

/// The three separate things that a write needs. Those after a check that failed are `unchecked`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Clearance {
    /// Whether the tool is switched on.
    pub capability: Check,
    /// Whether this actor may use it.
    pub permission: Check,
    /// Whether the host or a person has agreed to this write.
    pub authorization: Check,
}

impl Default for Clearance {
    fn default() -> Self {
        let unchecked = Check::Unchecked;
        Self { capability: unchecked, permission: unchecked, authorization: unchecked }
    }
}

/// What a run may still use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Left {
    /// Steps, allowed or rejected.
    pub attempts: u32,
    /// Calls that may run.
    pub tool_calls: u32,
    /// Reads, if they have a limit of their own.
    pub reads: Option<u32>,
}

/// A field, the source that the model gave for it, and the four checks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Claim {
    /// The field's name.
    pub field: String,
    /// The source's id.
    pub source: String,
    /// Whether a tool returned the source in this conversation.
    pub read: Check,
    /// Whether the source still holds.
    pub current: Check,
    /// Whether the source is about what was asked.
    pub relevant: Check,
    /// Whether the source holds the value.
    pub supported: Check,
    /// Where the evidence stands.
    #[serde(flatten)]
    pub citation: Citation,
}

/// Where a claim's evidence stands. What does not apply is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Citation {
    /// The quote, in the document's own spelling.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    /// The document's path within its collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The quote's page, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// The heading above the quote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    /// The quote's first character in the document's text, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<usize>,
    /// The character after its last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<usize>,
    /// The digest of the document's content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Who answers for the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// When the source was last updated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated: Option<String>,
}

/// A write that became a step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Action {
    /// The tool's name.
    pub tool: String,
    /// Its arguments, with bound and computed ones as far as it got.
    pub arguments: Value,
    /// What became of it.
    pub status: ActionStatus,
    /// What the rules found.
    pub findings: Vec<Finding>,
    /// What the rules ask the host to do after a done write. Remit runs none of it.
    pub commands: Vec<Value>,
    /// The id of the approver who let it go ahead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,
}

/// What a person is asked to confirm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Confirmation {
    /// It works once, for the run's actor or else for an approver.
    pub id: String,
    /// The writes that it covers.
    pub calls: Vec<PendingCall>,
    /// When it can no longer be answered.
    pub expires: Timestamp,
    /// With any, it is for another person of the tenant who has one of these roles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<String>,
}

impl Confirmation {
    /// The findings that whoever answers must resolve.
    pub fn to_resolve(&self) -> impl Iterator<Item = &Finding> {
        let is_approvers = !self.approvers.is_empty();
        self.calls.iter().flat_map(move |call| {
            let blocking = call.findings.iter().filter(|finding| finding.blocking);
            blocking.filter(move |it| is_approvers || !call.for_approver.contains(&it.rule))
        })
    }
}

/// A write that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PendingCall {
    /// The tool's name.
    pub tool: String,
    /// Exactly what would be sent.
    pub arguments: Value,
    /// The call in words.
    pub summary: String,
    /// What the rules found. Those that block need a resolution.
    pub findings: Vec<Finding>,
    /// The rules whose findings the actor may not resolve, and that are left to an approver.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub for_approver: Vec<String>,
    /// The paths into the arguments whose values the person must vouch for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untraced: Vec<String>,
    /// The values that lack the origin which the tool asks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untraced_values: Vec<UntracedValue>,
}

/// A value that lacks its origin, and where the model may have got it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UntracedValue {
    /// The path in the tool's `origin` that it falls under.
    pub argument: String,
    /// The value, or the link within it.
    pub value: String,
    /// The id of the latest source that held it, if any did.
    pub source: Option<String>,
    /// The words round it in that source. An outsider may have written them.
    pub excerpt: Option<String>,
}

/// Where a result came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The model, as `provider/name`.
    pub model: String,
    /// The stub that stood in for it, as `NAME@VERSION`.
    pub stub: Option<String>,
    /// The digest of the contract, its tools and its rules.
    pub contract: String,
    /// Each call that ran, in order.
    pub tools: Vec<String>,
    /// Each source read in this run, once.
    pub sources: Vec<String>,
}

/// What a run used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spent {
    /// Steps, allowed or rejected.
    pub attempts: u32,
    /// Calls that ran.
    pub tool_calls: u32,
    /// Calls with effect `read` that ran.
    pub reads: u32,
    /// Tokens sent to the model, cached ones included.
    pub input_tokens: u64,
    /// Tokens that the model wrote.
    pub output_tokens: u64,
    /// The exact cost, or nothing if a price or a usage is unknown.
    pub cost_usd: Option<Usd>,
    /// Milliseconds on the real clock, pauses excluded.
    pub ms: u64,
}
