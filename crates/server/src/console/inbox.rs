//! What waits for a person: paused runs, and writes whose fate is unknown.

use std::collections::BTreeMap;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use remitrun_runtime::{Consent, Error, Models, RunResult, Runtime};
use remitrun_store::{JournalEntry, JournalFilter, Pending, Resolution, Scope};
use serde::Deserialize;
use serde_json::{Value, json};

use super::runs::PAGE;
use super::{Answer, Console, Fault, Operator, Shared, no_model};
use crate::body::{Body, Name};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    /// Words that an item must all hold.
    #[serde(default)]
    search: String,
    /// Whether to list only the pauses that the operator may approve.
    #[serde(default)]
    approvals: bool,
    /// The place of the last item of the page before.
    after: Option<String>,
}

enum Item<'a> {
    Unknown(&'a JournalEntry),
    Pause(&'a Pending),
}

impl Item<'_> {
    /// Sorts unknown writes first, and then the newest. Unlike a page's number, it stays true
    /// while items are answered, so turning the page skips none.
    fn place(&self) -> String {
        let (kind, time, id) = match self {
            Self::Unknown(write) => ('a', write.time, &write.key),
            Self::Pause(pending) => ('b', pending.time, &pending.run),
        };
        format!("{kind}{:019}{id}", i64::MAX.saturating_sub(time.as_microsecond()))
    }

    /// Whether each of the words stands in what a person is shown of it.
    fn holds(&self, words: &[String]) -> bool {
        if words.is_empty() {
            return true;
        }
        let parsed = |text: &str| serde_json::from_str(text).unwrap_or(Value::Null);
        let shown = match self {
            Self::Unknown(it) => {
                json!([it.run, it.scope, it.tool, it.key, it.arguments.as_deref().map(parsed)])
            }
            Self::Pause(it) => json!([it.run, it.scope, parsed(&it.details)["calls"]]),
        };
        let shown = searchable(&values_of(&shown));
        words.iter().all(|word| shown.contains(word))
    }
}

/// The values within some JSON, a line each.
fn values_of(json: &Value) -> String {
    match json {
        Value::Object(members) => members.values().map(values_of).collect(),
        Value::Array(items) => items.iter().map(values_of).collect(),
        Value::String(text) => format!("{text}\n"),
        Value::Number(number) => format!("{number}\n"),
        Value::Bool(_) | Value::Null => String::new(),
    }
}

/// People type an amount with its commas, and a name in any case.
fn searchable(text: &str) -> String {
    text.to_lowercase().replace(',', "")
}

pub(super) async fn list(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Query(Search { search, approvals, after }): Query<Search>,
) -> Answer {
    let store = console.store();
    let mut pauses = store.pending(usize::MAX).await?;
    pauses.retain(|pending| operator.sees(pending.scope.tenant.as_deref()));
    let mut writes = store.journal(&JournalFilter::unknown(None)).await?;
    writes.retain(|write| operator.sees(write.scope.tenant.as_deref()));
    if approvals || operator.only_approves {
        writes.clear();
        pauses.retain(|pending| {
            let pause = serde_json::from_str(&pending.details);
            pause.is_ok_and(|pause| operator.approves(&pause, &pending.scope))
        });
    }

    let words: Vec<_> = search.split_whitespace().map(searchable).collect();
    let items = writes.iter().map(Item::Unknown).chain(pauses.iter().map(Item::Pause));
    let items: BTreeMap<_, _> =
        items.filter(|item| item.holds(&words)).map(|item| (item.place(), item)).collect();
    let mut rest = items.iter().filter(|(place, _)| Some(*place) > after.as_ref());
    let page: Vec<_> = rest.by_ref().take(PAGE).collect();
    let next = rest.next().and(page.last()).map(|(place, _)| *place);

    let (mut confirmations, mut unknown) = (Vec::new(), Vec::new());
    for (_, item) in page {
        let pending = match item {
            Item::Pause(pending) => pending,
            Item::Unknown(write) => {
                unknown.push(write);
                continue;
            }
        };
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
            "may_answer": may_answer(&operator, &paused, &pending.scope),
            "obstacle": console.obstacle(&pending.id, &paused),
        }));
    }
    Ok(Json(
        json!({ "confirmations": confirmations, "unknown": unknown, "total": items.len(), "next": next }),
    ))
}

pub(super) async fn confirm(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Name(id): Name,
    Body(mut consent): Body<Consent>,
) -> Answer {
    let pending = console.store().confirmation(&id).await?;
    let pending = pending.filter(|pending| operator.sees(pending.scope.tenant.as_deref()));
    let Pending { run, scope, .. } = pending.ok_or(Error::NotFound)?;
    let paused = console.app.runtime().result(&run).await?;
    let paused = paused.filter(|it| may_answer(&operator, it, &scope)).ok_or(Error::NotFound)?;
    // An approver answers as themselves, and an operator for the actor. The page has no say in who
    // that is, or in their roles.
    let approves = paused.confirmation.as_ref().is_some_and(|it| operator.approves(it, &scope));
    consent.actor = operator.person.clone().filter(|_| approves);
    (consent.roles, consent.by) = (None, operator.name.clone());
    if let Some(why) = console.obstacle(&id, &paused).filter(|_| consent.confirm) {
        return Err(Fault::new(StatusCode::CONFLICT, why));
    }
    let runtime = console.runtime_for(&paused, &consent).await?;
    let result = console.app.detach(async move { runtime.confirm(&id, consent).await }).await??;
    let mut shown = json!(result);
    shown["may_answer"] = may_answer(&operator, &result, &scope).into();
    Ok(Json(shown))
}

/// Whether the run has a pause that is this person's to answer.
fn may_answer(operator: &Operator, result: &RunResult, scope: &Scope) -> bool {
    result.confirmation.as_ref().is_some_and(|pause| {
        operator.approves(pause, scope) || (pause.approvers.is_empty() && !operator.only_approves)
    })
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
