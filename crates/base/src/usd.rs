//! Exact amounts of money.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Enough for a rate of 18 decimal places per million tokens.
const PLACES: usize = 24;
const DOLLAR: u128 = 10u128.pow(PLACES as u32);

/// Text that is not an amount.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not an amount of dollars such as `0.25`")]
pub struct AmountError(String);

/// An exact amount of US dollars, never negative. In JSON it is a string with no trailing zeros.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Usd(u128);

impl Usd {
    /// Nothing.
    pub const ZERO: Self = Self(0);

    /// What is left after taking `other` away, or zero if that is more.
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// The price of `count` units, where this amount buys `per` of them.
    #[doc(hidden)]
    pub fn of(self, count: u64, per: u128) -> Self {
        Self(self.0.div_ceil(per).saturating_mul(count.into()))
    }
}

impl std::ops::Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::ops::Add for &Usd {
    type Output = Usd;

    fn add(self, other: Self) -> Usd {
        *self + *other
    }
}

impl std::ops::AddAssign for Usd {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl std::iter::Sum for Usd {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, |sum, amount| sum + amount)
    }
}

impl FromStr for Usd {
    type Err = AmountError;

    fn from_str(text: &str) -> Result<Self, AmountError> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_plain = text.bytes().any(|byte| byte.is_ascii_digit())
            && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        let fraction = fraction.trim_end_matches('0');
        let units = (is_plain && fraction.len() <= PLACES)
            .then(|| format!("{whole}{fraction:0<PLACES$}").parse().ok());
        units.flatten().map(Self).ok_or_else(|| AmountError(text.to_owned()))
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:0PLACES$}", self.0 / DOLLAR, self.0 % DOLLAR);
        f.pad(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl fmt::Debug for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${self}")
    }
}

impl TryFrom<String> for Usd {
    type Error = AmountError;

    fn try_from(text: String) -> Result<Self, AmountError> {
        text.parse()
    }
}

impl From<Usd> for String {
    fn from(amount: Usd) -> Self {
        amount.to_string()
    }
}
