//! A span's fields, its time and its place in a trace.

use std::fmt::Debug;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use tracing::field::{Field, Visit};

pub(super) struct Span {
    /// Such as `chat`.
    pub(super) operation: &'static str,
    pub(super) fields: Fields,
    pub(super) place: Place,
    pub(super) parent: Option<u64>,
    pub(super) began: SystemTime,
    pub(super) lasted: Duration,
    clock: Instant,
}

/// What the header `traceparent` carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) trace: u128,
    pub(super) span: u64,
    pub(super) sampled: bool,
}

impl Span {
    pub(super) fn new(operation: &'static str, fields: Fields, parent: Option<Place>) -> Self {
        let parent = parent.or_else(|| Place::parse(fields.text("traceparent")));
        let place = Place {
            trace: parent.map_or_else(|| fastrand::u128(1..), |parent| parent.trace),
            span: fastrand::u64(1..),
            sampled: parent.is_none_or(|parent| parent.sampled),
        };
        Self {
            operation,
            fields,
            place,
            parent: parent.map(|parent| parent.span),
            began: SystemTime::now(),
            lasted: Duration::ZERO,
            clock: Instant::now(),
        }
    }

    pub(super) fn end(self) -> Self {
        Self { lasted: self.clock.elapsed(), ..self }
    }
}

impl Place {
    fn parse(header: &str) -> Option<Self> {
        let mut parts = header.split('-');
        let mut hex = |digits: usize| {
            let is_hex = |part: &&str| part.bytes().all(|byte| byte.is_ascii_hexdigit());
            let part = parts.next().filter(|part| part.len() == digits).filter(is_hex)?;
            u128::from_str_radix(part, 16).ok()
        };
        let (version, trace, span, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
        let place = Self { trace, span: span.try_into().ok()?, sampled: flags & 1 == 1 };
        (version != 0xff && trace != 0 && span != 0).then_some(place)
    }

    pub(super) fn trace_id(self) -> String {
        format!("{:032x}", self.trace)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_well_formed_traceparent_is_followed() {
        let header = |version: &str, trace: u128, span: &str| {
            Place::parse(&format!("{version}-{trace:032x}-{span}-01"))
        };
        let expected = Place { trace: 7, span: 0xab, sampled: true };
        assert_eq!(header("00", 7, "00000000000000ab"), Some(expected));
        assert_eq!(header("ff", 7, "00000000000000ab"), None);
        assert_eq!(header("00", 0, "00000000000000ab"), None);
        assert_eq!(header("00", 7, "+0000000000000ab"), None);
        assert_eq!(header("00", 7, "ab"), None);
    }
}
