//! Deliberate checks against a live model: `smoke` and `eval`.

mod compare;
mod eval;
mod prerequisites;
mod report;
mod smoke;

use remitrun_runtime::{Actor, Consent, Error, Outcome, RunResult, Runtime, code};
use serde::Serialize;

pub use compare::{Difference, compare};
pub use eval::Eval;
pub use prerequisites::Prerequisites;
pub use report::{Summary, junit};
pub use smoke::{first_scenarios, smoke};

/// How one case went, once.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// What the model was asked.
    pub message: String,
    /// Whether it got it right.
    pub correct: bool,
    /// Why it could not be scored. That is never the model's doing, and never `correct`.
    pub error: Option<String>,
    /// What it got wrong.
    pub reasons: Vec<String>,
    /// The rows that differ, for an evaluation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    /// The result of each run.
    pub results: Vec<RunResult>,
}

impl Trial {
    fn new(message: &str, results: Vec<RunResult>, reasons: Vec<String>) -> Self {
        let error =
            results.iter().find(|result| is_broken(result)).map(|result| result.cause().to_owned());
        let correct = error.is_none() && reasons.is_empty();
        Self { message: message.to_owned(), correct, error, reasons, difference: None, results }
    }
}

/// A call with no fixture is the model's choice. Any other failure, and the project's cap, are not.
fn is_broken(result: &RunResult) -> bool {
    let reason = result.reason.as_deref();
    reason == Some(code::SPEND_LIMIT)
        || (result.outcome == Outcome::Failed && reason != Some(code::NO_FIXTURE))
}

/// A live check uses the project's store, where a pause could later be confirmed against real data.
async fn refuse_pauses(runtime: &Runtime, results: &[RunResult]) -> Result<(), Error> {
    for pause in results.iter().filter_map(|result| result.confirmation.as_ref()) {
        let mut refusal = Consent::no();
        if !pause.approvers.is_empty() {
            let pending = runtime.records().store().confirmation(&pause.id).await?;
            let mut approver = Actor::new("remit-live-check");
            approver.tenant = pending.and_then(|pending| pending.scope.tenant);
            (refusal.actor, refusal.roles) = (Some(approver), Some(pause.approvers.clone()));
        }
        match runtime.confirm(&pause.id, refusal).await {
            Ok(_) | Err(Error::NotFound) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
