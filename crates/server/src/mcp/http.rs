//! MCP over HTTP: a POST for each message. No replica keeps a session.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::stream::{self, StreamExt};
use remitrun_runtime::Request;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use uuid::Uuid;

use super::client::{Client, Questions, shows_forms};
use super::rpc::{self, Asked, Fault};
use super::{Mcp, Offer, authorization};
use crate::app::App;
use crate::auth::Caller;
use crate::body::{self, Name};
use crate::events;
use crate::problem::Problem;

const SESSION: &str = "mcp-session-id";
const REVISION: &str = "mcp-protocol-version";
/// How a session's id ends if its client shows forms, which is all that a session need remember.
const FORMS: &str = "-forms";

const ROUTES: [(&str, Offer); 3] = [
    ("/mcp/{assistant}", Offer::Tools),
    ("/mcp/{assistant}/plain", Offer::PlainTools),
    ("/mcp/{assistant}/ask", Offer::Ask),
];

pub(crate) fn routes() -> Router<App> {
    let questions = Questions::default();
    let mut router = authorization::routes(ROUTES.into_iter().map(|(path, _)| path));
    for (path, offer) in ROUTES {
        let questions = questions.clone();
        let handle = move |State(app): State<App>,
                           caller: Result<Caller, Problem>,
                           Name(assistant): Name,
                           uri: Uri,
                           headers: HeaderMap,
                           body: Body| async move {
            let mcp = match caller {
                Ok(caller) => Mcp::over_http(&app, caller, &assistant, offer)?,
                Err(problem) => return Ok(authorization::refusal(problem, &app, &uri, &headers)),
            };
            receive(app, mcp, questions, headers, body).await
        };
        router = router.route(path, post(handle));
    }
    router
}

impl Mcp {
    fn over_http(app: &App, caller: Caller, name: &str, offer: Offer) -> Result<Self, Problem> {
        let runtime = app.runtime();
        if runtime.project().assistant(name).is_none() {
            return Err(Problem::no_assistant(runtime.project(), name));
        }
        Ok(Self { caller: Some(caller), ..Self::new(runtime, Request::new(name, ""), offer) })
    }
}

async fn receive(
    app: App,
    mcp: Mcp,
    questions: Questions,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let bytes = body::read(body, app.limits().body_bytes).await?;
    same_origin(&headers)?;
    let refuse = |reply: Value| Ok((StatusCode::BAD_REQUEST, Json(reply)).into_response());
    let (messages, is_batch) = match rpc::parse(&bytes) {
        Ok(parsed) => parsed,
        Err(fault) => return refuse(fault.reply(&Value::Null)),
    };
    let (to_client, mut outgoing) = mpsc::unbounded_channel();
    let session = text(&headers, SESSION).unwrap_or_default();
    let actor = mcp.caller.as_ref().and_then(|caller| caller.actor(None).ok()).flatten();
    let client = Client {
        name: json!([session, actor.map(|actor| (actor.tenant, actor.id))]).to_string(),
        shows_forms: session.ends_with(FORMS),
        questions,
        requests: to_client,
    };
    let requests = client.hear(messages);
    if requests.is_empty() {
        return Ok(StatusCode::ACCEPTED.into_response());
    }
    let asked = || requests.iter().flatten();
    if let Some(reply) = asked().find_map(|it| Some(mismatch(&headers, it)?.reply(&it.id))) {
        return refuse(reply);
    }
    let session = asked().find(|asked| asked.method == "initialize").map(|asked| {
        let forms = if shows_forms(&asked.params["capabilities"]) { FORMS } else { "" };
        [(SESSION, format!("{}{forms}", Uuid::new_v4().simple()))]
    });
    let has_handshake = asked().any(|asked| asked.revision().is_null());

    app.spawn(async move {
        let reply = mcp.answer(&client, requests, is_batch).await;
        let _ = client.requests.send(reply);
    })?;
    let first = outgoing.recv().await.ok_or_else(|| Problem::internal("a call got no reply"))?;
    if first.get("method").is_none() {
        let status = if has_handshake { StatusCode::OK } else { status_of(&first) };
        return Ok((status, session, Json(first)).into_response());
    }
    // A question for the person comes first, and the reply after its answer.
    let messages = stream::iter([first]).chain(stream::poll_fn(move |it| outgoing.poll_recv(it)));
    Ok(events::respond(messages.map(|message| Event::default().data(message.to_string()))))
}

fn status_of(reply: &Value) -> StatusCode {
    match reply["error"]["code"].as_i64() {
        None | Some(rpc::INTERNAL_ERROR) => StatusCode::OK,
        Some(rpc::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(_) => StatusCode::BAD_REQUEST,
    }
}

fn same_origin(headers: &HeaderMap) -> Result<(), Problem> {
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
    let origin = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
    if origin.is_some_and(|(_, host)| Some(host) == text(headers, "host")) {
        return Ok(());
    }
    Err(Problem::new(StatusCode::FORBIDDEN, "MCP requests from other origins are refused"))
}

/// A gateway may have routed or admitted the request by its headers, so they must tell the truth.
fn mismatch(headers: &HeaderMap, asked: &Asked) -> Option<Fault> {
    if asked.revision().is_null() {
        let stated = text(headers, REVISION).filter(|_| asked.method != "initialize")?;
        return match stated {
            rpc::CURRENT => Some(Fault::params("`_meta` must state the protocol revision")),
            _ => (!rpc::HANDSHAKE.contains(&stated)).then(|| Fault::revision(stated)),
        };
    }
    let tool = asked.params["name"].as_str().filter(|_| asked.method == "tools/call");
    let repeated = [
        (REVISION, asked.revision().as_str()),
        ("mcp-method", Some(asked.method.as_str())),
        ("mcp-name", tool),
    ];
    let (name, _) = repeated.into_iter().find(|(name, in_body)| {
        in_body.is_some_and(|it| text(headers, name).and_then(decode).as_deref() != Some(it))
    })?;
    Some(Fault::new(rpc::HEADER_MISMATCH, format!("the header `{name}` does not match the body")))
}

/// The header's value, if it stands once.
fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

fn decode(value: &str) -> Option<String> {
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}
