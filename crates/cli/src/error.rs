//! How a command ends: its exit status, and the error that it reports.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use remitrun_project::files;
use remitrun_runtime::{LoadError, Problem};
use remitrun_store as store;

/// What a command returns.
pub(crate) type Result<T = Status, E = Error> = std::result::Result<T, E>;

/// An exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status(pub(crate) u8);

impl Status {
    /// What a shell reports for a process that a closed pipe has ended.
    pub(crate) const PIPE_CLOSED: Self = Self(141);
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
    /// Files that do not load.
    Load(LoadError),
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

    /// A name that is none of the known ones. `what` is such as `assistant`.
    pub(crate) fn unknown<'a>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let message = format!("unknown {what} `{name}`");
        Self::Message { status: Status::USAGE, message, help: files::advice(name, known) }
    }

    /// Adds what to do about it.
    pub(crate) fn help(mut self, advice: impl Display) -> Self {
        if let Self::Message { help, .. } = &mut self {
            *help = Some(advice.to_string());
        }
        self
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

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        Self::Load(error)
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Load(problem.into())
    }
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        remitrun_runtime::Error::from(error).into()
    }
}

impl From<remitrun_runtime::Error> for Error {
    fn from(error: remitrun_runtime::Error) -> Self {
        use remitrun_runtime::Error::{Load, Model, NotFound, SetUp};
        let status = match error {
            Load(error) => return Self::Load(error),
            Model(_) | SetUp(_) | NotFound => Status::USAGE,
            _ => Status::FAILED,
        };
        Self::Message { status, message: error.to_string(), help: error.help().map(str::to_owned) }
    }
}
