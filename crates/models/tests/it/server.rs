//! A server on loopback that keeps every request, and the models that talk to it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use remitrun_models::*;
use serde_json::{Value, json};

pub(crate) const PLENTY: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) uri: Uri,
    pub(crate) headers: HeaderMap,
    pub(crate) bytes: Bytes,
}

impl Seen {
    pub(crate) fn body(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

pub(crate) struct Server {
    pub(crate) url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub(crate) async fn start(answer: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        let (seen, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let log = seen.clone();
        let app = axum::Router::new().fallback(move |uri, headers, bytes| {
            let request = Seen { uri, headers, bytes };
            log.lock().unwrap().push(request.clone());
            std::future::ready(answer(&request))
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async { axum::serve(listener, app).await });
        Self { url, seen }
    }

    pub(crate) async fn always(status: u16, body: impl ToString) -> Self {
        let body = body.to_string();
        Self::start(move |_| response(status, &body)).await
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub(crate) fn bodies(&self) -> Vec<Value> {
        self.seen().iter().map(Seen::body).collect()
    }

    pub(crate) fn provider(&self, api: Api) -> Provider {
        Provider::new("local", api, format!("{}/v1", self.url).parse().unwrap())
    }

    pub(crate) fn model(&self, api: Api) -> LiveModel {
        live(&self.provider(api))
    }
}

pub(crate) fn response(status: u16, body: impl ToString) -> Response {
    (StatusCode::from_u16(status).unwrap(), body.to_string()).into_response()
}

/// What a provider answers to a request that it will not take.
pub(crate) fn refusal(message: &str) -> Response {
    response(400, json!({ "error": { "type": "invalid_request_error", "message": message } }))
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn named(provider: &Provider, model: &str) -> LiveModel {
    LiveModel::new(provider, model, &Environment::default()).unwrap()
}

pub(crate) fn live(provider: &Provider) -> LiveModel {
    named(provider, "m")
}

pub(crate) fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// A body that all three APIs read as the words "hello".
pub(crate) fn hello() -> Value {
    json!({
        "content": [{ "type": "text", "text": "hello" }], "stop_reason": "end_turn",
        "output": [{ "type": "message", "content": [{ "type": "output_text", "text": "hello" }] }],
        "choices": [{ "message": { "content": "hello" }, "finish_reason": "stop" }],
    })
}

pub(crate) fn closed(properties: Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

pub(crate) fn tools() -> Vec<ToolDefinition> {
    let arguments = json!({ "id": { "type": "string" }, "note": { "type": "string" } });
    vec![ToolDefinition::new("catalog.get", "Gets one.", closed(arguments, &["id"]))]
}

pub(crate) fn user(words: &str) -> Message {
    Message::User(words.into())
}

pub(crate) async fn ask(model: &LiveModel, messages: &[Message]) -> Result<Reply, ModelError> {
    model.send(&model.prepare(&Prompt::new("Be brief.", &tools(), messages, 100)), PLENTY).await
}

/// What comes of one request to a server that answers 200 with `body`.
pub(crate) async fn read(api: Api, body: impl ToString) -> Result<Reply, ModelError> {
    ask(&Server::always(200, body).await.model(api), &[user("hi")]).await
}

/// The first reply, and the request that sends it back, after a trip through a store.
pub(crate) async fn replay(api: Api, body: impl ToString) -> (Reply, Value) {
    let server = Server::always(200, body).await;
    let model = server.model(api);
    let reply = ask(&model, &[user("hi")]).await.unwrap();
    let history = [
        user("hi"),
        Message::Assistant(reply.clone()),
        Message::Results(vec![ToolResult::ok("found")]),
    ];
    let stored: Vec<Message> =
        serde_json::from_str(&serde_json::to_string(&history).unwrap()).unwrap();
    ask(&model, &stored).await.unwrap();
    (reply, server.bodies().remove(1))
}
