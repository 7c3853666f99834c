//! Errors on the wire, as RFC 9457 problems.

use std::fmt::Display;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use remitrun_base::spelling::suggestion;
use remitrun_runtime::{Error, Project};
use remitrun_store as store;
use serde_json::{Value, json};

/// Why a request has no result. A run that went wrong is no problem: its outcome says so.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    status: StatusCode,
    detail: String,
    help: Option<String>,
    /// In seconds.
    retry_after: Option<u64>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl Display) -> Self {
        Self { status, detail: detail.to_string(), help: None, retry_after: None }
    }

    pub(crate) fn bad_request(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(crate) fn unauthorized(detail: impl Display) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, detail)
    }

    pub(crate) fn not_found(detail: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    /// A name that is none of the known ones. `what` is such as `assistant`.
    pub(crate) fn unknown<'a>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let help = suggestion(name, known);
        Self { help, ..Self::not_found(format!("there is no {what} `{name}`")) }
    }

    pub(crate) fn no_assistant(project: &Project, name: &str) -> Self {
        Self::unknown(
            "assistant",
            name,
            project.assistants().map(|contract| contract.name.as_str()),
        )
    }

    pub(crate) fn no_ruleset(project: &Project, id: &str) -> Self {
        Self::unknown("ruleset", id, project.rulesets().keys().map(String::as_str))
    }

    /// Something that the server needs is not there for now.
    pub(crate) fn unavailable(detail: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail).retry_after(1)
    }

    /// The cause may name hosts and files, so only the log gets it.
    pub(crate) fn internal(cause: impl Display) -> Self {
        tracing::error!(error = %cause, "a request could not be served");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the request could not be served")
            .help("the server's log gives the cause")
    }

    pub(crate) fn help(mut self, advice: impl Display) -> Self {
        self.help = Some(advice.to_string());
        self
    }

    pub(crate) fn retry_after(mut self, seconds: u64) -> Self {
        self.retry_after = Some(seconds);
        self
    }

    pub(crate) fn detail(&self) -> &str {
        &self.detail
    }

    pub(crate) fn to_json(&self) -> Value {
        let mut json = json!({
            "type": "about:blank",
            "title": self.status.canonical_reason(),
            "status": self.status.as_u16(),
            "detail": self.detail,
        });
        if let Some(help) = &self.help {
            json["help"] = json!(help);
        }
        json
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let kind = [(header::CONTENT_TYPE, "application/problem+json")];
        let mut response = (self.status, kind, self.to_json().to_string()).into_response();
        let headers = response.headers_mut();
        if let Some(seconds) = self.retry_after {
            headers.insert(header::RETRY_AFTER, seconds.into());
        }
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFound => Self::not_found(error),
            Error::Unresolved(_) => {
                Self::bad_request(&error).help(error.help().unwrap_or_default())
            }
            Error::Busy => Self::new(StatusCode::CONFLICT, error).retry_after(1),
            Error::Store(error) => error.into(),
            _ => Self::internal(error),
        }
    }
}

impl From<store::Error> for Problem {
    fn from(error: store::Error) -> Self {
        use store::Error::{Database, Full, LeaseLost, ReadOnly, Unavailable};
        match error {
            Unavailable { .. } | Database { .. } | Full { .. } | ReadOnly { .. } | LeaseLost => {
                tracing::error!(%error, "the store is not available");
                Self::unavailable("the store is not available")
                    .help("repeat the request with the same `Idempotency-Key`")
            }
            _ => Self::internal(error),
        }
    }
}
