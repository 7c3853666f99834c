//! `remit resolve`.

use remitrun_store::{JournalEntry, JournalFilter, Resolution};

use crate::error::{Error, Result, Status};
use crate::options::{self, Global};
use crate::output::{self, Table, dim, line};

/// Record what a person found out about a write whose fate is unknown
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("finding").requires("run"))]
pub(crate) struct Args {
    /// The run that sent it. With none, the unknown writes are listed
    #[arg(requires = "finding")]
    run: Option<String>,
    /// It took effect
    #[arg(long, group = "finding")]
    done: bool,
    /// It did not. Remit does not send it again
    #[arg(long, group = "finding")]
    failed: bool,
    /// Who found out
    #[arg(long, value_name = "NAME", requires = "run")]
    by: Option<String>,
    /// How they found out
    #[arg(long, value_name = "TEXT", requires = "run")]
    note: Option<String>,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let store = options::store(&global.load()?).await?;
    let writes = match &args.run {
        Some(run) => store.resolve(run, &Resolution::new(args.done, args.by, args.note)).await?,
        None => store.journal(&JournalFilter::unknown(None)).await?,
    };
    if let Some(run) = args.run.filter(|_| writes.is_empty()) {
        let error = Error::usage(format!("the run `{run}` has no write whose fate is unknown"));
        return Err(error.help("`remit resolve` lists those that have"));
    }
    if global.json {
        output::json_line(&writes)?;
    } else if writes.is_empty() {
        out!("No write's fate is unknown.")?;
    } else {
        out!("{}", table(&writes))?;
    }
    Ok(Status::OK)
}

fn table(writes: &[JournalEntry]) -> Table {
    let mut table = Table::new(["sent", "run", "status", "tool", "idempotency key", "arguments"]);
    for write in writes {
        let arguments =
            write.arguments.as_deref().map_or_else(|| dim("erased"), |given| line(given).into());
        let names = [&write.run, write.status.as_str(), &write.tool, &write.key]
            .map(|name| line(name).into());
        table.row([format!("{:.0}", write.time)].into_iter().chain(names).chain([arguments]));
    }
    table
}
