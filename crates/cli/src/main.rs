//! The `remit` command: arguments in, text or JSON out.

#[macro_use]
mod output;

mod child;
mod commands;
mod error;
mod indexing;
mod input;
mod live_check;
mod options;
mod recording;
mod report;
mod schemas;
mod show;
mod signals;

use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder as Executor;

use crate::commands::Command;
use crate::error::{Result, Status};
use crate::options::Global;

/// A run makes thousands of small allocations, for which the system's allocator is slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Run tool-calling AI assistants under a written contract.
#[derive(Parser)]
#[command(name = "remit", version, after_help = "Start with `remit init DIR`.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

fn main() -> ExitCode {
    remitrun_runtime::isolate_pdf_reading();
    let Cli { command, global } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return output::usage(&error).into(),
    };
    let status = run(command, &global).unwrap_or_else(|error| error.report(&global));
    status.into()
}

fn run(command: Command, global: &Global) -> Result {
    let mut executor = match &command {
        // A lone run gains nothing from more threads, and would pay for each hand-over.
        Command::Run(args) if args.is_one_at_a_time() => Executor::new_current_thread(),
        _ => Executor::new_multi_thread(),
    };
    let executor = executor.enable_all().build()?;
    let status: Result<Status> = executor.block_on(command.run(global));
    // A thread may still wait for standard input, and must not keep the process alive.
    executor.shutdown_background();
    status
}
