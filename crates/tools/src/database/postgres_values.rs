//! JSON values to and from PostgreSQL's types.

use std::error::Error;

use jiff::SignedDuration;
use jiff::civil::{DateTime, datetime};
use remitrun_base::{json, number};
use serde_json::Value;
use tokio_postgres::types::private::BytesMut;
use tokio_postgres::types::{Format, FromSql, IsNull, Kind, ToSql, Type, to_sql_checked};

use super::rows::{blob, float};
use crate::call::plain;

type Fault = Box<dyn Error + Sync + Send>;

const EPOCH: DateTime = datetime(2000, 1, 1, 0, 0, 0, 0);

const JSONB_VERSION: u8 = 1;

/// The digits that any reader of a JSON number is sure to keep.
const EXACT_DIGITS: usize = 15;

/// Decimal places beyond these come from a division, so a reader that rounds them loses nothing.
const MEANT_PLACES: usize = 6;

/// An argument. It is sent as text, which the server reads as whatever type the statement needs.
#[derive(Debug)]
pub(super) struct Parameter<'a>(pub(super) &'a Value);

impl ToSql for Parameter<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Fault> {
        if self.0.is_null() {
            return Ok(IsNull::Yes);
        }
        out.extend_from_slice(literal(self.0, kind).as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

fn literal(value: &Value, kind: &Type) -> String {
    match (value, kind.kind()) {
        (_, Kind::Domain(base)) => literal(value, base),
        _ if matches!(*kind, Type::JSON | Type::JSONB) => value.to_string(),
        (Value::Array(items), Kind::Array(element)) => {
            let item = |item: &Value| match item {
                Value::Null => "NULL".to_owned(),
                _ => {
                    let text = literal(item, element);
                    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
                }
            };
            format!("{{{}}}", items.iter().map(item).collect::<Vec<_>>().join(","))
        }
        // JSON Schema counts `2.0` as an integer, and PostgreSQL does not.
        (Value::Number(number), _) => number::plain(number).into(),
        _ => plain(value).into_owned(),
    }
}

/// A value of any type, in the server's binary form.
#[derive(Debug)]
pub(super) struct Binary<'a>(pub(super) &'a [u8]);

impl<'a> FromSql<'a> for Binary<'a> {
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Result<Self, Fault> {
        Ok(Self(bytes))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl ToSql for Binary<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Fault> {
        out.extend_from_slice(self.0);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// Reads the common types. The server is asked to turn the others into JSON.
pub(super) fn decode(kind: &Type, bytes: &[u8]) -> Option<Value> {
    let integer = || i64::from_sql(kind, bytes).ok();
    let after_epoch = |time| EPOCH.checked_add(time).ok();
    let timestamp = || after_epoch(SignedDuration::from_micros(integer()?));
    Some(match *kind {
        Type::VOID => Value::Null,
        Type::BOOL => bool::from_sql(kind, bytes).ok()?.into(),
        Type::INT2 => i16::from_sql(kind, bytes).ok()?.into(),
        Type::INT4 => i32::from_sql(kind, bytes).ok()?.into(),
        Type::INT8 => integer()?.into(),
        // By way of its text, so that 0.1 does not become 0.10000000149.
        Type::FLOAT4 => float(f32::from_sql(kind, bytes).ok()?.to_string().parse().ok()?),
        Type::FLOAT8 => float(f64::from_sql(kind, bytes).ok()?),
        Type::NUMERIC => numeric(bytes)?,
        Type::JSON => json::from_slice(bytes).ok()?,
        Type::JSONB => json::from_slice(bytes.strip_prefix(&[JSONB_VERSION])?).ok()?,
        Type::BYTEA => blob(bytes),
        Type::DATE => {
            let days = i64::from(i32::from_sql(kind, bytes).ok()?);
            after_epoch(SignedDuration::from_hours(days * 24))?.date().to_string().into()
        }
        Type::TIMESTAMP => timestamp()?.to_string().into(),
        Type::TIMESTAMPTZ => format!("{}Z", timestamp()?).into(),
        _ if <&str as FromSql>::accepts(kind) => <&str>::from_sql(kind, bytes).ok()?.into(),
        _ if matches!(kind.kind(), Kind::Enum(_)) => std::str::from_utf8(bytes).ok()?.into(),
        _ => return None,
    })
}

/// A number where JSON can hold it, and else its exact digits as text.
fn numeric(bytes: &[u8]) -> Option<Value> {
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|pair| i16::from_be_bytes(*pair)).collect();
    // The digits are in base 10,000, and `weight` is the power of the first.
    let [_, weight, sign @ (0 | 0x4000), scale, digits @ ..] = words.as_slice() else {
        return None;
    };
    let weight = i32::from(*weight);
    let group = |power: i32| {
        let digit = usize::try_from(weight - power).ok().and_then(|index| digits.get(index));
        format!("{:04}", digit.unwrap_or(&0))
    };
    let whole: String = (0..=weight).rev().map(group).collect();
    let fraction: String = (1..=(i32::from(*scale) + 3) / 4).map(|place| group(-place)).collect();
    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    let sign = if *sign == 0 { "" } else { "-" };
    let text = format!("{sign}{whole:0>1}");
    if fraction.is_empty() {
        return Some(text.parse::<i64>().map_or_else(|_| text.into(), Value::from));
    }
    let text = format!("{text}.{fraction}");
    let fits = whole.len() + fraction.len().min(MEANT_PLACES) <= EXACT_DIGITS;
    Some(if fits { number::parse(&text)?.into() } else { text.into() })
}
