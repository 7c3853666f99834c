//! How a call, or the setting up of a back end, can go wrong.

use crate::call::Effect;

/// Why a call gave no result. The text holds no URL, header or password.
///
/// It is exhaustive, so that no driver can pass over a new way for a write to be in doubt.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The call had no effect, or the tool itself says that it failed.
    #[error("{0}")]
    Failed(String),
    /// A write was sent, and may or may not have been done.
    #[error("{0}")]
    Unknown(String),
}

impl Failure {
    /// What went wrong.
    pub fn text(&self) -> &str {
        match self {
            Self::Failed(text) | Self::Unknown(text) => text,
        }
    }

    /// A call was sent and no verdict came back. Only for a write does that leave a doubt.
    pub(crate) fn lost(effect: Effect, text: impl Into<String>) -> Self {
        match effect {
            Effect::Write => Self::Unknown(text.into()),
            Effect::Read => Self::Failed(text.into()),
        }
    }
}

/// A fault in how a back end is set up.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    help: Option<String>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Failed(error.message)
    }
}

impl From<remitrun_connect::Error> for Error {
    fn from(error: remitrun_connect::Error) -> Self {
        Self::new(error.to_string()).with_help(error.help())
    }
}
