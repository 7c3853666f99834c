//! What the user is shown when the words are Remit's and not the model's.
//!
//! They hold no argument that the model chose and no error text of a tool.

use indexmap::IndexSet;
use remitrun_rules::Finding;
use serde_json::{Map, Value};

use crate::facts::Write;
use crate::json::{alternatives, plain};
use crate::vet::Repeat;
use crate::{ActionStatus, Code, Confirmation};

pub(crate) const DECLINED: &str = "I cannot help with that.";
pub(crate) const HANDED_OFF: &str = "I am handing this over to a person.";
pub(crate) const FOUND_NOTHING: &str = "I looked, and found nothing that matches.";

/// What is known to be so.
pub(crate) struct Account<'a> {
    pub(crate) fields: Option<&'a Map<String, Value>>,
    pub(crate) actions: Vec<&'a Write>,
    pub(crate) advice: &'a [Finding],
}

impl Account<'_> {
    /// The fields, the actions and the findings, and then the closing words.
    pub(crate) fn tell(&self, closing: &str) -> String {
        let mut lines: Vec<_> =
            self.fields.into_iter().flatten().map(|(name, value)| field(name, value)).collect();
        // A model that repeats a rejected write should not make the user read it twice.
        let mut seen = IndexSet::new();
        let actions = self.actions.iter().map(|write| (write.status, action(write)));
        lines.extend(
            actions
                .filter(|(status, line)| *status == ActionStatus::Done || seen.insert(line.clone()))
                .map(|(_, line)| line),
        );
        if !self.advice.is_empty() {
            lines.push(format!("The rules do not allow this.{}", blocking(self.advice)));
        }
        lines.push(closing.to_owned());
        lines.retain(|line| !line.is_empty());
        lines.join("\n")
    }
}

fn field(name: &str, value: &Value) -> String {
    let name = name.replace('_', " ");
    let mut letters = name.chars();
    let first: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
    let values: Vec<_> = alternatives(value).iter().map(plain).collect();
    format!(
        "{first}{}: {}.",
        letters.as_str(),
        if values.is_empty() { "none".to_owned() } else { values.join(", ") }
    )
}

fn action(write: &Write) -> String {
    let tool = &write.tool;
    match (write.status, &write.label) {
        (ActionStatus::Done, Some(label)) => format!("Done: {label} ({tool})."),
        (ActionStatus::Done, None) => format!("Done: {tool}."),
        (status, _) if status == ActionStatus::Unknown || write.repeats(Repeat::Unknown) => {
            format!("Not known whether it took effect: {tool}.")
        }
        (ActionStatus::Failed, _) => format!("Not done: {tool} failed."),
        (ActionStatus::Denied, _) => {
            format!("Not done: the rules deny {tool}.{}", blocking(&write.call.findings))
        }
        _ => {
            let cause = match write.code {
                Some(Code::NotConfirmed) => "was not confirmed",
                Some(Code::Interrupted | Code::ContractChanged) => "was not reached",
                Some(Code::NotAuthorized) => "was not authorized",
                Some(Code::NotPermitted) => "is not permitted for you",
                Some(Code::Duplicate) => "was not made a second time",
                Some(Code::Unavailable) => "is not available",
                Some(Code::Ungrounded) => "was proposed with a value that nobody gave",
                _ => "did not pass its checks",
            };
            format!("Not done: {tool} {cause}.")
        }
    }
}

fn blocking(findings: &[Finding]) -> String {
    let blocking = findings.iter().filter(|finding| finding.blocking);
    blocking.map(|finding| format!(" {} ({})", finding.message, finding.code)).collect()
}

pub(crate) fn question(confirmation: &Confirmation) -> String {
    let calls = confirmation
        .calls
        .iter()
        .map(|call| format!("Please confirm: {}{}", call.summary, blocking(&call.findings)));
    calls.collect::<Vec<_>>().join("\n")
}

pub(crate) fn stopped(reason: Code) -> &'static str {
    match reason {
        Code::TimeLimit => "I ran out of time, so your request is not resolved.",
        Code::CostLimit | Code::SpendLimit => {
            "I reached a spending limit, so your request is not resolved."
        }
        Code::ContractChanged => "My instructions have changed in the meantime. Please ask again.",
        _ => "I could not reach a checked answer, so your request is not resolved.",
    }
}
