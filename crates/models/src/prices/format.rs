//! One model's entry, in the format in which genai-prices publishes it.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::{Error as JsonError, Value};

use super::names::NameRule;
use super::{Period, Scale, Schedule};
use crate::Usd;

/// The units that [`period`] reads.
const COUNTED: [&str; 9] = [
    "input_mtok",
    "output_mtok",
    "cache_read_mtok",
    "cache_write_mtok",
    "cache_write_5m_mtok",
    "cache_write_1h_mtok",
    "input_audio_mtok",
    "web_searches_kcount",
    "requests_kcount",
];

#[derive(Debug, Deserialize)]
#[serde(expecting = "a model")]
pub(super) struct Model {
    pub(super) id: String,
    #[serde(rename = "match")]
    pub(super) names: NameRule,
    pub(super) context_window: Option<u64>,
    pub(super) deprecated: Option<bool>,
    /// Nothing if Remit cannot count what the model bills.
    #[serde(rename = "prices", deserialize_with = "schedule")]
    pub(super) schedule: Option<Arc<Schedule>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a `constraint` and its `prices`")]
struct Entry {
    constraint: Option<Constraint>,
    prices: Units,
}

type Units = IndexMap<String, Option<Value>>;

/// A condition that Remit does not know is refused, since its prices would otherwise always apply.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `start_date`, or a `start_time` and an `end_time`")]
struct Constraint {
    #[serde(rename = "type")]
    _kind: Option<IgnoredAny>,
    start_date: Option<Date>,
    start_time: Option<String>,
    end_time: Option<String>,
}

#[derive(Deserialize)]
struct Tiered {
    base: Value,
    tiers: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(expecting = "a `start` and a `price`")]
struct Step {
    start: u64,
    price: Value,
}

fn schedule<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Arc<Schedule>>, D::Error> {
    let entries = match Value::deserialize(input)? {
        list @ Value::Array(_) => Vec::<Entry>::deserialize(list),
        one => Units::deserialize(one).map(|prices| vec![Entry { constraint: None, prices }]),
    };
    let entries = entries.map_err(D::Error::custom)?;
    let is_priced = entries.iter().all(|entry| is_countable(&entry.prices));
    let periods: Result<Vec<_>, _> = entries.into_iter().map(period).collect();
    let mut periods = periods.map_err(D::Error::custom)?.into_iter();
    let first = periods.next().filter(|_| is_priced);
    Ok(first.map(|first| Arc::new(Schedule { first, later: periods.collect() })))
}

/// Any reply may incur a rate for a kind of text, such as reasoning or citations. If Remit does not
/// count that kind, a cap would not hold, so the model is left without a price.
fn is_countable(prices: &Units) -> bool {
    let units = || prices.iter().filter(|(_, rate)| rate.is_some()).map(|(unit, _)| unit.as_str());
    let is_text = |unit: &str| {
        unit.ends_with("_mtok") && !["audio", "image", "video"].iter().any(|it| unit.contains(it))
    };
    let is_free = units().next().is_none();
    let is_counted = |unit: &str| COUNTED.contains(&unit);
    is_free || (units().any(is_counted) && units().filter(|unit| is_text(unit)).all(is_counted))
}

fn period(Entry { constraint, prices }: Entry) -> Result<Period, JsonError> {
    let rate = |units: &[&str]| {
        let stated = units.iter().find_map(|unit| Some((unit, prices.get(*unit)?.as_ref()?)));
        stated.map_or(Ok(Scale::default()), |(unit, rate)| {
            scale(rate).map_err(|error| JsonError::custom(format!("`{unit}`: {error}")))
        })
    };
    let when = constraint.unwrap_or_default();
    let daily = match (&when.start_time, &when.end_time) {
        (Some(start), Some(end)) => Some((time_in_utc(start)?, time_in_utc(end)?)),
        (None, None) => None,
        _ => return Err(JsonError::custom("`start_time` and `end_time` go together")),
    };
    Ok(Period {
        from: when.start_date,
        daily,
        input: rate(&["input_mtok"])?,
        output: rate(&["output_mtok"])?,
        cache_read: rate(&["cache_read_mtok", "input_mtok"])?,
        cache_write: rate(&["cache_write_5m_mtok", "cache_write_mtok", "input_mtok"])?,
        cache_write_1h: rate(&["cache_write_1h_mtok", "cache_write_mtok", "input_mtok"])?,
        audio_input: rate(&["input_audio_mtok", "input_mtok"])?,
        web_search: rate(&["web_searches_kcount"])?,
        request: rate(&["requests_kcount"])?,
    })
}

fn time_in_utc(text: &str) -> Result<Time, JsonError> {
    let with_offset = format!("1970-01-01T{text}").parse::<Timestamp>();
    let time = with_offset.map(|at| Offset::UTC.to_datetime(at).time()).or_else(|_| text.parse());
    time.map_err(|_| JsonError::custom(format!("`{text}` is not a time of day")))
}

fn scale(rate: &Value) -> Result<Scale, JsonError> {
    if !rate.is_object() {
        return Ok(Scale { base: amount(rate)?, tiers: Vec::new() });
    }
    let Tiered { base, mut tiers } = Tiered::deserialize(rate)?;
    tiers.sort_by_key(|step| step.start);
    let tiers = tiers.iter().map(|step| Ok((step.start, amount(&step.price)?)));
    Ok(Scale { base: amount(&base)?, tiers: tiers.collect::<Result<_, JsonError>>()? })
}

fn amount(rate: &Value) -> Result<Usd, JsonError> {
    // The publisher writes floats. Rust prints one with the same digits, and with no exponent.
    let text = match (rate.as_str(), rate.as_f64()) {
        (Some(text), _) => text.to_owned(),
        (None, Some(number)) => number.to_string(),
        (None, None) => rate.to_string(),
    };
    text.parse().map_err(JsonError::custom)
}
