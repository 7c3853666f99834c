//! Turns the spans and events of Remit's own crates into logs, metrics and traces.
//!
//! Those of other crates are left out, since some would show what was sent.

mod log;
mod metrics;
mod otlp;
mod span;

use std::time::Duration;

use axum::extract::{MatchedPath, Request};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use opentelemetry::InstrumentationScope;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use tracing::field::Empty;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Instrument, Level, Metadata, Subscriber, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

pub(crate) use metrics::METRICS;

use crate::ServeError;
use log::Log;
use span::{Fields, Span};

/// How long a stop waits for a collector or a reader of the log.
const FLUSH_PATIENCE: Duration = Duration::from_secs(3);

/// The process's logs, metrics and traces.
#[derive(Clone)]
pub struct Telemetry {
    log: Log,
    provider: SdkTracerProvider,
    tracer: SdkTracer,
    has_collector: bool,
}

impl Telemetry {
    /// Sets them up for the whole process, as `REMIT_LOG` and the `OTEL_` variables say.
    pub fn install() -> Result<Self, ServeError> {
        let (provider, has_collector) = (otlp::provider()?, otlp::endpoint().is_some());
        let scope = InstrumentationScope::builder("remit").with_version(env!("CARGO_PKG_VERSION"));
        let tracer = provider.tracer_with_scope(scope.build());
        let telemetry = Self { log: Log::start()?, provider, tracer, has_collector };
        let subscriber = tracing_subscriber::registry().with(telemetry.clone());
        tracing::subscriber::set_global_default(subscriber)
            .map_err(|error| ServeError::Setting(error.to_string()))?;
        Ok(telemetry)
    }

    /// Sends what is still queued. No span is sent after this.
    pub async fn flush(&self) {
        let provider = self.provider.clone();
        let _ = tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(FLUSH_PATIENCE))
            .await;
        let _ = tokio::time::timeout(FLUSH_PATIENCE, self.log.flush()).await;
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Telemetry {
    fn register_callsite(&self, site: &'static Metadata<'static>) -> tracing::subscriber::Interest {
        use tracing::subscriber::Interest;
        if is_ours(site) { Interest::always() } else { Interest::never() }
    }

    fn enabled(&self, site: &Metadata<'_>, _: Context<'_, S>) -> bool {
        is_ours(site)
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(new) = context.span(id) else { return };
        let parent =
            new.parent().and_then(|it| it.extensions().get::<Span>().map(|it| it.place.clone()));
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        new.extensions_mut().insert(Span::new(&self.tracer, new.name(), fields, parent));
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if let Some(open) = context.span(id)
            && let Some(span) = open.extensions_mut().get_mut::<Span>()
        {
            values.record(&mut span.fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let within = context.event_span(event);
        let trace = within.and_then(|it| it.extensions().get::<Span>().map(Span::trace_id));
        let mut fields = Fields::default();
        event.record(&mut fields);
        self.log.event(*event.metadata().level(), &fields, trace);
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let closed = context.span(&id).and_then(|it| it.extensions_mut().remove::<Span>());
        let Some(span) = closed.map(Span::end) else { return };
        METRICS.count(&span);
        self.log.span(&span);
        if self.has_collector {
            span.export();
        }
    }
}

fn is_ours(site: &Metadata<'_>) -> bool {
    site.target().starts_with("remit") && *site.level() <= Level::INFO
}

/// Gives each request a span. It names the route and not the path, which may hold a confirmation's id.
pub(crate) async fn observe(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    if matches!(route, Some("/healthz" | "/metrics")) {
        return next.run(request).await;
    }
    let method = match *request.method() {
        Method::GET | Method::HEAD | Method::POST | Method::DELETE => request.method().as_str(),
        _ => "_OTHER",
    };
    let span = info_span!(
        "request",
        otel.name = format!("{method} {}", route.unwrap_or_default()).trim_end(),
        otel.kind = "server",
        traceparent = request.headers().get("traceparent").and_then(|it| it.to_str().ok()),
        http.request.method = method,
        http.route = route,
        http.response.status_code = Empty,
        error.type = Empty,
    );
    let response = next.run(request).instrument(span.clone()).await;
    let status = response.status();
    span.record("http.response.status_code", status.as_u16())
        .record("error.type", status.is_server_error().then(|| status.as_str()));
    response
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
