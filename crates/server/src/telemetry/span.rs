//! A span's fields, its time and its place in a trace.

use std::collections::HashMap;
use std::fmt::Debug;
use std::time::{Duration, Instant};

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, TraceId, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracer;
use serde_json::Value;
use tracing::field::{Field, Visit};

pub(super) struct Span {
    /// Such as `chat`.
    pub(super) operation: &'static str,
    pub(super) fields: Fields,
    /// It holds OpenTelemetry's span.
    pub(super) place: Context,
    pub(super) lasted: Duration,
    clock: Instant,
}

impl Span {
    pub(super) fn new(
        tracer: &SdkTracer,
        operation: &'static str,
        fields: Fields,
        parent: Option<Context>,
    ) -> Self {
        let parent = parent.unwrap_or_else(|| {
            let header = ("traceparent".to_owned(), fields.text("traceparent").to_owned());
            TraceContextPropagator::new().extract(&HashMap::from([header]))
        });
        let kind = match fields.text("otel.kind") {
            "server" => SpanKind::Server,
            "client" => SpanKind::Client,
            _ => SpanKind::Internal,
        };
        let span = tracer.span_builder(fields.text("otel.name").to_owned()).with_kind(kind);
        let place = parent.with_span(span.start_with_context(tracer, &parent));
        Self { operation, fields, place, lasted: Duration::ZERO, clock: Instant::now() }
    }

    pub(super) fn end(self) -> Self {
        Self { lasted: self.clock.elapsed(), ..self }
    }

    pub(super) fn trace_id(&self) -> TraceId {
        self.place.span().span_context().trace_id()
    }

    /// Hands it to the SDK, unless its trace is not sampled.
    pub(super) fn export(&self) {
        let span = self.place.span();
        if !span.is_recording() {
            return;
        }
        span.set_attributes(self.fields.attributes().map(|(name, value)| match value {
            Value::Bool(value) => KeyValue::new(name, *value),
            Value::Number(number) => KeyValue::new(name, number.as_i64().unwrap_or(i64::MAX)),
            _ => KeyValue::new(name, value.as_str().unwrap_or_default().to_owned()),
        }));
        if self.fields.get("error.type").is_some() {
            span.set_status(Status::error(""));
        }
        super::otlp::count_queued();
        span.end();
    }
}

#[derive(Default)]
pub(super) struct Fields(Vec<(&'static str, Value)>);

impl Fields {
    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(field, _)| *field == name).map(|(_, value)| value)
    }

    /// Empty if there is no such field.
    pub(super) fn text(&self, name: &str) -> &str {
        self.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    /// All but those that only steer the trace.
    pub(super) fn attributes(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let shown = |name: &str| name != "traceparent" && !name.starts_with("otel.");
        self.0.iter().filter(move |(name, _)| shown(name)).map(|(name, value)| (*name, value))
    }

    fn set(&mut self, field: &Field, value: impl Into<Value>) {
        self.0.retain(|(name, _)| *name != field.name());
        self.0.push((field.name(), value.into()));
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.set(field, format!("{value:?}"));
    }
}
