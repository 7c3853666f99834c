//! The `x-` operators: Remit's three, and the three that the format keeps for tests.

use super::Operator;
use super::operators::{arithmetic, instant};
use super::value::{Fuel, Outcome, Val, fault};
use crate::date;
use crate::decimal::Decimal;

/// Which `x-` operators an evaluation may call. Calling any other is an evaluation error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operators {
    remit: bool,
    conformance: bool,
}

impl Operators {
    /// None, as in a plain engine of the format.
    pub const NONE: Self = Self { remit: false, conformance: false };
    /// `x-get`, `x-hours-between` and `x-flatten`.
    pub const REMIT: Self = Self { remit: true, conformance: false };
    /// What golden tests may call: Remit's operators and the format's test operators.
    pub const IN_TESTS: Self = Self::REMIT.with_conformance();

    /// Adds the format's test operators: `x-luhn`, `x-test-reverse` and `x-test-sum`.
    #[must_use]
    pub const fn with_conformance(self) -> Self {
        Self { conformance: true, ..self }
    }

    pub(super) fn has(self, custom: Custom) -> bool {
        match custom {
            Custom::Flatten | Custom::Get | Custom::HoursBetween => self.remit,
            Custom::Luhn | Custom::TestReverse | Custom::TestSum => self.conformance,
        }
    }

    /// Their names, sorted.
    pub(crate) fn names(self) -> impl Iterator<Item = &'static str> {
        Operator::names(self).filter(|name| name.starts_with("x-"))
    }

    /// Whether the operator of this name is among them.
    pub fn provides(self, name: &str) -> bool {
        self.names().any(|known| known == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Custom {
    Flatten,
    Get,
    HoursBetween,
    Luhn,
    TestReverse,
    TestSum,
}

impl Custom {
    pub(super) fn apply<'a>(self, args: &[Val<'a>], fuel: &Fuel) -> Outcome<Val<'a>> {
        match (self, args) {
            (Self::Get, [container, key]) => get(container, key, fuel),
            (Self::Flatten, [value]) => {
                let mut leaves = Vec::new();
                flatten(value.clone(), &mut leaves, fuel)?;
                Val::list_of(leaves, fuel)
            }
            (Self::HoursBetween, [from, to]) => {
                let hours = date::hours_between(instant(from, fuel)?, instant(to, fuel)?);
                arithmetic(hours).map(Val::Number)
            }
            (Self::Luhn, [value]) => Ok(Val::Bool(value.output(fuel)?.as_str().is_some_and(luhn))),
            (Self::TestReverse, [text]) => {
                Ok(text.text(fuel)?.chars().rev().collect::<String>().into())
            }
            (Self::TestSum, _) => {
                let mut sum = 0.0;
                for term in args {
                    sum += term.output(fuel)?.as_f64().ok_or_else(|| term.is_not("a number"))?;
                }
                arithmetic(Decimal::from_double(sum)).map(Val::Number)
            }
            _ => Err(fault("wrong count of arguments")),
        }
    }
}

/// Like a path, it gives null where it leads nowhere.
fn get<'a>(container: &Val<'a>, key: &Val<'a>, fuel: &Fuel) -> Outcome<Val<'a>> {
    let found = match (container, key) {
        (Val::Null, _) | (Val::List(_) | Val::Object(_), Val::Null) => None,
        (Val::Object(members), _) => {
            let name = key.as_text().ok_or_else(|| key.is_not("a string as the key"))?;
            members.get(name)
        }
        (Val::List(list), _) => {
            let index = key.number(fuel)?.whole().ok_or_else(|| fault("the index is not whole"))?;
            let index = if index < 0 { index + list.len() as i64 } else { index };
            usize::try_from(index).ok().and_then(|index| list.get(index))
        }
        _ => return Err(container.is_not("a list or an object")),
    };
    Ok(found.unwrap_or(Val::Null))
}

fn flatten<'a>(value: Val<'a>, leaves: &mut Vec<Val<'a>>, fuel: &Fuel) -> Outcome<()> {
    fuel.keep(1)?;
    match value {
        Val::Null => {}
        Val::List(list) => {
            for item in list.iter() {
                flatten(item, leaves, fuel)?;
            }
        }
        leaf => leaves.push(leaf),
    }
    Ok(())
}

fn luhn(text: &str) -> bool {
    let weighted = |(place, digit): (usize, char)| {
        let value = u64::from(digit.to_digit(10)?) << (place % 2);
        Some(value / 10 + value % 10)
    };
    let sum: Option<u64> = text.chars().rev().enumerate().map(weighted).sum();
    text.len() >= 2 && sum.is_some_and(|sum| sum.is_multiple_of(10))
}
