//! The idempotency key of a write that another agent sends.

use std::collections::HashMap;

use remitrun_base::digest;
use serde_json::{Value, json};

use super::{Entry, Happened, Judged, Transcript};
use crate::json::canonical;
use crate::{Contract, Effect, Tool, Verdict};

/// What tells the last run of a conversation from every other run.
pub(super) struct Keys {
    scope: Value,
    conversation: Option<String>,
    words: String,
    /// How many steps came before that run.
    earlier_steps: usize,
}

impl Keys {
    pub(super) fn of(transcript: &Transcript) -> Self {
        let Transcript { request, entries, .. } = transcript;
        let input = canonical(&request.input.clone().into());
        let start = entries.iter().rposition(|entry| matches!(entry, Entry::User(_)));
        Self {
            scope: json!([request.assistant, request.actor.tenant, request.actor.id, input]),
            conversation: transcript.id.clone(),
            words: transcript.digest_of_words(),
            earlier_steps: entries.iter().take(start.unwrap_or(0)).map(Entry::steps).sum(),
        }
    }

    /// Gives a key to each write from the step at `first` on. A write keeps its key however often
    /// it is asked about or proposed. Only a repeat that the contract allows gets a new one.
    pub(super) fn give(&self, contract: &Contract, steps: &mut [Judged], first: usize) {
        let mut made: HashMap<String, u32> = HashMap::new();
        for (place, step) in steps.iter_mut().enumerate().skip(self.earlier_steps) {
            let Some(tool) = contract.tools.get(&step.tool).filter(|it| it.effect == Effect::Write)
            else {
                continue;
            };
            let arguments = models_own(tool, step.given.as_ref().unwrap_or(&Value::Null));
            let times = made.entry(digest::of_value(&json!([step.tool, arguments]))).or_default();
            let may_go = step.verdict != Verdict::Rejected;
            if place >= first {
                step.key = Some(self.key(step, arguments, if may_go { *times } else { 0 }));
            }
            *times += u32::from(step.result.map_or(may_go, |result| result == Happened::Done));
        }
    }

    fn key(&self, step: &Judged, arguments: Value, repeats: u32) -> String {
        // With no id, only the call's own tells two conversations with the same words apart.
        let call = self.conversation.is_none().then_some(&step.call_id);
        let mut write =
            json!([self.scope, self.conversation, call, self.words, step.tool, arguments]);
        if repeats > 0 {
            write = json!([write, repeats]);
        }
        digest::of_value(&write).trim_start_matches("sha256:").chars().take(32).collect()
    }
}

/// The key is made from the model's arguments, since a computed one may follow the clock. A bound
/// argument is left out, since the write is the same whether or not the model repeats it.
fn models_own(tool: &Tool, given: &Value) -> Value {
    let mut arguments = canonical(given);
    if let Value::Object(members) = &mut arguments {
        members.retain(|name, _| !tool.bind.contains_key(name));
    }
    arguments
}
