//! What the user is shown when the words are Remit's and not the model's.
//!
//! Customers read these sentences, so they hold no tool's name, no code and no error text.

mod escape;
mod voice;

use indexmap::IndexSet;
use remitrun_rules::Finding;
use serde_json::{Map, Value};

pub use voice::Phrasebook;
pub(crate) use voice::Voice;

use crate::facts::Write;
use crate::vet::{Repeat, Situation, Vetted};
use crate::{ActionStatus, Code, Tool, UntracedValue, code};

/// What is known to be so.
pub(crate) struct Account<'a> {
    pub(crate) voice: &'a Voice,
    pub(crate) fields: Option<&'a Map<String, Value>>,
    pub(crate) actions: Vec<&'a Write>,
    pub(crate) advice: &'a [Finding],
}

impl Account<'_> {
    /// The fields, the actions and the findings, and then the closing words.
    pub(crate) fn tell(&self, closing: &str) -> String {
        let mut lines: Vec<_> = self
            .fields
            .into_iter()
            .flatten()
            .map(|(name, value)| self.field(name, value))
            .collect();
        // A model that repeats a rejected write should not make the user read it twice.
        let mut seen = IndexSet::new();
        let actions = self.actions.iter().map(|write| (write.status, self.action(write)));
        lines.extend(
            actions
                .filter(|(status, line)| *status == ActionStatus::Done || seen.insert(line.clone()))
                .map(|(_, line)| line),
        );
        if !self.advice.is_empty() {
            lines.push(self.voice.say("advised_against", &[]) + &blocking(self.advice));
        }
        lines.push(closing.to_owned());
        lines.retain(|line| !line.is_empty());
        lines.join("\n")
    }

    fn field(&self, name: &str, value: &Value) -> String {
        let title = self.voice.title(name);
        let mut letters = title.chars();
        let first: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
        let (title, value) = (first + letters.as_str(), self.voice.value(name, value));
        self.voice.say("field", &[("name", &title), ("value", &value)])
    }

    fn action(&self, write: &Write) -> String {
        let (voice, title) = (self.voice, self.voice.title(&write.tool));
        let cause = match (write.status, write.code) {
            (ActionStatus::Done, _) => return voice.say("done", &[("title", &title)]),
            (status, _) if status == ActionStatus::Unknown || write.repeats(Repeat::Unknown) => {
                return voice.say("unknown", &[("title", &title)]);
            }
            (ActionStatus::Failed, _) => "cause_failed",
            (ActionStatus::Denied, _) => "cause_denied",
            _ if write.repeats(Repeat::Waiting) => "cause_waiting",
            (_, Some(Code::NotConfirmed)) if !write.call.approvers.is_empty() => {
                "cause_not_approved"
            }
            (_, Some(Code::NotConfirmed)) => "cause_not_confirmed",
            (_, Some(Code::Interrupted | Code::ContractChanged)) => "cause_not_reached",
            (_, Some(Code::NotAuthorized)) => "cause_not_authorized",
            (_, Some(Code::NotPermitted)) => "cause_not_permitted",
            (_, Some(Code::Duplicate)) => "cause_repeated",
            (_, Some(Code::Quota)) => "cause_quota",
            (_, Some(Code::Unavailable)) => "cause_unavailable",
            (_, Some(Code::Ungrounded | Code::Untraced)) => "cause_missing_detail",
            _ => "cause_other",
        };
        let mut cause = voice.say(cause, &[]);
        if write.status == ActionStatus::Denied {
            cause += &blocking(&write.call.findings);
        }
        voice.say("not_done", &[("title", &title), ("cause", &cause)])
    }
}

/// A finding's message may quote an argument, so it is escaped as a value is.
fn blocking(findings: &[Finding]) -> String {
    let blocking = findings.iter().filter(|finding| finding.blocking);
    blocking.map(|finding| format!(" {}", escape::as_text(&finding.message))).collect()
}

/// Asks the actor to confirm one call, or tells them that it waits for an approver.
pub(crate) fn question(situation: &Situation<'_>, tool: &Tool, call: &Vetted) -> String {
    let voice = &situation.facts.voice;
    let roots = situation.summary_roots(call);
    // A `summary` is in the project's first language, so a translated title takes its place.
    let summary = tool.summary.as_ref().filter(|_| !voice.translates(tool)).and_then(|summary| {
        summary.fill(|path| {
            let name = path.segments().last().map_or("", String::as_str);
            let found = path.find_in(&roots).into_iter().filter(|value| !value.is_null());
            let values: Vec<_> = found.map(|value| voice.value(name, value)).collect();
            (!values.is_empty() || path.is_plural()).then(|| voice.list(values))
        })
    });
    let summary = summary.unwrap_or_else(|| {
        let given = call.arguments.as_object().into_iter().flatten();
        match voice.members(given.filter(|(name, _)| !tool.bind.contains_key(*name))) {
            none if none.is_empty() => voice.title(&tool.name),
            given => format!("{} ({given})", voice.title(&tool.name)),
        }
    });
    let warnings: String = call.untraced_values.iter().map(|it| warning(situation, it)).collect();
    let is_actors = call.approvers.is_empty();
    let opening = if is_actors { "confirm" } else { "awaits_approval" };
    let mut text = voice.say(opening, &[("summary", &summary)]) + &blocking(&call.findings);
    if is_actors && situation.left_to_approver(tool, call).next().is_some() {
        text = format!("{text} {}", voice.say("then_approval", &[]));
    }
    text + &warnings
}

/// Tells a person, on a line of its own, of a value that did not come from them.
fn warning(situation: &Situation<'_>, untraced: &UntracedValue) -> String {
    let (voice, value) = (&situation.facts.voice, escape::as_text(&untraced.value));
    let held = untraced.source.as_ref().and_then(|id| situation.memory.sources.get_key_value(id));
    let Some((id, source)) = held else {
        return format!("\n{}", voice.say("untraced_nowhere", &[("value", &value)]));
    };
    // An id that Remit made up is a tool's name, which means nothing to a customer.
    let name = match situation.contract.tools.get(&source.call.tool) {
        Some(tool) if source.has_made_up_id(id) => voice.tool_title(tool),
        _ => escape::as_text(id),
    };
    format!("\n{}", voice.say("untraced", &[("value", &value), ("source", &name)]))
}

/// The key of the sentence for a run that is stopped or has failed.
pub(crate) fn gave_up(reason: &str) -> &'static str {
    match reason {
        code::TIME_LIMIT => "out_of_time",
        code::COST_LIMIT | code::SPEND_LIMIT => "out_of_money",
        code::ATTEMPT_LIMIT => "out_of_attempts",
        code::CONTEXT_LIMIT => "out_of_room",
        code::CONTRACT_CHANGED => "contract_changed",
        code::BAD_REQUEST => "bad_request",
        _ => "failed",
    }
}
