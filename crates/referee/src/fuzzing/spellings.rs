//! Input: `TEXT | VALUE`.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use super::halves;
use crate::text::{Figures, Text, first_instant, gist, last_instant, same, states};

pub fn run(data: &[u8]) -> bool {
    if let Some(bytes) = data.last_chunk() {
        a_value_is_its_own_spelling(i32::from_le_bytes(*bytes));
    }
    let Some((text, value)) = halves(data) else { return false };
    compare(text, value);
    search(text, value);
    figures(text, value);
    let zone = &TimeZone::UTC;
    if let (Some(first), Some(last)) = (first_instant(text, zone), last_instant(text, zone)) {
        assert!(first <= last);
    }
    true
}

fn a_value_is_its_own_spelling(number: i32) {
    let (whole, cents) = (number.unsigned_abs() / 100, number.unsigned_abs() % 100);
    let sign = if number < 0 { "-" } else { "" };
    let amount = json!(format!("{sign}${whole}.{cents:02}"));
    assert!(same(&amount, &json!(f64::from(number) / 100.0)), "{amount}");
    assert!(!same(&amount, &json!((f64::from(number) + 1.0) / 100.0)), "{amount}");

    let instant = Timestamp::from_second(number.into()).unwrap();
    let day = json!(instant.strftime("%B %-d, %Y").to_string());
    assert!(states(&json!(instant), &day), "{instant} {day}");
}

fn compare(a: &str, b: &str) {
    let (a, b) = (json!(a), json!(b));
    let (is_same, is_stated) = (same(&a, &b), states(&a, &b));
    assert_eq!(is_same, same(&b, &a), "`same` has no direction");
    if is_same {
        assert!(is_stated);
        if let (Some(a), Some(b)) = (gist(&a), gist(&b)) {
            assert_eq!(a, b);
        }
    }
}

fn search(original: &str, value: &str) {
    let text = Text::new(original);
    for span in text.quote(value).iter().take(2) {
        assert!(original.get(span.clone()).is_some(), "a quote's place is in the text");
        text.has_within(span, "", &json!(value), "");
    }
    let value = Text::new(value);
    text.has(&value);
    text.rival_shape(&value, "order_id");
}

fn figures(text: &str, other: &str) {
    let mut pool = Figures::default();
    pool.add_text(text);
    assert_eq!(pool.unsupported(&Text::new(text)), [""; 0], "a text supports its own figures");
    pool.unsupported(&Text::new(other));
}
