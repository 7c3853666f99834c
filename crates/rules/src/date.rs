//! The format's dates: a day, or an instant with an offset.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

use crate::decimal::Decimal;

/// The instant in UTC. A bare day stands for its midnight.
pub(crate) fn parse(text: &str) -> Option<DateTime> {
    let (day, time) = text.split_at_checked(10)?;
    let [year, month, day] = fields(day, "0000-00-00")?;
    let day = Date::new(year, month as i8, day as i8).ok().filter(|_| year > 0)?;
    if time.is_empty() {
        return Some(day.into());
    }
    let (clock, mut zone) = time.strip_prefix('T')?.split_at_checked(8)?;
    let [hour, minute, second] = fields(clock, "00:00:00")?.map(|field| field as i8);
    let mut nanoseconds = 0;
    if let Some(rest) = zone.strip_prefix('.') {
        zone = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let fraction = &rest[..rest.len() - zone.len()];
        if fraction.is_empty() {
            return None;
        }
        nanoseconds = format!("{fraction:0<9.9}").parse().ok()?;
    }
    let minutes_ahead = match zone.split_at_checked(1)? {
        ("Z", "") => 0,
        (sign @ ("+" | "-"), offset) => match fields(offset, "00:00")? {
            [hours @ 0..24, minutes @ 0..60] if sign == "+" => hours * 60 + minutes,
            [hours @ 0..24, minutes @ 0..60] => -(hours * 60 + minutes),
            _ => return None,
        },
        _ => return None,
    };
    let local = day.to_datetime(jiff::civil::Time::new(hour, minute, second, nanoseconds).ok()?);
    let utc = local.checked_sub(SignedDuration::from_mins(minutes_ahead.into())).ok()?;
    (utc.year() > 0).then_some(utc)
}

/// The numbers of a text laid out like `layout`, where `0` stands for a digit.
fn fields<const N: usize>(text: &str, layout: &str) -> Option<[i16; N]> {
    let (mut fields, mut at) = ([0; N], 0);
    for (byte, wanted) in text.bytes().zip(layout.bytes()) {
        match wanted {
            b'0' if byte.is_ascii_digit() => fields[at] = fields[at] * 10 + i16::from(byte - b'0'),
            _ if byte == wanted => at += 1,
            _ => return None,
        }
    }
    (text.len() == layout.len()).then_some(fields)
}

pub(crate) fn days_between(from: DateTime, to: DateTime) -> i64 {
    to.date().duration_since(from.date()).as_hours() / 24
}

pub(crate) fn years_between(from: DateTime, to: DateTime) -> i64 {
    if to.date() < from.date() {
        return -years_between(to, from);
    }
    i64::from(to.year() - from.year())
        - i64::from((to.month(), to.day()) < (from.month(), from.day()))
}

pub(crate) fn hours_between(from: DateTime, to: DateTime) -> Option<Decimal> {
    let span = to.duration_since(from);
    let fraction =
        Decimal::from(i64::from(span.subsec_nanos())).divided_by(1_000_000_000.into())?;
    Decimal::from(span.as_secs()).plus(fraction)?.divided_by(3600.into())
}
