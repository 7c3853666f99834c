//! Dates and times of day, as ISO 8601 and as people write them.

use std::ops::RangeInclusive;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::fold::in_word;
use super::scan::{digits, ends_figure, gap, keyword, link, phrase, starts_with_digit, word};
use super::{foreign, spelled};

/// The first instant of an ISO day, or an ISO or SQL instant. `zone` serves where it has no offset.
pub(crate) fn first_instant(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let text = text.trim();
    let (text, zone) =
        text.strip_suffix(" UTC").map_or((text, zone.clone()), |t| (t, TimeZone::UTC));
    text.parse().ok().or_else(|| zone.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

/// The last instant of an ISO day; for an instant, the instant itself.
pub(crate) fn last_instant(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let text = text.trim();
    if text.len() > "2000-01-01".len() {
        return first_instant(text, zone).or_else(|| end_of_time(text));
    }
    let next = text.parse::<Date>().ok()?.tomorrow().and_then(|day| zone.to_timestamp(day.into()));
    next.and_then(|next| next.checked_sub(SignedDuration::from_nanos(1)))
        .ok()
        .or_else(|| end_of_time(text))
}

/// People write the last day of 9999 for "never", and it lies past the last timestamp.
fn end_of_time(text: &str) -> Option<Timestamp> {
    text.parse::<Date>().ok().filter(|day| day.year() == 9999).map(|_| Timestamp::MAX)
}

/// A date, which may lack its year or its day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Day {
    pub(super) year: Option<u32>,
    pub(super) month: u32,
    pub(super) day: Option<u32>,
}

impl Day {
    fn new(year: Option<u32>, month: u32, day: Option<u32>) -> Option<Self> {
        let (y, m) = (year.unwrap_or(2000).try_into().ok()?, month.try_into().ok()?);
        Date::new(y, m, day.unwrap_or(1).try_into().ok()?).ok()?;
        Some(Self { year, month, day })
    }

    /// The days since 1970.
    pub(super) fn count(self) -> Option<i64> {
        let (year, month) =
            (self.year.unwrap_or(2000).try_into().ok()?, self.month.try_into().ok()?);
        let date = Date::new(year, month, self.day?.try_into().ok()?).ok()?;
        Some(date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24)
    }

    /// Whether `name` is its day of the week, in full or cut short.
    pub(super) fn falls_on(self, name: &str) -> bool {
        const WEEKDAYS: [&str; 7] =
            ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
        let weekday = || {
            let (year, month) = (self.year?.try_into().ok()?, self.month.try_into().ok()?);
            let date = Date::new(year, month, self.day?.try_into().ok()?).ok()?;
            WEEKDAYS.get(usize::try_from(date.weekday().to_monday_zero_offset()).ok()?)
        };
        name.len() >= 3 && weekday().is_some_and(|weekday| weekday.starts_with(name))
    }
}

/// A time of day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Clock {
    pub(super) hour: u32,
    pub(super) minute: u32,
    pub(super) nanoseconds: u64,
}

impl Clock {
    pub(super) fn at(hour: u32, minute: u32) -> Self {
        Self { hour, minute, nanoseconds: 0 }
    }
}

fn field(text: &str, width: RangeInclusive<usize>) -> Option<(u32, &str)> {
    let (figure, rest) = digits(text);
    width.contains(&figure.len()).then(|| Some((figure.parse().ok()?, rest)))?
}

pub(super) fn month_named(name: &str) -> Option<u32> {
    english_month(name).or_else(|| foreign::month(name))
}

fn english_month(name: &str) -> Option<u32> {
    const MONTHS: [&str; 12] = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    let short = name.len() == 3 || name == "sept";
    (1..)
        .zip(MONTHS)
        .find_map(|(n, month)| (month == name || (short && month.starts_with(name))).then_some(n))
}

fn month(text: &str) -> Option<(u32, &str, &str)> {
    let (name, rest) = word(text);
    let month = month_named(name).or_else(|| foreign::short_month(name))?;
    let is_whole = name == "may" || foreign::month(name).is_some();
    let short = !is_whole && (name.len() == 3 || foreign::short_month(name).is_some());
    Some((month, rest, rest.strip_prefix('.').filter(|_| short).unwrap_or(rest)))
}

/// Skips the ending of 1st, 2nd, 3rd or 4th.
pub(super) fn ordinal_ending(text: &str) -> Option<&str> {
    ["st", "nd", "rd", "th"].iter().find_map(|ending| keyword(text, ending))
}

fn day_of_month(text: &str) -> Option<(u32, &str)> {
    let (day, rest) = field(text, 1..=2)?;
    let rest = ordinal_ending(rest).unwrap_or(rest);
    let before_year = rest.starts_with(',') && year_after(rest).is_some();
    (ends_figure(rest) || before_year).then_some((day, rest))
}

/// Skips the word that joins the parts of a date, as in "3rd of March" and "3 de marzo".
fn after_of(text: &str) -> Option<&str> {
    ["of", "de", "del"].iter().find_map(|of| phrase(text, &[of]))
}

/// Reads the day of "14. Oktober" or of "1er octobre".
fn foreign_day(text: &str) -> Option<(u32, &str)> {
    let (day, rest) = field(text, 1..=2)?;
    if let Some(rest) = ["er", "o", ".o", "°"].iter().find_map(|ending| keyword(rest, ending)) {
        return Some((day, rest));
    }
    let rest = rest.strip_prefix('.')?;
    let (name, after) = word(rest.trim_start_matches([' ', super::fold::BINDING_SPACE]));
    // In "1. April 5", the 1 numbers an item of a list.
    (foreign::is_german_month(name) && day_of_month(gap(after)).is_none()).then_some((day, rest))
}

fn year_after(text: &str) -> Option<(u32, &str)> {
    let text = text.strip_prefix(',').or_else(|| after_of(text)).unwrap_or(text);
    field(link(text), 4..=4).filter(|(year, rest)| (1000..3000).contains(year) && ends_figure(rest))
}

/// Reads a date.
pub(super) fn day(text: &str) -> Option<(Day, &str)> {
    if !starts_with_digit(text) {
        return month_first(text).or_else(|| day_first(text));
    }
    year_first(text).or_else(|| day_first(text)).or_else(|| match readings(text)? {
        ([Some(a), Some(b)], _) if a != b => None,
        ([a, b], rest) => Some((a.or(b)?, rest)),
    })
}

fn year_first(text: &str) -> Option<(Day, &str)> {
    let (year, rest) = field(text, 4..=4)?;
    let mark = rest.chars().next().filter(|c| matches!(c, '-' | '/' | '.' | '年'))?;
    let (month, rest) = field(rest.strip_prefix(mark)?, 1..=2)?;
    let (day, rest) = field(rest.strip_prefix(if mark == '年' { '月' } else { mark })?, 1..=2)?;
    let rest = rest.strip_prefix('日').unwrap_or(rest);
    let timed = rest.strip_prefix('t').is_some_and(|time| clock(time, true).is_some());
    // 2026-03-06-0042 is a reference number.
    let serial = rest
        .strip_prefix(mark)
        .is_some_and(|more| starts_with_digit(more) && !digits(more).1.starts_with([mark, ':']));
    let ends = mark == '年' || timed || !(serial || rest.starts_with(in_word));
    ends.then_some((Day::new(Some(year), month, Some(day))?, rest))
}

/// What a date in digits with the year last can mean: day first, and month first.
pub(super) fn readings(text: &str) -> Option<([Option<Day>; 2], &str)> {
    let (a, rest) = field(text, 1..=2)?;
    let mark = rest.chars().next().filter(|c| matches!(c, '-' | '/' | '.'))?;
    let (b, rest) = field(rest.strip_prefix(mark)?, 1..=2)?;
    let (year, rest) =
        field(rest.strip_prefix(mark)?, 4..=4).filter(|(_, rest)| ends_figure(rest))?;
    let month_first = Day::new(Some(year), a, Some(b)).filter(|_| mark != '.');
    Some(([Day::new(Some(year), b, Some(a)), month_first], rest))
}

fn day_first(text: &str) -> Option<(Day, &str)> {
    let in_words = || {
        let (day, rest) = spelled::ordinal(text)?;
        phrase(rest, &["of"]).map(|_| (day as u32, rest))
    };
    let (day, rest) = foreign_day(text)
        .or_else(|| day_of_month(text))
        .or_else(in_words)
        .or_else(|| foreign::day_in_words(text))?;
    let (month, rest, dotted) = month(link(after_of(rest).unwrap_or(rest)))?;
    let (year, rest) = year_after(dotted).map_or((None, rest), |(year, rest)| (Some(year), rest));
    Some((Day::new(year, month, Some(day))?, rest))
}

fn month_first(text: &str) -> Option<(Day, &str)> {
    let name = word(text).0;
    let (month, _, rest) = month_named(name).and_then(|_| month(text))?;
    if let Some((year, rest)) = year_after(rest) {
        return Some((Day::new(Some(year), month, None)?, rest));
    }
    // Only English puts the month before the day.
    english_month(name)?;
    let next = link(phrase(rest, &["the"]).unwrap_or(rest));
    let in_words = || spelled::ordinal(next).map(|(day, rest)| (day as u32, rest));
    let (day, rest) = day_of_month(next).or_else(in_words)?;
    let (year, rest) = year_after(rest).map_or((None, rest), |(year, rest)| (Some(year), rest));
    Some((Day::new(year, month, Some(day))?, rest))
}

/// Reads "am" or "pm", as the hours to add.
fn half_day(text: &str) -> Option<(u32, &str)> {
    const NAMES: [(&str, u32); 8] = [
        ("am", 0),
        ("pm", 12),
        ("a.m.", 0),
        ("p.m.", 12),
        ("a.m", 0),
        ("p.m", 12),
        ("midnight", 0),
        ("noon", 12),
    ];
    let text = gap(text);
    NAMES.iter().find_map(|(name, hours)| Some((*hours, keyword(text, name)?)))
}

/// The half of the day that the start of "6-8 pm" or "6:30 to 8 pm" takes from its end.
fn shared_half_day(hour: u32, text: &str, minutes: bool) -> Option<u32> {
    // In "order 6 to 8 pm" the 6 is no time.
    let text = if minutes { gap(text) } else { text };
    let next = text.strip_prefix('-').or_else(|| keyword(text, "to"))?;
    let (end, rest) = field(gap(next), 1..=2)?;
    let rest = rest.strip_prefix(':').map_or(rest, |minute| digits(minute).1);
    let (half, _) = half_day(rest)?;
    Some(if hour % 12 <= end % 12 { half } else { 12 - half })
}

/// Reads a time of day, with its offset from UTC in minutes. `iso` says that a `T` led up to it.
pub(super) fn clock(text: &str, iso: bool) -> Option<(Clock, Option<i32>, &str)> {
    match word(text) {
        ("noon" | "midday", rest) => return Some((Clock::at(12, 0), None, rest)),
        ("midnight", rest) => return Some((Clock::at(0, 0), None, rest)),
        _ => {}
    }
    let in_words = || spelled::below_hundred(text).map(|(hour, rest)| (hour as u32, rest));
    let (mut hour, after_hour) = field(text, 1..=2).or_else(in_words)?;
    let spaced = || keyword(gap(after_hour), "h").map(gap);
    let minutes = after_hour
        .strip_prefix([':', '.', 'h'])
        .or_else(spaced)
        .and_then(|rest| field(rest, 2..=2));
    let (minute, rest) = minutes.unwrap_or((0, after_hour));
    let exact = seconds(rest).filter(|_| minutes.is_some());
    let (nanoseconds, mut rest) = exact.unwrap_or((0, rest));
    let plain = minutes.is_some() && !after_hour.starts_with('.');
    let on_dial = (1..=12).contains(&hour);
    let o_clock = keyword(gap(rest), "o'clock").or_else(|| keyword(gap(rest), "uhr"));
    rest = o_clock.unwrap_or(rest);
    if let Some((half, after)) =
        half_day(rest).filter(|&(half, _)| on_dial || (plain && hour / 12 == half / 12))
    {
        (hour, rest) = (hour % 12 + half, after);
    } else if let Some(half) = shared_half_day(hour, rest, plain).filter(|_| on_dial) {
        hour = hour % 12 + half;
    } else if !plain && o_clock.is_none() {
        return None;
    }
    let (offset, rest) =
        offset(rest, iso || exact.is_some()).map_or((None, rest), |(o, r)| (Some(o), r));
    let valid = minute < 60 && (hour < 24 || (hour, minute) == (24, 0));
    let goes_on =
        rest.starts_with(in_word) || rest.strip_prefix([':', '.']).is_some_and(starts_with_digit);
    (valid && !goes_on).then_some((Clock { hour, minute, nanoseconds }, offset, rest))
}

fn seconds(text: &str) -> Option<(u64, &str)> {
    let (seconds, rest) = field(text.strip_prefix(':')?, 2..=2).filter(|(s, _)| *s <= 60)?;
    let whole = u64::from(seconds) * 1_000_000_000;
    let Some((part, after)) = rest.strip_prefix('.').and_then(|part| field(part, 1..=9)) else {
        return Some((whole, rest));
    };
    let places = (rest.len() - after.len() - 1) as u32;
    Some((whole + u64::from(part) * 10_u64.pow(9 - places), after))
}

/// Reads a zone. A bare sign begins one only where `signed`, as 9:00-17:00 is a range.
fn offset(text: &str, signed: bool) -> Option<(i32, &str)> {
    let name =
        keyword(text, "z").or_else(|| phrase(text, &["utc"])).or_else(|| phrase(text, &["gmt"]));
    let shift = |text| {
        let sign = if str::starts_with(text, '-') { -1 } else { 1 };
        let rest = text.strip_prefix(['+', '-'])?;
        let (minutes, rest) =
            field(rest, 4..=4).map(|(n, rest)| (n / 100 * 60 + n % 100, rest)).or_else(|| {
                let (hours, rest) = field(rest, 1..=2)?;
                let (minutes, rest) =
                    rest.strip_prefix(':').and_then(|m| field(m, 2..=2)).unwrap_or((0, rest));
                Some((hours * 60 + minutes, rest))
            })?;
        (minutes <= 14 * 60 && ends_figure(rest)).then_some((sign * minutes as i32, rest))
    };
    match name {
        Some(rest) => shift(rest).or(Some((0, rest))),
        None => shift(text).filter(|_| signed),
    }
}
