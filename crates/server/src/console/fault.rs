//! What the page is told when a request cannot be met.

use std::fmt::Display;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use remitrun_runtime::{Error, LoadError};
use remitrun_store as store;
use serde_json::Value;

use crate::problem::Problem;

/// What a handler returns.
pub(super) type Answer = Result<Json<Value>, Fault>;

/// A problem that keeps its cause, since an operator is the one who must mend it.
#[derive(Debug)]
pub(super) struct Fault(Problem);

impl Fault {
    pub(super) fn new(status: StatusCode, detail: impl Display) -> Self {
        Self(Problem::new(status, detail))
    }

    pub(super) fn bad_request(detail: impl Display) -> Self {
        Self(Problem::bad_request(detail))
    }
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        self.0.into_response()
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Load(error) => error.into(),
            Error::NotFound | Error::Busy => Self(error.into()),
            _ => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

impl From<LoadError> for Fault {
    fn from(error: LoadError) -> Self {
        Self::new(StatusCode::CONFLICT, error.render(false))
    }
}

impl From<store::Error> for Fault {
    fn from(error: store::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<tokio::task::JoinError> for Fault {
    fn from(error: tokio::task::JoinError) -> Self {
        Self(Problem::internal(error))
    }
}
