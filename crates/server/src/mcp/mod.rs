//! An assistant as an MCP server. This file is the protocol, which both transports carry.
//!
//! The official `rmcp` crate is not used. By its source at 3.17.0, it would break these promises:
//!
//! - Any replica serves a client of the handshake revisions, and can still ask its person. `rmcp`
//!   either keeps sessions, in memory or in a store that we would have to write, or keeps none and
//!   refuses the client's answer to a question.
//! - Batches are answered, as revision 2025-03-26 requires. Its message type has no batch.
//! - A line that is not JSON gets an error. It drops such a line in silence.
//! - When standard input ends, a write that is under way is still settled and answered. It waits
//!   five seconds, and then cancels its handlers.
//! - A call needs no handshake first, and no `Accept` header. It refuses both, so released clients
//!   such as a shell script would stop working.

mod ask;
mod authorization;
mod call;
mod client;
mod form;
mod http;
mod rpc;
mod stdio;
mod tools;

use std::sync::Arc;

use remitrun_referee::{Contract, briefing};
use remitrun_runtime::{Error, Request, Runtime};
use serde_json::{Value, json};

pub(crate) use http::routes;

use crate::auth::Caller;
use crate::problem::Problem;
use client::{Client, Requests};
use rpc::{Asked, Fault};

/// What an MCP client is offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Offer {
    /// Each tool of the contract, for the client's own model.
    Tools,
    /// The same tools with `_` for each dot in their names, for a client that refuses dots.
    PlainTools,
    /// The whole assistant, as the one tool `ask`.
    Ask,
}

/// One assistant, served to one caller.
pub struct Mcp {
    runtime: Runtime,
    /// What every call's request starts from.
    request: Request,
    offer: Offer,
    /// None on standard input, where the command line says who calls.
    caller: Option<Caller>,
    /// Keeps a client's calls in the order in which they came.
    turn: tokio::sync::Mutex<()>,
}

impl Mcp {
    /// Serves the assistant that `request` names, to its actor and with its input.
    pub fn new(runtime: Runtime, request: Request, offer: Offer) -> Self {
        Self { runtime, request, offer, caller: None, turn: tokio::sync::Mutex::default() }
    }

    /// The reply to the requests of one line or body, of which there is at least one.
    async fn answer(&self, client: &Client, requests: Requests, is_batch: bool) -> Value {
        let mut replies = Vec::new();
        for request in requests {
            replies.push(match request {
                Ok(asked) => match self.result(client, &asked).await {
                    Ok(result) => json!({ "jsonrpc": "2.0", "id": asked.id, "result": result }),
                    Err(fault) => fault.reply(&asked.id),
                },
                Err(reply) => reply,
            });
        }
        if is_batch { Value::Array(replies) } else { replies.pop().unwrap_or_default() }
    }

    async fn result(&self, client: &Client, asked: &Asked) -> Result<Value, Fault> {
        match asked.revision() {
            Value::String(stated) if !rpc::revisions().contains(&stated.as_str()) => {
                return Err(Fault::revision(stated));
            }
            _ if asked.is_current() && !asked.capabilities().is_object() => {
                return Err(Fault::params("`_meta` must state the client's capabilities"));
            }
            Value::String(_) | Value::Null => {}
            _ => return Err(Fault::params("the protocol revision in `_meta` must be text")),
        }
        let is_discovery = asked.method == "server/discover";
        let mut result = match (asked.method.as_str(), asked.is_current()) {
            ("server/discover", _) => {
                self.introduce(json!({ "supportedVersions": rpc::revisions() }))
            }
            ("initialize", false) => {
                let mut known = rpc::HANDSHAKE.into_iter();
                let revision = known.find(|known| asked.params["protocolVersion"] == *known);
                let revision = revision.unwrap_or(rpc::HANDSHAKE[0]);
                self.introduce(json!({ "protocolVersion": revision, "serverInfo": self.info() }))
            }
            ("ping", false) => json!({}),
            ("tools/list", _) => self.list().await?,
            ("tools/call", _) => self.call(client, asked).await?,
            (other, _) => {
                let why = format!("there is no method `{other}`: only tools are served");
                return Err(Fault::new(rpc::METHOD_NOT_FOUND, why));
            }
        };
        if asked.is_current() || is_discovery {
            if result["resultType"].is_null() {
                result["resultType"] = json!("complete");
            }
            result["_meta"]["io.modelcontextprotocol/serverInfo"] = self.info();
            if asked.method != "tools/call" {
                // A reload may change the contract at any time.
                (result["ttlMs"], result["cacheScope"]) = (json!(0), json!("private"));
            }
        }
        Ok(result)
    }

    fn info(&self) -> Value {
        let title = &self.request.assistant;
        json!({ "name": "remit", "title": title, "version": env!("CARGO_PKG_VERSION") })
    }

    fn introduce(&self, mut result: Value) -> Value {
        result["capabilities"] = json!({ "tools": {} });
        let contract = self.runtime.project().assistant(&self.request.assistant);
        if let (Offer::Tools | Offer::PlainTools, Some(contract)) = (self.offer, contract) {
            result["instructions"] = json!(briefing::relayed_instructions(contract));
        }
        result
    }

    async fn list(&self) -> Result<Value, Fault> {
        let contract = self.contract().await?;
        Ok(match self.offer {
            Offer::Tools | Offer::PlainTools => json!({ "tools": self.tools(&contract) }),
            Offer::Ask => json!({ "tools": [ask::tool(&contract)] }),
        })
    }

    async fn contract(&self) -> Result<Arc<Contract>, Fault> {
        let name = &self.request.assistant;
        let contract = self.runtime.contract(name).await.map_err(|error| self.fault(error))?;
        contract.ok_or_else(|| Fault::params(format!("there is no assistant `{name}`")))
    }

    fn fault(&self, error: Error) -> Fault {
        match error {
            Error::NotFound => Fault::params(error),
            // Whoever started the process may see causes that name hosts and files.
            _ if self.caller.is_none() => Fault::new(rpc::INTERNAL_ERROR, error),
            _ => Fault::new(rpc::INTERNAL_ERROR, Problem::from(error).detail()),
        }
    }
}
