//! One turn of a script, as a file has it and as a reply.

use std::time::Duration;

use jiff::SignedDuration;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::{Arguments, Call, ModelError, Reply, Usage};

/// One turn of a script.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written")]
#[non_exhaustive]
pub struct Turn {
    /// What the model does.
    #[serde(flatten)]
    pub action: Move,
    /// What it consumes. Absent, it is nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// How long it takes.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "write_duration")]
    pub delay: Option<Duration>,
    /// The reply stops short, as at the token limit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
}

/// What the model does in a turn. The finishing moves hold the arguments of their tools.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Move {
    /// Calls tools.
    Calls(Vec<ScriptedCall>),
    /// Calls `answer`.
    Answer(Value),
    /// Calls `clarify`.
    Clarify(Value),
    /// Calls `decline`.
    Decline(Value),
    /// Calls `hand_off`.
    HandOff(Value),
    /// Says plain words.
    Text(String),
    /// Refuses, as a provider's filter does.
    Refusal(String),
    /// Gives no reply: the provider fails.
    Error(ScriptedError),
}

/// A call in a script.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ScriptedCall {
    /// The project's name for the tool.
    pub tool: String,
    /// The arguments. A string stands for text that is not JSON.
    #[serde(default = "no_arguments")]
    pub arguments: Value,
}

fn no_arguments() -> Value {
    json!({})
}

impl ScriptedCall {
    /// Makes a call.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self { tool: tool.into(), arguments }
    }
}

/// A provider's failure in a script. A file may give just the status, or just the words of a 400.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ScriptedError {
    /// The HTTP status.
    pub status: u16,
    /// The provider's code, such as `insufficient_quota`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// The provider's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// How long the provider says to wait. Absent, a retry follows at once.
    #[serde(
        skip_serializing_if = "Option::is_none",
        serialize_with = "write_duration",
        deserialize_with = "read_duration"
    )]
    pub retry_after: Option<Duration>,
}

impl Default for ScriptedError {
    fn default() -> Self {
        Self::new(400)
    }
}

impl ScriptedError {
    /// A failure with this status.
    pub fn new(status: u16) -> Self {
        Self { status, code: None, message: None, retry_after: None }
    }

    pub(crate) fn words(&self) -> &str {
        self.message.as_deref().unwrap_or("a scripted error")
    }

    pub(crate) fn to_model_error(&self) -> ModelError {
        let body = json!({ "code": self.code, "message": self.words() });
        let wait = Some(self.retry_after.unwrap_or_default());
        ModelError { wait, ..ModelError::from_status(self.status, &body, None) }
    }

    fn read(written: Value) -> Result<Self, String> {
        let members = match written {
            Value::Number(_) => json!({ "status": written }),
            Value::String(_) => json!({ "message": written }),
            members => members,
        };
        let error = Self::deserialize(members).map_err(|error| format!("in `error`: {error}"))?;
        if !(400..600).contains(&error.status) {
            return Err(format!("`{}` is not an error status, from 400 to 599", error.status));
        }
        Ok(error)
    }
}

impl Move {
    /// The finishing tool that this move calls, with its arguments.
    pub(crate) fn finish(&self) -> Option<(&'static str, &Value)> {
        match self {
            Self::Answer(arguments) => Some(("answer", arguments)),
            Self::Clarify(arguments) => Some(("clarify", arguments)),
            Self::Decline(arguments) => Some(("decline", arguments)),
            Self::HandOff(arguments) => Some(("hand_off", arguments)),
            Self::Calls(_) | Self::Text(_) | Self::Refusal(_) | Self::Error(_) => None,
        }
    }
}

impl Turn {
    /// A turn that takes no time and consumes nothing.
    pub fn new(action: Move) -> Self {
        Self { action, usage: None, delay: None, cut_off: false }
    }

    /// What a live model would have given. `index`, the turn's position, goes into its calls' ids.
    pub fn reply(&self, index: usize) -> Result<Reply, ModelError> {
        let call = |position: usize, tool: &str, arguments: &Value| {
            let arguments = match arguments {
                Value::String(text) => Arguments::Malformed(text.clone()),
                other => Arguments::Json(other.clone()),
            };
            Call::new(format!("call_{index}_{position}"), tool, arguments)
        };
        let usage = Some(self.usage.unwrap_or_default());
        let mut reply = Reply { usage, cut_off: self.cut_off, ..Reply::default() };
        match &self.action {
            Move::Error(error) => return Err(error.to_model_error()),
            Move::Text(text) => reply.text.clone_from(text),
            Move::Refusal(words) => reply.refusal = Some(words.clone()),
            Move::Calls(calls) => {
                let calls = calls.iter().enumerate();
                reply.calls = calls.map(|(at, one)| call(at, &one.tool, &one.arguments)).collect();
            }
            finishing => {
                reply.calls.extend(finishing.finish().map(|(tool, with)| call(0, tool, with)))
            }
        }
        Ok(reply)
    }
}

/// Records a reply. Words beside calls are left out, as is reasoning.
impl From<&Reply> for Turn {
    fn from(reply: &Reply) -> Self {
        let arguments = |call: &Call| match &call.arguments {
            Arguments::Json(value) => value.clone(),
            Arguments::Malformed(text) => text.as_str().into(),
        };
        let finish = |call: &Call| match (call.name.as_str(), call.arguments.object()) {
            ("answer", Some(_)) => Some(Move::Answer(arguments(call))),
            ("clarify", Some(_)) => Some(Move::Clarify(arguments(call))),
            ("decline", Some(_)) => Some(Move::Decline(arguments(call))),
            ("hand_off", Some(_)) => Some(Move::HandOff(arguments(call))),
            _ => None,
        };
        let action = match (&reply.refusal, reply.calls.as_slice()) {
            (Some(words), _) => Move::Refusal(words.clone()),
            (None, []) => Move::Text(reply.text.clone()),
            (None, [only]) if let Some(action) = finish(only) => action,
            (None, calls) => Move::Calls(
                calls.iter().map(|call| ScriptedCall::new(&call.name, arguments(call))).collect(),
            ),
        };
        Self { action, usage: reply.usage, delay: None, cut_off: reply.cut_off }
    }
}

const MOVES: [&str; 8] =
    ["calls", "answer", "clarify", "decline", "hand_off", "text", "refusal", "error"];

/// A turn before it is known to hold exactly one move.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a turn, such as `text: Hello.`")]
struct Written {
    calls: Option<Vec<ScriptedCall>>,
    answer: Option<Value>,
    clarify: Option<Value>,
    decline: Option<Value>,
    hand_off: Option<Value>,
    text: Option<String>,
    refusal: Option<String>,
    error: Option<Value>,
    usage: Option<Usage>,
    #[serde(deserialize_with = "read_duration")]
    delay: Option<Duration>,
    cut_off: bool,
}

impl TryFrom<Written> for Turn {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let in_full =
            |short: Value| if short.is_string() { json!({ "text": short }) } else { short };
        let moves: [_; MOVES.len()] = [
            written.calls.map(Move::Calls),
            written.answer.map(in_full).map(Move::Answer),
            written.clarify.map(in_full).map(Move::Clarify),
            written.decline.map(in_full).map(Move::Decline),
            written.hand_off.map(in_full).map(Move::HandOff),
            written.text.map(Move::Text),
            written.refusal.map(Move::Refusal),
            written.error.map(ScriptedError::read).transpose()?.map(Move::Error),
        ];
        let mut moves = moves.into_iter().flatten();
        let (Some(action), None) = (moves.next(), moves.next()) else {
            return Err(format!("a turn needs exactly one of `{}`", MOVES.join("`, `")));
        };
        Ok(Self { action, usage: written.usage, delay: written.delay, cut_off: written.cut_off })
    }
}

fn read_duration<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    let written = Value::deserialize(from)?;
    let text = written.as_str().map_or_else(|| written.to_string(), str::to_owned);
    let duration = text.parse::<SignedDuration>().ok().and_then(|signed| signed.try_into().ok());
    let wrong = || D::Error::custom(format!("`{text}` is not a duration such as `200ms` or `2s`"));
    duration.map(Some).ok_or_else(wrong)
}

fn write_duration<S: Serializer>(duration: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&format_args!("{}ms", duration.unwrap_or_default().as_millis()))
}
