//! `remit prices`.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use remitrun_models::{PriceTable, Prices, Rate};
use remitrun_runtime::Project;
use serde_json::{Value, json};

use crate::error::{Error, Result, Status};
use crate::options::{self, Global};
use crate::output::{self, Table, dim, line, warn};

/// Show the rates in force, in USD per million tokens, and where they come from
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The models [default: those that the project's assistants use]
    #[arg(value_name = "PROVIDER/NAME")]
    models: Vec<String>,
    /// Show every model in the published table
    #[arg(long, conflicts_with = "models")]
    all: bool,
    /// The rates at this time [default: now]
    #[arg(long, alias = "at", value_name = "TIME", value_parser = options::time)]
    now: Option<Timestamp>,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    // The published table needs no project.
    let needs_project = args.models.is_empty() && !args.all;
    let project = (needs_project || global.has_project()).then(|| global.load()).transpose()?;
    let published = project.as_ref().map(|it| it.price_table().clone()).unwrap_or_default();
    let listed = || published.models().map(|(provider, model)| format!("{provider}/{model}"));
    let prices = |model: &str| lookup(project.as_ref(), &published, model);
    if let Some(unknown) = args.models.iter().find(|model| prices(model).is_none()) {
        let known: Vec<_> = listed().collect();
        return Err(Error::unknown("model", unknown, known.iter().map(String::as_str)));
    }
    let models: BTreeSet<String> = match &project {
        _ if args.all => listed().collect(),
        Some(project) if args.models.is_empty() => {
            project.assistants().flat_map(|contract| contract.models()).map(str::to_owned).collect()
        }
        _ => args.models.into_iter().collect(),
    };
    let now = args.now.unwrap_or_else(Timestamp::now);
    let rates =
        models.iter().map(|model| (model.as_str(), prices(model).map(|prices| prices.rate(now))));
    if global.json {
        output::json_line(
            &rates.map(|(model, rate)| json!({ "model": model, "rate": rate })).collect::<Value>(),
        )?;
    } else {
        out!("{}\n\n{}", table(rates), dim("USD per million tokens."))?;
    }
    Ok(Status::OK)
}

fn lookup(project: Option<&Arc<Project>>, published: &PriceTable, model: &str) -> Option<Prices> {
    let (provider, name) = model.split_once('/')?;
    match project.and_then(|project| project.provider(provider)) {
        Some(provider) => Prices::lookup(provider, name),
        None => published.prices(provider, name),
    }
}

fn table<'a>(rates: impl Iterator<Item = (&'a str, Option<Rate>)>) -> Table {
    let mut table =
        Table::new(["model", "input", "output", "cache read", "cache write", "since", "source"])
            .right(1..=4);
    for (model, rate) in rates {
        let Some(rate) = rate else {
            let blanks = std::iter::repeat_n("-".to_owned(), 5);
            table.row(
                [line(model).into()]
                    .into_iter()
                    .chain(blanks)
                    .chain([warn("no price; give the provider `prices`")]),
            );
            continue;
        };
        let amounts =
            [rate.input, rate.output, rate.cache_read, rate.cache_write].map(|usd| usd.to_string());
        let since = rate.since.map_or_else(|| "-".to_owned(), |day| day.to_string());
        table.row(
            [line(model).into()]
                .into_iter()
                .chain(amounts)
                .chain([since, line(&rate.source).into()]),
        );
        for tier in &rate.tiers {
            let amounts = [tier.input, tier.output, tier.cache_read, tier.cache_write]
                .map(|usd| usd.to_string());
            table
                .row([dim(format!("  above {} tokens in", tier.above))].into_iter().chain(amounts));
        }
    }
    table
}
