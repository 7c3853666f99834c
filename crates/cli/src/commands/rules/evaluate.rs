//! `remit rules evaluate`.

use std::path::PathBuf;

use remitrun_rules::{Channel, Operators};

use super::{Compiled, channel, print, read_json};
use crate::error::{Error, Result};
use crate::options::Global;
use crate::output::{line, warn};

/// Evaluate one request; the exit status is 0 for `deny` too
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("source").required(true)))]
pub(super) struct Args {
    /// A JSON file of `{entity, operation, data, …}`, or `-` for standard input
    #[arg(default_value = "-")]
    request: PathBuf,
    /// A ruleset's file, or its id in the project
    #[arg(long, group = "source")]
    ruleset: Option<PathBuf>,
    #[command(flatten)]
    compiled: Compiled,
    /// `server` or `client` [default: server, or the only one held]
    #[arg(long, value_parser = channel)]
    channel: Option<Channel>,
    /// Add the format's three test operators
    #[arg(long)]
    conformance_operators: bool,
}

pub(super) fn run(args: Args, global: &Global) -> Result {
    let operators = if args.conformance_operators { Operators::IN_TESTS } else { Operators::REMIT };
    let ruleset = args.compiled.read(args.ruleset.as_deref(), global)?.with_operators(operators);
    let request = read_json(&args.request)?;
    let evaluation =
        ruleset.evaluate_on(args.channel.unwrap_or(ruleset.default_channel()), &request);
    let evaluation =
        evaluation.map_err(|why| Error::failed(format!("cannot evaluate the request: {why}")))?;
    let [entity, operation] =
        ["entity", "operation"].map(|name| request[name].as_str().unwrap_or_default());
    if let Err(why) = ruleset.knows(entity, operation) {
        note!("{} {}", warn("warning:"), line(&why.to_string()));
    }
    print(&evaluation, global)
}
