//! Amounts of dollars, which both databases keep as exact decimal text.

use bigdecimal::{BigDecimal, Signed};
use serde::Serializer;

use crate::error::{Error, Fault, Result};

const MAX_DIGITS: u64 = 100;

/// An amount with no exponent and no trailing zeros.
pub fn plain(amount: &BigDecimal) -> String {
    amount.normalized().to_plain_string()
}

/// Refuses an amount that would give money back, or whose digits would fill the store.
pub(crate) fn check(amount: Option<&BigDecimal>) -> Result<()> {
    let is_bad = |amount: &BigDecimal| {
        amount.is_negative()
            || amount.digits() > MAX_DIGITS
            || amount.fractional_digit_count().unsigned_abs() > MAX_DIGITS
    };
    if amount.is_some_and(is_bad) { Err(Error::Amount) } else { Ok(()) }
}

pub(crate) fn parse(text: &str) -> Result<BigDecimal, Fault> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    is_plain.then(|| text.parse().ok()).flatten().ok_or_else(|| Fault::unreadable("an amount"))
}

pub(crate) fn serialize<S: Serializer>(amount: &BigDecimal, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&plain(amount))
}
