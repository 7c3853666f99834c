//! What every back end takes, and how much of its reply is passed on.

use std::time::Duration;

use remitrun_base::values::{MAX_VALUES, has_too_many};
use serde_json::{Map, Value};

use crate::Failure;

/// The most that a back end reads of one reply.
pub(crate) const MAX_REPLY_BYTES: usize = 16 << 20;

/// Keeps deadlines clear of the clock's range, whatever the caller passes.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// The most that a failure quotes of a tool's own words.
const EXCERPT_CHARS: usize = 2000;

/// A shorter value is taken for a setting, and blotting it out would garble a message.
const SHORTEST_SECRET: usize = 8;

/// Whether a request may change something. Only then does a lost reply leave a doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Read,
    Write,
}

/// One call of a tool.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The arguments, bound ones included.
    pub arguments: &'a Map<String, Value>,
    /// Whether the tool's effect is `write`.
    pub write: bool,
    /// Names a write, so that its receiver can tell it from any other.
    pub idempotency_key: Option<&'a str>,
    /// The call ends by itself when this is up.
    pub time_left: Duration,
    /// Who the call is made for, as `{ id, roles, tenant }`, or null.
    pub actor: &'a Value,
    /// That actor's bearer token.
    pub token: Option<&'a str>,
}

impl<'a> Call<'a> {
    /// A call that changes nothing.
    pub fn read(arguments: &'a Map<String, Value>, time_left: Duration) -> Self {
        let (actor, token) = (&Value::Null, None);
        Self { arguments, write: false, idempotency_key: None, time_left, actor, token }
    }

    /// A write. It is sent at most once.
    pub fn write(arguments: &'a Map<String, Value>, key: &'a str, time_left: Duration) -> Self {
        Self { write: true, idempotency_key: Some(key), ..Self::read(arguments, time_left) }
    }

    /// Says who the call is made for.
    #[must_use]
    pub fn by(self, actor: &'a Value, token: Option<&'a str>) -> Self {
        Self { actor, token, ..self }
    }

    pub(crate) fn effect(&self) -> Effect {
        if self.write { Effect::Write } else { Effect::Read }
    }

    /// The time that this call may take, given the back end's own limit.
    pub(crate) fn time_limit(&self, own: Option<Duration>) -> Duration {
        self.time_left.min(own.unwrap_or(LONGEST_WAIT)).min(LONGEST_WAIT)
    }

    /// The result of a call that reported success with this body.
    pub(crate) fn result(&self, body: &[u8]) -> Result<Value, Failure> {
        let body = body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(body).trim_ascii();
        match parse(body) {
            Ok(result) => Ok(result),
            Err(_) if body.is_empty() => Ok(Value::Null),
            // The write is done, whatever it printed. To call it failed would invite a second one.
            Err(_) if self.write => Ok(excerpt(&String::from_utf8_lossy(body)).into()),
            Err(Unparsed::PastLimit(why) | Unparsed::NotJson(why)) => Err(Failure::Failed(why)),
        }
    }
}

/// Why a reply gives no value.
pub(crate) enum Unparsed {
    PastLimit(String),
    NotJson(String),
}

/// Reads a reply. Its values are counted first, by `,`, `[` and `{`, so that too many are never built.
pub(crate) fn parse(reply: &[u8]) -> Result<Value, Unparsed> {
    if has_too_many(reply) {
        let why = format!("the tool's reply has more than {MAX_VALUES} values");
        return Err(Unparsed::PastLimit(why));
    }
    remitrun_base::json::from_slice(reply).map_err(|error| match error.to_string() {
        cause if cause.starts_with("recursion limit") => {
            Unparsed::PastLimit("the tool's reply nests more than 127 deep".into())
        }
        cause => Unparsed::NotJson(format!("the tool's reply is not JSON: {cause}")),
    })
}

pub(crate) const TIMED_OUT: &str = "the tool did not answer within the time limit";

pub(crate) fn too_large() -> String {
    format!("the tool's reply is larger than {} MiB", MAX_REPLY_BYTES >> 20)
}

/// The start of a tool's own words, on one line and without control characters.
pub(crate) fn excerpt(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty());
    let mut chars = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(EXCERPT_CHARS).collect();
    if chars.next().is_some() {
        line.push('…');
    }
    line
}

/// What happened, and then what the tool said about it, if anything.
pub(crate) fn quoting(what: &str, said: &str) -> String {
    match excerpt(said) {
        said if said.is_empty() => what.to_owned(),
        said => format!("{what}: {said}"),
    }
}

/// Blots secrets out. Tools quote what they were given in their errors, keys and all.
pub fn redact<'a>(text: &str, secrets: impl IntoIterator<Item = &'a String>) -> String {
    let secrets = secrets.into_iter().filter(|secret| secret.len() >= SHORTEST_SECRET);
    secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
}

/// The innermost cause, which is the one that says what happened.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

/// A value as it is written in a URL, a header or a parameter: text bare, all else as JSON.
pub(crate) fn plain(value: &Value) -> std::borrow::Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Into::into)
}
