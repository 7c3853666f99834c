//! Amounts of money in a run's budget.

use std::fmt;
use std::str::FromStr;

use bigdecimal::BigDecimal;
use serde::{Deserialize, Serialize};

use crate::SyntaxError;

/// An exact amount of US dollars, never negative. In JSON it is a string with no trailing zeros.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Usd(BigDecimal);

impl Usd {
    /// The amount whose last `places` digits follow the point.
    #[doc(hidden)]
    pub fn new(digits: u128, places: u32) -> Self {
        Self(BigDecimal::new(digits.into(), places.into()))
    }
}

impl std::ops::Add for &Usd {
    type Output = Usd;

    fn add(self, other: Self) -> Usd {
        Usd(&self.0 + &other.0)
    }
}

impl FromStr for Usd {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let is_plain =
            text.len() <= 100 && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let amount = if is_plain { text.parse().ok() } else { None };
        amount.map(Self).ok_or_else(|| {
            SyntaxError(format!("`{text}` is not an amount of dollars such as `0.25`"))
        })
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.normalized().to_plain_string())
    }
}

impl TryFrom<String> for Usd {
    type Error = SyntaxError;

    fn try_from(text: String) -> Result<Self, SyntaxError> {
        text.parse()
    }
}

impl From<Usd> for String {
    fn from(amount: Usd) -> Self {
        amount.to_string()
    }
}
