//! The formats that pydantic and zod read more widely than JSON Schema does.
//!
//! Each check takes all that the standard takes. It adds spellings of a true date, address or id, and
//! nothing that is not one.

use std::sync::LazyLock;

use jsonschema::{ValidationOptions, Validator};
use regex::Regex;
use serde_json::json;

use super::dialect::{Writer, percent_encoded};
use super::pattern;

/// Whether the text is of a format as JSON Schema defines it.
macro_rules! is_standard {
    ($format:literal, $text:expr) => {{
        static CHECK: LazyLock<Option<Validator>> = LazyLock::new(|| standard($format));
        CHECK.as_ref().is_some_and(|check| check.is_valid(&json!($text)))
    }};
}

/// Whether a fixed pattern matches all of the text.
macro_rules! is_all {
    ($pattern:expr, $text:expr) => {{
        static WHOLE: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(&format!("(?-u)^(?:{})$", $pattern)).ok());
        WHOLE.as_ref().is_some_and(|whole| whole.is_match($text))
    }};
}

fn standard(format: &str) -> Option<Validator> {
    jsonschema::options().should_validate_formats(true).build(&json!({ "format": format })).ok()
}

pub(super) fn options(writer: Writer) -> ValidationOptions<'static> {
    // A pydantic model converts these, where other readers refuse them.
    let converts = writer == Writer::Pydantic;
    jsonschema::options()
        .should_validate_formats(true)
        .with_format("date", move |text| is_date(text) || (converts && is_midnight(text)))
        .with_format("date-time", move |text| is_date_time(text) || (converts && is_date(text)))
        .with_format("time", is_time)
        .with_format("duration", move |text| is_duration(text) || (converts && is_timedelta(text)))
        .with_format("uuid", move |text| {
            is_standard!("uuid", text) || (converts && is_hex_uuid(text))
        })
        .with_format("email", move |text| is_email(text) || (converts && is_named_email(text)))
        .with_format("hostname", |text| {
            is_standard!("hostname", text.strip_suffix('.').unwrap_or(text))
        })
        .with_format("ipv6", is_ipv6)
        .with_format("uri", |text| is_standard!("uri", text) || is_browser_url(text))
        .with_format("uri-reference", |text| {
            is_standard!("uri-reference", text)
                || (!text.contains(char::is_whitespace)
                    && is_standard!("uri-reference", percent_encoded(text)))
        })
        .with_format("regex", |text| {
            let respelt = text.trim_start_matches("(?i)").replace("(?P<", "(?<");
            is_standard!("regex", text) || is_standard!("regex", pattern::from_javascript(&respelt))
        })
        // zod leaves out the padding that this check asks for, and gives a pattern instead.
        .without_content_encoding_support("base64url")
}

fn is_date(text: &str) -> bool {
    is_standard!("date", text)
}

/// The seconds and the offset may be left out.
fn is_time(text: &str) -> bool {
    const TIME: &str =
        r"([01]\d|2[0-3]):[0-5]\d(:[0-5]\d([.,]\d+)?)?([Zz]|[-+]([01]\d|2[0-3])(:?[0-5]\d)?)?";
    is_all!(TIME, text) || is_standard!("time", text)
}

fn date_and_time(text: &str) -> Option<&str> {
    let (date, time) = text.split_once(['T', 't', ' ', '_'])?;
    is_date(date).then_some(time)
}

fn is_date_time(text: &str) -> bool {
    date_and_time(text).is_some_and(is_time)
}

fn is_midnight(text: &str) -> bool {
    date_and_time(text).is_some_and(|time| is_all!(r"00:00(:00(\.0+)?)?([Zz]|\+00:?00)?", time))
}

/// ISO 8601 with signs and fractions, and with any of its parts.
fn is_duration(text: &str) -> bool {
    const DURATION: &str = "[-+]?P(#Y)?(#M)?(#W)?(#D)?(T(#H)?(#M)?(#S)?)?";
    is_all!(DURATION.replace('#', r"[-+]?\d+([.,]\d+)?"), text) && !text.ends_with(['P', 'T'])
}

/// As Python prints one: `1 day, 2:30:00`.
fn is_timedelta(text: &str) -> bool {
    const CLOCK: &str = r"\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?";
    is_all!(format!(r"[-+]?({CLOCK}|\d+ ?(d|days?)(,? ?{CLOCK})?)"), text)
}

fn is_hex_uuid(text: &str) -> bool {
    let braced = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    let wrapped = braced.or(text.strip_prefix("urn:uuid:"));
    is_all!("[0-9a-fA-F]{32}", text) || wrapped.is_some_and(|inner| is_standard!("uuid", inner))
}

/// Letters of any script may stand where ASCII letters do.
fn is_email(text: &str) -> bool {
    let ascii = |c: char| if c.is_alphanumeric() && !c.is_ascii() { 'a' } else { c };
    is_standard!("email", text.chars().map(ascii).collect::<String>())
}

/// `Ida <ida@example.com>`. The name cannot hold a second address.
fn is_named_email(text: &str) -> bool {
    let parts = text.strip_suffix('>').and_then(|rest| rest.split_once('<'));
    parts.is_some_and(|(name, address)| {
        name.chars().all(|c| c.is_alphanumeric() || " .'-".contains(c)) && is_email(address)
    })
}

/// It may name its zone, as in `fe80::1%eth0`.
fn is_ipv6(text: &str) -> bool {
    let zoned = text.split_once('%').filter(|(_, zone)| is_all!(r"[\w.-]+", zone));
    is_standard!("ipv6", zoned.map_or(text, |(address, _)| address))
}

/// pydantic and zod both read a URL as a browser does. A browser also drops line breaks, but the
/// tool would be sent them, and it takes any words after a colon for an address.
fn is_browser_url(text: &str) -> bool {
    !text.contains(char::is_control)
        && url::Url::parse(text).is_ok_and(|url| url.has_host() || !text.contains(' '))
}
