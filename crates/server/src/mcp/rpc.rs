//! JSON-RPC messages, and the revisions of the protocol that they may follow.

use std::fmt::Display;

use remitrun_project::files;
use serde_json::{Map, Value, json};

/// It has no handshake: each request states its revision and what its client can do.
pub(super) const CURRENT: &str = "2026-07-28";
/// Newest first.
pub(super) const HANDSHAKE: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

pub(super) const PARSE_ERROR: i64 = -32700;
pub(super) const INVALID_REQUEST: i64 = -32600;
pub(super) const METHOD_NOT_FOUND: i64 = -32601;
pub(super) const INVALID_PARAMS: i64 = -32602;
pub(super) const INTERNAL_ERROR: i64 = -32603;
pub(super) const HEADER_MISMATCH: i64 = -32020;
pub(super) const UNSUPPORTED_REVISION: i64 = -32022;

const MAX_BATCH: usize = 64;

/// A JSON-RPC error.
#[derive(Debug)]
pub(super) struct Fault {
    code: i64,
    message: String,
    data: Option<Value>,
}

impl Fault {
    pub(super) fn new(code: i64, message: impl Display) -> Self {
        Self { code, message: message.to_string(), data: None }
    }

    pub(super) fn params(message: impl Display) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub(super) fn revision(requested: &str) -> Self {
        let message = format!("the protocol revision `{requested}` is not supported");
        Self::new(UNSUPPORTED_REVISION, message)
            .data(json!({ "supported": revisions(), "requested": requested }))
    }

    pub(super) fn data(self, data: Value) -> Self {
        Self { data: Some(data), ..self }
    }

    /// The reply to the request with this id, which is null if it is not known.
    pub(super) fn reply(self, id: &Value) -> Value {
        let mut error = json!({ "code": self.code, "message": self.message });
        if let Some(data) = self.data {
            error["data"] = data;
        }
        json!({ "jsonrpc": "2.0", "id": id, "error": error })
    }
}

pub(super) fn revisions() -> Vec<&'static str> {
    [CURRENT].into_iter().chain(HANDSHAKE).collect()
}

/// A message that must be answered.
#[derive(Debug)]
pub(super) struct Asked {
    pub(super) id: Value,
    pub(super) method: String,
    pub(super) params: Value,
}

impl Asked {
    /// A member of `_meta`, or null.
    pub(super) fn meta(&self, key: &str) -> &Value {
        &self.params["_meta"][key]
    }

    /// The revision that it states, or null if it follows a handshake.
    pub(super) fn revision(&self) -> &Value {
        self.meta("io.modelcontextprotocol/protocolVersion")
    }

    pub(super) fn is_current(&self) -> bool {
        self.revision() == CURRENT
    }

    pub(super) fn capabilities(&self) -> &Value {
        self.meta("io.modelcontextprotocol/clientCapabilities")
    }
}

pub(super) enum Message {
    Request(Asked),
    Notification {
        method: String,
        params: Value,
    },
    /// The client's reply to a request of ours. After an error, the result is null.
    Reply {
        id: Value,
        result: Value,
    },
}

impl Message {
    /// The message, or the reply that says why it is none.
    pub(super) fn read(json: Value) -> Result<Self, Value> {
        let mut members = if let Value::Object(members) = json { members } else { Map::new() };
        let is_reply = members.contains_key("result") || members.contains_key("error");
        let has_id = members.contains_key("id");
        let mut take = |name| members.remove(name).unwrap_or_default();
        let id = Some(take("id")).filter(|id| id.is_string() || id.is_number()).unwrap_or_default();
        let invalid = |why| Err(Fault::new(INVALID_REQUEST, why).reply(&id));
        if take("jsonrpc") != "2.0" {
            return invalid("a message must be an object whose `jsonrpc` is `2.0`");
        }
        match (take("method"), take("params")) {
            (Value::String(_), _) if has_id && id.is_null() => {
                invalid("`id` must be text or a number")
            }
            (Value::String(method), params @ (Value::Object(_) | Value::Null)) if has_id => {
                Ok(Self::Request(Asked { id, method, params }))
            }
            (Value::String(_), _) if has_id => invalid("`params` must be an object"),
            (Value::String(method), params) => Ok(Self::Notification { method, params }),
            (Value::Null, _) if is_reply => Ok(Self::Reply { id, result: take("result") }),
            _ => invalid("a message needs a `method`, a `result` or an `error`"),
        }
    }
}

/// The messages of a line or a body, and whether they came as a batch.
pub(super) fn parse(bytes: &[u8]) -> Result<(Vec<Value>, bool), Fault> {
    match files::parse_json(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)) {
        Ok(Value::Array(batch)) if (1..=MAX_BATCH).contains(&batch.len()) => Ok((batch, true)),
        Ok(Value::Array(_)) => {
            Err(Fault::new(INVALID_REQUEST, format!("a batch has 1 to {MAX_BATCH} messages")))
        }
        Ok(message) => Ok((vec![message], false)),
        Err(error) => Err(Fault::new(PARSE_ERROR, format!("the message is not JSON: {error}"))),
    }
}
