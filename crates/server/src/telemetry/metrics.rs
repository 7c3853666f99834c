//! Prometheus metrics, counted as spans end. Labels come from the project, never from a caller.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use serde_json::Value;

use super::span::Span;

/// The metrics of this process.
pub(crate) static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type Labels = Vec<(&'static str, String)>;
type Counters = Family<Labels, Counter>;
type Durations = Family<Labels, Histogram, fn() -> Histogram>;

pub(crate) struct Metrics {
    registry: Registry,
    requests: Durations,
    runs: Counters,
    run_times: Durations,
    running: Gauge,
    unknown_writes: Gauge,
    rejections: Counters,
    tool_calls: Durations,
    model_requests: Durations,
    tokens: Counters,
    cost: Family<Labels, Counter<f64, AtomicU64>>,
    dropped: Counters,
}

impl Metrics {
    fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        // From 5 ms to nearly three minutes.
        let durations = || {
            Durations::new_with_constructor(|| Histogram::new(exponential_buckets(0.005, 2.0, 16)))
        };
        let mut registry = Registry::with_prefix("remit");
        let r = &mut registry;
        Self {
            requests: add(r, "http_request_duration_seconds", "HTTP requests", durations()),
            runs: add(r, "runs", "Runs that ended or paused", Family::default()),
            run_times: add(r, "run_duration_seconds", "Time to an end or a pause", durations()),
            running: add(r, "runs_in_flight", "Runs under way", Gauge::default()),
            unknown_writes: add(r, "unknown_writes", "Writes to resolve", Gauge::default()),
            rejections: add(r, "rejections", "Codes of rejected steps", Family::default()),
            tool_calls: add(r, "tool_call_duration_seconds", "Calls to back ends", durations()),
            model_requests: add(r, "model_request_duration_seconds", "Model requests", durations()),
            tokens: add(r, "tokens", "Tokens that models reported", Family::default()),
            cost: add(r, "cost_usd", "The cost of those tokens", Family::default()),
            dropped: add(r, "telemetry_dropped", "Log lines and spans lost", Family::default()),
            registry,
        }
    }

    /// In the OpenMetrics text format.
    pub(crate) fn render(&self, running: usize) -> Result<String, std::fmt::Error> {
        self.running.set(i64::try_from(running).unwrap_or(i64::MAX));
        let mut text = String::new();
        encode(&mut text, &self.registry).map(|()| text)
    }

    pub(crate) fn set_unknown_writes(&self, count: usize) {
        self.unknown_writes.set(i64::try_from(count).unwrap_or(i64::MAX));
    }

    pub(super) fn dropped(&self, signal: &str, count: usize) {
        self.dropped.get_or_create(&vec![("signal", signal.to_owned())]).inc_by(count as u64);
    }

    pub(super) fn count(&self, span: &Span) {
        let time = |family: &Durations, names| {
            family.get_or_create(&labels(span, names)).observe(span.lasted.as_secs_f64());
        };
        const ERROR: (&str, &str) = ("error", "error.type");
        match span.operation {
            "request" => time(
                &self.requests,
                &[
                    ("method", "http.request.method"),
                    ("route", "http.route"),
                    ("status", "http.response.status_code"),
                ],
            ),
            "execute_tool" => time(&self.tool_calls, &[("tool", "gen_ai.tool.name"), ERROR]),
            "chat" => {
                time(&self.model_requests, &[PROVIDER, MODEL, SCRIPTED, ERROR]);
                self.count_usage(span);
            }
            "invoke_agent" if span.fields.get("remit.outcome").is_some() => {
                time(&self.run_times, &[ASSISTANT]);
                self.count_run(span);
            }
            _ => {}
        }
    }

    fn count_run(&self, span: &Span) {
        let names = [ASSISTANT, ("outcome", "remit.outcome"), ("reason", "remit.reason")];
        self.runs.get_or_create(&labels(span, &names)).inc();
        for code in span.fields.text("remit.codes").split_whitespace() {
            let labels = [labels(span, &[ASSISTANT]), vec![("code", code.to_owned())]].concat();
            self.rejections.get_or_create(&labels).inc();
        }
    }

    fn count_usage(&self, span: &Span) {
        let model = labels(span, &[PROVIDER, MODEL, SCRIPTED]);
        let kinds =
            [("input", "gen_ai.usage.input_tokens"), ("output", "gen_ai.usage.output_tokens")];
        for (kind, field) in kinds {
            if let Some(tokens) = span.fields.get(field).and_then(Value::as_u64) {
                let labels = [model.clone(), vec![("type", kind.to_owned())]].concat();
                self.tokens.get_or_create(&labels).inc_by(tokens);
            }
        }
        if let Ok(usd) = span.fields.text("remit.cost_usd").parse() {
            self.cost.get_or_create(&model).inc_by(usd);
        }
    }
}

const ASSISTANT: (&str, &str) = ("assistant", "gen_ai.agent.name");
const PROVIDER: (&str, &str) = ("provider", "gen_ai.provider.name");
const MODEL: (&str, &str) = ("model", "gen_ai.request.model");
const SCRIPTED: (&str, &str) = ("scripted", "remit.scripted");

/// Each of `names` is a label and the span's field that gives its value.
fn labels(span: &Span, names: &[(&'static str, &str)]) -> Labels {
    let value = |field| match span.fields.get(field) {
        // The encoder writes a value as it stands.
        Some(Value::String(text)) => text.replace(['\\', '"', '\n'], "_"),
        Some(other) => other.to_string(),
        None => String::new(),
    };
    names.iter().map(|(label, field)| (*label, value(field))).collect()
}
