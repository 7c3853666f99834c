//! A number with its sign, scale and currency.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::fold::{BINDING_SPACE, fold, in_word, is_letter};
use super::foreign::Numerals;
use super::number::{self, Number};
use super::scan::{gap, keyword, link, phrase, split_while, starts_with_digit, word};
use super::spelled;
use crate::locale::CLDR;

/// A currency's code, or a sign that several currencies share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Currency(&'static str);

const DOLLARS: [&str; 7] = ["usd", "cad", "aud", "nzd", "sgd", "hkd", "mxn"];
const CROWNS: [&str; 4] = ["sek", "nok", "dkk", "isk"];

/// Codes such as `aed`, and signs made of letters such as `kr`.
static NAMES: LazyLock<HashSet<String>> =
    LazyLock::new(|| CLDR.currencies.iter().map(|name| fold(name)).collect());

impl Currency {
    /// The currency of a sign, code or name.
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(Self(match name {
            "$" | "dollar" | "dollars" | "do\u{301}lar" | "do\u{301}lares" => "$",
            "€" | "euro" | "euros" => "eur",
            "£" | "pound" | "pounds" => "gbp",
            "¥" => "¥",
            "yen" | "円" => "jpy",
            "yuan" => "cny",
            "₹" | "rupee" | "rupees" => "inr",
            "₩" => "krw",
            "rm" => "myr",
            "rp" => "idr",
            "zł" => "pln",
            "kc\u{30c}" => "czk",
            _ => NAMES.get(name)?,
        }))
    }

    fn covers(self, other: Self) -> bool {
        self == other
            || (self.0 == "$" && DOLLARS.contains(&other.0))
            || (self.0 == "kr" && CROWNS.contains(&other.0))
            || (self.0 == "rs" && matches!(other.0, "inr" | "pkr" | "lkr" | "npr"))
            || (self.0 == "¥" && matches!(other.0, "jpy" | "cny"))
    }

    /// Currencies differ only where both sides have one.
    pub(super) fn agree(a: Option<Self>, b: Option<Self>) -> bool {
        a.zip(b).is_none_or(|(a, b)| a.covers(b) || b.covers(a))
    }
}

/// Whether a word names a measure, so that the number before it is an amount.
pub(super) fn is_unit(word: &str) -> bool {
    const SHORT: [&str; 39] = [
        "%", "kg", "g", "mg", "lb", "lbs", "oz", "km", "m", "cm", "mm", "mi", "ft", "ml", "kb",
        "mb", "gb", "tb", "ms", "sec", "min", "mins", "h", "hr", "hrs", "mph", "kw", "kwh", "hz",
        "mhz", "ghz", "pcs", "people", "cl", "gal", "kgs", "mah", "kcal", "mp",
    ];
    const LONG: [&str; 17] = [
        "second", "minute", "hour", "day", "night", "week", "month", "year", "mile", "metre",
        "meter", "gram", "cent", "point", "item", "unit", "time",
    ];
    SHORT.contains(&word) || LONG.contains(&word.strip_suffix('s').unwrap_or(word))
}

/// Whether something runs up to a number. If nothing does, a hyphen before it is a minus sign.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Free,
    Joined,
}

/// Reads an amount.
pub(super) fn read(
    text: &str,
    start: Start,
    numerals: Numerals,
) -> Option<(Number, Option<Currency>, &str)> {
    let fresh = start == Start::Free;
    let minus = text.strip_prefix('-').filter(|_| fresh);
    let said = || keyword(text, "minus").or_else(|| keyword(text, "negative")).map(gap);
    let unsigned = minus.or_else(said);
    let mut negative = unsigned.is_some();
    let mut rest = unsigned.unwrap_or(text);
    let before = currency(rest).filter(|(name, ..)| name.len() <= 3).map(|(_, currency, after)| {
        let after = after.trim_start_matches([' ', BINDING_SPACE]);
        negative |= after.starts_with('-');
        rest = after.strip_prefix('-').unwrap_or(after);
        currency
    });
    if rest.starts_with(['.', ',', ' ']) && !(rest.starts_with('.') && (fresh || before.is_some()))
    {
        return None;
    }
    let in_words = || {
        let spelt = numerals.cardinal(rest).or_else(|| spelled::cardinal(rest));
        spelt.filter(|_| minus.is_none() && before.is_none())
    };
    let (number, rest) = number::in_digits(rest).or_else(in_words)?;
    let (power, rest) = scale(rest, before.is_some()).unwrap_or((0, rest));
    let (after, rest) = currency_after(rest, before).map_or((None, rest), |(c, r)| (Some(c), r));
    if rest.starts_with(in_word) && !is_unit(word(rest).0) {
        return None;
    }
    let currency = after.filter(|after| after.0 != "$").or(before).or(after);
    Some((number.scaled(power.into()).signed(negative), currency, rest))
}

fn currency(text: &str) -> Option<(&str, Currency, &str)> {
    let (name, rest) = match split_while(text, is_letter) {
        ("", _) => text.split_at(text.chars().next()?.len_utf8()),
        letters => letters,
    };
    Some((name, Currency::named(name)?, rest))
}

fn currency_after(text: &str, before: Option<Currency>) -> Option<(Currency, &str)> {
    let start = text.trim_start_matches([' ', BINDING_SPACE]);
    let (name, found, rest) =
        currency(start).or_else(|| currency(gap(text)).filter(|c| c.0.len() > 3))?;
    // In "8841 USD 30" the code belongs to the second number.
    let leads = name.len() <= 3
        && start.len() < text.len()
        && starts_with_digit(rest.trim_start_matches(' '));
    let runs_on = name != "円" && rest.starts_with(in_word);
    (!leads && !runs_on && Currency::agree(before, Some(found))).then_some((found, rest))
}

fn scale(text: &str, money: bool) -> Option<(u32, &str)> {
    let (signs, rest) = split_while(text, |c| !c.is_ascii() && "百千万萬亿億천만억".contains(c));
    if (1..=6).contains(&signs.len()) {
        let power = |c| match c {
            '百' => 2,
            '千' | '천' => 3,
            '万' | '萬' | '만' => 4,
            _ => 8,
        };
        return Some((signs.chars().map(power).sum(), rest));
    }
    match (word(text), word(gap(text))) {
        (("k", rest), _) => Some((3, rest)),
        (("m", rest), _) if money => Some((6, rest)),
        (("b", rest), _) if money => Some((9, rest)),
        (_, ("bn", rest)) => Some((9, rest)),
        (_, ("hundred", rest)) => Some(phrase(rest, &["thousand"]).map_or((2, rest), |r| (5, r))),
        _ => {
            let (name, rest) = word(link(text));
            Some((spelled::scale(name).or_else(|| super::foreign::scale(name))?, rest))
        }
    }
}
