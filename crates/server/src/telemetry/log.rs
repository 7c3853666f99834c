//! The log: JSON lines on standard error.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};

use jiff::Timestamp;
use opentelemetry::trace::TraceId;
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;
use tracing::Level;
use tracing::level_filters::LevelFilter;

use super::span::{Fields, Span};
use super::{METRICS, variable};
use crate::ServeError;

/// Lines past this many are dropped, so that a reader who stalls does not stall the server.
const QUEUE: usize = 8192;

enum Message {
    Line(String),
    Flush(oneshot::Sender<()>),
}

#[derive(Clone)]
pub(super) struct Log {
    level: LevelFilter,
    queue: SyncSender<Message>,
}

impl Log {
    pub(super) fn start() -> Result<Self, ServeError> {
        let level = variable("REMIT_LOG").map_or(Ok(LevelFilter::INFO), |level| {
            let why = format!("`REMIT_LOG` is `{level}`, and not `info`, `warn`, `error` or `off`");
            level.parse().map_err(|_| ServeError::Setting(why))
        })?;
        let (queue, queued) = mpsc::sync_channel(QUEUE);
        std::thread::spawn(move || write_all(&queued));
        Ok(Self { level, queue })
    }

    pub(super) fn event(&self, level: Level, fields: &Fields, trace: Option<TraceId>) {
        self.write(level, fields.text("message"), fields.attributes(), trace);
    }

    /// Every request and run has a line. Models and tools have one only when they fail.
    pub(super) fn span(&self, span: &Span) {
        let level = match (span.fields.get("error.type"), span.operation) {
            (Some(_), _) => Level::WARN,
            (None, "request" | "invoke_agent") => Level::INFO,
            (None, _) => return,
        };
        let ms = json!(u64::try_from(span.lasted.as_millis()).unwrap_or(u64::MAX));
        let fields = span.fields.attributes().chain([("ms", &ms)]);
        self.write(level, span.fields.text("otel.name"), fields, Some(span.trace_id()));
    }

    fn write<'a>(
        &self,
        level: Level,
        message: &str,
        fields: impl Iterator<Item = (&'static str, &'a Value)>,
        trace: Option<TraceId>,
    ) {
        if level > self.level {
            return;
        }
        let head = [
            ("time", json!(Timestamp::now())),
            ("level", json!(level.as_str().to_lowercase())),
            ("message", json!(message)),
        ];
        let members = head
            .into_iter()
            .chain(fields.map(|(name, value)| (name, value.clone())))
            .chain(trace.map(|trace| ("trace_id", json!(trace.to_string()))));
        let line: Map<_, _> = members.map(|(name, value)| (name.to_owned(), value)).collect();
        if self.queue.try_send(Message::Line(Value::Object(line).to_string())).is_err() {
            METRICS.dropped("log", 1);
        }
    }

    pub(super) async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        if self.queue.try_send(Message::Flush(done)).is_ok() {
            let _ = flushed.await;
        }
    }
}

fn write_all(queued: &Receiver<Message>) {
    for message in queued {
        match message {
            // With standard error closed there is nobody to tell.
            Message::Line(line) => drop(io::stderr().write_all((line + "\n").as_bytes())),
            Message::Flush(done) => drop(done.send(())),
        }
    }
}
