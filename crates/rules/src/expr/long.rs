//! Numbers that the format would round, and what an exact evaluation does with them instead.
//!
//! The format reads a number as the nearest double, and lets 15 digits leave an expression. Two long
//! ids can then be equal, and a computed value can name another account.

use std::borrow::Cow;

use remitrun_base::number;
use serde_json::Number;

use super::value::{Fuel, Outcome, Val, fault};
use crate::decimal::{Decimal, is_too_precise};

/// How an evaluation treats a number of more than 15 digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    /// It is rounded, as every engine of the format rounds it.
    Portable,
    /// It keeps its digits, or the rule cannot be evaluated.
    Exact,
}

/// Whether a number may be one that the format rounds. It is quick, and errs towards yes.
pub(super) fn may_be_long(number: &Number) -> bool {
    number.as_str().len() > 15 || number.as_str().contains('e')
}

/// A long number as an operand.
pub(super) fn operand(number: &Number, fuel: &Fuel) -> Outcome<Decimal> {
    fuel.read(number.as_str())?;
    let read = match fuel.precision {
        Precision::Portable => number.as_f64().and_then(Decimal::from_double),
        Precision::Exact => Decimal::from_digits(&number::plain(number)),
    };
    read.ok_or_else(|| {
        fault(format!("`{:.40}` has too many digits to compute with", number.as_str()))
    })
}

/// Whether two numbers are equal, of which at least one is long.
pub(super) fn equal(a: &Val, b: &Val, fuel: &Fuel) -> Outcome<bool> {
    match (a, b, fuel.precision) {
        (Val::Long(a), Val::Long(b), Precision::Exact) => {
            fuel.read(a.as_str())?;
            fuel.read(b.as_str()).map(|()| number::equal(a, b))
        }
        (Val::Long(long), Val::Number(short), Precision::Exact)
        | (Val::Number(short), Val::Long(long), Precision::Exact) => {
            fuel.read(long.as_str())?;
            let long = Decimal::from_digits(&number::plain(long));
            Ok(long.is_some_and(|long| long.compare(*short).is_eq()))
        }
        _ => Ok(a.number(fuel)?.compare(b.number(fuel)?).is_eq()),
    }
}

/// Whether what is computed from this value keeps all its digits. The last digits of a printed
/// float, as in 59.97000000000001, are noise, so what is computed from one leaves with 15.
pub(super) fn passes_digits_on(value: &Val, fuel: &Fuel) -> bool {
    let (Val::Long(long), Precision::Exact) = (value, fuel.precision) else { return false };
    let places = number::plain(long).split_once('.').map_or(0, |(_, fraction)| fraction.len());
    // A number that the rules made themselves is no float, whatever it looks like.
    let may_be_noise = places >= 3 && matches!(long, Cow::Borrowed(_));
    number::as_double(long).is_none() || (is_too_precise(long.as_str()) && !may_be_noise)
}

/// The result of arithmetic, as a value that leaves an expression with all its digits.
pub(super) fn unrounded<'a>(result: Decimal) -> Val<'a> {
    result.to_digits().map_or(Val::Number(result), |digits| Val::Long(Cow::Owned(digits)))
}

/// A number as it leaves an expression.
pub(super) fn output(value: &Val, fuel: &Fuel) -> Outcome<Number> {
    let exact = match (value, fuel.precision) {
        (Val::Long(long), Precision::Exact) => {
            fuel.read(long.as_str())?;
            let is_short = !is_too_precise(long.as_str()) && number::as_double(long).is_some();
            (!is_short).then(|| long.as_ref().clone())
        }
        (Val::Number(result), Precision::Exact) if result.is_long_and_whole() => result.to_digits(),
        _ => None,
    };
    match exact {
        Some(exact) => Ok(exact),
        None => value.number(fuel)?.output().ok_or_else(|| fault("the number is too large")),
    }
}

/// A value for a message. People read it, so a float loses its noise there.
pub(crate) fn for_people<'a>(value: Val<'a>, fuel: &Fuel) -> Outcome<Val<'a>> {
    match &value {
        Val::Long(_) if !passes_digits_on(&value, fuel) => value.number(fuel).map(Val::Number),
        _ => Ok(value),
    }
}
