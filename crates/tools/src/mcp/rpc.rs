//! JSON-RPC messages, as both transports carry them.

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::Failure;
use crate::call::{Effect, Unparsed, parse, quoting};

const METHOD_NOT_FOUND: i64 = -32601;
const INTERNAL_ERROR: i64 = -32603;

/// Codes by which some SDKs report a closed connection or a time-out further on.
const LOST_FURTHER_ON: [i64; 2] = [-32000, -32001];

pub(super) struct Request<'a> {
    pub(super) method: &'static str,
    pub(super) params: Value,
    pub(super) effect: Effect,
    pub(super) idempotency_key: Option<&'a str>,
    /// The parts of `params` that HTTP repeats as headers.
    pub(super) headers: HeaderMap,
}

impl Request<'_> {
    pub(super) fn new(method: &'static str, params: Value) -> Self {
        Self {
            method,
            params,
            effect: Effect::Read,
            idempotency_key: None,
            headers: HeaderMap::new(),
        }
    }
}

/// Why a request has no result.
#[derive(Debug)]
pub(super) enum Fault {
    /// The server answered with a JSON-RPC error.
    Error { code: i64, message: String },
    /// The server answered with an HTTP status alone.
    Status(Failure),
    /// The server no longer knows the session, and did not take the request.
    Expired,
    /// No answer came.
    Broken(Failure),
}

impl Fault {
    pub(super) fn into_failure(self, effect: Effect) -> Failure {
        match self {
            Self::Error { code, message } => {
                let text = quoting(&format!("the MCP server answered with error {code}"), &message);
                // These are JSON-RPC's 5xx: the server broke at some point of the call.
                let in_doubt = code == INTERNAL_ERROR || LOST_FURTHER_ON.contains(&code);
                if in_doubt { Failure::lost(effect, text) } else { Failure::Failed(text) }
            }
            Self::Expired => Failure::Failed("the session with the MCP server had ended".into()),
            Self::Status(failure) | Self::Broken(failure) => failure,
        }
    }
}

/// What a message from the server asks of the client.
pub(super) enum Incoming {
    /// The answer to the request with this id.
    Reply(Option<u64>, Result<Value, Fault>),
    /// The server's own request, and here is the answer to send.
    Respond(Value),
    /// It cannot be read, for this reason, so there is no telling whose answer it is.
    PastLimit(String),
    Nothing,
}

impl Incoming {
    pub(super) fn read(bytes: &[u8]) -> Self {
        let mut message = match parse(bytes) {
            Ok(Value::Object(message)) => message,
            Err(Unparsed::PastLimit(why)) => return Self::PastLimit(why),
            _ => return Self::Nothing,
        };
        let id = message.remove("id").unwrap_or_default();
        if let Some(method) = message.get("method") {
            // Sampling, roots and elicitation would let a server reach past its tools.
            let refusal = json!({ "code": METHOD_NOT_FOUND, "message": "method not found" });
            return match id {
                Value::Null => Self::Nothing,
                id if method == "ping" => {
                    Self::Respond(json!({ "jsonrpc": "2.0", "id": id, "result": {} }))
                }
                id => Self::Respond(json!({ "jsonrpc": "2.0", "id": id, "error": refusal })),
            };
        }
        if let Some((error, code)) =
            message.get("error").and_then(|e| Some((e, e["code"].as_i64()?)))
        {
            let message = error["message"].as_str().unwrap_or_default().to_owned();
            return Self::Reply(id.as_u64(), Err(Fault::Error { code, message }));
        }
        message
            .remove("result")
            .map_or(Self::Nothing, |result| Self::Reply(id.as_u64(), Ok(result)))
    }
}

pub(super) fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}
