//! Amounts of dollars, which both databases keep as exact decimal text.

use bigdecimal::{BigDecimal, Signed, ToPrimitive};
use serde::Serializer;

use crate::db::Row;
use crate::error::{Error, Fault, Result};

const MAX_DIGITS: u64 = 100;

/// An amount with no exponent and no trailing zeros.
pub fn plain(amount: &BigDecimal) -> String {
    let (digits, places) = amount.as_bigint_and_scale();
    let (Some(mut digits), Ok(mut places @ 0..=18)) = (digits.to_u64(), u32::try_from(places))
    else {
        return amount.normalized().to_plain_string();
    };
    // An ordinary amount needs no long arithmetic.
    while places > 0 && digits.is_multiple_of(10) {
        (digits, places) = (digits / 10, places - 1);
    }
    let (dollar, width) = (10_u64.pow(places), places as usize);
    match places {
        0 => digits.to_string(),
        _ => format!("{}.{:0width$}", digits / dollar, digits % dollar),
    }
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

pub(crate) fn read(row: &mut Row<'_>) -> Result<Option<BigDecimal>, Fault> {
    row.maybe_text()?.as_deref().map(parse).transpose()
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
    fn an_amount_is_written_alike_by_short_and_long_arithmetic() {
        for digits in [0, 1, 10, 35, 1200, -7, u64::MAX.into(), i128::from(u64::MAX) + 1] {
            for places in -3..22 {
                let amount = BigDecimal::new(digits.into(), places);
                assert_eq!(plain(&amount), amount.normalized().to_plain_string());
            }
        }
    }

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
