//! The `mcp` back end: a client for the current revision and for those with a handshake.
//!
//! The specification tells a client to send a request again if its reply was lost. That can repeat a
//! write, so this client never does. It only resumes a stream that the server offers to resume.

mod content;
mod headers;
mod remote;
mod rpc;
mod session;
mod stdio;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use remitrun_base::spelling::nearest;
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::{Instant, timeout, timeout_at};

use crate::call::{Effect, TIMED_OUT, excerpt};
use crate::endpoint::Endpoint;
use crate::{Call, Command, Error, Failure};
use rpc::{Fault, Request};
use session::{Address, Session};

const LISTING_TIME: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 10_000;

/// An MCP server. Clones share one connection, which is made on first use and again once lost.
#[derive(Debug, Clone)]
pub struct McpServer(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    address: Address,
    session: Mutex<Option<Arc<Session>>>,
    /// Listed once, so that nothing the server says later changes a tool.
    tools: OnceCell<HashMap<String, McpTool>>,
}

/// What a server says of one of its tools.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct McpTool {
    /// The server's name for it.
    pub name: String,
    /// What it does, in the server's words.
    pub description: Option<String>,
    /// The JSON Schema of its arguments.
    pub input_schema: Value,
}

impl McpServer {
    /// A server that is started as a child process, and spoken to on its standard input.
    pub fn command(command: Command) -> Self {
        Self::new(Address::Command(command))
    }

    /// A server that is reached over HTTP. The values of `headers` are treated as secrets.
    pub fn url(url: &str, headers: &[(String, String)]) -> Result<Self, Error> {
        let mut endpoint = Endpoint::new(url)?;
        for (name, value) in headers {
            endpoint.add_header(name, value)?;
        }
        Ok(Self::new(Address::Url(Arc::new(endpoint))))
    }

    fn new(address: Address) -> Self {
        Self(Arc::new(Shared { address, session: Mutex::default(), tools: OnceCell::new() }))
    }

    /// The description and the arguments of one tool.
    pub async fn describe(&self, tool: &str) -> Result<McpTool, Error> {
        let listed = timeout(LISTING_TIME, self.tools()).await;
        let tools = (listed.unwrap_or_else(|_| Err(Failure::Failed(TIMED_OUT.to_owned()))))
            .map_err(|cause| Error::new(format!("cannot list the MCP server's tools: {cause}")))?;
        tools.get(tool).cloned().ok_or_else(|| {
            let error = Error::new(format!("the MCP server has no tool `{tool}`"));
            match nearest(tool, tools.keys()) {
                Some(nearest) => error.with_help(format!("the nearest is `{}`", excerpt(nearest))),
                None => error,
            }
        })
    }

    /// Calls one tool. A result marked `isError` is a failure.
    pub async fn call(&self, tool: &str, call: Call<'_>) -> Result<Value, Failure> {
        let deadline = Instant::now() + call.time_limit(self.0.address.time_limit());
        let late = "the MCP server could not be reached within the time limit";
        let ready = timeout_at(deadline, self.prepare(tool, call)).await;
        let (session, request) = ready.map_err(|_| Failure::Failed(late.to_owned()))??;
        let reply = timeout_at(deadline, self.send(&session, &request)).await;
        let result = reply.map_err(|_| Failure::lost(call.effect(), TIMED_OUT))??;
        content::outcome(result, call.effect()).map_err(|failure| self.0.address.redact(failure))
    }

    /// All that comes before the call is sent, and so leaves no doubt if it fails.
    async fn prepare<'a>(
        &self,
        tool: &str,
        call: Call<'a>,
    ) -> Result<(Arc<Session>, Request<'a>), Failure> {
        let params = json!({ "name": tool, "arguments": call.arguments });
        let mut request = Request::new("tools/call", params);
        request.effect = call.effect();
        request.idempotency_key = call.idempotency_key;
        if let Some(key) = call.idempotency_key {
            request.params["_meta"] = json!({ "remit/idempotencyKey": key });
        }
        let session = self.session().await?;
        if session.mirrors_arguments() {
            let schema = self.tools().await?.get(tool).map(|tool| &tool.input_schema);
            request.headers = headers::of_call(tool, schema, &request.params["arguments"]);
        }
        Ok((session, request))
    }

    async fn send(&self, session: &Session, request: &Request<'_>) -> Result<Value, Failure> {
        let reply = match session.request(request).await {
            Err(Fault::Expired) if request.effect == Effect::Read => {
                self.session().await?.request(request).await
            }
            reply => reply,
        };
        reply.map_err(|fault| self.0.address.redact(fault.into_failure(request.effect)))
    }

    async fn session(&self) -> Result<Arc<Session>, Failure> {
        let mut current = self.0.session.lock().await;
        if let Some(session) = current.as_ref().filter(|session| session.is_open()) {
            return Ok(Arc::clone(session));
        }
        let session = (Box::pin(Session::open(&self.0.address)).await)
            .map_err(|fault| self.0.address.redact(fault.into_failure(Effect::Read)))?;
        Ok(Arc::clone(current.insert(Arc::new(session))))
    }

    async fn tools(&self) -> Result<&HashMap<String, McpTool>, Failure> {
        self.0.tools.get_or_try_init(|| Box::pin(self.list())).await
    }

    async fn list(&self) -> Result<HashMap<String, McpTool>, Failure> {
        let mut tools = HashMap::new();
        let mut cursors = HashSet::new();
        let mut request = Request::new("tools/list", json!({}));
        while cursors.len() < MAX_PAGES && tools.len() <= MAX_TOOLS {
            let page = self.send(&*self.session().await?, &request).await?;
            let Some(listed) = page["tools"].as_array() else {
                return Err(Failure::Failed("its reply holds no list of tools".to_owned()));
            };
            tools.extend(listed.iter().filter_map(listed_tool).map(|t| (t.name.clone(), t)));
            // The empty string is a cursor like any other.
            let Some(cursor) = page["nextCursor"].as_str() else { return Ok(tools) };
            if !cursors.insert(cursor.to_owned()) {
                return Err(Failure::Failed("its list of tools repeats a cursor".to_owned()));
            }
            request.params["cursor"] = cursor.into();
        }
        Err(Failure::Failed(format!("it lists more than {MAX_TOOLS} tools or {MAX_PAGES} pages")))
    }
}

fn listed_tool(tool: &Value) -> Option<McpTool> {
    Some(McpTool {
        name: tool["name"].as_str()?.to_owned(),
        description: tool["description"].as_str().map(str::to_owned),
        input_schema: tool.get("inputSchema").cloned().unwrap_or(json!({ "type": "object" })),
    })
}
