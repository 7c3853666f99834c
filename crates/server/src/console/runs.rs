//! The run log and the ledger: a list, one run, and sums over time.

use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use jiff::Timestamp;
use remitrun_referee::Outcome;
use remitrun_store::{
    CostFilter, Group, JournalFilter, LogEntry, LogFilter, Order, RunStatus, Store, WriteStatus,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Fault, Operator, Shared};
use crate::body::Name;

pub(super) const PAGE: usize = 50;
/// How many periods a chart may have.
const MAX_PERIODS: u64 = 400;

/// The query of a list or a chart.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Filter {
    assistant: Option<String>,
    tenant: Option<String>,
    actor: Option<String>,
    conversation: Option<String>,
    model: Option<String>,
    outcome: Option<String>,
    reason: Option<String>,
    code: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    /// Where the page before ended.
    pub(super) after: Option<i64>,
    /// The length of a chart's periods, in seconds.
    step: Option<u64>,
}

impl Filter {
    pub(super) fn of_log(self, operator: Operator) -> LogFilter {
        let mut filter = LogFilter::default();
        filter.assistant = self.assistant;
        filter.tenant = operator.tenant.or(self.tenant);
        filter.actor = self.actor;
        filter.conversation = self.conversation;
        filter.model = self.model;
        filter.outcome = self.outcome;
        filter.reason = self.reason;
        filter.code = self.code;
        filter.since = self.since;
        filter.until = self.until;
        filter
    }
}

pub(super) async fn list(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Query(filter): Query<Filter>,
) -> Answer {
    let (store, after) = (console.store(), filter.after);
    let page = store.log(&filter.of_log(operator), Order::NewestFirst, after, PAGE).await?;
    Ok(Json(json!({ "runs": as_they_stand(&store, page.entries).await?, "next": page.next })))
}

/// Entries, each with what has become of it since it was logged.
pub(super) async fn as_they_stand(
    store: &Store,
    mut entries: Vec<LogEntry>,
) -> Result<Vec<LogEntry>, Fault> {
    for entry in &mut entries {
        if let Some(since) = since(store, entry).await? {
            entry.more.insert("since".to_owned(), since.into());
        }
    }
    Ok(entries)
}

/// `expired` for a pause that nobody answered, or the status of an unknown write that is now known.
async fn since(store: &Store, entry: &LogEntry) -> Result<Option<&'static str>, Fault> {
    if entry.outcome == Outcome::AwaitingConfirmation.as_str() {
        let saved = store.run(&entry.run).await?;
        return Ok(saved.is_none_or(|it| it.status == RunStatus::Expired).then_some("expired"));
    }
    let actions = entry.more.get("actions").and_then(Value::as_array);
    if !actions.into_iter().flatten().any(|action| action["status"] == "unknown") {
        return Ok(None);
    }
    let writes = store.journal(&writes_of(&entry.run)).await?;
    let is_known = writes.iter().all(|write| write.status != WriteStatus::Unknown);
    let found = writes.iter().find(|write| write.resolved.is_some()).or(writes.first());
    Ok(found.filter(|_| is_known).map(|write| write.status.as_str()))
}

fn writes_of(run: &str) -> JournalFilter {
    let mut filter = JournalFilter::default();
    filter.run = Some(run.to_owned());
    filter
}

/// A run's entry, if the operator may see it.
pub(super) async fn entry_of(
    store: &Store,
    operator: &Operator,
    run: &str,
) -> Result<LogEntry, Fault> {
    let entry = store.log_entry(run).await?.filter(|entry| operator.sees(entry.tenant.as_deref()));
    entry.ok_or_else(|| Fault::new(StatusCode::NOT_FOUND, format!("there is no run `{run}`")))
}

pub(super) async fn one(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Name(run): Name,
) -> Answer {
    let store = console.store();
    let entry = as_they_stand(&store, vec![entry_of(&store, &operator, &run).await?]).await?.pop();
    let runtime = console.app.runtime();
    Ok(Json(json!({
        "entry": entry,
        "result": runtime.result(&run).await?,
        "details": runtime.records().details(&run).await?,
        "writes": store.journal(&writes_of(&run)).await?,
    })))
}

/// What shadow mode would have stopped.
pub(super) async fn shadow(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Query(filter): Query<Filter>,
) -> Answer {
    Ok(Json(json!(console.store().shadowed(&filter.of_log(operator)).await?)))
}

pub(super) async fn statistics(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Query(filter): Query<Filter>,
) -> Answer {
    let span = Timestamp::now().duration_since(filter.since.unwrap_or_default());
    let shortest = (span.as_secs().unsigned_abs() / MAX_PERIODS).max(1);
    let step = Duration::from_secs(filter.step.unwrap_or_default().max(shortest));
    let (store, filter) = (console.store(), filter.of_log(operator));
    let mut statistics = json!(store.statistics(&filter, step).await?);
    // The log has every run that paused, whether or not it can still be answered.
    let pending = store.pending(usize::MAX).await?;
    let waiting = pending.iter().filter(|it| {
        (filter.tenant.is_none() || filter.tenant == it.scope.tenant)
            && filter.assistant.as_ref().is_none_or(|name| *name == it.scope.assistant)
            && Some(it.time) >= filter.since
    });
    statistics["waiting"] = waiting.count().into();
    Ok(Json(statistics))
}

/// The ledger by assistant and model. It counts whole days, in the project's zone.
pub(super) async fn costs(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Query(filter): Query<Filter>,
) -> Answer {
    let LogFilter { assistant, tenant, since, .. } = filter.of_log(operator);
    let since = since.map(|since| console.project().timezone().to_datetime(since).date());
    let mut filter = CostFilter::default();
    filter.since = since;
    filter.assistant = assistant;
    filter.tenant = tenant;
    let costs = console.store().costs(&[Group::Assistant, Group::Model], &filter).await?;
    Ok(Json(json!({ "since": since, "costs": costs })))
}
