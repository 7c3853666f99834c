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
    /// What the provider objected to, if the request can be sent without it.
    pub(crate) objection: Option<Objection>,
}

/// A part of a request that helps the model, but that a run can do without.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Objection {
    StrictSchemas,
    SignedReasoning,
}

impl ModelError {
    /// How long to wait before the next attempt, or `None` to give up. The first attempt is 1.
    pub fn retry_after(&self, attempt: u32) -> Option<Duration> {
        if !self.is_transient || attempt >= MOST_ATTEMPTS {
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

    /// The message and its help as one line, for a place that holds only text.
    pub fn with_its_help(&self) -> String {
        match self.help {
            Some(help) => format!("{} (help: {help})", self.message),
            None => self.message.clone(),
        }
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
            objection: None,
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
    /// `should_retry` is the provider's own advice, if it gave any.
    pub(crate) fn from_status(status: u16, body: &Value, should_retry: Option<bool>) -> Self {
        let report = Report::read(body);
        let mut error = report.class(status);
        if error.kind != ErrorKind::Money && !report.is_about_policy() {
            error.is_transient = should_retry.unwrap_or(error.is_transient);
        }
        error.objection = report.objection().filter(|_| status == 400);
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
            self.message = hide(&self.message, secret, 4 * LONGEST_MESSAGE);
        }
        let printable = self.message.chars().map(|c| if c.is_control() { ' ' } else { c });
        self.message = printable.take(LONGEST_MESSAGE).collect();
        self
    }
}

/// Replaces the secret, and each telling part of it: providers repeat keys half masked or cut short.
pub(crate) fn hide(mut message: &str, secret: &str, most_bytes: usize) -> String {
    let mut shown = String::new();
    while let Some(first) = message.chars().next().filter(|_| shown.len() < most_bytes) {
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
    labels: Vec<String>,
    message: String,
}

impl<'a> Report<'a> {
    fn read(body: &'a Value) -> Self {
        // Gemini wraps its errors in a list.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let labels = [
            &error["details"]["error_code"],
            &error["code"],
            &error["type"],
            &error["metadata"]["error_type"],
            &error["innererror"]["code"],
        ];
        let message = [&error["message"], &error["detail"], error];
        let mut report = Self {
            error,
            labels: labels.into_iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            message: message.into_iter().find_map(Value::as_str).unwrap_or_default().trim().into(),
        };
        report.add_upstream(&error["metadata"]);
        report
    }

    /// OpenRouter says only "Provider returned error", and passes that provider's body on in
    /// `raw`: as words, as JSON, or as JSON in a string.
    fn add_upstream(&mut self, metadata: &Value) {
        let raw = metadata.get("raw").or(metadata.get("reasons"));
        let Some(raw) = raw.filter(|raw| !raw.is_null()) else { return };
        let parsed = raw.as_str().and_then(|text| remitrun_base::json::from_str(text).ok());
        let raw = parsed.as_ref().unwrap_or(raw);
        let Report { labels, message, .. } = Report::read(raw);
        let words =
            if message.is_empty() || raw[1].is_string() { raw.to_string() } else { message };
        let name = metadata["provider_name"].as_str().unwrap_or("upstream");
        self.message = format!("{} ({name}: {words})", self.message).trim_start().into();
        self.labels.extend(labels);
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        phrases.iter().any(|phrase| message.contains(phrase))
    }

    /// Whether the request was blocked for what it says. Sending it again cannot help, and may
    /// count against the account.
    fn is_about_policy(&self) -> bool {
        self.has_label(&[
            "policy",
            "Policy",
            "content_filter",
            "moderation",
            "safety",
            "invalid_prompt",
        ])
    }

    fn objection(&self) -> Option<Objection> {
        let about_schemas = [
            "compiled grammar",
            "schema is too complex",
            "grammar compilation",
            "invalid schema",
            "support strict",
        ];
        let about_reasoning = [
            "invalid `signature`",
            "invalid `data` in `redacted_thinking`",
            "bound to a different conversation",
            "thought signature",
        ];
        if self.is_about_policy() {
            None
        } else if self.mentions(&about_reasoning) || self.has_label(&["invalid_encrypted_content"])
        {
            Some(Objection::SignedReasoning)
        } else {
            self.mentions(&about_schemas).then_some(Objection::StrictSchemas)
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
            "image",
            "data_residency",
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
            || self.has_label(&[
                "insufficient_quota",
                "credit_balance",
                "billing",
                "spend_limit",
                "usage_limit",
            ])
            || (status == 400 && self.mentions(&phrases))
    }

    fn class(&self, status: u16) -> ModelError {
        let error = |kind| ModelError::unsent(kind, "");
        match status {
            _ if self.is_about_money(status) => {
                error(ErrorKind::Money).with_help("check the account's credit and spending limits")
            }
            _ if self.is_about_policy() => error(ErrorKind::Rejected)
                .with_help("the provider's policy blocks this request, so it is not sent again"),
            // Gemini answers a wrong key with 400.
            400 | 401 if status == 401 || self.mentions(&["api key not valid", "valid api key"]) => {
                error(ErrorKind::Unauthorized).with_help("check the provider's `key`")
            }
            _ if is_too_long(status, &self.labels, &self.message) => error(ErrorKind::TooLong),
            403 => error(ErrorKind::Rejected)
                .with_help("check that the provider's `key` may use this model, from this place"),
            429 => ModelError { is_transient: true, ..error(ErrorKind::Unavailable) }
                .with_help("check the account's rate limits and quota, or try again later"),
            400 if self.mentions(&["/v1/responses"]) => error(ErrorKind::Rejected)
                .with_help("set the provider's `api` to `openai-responses`"),
            400 if self.has_label(&["model_not_found"]) => {
                error(ErrorKind::Rejected).with_help("check the model's name")
            }
            408 | 409 | 500.. => {
                ModelError { is_transient: true, ..error(ErrorKind::Unavailable) }
            }
            300..=399 => error(ErrorKind::Rejected)
                .with_help("redirects are not followed: set the provider's `url` to the final address"),
            404 => error(ErrorKind::Rejected).with_help(
                "check that the model's name is right and not retired, and that the provider's `url` \
                 ends at the version, as in `/v1`",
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
