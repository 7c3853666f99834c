//! A project's scripts, served on loopback as a model provider would serve them.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use remitrun_models::stand_in::{self, Served};
use remitrun_models::{Api, Stub, Usage, Usd};
use remitrun_runtime::Project;
use serde::Serialize;
use serde_json::json;
use tokio::net::TcpListener;

use crate::auth::is_from_another_site;
use crate::{ServeError, listen};

/// As much as the providers themselves take.
pub(crate) const MAX_BODY_BYTES: usize = 32 << 20;

/// The stand-in model server.
pub struct StandIn {
    listener: TcpListener,
    address: SocketAddr,
    shared: Arc<Shared>,
}

/// What the stand-in has served.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Bill {
    /// Turns played.
    pub turns: u64,
    /// Their usage.
    pub usage: Usage,
    /// What those with a price would have cost.
    pub cost_usd: Usd,
    /// Turns whose model has no price.
    pub unpriced: u64,
    /// Requests that no turn could answer.
    pub unanswered: u64,
}

struct Shared {
    project: Arc<Project>,
    stub: Arc<Stub>,
    bill: Mutex<Bill>,
    on_problem: Box<dyn Fn(&str) + Send + Sync>,
}

impl StandIn {
    /// Listens on a port of loopback, any free one for 0. `on_problem` is told why a request had no turn.
    pub fn bind(
        project: Arc<Project>,
        stub: Arc<Stub>,
        port: u16,
        on_problem: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self, ServeError> {
        let (listener, address) = listen::bind((Ipv4Addr::LOCALHOST, port).into())?;
        Ok(Self {
            listener,
            address,
            shared: Arc::new(Shared {
                project,
                stub,
                bill: Mutex::default(),
                on_problem: Box::new(on_problem),
            }),
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop`. It does not wait for a scripted delay to pass.
    pub async fn serve<T>(self, stop: impl Future<Output = T>) -> (T, Bill) {
        let router = Router::new().fallback(answer).layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
        let serving = tokio::spawn(listen::serve(
            self.listener,
            router.with_state(self.shared.clone()),
            std::future::pending(),
        ));
        let stopped = stop.await;
        serving.abort();
        (stopped, self.shared.bill().clone())
    }
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    // A recorded script holds real data. Any `Host` will do, since a container has its own name for this machine.
    if is_from_another_site(&headers) {
        let why = "the stand-in serves no web page whose `Origin` is not on loopback";
        return refusal(StatusCode::FORBIDDEN, "permission_error", why);
    }
    let Some(api) = stand_in::api_of(uri.path()) else {
        let why = format!(
            "the stand-in serves `/v1/messages`, `/v1/responses` and `/v1/chat/completions`, not `{}`",
            uri.path()
        );
        return refusal(StatusCode::NOT_FOUND, "not_found_error", &why);
    };
    let played =
        stand_in::respond(&shared.stub, api, &body, |name| headers.get(name)?.to_str().ok());
    match played.served {
        Some(served) => shared.charge(served, api, &played.model),
        None => shared.bill().unanswered += 1,
    }
    if let Some(problem) = &played.problem {
        (shared.on_problem)(problem);
    }
    if let Some(delay) = played.delay {
        tokio::time::sleep(delay).await;
    }
    let mut response =
        (StatusCode::from_u16(played.status).unwrap_or(StatusCode::BAD_REQUEST), played.body)
            .into_response();
    for (name, value) in played.headers {
        if let Ok(value) = HeaderValue::try_from(value) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}

/// In a shape from which the SDKs of both providers read the message.
fn refusal(status: StatusCode, kind: &str, message: &str) -> Response {
    let error = json!({ "type": "error", "error": { "type": kind, "message": message } });
    (status, axum::Json(error)).into_response()
}

impl Shared {
    fn bill(&self) -> MutexGuard<'_, Bill> {
        self.bill.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// At the declared model's prices, or else at those of the model that the client asked for.
    fn charge(&self, served: Served, api: Api, asked: &str) {
        let script = self.stub.scripts.get(served.script);
        let declared = script.and_then(|script| {
            script.model.as_ref().or(Some(&self.project.assistant(&script.assistant)?.model))
        });
        let provider = if api == Api::AnthropicMessages { "anthropic" } else { "openai" };
        let prices = declared
            .and_then(|model| self.project.prices(model))
            .or_else(|| self.project.prices(&format!("{provider}/{asked}")));
        let mut bill = self.bill();
        bill.turns += 1;
        bill.usage = bill.usage + served.usage;
        match prices {
            Some(prices) => bill.cost_usd += prices.cost(&served.usage, Timestamp::now()),
            None => bill.unpriced += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use remitrun_models::Script;

    use super::*;
    use crate::Example;

    #[tokio::test]
    async fn a_page_of_another_site_gets_no_script_and_any_host_name_does() {
        let turns = serde_json::from_value(json!([{ "text": "Recorded." }])).unwrap();
        let stub = Stub::new("s", 1, vec![Script::new("campus", "Hello", turns)]);
        let example = Example::unpack().unwrap();
        let server = StandIn::bind(example.project(), stub.into(), 0, |_| {}).unwrap();
        let url = format!("http://{}/v1/chat/completions", server.address());
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let body = json!({ "model": "m", "messages": [{ "role": "user", "content": "Hello" }] });
        let asking = async {
            for (name, value, status) in [
                ("host", "host.docker.internal:4000", 200),
                ("origin", "http://localhost:3000", 200),
                ("origin", "http://localhost.example:3000", 403),
                ("origin", "null", 403),
            ] {
                let reply = client.post(&url).header(name, value).json(&body).send().await.unwrap();
                assert_eq!(reply.status(), status, "{value}");
                assert_eq!(reply.text().await.unwrap().contains("Recorded."), status == 200);
            }
        };
        assert_eq!(server.serve(asking).await.1.turns, 2);
    }
}
