//! Sends spans to an OpenTelemetry collector, as OTLP's JSON over HTTP.

use std::time::{Duration, UNIX_EPOCH};

use percent_encoding::percent_decode_str;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url};
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};

use super::span::Span;
use super::{METRICS, variable};
use crate::ServeError;

/// Spans past this many are dropped, so that a collector that is down costs nothing more.
const QUEUE: usize = 8192;
const BATCH: usize = 512;
/// How long spans gather before a batch that is not full is sent.
const GATHER: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_secs(10);

enum Message {
    Span(Box<Span>),
    Flush(oneshot::Sender<()>),
}

#[derive(Clone)]
pub(super) struct Exporter(mpsc::Sender<Message>);

struct Collector {
    client: Client,
    url: Url,
    resource: Vec<Value>,
}

impl Exporter {
    /// None if no collector is named.
    pub(super) fn start() -> Result<Option<Self>, ServeError> {
        Ok(Collector::named().map_err(ServeError::Setting)?.map(|collector| {
            let (queue, queued) = mpsc::channel(QUEUE);
            tokio::spawn(collector.send_all(queued));
            Self(queue)
        }))
    }

    pub(super) fn send(&self, span: Span) {
        if span.place.sampled && self.0.try_send(Message::Span(Box::new(span))).is_err() {
            METRICS.dropped("span", 1);
        }
    }

    pub(super) async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        if self.0.send(Message::Flush(done)).await.is_ok() {
            let _ = flushed.await;
        }
    }
}

impl Collector {
    fn named() -> Result<Option<Self>, String> {
        let is_off = variable("OTEL_SDK_DISABLED")
            .is_some_and(|it| it.eq_ignore_ascii_case("true"))
            || variable("OTEL_TRACES_EXPORTER").is_some_and(|it| it == "none");
        let url = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or_else(|| {
            let base = variable("OTEL_EXPORTER_OTLP_ENDPOINT")?;
            Some(format!("{}/v1/traces", base.trim_end_matches('/')))
        });
        let Some(url) = url.filter(|_| !is_off) else { return Ok(None) };
        let url = Url::parse(&url).ok().filter(|url| url.scheme().starts_with("http"));
        let url = url.ok_or("the OTLP endpoint must be an `http://` or `https://` URL")?;
        if option("PROTOCOL").is_some_and(|protocol| protocol == "grpc") {
            return Err("spans are sent over HTTP, so the OTLP protocol cannot be `grpc`".into());
        }

        let header = |(name, value): (String, String)| {
            HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok())
        };
        let headers: Option<HeaderMap> = pairs(option("HEADERS")).into_iter().map(header).collect();
        let headers = headers.ok_or("an OTLP header has a character that HTTP does not allow")?;
        let client = Client::builder().default_headers(headers).timeout(TIMEOUT).build();
        Ok(Some(Self { client: client.map_err(|it| it.to_string())?, url, resource: resource() }))
    }

    async fn send_all(self, mut queued: mpsc::Receiver<Message>) {
        let mut batch = Vec::new();
        while queued.recv_many(&mut batch, BATCH).await > 0 {
            let is_full = batch.len() == BATCH;
            // A flush is answered when its sender is dropped, after the spans before it are sent.
            let (mut spans, mut flushes) = (Vec::new(), Vec::new());
            for message in batch.drain(..) {
                match message {
                    Message::Span(span) => spans.push(to_json(&span)),
                    Message::Flush(done) => flushes.push(done),
                }
            }
            let count = spans.len();
            if count > 0
                && let Err(error) = self.post(spans).await
            {
                METRICS.dropped("span", count);
                tracing::warn!(error = %error.without_url(), "spans could not be sent");
            }
            drop(flushes);
            if !is_full {
                tokio::time::sleep(GATHER).await;
            }
        }
    }

    async fn post(&self, spans: Vec<Value>) -> reqwest::Result<()> {
        let scope = json!({ "name": "remit", "version": env!("CARGO_PKG_VERSION") });
        let body = json!({ "resourceSpans": [{
            "resource": { "attributes": self.resource },
            "scopeSpans": [{ "scope": scope, "spans": spans }],
        }] });
        self.client.post(self.url.clone()).json(&body).send().await?.error_for_status().map(drop)
    }
}

/// An option of the exporter, as set for traces or else for every signal.
fn option(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// Reads `a=1,b=2`, whose values are percent-encoded.
fn pairs(list: Option<String>) -> Vec<(String, String)> {
    let list = list.unwrap_or_default();
    let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let pairs = list.split(',').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decode(name), decode(value))).collect()
}

fn resource() -> Vec<Value> {
    let service = |name: String| ("service.name".to_owned(), name);
    let members = [service("remit".to_owned())]
        .into_iter()
        .chain(pairs(variable("OTEL_RESOURCE_ATTRIBUTES")))
        .chain(variable("OTEL_SERVICE_NAME").map(service));
    let members: Map<_, _> = members.map(|(name, value)| (name, value.into())).collect();
    members.iter().map(|(name, value)| attribute(name, value)).collect()
}

fn to_json(span: &Span) -> Value {
    // The numbers of the protocol's enumerations.
    const INTERNAL: u8 = 1;
    const SERVER: u8 = 2;
    const CLIENT: u8 = 3;
    const UNSET: u8 = 0;
    const ERROR: u8 = 2;

    let began = span.began.duration_since(UNIX_EPOCH).unwrap_or_default();
    let attributes = span.fields.attributes().map(|(name, value)| attribute(name, value));
    json!({
        "traceId": span.place.trace_id(),
        "spanId": format!("{:016x}", span.place.span),
        "parentSpanId": span.parent.map(|parent| format!("{parent:016x}")).unwrap_or_default(),
        "name": span.fields.text("otel.name"),
        "kind": match span.fields.text("otel.kind") {
            "server" => SERVER,
            "client" => CLIENT,
            _ => INTERNAL,
        },
        "startTimeUnixNano": began.as_nanos().to_string(),
        "endTimeUnixNano": (began + span.lasted).as_nanos().to_string(),
        "attributes": attributes.collect::<Value>(),
        "status": { "code": if span.fields.get("error.type").is_some() { ERROR } else { UNSET } },
    })
}

fn attribute(name: &str, value: &Value) -> Value {
    let value = match value {
        Value::Bool(_) => json!({ "boolValue": value }),
        Value::Number(number) => json!({ "intValue": number.to_string() }),
        _ => json!({ "stringValue": value }),
    };
    json!({ "key": name, "value": value })
}
