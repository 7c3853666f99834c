//! Another agent's conversation, as its application records it.

use regex::Regex;
use remitrun_base::recorded::Message;
use remitrun_base::spelling::misspelt;
use remitrun_models::recorded::{self, MessageError};
use remitrun_project::files::parse_json;
use remitrun_referee::transcript::{self, Transcript, TranscriptError};
use remitrun_referee::{Actor, Request};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The messages of another agent, with who asked and what the host supplied.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conversation {
    /// Its id, or null.
    pub id: Value,
    /// The actor, input, grants, locale and time that it states.
    pub request: Request,
    /// The agent's own tools for giving a final answer.
    pub final_tools: Vec<String>,
    /// The definitions of the tools that the model was offered, or null.
    #[doc(hidden)]
    pub tools: Value,
    /// The members that the referee has no use for, such as `model`.
    #[doc(hidden)]
    pub others: Value,
    messages: Vec<Message>,
}

/// Why a conversation cannot be judged. It is for display only.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ConversationError(Cause);

#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("it is not JSON: {0}")]
    NotJson(String),
    #[error("it is a list of conversations; `jq -c '.[]'` gives one a line")]
    Several,
    #[error("a conversation is a JSON object with `messages`")]
    NotAnObject,
    #[error("there is no list `messages`")]
    NoMessages,
    #[error(transparent)]
    Message(MessageError),
    #[error("`{0}` is wrong: {1}")]
    Wrong(&'static str, serde_json::Error),
    #[error("`{0:.64}` is unknown; did you mean `{1}`?")]
    Misspelt(String, &'static str),
    #[error("there is `{0:.64}` but no `id`")]
    NoActorId(String),
    #[error("in `actor`, {0}")]
    InActor(Box<Cause>),
    #[error("`id` has more than {0} bytes, or a NUL")]
    BadId(usize),
    #[error("unknown assistant `{0:.64}`")]
    UnknownAssistant(String),
    #[error(transparent)]
    Transcript(TranscriptError),
}

impl Cause {
    pub(super) fn into_error(self) -> ConversationError {
        ConversationError(self)
    }
}

#[doc(hidden)]
impl From<TranscriptError> for ConversationError {
    fn from(error: TranscriptError) -> Self {
        Self(Cause::Transcript(error))
    }
}

impl Conversation {
    /// Reads one line of a file of transcripts.
    pub fn from_line(line: &str) -> Result<Self, ConversationError> {
        let value = parse_json(line.as_bytes());
        Self::from_json(value.map_err(|cause| Cause::NotJson(cause).into_error())?)
    }

    /// Reads `{ id, messages, actor, input, grants }`, or a bare list of messages. Members that
    /// Remit does not know are ignored, but a message that it cannot read is an error.
    pub fn from_json(value: Value) -> Result<Self, ConversationError> {
        Self::read(value).map_err(ConversationError)
    }

    fn read(value: Value) -> Result<Self, Cause> {
        let mut members = match value {
            Value::Object(members) => members,
            Value::Array(items) if items.iter().any(|item| item["messages"].is_array()) => {
                return Err(Cause::Several);
            }
            Value::Array(_) => Map::from_iter([("messages".to_owned(), value)]),
            _ => return Err(Cause::NotAnObject),
        };
        let given = match members.remove("messages") {
            Some(Value::Array(messages)) => messages,
            _ => recorded::saved_run(&members).ok_or(Cause::NoMessages)?,
        };
        let outside = ["system", "instructions"].map(|name| members.get(name));
        let mut messages: Vec<_> =
            outside.into_iter().flatten().filter_map(recorded::instructions).collect();
        messages.extend(recorded::read(&given).map_err(Cause::Message)?);

        let mut request = Request::default();
        request.actor = actor(members.remove("actor").unwrap_or_default())
            .map_err(|cause| Cause::InActor(cause.into()))?;
        request.input = take(&mut members, "input")?;
        request.grants = take(&mut members, "grants")?;
        request.read_only = take(&mut members, "read_only")?;
        // If it were ignored, the writes that it is meant to rule out would be allowed.
        check_spelling(&members, &["read_only"])?;
        request.locale = take(&mut members, "locale")?;
        request.now = take(&mut members, "now")?;
        Ok(Self {
            id: members.remove("id").unwrap_or_default(),
            final_tools: take(&mut members, "final_tools")?,
            tools: members.remove("tools").unwrap_or_default(),
            others: members.into(),
            request,
            messages,
        })
    }

    /// The conversation as the referee takes it. A result that matches one of `failures` failed.
    #[doc(hidden)]
    pub fn into_transcript(self, failures: &[Regex]) -> Transcript {
        Transcript {
            id: Some(recorded::id_text(&self.id)).filter(|id| !id.is_empty()),
            entries: transcript::entries(self.messages, &self.final_tools, failures),
            request: self.request,
            final_tools: self.final_tools,
        }
    }
}

/// An application's own record of its user: the id may be a number, and other members are ignored.
fn actor(value: Value) -> Result<Actor, Cause> {
    let mut members = match value {
        Value::Object(members) => members,
        id => Map::from_iter([("id".to_owned(), id)]),
    };
    for name in ["id", "tenant"] {
        if let Some(number) = members.get_mut(name).filter(|it| it.is_number() && !it.is_f64()) {
            *number = number.to_string().into();
        }
    }
    let mut actor = Actor::default();
    actor.id = take(&mut members, "id")?;
    actor.roles = take(&mut members, "roles")?;
    actor.tenant = take(&mut members, "tenant")?;
    check_spelling(&members, &["id", "roles", "tenant"])?;
    match members.keys().next() {
        Some(name) if actor.id.is_none() => Err(Cause::NoActorId(name.clone())),
        _ => Ok(actor),
    }
}

/// Refuses a member that is about to be ignored, if it is nearly a known one.
fn check_spelling(left: &Map<String, Value>, known: &[&'static str]) -> Result<(), Cause> {
    match left.keys().find_map(|name| Some((name, misspelt(name, known.iter().copied())?))) {
        Some((name, meant)) => Err(Cause::Misspelt(name.clone(), meant)),
        None => Ok(()),
    }
}

fn take<T: DeserializeOwned + Default>(
    members: &mut Map<String, Value>,
    name: &'static str,
) -> Result<T, Cause> {
    match members.remove(name) {
        None | Some(Value::Null) => Ok(T::default()),
        Some(value) => serde_json::from_value(value).map_err(|error| Cause::Wrong(name, error)),
    }
}
