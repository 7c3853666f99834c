//! Why a secret could not be read. No message holds any part of it.

use super::vault::VaultError;

#[derive(Debug, thiserror::Error)]
pub(super) enum SecretError {
    #[error("{}", .0.kind())]
    File(#[from] std::io::Error),
    #[error("the file is larger than 64 KiB")]
    TooLarge,
    #[error("the file is not UTF-8 (is it UTF-16?)")]
    NotUtf8,
    #[error("it has no text field `{0}`")]
    NoField(String),
    #[error("the key is empty")]
    Empty,
    #[error("the key holds a space, a line break or a character outside ASCII")]
    Unfit,
    #[error("no answer in {0:?}")]
    Late(std::time::Duration),
    #[error(transparent)]
    Vault(#[from] VaultError),
    #[cfg(feature = "aws")]
    #[error("Secrets Manager answered {0}")]
    AwsAnswered(String),
    /// The store is not set up here, or does not hold the secret in a form that can be used.
    #[error("{0}")]
    Store(&'static str),
    #[cfg(feature = "aws")]
    #[error("cannot ask Secrets Manager: {0}")]
    AwsUnreachable(String),
}
