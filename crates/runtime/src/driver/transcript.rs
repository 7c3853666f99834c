//! A kept conversation as a transcript, so that another contract can be tried on it.

use jiff::Timestamp;
use remitrun_models::{Arguments, Message, NOTE, Reply, ToolResult};
use remitrun_referee::{Grant, Request};
use remitrun_store::Scope;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::history::MESSAGES;
use super::job::{Conversation, read_json};
use crate::{Error, Records};

/// How many of its latest grants a conversation keeps. They are saved again with each turn.
const MAX_GRANTS: usize = 100;

/// What an audit needs of a conversation's requests, and neither the messages nor the log hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Stated {
    roles: Vec<String>,
    input: Map<String, Value>,
    locale: Option<String>,
    now: Option<Timestamp>,
    grants: Vec<Grant>,
    /// Whether every request was.
    read_only: bool,
}

impl Stated {
    /// Takes in one more request.
    pub(super) fn after(earlier: Option<Self>, request: &Request, clock: Timestamp) -> Self {
        let (mut grants, read_only) =
            earlier.map_or((Vec::new(), true), |it| (it.grants, it.read_only));
        grants.extend_from_slice(&request.grants);
        Self {
            grants: grants.split_off(grants.len().saturating_sub(MAX_GRANTS)),
            read_only: read_only && request.read_only,
            roles: request.actor.roles.clone(),
            input: request.input.clone(),
            locale: request.locale.clone(),
            now: Some(request.now.unwrap_or(clock)),
        }
    }
}

impl Records {
    /// The turns of a conversation that have ended, as a line that an audit reads, while it is kept.
    #[doc(hidden)]
    pub async fn transcript(&self, scope: &Scope, name: &str) -> Result<Option<Value>, Error> {
        if name.starts_with(super::relay::RESERVED) {
            return Ok(None);
        }
        let Some(state) = self.store().conversation(scope, name).await?.state else {
            return Ok(None);
        };
        let Conversation { lists, dialogue, .. } = read_json(name, &state)?;
        let stored = lists.iter().find(|list| list.name == MESSAGES).map_or(0, |list| list.stored);
        let mut messages = Vec::new();
        for item in self.store().list_start(scope, name, MESSAGES, stored).await? {
            messages.push(read_json(name, &item)?);
        }
        // An earlier version saved them within the state.
        messages.extend_from_slice(dialogue.messages_from(0));

        let Stated { roles, input, locale, now, grants, read_only } =
            dialogue.stated.unwrap_or_default();
        Ok(Some(json!({
            "id": name,
            "assistant": scope.assistant,
            "actor": { "id": scope.actor, "roles": roles, "tenant": scope.tenant },
            "input": input,
            "grants": grants,
            "read_only": read_only,
            "locale": locale,
            "now": now,
            "system": dialogue.system,
            "messages": chat_messages(&messages),
        })))
    }
}

/// The messages in the form of Chat Completions. Remit's notes are left out: they are neither the
/// user's words nor a source, and another contract would have written others.
fn chat_messages(messages: &[Message]) -> Vec<Value> {
    let (mut written, mut ids) = (Vec::new(), Vec::new());
    for message in messages {
        match message {
            Message::User(words) if !words.starts_with(NOTE) => {
                written.push(json!({ "role": "user", "content": words }));
            }
            // No call of half a reply was judged.
            Message::Assistant(reply) if reply.cut_off => ids.clear(),
            Message::Assistant(reply) => {
                // A provider's ids may be empty or repeated.
                let place = written.len();
                ids = (0..reply.calls.len()).map(|at| format!("call_{place}_{at}")).collect();
                written.extend(chat_reply(reply, &ids));
            }
            Message::Results(results) => {
                written.extend(ids.drain(..).zip(results).map(|(id, it)| chat_result(&id, it)));
            }
            _ => {}
        }
    }
    written
}

fn chat_reply(reply: &Reply, ids: &[String]) -> Option<Value> {
    let mut message = json!({ "role": "assistant", "content": reply.text });
    if reply.calls.is_empty() {
        return (!reply.text.trim().is_empty()).then_some(message);
    }
    let calls = reply.calls.iter().zip(ids).map(|(call, id)| {
        let arguments = match &call.arguments {
            Arguments::Json(json) => json.to_string(),
            Arguments::Malformed(text) => text.clone(),
        };
        json!({ "id": id, "type": "function", "function": { "name": call.name, "arguments": arguments } })
    });
    message["tool_calls"] = calls.collect();
    Some(message)
}

/// A result as its tool gave it, without the ids of sources that the model was shown around it.
fn chat_result(id: &str, result: &ToolResult) -> Value {
    let mut message = json!({ "role": "tool", "tool_call_id": id, "content": result.content });
    let told: Value = serde_json::from_str(&result.content).unwrap_or_default();
    if result.is_error {
        message["is_error"] = true.into();
    } else if let Some(entries) = told["results"].as_array() {
        // A passage of a document has no `record`, and stands as it is.
        let records: Vec<_> = entries.iter().map(|it| it.get("record").unwrap_or(it)).collect();
        message["content"] = match records[..] {
            [record] if record.is_object() => record.to_string(),
            _ => json!(records).to_string(),
        }
        .into();
    }
    message
}
