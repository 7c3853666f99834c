//! What `smoke` and `eval` share: their options, `did-not-run`, and the report.

use std::path::PathBuf;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use remitrun_harness::live::{self, Prerequisites, Summary, Trial};
use remitrun_referee::Contract;
use remitrun_runtime::{Project, Runtime};
use serde_json::json;

use crate::error::{Result, Status};
use crate::options::{Global, ModelOptions};
use crate::output::{self, bad, bold, clip, dim, good, line, warn};
use crate::show;

#[derive(clap::Args)]
pub(crate) struct LiveOptions {
    /// Call the real model, which may cost money (or set REMIT_LIVE=1)
    #[arg(long)]
    live: bool,
    /// Use this model in place of the contract's
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
    /// Exit with 1 if something is missing, so that the check did not run
    #[arg(long)]
    must_run: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl LiveOptions {
    /// Reports `did-not-run`, and gives the status to end with, if something is missing.
    pub(crate) fn did_not_run(
        &self,
        name: &str,
        project: &Project,
        contracts: &[&Contract],
        database: Option<&str>,
        global: &Global,
    ) -> Result<Option<Status>> {
        let mut prerequisites = Prerequisites::default();
        (prerequisites.live, prerequisites.model) = (self.live, self.model.as_deref());
        let missing = prerequisites.missing(project, contracts, database)?;
        if missing.is_empty() {
            return Ok(None);
        }
        if global.json {
            output::json_line(
                &json!({ "status": "did-not-run", "missing": missing, "cases": [] }),
            )?;
        } else {
            out!("{}", warn("did-not-run"))?;
            missing.iter().try_for_each(|what| out!("  {}", line(what)))?;
        }
        self.write_junit(name, &[], &missing)?;
        Ok(Some(Status::ok_if(!self.must_run)))
    }

    /// On test copies of the data, and with the project's own store, which has the ledger and its cap.
    pub(crate) async fn runtime(&self, project: &Arc<Project>) -> Result<Runtime> {
        let models = ModelOptions { live: true, stub: None, model: self.model.clone() };
        Ok(models.builder(project)?.sandbox(Vec::new()).build().await?)
    }

    /// A wrong answer is a score. Only a trial that could not be scored fails the command.
    pub(crate) fn report(
        &self,
        name: &str,
        trials: &[Trial],
        repeat: usize,
        global: &Global,
    ) -> Result {
        let summary = Summary::of(trials, repeat);
        if global.json {
            output::json_line(
                &json!({ "status": "ran", "missing": [], "cases": trials, "summary": summary }),
            )?;
        } else {
            trials.iter().try_for_each(print_trial)?;
            out!("\n{}", describe(&summary))?;
        }
        self.write_junit(name, trials, &[])?;
        Ok(Status::ok_if(summary.errors == 0))
    }

    fn write_junit(&self, name: &str, trials: &[Trial], missing: &[String]) -> Result<()> {
        let Some(file) = &self.junit else { return Ok(()) };
        output::file::replace(file, &live::junit(name, trials, missing)?)
    }
}

/// Drawn only on a terminal.
pub(crate) fn progress(trials: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} · {elapsed}");
    let bar = ProgressBar::new(trials as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.tick();
    bar
}

fn print_trial(trial: &Trial) -> std::io::Result<()> {
    let message = clip(&trial.message, 100);
    if let Some(error) = &trial.error {
        return out!("{} {message}\n    {}", warn("!"), line(error));
    }
    out!("{} {message}", if trial.correct { good("✓") } else { bad("✗") })?;
    trial.reasons.iter().try_for_each(|reason| out!("    {}", line(reason)))?;
    if let Some(difference) = &trial.difference {
        for (sign, rows) in
            [(bad("missing"), &difference.missing), (warn("extra  "), &difference.extra)]
        {
            rows.iter()
                .try_for_each(|row| out!("    {sign} {}", clip(&json!(row).to_string(), 100)))?;
        }
    }
    let mut missed =
        trial.results.iter().filter(|result| !trial.correct && !result.steps.is_empty());
    missed.try_for_each(|result| out!("{}", show::indent(&show::steps(&result.steps), 4)))
}

fn describe(summary: &Summary) -> String {
    let mut score =
        bold(format!("{} of {} correct", summary.correct, summary.correct + summary.wrong));
    if let Some((accuracy, [low, high])) = summary.accuracy.zip(summary.interval) {
        let [accuracy, low, high] = [accuracy, low, high].map(|share| share * 100.0);
        score += &format!(": {accuracy:.0}%, with a 95% interval of {low:.0}% to {high:.0}%");
    }
    if summary.errors > 0 {
        score += &warn(format!(" · {} could not be scored", summary.errors));
    }
    let cost = show::usd(summary.cost_usd.as_ref(), None);
    format!(
        "{score}\n{}",
        dim(format!("{cost} · {} ms at the median, {} ms at p95", summary.p50_ms, summary.p95_ms))
    )
}
