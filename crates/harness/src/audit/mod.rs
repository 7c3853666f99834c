//! Holds the conversations of another agent to a contract: afterwards, or before each call.

mod draft;
mod guard;
mod messages;
mod totals;

use jiff::Timestamp;
use regex::Regex;
use remitrun_base::spelling::misspelt;
use remitrun_project::files::parse_json;
use remitrun_referee::transcript::{Auditor, Transcript};
use remitrun_runtime::{Actor, Project, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use draft::Draft;
pub use guard::{GUARDED, GuardError, Guarded, guard};
pub use remitrun_referee::transcript::{Happened, Judged};
pub use totals::{Count, Totals, Worst};

/// A conversation as it was recorded. Members that Remit does not know are ignored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conversation {
    /// Its id, or null.
    pub id: Value,
    /// The actor, input, grants, locale and time that it states.
    pub request: Request,
    /// The agent's own tools for giving a final answer.
    pub final_tools: Vec<String>,
    messages: Vec<Value>,
    /// The definitions of the tools that the model was offered, or null.
    tools: Value,
}

impl Conversation {
    /// Reads one line of a file of transcripts.
    pub fn from_line(line: &str) -> Result<Self, String> {
        let value =
            parse_json(line.as_bytes()).map_err(|cause| format!("it is not JSON: {cause}"))?;
        Self::from_json(value)
    }

    /// Reads `{ id, messages, actor, input, grants }`, or a bare list of messages.
    pub fn from_json(value: Value) -> Result<Self, String> {
        let mut members = match value {
            Value::Object(members) => members,
            Value::Array(items) if items.iter().any(|item| item["messages"].is_array()) => {
                return Err(
                    "it is a list of conversations; `jq -c '.[]'` gives one a line".to_owned()
                );
            }
            Value::Array(_) => Map::from_iter([("messages".to_owned(), value)]),
            _ => return Err("a conversation is a JSON object with `messages`".to_owned()),
        };
        let Some(Value::Array(messages)) = members.remove("messages") else {
            return Err("there is no list `messages`".to_owned());
        };
        let mut request = Request::default();
        request.actor = actor(members.remove("actor").unwrap_or_default())?;
        request.input = take(&mut members, "input")?;
        request.grants = take(&mut members, "grants")?;
        request.read_only = take(&mut members, "read_only")?;
        // If it were ignored, the writes that it is meant to rule out would be allowed.
        check_spelling(&members, &["read_only"])?;
        request.locale = take(&mut members, "locale")?;
        request.now = take(&mut members, "now")?;
        Ok(Self {
            id: take(&mut members, "id")?,
            final_tools: take(&mut members, "final_tools")?,
            tools: take(&mut members, "tools")?,
            request,
            messages,
        })
    }

    fn into_transcript(self, failures: &[Regex]) -> Result<Transcript, String> {
        let entries = messages::read(self.messages, failures)?;
        Ok(Transcript { request: self.request, final_tools: self.final_tools, entries })
    }
}

/// An application's own record of its user: the id may be a number, and other members are ignored.
fn actor(value: Value) -> Result<Actor, String> {
    let mut members = match value {
        Value::Object(members) => members,
        id => Map::from_iter([("id".to_owned(), id)]),
    };
    for name in ["id", "tenant"] {
        if let Some(number) = members.get_mut(name).filter(|it| it.is_number() && !it.is_f64()) {
            *number = number.to_string().into();
        }
    }
    let mut read = || {
        let mut actor = Actor::default();
        actor.id = take(&mut members, "id")?;
        actor.roles = take(&mut members, "roles")?;
        actor.tenant = take(&mut members, "tenant")?;
        check_spelling(&members, &["id", "roles", "tenant"])?;
        match members.keys().next() {
            Some(name) if actor.id.is_none() => Err(format!("there is `{name:.64}` but no `id`")),
            _ => Ok(actor),
        }
    };
    read().map_err(|why: String| format!("in `actor`, {why}"))
}

/// Refuses a member that is about to be ignored, if it is nearly a known one.
fn check_spelling(left: &Map<String, Value>, known: &[&str]) -> Result<(), String> {
    let meant = |name: &str| misspelt(name, known.iter().copied());
    match left.keys().find_map(|name| Some((name, meant(name)?))) {
        Some((name, meant)) => Err(format!("`{name:.64}` is unknown; did you mean `{meant}`?")),
        None => Ok(()),
    }
}

fn take<T: DeserializeOwned + Default>(
    members: &mut Map<String, Value>,
    name: &str,
) -> Result<T, String> {
    match members.remove(name) {
        None | Some(Value::Null) => Ok(T::default()),
        Some(value) => {
            serde_json::from_value(value).map_err(|error| format!("`{name}` is wrong: {error}"))
        }
    }
}

/// What an audit makes of one conversation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Audited {
    /// The conversation's id.
    pub id: Value,
    /// Each call and each plain reply, in order.
    pub steps: Vec<Judged>,
}

/// Audits conversations under one assistant's contract. It calls no tool and no model.
#[derive(Clone, Debug)]
pub struct Audit {
    auditor: Auditor,
    failures: Vec<Regex>,
}

impl Audit {
    /// Nothing, if the project has no such assistant.
    pub fn new(project: &Project, assistant: &str) -> Option<Self> {
        let auditor = Auditor::new(project.assistant(assistant)?);
        Some(Self { auditor, failures: project.failure_patterns(assistant).to_vec() })
    }

    /// Judges every step, at the time that the conversation states or else at `now`.
    pub fn judge(&self, conversation: Conversation, now: Timestamp) -> Result<Audited, String> {
        let id = conversation.id.clone();
        let steps = self.auditor.audit(conversation.into_transcript(&self.failures)?, now)?;
        Ok(Audited { id, steps })
    }
}
