//! The format's numbers: 34 significant digits, rounded half to even.
//!
//! 34 digits fit in an `i128`, so only an intermediate result ever needs a big integer.

use std::cmp::Ordering;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{Signed, ToPrimitive, Zero};
use remitrun_base::number;
use serde_json::Number;

const PRECISION: i32 = 34;
/// The digits that a number keeps when it leaves an expression.
const OUTPUT_PRECISION: i32 = 15;
const MAX_EXPONENT: i32 = 999_999;
const MIN_EXPONENT: i32 = -MAX_EXPONENT - (PRECISION - 1);
/// Every whole number below this is a double.
const EXACT_WHOLE: u64 = 1 << 53;

const POWERS: [i128; 39] = {
    let mut powers = [1; 39];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

/// `coefficient × 10^exponent`, the coefficient having at most 34 digits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decimal {
    coefficient: i128,
    exponent: i32,
}

impl From<i64> for Decimal {
    fn from(whole: i64) -> Self {
        Self { coefficient: whole.into(), exponent: 0 }
    }
}

impl From<&Number> for Decimal {
    /// The shortest decimal that names the nearest double.
    fn from(number: &Number) -> Self {
        match number.as_i64() {
            Some(whole) if whole.unsigned_abs() < EXACT_WHOLE => whole.into(),
            _ => number.as_f64().and_then(Self::from_double).unwrap_or(Self::ZERO),
        }
    }
}

impl Decimal {
    pub(crate) const ZERO: Self = Self { coefficient: 0, exponent: 0 };

    pub(crate) fn from_double(double: f64) -> Option<Self> {
        // No two decimals of 15 digits name the same double, so one that fits is the shortest.
        for (exponent, scale) in [(0, 1.0), (-2, 1e2), (-6, 1e6)] {
            let scaled = (double * scale + 0.5f64.copysign(double)) as i64;
            if scaled.unsigned_abs() < 10u64.pow(15) && scaled as f64 / scale == double {
                return Some(Self { coefficient: scaled.into(), exponent });
            }
        }
        Self::from_digits(Number::from_f64(double)?.as_str())
    }

    /// Exactly the JSON number in `text`, or `None` if it has over 34 digits or is out of range.
    pub(crate) fn from_digits(text: &str) -> Option<Self> {
        let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let all = [whole, fraction].concat();
        if !all.contains(|c| matches!(c, '1'..='9')) {
            return Some(Self::ZERO);
        }
        let kept = all.trim_end_matches('0');
        let shift = i32::try_from(whole.len() as i64 - kept.len() as i64).ok()?;
        let exponent = exponent.parse::<i32>().ok()?.checked_add(shift)?;
        let read = Self { coefficient: kept.parse().ok()?, exponent };
        (read.digits() <= PRECISION && (-MAX_EXPONENT..MAX_EXPONENT).contains(&exponent))
            .then_some(read)
    }

    /// The number with all its digits.
    pub(crate) fn to_digits(self) -> Option<Number> {
        let written = format!("{}e{}", self.coefficient, self.exponent).parse().ok()?;
        number::plain(&written).parse().ok()
    }

    /// Whether it is a whole number, of a size that arithmetic keeps exact, that 15 digits would alter.
    pub(crate) fn is_long_and_whole(self) -> bool {
        let survives = |exponent| self.rounded_at(exponent).compare(self).is_eq();
        (OUTPUT_PRECISION + 1..=PRECISION).contains(&self.magnitude())
            && survives(0)
            && !survives(self.magnitude() - OUTPUT_PRECISION)
    }

    pub(crate) fn is_zero(self) -> bool {
        self.coefficient == 0
    }

    pub(crate) fn abs(self) -> Self {
        Self { coefficient: self.coefficient.abs(), ..self }
    }

    pub(crate) fn negated(self) -> Self {
        Self { coefficient: -self.coefficient, ..self }
    }

    fn digits(self) -> i32 {
        self.coefficient.unsigned_abs().checked_ilog10().map_or(0, |log| log as i32 + 1)
    }

    /// The count of digits before the point.
    fn magnitude(self) -> i32 {
        self.digits() + self.exponent
    }

    /// Rounds away everything below `10^exponent`.
    fn rounded_at(self, exponent: i32) -> Self {
        if exponent <= self.exponent {
            return self;
        }
        let Some(&unit) = POWERS.get((exponent - self.exponent) as usize) else {
            return Self::ZERO;
        };
        let (kept, lost) = (self.coefficient / unit, (self.coefficient % unit).abs());
        let away = lost > unit / 2 || (lost == unit / 2 && kept % 2 != 0);
        Self { coefficient: kept + if away { self.coefficient.signum() } else { 0 }, exponent }
    }

    /// The result of an arithmetic step, or `None` on overflow.
    fn step(coefficient: i128, exponent: i32) -> Option<Self> {
        let exact = Self { coefficient, exponent };
        if coefficient == 0 {
            return Some(Self::ZERO);
        }
        if coefficient.unsigned_abs() < POWERS[34].unsigned_abs() && exponent.abs() < 900_000 {
            return Some(exact);
        }
        let mut rounded = exact.rounded_at((exact.magnitude() - PRECISION).max(MIN_EXPONENT));
        if rounded.digits() > PRECISION {
            rounded = rounded.rounded_at(rounded.exponent + 1);
        }
        (rounded.magnitude() <= MAX_EXPONENT + 1).then_some(rounded)
    }

    /// Cuts to about 36 digits and a last one that says whether anything was lost.
    fn big_step(coefficient: BigInt, exponent: i32) -> Option<Self> {
        if let Some(small) = coefficient.to_i128() {
            return Self::step(small, exponent);
        }
        let cut = (coefficient.bits() as f64 * std::f64::consts::LOG10_2) as i32 - 36;
        let unit = big_power(cut);
        let sticky = (&coefficient % &unit).signum();
        Self::step((coefficient / unit * 10u8 + sticky).to_i128()?, exponent + cut - 1)
    }

    fn scaled_to(self, exponent: i32) -> Option<i128> {
        match self.exponent - exponent {
            0 => Some(self.coefficient),
            shift => self.coefficient.checked_mul(*POWERS.get(shift as usize)?),
        }
    }

    fn big_scaled_to(self, exponent: i32) -> BigInt {
        big_power(self.exponent - exponent) * self.coefficient
    }

    pub(crate) fn plus(self, other: Self) -> Option<Self> {
        let exponent = self.exponent.min(other.exponent);
        if let (Some(a), Some(b)) = (self.scaled_to(exponent), other.scaled_to(exponent))
            && let Some(sum) = a.checked_add(b)
        {
            return Self::step(sum, exponent);
        }
        let (high, low) =
            if self.exponent > other.exponent { (self, other) } else { (other, self) };
        if high.is_zero() {
            Some(low)
        } else if high.exponent - low.exponent > 2 * PRECISION + 2 {
            Some(high)
        } else {
            Self::big_step(high.big_scaled_to(exponent) + low.coefficient, exponent)
        }
    }

    pub(crate) fn times(self, other: Self) -> Option<Self> {
        let exponent = self.exponent + other.exponent;
        match self.coefficient.checked_mul(other.coefficient) {
            Some(product) => Self::step(product, exponent),
            None => Self::big_step(BigInt::from(self.coefficient) * other.coefficient, exponent),
        }
    }

    pub(crate) fn divided_by(self, divisor: Self) -> Option<Self> {
        let exponent = self.exponent - divisor.exponent;
        if let Some(scaled) = self.coefficient.checked_mul(POWERS[4])
            && scaled.checked_rem(divisor.coefficient)? == 0
        {
            return Self::step(scaled / divisor.coefficient, exponent - 4);
        }
        if divisor.is_zero() {
            return None;
        }
        let shift = PRECISION + 2 + divisor.digits() - self.digits();
        let scaled = big_power(shift) * self.coefficient;
        let inexact = !(&scaled % divisor.coefficient).is_zero();
        let quotient = scaled / divisor.coefficient;
        let sticky = quotient.signum() * u8::from(inexact);
        Self::big_step(quotient * 10u8 + sticky, exponent - shift - 1)
    }

    /// The truncating remainder, or `None` for a zero divisor or a quotient over 34 digits.
    pub(crate) fn remainder(self, divisor: Self) -> Option<Self> {
        if self.abs().compare(divisor.abs()).is_lt() {
            return Some(self);
        }
        if divisor.is_zero() || self.magnitude() - divisor.magnitude() > PRECISION {
            return None;
        }
        let exponent = self.exponent.min(divisor.exponent);
        if let (Some(a), Some(b)) = (self.scaled_to(exponent), divisor.scaled_to(exponent)) {
            return Self::step(a % b, exponent).filter(|_| (a / b).abs() < POWERS[34]);
        }
        let (a, b) = (self.big_scaled_to(exponent), divisor.big_scaled_to(exponent));
        Self::big_step(&a % &b, exponent).filter(|_| (a / b).abs() < big_power(PRECISION))
    }

    /// `None` if the result, written with that many places, has over 34 digits.
    pub(crate) fn round(self, places: i32) -> Option<Self> {
        let rounded = self.rounded_at(-places);
        (rounded.is_zero() || rounded.magnitude() + places <= PRECISION).then_some(rounded)
    }

    pub(crate) fn compare(self, other: Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        // A coefficient too large to scale outweighs the other.
        match (self.scaled_to(exponent), other.scaled_to(exponent)) {
            (Some(a), Some(b)) => a.cmp(&b),
            (None, _) if !self.is_zero() => self.coefficient.cmp(&0),
            (_, None) if other.is_zero() => self.coefficient.cmp(&0),
            _ => 0.cmp(&other.coefficient),
        }
    }

    /// The value if it is whole, held to the range of an `i64`.
    pub(crate) fn whole(self) -> Option<i64> {
        let whole = self.rounded_at(0);
        let scaled = whole.scaled_to(0).unwrap_or(whole.coefficient.signum() * i128::MAX);
        let clamped = scaled.clamp((-i64::MAX).into(), i64::MAX.into()) as i64;
        whole.compare(self).is_eq().then_some(clamped)
    }

    /// The number as it leaves an expression, or `None` if no double holds it.
    pub(crate) fn output(self) -> Option<Number> {
        let rounded = self.rounded_at(self.magnitude() - OUTPUT_PRECISION);
        let coefficient = rounded.coefficient as i64;
        let double = match rounded.exponent {
            0 => return Some(coefficient.into()),
            // Both sides are exact doubles, so their quotient is the nearest one.
            -22..0 => coefficient as f64 / POWERS[-rounded.exponent as usize] as f64,
            exponent => format!("{coefficient}e{exponent}").parse().ok()?,
        };
        number_of(double)
    }

    /// Positional, with no exponent and no trailing fraction zeros.
    pub(crate) fn write(self, out: &mut String) {
        if self.is_zero() {
            return out.push('0');
        }
        if self.coefficient < 0 {
            out.push('-');
        }
        let digits = self.coefficient.unsigned_abs().to_string();
        let zeros = |count: i32| std::iter::repeat_n('0', count.max(0) as usize);
        let point = self.magnitude();
        let (whole, fraction) = digits.split_at(point.clamp(0, digits.len() as i32) as usize);
        out.push_str(if whole.is_empty() { "0" } else { whole });
        out.extend(zeros(self.exponent));
        let fraction = fraction.trim_end_matches('0');
        if !fraction.is_empty() {
            out.push('.');
            out.extend(zeros(-point));
            out.push_str(fraction);
        }
    }
}

/// A double as JSON, written without a point when it is whole.
pub(crate) fn number_of(double: f64) -> Option<Number> {
    let whole = double as i64;
    if whole as f64 == double && whole.unsigned_abs() < EXACT_WHOLE {
        return Some(whole.into());
    }
    Number::from_f64(double)
}

fn big_power(exponent: i32) -> BigInt {
    BigInt::from(10u8).pow(exponent.unsigned_abs())
}

/// Whether a written number has more significant digits than every engine keeps.
pub(crate) fn is_too_precise(written: &str) -> bool {
    let mantissa = written.split(['e', 'E']).next().unwrap_or_default();
    let significant = mantissa.trim_matches(|c| !matches!(c, '1'..='9'));
    significant.bytes().filter(u8::is_ascii_digit).count() > OUTPUT_PRECISION as usize
}
