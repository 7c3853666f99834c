//! The routes at which an agent's SDK takes Remit for its provider.

mod watch;

use axum::body::Body;
use axum::extract::{self, FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Extension, Router};
use futures_util::{StreamExt, stream};
use remitrun_models::Api;
use remitrun_models::proxy::Refusal;
use remitrun_runtime::{Actor, GuardMode, ProxyRequest, ProxyResponse, Request};
use tokio::sync::oneshot;

pub use self::watch::{Watch, Watched};
use crate::app::App;
use crate::auth::Caller;
use crate::body::{self, Name};
use crate::problem::Problem;

/// What `remit proxy` settles for all of its requests.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProxySettings {
    /// The assistant whose contract applies.
    pub assistant: String,
    /// Who asks. If it is empty, each request may say.
    pub actor: Actor,
    /// Whether the verdicts are enforced.
    pub mode: GuardMode,
}

/// The routes of `remit serve`, for every assistant.
pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/proxy/{assistant}/v1/chat/completions", post(answer))
        .route("/proxy/{assistant}/v1/responses", post(answer))
        .route("/proxy/{assistant}/v1/messages", post(answer))
}

/// The routes of `remit proxy`. SDKs differ in whether their base URL ends at the version.
pub(crate) fn routes_for_one(settings: &ProxySettings) -> Router<App> {
    Router::new().fallback(answer).layer(Extension(settings.clone()))
}

async fn answer(State(app): State<App>, request: extract::Request) -> Response {
    let Some(api) = remitrun_models::stand_in::api_of(request.uri().path()) else {
        let why = "the proxy serves `/v1/chat/completions`, `/v1/responses` and `/v1/messages`, and passes nothing else on";
        return refusal(Api::AnthropicMessages, Problem::not_found(why));
    };
    pass_on(&app, api, request).await.unwrap_or_else(|problem| refusal(api, problem))
}

async fn pass_on(app: &App, api: Api, request: extract::Request) -> Result<Response, Problem> {
    let (mut parts, body) = request.into_parts();
    take_api_key(&mut parts.headers);
    let caller = Caller::from_request_parts(&mut parts, app).await?;
    let ProxySettings { assistant, actor, mode } = match parts.extensions.remove() {
        Some(settings) => settings,
        None => ProxySettings {
            assistant: Name::from_request_parts(&mut parts, app).await?.0,
            ..Default::default()
        },
    };
    let runtime = app.runtime();
    let contract = runtime.project().assistant(&assistant);
    let contract = contract.ok_or_else(|| Problem::no_assistant(runtime.project(), &assistant))?;
    let mut request = Request::new(assistant, "").actor(actor);
    read_headers(&parts, &mut request)?;
    caller.vet(&mut request, Some(contract))?;
    let body = body::read(body, app.limits().body_bytes).await?;

    let (respond, responded) = oneshot::channel();
    let asked = ProxyRequest { api, body, headers: parts.headers, request, mode };
    app.spawn(async move { runtime.proxy(asked, respond).await })?;
    responded.await.map(into_response).map_err(Problem::internal)
}

/// Anthropic's and Azure's SDKs send their key in a header of their own. Here it is a credential like any other.
fn take_api_key(headers: &mut HeaderMap) {
    let key = ["x-api-key", "api-key"].into_iter().find_map(|name| headers.remove(name));
    if let Some(Ok(bearer)) =
        key.map(|key| HeaderValue::from_bytes(&[b"Bearer ", key.as_bytes()].concat()))
    {
        headers.entry(header::AUTHORIZATION).or_insert(bearer);
    }
}

fn read_headers(parts: &Parts, request: &mut Request) -> Result<(), Problem> {
    let text = |name: &str| {
        let mut values = parts.headers.get_all(name).iter().map(|it| str::from_utf8(it.as_bytes()));
        match (values.next(), values.next()) {
            (Some(Err(_)), _) => {
                Err(Problem::bad_request(format!("the header `{name}` is not UTF-8")))
            }
            (_, Some(_)) => Err(Problem::bad_request(format!("the header `{name}` stands twice"))),
            (value, None) => {
                Ok(value.and_then(Result::ok).filter(|it| !it.is_empty()).map(str::to_owned))
            }
        }
    };
    (request.locale, request.conversation) = (text("Remit-Locale")?, text("Remit-Conversation")?);
    if let Some(input) = text("Remit-Input")? {
        request.input = body::parse("the header `Remit-Input`", input.as_bytes())?;
    }
    Ok(())
}

fn into_response(ProxyResponse { status, headers, body, rest }: ProxyResponse) -> Response {
    let body = match rest {
        None => Body::from(body),
        Some(mut rest) => {
            let chunks =
                stream::iter([body]).chain(stream::poll_fn(move |context| rest.poll_recv(context)));
            Body::from_stream(chunks.map(Ok::<_, std::convert::Infallible>))
        }
    };
    let mut response =
        (StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY), body).into_response();
    for (name, value) in headers {
        response.headers_mut().extend(
            HeaderValue::try_from(value).map(|it| (header::HeaderName::from_static(name), it)),
        );
    }
    response
}

/// A problem in the shape of the client's API, from which its SDK reads the message.
fn refusal(api: Api, problem: Problem) -> Response {
    let json = problem.to_json();
    let help = json["help"].as_str().map(|help| format!("; {help}")).unwrap_or_default();
    let why = format!("{}{help}", problem.detail());
    let (mut head, _) = problem.into_response().into_parts();
    let code = match head.status.as_u16() {
        401 => "invalid_api_key",
        404 => "not_found",
        429 => "rate_limit_exceeded",
        500.. => "server_error",
        _ => "bad_request",
    };
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let body = Refusal::new(head.status.as_u16(), code, why).body(api);
    Response::from_parts(head, body.into())
}
