//! `remit check`.

use jiff::Timestamp;
use jiff::tz::Offset;
use remitrun_harness::live::Eval;
use remitrun_harness::scenario::{self, Scenario};
use remitrun_harness::worst_case::WorstCase;
use remitrun_models::PriceTable;
use remitrun_project::files;
use remitrun_referee::Contract;
use remitrun_runtime::{LoadError, Project};
use serde_json::json;

use crate::error::{Result, Status};
use crate::options::Global;
use crate::output::{self, Table, bold, count, good, line};

/// Prices change every few weeks, so past this age a newer table is advised.
const STALE_DAYS: i32 = 60;

/// Load the project, its stubs and its scenarios, and report every problem
#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) async fn run(_: Args, global: &Global) -> Result {
    let project = global.load()?;
    let warnings = [project.warnings(), &failed_golden_tests(&project)].concat();
    for warning in &warnings {
        note!("{}\n", warning.render_warning(true));
    }
    let scenarios = check_files(&project)?;
    let stubs: Vec<_> = project.stubs()?.iter().map(|stub| stub.id()).collect();
    let tested = |contract: &Contract| {
        scenarios.iter().filter(|each| each.assistant() == contract.name).count()
    };

    if global.json {
        let assistants = project.assistants().map(|contract| {
            json!({
                "name": contract.name,
                "version": contract.version,
                "contract": contract.digest,
                "model": contract.model,
                "fallback": contract.fallback,
                "tools": contract.tools.keys().collect::<Vec<_>>(),
                "scenarios": tested(contract),
                "worst_case": WorstCase::of(&project, contract, Timestamp::now()),
            })
        });
        let table = project.price_table();
        let prices =
            json!({ "source": table.name(), "date": table.date(), "age_days": age_in_days(table) });
        let assistants: Vec<_> = assistants.collect();
        output::json_line(
            &json!({ "problems": [], "warnings": warnings, "assistants": assistants, "stubs": stubs, "prices": prices }),
        )?;
        return Ok(Status::OK);
    }

    let mut table = Table::new(["assistant", "model", "scenarios", "tools"]).right([2]);
    for contract in project.assistants() {
        let tools = contract.tools.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let name = format!("{} v{}", bold(line(&contract.name)), contract.version);
        table.row([
            name,
            line(&contract.models().collect::<Vec<_>>().join(", then ")).into(),
            tested(contract).to_string(),
            line(&tools).into(),
        ]);
    }
    let totals = [
        count(project.assistants().count(), "assistant"),
        count(stubs.len(), "stub"),
        count(scenarios.len(), "scenario"),
    ];
    out!("{} {}\n\n{table}", good("The project loads:"), totals.join(", "))?;
    out!("\n{}", describe_prices(project.price_table()))?;
    for contract in project.assistants() {
        let worst = WorstCase::of(&project, contract, Timestamp::now());
        out!(
            "\n{}\n{}",
            bold(format!("The worst case of {}", line(&contract.name))),
            describe(&worst)
        )?;
    }
    Ok(Status::OK)
}

fn age_in_days(table: &PriceTable) -> i32 {
    (Offset::UTC.to_datetime(Timestamp::now()).date() - table.date()).get_days().max(0)
}

fn describe_prices(table: &PriceTable) -> String {
    let days = age_in_days(table);
    let age = count(days.unsigned_abs() as usize, "day");
    let advice = if days > STALE_DAYS { " Load a newer table with `price_table`." } else { "" };
    format!("Prices: {}, of {}, {age} old.{advice}", line(table.name()), table.date())
}

fn failed_golden_tests(project: &Project) -> Vec<files::Problem> {
    let failed = project.golden_tests().into_iter().filter(|test| !test.ok).map(|test| {
        let message = format!("the golden test `{}` fails: {}", test.name, test.reasons.join("; "));
        let mut warning = files::Problem::new(test.file, message);
        warning.line = Some(test.line);
        warning.help("`remit test` fails until the rule or the test is corrected")
    });
    failed.collect()
}

fn describe(worst: &WorstCase) -> Table {
    let names = |names: &[String]| {
        if names.is_empty() { "none".to_owned() } else { line(&names.join(", ")).into() }
    };
    let mut table = Table::default().indent(2);
    table.row(["Writes with nobody asked".to_owned(), names(&worst.unasked_writes)]);
    table.row(["Writes on the host's grant".to_owned(), names(&worst.granted_writes)]);
    for (index, what) in worst.unchecked.iter().enumerate() {
        table.row([
            if index == 0 { "Can pass unchecked" } else { "" }.to_owned(),
            line(what).into(),
        ]);
    }
    let cost = match (&worst.cost_usd, worst.capped) {
        (Some(usd), true) => format!("${usd}"),
        (Some(usd), false) => {
            format!("${usd}, and more for long messages and history: no `limits.cost_usd`")
        }
        (None, _) => "unknown: a model has no price".to_owned(),
    };
    table.row(["One run can cost".to_owned(), cost]);
    table
}

/// Reads what a run reads only when it needs it, and goes on after a problem.
fn check_files(project: &Project) -> Result<Vec<Scenario>, LoadError> {
    let scenarios = scenario::load(project);
    let named = scenario::stubs(project, scenarios.as_deref().unwrap_or_default());
    let errors = [named.err(), project.verify().err(), scenarios.as_ref().err().cloned()];
    let evals = files::list(project.root(), "evals")?;
    let mut errors = errors.to_vec();
    errors.extend(evals.iter().map(|(path, _)| Eval::load(project, path).err()));
    let problems: Vec<_> = errors.iter().flatten().flat_map(LoadError::problems).cloned().collect();
    if problems.is_empty() { scenarios } else { Err(problems.into()) }
}
