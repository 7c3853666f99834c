//! The run log.

use std::time::Duration;

use futures_util::FutureExt;
use jiff::SignedDuration;
use remitrun_store::*;
use serde_json::json;
use tokio::task::JoinSet;

use crate::place::Place;
use crate::samples::*;

on_both!(
    concurrent_runs_are_each_logged_once,
    a_caller_that_gives_up_costs_the_others_nothing,
    pages_go_both_ways_and_a_run_keeps_its_place,
    each_filter_picks_its_entries,
    statistics_are_exact,
);

fn rejected(codes: &[&str]) -> Vec<LogStep> {
    let codes = codes.iter().map(ToString::to_string).collect();
    vec![LogStep::new("answer".into(), "rejected".into(), codes)]
}

async fn concurrent_runs_are_each_logged_once(place: &Place) {
    let stores = [place.open().await, place.open().await];
    let mut runs = JoinSet::new();
    for run in 0..2000 {
        let store = stores[run % 2].clone();
        runs.spawn(async move {
            spend(&store, charge("0.001")).await;
            store.append_log(&entry(&run.to_string())).await.unwrap()
        });
    }
    runs.join_all().await;
    assert_eq!(logged(&stores[0], &LogFilter::default()).await.len(), 2000);
    assert_eq!(stores[0].spent(Period::Day, charge("0").day).await.unwrap(), usd("2"));
}

async fn a_caller_that_gives_up_costs_the_others_nothing(place: &Place) {
    let store = place.open().await;
    store.append_log(&entry("impatient")).now_or_never();
    store.append_log(&entry("patient")).await.unwrap();
    assert!(store.log_entry("patient").await.unwrap().is_some());
}

async fn pages_go_both_ways_and_a_run_keeps_its_place(place: &Place) {
    let store = place.open().await;
    for run in ["e", "d", "c", "b"] {
        store.append_log(&entry(run)).await.unwrap();
    }
    let mut resumed = with!(entry("d"), outcome = "acted".into(), steps = rejected(&["not_read"]));
    resumed.more.insert("label".into(), json!("reserved"));
    store.append_log(&resumed).await.unwrap();
    assert_eq!(store.log_entry("d").await.unwrap(), Some(resumed));

    for (order, expected) in
        [(Order::OldestFirst, ["ed", "cb"]), (Order::NewestFirst, ["bc", "de"])]
    {
        let mut after = None;
        for runs in expected {
            let page = store.log(&LogFilter::default(), order, after, 2).await.unwrap();
            assert_eq!(page.entries.iter().map(|entry| &*entry.run).collect::<String>(), runs);
            after = page.next;
        }
        assert_eq!(after, None);
    }
}

async fn each_filter_picks_its_entries(place: &Place) {
    let store = place.open().await;
    let (x, all) = (|| Some("x".to_owned()), LogFilter::default);
    let (time, second) = (entry("").time, SignedDuration::from_secs(1));
    let cases = [
        (with!(entry("1"), assistant = "x".into()), with!(all(), assistant = x())),
        (with!(entry("2"), tenant = x()), with!(all(), tenant = x())),
        (with!(entry("3"), actor = x()), with!(all(), actor = x())),
        (with!(entry("4"), conversation = x()), with!(all(), conversation = x())),
        (with!(entry("5"), model = "x".into()), with!(all(), model = x())),
        (with!(entry("6"), outcome = "x".into()), with!(all(), outcome = x())),
        (with!(entry("7"), reason = x(), steps = rejected(&["xx"])), with!(all(), reason = x())),
        (with!(entry("8"), steps = rejected(&["a", "x"])), with!(all(), code = x())),
        (with!(entry("9"), time = time + second), with!(all(), since = Some(time + second))),
        (with!(entry("10"), time = time - second), with!(all(), until = Some(time))),
    ];
    for (entry, _) in &cases {
        store.append_log(entry).await.unwrap();
    }
    for (entry, filter) in cases {
        assert_eq!(logged(&store, &filter).await, [entry.run]);
    }
}

async fn statistics_are_exact(place: &Place) {
    let store = place.open().await;
    let hour = Duration::from_secs(3600);
    assert_eq!(
        store.statistics(&LogFilter::default(), hour).await.unwrap().total,
        Summary::default()
    );
    for ms in 1..=20 {
        let mut entry = entry(&ms.to_string());
        entry.spent = with!(entry.spent, ms = ms, cost_usd = (ms > 1).then(|| "0.1".into()));
        if ms > 17 {
            entry.time += SignedDuration::from_mins(150);
            (entry.outcome, entry.steps) =
                ("stopped".into(), rejected(&["outdated", "unsupported"]));
        }
        store.append_log(&entry).await.unwrap();
    }
    let statistics = store.statistics(&LogFilter::default(), hour).await.unwrap();
    let total = json!({
        "runs": 20, "outcomes": { "answered": 17, "stopped": 3 }, "codes": { "outdated": 3, "unsupported": 3 },
        "cost_usd": "1.9", "unpriced": 1, "p50_ms": 10, "p95_ms": 19, "max_ms": 20,
    });
    assert_eq!(json!(statistics.total), total);
    let periods =
        statistics.periods.iter().map(|(start, runs)| json!([start, runs.runs, runs.p50_ms]));
    let expected = [json!(["2026-03-01T10:00:00Z", 17, 9]), json!(["2026-03-01T12:00:00Z", 3, 19])];
    assert_eq!(periods.collect::<Vec<_>>(), expected);
}
