//! Tells an MCP client where to get a token, as an OAuth protected resource (RFC 9728).
//!
//! A client that is refused finds the address of a document in the challenge. The document names
//! the issuer, and the client signs its user in there. Remit itself issues no tokens.

use axum::extract::State;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use remitrun_project::Auth;
use serde_json::json;

use crate::app::App;
use crate::problem::Problem;

/// The document for a route lies at this path, followed by the route's own.
const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// The documents of the server as a whole, and of each of these MCP routes.
pub(super) fn routes<'a>(described: impl Iterator<Item = &'a str>) -> Router<App> {
    let paths = described.chain([""]).map(|route| format!("{WELL_KNOWN}{route}"));
    paths.fold(Router::new(), |router, path| router.route(&path, get(metadata)))
}

/// Any name gets a document, so that a stranger cannot learn which assistants exist.
async fn metadata(
    State(app): State<App>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let tokens = app.tokens().ok_or_else(|| {
        Problem::not_found("this server accepts no tokens").help("set `auth` in `remit.yaml`")
    })?;
    let (auth, route) = (tokens.auth(), uri.path().trim_start_matches(WELL_KNOWN));
    let server = public_url(auth, &headers)
        .ok_or_else(|| Problem::bad_request("the header `Host` is missing or malformed"))?;
    let mut document = json!({
        "resource": format!("{server}{route}"),
        "authorization_servers": [auth.issuer],
        "bearer_methods_supported": ["header"],
    });
    if !auth.scopes.is_empty() {
        document["scopes_supported"] = json!(auth.scopes);
    }
    // It may repeat the request's headers, so no cache may give it to another client.
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(document)).into_response())
}

/// The response to a caller who was turned away. A 401 points to the route's document.
pub(super) fn refusal(problem: Problem, app: &App, uri: &Uri, headers: &HeaderMap) -> Response {
    let mut response = problem.into_response();
    if response.status() == StatusCode::UNAUTHORIZED
        && let Some(challenge) = app.tokens().and_then(|it| challenge(it.auth(), uri, headers))
    {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
    response
}

fn challenge(auth: &Auth, uri: &Uri, headers: &HeaderMap) -> Option<HeaderValue> {
    let document = format!("{}{WELL_KNOWN}{}", public_url(auth, headers)?, uri.path());
    let document = document.replace('"', "%22").replace('\\', "%5C");
    let mut challenge = format!("Bearer resource_metadata=\"{document}\"");
    if !auth.scopes.is_empty() {
        challenge += &format!(", scope=\"{}\"", auth.scopes.join(" "));
    }
    // RFC 6750 gives an error's code only to a client that has tried a credential.
    if headers.contains_key(header::AUTHORIZATION) {
        challenge += ", error=\"invalid_token\"";
    }
    challenge.try_into().ok()
}

/// The address at which the client sees this server, with no final `/`.
///
/// The headers are the client's own word. They shape only its own reply, and no check reads them.
fn public_url(auth: &Auth, headers: &HeaderMap) -> Option<String> {
    if let Some(url) = &auth.url {
        return Some(url.clone());
    }
    // Each proxy on the way adds a value, and the first is what the client used.
    let first = |name: &str| Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
    let host: Authority = first("x-forwarded-host").or(first("host"))?.parse().ok()?;
    let scheme = if first("x-forwarded-proto") == Some("https") { "https" } else { "http" };
    Some(format!("{scheme}://{host}"))
}
