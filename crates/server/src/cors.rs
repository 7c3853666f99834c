//! Lets the pages of origins that the operator lists call the server from a browser.

use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use reqwest::Url;

use crate::auth::is_loopback;

/// What a page may read of a reply, beside what any page may.
const EXPOSED: &str = "etag, mcp-session-id, remit-run, retry-after, www-authenticate";
/// These are for operators, and no other page gets at them.
const CLOSED: [&str; 2] = ["/console", "/metrics"];

/// The origin of a web page, as a browser states it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebOrigin(String);

impl WebOrigin {
    pub(crate) fn is_loopback(&self) -> bool {
        self.0.split_once("://").is_some_and(|(_, host)| is_loopback(host))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for WebOrigin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains('*') {
            return Err("list each origin by itself, with no `*`");
        }
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("write an origin such as https://shop.example.com")?;
        let origin = url.origin().ascii_serialization();
        match url.as_str().strip_suffix('/') {
            Some(bare) if bare == origin => Ok(Self(origin)),
            _ => Err("an origin has a scheme, a host and a port, and no path or user"),
        }
    }
}

pub(crate) async fn allow(
    State(listed): State<Arc<[WebOrigin]>>,
    mut request: Request,
    next: Next,
) -> Response {
    if listed.is_empty() || CLOSED.iter().any(|path| request.uri().path().starts_with(path)) {
        return next.run(request).await;
    }
    let origin = request.headers().get(header::ORIGIN).cloned();
    let origin = origin.filter(|origin| listed.iter().any(|it| origin == it.as_str()));
    let mut response = match origin {
        Some(_) if request.method() == Method::OPTIONS => preflight(&request),
        Some(_) => {
            // It has been admitted here, so the checks that refuse other origins must not see it.
            request.headers_mut().remove(header::ORIGIN);
            next.run(request).await
        }
        None => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers.append(header::VARY, HeaderValue::from_static("origin"));
    if let Some(origin) = origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(EXPOSED));
    }
    response
}

/// Any header is allowed, since SDKs add their own and none grants what a credential does not.
fn preflight(request: &Request) -> Response {
    let asked = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let always = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
    ];
    let headers = asked.map(|asked| [(header::ACCESS_CONTROL_ALLOW_HEADERS, asked)]);
    (StatusCode::NO_CONTENT, always, headers, ()).into_response()
}
