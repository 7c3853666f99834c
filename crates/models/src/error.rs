//! Why a model gave no reply, whether to try again, and what the attempt cost.

use std::time::Duration;

use serde_json::Value;

use crate::too_long::is_too_long;

const MOST_ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_MESSAGE: usize = 400;
/// So many characters of a key in a row are hidden as the whole key is.
const TELLING_PART: usize = 8;

/// A setting that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SettingError(pub(crate) String);

/// The cause of a [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// `REMIT_STUB` is set.
    StubMode,
    /// No source for the key is named, or the one named is not allowed here.
    NoCredential,
    /// The key could not be read from its source.
    Credential,
    /// The provider did not accept the key.
    Unauthorized,
    /// The account is out of credit or over its spending limit.
    Money,
    /// The provider did not accept the request.
    Rejected,
    /// The request does not fit the model's context window.
    TooLong,
    /// The provider is overloaded, limiting our rate, or broken.
    Unavailable,
    /// The time ran out.
    Timeout,
    /// The connection could not be made, or broke.
    Connection,
    /// What came back is not a reply of this API.
    BadReply,
}

/// What a failed attempt costs.
///
/// It is exhaustive, so that no driver can release a reservation by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charge {
    /// The request was not sent, or was answered with an error status.
    Nothing,
    /// The model may have worked, so the reservation stands.
    Unknown,
}

/// A failed attempt to get a reply. It never holds a key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ModelError {
    /// The cause.
    pub kind: ErrorKind,
    /// The HTTP status, if it was an error status.
    pub status: Option<u16>,
    pub(crate) message: String,
    pub(crate) help: Option<&'static str>,
    pub(crate) charge: Charge,
    pub(crate) is_transient: bool,
    /// How long the provider asked us to wait.
    pub(crate) wait: Option<Duration>,
}

impl ModelError {
    /// How long to wait before the next attempt, or `None` to give up. The first attempt is 1.
    pub fn retry_after(&self, attempt: u32) -> Option<Duration> {
        if !self.is_transient || self.kind == ErrorKind::Money || attempt >= MOST_ATTEMPTS {
            return None;
        }
        let backoff = FIRST_WAIT * (1 << attempt.saturating_sub(1));
        Some(self.wait.unwrap_or_else(|| backoff.mul_f64(0.5 + fastrand::f64() / 2.0)))
    }

    /// What the attempt costs.
    pub fn charge(&self) -> Charge {
        self.charge
    }

    /// What a person might do about it.
    pub fn help(&self) -> Option<&str> {
        self.help
    }

    /// A failure before anything was sent.
    pub(crate) fn unsent(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            status: None,
            message: message.into(),
            help: None,
            charge: Charge::Nothing,
            is_transient: false,
            wait: None,
        }
    }

    /// A failure after the provider may have begun to work.
    pub(crate) fn sent(kind: ErrorKind, message: impl Into<String>) -> Self {
        let is_transient = kind == ErrorKind::Connection;
        Self { charge: Charge::Unknown, is_transient, ..Self::unsent(kind, message) }
    }

    pub(crate) fn with_help(self, help: &'static str) -> Self {
        Self { help: Some(help), ..self }
    }

    /// Classes the body that came with an error status.
    pub(crate) fn from_status(status: u16, body: &Value) -> Self {
        let report = Report::read(body);
        let mut error = report.class(status);
        error.message = format!("the provider answered {status}{}", report.words(error.kind));
        Self { status: Some(status), ..error }
    }

    /// Classes an error that came with status 200, by what it says of itself.
    pub(crate) fn inside_reply(body: &Value) -> Self {
        let report = Report::read(body);
        let mut error = report.class(report.implied_status());
        error.message =
            format!("the provider reported an error in its reply{}", report.words(error.kind));
        Self { charge: Charge::Unknown, ..error }
    }

    /// Makes the message one short line with no trace of `secrets`.
    pub(crate) fn scrubbed<'a>(mut self, secrets: impl IntoIterator<Item = &'a str>) -> Self {
        for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
            self.message = hide(&self.message, secret);
        }
        let printable = self.message.chars().map(|c| if c.is_control() { ' ' } else { c });
        self.message = printable.take(LONGEST_MESSAGE).collect();
        self
    }
}

/// Replaces the secret, and each telling part of it: providers repeat keys half masked or cut short.
fn hide(mut message: &str, secret: &str) -> String {
    let mut shown = String::new();
    while let Some(first) = message.chars().next().filter(|_| shown.len() < 4 * LONGEST_MESSAGE) {
        let ends = message.char_indices().map(|(at, c)| at + c.len_utf8());
        let part = ends.take_while(|end| secret.contains(&message[..*end])).last().unwrap_or(0);
        let is_telling = part >= TELLING_PART.min(secret.len());
        let length = if is_telling { part } else { first.len_utf8() };
        shown.push_str(if is_telling { "[hidden]" } else { &message[..length] });
        message = &message[length..];
    }
    shown
}

/// An error body, whichever provider's shape it has.
struct Report<'a> {
    error: &'a Value,
    /// Its code and type, the most specific first.
    labels: Vec<&'a str>,
    message: &'a str,
}

impl<'a> Report<'a> {
    fn read(body: &'a Value) -> Self {
        // Gemini wraps its errors in a list.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let labels = [&error["details"]["error_code"], &error["code"], &error["type"]];
        let message = [&error["message"], &error["detail"], error];
        Self {
            error,
            labels: labels.into_iter().filter_map(Value::as_str).collect(),
            message: message.into_iter().find_map(Value::as_str).unwrap_or_default().trim(),
        }
    }

    fn has_label(&self, parts: &[&str]) -> bool {
        self.labels.iter().any(|label| parts.iter().any(|part| label.contains(part)))
    }

    fn implied_status(&self) -> u16 {
        let stated =
            [&self.error["status_code"], &self.error["code"]].into_iter().find_map(|status| {
                u16::try_from(status.as_u64()?).ok().filter(|status| *status >= 400)
            });
        stated.unwrap_or(if self.has_label(&["authentication"]) {
            401
        } else if self.has_label(&[
            "invalid",
            "not_found",
            "permission",
            "too_large",
            "exceed_context",
            "context_length",
        ]) {
            400
        } else {
            500
        })
    }

    fn is_about_money(&self, status: u16) -> bool {
        let phrases = ["credit balance", "usage limit", "spend limit"];
        status == 402
            || self.has_label(&["insufficient_quota", "credit_balance", "billing", "spend_limit"])
            || (status == 400 && phrases.iter().any(|phrase| self.message.contains(phrase)))
    }

    fn class(&self, status: u16) -> ModelError {
        let error = |kind| ModelError::unsent(kind, "");
        match status {
            _ if self.is_about_money(status) => {
                error(ErrorKind::Money).with_help("check the account's credit and spending limits")
            }
            401 => error(ErrorKind::Unauthorized).with_help("check the provider's `key`"),
            _ if is_too_long(status, &self.labels, self.message) => error(ErrorKind::TooLong),
            408 | 409 | 429 | 500.. => {
                ModelError { is_transient: true, ..error(ErrorKind::Unavailable) }
            }
            300..=399 => error(ErrorKind::Rejected)
                .with_help("redirects are not followed: set the provider's `url` to the final address"),
            404 => error(ErrorKind::Rejected).with_help(
                "check the model's name, and that the provider's `url` ends at the version, as in `/v1`",
            ),
            // Groq reports a model's bad call so, and the next sample may be sound.
            _ => ModelError {
                is_transient: self.has_label(&["tool_use_failed"]),
                ..error(ErrorKind::Rejected)
            },
        }
    }

    fn words(&self, kind: ErrorKind) -> String {
        let label = self.labels.first().map(|label| format!(" ({label})")).unwrap_or_default();
        // The words about a refused key may repeat part of it.
        if self.message.is_empty() || kind == ErrorKind::Unauthorized {
            label
        } else {
            format!("{label}: {}", self.message)
        }
    }
}

/// The innermost cause of an error. For a failed request, that is the part which names no address.
pub(crate) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
