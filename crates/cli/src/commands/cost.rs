//! `remit cost`.

use clap::ValueEnum;
use jiff::civil::Date;
use remitrun_base::Usd;
use remitrun_store::{Cost, CostFilter, Group};
use serde_json::{Map, Value, json};

use crate::error::{Error, Result, Status};
use crate::options::{self, Global};
use crate::output::{self, Table, bold, clip, count, dim, line, warn};

/// Show what model calls have cost, from the ledger
#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to group by; several may be given, with commas
    #[arg(long, value_delimiter = ',', default_value = "assistant")]
    by: Vec<By>,
    /// Only from this day on, in the project's time zone
    #[arg(long, value_name = "DATE")]
    since: Option<Date>,
    /// Only up to and including this day
    #[arg(long, value_name = "DATE")]
    until: Option<Date>,
    /// Only this assistant's calls
    #[arg(long, value_name = "NAME")]
    assistant: Option<String>,
    /// Only this tenant's calls
    #[arg(long, value_name = "ID")]
    tenant: Option<String>,
    /// Only this run's calls
    #[arg(long)]
    run: Option<String>,
    /// Write CSV
    #[arg(long)]
    csv: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    Assistant,
    Model,
    Tenant,
    Actor,
    Day,
}

impl By {
    fn column(self) -> (&'static str, Group) {
        match self {
            Self::Assistant => ("assistant", Group::Assistant),
            Self::Model => ("model", Group::Model),
            Self::Tenant => ("tenant", Group::Tenant),
            Self::Actor => ("actor", Group::Actor),
            Self::Day => ("day", Group::Day),
        }
    }
}

/// The columns of JSON and CSV that follow the groups.
const FIGURES: [&str; 9] = [
    "scripted",
    "calls",
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
    "cost_usd",
    "estimated_usd",
    "unpriced_calls",
];

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let Args { by, since, until, assistant, tenant, run, csv } = args;
    if csv && global.json {
        return Err(Error::usage("`--csv` and `--json` exclude each other"));
    }
    let (names, groups): (Vec<_>, Vec<_>) = by.into_iter().map(By::column).unzip();
    let store = options::store(&global.load()?).await?;
    let mut filter = CostFilter::default();
    (filter.since, filter.until) = (since, until);
    (filter.assistant, filter.tenant, filter.run) = (assistant, tenant, run);
    let costs = store.costs(&groups, &filter).await?;
    let columns = [&names[..], &FIGURES].concat();
    if global.json {
        let row = |cost| {
            columns.iter().map(|name| (*name).to_owned()).zip(cells(cost)).collect::<Map<_, _>>()
        };
        let rows: Vec<_> = costs.iter().map(row).collect();
        output::json_line(
            &json!({ "rows": rows, "live_usd": total(&costs, live), "scripted_usd": total(&costs, scripted) }),
        )?;
    } else if csv {
        out!("{}", columns.join(","))?;
        for cost in &costs {
            out!("{}", cells(cost).map(|cell| csv_cell(&cell)).collect::<Vec<_>>().join(","))?;
        }
    } else if costs.is_empty() {
        out!("No model calls.")?;
    } else {
        out!("{}\n\n{}", table(&names, &costs), totals(&costs))?;
    }
    Ok(Status::OK)
}

fn cells(cost: &Cost) -> impl Iterator<Item = Value> {
    let tokens = &cost.tokens;
    let figures = [
        cost.scripted.into(),
        cost.calls.into(),
        input_tokens(cost).into(),
        tokens.cache_read.into(),
        tokens.cache_write.into(),
        tokens.output.into(),
        cost.usd.to_string().into(),
        cost.estimated_usd.to_string().into(),
        cost.unpriced.into(),
    ];
    cost.group.iter().map(|name| json!(name)).chain(figures)
}

/// Cached ones included, as in a run's result.
fn input_tokens(cost: &Cost) -> u64 {
    cost.tokens.input.saturating_add(cost.tokens.cache_read).saturating_add(cost.tokens.cache_write)
}

/// A spreadsheet would run a cell that starts as a formula does, so that gets an apostrophe.
fn csv_cell(cell: &Value) -> String {
    let text = match cell {
        Value::Null => return String::new(),
        Value::String(text) => line(text),
        other => return other.to_string(),
    };
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    if text.contains([',', ';', '"']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}

fn live(cost: &&Cost) -> bool {
    !cost.scripted
}

fn scripted(cost: &&Cost) -> bool {
    cost.scripted
}

fn total(costs: &[Cost], which: fn(&&Cost) -> bool) -> String {
    costs.iter().filter(which).map(|cost| cost.usd).sum::<Usd>().to_string()
}

fn table(names: &[&str], costs: &[Cost]) -> Table {
    let headings =
        names.iter().copied().chain(["calls", "tokens in", "cached", "tokens out", "cost"]);
    let mut table = Table::new(headings).right(names.len()..names.len() + 4);
    for cost in costs {
        let groups = cost.group.iter().map(|name| clip(name.as_deref().unwrap_or("-"), 60));
        let counts = [cost.calls, input_tokens(cost), cost.tokens.cache_read, cost.tokens.output];
        let mut usd = format!("${}", cost.usd);
        if cost.scripted {
            usd += &dim(" (scripted)");
        }
        if cost.estimated_usd > Usd::ZERO {
            usd += &warn(format!(" (${} of it reserved, usage unknown)", cost.estimated_usd));
        }
        if cost.unpriced > 0 {
            usd += &warn(format!(" (and {} with no price)", count(cost.unpriced, "call")));
        }
        table.row(groups.chain(counts.map(|number| number.to_string())).chain([usd]));
    }
    table
}

fn totals(costs: &[Cost]) -> String {
    let spent = format!("{} ${}", bold("Live spend:"), total(costs, live));
    if costs.iter().all(|cost| live(&cost)) {
        return spent;
    }
    format!(
        "{spent} {}",
        dim(format!("(the scripted calls would have cost ${})", total(costs, scripted)))
    )
}
