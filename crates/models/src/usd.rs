//! Exact amounts of money.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::SettingError;

/// Enough for a rate of 18 decimal places per million tokens.
const PLACES: usize = 24;
const DOLLAR: u128 = 10u128.pow(PLACES as u32);

/// An exact amount of US dollars, never negative. In JSON it is a string with no trailing zeros.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Usd(u128);

impl Usd {
    /// Nothing.
    pub const ZERO: Self = Self(0);

    /// Its digits, with no trailing zeros after the point, and how many of them follow the point.
    pub fn digits(self) -> (u128, u32) {
        let (mut digits, mut places) = (self.0, PLACES as u32);
        for zeros in [16, 8, 4, 2, 1] {
            if zeros <= places && digits.is_multiple_of(10u128.pow(zeros)) {
                (digits, places) = (digits / 10u128.pow(zeros), places - zeros);
            }
        }
        (digits, places)
    }

    /// The price of `count` units, where this amount buys `per` of them.
    pub(crate) fn of(self, count: u64, per: u128) -> Self {
        Self(self.0.div_ceil(per).saturating_mul(count.into()))
    }
}

impl std::ops::Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::iter::Sum for Usd {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, |sum, amount| sum + amount)
    }
}

impl FromStr for Usd {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_plain = text.bytes().any(|byte| byte.is_ascii_digit())
            && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        let fraction = fraction.trim_end_matches('0');
        let units = (is_plain && fraction.len() <= PLACES)
            .then(|| format!("{whole}{fraction:0<PLACES$}").parse().ok());
        units.flatten().map(Self).ok_or_else(|| {
            SettingError(format!("`{text}` is not an amount of dollars such as `0.25`"))
        })
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A leading 1 keeps the fraction's zeros, in less time than padding takes.
        let fraction = (DOLLAR + self.0 % DOLLAR).to_string();
        let text = [&(self.0 / DOLLAR).to_string(), ".", &fraction[1..]].concat();
        f.pad(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl fmt::Debug for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${self}")
    }
}

impl TryFrom<String> for Usd {
    type Error = SettingError;

    fn try_from(text: String) -> Result<Self, SettingError> {
        text.parse()
    }
}

impl From<Usd> for String {
    fn from(amount: Usd) -> Self {
        amount.to_string()
    }
}
