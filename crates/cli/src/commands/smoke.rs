//! `remit smoke`.

use remitrun_harness::live;

use crate::error::{Error, Result};
use crate::live_check::{LiveOptions, progress};
use crate::options::{self, Global};

const NAME: &str = "remit smoke";

/// Play the first scenario of each assistant with the real model, on test copies of the data
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Check only this assistant
    #[arg(long, value_name = "NAME")]
    assistant: Option<String>,
    #[command(flatten)]
    live: LiveOptions,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    let mut scenarios = live::first_scenarios(&project)?;
    if let Some(name) = &args.assistant {
        options::assistant(&project, name)?;
        scenarios.retain(|scenario| scenario.assistant() == name);
    }
    if scenarios.is_empty() {
        return Err(Error::usage("there is no scenario to play").help("write one in `scenarios/`"));
    }
    let contracts = scenarios.iter().filter_map(|scenario| project.assistant(scenario.assistant()));
    let contracts: Vec<_> = contracts.map(AsRef::as_ref).collect();
    if let Some(status) = args.live.did_not_run(NAME, &project, &contracts, None, global)? {
        return Ok(status);
    }
    let runtime = args.live.runtime(&project).await?;
    let bar = progress(scenarios.len());
    let mut trials = Vec::new();
    for scenario in bar.wrap_iter(scenarios.into_iter()) {
        trials.push(live::smoke(&runtime, scenario).await?);
    }
    bar.finish_and_clear();
    args.live.report(NAME, &trials, 1, global)
}
