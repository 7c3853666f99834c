//! What the run log holds of a run: no prompt, answer, argument or tool result.

use std::collections::BTreeSet;

use remitrun_referee::RunResult;
use remitrun_store::{LogEntry, LogStep};
use serde_json::{Map, json};

use super::job::State;

pub(super) fn of(state: &State, result: &RunResult) -> LogEntry {
    let request = state.run.request();
    let (spent, provenance) = (&result.spent, &result.provenance);
    let steps = result
        .steps
        .iter()
        .map(|step| LogStep::new(step.tool.clone(), step.verdict.to_string(), step.codes.clone()));
    let claims = result.claims.iter().map(|claim| {
            json!({
                "field": claim.field, "source": claim.source,
                "read": claim.read, "current": claim.current, "relevant": claim.relevant, "supported": claim.supported,
            })
        });
    let actions = result.actions.iter().map(|action| {
        let mut logged = json!({ "tool": action.tool, "status": action.status });
        if let Some(approver) = &action.approved_by {
            logged["approved_by"] = json!(approver);
        }
        logged
    });
    let more = [
        ("version", json!(result.version)),
        ("stub", json!(provenance.stub)),
        ("label", json!(result.label)),
        ("claims", claims.collect()),
        ("actions", actions.collect()),
    ];
    let mut entry = LogEntry::default();
    entry.run = result.run.clone();
    entry.time = state.started;
    entry.conversation = request.conversation.clone();
    entry.assistant = result.assistant.clone();
    entry.contract = provenance.contract.clone();
    entry.model = provenance.model.clone();
    entry.actor = request.actor.id.clone();
    entry.tenant = request.actor.tenant.clone();
    entry.prompt_hash = state.prompt_hash.clone();
    entry.tools = provenance.tools.clone();
    entry.sources = provenance.sources.clone();
    entry.steps = steps.collect();
    entry.outcome = result.outcome.to_string();
    entry.reason = result.reason.clone();
    entry.spent.attempts = spent.attempts;
    entry.spent.tool_calls = spent.tool_calls;
    entry.spent.reads = spent.reads;
    entry.spent.input_tokens = spent.input_tokens;
    entry.spent.output_tokens = spent.output_tokens;
    entry.spent.cost_usd = spent.cost_usd.as_ref().map(ToString::to_string);
    entry.spent.ms = spent.ms;
    entry.more =
        more.into_iter().map(|(name, value)| (name.to_owned(), value)).collect::<Map<_, _>>();
    if let Some(approver) = result.actions.iter().rev().find_map(|it| it.approved_by.as_ref()) {
        entry.more.insert("approved_by".to_owned(), json!(approver));
    }
    if !state.run.answers().is_empty() {
        entry.more.insert("answers".to_owned(), json!(state.run.answers()));
    }
    for (name, blocking) in [("findings", true), ("other_findings", false)] {
        let codes = finding_codes(result, blocking);
        if !codes.is_empty() {
            entry.more.insert(name.to_owned(), json!(codes));
        }
    }
    entry
}

/// The codes of what the rules found in the run's calls. A finding's message may quote an argument.
fn finding_codes(result: &RunResult, blocking: bool) -> BTreeSet<&str> {
    let of_steps = result.steps.iter().flat_map(|step| &step.detail.findings);
    let findings = of_steps.chain(result.actions.iter().flat_map(|action| &action.findings));
    findings.filter(|it| it.blocking == blocking).map(|it| it.code.as_str()).collect()
}
