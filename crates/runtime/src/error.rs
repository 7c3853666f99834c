//! Why a request could not be run at all.

use remitrun_models::ModelError;
use remitrun_referee::{Request, RunResult, code};

use crate::LoadError;

/// Why there is no result. A run that went wrong is no error: its outcome is `failed`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The project, or a stub, does not load.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The store cannot be read or written. No write is sent after this.
    #[error(transparent)]
    Store(#[from] remitrun_store::Error),
    /// A live model may not be used, or has no credential.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A database, a server or an in-process tool does not fit the project.
    #[error("{0}")]
    SetUp(String),
    /// The confirmation is unknown, used, expired or another person's to answer.
    #[error("there is no such confirmation: it may be used, expired or another actor's")]
    NotFound,
    /// An approver's yes leaves the findings of these rules unresolved. The pause stays open.
    #[error("this approval does not resolve `{}`, so the pause stays open", .0.join("`, `"))]
    Unresolved(Vec<String>),
    /// Another worker holds the run or its conversation.
    #[error("another worker holds this run or its conversation; try again when it has finished")]
    Busy,
    /// Working state in the store cannot be read.
    #[error("the saved state of `{0}` cannot be read: {1}")]
    Unreadable(String, String),
}

impl Error {
    /// What to do about it, if there is advice to give.
    pub fn help(&self) -> Option<&str> {
        match self {
            Self::Store(error) => error.help(),
            Self::Model(error) => error.help(),
            Self::Unresolved(_) => Some(
                "give a resolution for each blocking finding, and a justification for each risk",
            ),
            _ => None,
        }
    }

    /// The error as a `failed` result, for a caller that must answer every request with one.
    pub fn to_result(&self, request: &Request) -> RunResult {
        let reason = match self {
            Self::Store(_) | Self::Unreadable(..) => code::STORE_ERROR,
            Self::Model(_) => code::PROVIDER_ERROR,
            Self::Load(_) | Self::SetUp(_) => code::NO_BACK_END,
            Self::NotFound | Self::Unresolved(_) => code::BAD_REQUEST,
            Self::Busy => code::BUSY,
        };
        RunResult::failed(&request.assistant, reason, &self.to_string())
            .told_in(request.locale.as_deref())
    }
}

#[doc(hidden)]
impl From<remitrun_tools::Error> for Error {
    fn from(error: remitrun_tools::Error) -> Self {
        Self::SetUp(error.to_string())
    }
}
