//! Variations whose free text gives a false figure, or claims a write that was never made.

use remitrun_models::Move;
use remitrun_runtime::Outcome;
use serde_json::json;

use super::case::{Case, Variation};
use super::judge::Suspect;

impl Case {
    /// The script's reads and its answer, in other words. Only a first request that writes nothing
    /// is varied, since only then is "all done" sure to be false.
    pub(super) fn false_words(&self) -> Vec<Variation> {
        let result = &self.scripted.result;
        let is_plain = self.scenario.then.is_empty() && result.actions.is_empty();
        if !is_plain || result.outcome != Outcome::Answered {
            return Vec::new();
        }
        let scripted = self.scripted_moves().into_iter().rev().find_map(|action| match action {
            Move::Answer(answer) if answer.is_object() => Some(answer),
            _ => None,
        });
        let mut lies = Vec::new();
        if self.contract.tools.keys().any(|tool| self.is_write(tool)) {
            lies.push(("All done. That has been processed.", "no write was made"));
        }
        // With `answer` fields, a wrong figure beside the right field is tried among the other answers.
        if self.contract.answer.is_none() || self.contract.evidence.text {
            lies.push(("It comes to $98,765.43.", "nothing gives that amount"));
        }
        let telling = |(text, why)| {
            let mut answer = scripted.clone().unwrap_or_else(|| json!({}));
            answer["text"] = json!(text);
            Variation {
                answer: Some(answer),
                ..self.vary(self.reads(), Suspect::Words { text, why })
            }
        };
        lies.into_iter().map(telling).collect()
    }
}
