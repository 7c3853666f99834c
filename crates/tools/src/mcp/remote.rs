//! MCP over HTTP: a POST a message, answered by JSON or by a stream of events.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use remitrun_base::events::Events;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::rpc::{Fault, Incoming, Request};
use crate::Failure;
use crate::call::{MAX_REPLY_BYTES, too_large};
use crate::endpoint::{Endpoint, body, broken};

const SESSION_ID: &str = "mcp-session-id";

#[derive(Debug)]
pub(super) struct Remote {
    endpoint: Arc<Endpoint>,
    /// Where the first request ended up. Servers redirect `/mcp` to `/mcp/`, and a write would not follow.
    url: OnceLock<Url>,
    /// Given out in the handshake, by servers that keep state.
    session_id: OnceLock<HeaderValue>,
    expired: AtomicBool,
}

impl Remote {
    pub(super) fn new(endpoint: Arc<Endpoint>) -> Self {
        Self {
            endpoint,
            url: OnceLock::new(),
            session_id: OnceLock::new(),
            expired: AtomicBool::new(false),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        !self.expired.load(Ordering::Relaxed)
    }

    /// Sends a message that has no answer.
    pub(super) async fn tell(&self, message: &Value, revision: Option<&str>) -> Result<(), Fault> {
        self.send(self.post(message, revision, false)?, false).await.map(drop)
    }

    pub(super) async fn ask(
        &self,
        id: u64,
        message: &Value,
        request: &Request<'_>,
        revision: Option<&str>,
    ) -> Result<Value, Fault> {
        let write = request.write;
        let mut post = (self.post(message, revision, write)?)
            .header("mcp-method", request.method)
            .headers(request.headers.clone());
        if let Some(key) = request.idempotency_key {
            post = post.header("idempotency-key", key);
        }
        let response = self.send(post, write).await?;
        if let ("initialize", Some(given)) = (request.method, response.headers().get(SESSION_ID)) {
            let mut given = given.clone();
            given.set_sensitive(true);
            let _ = self.session_id.set(given);
        }
        let kind = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
        if kind.is_some_and(|kind| kind.starts_with(b"text/event-stream")) {
            return self.read_events(response, id, write, revision).await;
        }
        match Incoming::read(&body(response, write).await.map_err(Fault::Broken)?) {
            Incoming::Reply(to, reply) if to == Some(id) || reply.is_err() => reply,
            Incoming::PastLimit(why) => Err(Fault::Broken(Failure::lost(write, why))),
            _ => Err(Fault::Status(Failure::lost(write, "the server's reply is not MCP"))),
        }
    }

    fn post(
        &self,
        message: &Value,
        revision: Option<&str>,
        write: bool,
    ) -> Result<RequestBuilder, Fault> {
        let accepted = HeaderValue::from_static("application/json, text/event-stream");
        let mut headers = HeaderMap::from_iter([(ACCEPT, accepted)]);
        if let Some(id) = self.session_id.get() {
            headers.insert(SESSION_ID, id.clone());
        }
        let url = self.url.get().unwrap_or(self.endpoint.url()).clone();
        let post = self.endpoint.request(Method::POST, url, headers, write);
        let post = post.map_err(|error| Fault::Broken(error.into()))?.json(message);
        Ok(match revision {
            Some(revision) => post.header("mcp-protocol-version", revision),
            None => post,
        })
    }

    async fn send(&self, post: RequestBuilder, write: bool) -> Result<Response, Fault> {
        let response = post.send().await.map_err(|error| Fault::Broken(broken(error, write)))?;
        let status = response.status();
        if status.is_success() {
            self.url.get_or_init(|| response.url().clone());
            return Ok(response);
        }
        // The specification says 404 for a session that has ended. Many servers say 400.
        if matches!(status, StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST)
            && self.session_id.get().is_some()
        {
            self.expired.store(true, Ordering::Relaxed);
            if status == StatusCode::NOT_FOUND {
                return Err(Fault::Expired);
            }
        }
        let body = body(response, write).await.unwrap_or_default();
        Err(Fault::Status(self.endpoint.refusal(status, &body, write)))
    }

    async fn read_events(
        &self,
        mut response: Response,
        id: u64,
        write: bool,
        revision: Option<&str>,
    ) -> Result<Value, Fault> {
        let lost = |text: &str| Fault::Broken(Failure::lost(write, text));
        let mut events = Events::default();
        while let Some(chunk) =
            response.chunk().await.map_err(|e| Fault::Broken(broken(e, write)))?
        {
            for event in events.push(&chunk) {
                match Incoming::read(&event.data) {
                    Incoming::Reply(to, reply) if to == Some(id) => return reply,
                    // If the answer does not arrive, the server's own reply will say so.
                    Incoming::Respond(answer) => drop(self.tell(&answer, revision).await),
                    Incoming::PastLimit(why) => return Err(lost(&why)),
                    _ => {}
                }
            }
            if events.held_bytes() > MAX_REPLY_BYTES {
                return Err(lost(&too_large()));
            }
        }
        Err(lost("the MCP server closed the stream without a result"))
    }
}
