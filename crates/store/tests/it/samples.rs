//! Ordinary values for tests to vary.

use jiff::{SignedDuration, Timestamp};
use remitrun_base::Usd;
use remitrun_store::*;

pub(crate) fn scope(actor: &str) -> Scope {
    Scope { tenant: Some("acme".into()), actor: Some(actor.into()), assistant: "support".into() }
}

pub(crate) fn in_hours(hours: i64) -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap()
        + SignedDuration::from_hours(hours)
}

pub(crate) async fn lease(store: &Store, run: &str, conversation: Option<&str>) -> Lease {
    store.lease(&scope("ada"), run, conversation).await.unwrap().unwrap()
}

pub(crate) async fn is_busy(store: &Store, run: &str, conversation: Option<&str>) -> bool {
    store.lease(&scope("ada"), run, conversation).await.unwrap().is_none()
}

pub(crate) fn running(state: &str) -> Commit<'_> {
    with!(Commit::default(), state = Some(state), expires = in_hours(1))
}

pub(crate) fn writing(key: &str) -> Commit<'_> {
    let write = NewWrite::new(key, "orders.cancel", r#"{"order":"PRIVATE"}"#);
    with!(running("sending"), journal = Some(write))
}

pub(crate) fn pausing(id: &str) -> Commit<'_> {
    let open_confirmation = Some(NewConfirmation::new(id, "PRIVATE details"));
    with!(running("paused"), status = RunStatus::Paused, open_confirmation = open_confirmation)
}

pub(crate) fn finished(result: &str) -> Commit<'_> {
    with!(running(""), status = RunStatus::Finished, result = Some(result), state = None)
}

pub(crate) async fn writes(store: &Store) -> Vec<WriteStatus> {
    let entries = store.journal(&JournalFilter::default()).await.unwrap();
    entries.iter().map(|entry| entry.status).collect()
}

pub(crate) fn entry(run: &str) -> LogEntry {
    with!(
        LogEntry::default(),
        run = run.into(),
        time = "2026-03-01T10:00:00Z".parse().unwrap(),
        assistant = "support".into(),
        model = "local/small".into(),
        outcome = "answered".into()
    )
}

pub(crate) async fn logged(store: &Store, filter: &LogFilter) -> Vec<String> {
    let page = store.log(filter, Order::OldestFirst, None, usize::MAX).await.unwrap();
    page.entries.into_iter().map(|entry| entry.run).collect()
}

pub(crate) fn usd(amount: &str) -> Usd {
    amount.parse().unwrap()
}

pub(crate) fn charge(amount: &str) -> Charge {
    with!(
        Charge::default(),
        run = "r".into(),
        day = jiff::civil::date(2026, 3, 31),
        assistant = "support".into(),
        model = "local/small".into(),
        usd = Some(usd(amount))
    )
}

/// Enters a request under no cap that cost just what was reserved for it.
pub(crate) async fn spend(store: &Store, charge: Charge) {
    let reservation = store.reserve(&charge, None).await.unwrap().unwrap();
    let used = Settlement::Used { tokens: charge.tokens, usd: charge.usd };
    store.settle(&reservation, used).await.unwrap();
}
