//! MCP over HTTP: a POST a message, answered by JSON or by a stream of events.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use remitrun_base::events::Events;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::rpc::{Fault, Incoming, Request};
use crate::call::{Effect, MAX_REPLY_BYTES, too_large};
use crate::endpoint::{Endpoint, body, broken};
use crate::{Error, Failure};

const SESSION_ID: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";

/// The wait before a stream is resumed, if the server names none. The official SDKs use the same.
const USUAL_RETRY: Duration = Duration::from_secs(1);
/// Keeps a server that says `retry: 0` from being asked without a pause.
const SHORTEST_RETRY: Duration = Duration::from_millis(10);
/// How many tries to resume a stream may fail in a row.
const MAX_FAILED_RESUMPTIONS: usize = 5;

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
        self.send(self.post(message, revision, Effect::Read)?, Effect::Read).await.map(drop)
    }

    pub(super) async fn ask(
        &self,
        id: u64,
        message: &Value,
        request: &Request<'_>,
        revision: Option<&str>,
    ) -> Result<Value, Fault> {
        let effect = request.effect;
        let mut post = (self.post(message, revision, effect)?)
            .header("mcp-method", request.method)
            .headers(request.headers.clone());
        if let Some(key) = request.idempotency_key {
            post = post.header("idempotency-key", key);
        }
        let response = self.send(post, effect).await?;
        if let ("initialize", Some(given)) = (request.method, response.headers().get(SESSION_ID)) {
            let mut given = given.clone();
            given.set_sensitive(true);
            let _ = self.session_id.set(given);
        }
        if is_event_stream(&response) {
            return self.follow(response, id, effect, revision).await;
        }
        match Incoming::read(&body(response, effect).await.map_err(Fault::Broken)?) {
            Incoming::Reply(to, reply) if to == Some(id) || reply.is_err() => reply,
            Incoming::PastLimit(why) => Err(Fault::Broken(Failure::lost(effect, why))),
            _ => Err(Fault::Status(Failure::lost(effect, "the server's reply is not MCP"))),
        }
    }

    fn post(
        &self,
        message: &Value,
        revision: Option<&str>,
        effect: Effect,
    ) -> Result<RequestBuilder, Fault> {
        let post =
            self.start(Method::POST, "application/json, text/event-stream", revision, effect);
        Ok(post.map_err(|error| Fault::Broken(error.into()))?.json(message))
    }

    /// Starts a request with the headers that every message of the session carries.
    fn start(
        &self,
        method: Method,
        accepted: &'static str,
        revision: Option<&str>,
        effect: Effect,
    ) -> Result<RequestBuilder, Error> {
        let mut headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(accepted))]);
        if let Some(id) = self.session_id.get() {
            headers.insert(SESSION_ID, id.clone());
        }
        let url = self.url.get().unwrap_or(self.endpoint.url()).clone();
        let request = self.endpoint.request(method, url, headers, effect)?;
        Ok(match revision {
            Some(revision) => request.header("mcp-protocol-version", revision),
            None => request,
        })
    }

    async fn send(&self, post: RequestBuilder, effect: Effect) -> Result<Response, Fault> {
        let response = post.send().await.map_err(|error| Fault::Broken(broken(error, effect)))?;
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
        let body = body(response, effect).await.unwrap_or_default();
        Err(Fault::Status(self.endpoint.refusal(status, &body, effect)))
    }

    /// Reads events until the reply to the request `id` comes.
    ///
    /// A server that gives its events ids may close the stream at any time, and goes on with it when
    /// it is asked by GET. The caller's deadline ends the wait.
    async fn follow(
        &self,
        mut response: Response,
        id: u64,
        effect: Effect,
        revision: Option<&str>,
    ) -> Result<Value, Fault> {
        // The server has taken the request, so from here on no failure shows that it had no effect.
        let lost = |text: &str| Fault::Broken(Failure::lost(effect, text));
        let (mut last_id, mut retry) = (None, USUAL_RETRY);
        loop {
            let mut events = Events::default();
            let cause = loop {
                let chunk = match response.chunk().await {
                    Ok(Some(chunk)) => chunk,
                    Ok(None) => break "the MCP server closed the stream without a result".into(),
                    Err(error) => break broken(error, effect).to_string(),
                };
                for event in events.push(&chunk) {
                    match Incoming::read(&event.data) {
                        Incoming::Reply(to, reply) if to == Some(id) => return reply,
                        // If our answer does not arrive, the server's own reply will say so.
                        Incoming::Respond(answer) => drop(self.tell(&answer, revision).await),
                        Incoming::PastLimit(why) => return Err(lost(&why)),
                        _ => {}
                    }
                }
                if events.held_bytes() > MAX_REPLY_BYTES {
                    return Err(lost(&too_large()));
                }
            };
            last_id = events.last_id().map(str::to_owned).or(last_id);
            retry = events.retry().unwrap_or(retry).max(SHORTEST_RETRY);
            let Some(after) = &last_id else { return Err(lost(&cause)) };
            response = (self.resume(after, retry, revision, effect).await)
                .map_err(|why| lost(&format!("{cause}, and it could not be resumed: {why}")))?;
        }
    }

    /// Asks for the events that follow the one with the id `after`, waiting `retry` before each try.
    async fn resume(
        &self,
        after: &str,
        retry: Duration,
        revision: Option<&str>,
        effect: Effect,
    ) -> Result<Response, Failure> {
        let mut tries = 0;
        loop {
            tokio::time::sleep(retry).await;
            tries += 1;
            let get = self.start(Method::GET, EVENT_STREAM, revision, effect)?;
            let failure = match get.header("last-event-id", after).send().await {
                Ok(response) if response.status().is_success() && is_event_stream(&response) => {
                    return Ok(response);
                }
                Ok(response) => {
                    let status = response.status();
                    if status == StatusCode::NOT_FOUND && self.session_id.get().is_some() {
                        self.expired.store(true, Ordering::Relaxed);
                    }
                    let refusal = self.endpoint.refusal(status, &[], effect);
                    if !may_pass(status) {
                        return Err(refusal);
                    }
                    refusal
                }
                Err(error) => broken(error, effect),
            };
            if tries == MAX_FAILED_RESUMPTIONS {
                return Err(failure);
            }
        }
    }
}

fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM))
}

/// Whether another try may succeed. A 409 comes while the server still holds the broken stream.
fn may_pass(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status.as_u16(), 408 | 409 | 429)
}
