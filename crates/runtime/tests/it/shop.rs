//! A project whose tools and model are one server on loopback, which keeps what reaches it.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use remitrun_models::{Environment, Stub, stand_in};
use remitrun_runtime::{Actor, Builder, Models, Project, Request, RunResult, Runtime};
use remitrun_store::{LogEntry, LogFilter, Order};
use serde_json::{Value, json};
use tempfile::TempDir;

const PROJECT: &str = r#"
remit: 1
providers:
  mock: { api: openai-chat, url: "ADDRESS/v1", key: none, prices: { m: { input: 1000, output: 1000 } } }
tools:
  orders.lookup:
    description: Look up an order.
    effect: read
    arguments: { id: { type: string } }
    http: { method: GET, url: "ADDRESS/orders/{args.id}" }
    source: { id: "order-{record.id}", about: { id: record.id } }
  orders.cancel:
    description: Cancel an order.
    effect: write
    arguments: { id: { type: string }, quietly: { type: boolean, optional: true } }
    changes: "order-{args.id}"
    http: { method: POST, url: "ADDRESS/cancel/{args.id}", timeout: 2s }
  mail.send:
    description: Send a mail.
    effect: write
    arguments: { to: { type: string } }
    http: { method: POST, url: "ADDRESS/mail" }
  billing.refund:
    description: Refund an order.
    effect: write
    http: { method: POST, url: "ADDRESS/refund" }
  stock.count: { description: Count the stock., effect: read }
  stock.take: { description: Take from the stock., effect: write }
"#;

const CONTRACT: &str = "
remit: 1
name: shop
version: 1
job: Help with orders.
model: mock/m
tools: [orders.lookup, orders.cancel, mail.send, stock.count, stock.take]
limits: { tool_calls: 6, output_tokens: 100 }
answer:
  status: { type: string, optional: true }
";

/// A request as the server got it.
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) path: String,
    pub(crate) key: Option<String>,
    pub(crate) body: Value,
}

/// Gives the provider's answer, from the request's path and body and the script's answer.
type Provider = dyn FnMut(&str, &[u8], (u16, Value)) -> (u16, Value) + Send;

#[derive(Default)]
pub(crate) struct World {
    pub(crate) seen: Vec<Seen>,
    pub(crate) status: Option<&'static str>,
    /// Bodies that the model gives before it goes by its scripts.
    pub(crate) replies: Vec<(u16, Value)>,
    stub: Option<Arc<Stub>>,
    provider: Option<Box<Provider>>,
}

pub(crate) struct Shop {
    pub(crate) folder: TempDir,
    pub(crate) address: String,
    pub(crate) world: Arc<Mutex<World>>,
}

impl Shop {
    /// Each script is a message and its turns.
    pub(crate) async fn new(scripts: &[(&str, Value)]) -> Self {
        let world = Arc::new(Mutex::new(World::default()));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let routes = axum::Router::new().fallback(respond).with_state(world.clone());
        tokio::spawn(async { axum::serve(listener, routes).await });

        let folder = tempfile::tempdir().unwrap();
        let scripts: Vec<_> = scripts.iter().map(|(message, turns)| json!({ "assistant": "shop", "message": message, "turns": turns })).collect();
        let stub = json!({ "remit": 1, "name": "shop", "version": 1, "scripts": scripts });
        for (file, content) in [
            ("remit.yaml", PROJECT.replace("ADDRESS", &address)),
            ("assistants/shop.yaml", CONTRACT.to_owned()),
            ("stubs/shop.yaml", stub.to_string()),
        ] {
            let path = folder.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let shop = Self { folder, address, world };
        shop.world.lock().unwrap().stub = Some(shop.project().stub(None).unwrap());
        shop
    }

    #[track_caller]
    pub(crate) fn edit(&self, file: &str, old: &str, new: &str) {
        let path = self.folder.path().join(file);
        let content = fs::read_to_string(&path).unwrap();
        assert!(content.contains(old), "{file} has no `{old}`");
        fs::write(path, content.replacen(old, new, 1)).unwrap();
    }

    pub(crate) fn project(&self) -> Project {
        Project::load_with(self.folder.path(), &|_| None).unwrap()
    }

    pub(crate) fn builder(&self) -> Builder {
        let project = self.project();
        let models = Models::stub(&project, None).unwrap();
        Runtime::builder(project, models).environment(Environment::default())
    }

    pub(crate) async fn scripted(&self) -> Runtime {
        self.builder().build().await.unwrap()
    }

    pub(crate) async fn live(&self) -> Runtime {
        Runtime::builder(self.project(), Models::Live)
            .environment(Environment::default())
            .build()
            .await
            .unwrap()
    }

    /// Lets the provider change or refuse what its scripts would answer.
    pub(crate) fn provide(
        &self,
        provider: impl FnMut(&str, &[u8], (u16, Value)) -> (u16, Value) + Send + 'static,
    ) {
        self.world.lock().unwrap().provider = Some(Box::new(provider));
    }

    /// The requests whose path starts so.
    pub(crate) fn seen(&self, path: &str) -> Vec<Seen> {
        self.world
            .lock()
            .unwrap()
            .seen
            .iter()
            .filter(|seen| seen.path.starts_with(path))
            .cloned()
            .collect()
    }
}

async fn respond(
    State(world): State<Arc<Mutex<World>>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, [(&'static str, &'static str); 1], String) {
    let path = uri.path();
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let (status, reply) = {
        let mut world = world.lock().unwrap();
        let key = header("idempotency-key").map(str::to_owned);
        world.seen.push(Seen {
            path: path.to_owned(),
            key,
            body: serde_json::from_slice(&body).unwrap_or_default(),
        });
        match (stand_in::api_of(path), path.rsplit('/').next().unwrap()) {
            (Some(_), _) if !world.replies.is_empty() => {
                let (status, reply) = world.replies.remove(0);
                (status, reply.to_string())
            }
            (Some(api), _) => {
                let response = stand_in::respond(world.stub.as_ref().unwrap(), api, &body, header);
                let mut answer = (response.status, serde_json::from_str(&response.body).unwrap());
                if let Some(provider) = &mut world.provider {
                    answer = provider(path, &body, answer);
                }
                (answer.0, answer.1.to_string())
            }
            (_, id) if path.starts_with("/orders") => {
                (200, json!({ "id": id, "status": world.status.unwrap_or("open") }).to_string())
            }
            (_, id) => {
                (id.parse().ok().filter(|status| *status >= 400).unwrap_or(200), "{}".to_owned())
            }
        }
    };
    if path == "/cancel/slow" {
        tokio::time::sleep(Duration::from_secs(60)).await;
    }
    (StatusCode::from_u16(status).unwrap(), [("content-type", "application/json")], reply)
}

pub(crate) fn ask(message: &str) -> Request {
    Request::new("shop", message).actor(Actor::new("c-1"))
}

pub(crate) fn call(tool: &str, arguments: Value) -> Value {
    json!({ "tool": tool, "arguments": arguments })
}

pub(crate) fn lookup(id: &str) -> Value {
    json!({ "calls": [call("orders.lookup", json!({ "id": id }))], "usage": { "input": 10, "output": 5 } })
}

pub(crate) fn says_status(id: &str) -> Value {
    let claims = json!([{ "field": "status", "source": format!("order-{id}") }]);
    json!({ "answer": { "text": "It is open.", "fields": { "status": "open" }, "claims": claims }, "usage": { "input": 20, "output": 5 } })
}

pub(crate) fn says_done() -> Value {
    json!({ "answer": { "text": "All done." } })
}

/// Looks an order up, cancels it and says so.
pub(crate) fn cancels(id: &str) -> Value {
    json!([lookup(id), { "calls": [call("orders.cancel", json!({ "id": id }))] }, says_done()])
}

/// The outcome, with its reason if it has one.
pub(crate) fn ending(result: &RunResult) -> String {
    format!("{} {}", result.outcome, result.reason.as_deref().unwrap_or_default()).trim().to_owned()
}

pub(crate) fn codes(result: &RunResult) -> Vec<&str> {
    result.steps.iter().flat_map(|step| &step.codes).map(String::as_str).collect()
}

pub(crate) async fn log(runtime: &Runtime) -> Vec<LogEntry> {
    runtime
        .records()
        .store()
        .log(&LogFilter::default(), Order::OldestFirst, None, 1000)
        .await
        .unwrap()
        .entries
}
