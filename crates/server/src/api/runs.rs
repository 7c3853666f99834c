//! Starts runs, answers their pauses, and gives their results: whole, or step by step.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response, sse};
use remitrun_referee::Path;
use remitrun_runtime::Drive;
use remitrun_runtime::{Consent, Error, Event, Request, RunResult};
use remitrun_store::RunStatus;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::app::App;
use crate::auth::Caller;
use crate::body::{self, Body, Name};
use crate::problem::Problem;

/// A run to go on with, or else the result that the request already has.
type Opened = Result<Drive, Box<RunResult>>;

pub(super) async fn start(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
    Body(body): Body<Value>,
) -> Result<Response, Problem> {
    let runtime = app.runtime();
    let mut request: Request = typed(body, &["actor", "grants.*.resolutions.*"])?;
    let contract = runtime.project().assistant(&request.assistant);
    caller.vet(&mut request, contract.map(AsRef::as_ref))?;
    if let Some(key) = idempotency_key(&headers)?
        && *request.key.get_or_insert_with(|| key.to_owned()) != key
    {
        return Err(Problem::bad_request("`key` and the header `Idempotency-Key` differ"));
    }
    respond(&app, headers, async move { Drive::open(&runtime, request).await }).await
}

pub(super) async fn confirm(
    State(app): State<App>,
    caller: Caller,
    Name(id): Name,
    headers: HeaderMap,
    Body(body): Body<Value>,
) -> Result<Response, Problem> {
    let runtime = app.runtime();
    let mut consent: Consent = typed(body, &["actor", "resolutions.*"])?;
    consent.actor = caller.actor(consent.actor)?;
    if caller.gives_roles(&headers) {
        consent.roles = consent.actor.as_ref().map(|actor| actor.roles.clone());
    }
    respond(&app, headers, async move { Drive::confirm(&runtime, &id, consent).await.map(Ok) })
        .await
}

pub(super) async fn result(
    State(app): State<App>,
    caller: Caller,
    Name(run): Name,
) -> Result<Response, Problem> {
    let saved = app.runtime().records().store().run(&run).await?;
    match saved.filter(|saved| caller.owns(&saved.scope)).map(|it| (it.status, it.result)) {
        Some((_, Some(json))) => {
            // What is kept also holds rejected words, which a result leaves out.
            let result: RunResult = serde_json::from_str(&json).map_err(Problem::internal)?;
            Ok(Json(result).into_response())
        }
        Some((RunStatus::Running, None)) => {
            Err(Problem::new(StatusCode::CONFLICT, "the run has not ended yet").retry_after(1))
        }
        _ => Err(Problem::not_found("there is no such run: it may be erased or another actor's")),
    }
}

/// Serde would read a list as a struct, member by member. The paths say where objects must stand.
fn typed<T: DeserializeOwned>(body: Value, objects: &[&str]) -> Result<T, Problem> {
    let has_list = |path: Path| path.find(&body).iter().any(|value| value.is_array());
    match objects.iter().find(|path| path.parse().is_ok_and(has_list)) {
        Some(path) => Err(Problem::bad_request(format!("`{path}` must be an object"))),
        None => body::typed("the body", body),
    }
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>, Problem> {
    let key = headers.get("idempotency-key").map(|key| str::from_utf8(key.as_bytes()));
    key.transpose().map_err(|_| Problem::bad_request("the header `Idempotency-Key` is not UTF-8"))
}

async fn respond(
    app: &App,
    headers: HeaderMap,
    open: impl Future<Output = Result<Opened, Error>> + Send + 'static,
) -> Result<Response, Problem> {
    let accepted = headers.get(header::ACCEPT).and_then(|kinds| kinds.to_str().ok());
    let wants_events = accepted.is_some_and(|kinds| kinds.contains("text/event-stream"));
    // They hold on to the connection's buffer, for as long as the run would last.
    drop(headers);
    let open = Box::pin(open);
    if wants_events {
        return stream(app, open).await;
    }
    let run = async move {
        match open.await? {
            Ok(drive) => Ok::<_, Problem>(drive.complete(&|_| {}).await?),
            Err(result) => Ok(*result),
        }
    };
    Ok(Json(app.detach(run).await??).into_response())
}

/// The stream begins once the run is open, so that a problem before that keeps its status.
async fn stream(
    app: &App,
    open: impl Future<Output = Result<Opened, Error>> + Send + 'static,
) -> Result<Response, Problem> {
    // A run has at most `limits.attempts` steps and replies, which bounds what a slow client leaves here.
    let (events, mut queued) = mpsc::unbounded_channel();
    let (begin, begun) = oneshot::channel();
    app.spawn(async move {
        let send = |event| drop(events.send(event));
        let opened = match open.await {
            Ok(opened) => opened,
            Err(error) => return drop(begin.send(Err(Problem::from(error)))),
        };
        let _ = begin.send(Ok(()));
        let ended = match opened {
            Ok(mut drive) => {
                send(event("run", &json!({ "run": drive.run().0.id() })));
                let watcher = |seen: Event<'_>| match seen {
                    Event::Step(step) => send(event("step", step)),
                    Event::Call { tool } => send(event("call", &json!({ "tool": tool }))),
                    Event::Text(text) => send(event("text", &json!({ "text": text }))),
                    Event::Retract => send(event("retract", &json!({}))),
                    _ => {}
                };
                drive.streaming().complete(&watcher).await
            }
            Err(result) => Ok(*result),
        };
        send(match ended {
            Ok(result) => event("result", &result),
            Err(error) => event("problem", &Problem::from(error).to_json()),
        });
    })?;
    begun.await.map_err(Problem::internal)??;
    Ok(crate::events::respond(futures_util::stream::poll_fn(move |it| queued.poll_recv(it))))
}

fn event(name: &str, data: &impl Serialize) -> sse::Event {
    sse::Event::default().event(name).data(json!(data).to_string())
}
