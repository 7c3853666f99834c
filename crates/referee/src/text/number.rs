//! Exact numbers, and how they are written in digits.

use super::fold::{BINDING_SPACE, in_word};
use super::scan::{digits, gap, starts_with_digit, word};

/// A decimal in its one shortest form, so that equal numbers are equal values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Number {
    negative: bool,
    /// With no zero at either end.
    digits: String,
    exponent: i64,
}

impl Number {
    pub(super) fn new(whole: &str, fraction: &str) -> Self {
        let mut digits = [whole, fraction].concat();
        let length = digits.trim_end_matches('0').len();
        digits.truncate(length);
        digits.drain(..length - digits.trim_start_matches('0').len());
        let exponent = if digits.is_empty() { 0 } else { whole.len() as i64 - length as i64 };
        Self { negative: false, digits, exponent }
    }

    pub(super) fn whole(value: u64) -> Self {
        Self::new(&value.to_string(), "")
    }

    /// Times ten to the power `power`.
    pub(super) fn scaled(mut self, power: i64) -> Self {
        if !self.digits.is_empty() {
            self.exponent += power;
        }
        self
    }

    pub(super) fn signed(mut self, negative: bool) -> Self {
        self.negative = negative && !self.digits.is_empty();
        self
    }

    pub(super) fn is_negative(&self) -> bool {
        self.negative
    }

    /// The number, if it is whole, not negative and not huge.
    pub(super) fn to_whole(&self) -> Option<u64> {
        if self.digits.is_empty() {
            return Some(0);
        }
        let scale = 10_u64.checked_pow(u32::try_from(self.exponent).ok()?)?;
        self.digits.parse::<u64>().ok()?.checked_mul(scale).filter(|_| !self.negative)
    }

    /// The number in ten-thousandths, if it is short enough for arithmetic.
    pub(super) fn to_amount(&self) -> Option<i128> {
        let power = u32::try_from(self.exponent + 4)
            .ok()
            .filter(|it| self.digits.len() + *it as usize <= 18)?;
        let amount = self.digits.parse::<i128>().unwrap_or_default() * 10_i128.pow(power);
        Some(if self.negative { -amount } else { amount })
    }

    /// Rounds to 15 digits what looks like a printed float, whose last digits are noise.
    fn without_noise(self) -> Self {
        if !(16..=17).contains(&self.digits.len()) || self.exponent > -3 {
            return self;
        }
        let Ok(value) = self.digits.parse::<u64>() else { return self };
        let extra = self.digits.len() as u32 - 15;
        let unit = 10_u64.pow(extra);
        Self::whole((value + unit / 2) / unit).scaled(self.exponent + i64::from(extra))
    }
}

/// Reads an unsigned number in digits. Digits with a leading zero are not one.
pub(super) fn in_digits(text: &str) -> Option<(Number, &str)> {
    let (first, after_first) = digits(text);
    if first.len() > 1 && first.starts_with('0') {
        return None;
    }
    let (whole, separator, rest) = match grouped(first, after_first) {
        Some((whole, separator, rest)) => (whole, Some(separator), rest),
        None => (first.to_owned(), None, after_first),
    };
    let (fraction, rest) = fraction(&whole, separator, rest).unwrap_or(("", rest));
    // A version or an address, such as 1.2.3, goes on.
    let goes_on = rest.strip_prefix(['.', ':', '^']).is_some_and(starts_with_digit);
    if goes_on || (whole.is_empty() && fraction.is_empty()) {
        return None;
    }
    Some((Number::new(&whole, fraction).without_noise(), rest))
}

/// Whether a currency follows whose users group digits with a point or a space.
fn names_european_money(rest: &str) -> bool {
    matches!(word(gap(rest)).0, "euro" | "euros" | "kr" | "zł" | "kc\u{30c}")
}

/// The digits of a number with thousands separators, and the separator.
fn grouped<'a>(first: &str, text: &'a str) -> Option<(String, char, &'a str)> {
    const MOST_GROUPS: usize = 12;
    let separator =
        text.chars().next().filter(|&c| matches!(c, ',' | '.' | '\'' | ' ' | BINDING_SPACE))?;
    if !(1..=3).contains(&first.len()) || first == "0" {
        return None;
    }
    let (mut groups, mut rest) = (Vec::new(), text);
    while let Some((group, after)) = rest.strip_prefix(separator).map(digits)
        && groups.len() < MOST_GROUPS
        && (group.len() == 3 || (group.len() == 2 && separator == ','))
    {
        groups.push(group);
        rest = after;
    }
    let (last, inner) = groups.split_last()?;
    // Pairs before the last group are the Indian way: 1,00,000.
    let regular = last.len() == 3 && inner.windows(2).all(|pair| pair[0].len() == pair[1].len());
    let decimal_comma = rest.strip_prefix(',').is_some_and(starts_with_digit);
    let european = decimal_comma || gap(rest).starts_with('€') || names_european_money(rest);
    let certain = match separator {
        '.' => european || groups.len() == 2,
        ' ' => {
            european || (groups.iter().any(|g| g.starts_with('0')) && !rest.starts_with(in_word))
        }
        _ => true,
    };
    (regular && certain).then(|| (format!("{first}{}", groups.concat()), separator, rest))
}

fn fraction<'a>(whole: &str, separator: Option<char>, text: &'a str) -> Option<(&'a str, &'a str)> {
    const SIGNS: [(&str, &str); 7] = [
        ("½", "5"),
        ("¼", "25"),
        ("¾", "75"),
        ("⅛", "125"),
        ("⅜", "375"),
        ("⅝", "625"),
        ("⅞", "875"),
    ];
    const TYPED: [(&str, &str); 3] = [(" 1/2", "5"), (" 1/4", "25"), (" 3/4", "75")];
    let close = text.strip_prefix(' ').unwrap_or(text);
    let sign = SIGNS.iter().find_map(|(sign, value)| Some((*value, close.strip_prefix(sign)?)));
    let typed = TYPED.iter().find_map(|(sign, value)| Some((*value, text.strip_prefix(sign)?)));
    if let Some(found) =
        sign.or(typed.filter(|(_, rest)| !rest.starts_with(|c| c == '/' || in_word(c))))
    {
        return Some(found);
    }
    let point = text.chars().next().filter(|&c| Some(c) != separator)?;
    let (fraction, rest) = digits(text.strip_prefix(['.', ','])?);
    // 1,2,3 and 8841,8850 are lists.
    let list = point == ','
        && (rest.strip_prefix(',').is_some_and(starts_with_digit)
            || (fraction.len() > 2 && whole.len() > 2 && fraction.len() != 3));
    (!fraction.is_empty() && !list).then_some((fraction, rest))
}
