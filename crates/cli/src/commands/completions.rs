//! `remit completions`.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::error::{Result, Status};
use crate::options::Global;

/// Print the script that completes this command in a shell
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

pub(crate) async fn run(args: Args, _: &Global) -> Result {
    // The generator panics when a write fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "remit", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Status::OK)
}
