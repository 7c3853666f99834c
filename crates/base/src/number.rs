//! JSON numbers by their exact value.
//!
//! A [`Number`] holds the digits that it was written with. `==` compares those, so it tells `5` from
//! `5.0`, and `as_f64` rounds, so it does not tell two long ids apart. Use these functions instead.

use std::borrow::Cow;

use serde_json::Number;

/// `serde` has no long numbers, so `serde_json` passes one as a map from this key to its digits.
pub const SERDE_KEY: &str = "$serde_json::private::Number";

/// A number is written out with at most this many zeros. Any double needs fewer.
const MOST_ZEROS: usize = 400;

/// Whether two numbers have the same value.
pub fn equal(a: &Number, b: &Number) -> bool {
    a == b || plain(a) == plain(b)
}

/// The one spelling of a number's value: `42.0` and `4.2e1` are both `42`. Only a number that would
/// take hundreds of zeros has an exponent.
pub fn plain(number: &Number) -> Cow<'_, str> {
    let text = number.as_str();
    let is_plain = !text.contains(['.', 'e']) && text != "-0" && text.len() <= MOST_ZEROS;
    if is_plain { text.into() } else { respelt(text).map_or(text.into(), Cow::Owned) }
}

/// `None` for an exponent that is itself past 64 bits.
fn respelt(text: &str) -> Option<String> {
    let (sign, unsigned) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let digits = all.trim_matches('0');
    if digits.is_empty() {
        return Some("0".into());
    }
    // The value is `digits` times ten to this power.
    let power = i128::from(exponent.parse::<i64>().ok()?) + whole.len() as i128
        - all.trim_end_matches('0').len() as i128;
    let before_point = digits.len() as i128 + power;
    let zeros = |count: i128| "0".repeat(count as usize);
    Some(if power.max(-before_point) > MOST_ZEROS as i128 {
        format!("{sign}{digits}e{power}")
    } else if power >= 0 {
        format!("{sign}{digits}{}", zeros(power))
    } else if before_point > 0 {
        let (whole, fraction) = digits.split_at(before_point as usize);
        format!("{sign}{whole}.{fraction}")
    } else {
        format!("{sign}0.{}{digits}", zeros(-before_point))
    })
}

/// The double that is printed as this very value, if there is one. `0.1` has one.
pub fn as_double(number: &Number) -> Option<f64> {
    number.as_f64().filter(|double| Number::from_f64(*double).is_some_and(|it| equal(&it, number)))
}

/// Reads a decimal, which may be spelt as `+5`, `.5` or `5.` too.
///
/// A fraction that a double holds gets the double's spelling, so `19.90` is `19.9`. Digests, keys and
/// saved runs then do not depend on how it was written.
pub fn parse(text: &str) -> Option<Number> {
    let double: f64 = text.parse().ok()?;
    let exact = || respelt(text.trim_start_matches('+'))?.parse::<Number>().ok();
    let written = text.parse::<Number>().ok().or_else(exact)?;
    if !text.contains(['.', 'e', 'E']) {
        return Some(written);
    }
    Some(Number::from_f64(double).filter(|short| equal(short, &written)).unwrap_or(written))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Number {
        text.parse().unwrap()
    }

    #[test]
    fn a_value_has_one_spelling() {
        for (spellings, expected) in [
            ("5 5.0 5.000 0.5e1 50E-1", "5"),
            ("0 -0 -0.0 0e99", "0"),
            ("-0.0125 -1.25e-2", "-0.0125"),
            ("89470000123456789017 8.9470000123456789017e19", "89470000123456789017"),
            ("1.234567890123456789 1.2345678901234567890", "1.234567890123456789"),
            ("1200 1.2e3", "1200"),
            ("1e999999999 10e999999998", "1e999999999"),
            ("25e-1000 2.5e-999", "25e-1000"),
            (&format!("1e500 1{}", "0".repeat(500)), "1e500"),
        ] {
            for spelling in spellings.split(' ') {
                assert_eq!(plain(&number(spelling)), expected);
            }
        }
    }

    #[test]
    fn numbers_that_share_a_double_differ() {
        for (a, b) in [
            ("89470000123456789017", "89470000123456789018"),
            ("9007199254740993", "9007199254740992.0"),
            ("0.1", "0.10000000000000001"),
            ("0", "1e-999"),
            ("1e99999999999999999999", "1e99999999999999999998"),
        ] {
            assert!(!equal(&number(a), &number(b)), "{a} {b}");
        }
    }

    #[test]
    fn a_decimal_is_read_without_loss() {
        for (text, read) in [
            ("19.90", "19.9"),
            ("5.", "5.0"),
            ("+5", "5"),
            ("-.5", "-0.5"),
            ("1E2", "100.0"),
            ("+.1234567890123456789", "0.1234567890123456789"),
            ("100000000000000000000", "100000000000000000000"),
        ] {
            assert_eq!(parse(text), Some(number(read)));
        }
        assert!(["", ".", "inf", "NaN", "1e", "1_0"].iter().all(|text| parse(text).is_none()));
    }
}
