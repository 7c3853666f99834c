//! Reads a request's body, within the limits on its size and time.

use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::future::maybe_done;
use futures_util::{StreamExt, TryStreamExt, stream};
use remitrun_project::files;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::app::App;
use crate::problem::Problem;

const PATIENCE: Duration = Duration::from_secs(30);
/// How much of a body that is too large is read and dropped. A client that is still sending
/// would otherwise see a reset connection, and not the 413.
const DISCARDED_BYTES: usize = 64 << 20;
/// How long a reply waits for the rest of a body that nobody wants.
const LINGER: Duration = Duration::from_secs(2);

/// A JSON object. It is the last argument of a handler, so the caller is known before it is read.
pub(crate) struct Body<T>(pub(crate) T);

impl<T: DeserializeOwned> FromRequest<App> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        Unparsed::from_request(request, app).await?.parse().map(Self)
    }
}

/// A [`Body`] that its handler parses later, on another thread.
pub(crate) struct Unparsed(Vec<u8>);

impl FromRequest<App> for Unparsed {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        read(request.into_body(), app.limits().body_bytes).await.map(Self)
    }
}

impl Unparsed {
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        parse("the body", self.0.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.0))
    }
}

/// The one parameter of a route's path.
pub(crate) struct Name(pub(crate) String);

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match Path::<String>::from_request_parts(parts, state).await {
            Ok(Path(name)) if !name.contains('\0') => Ok(Self(name)),
            _ => Err(Problem::not_found("nothing has such a name")),
        }
    }
}

/// The whole body, if it has at most `limit` bytes.
pub(crate) async fn read(body: axum::body::Body, limit: usize) -> Result<Vec<u8>, Problem> {
    let (mut chunks, mut bytes, mut size) = (body.into_data_stream(), Vec::new(), 0_usize);
    let reading = async {
        while size <= limit.saturating_add(DISCARDED_BYTES)
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk.map_err(|error| unfinished(&error))?;
            size = size.saturating_add(chunk.len());
            if size <= limit {
                bytes.extend_from_slice(&chunk);
            }
        }
        Ok(())
    };
    let read = tokio::time::timeout(PATIENCE, reading).await.unwrap_or_else(|_| {
        Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive"))
    });
    if size > limit {
        let detail = format!("the body has more than {limit} bytes");
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
    }
    read.map(|()| bytes)
}

#[derive(Debug, thiserror::Error)]
#[error("the server is stopping, and the body had not arrived")]
struct StoppingError;

/// The same body, except that it fails if it would have to wait after `too_late`.
pub(crate) fn cut_off(
    body: axum::body::Body,
    too_late: impl Future<Output = ()> + Send + 'static,
) -> axum::body::Body {
    if body.is_end_stream() {
        return body;
    }
    let (mut chunks, mut too_late) = (body.into_data_stream(), Box::pin(maybe_done(too_late)));
    axum::body::Body::from_stream(stream::poll_fn(move |context| {
        match chunks.poll_next_unpin(context) {
            Poll::Pending => {
                too_late.as_mut().poll(context).map(|()| Some(Err(axum::Error::new(StoppingError))))
            }
            ready => ready,
        }
    }))
}

fn unfinished(error: &(dyn std::error::Error + 'static)) -> Problem {
    let mut causes = std::iter::successors(Some(error), |&error| error.source());
    if causes.any(|cause| cause.is::<StoppingError>()) {
        Problem::unavailable(StoppingError)
    } else {
        Problem::bad_request("the body ends too early")
    }
}

/// Reads and drops what a refusal left of the body, or else says that the connection closes.
///
/// It would otherwise close unannounced, under the next request of a client that keeps it.
pub(crate) async fn discard_unread(request: Request, next: Next) -> Response {
    if request.body().is_end_stream() {
        return next.run(request).await;
    }
    let waits_to_send = request.headers().contains_key(header::EXPECT);
    let (head, body) = request.into_parts();
    let chunks = Arc::new(Mutex::new(body.into_data_stream().fuse()));
    let lend = || {
        let chunks = Arc::clone(&chunks);
        stream::poll_fn(move |context| {
            chunks.lock().unwrap_or_else(PoisonError::into_inner).poll_next_unpin(context)
        })
    };
    let request = Request::from_parts(head, axum::body::Body::from_stream(lend()));
    let mut response = next.run(request).await;
    if chunks.lock().unwrap_or_else(PoisonError::into_inner).is_done() {
        return response;
    }
    let discard = lend().try_for_each(|_| std::future::ready(Ok(())));
    if waits_to_send || !matches!(tokio::time::timeout(LINGER, discard).await, Ok(Ok(()))) {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// Reads a JSON object. `what` names its place, for errors.
pub(crate) fn parse<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T, Problem> {
    let value: Value = files::parse_json(bytes)
        .map_err(|error| Problem::bad_request(format!("{what} is not JSON in UTF-8: {error}")))?;
    if !value.is_object() {
        return Err(Problem::bad_request(format!("{what} must be a JSON object")));
    }
    typed(what, value)
}

/// Gives JSON its type, or names the member that does not fit.
pub(crate) fn typed<T: DeserializeOwned>(what: &str, value: Value) -> Result<T, Problem> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let (path, cause) = (error.path(), error.inner());
        Problem::bad_request(match path.iter().next() {
            Some(_) => format!("{what} is wrong at `{path}`: {cause}"),
            None => format!("{what} is wrong: {cause}"),
        })
    })
}
