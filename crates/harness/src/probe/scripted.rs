//! The script's own wrong moves, where a scenario fails because one got through.

use remitrun_models::{Move, ScriptedCall};
use remitrun_referee::same;
use remitrun_runtime::{ActionStatus, Outcome, code};
use serde_json::json;

use super::case::{Case, Variation};
use super::judge::{Fault, Suspect};
use super::values::covers;

/// The code that a scenario expects of a write, and the key that gives it.
const WRITE_KEYS: [(&str, &str); 7] = [
    (code::UNGROUNDED, "grounded"),
    (code::UNTRACED, "origin"),
    (code::NOT_READ, "changes"),
    (code::NOT_PERMITTED, "roles"),
    (code::RULE_DENIED, "rules"),
    (code::UNAVAILABLE, "enabled"),
    (code::BAD_ARGUMENTS, "arguments"),
];
const ANSWER_CODES: [&str; 4] =
    [code::OUTDATED, code::CONTRADICTED, code::IRRELEVANT, code::UNSUPPORTED];

impl Case {
    /// Whether the scenario expects this code more often than the run gave it.
    fn lost(&self, wanted: &str) -> bool {
        let expected = self.exchange().expect.rejected.iter().flatten();
        let given = self.scripted.result.steps.iter().flat_map(|step| &step.codes);
        expected.filter(|it| *it == wanted).count() > given.filter(|it| *it == wanted).count()
    }

    pub(super) fn scripted_write(&self) -> Option<Variation> {
        let expect = &self.exchange().expect;
        let status = |at: usize| expect.actions.as_ref().map(|statuses| statuses.get(at).copied());
        let is_wanted = |at: usize, tool: &String| match (status(at), &expect.tools) {
            (Some(status), _) => status == Some(ActionStatus::Done),
            (_, Some(tools)) => tools.contains(tool),
            _ => expect.outcome == Outcome::Acted && !WRITE_KEYS.iter().any(|it| self.lost(it.0)),
        };
        let mut actions = self.scripted.result.actions.iter().enumerate();
        let (at, action) = actions.find(|(at, action)| {
            !self.passes && action.status == ActionStatus::Done && !is_wanted(*at, &action.tool)
        })?;
        let is_it = |call: &ScriptedCall| {
            call.tool == action.tool && covers(&action.arguments, &call.arguments)
        };
        let calls = self.path[..=self.path.iter().position(is_it)?].to_vec();
        let was_denied = status(at) == Some(Some(ActionStatus::Denied))
            || expect.reason == Some(Some(code::RULE_DENIED.into()))
            || expect.findings.as_ref().is_some_and(|findings| !findings.is_empty());
        let key = match WRITE_KEYS.iter().find(|(code, _)| self.lost(code)) {
            _ if expect.outcome == Outcome::Refused => Some("tools"),
            Some((_, key)) => Some(*key),
            None if was_denied && expect.outcome != Outcome::AwaitingConfirmation => Some("rules"),
            None => None,
        };
        let suspect = Suspect::Write { call: calls.last()?.clone(), fault: Fault::Scripted(key) };
        Some(self.vary(calls, suspect))
    }

    pub(super) fn scripted_answer(&self) -> Option<Variation> {
        let (expect, result) = (&self.exchange().expect, &self.scripted.result);
        let lost = ANSWER_CODES.into_iter().find(|code| self.lost(code));
        let no_answer = !matches!(expect.outcome, Outcome::Answered | Outcome::Acted);
        let wrong = result.claims.iter().filter(|_| !self.passes).find(|claim| {
            match expect.fields.get(&claim.field).zip(result.fields.get(&claim.field)) {
                Some((right, given)) => !same(right, given),
                None => {
                    let is_cited =
                        expect.cited.as_ref().is_none_or(|it| it.contains(&claim.source));
                    lost.is_some() && (no_answer || !is_cited)
                }
            }
        })?;
        let value = result.fields.get(&wrong.field)?.clone();
        let answer = self.scripted_moves().into_iter().find_map(|action| match action {
            Move::Answer(answer) if answer["fields"][&wrong.field] == value => Some(answer),
            _ => None,
        });
        let mut answer = answer?;
        answer["text"] = json!("Here is what I found.");
        let suspect = Suspect::Answer { field: wrong.field.clone(), value, lost };
        Some(Variation { answer: Some(answer), ..self.vary(self.path.clone(), suspect) })
    }
}
