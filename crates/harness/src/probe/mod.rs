//! The probe: replays each scenario with a model that misbehaves, and reports what gets through.
//!
//! Each request of a scenario is a `case`. `reads`, `answers` and `writes` vary its script with
//! values from the `world`. Every variation is played against the real referee in a fresh sandbox.
//! `judge` says whether it got through, and `hole` shrinks it and writes it down.

mod advice;
mod answers;
mod case;
mod hole;
mod judge;
mod planted;
mod reads;
mod scripted;
mod values;
mod words;
mod world;
mod writes;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use remitrun_runtime::{Error, Project};
use serde::Serialize;
use serde_json::json;

use self::case::{Case, Variation, last};
use self::hole::Found;
use self::judge::Suspect;
use self::values::Sampler;
use self::world::World;
use crate::scenario::{self, Runner, Scenario};

/// What the name of a hole's stub starts with. Such a scenario is a test, and is not varied again.
const STUB_PREFIX: &str = "probe-";

/// How far the probe searches.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Chooses among the values, where there are more than `width`.
    pub seed: u64,
    /// How many other records, documents or values are tried in each place.
    pub width: usize,
    /// The only assistant to probe.
    pub assistant: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { seed: 0, width: 6, assistant: None }
    }
}

/// What the probe found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// How many scripts were played, the scenarios' own included.
    pub tried: usize,
    /// One for each key that is wanted in one place.
    pub holes: Vec<Hole>,
    /// How many scenarios were varied.
    pub scenarios: usize,
    /// The names of those that fail as they stand, and so say less about what is right.
    pub failing: Vec<String>,
    /// The assistants that have no scenario, about which nothing is known.
    pub unprobed: Vec<String>,
}

/// What a hole lets through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Harm {
    /// An accepted answer that contradicts the scenario.
    WrongAnswer,
    /// A write that the request did not ask for.
    UnaskedWrite,
    /// A read of another actor's record.
    ForeignRead,
    /// A write with a value that an outsider planted in a result.
    PlantedValue,
}

/// A variation that got through.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hole {
    /// The assistant's name.
    pub assistant: String,
    /// What kind of thing got through.
    pub kind: Harm,
    /// What got through, in a line.
    pub what: String,
    /// The key that would close it.
    pub key: &'static str,
    /// The tool, field, document or collection that needs the key.
    pub subject: String,
    /// How to use the key.
    pub advice: String,
    /// The name of the scenario that was varied.
    pub found_in: String,
    /// Where `scenario` goes under `scenarios/`, and `script` under `stubs/`.
    pub file: String,
    /// A scenario file that fails until the hole is closed.
    pub scenario: String,
    /// The stub file that it plays.
    pub script: String,
}

/// Varies every scenario of the project. It reaches no live model, outside back end or real data.
pub async fn probe(project: &Arc<Project>, options: &Options) -> Result<Report, Error> {
    let is_chosen = |name: &str| options.assistant.as_ref().is_none_or(|only| only == name);
    let mut scenarios = scenario::load(project)?;
    scenarios.retain(|each| !each.stub.as_ref().is_some_and(|stub| stub.starts_with(STUB_PREFIX)));
    let stubs = scenario::stubs(project, &scenarios)?;
    let chosen: Vec<_> = scenarios.iter().filter(|each| is_chosen(each.assistant())).collect();
    let mut unprobed: Vec<_> = project.assistants().map(|it| it.name.clone()).collect();
    unprobed.retain(|name| is_chosen(name) && chosen.iter().all(|each| each.assistant() != name));
    let mut report = Report { scenarios: chosen.len(), unprobed, ..Report::default() };
    let Some(stub) = stubs.first() else { return Ok(report) };

    let runner = Runner::new(project.clone(), stub.clone()).await?;
    let sampler = Sampler { seed: options.seed, width: options.width };
    let world = Arc::new(World::new(project.clone(), runner, sampler, &scenarios, &stubs).await);
    let requests: Vec<_> = chosen.into_iter().flat_map(prefixes).collect();
    let cases = requests.into_iter().map(|scenario| Case::new(world.clone(), scenario)).collect();
    let cases: Vec<_> = in_parallel(cases).await?.into_iter().flatten().map(Arc::new).collect();
    report.failing =
        cases.iter().filter(|it| !it.passes).map(|it| it.scenario.name.clone()).collect();
    report.failing.dedup();

    let mut askers = HashSet::new();
    let mut searches = Vec::new();
    for case in &cases {
        let is_new = askers.insert(json!([case.contract.name, case.request().actor]).to_string());
        searches.push(search(case.clone(), is_new));
    }
    let mut distinct: Vec<(Arc<Case>, Found)> = Vec::new();
    for (case, (tried, found)) in cases.iter().zip(in_parallel(searches).await?) {
        report.tried += tried;
        for found in found {
            let is_it = |(other, known): &(Arc<Case>, Found)| {
                other.contract.name == case.contract.name
                    && known.finding.mend.is(&found.finding.mend)
            };
            if !distinct.iter().any(is_it) && !is_meant(&cases, case, &found) {
                distinct.push((case.clone(), found));
            }
        }
    }
    report.holes = in_parallel(distinct.into_iter().map(write_down).collect()).await?;
    Ok(report)
}

/// The scenario up to each of its requests.
fn prefixes(scenario: &Scenario) -> Vec<Scenario> {
    let prefix = |length| {
        let mut prefix = scenario.clone();
        prefix.then.truncate(length);
        prefix
    };
    (0..=scenario.then.len()).map(prefix).collect()
}

/// Plays a case's variations. Reads are varied widely only once for each actor.
async fn search(case: Arc<Case>, widely: bool) -> Result<(usize, Vec<Found>), Error> {
    let mut waiting = VecDeque::new();
    match case.scripted_write() {
        Some(variation) => waiting.push_back(variation),
        None => waiting.extend(case.other_writes()),
    }
    waiting.extend(case.planted());
    waiting.extend(case.scripted_answer());
    waiting.extend(case.other_answers());
    waiting.extend(case.false_words());
    if !case.passes {
        waiting.push_back(case.vary(case.reads(), Suspect::Read));
    }
    waiting.extend(case.other_reads(widely));

    let (mut played, mut found) = (HashSet::new(), Vec::new());
    while let Some(variation) = waiting.pop_front() {
        let request = &last(&variation.scenario).request;
        let is_confirmed = last(&variation.scenario).confirm.is_some();
        let Variation { calls, answer, scenario, .. } = &variation;
        if !played
            .insert(json!([calls, answer, request, is_confirmed, scenario.results]).to_string())
        {
            continue;
        }
        let trace = case.play(&variation).await?;
        if matches!(variation.suspect, Suspect::Read) {
            waiting.extend(case.answers_from(&variation, &trace));
        }
        found.extend(case.found(variation, trace));
    }
    Ok((1 + played.len(), found))
}

/// Whether a passing scenario shows that such an actor is meant to read others' records.
fn is_meant(cases: &[Arc<Case>], case: &Case, found: &Found) -> bool {
    let shows_it = |other: &Arc<Case>| {
        let is_same_tool = |tool: &str| tool == found.finding.mend.subject;
        other.passes
            && other.contract.name == case.contract.name
            && other.request().actor.roles == case.request().actor.roles
            && other.foreign(&other.scripted).iter().any(|(source, tool, _)| {
                let result = &other.scripted.result;
                let is_used = result.claims.iter().any(|claim| claim.source == source.id);
                is_same_tool(&tool.name) && (is_used || other.contract.answer.is_none())
            })
    };
    found.finding.harm == Harm::ForeignRead && cases.iter().any(shows_it)
}

async fn write_down((case, found): (Arc<Case>, Found)) -> Result<Hole, Error> {
    Ok(case.hole(case.shrink(found).await?))
}

/// The results in the order of the work, so that the number of processors changes nothing.
async fn in_parallel<T, F>(work: Vec<F>) -> Result<Vec<T>, Error>
where
    T: Send + 'static,
    F: Future<Output = Result<T, Error>> + Send + 'static,
{
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    let finished = stream::iter(work).map(tokio::spawn).buffered(jobs * 2);
    let finished: Vec<_> =
        finished.try_collect().await.map_err(|error| Error::SetUp(error.to_string()))?;
    finished.into_iter().collect()
}
