//! `remit erase`.

use remitrun_store::{Erased, Tenants};

use crate::error::{Error, Result, Status};
use crate::input::Lines;
use crate::options::{self, Global};
use crate::output::{self, count, line};

/// Erase all that the store holds about one person
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The person's id
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    actor: String,
    /// Their organisation, if several have an actor with this id; '' for none
    #[arg(long, value_name = "ID")]
    tenant: Option<String>,
    /// Erase the actor with this id in every tenant
    #[arg(long, conflicts_with = "tenant")]
    all_tenants: bool,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let store = options::store(&global.load()?).await?;
    if !args.yes && !is_meant(&args.actor)? {
        return Err(Error::failed("nothing was erased").help("answer `yes`, or add `--yes`"));
    }
    let unnamed = if args.all_tenants { Tenants::All } else { Tenants::Sole };
    let erased =
        store.erase_person(&args.actor, &args.tenant.map_or(unnamed, Tenants::Named)).await?;
    if global.json {
        output::json_line(&erased)?;
    } else if erased == Erased::default() {
        out!("The store holds nothing about `{}`.", line(&args.actor))?;
    } else {
        out!(
            "Erased {}, {}, {} and {} in other people's runs.",
            count(erased.runs, "run"),
            count(erased.conversations, "conversation"),
            count(erased.writes, "write"),
            count(erased.mentions, "mention")
        )?;
    }
    Ok(Status::OK)
}

fn is_meant(actor: &str) -> Result<bool> {
    note!(
        "Erase all that the store holds about `{}`? This cannot be undone. (yes/no)",
        line(actor)
    );
    let answer = Lines::stdin().next().transpose()?.and_then(|answer| answer.text.ok());
    Ok(answer.is_some_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())))
}
