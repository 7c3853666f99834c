//! `remit test`.

mod report;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use clap::builder::PossibleValuesParser;
use futures_util::{StreamExt, stream};
use remitrun_harness::scenario::{self, Coverage, Kind, Report, Runner, Scenario};
use remitrun_project::rulesets::GoldenTest;
use remitrun_runtime::Project;

use crate::error::{Error, Result, Status};
use crate::options::{self, Global};
use crate::output::{self, bad, line};

/// Run the scenarios against their stubs, on private copies of the data, and the rules' golden tests
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only the tests whose name or file holds one of these texts
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Run only this assistant's scenarios, and the golden tests of its rulesets
    #[arg(long, value_name = "NAME")]
    assistant: Option<String>,
    /// How many scenarios run at once [default: the number of processors]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Fail if remit.lock would have to change
    #[arg(long)]
    locked: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Fail unless every assistant meets all six kinds of situation, or those listed
    #[arg(long, value_name = "KINDS", num_args = 0.., require_equals = true, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Kind::ALL.iter().map(|kind| kind.as_str())))]
    require_coverage: Option<Vec<String>>,
    /// Show the steps of the scenarios that pass too
    #[arg(long, short)]
    verbose: bool,
}

/// What each assistant's scenarios met, by its name.
type Coverages = BTreeMap<String, Coverage>;

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let started = Instant::now();
    let project = global.load()?;
    let (scenarios, golden) = args.select(&project)?;
    let reports = play(&project, scenarios, &args, global).await?;
    let coverage = coverage(&project, &reports, args.assistant.as_deref());
    if global.json {
        output::json_line(&report::json(&reports, &golden, &coverage))?;
    } else {
        out!("{}", report::summary(&reports, &golden, &coverage, started.elapsed()))?;
    }
    if let Some(file) = &args.junit {
        output::file::replace(file, &scenario::junit(&reports, &golden)?)?;
    }
    let gaps = args.gaps(&coverage);
    gaps.iter().for_each(|gap| note!("{} {gap}", bad("error:")));
    let passed = reports.iter().all(Report::passed) && golden.iter().all(|test| test.ok);
    Ok(Status::ok_if(gaps.is_empty() && passed))
}

impl Args {
    fn select(&self, project: &Project) -> Result<(Vec<Scenario>, Vec<GoldenTest>)> {
        let (mut scenarios, mut golden) = (scenario::load(project)?, project.golden_tests());
        if let Some(name) = &self.assistant {
            let contract = options::assistant(project, name)?;
            let gates = || contract.tools.values().filter_map(|tool| tool.gate.as_ref());
            golden.retain(|test| {
                contract.rulesets.contains_key(&test.ruleset)
                    || gates().any(|gate| gate.ruleset.id() == test.ruleset)
            });
            scenarios.retain(|scenario| scenario.assistant() == name);
        }
        // A run of no tests must not pass for a green one.
        if scenarios.is_empty() && golden.is_empty() {
            return Err(Error::usage("there is no scenario to run")
                .help("write one in `scenarios/NAME.yaml`"));
        }
        let filters: Vec<_> = self
            .filters
            .iter()
            .map(|filter| filter.trim_start_matches("./").to_lowercase())
            .collect();
        let holds =
            |text: &String| filters.iter().any(|filter| text.to_lowercase().contains(filter));
        scenarios.retain(|scenario| {
            filters.is_empty() || holds(&scenario.name) || holds(&scenario.file)
        });
        golden.retain(|test| filters.is_empty() || holds(&test.name) || holds(&test.file));
        if scenarios.is_empty() && golden.is_empty() {
            return Err(Error::usage(format!(
                "no scenario's name or file holds `{}`",
                self.filters.join("` or `")
            )));
        }
        Ok((scenarios, golden))
    }

    /// A line for each assistant that lacks a required kind.
    fn gaps(&self, coverage: &Coverages) -> Vec<String> {
        let Some(listed) = &self.require_coverage else { return Vec::new() };
        let required =
            |kind: &&Kind| listed.is_empty() || listed.iter().any(|name| name == kind.as_str());
        let gap = |(assistant, met): (&String, &Coverage)| {
            let missing = Kind::ALL.iter().filter(required).filter(|kind| !met.has(**kind));
            let missing = missing.map(|kind| kind.as_str()).collect::<Vec<_>>().join(", ");
            (!missing.is_empty())
                .then(|| format!("no scenario of `{}` covers {missing}", line(assistant)))
        };
        coverage.iter().filter_map(gap).collect()
    }
}

/// Plays several scenarios at a time, and shows them in their order.
async fn play(
    project: &Arc<Project>,
    scenarios: Vec<Scenario>,
    args: &Args,
    global: &Global,
) -> Result<Vec<Report>> {
    let stubs = scenario::stubs(project, &scenarios)?;
    stubs.iter().try_for_each(|stub| project.pin(stub, args.locked))?;
    let Some(stub) = stubs.into_iter().next() else { return Ok(Vec::new()) };
    let runner = Runner::new(project.clone(), stub).await?;

    let jobs =
        args.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let tasks = stream::iter(scenarios).map(|scenario| {
        let runner = runner.clone();
        tokio::spawn(async move { runner.run(scenario).await })
    });
    let mut finished = pin!(tasks.buffered(jobs));
    let mut reports = Vec::new();
    while let Some(report) = finished.next().await {
        let report = report.map_err(Error::failed)??;
        if !global.json {
            out!("{}", report::progress(&report, reports.last()))?;
            if args.verbose && report.passed() {
                out!("{}", report::steps(&report))?;
            }
        }
        reports.push(report);
    }
    Ok(reports)
}

fn coverage(project: &Project, reports: &[Report], only: Option<&str>) -> Coverages {
    let results = || reports.iter().flat_map(|report| &report.played).map(|played| &played.result);
    let names = project.assistants().map(|contract| &contract.name);
    let names = names.filter(|name| only.is_none_or(|only| only == *name));
    names
        .map(|name| {
            (name.clone(), Coverage::of(results().filter(|result| result.assistant == *name)))
        })
        .collect()
}
