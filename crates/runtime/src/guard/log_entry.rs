//! The guard's and the proxy's entry in the run log. It holds no prompt, answer, argument or tool result.

use jiff::Timestamp;
use remitrun_referee::transcript::Judged;
use remitrun_referee::{Contract, Effect, Request, Verdict};
use remitrun_store::{LogEntry, LogStep};
use serde_json::json;

use super::GuardMode;

/// The outcome of the guard's entries in the run log.
pub const GUARDED: &str = "guarded";

/// What is known before the reply is judged.
pub(crate) fn open(contract: &Contract, request: &Request, time: Timestamp) -> LogEntry {
    let mut entry = LogEntry::default();
    entry.run = uuid::Uuid::now_v7().simple().to_string();
    entry.time = time;
    entry.conversation = request.conversation.clone();
    entry.assistant = contract.name.clone();
    entry.contract = contract.digest.clone();
    entry.model = contract.model.clone();
    entry.actor = request.actor.id.clone();
    entry.tenant = request.actor.tenant.clone();
    entry.outcome = GUARDED.to_owned();
    entry
}

/// No call of a step before `first` has reached the agent.
pub(crate) fn complete(
    entry: &mut LogEntry,
    contract: &Contract,
    steps: &[Judged],
    first: usize,
    mode: GuardMode,
) {
    let is_shadow = mode == GuardMode::Shadow;
    let passed =
        steps[first..].iter().filter(|step| is_shadow || step.verdict != Verdict::Rejected);
    let tools: Vec<_> = passed.filter_map(|step| contract.tools.get(&step.tool)).collect();
    let count = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
    let step = |step: &Judged| {
        LogStep::new(step.tool.clone(), step.verdict.to_string(), step.codes.clone())
    };
    let findings = steps.iter().flat_map(Judged::blocking).map(|finding| finding.code.as_str());
    let more = [
        ("version", json!(contract.version)),
        ("shadow", json!(is_shadow)),
        ("findings", findings.collect()),
    ];
    entry.tools = tools.iter().map(|tool| tool.name.clone()).collect();
    entry.steps = steps.iter().map(step).collect();
    entry.reason = steps.iter().find_map(|step| step.codes.first().cloned());
    entry.spent.attempts = count(steps.len());
    entry.spent.tool_calls = count(tools.len());
    entry.spent.reads = count(tools.iter().filter(|tool| tool.effect == Effect::Read).count());
    entry.spent.cost_usd = Some("0".to_owned());
    entry.more.extend(more.map(|(name, value)| (name.to_owned(), value)));
}
