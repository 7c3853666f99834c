//! How a command ends: its exit status, and the error that it reports.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use serde_json::json;

use crate::options::Global;
use crate::output::{self, bad, bold, text};

/// What a command returns.
pub(crate) type Result<T = Status> = std::result::Result<T, Error>;

/// An exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status(pub(crate) u8);

impl Status {
    /// The command did its work.
    pub(crate) const OK: Self = Self(0);
    /// A scenario failed, a hole was found, or a run could not go on.
    pub(crate) const FAILED: Self = Self(1);
    /// Wrong usage, or a project that does not load.
    pub(crate) const USAGE: Self = Self(2);

    pub(crate) fn ok_if(passed: bool) -> Self {
        if passed { Self::OK } else { Self::FAILED }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status.0)
    }
}

/// Why a command could not do its work.
#[derive(Debug)]
pub(crate) enum Error {
    /// One lowercase line, and advice apart.
    Message { status: Status, message: String, help: Option<String> },
    /// Whoever read the output has gone, as `head` does.
    OutputClosed,
}

impl Error {
    /// The command line or an input is wrong.
    pub(crate) fn usage(message: impl Display) -> Self {
        Self::Message { status: Status::USAGE, message: message.to_string(), help: None }
    }

    /// The command was right, and the work went wrong.
    pub(crate) fn failed(message: impl Display) -> Self {
        Self::Message { status: Status::FAILED, message: message.to_string(), help: None }
    }

    /// A file that the user named cannot be used. `verb` is such as `read`.
    pub(crate) fn file(verb: &str, path: &Path, cause: impl Display) -> Self {
        Self::usage(format!("cannot {verb} `{}`: {cause}", path.display()))
    }

    /// Adds what to do about it.
    pub(crate) fn help(mut self, advice: impl Display) -> Self {
        if let Self::Message { help, .. } = &mut self {
            *help = Some(advice.to_string());
        }
        self
    }

    /// Writes the error to standard error, and under `--json` to standard output too.
    pub(crate) fn report(&self, global: &Global) -> Status {
        match self {
            Self::Message { status, message, help } => {
                note!("{} {}", bad("error:"), text(message));
                if let Some(help) = help {
                    note!("{} {}", bold("help:"), text(help));
                }
                if global.json {
                    // The error is on standard error already.
                    let _ = output::json_line(&json!({ "error": message, "help": help }));
                }
                *status
            }
            // What a shell reports for a process that a closed pipe has ended.
            Self::OutputClosed => Status(141),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::OutputClosed,
            _ => Self::failed(error),
        }
    }
}
