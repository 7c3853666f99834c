//! Playing scenarios, each on its own copies of the databases and its own store.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use remitrun_models::Stub;
use remitrun_runtime::{Error, Event, Models, Project, RunResult, Runtime, Watcher};

use super::requests::{self, Sent};
use super::{Exchange, Mismatch, Scenario};

/// Plays scenarios against stubs. It can reach neither a live model nor the project's own data.
#[derive(Clone)]
pub struct Runner {
    project: Arc<Project>,
    runtime: Runtime,
}

impl Runner {
    /// Prepares the project's back ends once, for any number of scenarios.
    pub async fn new(project: Arc<Project>, any_stub: Arc<Stub>) -> Result<Self, Error> {
        let builder = Runtime::builder(project.clone(), Models::Stub(any_stub));
        Ok(Self { project, runtime: builder.temporary_store().sandbox(Vec::new()).build().await? })
    }

    /// A fresh sandbox for one scenario, with `stub` in place of the scenario's own if it is given.
    pub(crate) async fn sandbox(
        &self,
        scenario: &Scenario,
        stub: Option<Arc<Stub>>,
    ) -> Result<Runtime, Error> {
        let stub = stub.map_or_else(|| self.project.stub(scenario.stub.as_deref()), Ok)?;
        self.runtime.fresh_sandbox(scenario.results.clone(), Some(stub)).await
    }

    /// Plays a scenario in a fresh sandbox, and compares.
    pub async fn run(&self, scenario: Scenario) -> Result<Report, Error> {
        let started = Instant::now();
        let (sandbox, mut played) = (self.sandbox(&scenario, None).await?, Vec::new());
        for exchange in scenario.exchanges() {
            let sent = Mutex::new(Vec::new());
            let watcher = |event: Event<'_>| {
                if let Event::Request { tool, request } = event {
                    let mut sent = sent.lock().unwrap_or_else(PoisonError::into_inner);
                    sent.push(Sent::new(&self.project, tool, request));
                }
            };
            let result = play_one(&sandbox, &scenario, exchange, &watcher).await?;
            let mut mismatches = exchange.expect.mismatches(&result);
            if let Some(expected) = &exchange.expect.requests {
                let sent = sent.into_inner().unwrap_or_else(PoisonError::into_inner);
                mismatches.extend(requests::mismatches(expected, &sent));
            }
            played.push(Played { result, mismatches });
        }
        Ok(Report { scenario, played, time: started.elapsed() })
    }
}

/// Sends a scenario's requests as one conversation and answers its pauses. Gives a result for each.
pub async fn play(runtime: &Runtime, scenario: &Scenario) -> Result<Vec<RunResult>, Error> {
    let mut results = Vec::new();
    for exchange in scenario.exchanges() {
        results.push(play_one(runtime, scenario, exchange, &|_| {}).await?);
    }
    Ok(results)
}

async fn play_one(
    runtime: &Runtime,
    scenario: &Scenario,
    exchange: &Exchange,
    watcher: &Watcher<'_>,
) -> Result<RunResult, Error> {
    let result = runtime.run_watched(scenario.request(exchange), watcher).await?;
    exchange.answer(runtime, result, watcher).await
}

/// How a scenario went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The scenario.
    pub scenario: Scenario,
    /// What came of each of its requests.
    pub played: Vec<Played>,
    /// How long it took.
    pub time: Duration,
}

/// What came of one request of a scenario.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Played {
    /// The result, after the pause if the scenario answers one.
    pub result: RunResult,
    /// How it differs from what is expected.
    pub mismatches: Vec<Mismatch>,
}

impl Report {
    /// Whether everything was as expected.
    pub fn passed(&self) -> bool {
        self.played.iter().all(|played| played.mismatches.is_empty())
    }

    /// A line for each mismatch. Those of a later request start with its place, such as `then.0.`.
    pub fn reasons(&self) -> Vec<String> {
        let mut reasons = Vec::new();
        for (index, played) in self.played.iter().enumerate() {
            let place =
                index.checked_sub(1).map(|index| format!("then.{index}.")).unwrap_or_default();
            reasons.extend(played.mismatches.iter().map(|mismatch| format!("{place}{mismatch}")));
        }
        reasons
    }
}
