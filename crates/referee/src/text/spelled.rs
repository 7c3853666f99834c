//! Numbers in English words.

use super::number::Number;
use super::scan::{gap, keyword, link, phrase, word};

const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] =
    ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];

/// The power of ten that a word stands for.
pub(super) fn scale(word: &str) -> Option<u32> {
    Some(match word {
        "hundred" => 2,
        "thousand" => 3,
        "lakh" => 5,
        "million" => 6,
        "crore" => 7,
        "billion" => 9,
        "trillion" => 12,
        _ => return None,
    })
}

fn small(word: &str) -> Option<u64> {
    SMALL.iter().position(|&name| name == word).map(|value| value as u64)
}

/// The tens that `word` begins with, and the rest of it.
fn tens(word: &str) -> Option<(u64, &str)> {
    (2..).zip(TENS).find_map(|(value, name)| Some((value * 10, word.strip_prefix(name)?)))
}

fn small_ordinal(word: &str) -> Option<u64> {
    match word {
        "first" => Some(1),
        "second" => Some(2),
        "third" => Some(3),
        "fifth" => Some(5),
        "eighth" => Some(8),
        "ninth" => Some(9),
        "twelfth" => Some(12),
        _ => small(word.strip_suffix("th")?),
    }
}

/// Whether a cardinal or an ordinal could begin with this word.
pub(super) fn may_begin_number(word: &str) -> bool {
    matches!(word, "a" | "half")
        || word.ends_with("ieth")
        || small(word).or_else(|| small_ordinal(word)).is_some()
        || tens(word).is_some()
}

/// Reads an ordinal below a hundred.
pub(super) fn ordinal(text: &str) -> Option<(u64, &str)> {
    let (first, rest) = word(text);
    if let Some(stem) = first.strip_suffix("ieth") {
        return (2..).zip(TENS).find_map(|(value, name)| {
            (name.strip_suffix('y') == Some(stem)).then_some((value * 10, rest))
        });
    }
    let Some((tens, "")) = tens(first) else { return Some((small_ordinal(first)?, rest)) };
    let (second, rest) = word(link(rest));
    small_ordinal(second).filter(|unit| (1..10).contains(unit)).map(|unit| (tens + unit, rest))
}

pub(super) fn below_hundred(text: &str) -> Option<(u64, &str)> {
    let (first, rest) = word(text);
    let Some((tens, joined)) = tens(first) else { return Some((small(first)?, rest)) };
    let unit = |word| small(word).filter(|unit| (1..10).contains(unit));
    if !joined.is_empty() {
        return Some((tens + unit(joined)?, rest));
    }
    let (second, after) = word(link(rest));
    Some(unit(second).map_or((tens, rest), |unit| (tens + unit, after)))
}

fn after_and(text: &str) -> &str {
    link(phrase(text, &["and"]).unwrap_or(text))
}

/// Reads what may stand before "thousand".
fn group(text: &str) -> Option<(u64, &str)> {
    let article = keyword(text, "a").filter(|rest| {
        let next = word(gap(rest)).0;
        next == "dozen" || scale(next).is_some()
    });
    let (value, rest) = article.map(|rest| (1, rest)).or_else(|| below_hundred(text))?;
    if let Some(rest) = phrase(rest, &["dozen"]) {
        return Some((value * 12, rest));
    }
    let Some(rest) = phrase(rest, &["hundred"]) else { return Some((value, rest)) };
    // "One hundred and two hundred" is two numbers.
    let more =
        below_hundred(after_and(rest)).filter(|(_, after)| phrase(after, &["hundred"]).is_none());
    Some(more.map_or((value * 100, rest), |(more, after)| (value * 100 + more, after)))
}

fn whole(text: &str) -> Option<(u64, &str)> {
    let (mut total, mut end, mut next, mut above) = (0, None, text, u32::MAX);
    while let Some((value, rest)) = group(next) {
        let (name, after) = word(link(rest));
        match scale(name) {
            None => return Some((total + value, rest)),
            Some(power) if power >= above => break,
            Some(power) => {
                total += value * 10_u64.pow(power);
                (end, next, above) = (Some(after), after_and(after), power);
            }
        }
    }
    Some((total, end?))
}

/// Reads a cardinal number. A scale after a fraction is left for the caller.
pub(super) fn cardinal(text: &str) -> Option<(Number, &str)> {
    if let Some(rest) = keyword(text, "half").and_then(|rest| phrase(rest, &["a"])) {
        let (next, after) = word(gap(rest));
        let dozen = (next == "dozen").then(|| (Number::whole(6), after));
        return dozen.or_else(|| scale(next).map(|_| (Number::new("", "5"), rest)));
    }
    let (value, mut rest) = whole(text)?;
    let mut fraction = String::new();
    if let Some(after) = phrase(rest, &["and", "a", "half"]) {
        (fraction, rest) = ("5".to_owned(), after);
    } else if let Some(mut next) = phrase(rest, &["point"]) {
        while let (name, after) = word(gap(next))
            && let Some(digit) = small(name).and_then(|d| char::from_digit(d as u32, 10))
        {
            fraction.push(digit);
            (next, rest) = (after, after);
        }
    }
    Some((Number::new(&value.to_string(), &fraction), rest))
}
