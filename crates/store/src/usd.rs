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

/// The exact sum of many amounts. Ordinary ones are added as integers, which needs no allocation.
#[derive(Default)]
pub(crate) struct Sum {
    /// In units of the [`SCALE`]th decimal place.
    units: u128,
    others: BigDecimal,
}

const SCALE: u32 = 18;

impl Sum {
    pub(crate) fn add(&mut self, text: &str) -> Result<(), Fault> {
        match units(text).and_then(|units| self.units.checked_add(units)) {
            Some(sum) => self.units = sum,
            None => self.others += parse(text)?,
        }
        Ok(())
    }

    pub(crate) fn total(&self) -> BigDecimal {
        (BigDecimal::new(self.units.into(), SCALE.into()) + &self.others).normalized()
    }
}

fn units(text: &str) -> Option<u128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let missing = SCALE.checked_sub(fraction.len().try_into().ok()?)?;
    let [whole, fraction] =
        [whole, fraction].map(|digits| digits.parse::<u64>().ok().map(u128::from));
    Some(whole? * 10_u128.pow(SCALE) + fraction? * 10_u128.pow(missing))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_is_exact_for_amounts_of_any_length() {
        let (mut sum, mut expected) = (Sum::default(), BigDecimal::default());
        for whole in ["0", "7", &u64::MAX.to_string(), &"9".repeat(40)] {
            for places in 0..30 {
                let amount = format!("{whole}.{}9", "0".repeat(places));
                for amount in [whole, &amount] {
                    sum.add(amount).unwrap();
                    expected += amount.parse::<BigDecimal>().unwrap();
                    assert_eq!(sum.total(), expected, "{amount}");
                }
            }
        }
    }
}
