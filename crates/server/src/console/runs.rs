//! The run log and the ledger: a list, one run, and sums over time.

use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use jiff::Timestamp;
use remitrun_store::{CostFilter, Group, JournalFilter, LogFilter, Order};
use serde::Deserialize;
use serde_json::json;

use super::{Answer, Fault, Operator, Shared};
use crate::body::Name;

const PAGE: usize = 50;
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
    after: Option<i64>,
    /// The length of a chart's periods, in seconds.
    step: Option<u64>,
}

impl Filter {
    fn of_log(self, operator: Operator) -> LogFilter {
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
    Ok(Json(json!({ "runs": page.entries, "next": page.next })))
}

pub(super) async fn one(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Name(run): Name,
) -> Answer {
    let store = console.store();
    let entry = store.log_entry(&run).await?.filter(|entry| operator.sees(entry.tenant.as_deref()));
    let entry = entry
        .ok_or_else(|| Fault::new(StatusCode::NOT_FOUND, format!("there is no run `{run}`")))?;
    let result = console.app.runtime().result(&run).await?;
    let mut filter = JournalFilter::default();
    filter.run = Some(run);
    let writes = store.journal(&filter).await?;
    Ok(Json(json!({ "entry": entry, "result": result, "writes": writes })))
}

pub(super) async fn statistics(
    State(console): Shared,
    Extension(operator): Extension<Operator>,
    Query(filter): Query<Filter>,
) -> Answer {
    let span = Timestamp::now().duration_since(filter.since.unwrap_or_default());
    let shortest = (span.as_secs().unsigned_abs() / MAX_PERIODS).max(1);
    let step = Duration::from_secs(filter.step.unwrap_or_default().max(shortest));
    Ok(Json(json!(console.store().statistics(&filter.of_log(operator), step).await?)))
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
