//! The wire's side of the proxy. It edits a client's and a provider's JSON, and does not rebuild it, so
//! that members which Remit does not know pass through. Only `upstream` does I/O.

mod conversations;
mod events;
mod history;
mod outlet;
mod reply;
mod request;
mod tools;
mod upstream;

pub use conversations::Conversations;
pub use history::{
    Trail, call_ids_in, digest_of_instructions, digest_of_user, edit_results, ends_with,
    is_one_message, note, replies_in, results, users_words,
};
pub use outlet::{Outlet, error_event};
pub use reply::{Reading, Whole};
pub use request::Asked;
pub use reqwest::header::HeaderMap;
pub use tools::Offered;
pub use upstream::{Incoming, Upstream};

use crate::{Api, ModelError};

/// Why the proxy has no reply for a client, which is told so in its API's own shape.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// The HTTP status.
    pub status: u16,
    /// A fixed word for the cause.
    pub code: &'static str,
    /// The cause in words.
    pub message: String,
}

impl Refusal {
    /// A refusal with this status.
    pub fn new(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    /// A request that cannot be judged as it is.
    pub fn bad_request(why: impl std::fmt::Display) -> Self {
        Self::new(400, "bad_request", format!("Remit cannot judge this request: {why}"))
    }

    /// The body of the error.
    pub fn body(&self, api: Api) -> String {
        crate::stand_in::error_body(api, self.status, Some(self.code), &self.message).to_string()
    }
}

impl From<ModelError> for Refusal {
    fn from(error: ModelError) -> Self {
        let status = if error.kind == crate::ErrorKind::Timeout { 504 } else { 502 };
        Self::new(status, "provider_error", error.with_its_help())
    }
}
