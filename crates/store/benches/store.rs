//! Fills a store with 100,000 runs, and times writing and reading it.
//!
//! `cargo bench -p remitrun-store` uses a temporary SQLite file. `REMIT_STORE` names an empty store
//! to use instead.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use remitrun_store::*;
use tokio::task::JoinSet;

type Outcome = Result<(), Box<dyn std::error::Error>>;

const RUNS: u32 = 100_000;
const ALONE: u32 = 10_000;
const TOGETHER: u32 = 2_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let root = tempfile::tempdir()?;
    let url = std::env::var("REMIT_STORE").unwrap_or_else(|_| "sqlite:remit.db".into());
    let store = Store::open(&url, root.path()).await?;
    write(&store).await?;
    read(&store).await?;
    median("a temporary store", async || Store::temporary()).await
}

async fn write(store: &Store) -> Outcome {
    let start = Instant::now();
    for number in 0..ALONE {
        log_run(store.clone(), number).await?;
    }
    println!("log a run, one at a time: {:.1?}", start.elapsed() / ALONE);

    let start = Instant::now();
    for first in (ALONE..RUNS).step_by(TOGETHER as usize) {
        let runs: JoinSet<_> =
            (first..first + TOGETHER).map(|number| log_run(store.clone(), number)).collect();
        runs.join_all().await.into_iter().collect::<Result<()>>()?;
    }
    println!("log a run, {TOGETHER} at once: {:.1?}", start.elapsed() / (RUNS - ALONE));
    Ok(())
}

async fn read(store: &Store) -> Outcome {
    let (all, day) = (LogFilter::default(), Duration::from_secs(86_400));
    let mut nobody = LogFilter::default();
    nobody.actor = Some("nobody".into());
    median("the newest 50 runs", async || store.log(&all, Order::NewestFirst, None, 50).await)
        .await?;
    median("a filter that finds nothing", async || {
        store.log(&nobody, Order::NewestFirst, None, 50).await
    })
    .await?;
    median("statistics by day", async || store.statistics(&all, day).await).await?;
    median("costs by day", async || store.costs(&[Group::Day], &CostFilter::default()).await).await
}

async fn median<T>(name: &str, work: impl AsyncFn() -> Result<T>) -> Outcome {
    let mut times = [Duration::ZERO; 9];
    for time in &mut times {
        let start = Instant::now();
        work().await?;
        *time = start.elapsed();
    }
    times.sort();
    println!("{name}: {:.1?}", times[4]);
    Ok(())
}

/// Reserves and settles one live charge, and logs its run of two steps.
async fn log_run(store: Store, number: u32) -> Result<()> {
    let time = Timestamp::now() - SignedDuration::from_secs(i64::from(RUNS - number) * 26);
    let cost = format!("0.00{}", number % 9973);
    let step = |tool: &str, codes: Vec<String>| LogStep::new(tool.into(), "allowed".into(), codes);
    let codes = number.is_multiple_of(7).then(|| "unsupported".into());
    let mut entry = LogEntry::default();
    entry.run = uuid::Uuid::now_v7().to_string();
    entry.time = time;
    entry.assistant = "support".into();
    entry.contract = format!("sha256:{:064x}", 1);
    entry.model = "anthropic/claude-sonnet-5-6".into();
    entry.actor = Some(format!("customer-{}", number % 500));
    entry.prompt_hash = format!("sha256:{number:064x}");
    entry.tools = vec!["orders.lookup".into()];
    entry.sources = vec![format!("order-{number}")];
    entry.steps = vec![step("orders.lookup", vec![]), step("answer", codes.into_iter().collect())];
    entry.outcome = if number.is_multiple_of(11) { "declined" } else { "answered" }.into();
    entry.spent.cost_usd = Some(cost.clone());
    entry.spent.ms = (number % 3001).into();
    let mut charge = Charge::default();
    charge.run = entry.run.clone();
    charge.time = time;
    charge.day = TimeZone::UTC.to_datetime(time).date();
    charge.assistant = entry.assistant.clone();
    charge.model = entry.model.clone();
    charge.usd = cost.parse().ok();
    if let Some(reservation) = store.reserve(&charge, None).await? {
        let used = Settlement::Used { tokens: charge.tokens, usd: charge.usd };
        store.settle(&reservation, used).await?;
    }
    store.append_log(&entry).await
}
