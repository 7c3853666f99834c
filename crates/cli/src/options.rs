//! Options that several commands share.

use std::path::PathBuf;

/// Options of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// The project's folder [default: the nearest with a remit.yaml, upward from here]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) project: Option<PathBuf>,
    /// Write only JSON to standard output
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

/// Options that say which model answers.
#[derive(clap::Args)]
pub(crate) struct ModelOptions {
    /// Call the real model, which may cost money (or set REMIT_LIVE=1)
    #[arg(long, conflicts_with = "stub")]
    pub(crate) live: bool,
    /// Play this stub's scripts [default: the project's only stub]
    #[arg(long, value_name = "NAME@VERSION")]
    pub(crate) stub: Option<String>,
    /// Use this model in place of the contract's
    #[arg(long, value_name = "PROVIDER/NAME")]
    pub(crate) model: Option<String>,
}

impl ModelOptions {
    /// Whether the user asked for a live model. `--stub` outranks the environment.
    pub(crate) fn wants_live(&self) -> bool {
        self.live
            || (self.stub.is_none()
                && std::env::var_os("REMIT_LIVE").is_some_and(|value| value == "1"))
    }
}
