//! One connection to a server, and the revision of the protocol that it speaks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::remote::Remote;
use super::rpc::{Fault, Request, notification};
use super::stdio::Stdio;
use crate::call::quoting;
use crate::endpoint::Endpoint;
use crate::{Command, Failure};

const CURRENT: &str = "2026-07-28";
const WITH_HANDSHAKE: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const UNSUPPORTED_VERSION: i64 = -32022;

/// An older server may ignore a method that it does not know.
const PROBE_TIME: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) enum Address {
    Command(Command),
    Url(Arc<Endpoint>),
}

impl Address {
    pub(super) fn time_limit(&self) -> Option<Duration> {
        match self {
            Self::Command(command) => command.time_limit(),
            Self::Url(_) => None,
        }
    }

    pub(super) fn redact(&self, failure: Failure) -> Failure {
        let redact = |text: &str| match self {
            Self::Command(command) => command.redact(text),
            Self::Url(endpoint) => endpoint.redact(text),
        };
        match failure {
            Failure::Failed(text) => Failure::Failed(redact(&text)),
            Failure::Unknown(text) => Failure::Unknown(redact(&text)),
        }
    }
}

#[derive(Debug)]
enum Transport {
    Stdio(Stdio),
    Remote(Remote),
}

#[derive(Debug)]
pub(super) struct Session {
    transport: Transport,
    /// None while the handshake is under way.
    revision: Option<&'static str>,
    next_id: AtomicU64,
}

impl Session {
    /// Connects, and finds out which revision the server speaks.
    pub(super) async fn open(address: &Address) -> Result<Self, Fault> {
        let mut session = Self::connect(address)?;
        let speaks_current = match address {
            Address::Url(_) => session.discover().await?,
            Address::Command(_) => {
                matches!(timeout(PROBE_TIME, session.discover()).await, Ok(Ok(true)))
            }
        };
        if speaks_current {
            return Ok(session);
        }
        // Some older servers exit at a request that comes before the handshake.
        if !session.is_open() {
            session = Self::connect(address)?;
        }
        match session.shake_hands().await {
            // A server that was slow to start has taken the probe after all.
            Err(fault @ Fault::Error { code: UNSUPPORTED_VERSION, .. }) => {
                if session.discover().await? { Ok(session) } else { Err(fault) }
            }
            shaken => shaken.map(|()| session),
        }
    }

    fn connect(address: &Address) -> Result<Self, Fault> {
        let transport = match address {
            Address::Command(command) => {
                Transport::Stdio(Stdio::start(command).map_err(|e| Fault::Broken(e.into()))?)
            }
            Address::Url(endpoint) => Transport::Remote(Remote::new(Arc::clone(endpoint))),
        };
        Ok(Self { transport, revision: None, next_id: AtomicU64::new(1) })
    }

    /// Whether the server speaks the current revision.
    async fn discover(&mut self) -> Result<bool, Fault> {
        self.revision = Some(CURRENT);
        match self.request(&Request::new("server/discover", json!({}))).await {
            Ok(found) => Ok(found["supportedVersions"]
                .as_array()
                .is_some_and(|v| v.contains(&CURRENT.into()))),
            Err(fault @ Fault::Broken(_)) => Err(fault),
            Err(_) => Ok(false),
        }
    }

    async fn shake_hands(&mut self) -> Result<(), Fault> {
        self.revision = None;
        let offer = json!({ "protocolVersion": WITH_HANDSHAKE[0], "capabilities": {}, "clientInfo": client() });
        let answer = self.request(&Request::new("initialize", offer)).await?;
        let chosen = answer["protocolVersion"].as_str().unwrap_or_default();
        let Some(revision) = WITH_HANDSHAKE.into_iter().find(|known| *known == chosen) else {
            let text = quoting("the MCP server speaks an unknown revision", chosen);
            return Err(Fault::Broken(Failure::Failed(text)));
        };
        self.revision = Some(revision);
        let done = notification("notifications/initialized", json!({}));
        match &self.transport {
            Transport::Stdio(stdio) => stdio.tell(&done),
            Transport::Remote(remote) => remote.tell(&done, self.revision).await?,
        }
        Ok(())
    }

    pub(super) fn is_open(&self) -> bool {
        match &self.transport {
            Transport::Stdio(stdio) => stdio.is_open(),
            Transport::Remote(remote) => remote.is_open(),
        }
    }

    /// Whether a call must repeat its tool's name, and marked arguments, as headers.
    pub(super) fn mirrors_arguments(&self) -> bool {
        self.revision == Some(CURRENT) && matches!(self.transport, Transport::Remote(_))
    }

    /// Sends a request once, and waits for its result.
    pub(super) async fn request(&self, request: &Request<'_>) -> Result<Value, Fault> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let mut message = json!({ "jsonrpc": "2.0", "id": id, "method": request.method, "params": request.params });
        if self.revision == Some(CURRENT) {
            let meta = &mut message["params"]["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = CURRENT.into();
            meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
            meta["io.modelcontextprotocol/clientInfo"] = client();
        }
        match &self.transport {
            Transport::Stdio(stdio) => stdio.ask(id, &message, request).await,
            Transport::Remote(remote) => remote.ask(id, &message, request, self.revision).await,
        }
    }
}

fn client() -> Value {
    json!({ "name": "remit", "version": env!("CARGO_PKG_VERSION") })
}
