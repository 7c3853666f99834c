//! How Remit reaches a server: PostgreSQL URLs, and whom TLS trusts.
//!
//! The store and the back ends may not use each other, yet one URL must mean the same to both.

pub mod pooler;
pub mod postgres;
pub mod tls;

/// A fault in a URL or in the certificates to trust. It never holds a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    help: &'static str,
}

impl Error {
    fn new(message: impl Into<String>, help: &'static str) -> Self {
        Self { message: message.into(), help }
    }

    /// What to do about it.
    pub fn help(&self) -> &'static str {
        self.help
    }
}
