//! The response to the agent. It begins as late as it can, so that an error can still have its status.

use remitrun_models::Api;
use remitrun_models::proxy::{Refusal, error_event};
use tokio::sync::{mpsc, oneshot};

use super::Failure;

/// The response to a [`super::ProxyRequest`].
#[derive(Debug)]
pub struct ProxyResponse {
    /// The HTTP status.
    pub status: u16,
    /// The headers, with `content-type` and `remit-run`.
    pub headers: Vec<(&'static str, String)>,
    /// The body, or its start.
    pub body: Vec<u8>,
    /// The rest of a stream that has begun before its end was judged.
    pub rest: Option<mpsc::UnboundedReceiver<Vec<u8>>>,
}

pub(super) struct Client {
    api: Api,
    run: String,
    /// Whether the client has asked for a stream.
    pub(super) streams: bool,
    /// The provider's headers that may be passed back.
    pub(super) headers: Vec<(&'static str, String)>,
    respond: Option<oneshot::Sender<ProxyResponse>>,
    rest: Option<mpsc::UnboundedSender<Vec<u8>>>,
}

impl Client {
    pub(super) fn new(api: Api, run: String, respond: oneshot::Sender<ProxyResponse>) -> Self {
        Self { api, run, streams: false, headers: Vec::new(), respond: Some(respond), rest: None }
    }

    pub(super) fn has_hung_up(&self) -> bool {
        self.respond.as_ref().is_some_and(oneshot::Sender::is_closed)
            || self.rest.as_ref().is_some_and(mpsc::UnboundedSender::is_closed)
    }

    /// Sends events before the end of the stream. A client that has hung up is no error here.
    pub(super) fn send(&mut self, events: Vec<u8>) {
        match &self.rest {
            _ if events.is_empty() => {}
            Some(rest) => _ = rest.send(events),
            None => {
                let (sender, receiver) = mpsc::unbounded_channel();
                self.rest = Some(sender);
                self.begin(200, events, Some(receiver));
            }
        }
    }

    /// Sends all that is left of the reply, or why there is none.
    pub(super) fn end(mut self, ending: Result<Vec<u8>, Failure>) {
        let api = self.api;
        if let Some(rest) = &self.rest {
            let _ = rest.send(ending.unwrap_or_else(|failure| match failure {
                Failure::Refused(refusal) => error_event(api, &refusal),
                Failure::Reported(_, event) => event,
                Failure::Provider { status, body, .. } => {
                    let why = format!(
                        "the provider answered {status}: {}",
                        String::from_utf8_lossy(&body)
                    );
                    error_event(api, &Refusal::new(status, "provider_error", why))
                }
            }));
            return;
        }
        match ending {
            Ok(body) => self.begin(200, body, None),
            Err(Failure::Refused(refusal) | Failure::Reported(refusal, _)) => {
                self.headers.clear();
                self.begin(refusal.status, refusal.body(api).into(), None);
            }
            Err(Failure::Provider { status, headers, body }) => {
                self.headers = headers;
                self.begin(status, body, None);
            }
        }
    }

    fn begin(
        &mut self,
        status: u16,
        body: Vec<u8>,
        rest: Option<mpsc::UnboundedReceiver<Vec<u8>>>,
    ) {
        let mut headers = std::mem::take(&mut self.headers);
        // A provider's error keeps its own type. A reply has the form that the client asked for.
        headers.retain(|(name, _)| *name != "content-type" || status != 200);
        if !headers.iter().any(|(name, _)| *name == "content-type") {
            let is_stream = self.streams && status == 200;
            headers.push((
                "content-type",
                if is_stream { "text/event-stream" } else { "application/json" }.into(),
            ));
        }
        headers.push(("remit-run", self.run.clone()));
        if let Some(respond) = self.respond.take() {
            let _ = respond.send(ProxyResponse { status, headers, body, rest });
        }
    }
}
