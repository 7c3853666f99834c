//! Sets up OpenTelemetry's SDK, which sends spans to a collector as OTLP's JSON over HTTP.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use opentelemetry::Key;
use opentelemetry_otlp::{Protocol, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider, SpanData, SpanExporter,
};
use tokio::runtime::Handle;

use super::{METRICS, variable};
use crate::ServeError;

/// The SDK drops spans past this many, so that a collector that is down costs nothing more.
const QUEUE: usize = 8192;
/// How long spans gather before a batch that is not full is sent.
const GATHER: Duration = Duration::from_millis(500);

/// Spans that have ended, and have not been handed to the exporter.
static QUEUED: AtomicUsize = AtomicUsize::new(0);

/// With no collector it sends nothing, and still gives the log its trace ids.
pub(super) fn provider() -> Result<SdkTracerProvider, ServeError> {
    let mut provider = SdkTracerProvider::builder().with_resource(resource());
    if let Some(exporter) = exporter()? {
        let batches =
            BatchConfigBuilder::default().with_max_queue_size(QUEUE).with_scheduled_delay(GATHER);
        let exporter = Counted { exporter: Arc::new(exporter), runtime: Handle::current() };
        let processor = BatchSpanProcessor::builder(exporter).with_batch_config(batches.build());
        provider = provider.with_span_processor(processor.build());
    }
    Ok(provider.build())
}

/// Counts a sampled span that ends. The SDK does not say when its queue drops one, so this keeps the same count.
pub(super) fn count_queued() {
    let join = |queued| (queued < QUEUE).then_some(queued + 1);
    if QUEUED.try_update(Ordering::Relaxed, Ordering::Relaxed, join).is_err() {
        METRICS.dropped("span", 1);
    }
}

/// The collector's address. The SDK would send to a default one, and does not read the two switches.
pub(super) fn endpoint() -> Option<String> {
    let is_off = variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"))
        || variable("OTEL_TRACES_EXPORTER").is_some_and(|it| it == "none");
    option("ENDPOINT").filter(|_| !is_off)
}

fn exporter() -> Result<Option<opentelemetry_otlp::SpanExporter>, ServeError> {
    let Some(endpoint) = endpoint() else { return Ok(None) };
    let refuse = |why: &str| ServeError::Setting(why.to_owned());
    if option("PROTOCOL").is_some_and(|protocol| protocol == "grpc") {
        return Err(refuse("spans are sent over HTTP, so the OTLP protocol cannot be `grpc`"));
    }
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http();
    // The SDK's own message would quote the URL, which may hold a password.
    match exporter.with_protocol(Protocol::HttpJson).build() {
        Ok(exporter) if endpoint.starts_with("http") => Ok(Some(exporter)),
        _ => Err(refuse("the OTLP endpoint must be an `http://` or `https://` URL")),
    }
}

/// An option of the exporter, as set for traces or else for every signal.
fn option(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn resource() -> Resource {
    let given = Resource::builder().build();
    match given.get(&Key::new("service.name")) {
        Some(name) if !name.as_str().starts_with("unknown_service") => given,
        _ => Resource::builder().with_service_name("remit").build(),
    }
}

/// Counts what is lost. It also moves the sending from the SDK's thread to Tokio, which the HTTP client needs.
#[derive(Debug)]
struct Counted {
    exporter: Arc<opentelemetry_otlp::SpanExporter>,
    runtime: Handle,
}

impl SpanExporter for Counted {
    async fn export(&self, spans: Vec<SpanData>) -> OTelSdkResult {
        let count = spans.len();
        let leave = |queued: usize| Some(queued.saturating_sub(count));
        let _ = QUEUED.try_update(Ordering::Relaxed, Ordering::Relaxed, leave);
        let exporter = Arc::clone(&self.exporter);
        let sent = self.runtime.spawn(async move { exporter.export(spans).await }).await;
        sent.unwrap_or(Err(OTelSdkError::AlreadyShutdown)).inspect_err(|error| {
            METRICS.dropped("span", count);
            tracing::warn!(%error, "spans could not be sent");
        })
    }

    fn set_resource(&mut self, resource: &Resource) {
        // The SDK calls this on the same thread as `export`, so no task holds the exporter now.
        if let Some(exporter) = Arc::get_mut(&mut self.exporter) {
            exporter.set_resource(resource);
        }
    }
}
