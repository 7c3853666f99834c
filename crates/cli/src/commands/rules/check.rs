//! `remit rules check`.

use std::path::PathBuf;

use remitrun_project::rulesets::{self, Report};
use serde_json::json;

use super::{all_rulesets, describe, rulesets_of};
use crate::error::{Result, Status};
use crate::options::Global;
use crate::output::{self, bad, bold, line, warn};

/// Lint and load rulesets, check their bindings, run their golden tests and warn of traps
#[derive(clap::Args)]
pub(super) struct Args {
    /// Files or folders [default: the project's rules/, or else this folder]
    paths: Vec<PathBuf>,
}

pub(super) fn run(args: Args, global: &Global) -> Result {
    let mut files = if args.paths.is_empty() { all_rulesets(global)? } else { Vec::new() };
    for path in args.paths {
        files.extend(if path.is_dir() { rulesets_of(&path)? } else { vec![path] });
    }
    let reports: Vec<_> = files.iter().map(|path| rulesets::check(path)).collect();
    let ok = reports.iter().all(Report::passed);
    if global.json {
        output::json_line(&json!({ "ok": ok, "files": reports }))?;
    } else {
        reports.iter().try_for_each(show)?;
    }
    Ok(Status::ok_if(ok))
}

pub(super) fn show(report: &Report) -> std::io::Result<()> {
    let Report { id, version, checksum, rules, client_rules, params, .. } = report;
    if checksum.is_empty() {
        out!("{}: {}", line(&report.path), bad("LOAD FAILED"))?;
    } else {
        let name = bold(format_args!("{id}@{version}"));
        out!(
            "{name}  {checksum:.19}...  {rules} rules ({client_rules} client-safe), {params} params"
        )?;
    }
    for problem in &report.problems {
        out!("{}", describe(problem, ""))?;
    }
    let label = warn("warning ");
    for warning in &report.warnings {
        out!("{}", describe(warning, &label))?;
    }
    for name in &report.missing_operators {
        out!(
            "  {label}OPERATOR_MISSING: Remit has no operator `{name}`, so a rule that reaches it denies"
        )?;
    }
    for failure in &report.failures {
        out!("  {}  {}", bad("FAIL"), line(&failure.name))?;
        failure.reasons.iter().try_for_each(|reason| out!("        {}", line(reason)))?;
    }
    if checksum.is_empty() {
        Ok(())
    } else {
        out!("  {} golden tests, {} failed", report.tests, report.failures.len())
    }
}
