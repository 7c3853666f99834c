//! What waits for a person: paused runs, and writes whose fate is unknown.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use remitrun_runtime::{Consent, Error, Models, RunResult, Runtime};
use remitrun_store::{JournalFilter, Resolution};
use serde::Deserialize;
use serde_json::json;

use super::{Answer, Console, Fault, Operator, Shared, no_model};
use crate::body::{Body, Name};

/// How many of each kind are listed, and how many are searched for those of one tenant.
const LISTED: usize = 50;
const SEARCHED: usize = 10_000;

pub(super) async fn list(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
) -> Answer {
    let store = console.store();
    let limit = if operator.tenant.is_some() { SEARCHED } else { LISTED + 1 };
    let mut waiting = store.pending(limit).await?;
    waiting.retain(|pending| operator.sees(pending.scope.tenant.as_deref()));
    let mut filter = JournalFilter::unknown(None);
    filter.limit = Some(limit);
    let mut unknown = store.journal(&filter).await?;
    unknown.retain(|write| operator.sees(write.scope.tenant.as_deref()));
    let more = waiting.len().max(unknown.len()) > LISTED;
    unknown.truncate(LISTED);

    let mut confirmations = Vec::new();
    for pending in waiting.iter().take(LISTED) {
        // It may have been answered since it was listed.
        let result = console.app.runtime().result(&pending.run).await?;
        let Some(paused) = result.filter(|result| result.confirmation.is_some()) else { continue };
        confirmations.push(json!({
            "run": pending.run,
            "time": pending.time,
            "assistant": pending.scope.assistant,
            "actor": pending.scope.actor,
            "tenant": pending.scope.tenant,
            "confirmation": paused.confirmation,
            "obstacle": console.obstacle(&pending.id, &paused),
        }));
    }
    Ok(Json(json!({ "confirmations": confirmations, "unknown": unknown, "more": more })))
}

pub(super) async fn confirm(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Name(id): Name,
    Body(mut consent): Body<Consent>,
) -> Answer {
    // An operator answers for the actor, and has no say in which roles the actor has.
    (consent.roles, consent.by) = (None, operator.name.clone());
    consent.actor.iter_mut().for_each(|actor| actor.roles.clear());
    let pending = console.store().confirmation(&id).await?;
    let pending = pending.filter(|pending| operator.sees(pending.scope.tenant.as_deref()));
    let paused = console.app.runtime().result(&pending.ok_or(Error::NotFound)?.run).await?;
    let paused = paused.ok_or(Error::NotFound)?;
    if let Some(why) = console.obstacle(&id, &paused).filter(|_| consent.confirm) {
        return Err(Fault::new(StatusCode::CONFLICT, why));
    }
    let runtime = console.runtime_for(&paused, &consent).await?;
    let result = console.app.detach(async move { runtime.confirm(&id, consent).await }).await??;
    Ok(Json(json!(result)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Found {
    done: bool,
    note: Option<String>,
}

pub(super) async fn resolve(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Name(run): Name,
    Body(Found { done, note }): Body<Found>,
) -> Answer {
    let store = console.store();
    let writes = store.journal(&JournalFilter::unknown(Some(run.clone()))).await?;
    if !writes.iter().any(|write| operator.sees(write.scope.tenant.as_deref())) {
        let why = format!("the run `{run}` has no write whose fate is unknown");
        return Err(Fault::new(StatusCode::NOT_FOUND, why));
    }
    let resolved = store.resolve(&run, &Resolution::new(done, operator.name, note)).await?;
    Ok(Json(json!(resolved)))
}

impl Console {
    /// Why this console cannot go on with a paused run, if it cannot. It can always refuse one.
    fn obstacle(&self, id: &str, paused: &RunResult) -> Option<String> {
        let began_with = paused.provenance.stub.as_deref();
        let command =
            format!("`remit confirm {id}{}`", if began_with.is_some() { "" } else { " --live" });
        if !self.is_lab() {
            let ours = match self.app.runtime().models() {
                Models::Stub(stub) => Some(stub.id()),
                _ => None,
            };
            return (ours.as_deref() != began_with).then(|| {
                format!("this run began with another model than the server's; use {command}")
            });
        }
        let project = self.project();
        let mut tools = project
            .assistant(&paused.assistant)
            .into_iter()
            .flat_map(|contract| contract.tools.keys());
        let goes_outside =
            tools.any(|tool| project.back_end(tool).is_some_and(|it| it.reaches_outside()));
        (began_with.is_none() || goes_outside)
            .then(|| format!("the lab calls no live model and no outside back end; use {command}"))
    }

    async fn runtime_for(&self, paused: &RunResult, consent: &Consent) -> Result<Runtime, Error> {
        if !self.is_lab() {
            return Ok(self.app.runtime());
        }
        let project = self.project();
        // A refusal asks no model, so it needs no script.
        let models = match paused.provenance.stub.as_deref().filter(|_| consent.confirm) {
            Some(stub) => Models::stub(&project, Some(stub))?,
            None => no_model(),
        };
        Runtime::builder(project, models).model(&paused.provenance.model).build().await
    }
}
