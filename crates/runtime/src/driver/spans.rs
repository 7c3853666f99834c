//! `tracing` spans, named by OpenTelemetry's conventions for generative AI.
//!
//! They hold no words of the user, the model or a tool: only names from the project, and figures.

use remitrun_models::{ErrorKind, Usage, Usd};
use remitrun_referee::{Contract, Outcome, Run, RunResult};
use remitrun_tools::Failure;
use serde_json::Value;
use tracing::field::{Empty, display};
use tracing::{Instrument, Span, info_span};

use crate::back_ends::Unanswered;

/// A run, from when this worker takes it up until it ends or pauses.
pub(super) fn run(contract: &Contract, model: &str, run: &Run) -> Span {
    agent(&contract.name, contract.version, model, run)
}

/// A run that this worker only ends, such as one whose own worker died. Its contract may be gone.
pub(super) fn given_up(run: &Run) -> Span {
    agent(&run.request().assistant, run.result().version, run.model(), run)
}

fn agent(name: &str, version: u32, model: &str, run: &Run) -> Span {
    let (provider, model) = model.split_once('/').unwrap_or_default();
    info_span!(
        "invoke_agent",
        otel.name = format!("invoke_agent {name}"),
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = name,
        gen_ai.agent.version = %version,
        gen_ai.provider.name = provider,
        gen_ai.request.model = model,
        gen_ai.conversation.id = run.request().conversation,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        remit.run = run.id(),
        remit.outcome = Empty,
        remit.reason = Empty,
        remit.codes = Empty,
        error.type = Empty,
    )
}

pub(super) fn ended(span: &Span, result: &RunResult) {
    if span.is_disabled() {
        return;
    }
    span.record("remit.outcome", result.outcome.as_str())
        .record("remit.reason", &result.reason)
        .record("gen_ai.usage.input_tokens", result.spent.input_tokens)
        .record("gen_ai.usage.output_tokens", result.spent.output_tokens);
    if result.outcome == Outcome::Failed {
        span.record("error.type", &result.reason);
    }
    // Only at the end, so that the steps before a pause are not counted twice.
    let codes: Vec<_> = result.steps.iter().flat_map(|step| step.codes.clone()).collect();
    if result.confirmation.is_none() && !codes.is_empty() {
        span.record("remit.codes", codes.join(" "));
    }
}

/// One request to a model, or one turn of a script.
pub(super) fn chat(run: &Span, contract: &Contract, model: &str, scripted: bool) -> Span {
    let (provider, model) = model.split_once('/').unwrap_or_default();
    info_span!(
        parent: run,
        "chat",
        otel.name = format!("chat {model}"),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider,
        gen_ai.request.model = model,
        gen_ai.request.max_tokens = contract.limits.output_tokens,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        remit.scripted = scripted,
        remit.cost_usd = Empty,
        error.type = Empty,
    )
}

pub(super) fn used(span: &Span, usage: &Usage, cost: Option<Usd>) {
    span.record("gen_ai.usage.input_tokens", usage.total_input())
        .record("gen_ai.usage.output_tokens", usage.output)
        .record("remit.cost_usd", cost.map(display));
}

/// Only the kind, since a provider's message may quote the prompt.
pub(super) fn no_reply(span: &Span, kind: ErrorKind) {
    span.record("error.type", format!("{kind:?}").to_lowercase());
}

type Answer = Result<Result<Value, Failure>, Unanswered>;

/// Makes a call to a back end within its span.
pub(super) fn tool<Call: Future<Output = Answer>>(
    run: &Span,
    name: &str,
    call: Call,
) -> impl Future<Output = Answer> + use<Call> {
    let span = info_span!(
        parent: run,
        "execute_tool",
        otel.name = format!("execute_tool {name}"),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name,
        gen_ai.tool.type = "function",
        error.type = Empty,
    );
    // Boxed, so that a run that waits for its model holds no room for the largest back end.
    let call = Box::pin(call).instrument(span.clone());
    async move {
        let answer = call.await;
        let error = match &answer {
            Ok(Ok(_)) => None,
            Ok(Err(Failure::Unknown(_))) => Some("unknown"),
            Ok(Err(Failure::Failed(_))) | Err(_) => Some("failed"),
        };
        span.record("error.type", error);
        answer
    }
}
