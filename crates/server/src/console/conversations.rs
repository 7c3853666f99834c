//! The run log by conversation: those of runs, of the guard and of the proxy alike.

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use remitrun_store::{LogFilter, Order};
use serde_json::json;

use super::runs::{Filter, PAGE, as_they_stand, entry_of};
use super::{Answer, Fault, Operator, Shared};
use crate::body::Name;

pub(super) async fn list(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Query(filter): Query<Filter>,
) -> Answer {
    let (store, after) = (console.store(), filter.after);
    let mut threads = store.threads(&filter.of_log(operator), after, PAGE + 1).await?;
    let has_more = threads.len() > PAGE;
    threads.truncate(PAGE);
    let next = threads.last().filter(|_| has_more).map(|thread| thread.position);
    Ok(Json(json!({ "conversations": threads, "next": next })))
}

/// The entries of the conversation that a run is in, oldest first.
pub(super) async fn one(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Name(run): Name,
    Query(page): Query<Filter>,
) -> Answer {
    let store = console.store();
    let of = entry_of(&store, &operator, &run).await?;
    if of.conversation.is_none() {
        let why = format!("the run `{run}` is in no conversation");
        return Err(Fault::new(StatusCode::NOT_FOUND, why));
    }
    let mut filter = LogFilter::default();
    filter.assistant = Some(of.assistant.clone());
    filter.tenant = of.tenant.clone();
    filter.actor = of.actor.clone();
    filter.conversation = of.conversation.clone();
    let mut page = store.log(&filter, Order::OldestFirst, page.after, PAGE).await?;
    // A filter cannot ask for no actor or no tenant, and others may have used the same name.
    page.entries.retain(|entry| entry.tenant == of.tenant && entry.actor == of.actor);
    let runs = as_they_stand(&store, page.entries).await?;
    Ok(Json(json!({ "of": of, "runs": runs, "next": page.next })))
}
