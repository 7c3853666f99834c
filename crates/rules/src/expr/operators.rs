//! The format's operators: their names, their counts of arguments and the eager ones' results.

use std::ops::RangeInclusive;

use jiff::civil::DateTime;

use super::custom::{Custom, Operators};
use super::long;
use super::value::{Fuel, Outcome, Val, fault};
use crate::date;
use crate::decimal::Decimal;
use crate::pattern::Pattern;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loop {
    All,
    Some,
    None,
    Filter,
    Map,
    Sum,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub(crate) enum Operator {
    And, Or, Not, If, Coalesce,
    Eq, Ne, Lt, Lte, Gt, Gte, Between, In, Exists, Empty, TypeOf,
    Add, Sub, Mul, Div, Mod, Abs, Min, Max, Round,
    Len, Lower, Upper, Trim, Concat, Substring, Text, StartsWith, EndsWith, Contains, Matches,
    List, Loop(Loop), DaysBetween, YearsBetween, Custom(Custom),
}

type Count = RangeInclusive<usize>;
const ANY: Count = 0..=usize::MAX;

const TABLE: &[(&str, Operator, Count)] = &[
    ("and", Operator::And, ANY),
    ("or", Operator::Or, ANY),
    ("not", Operator::Not, 1..=1),
    ("if", Operator::If, 3..=3),
    ("coalesce", Operator::Coalesce, ANY),
    ("eq", Operator::Eq, 2..=2),
    ("ne", Operator::Ne, 2..=2),
    ("lt", Operator::Lt, 2..=2),
    ("lte", Operator::Lte, 2..=2),
    ("gt", Operator::Gt, 2..=2),
    ("gte", Operator::Gte, 2..=2),
    ("between", Operator::Between, 3..=3),
    ("in", Operator::In, 2..=2),
    ("exists", Operator::Exists, 1..=1),
    ("empty", Operator::Empty, 1..=1),
    ("typeOf", Operator::TypeOf, 1..=1),
    ("add", Operator::Add, 2..=2),
    ("sub", Operator::Sub, 2..=2),
    ("mul", Operator::Mul, 2..=2),
    ("div", Operator::Div, 2..=2),
    ("mod", Operator::Mod, 2..=2),
    ("abs", Operator::Abs, 1..=1),
    ("min", Operator::Min, 1..=usize::MAX),
    ("max", Operator::Max, 1..=usize::MAX),
    ("round", Operator::Round, 1..=2),
    ("len", Operator::Len, 1..=1),
    ("lower", Operator::Lower, 1..=1),
    ("upper", Operator::Upper, 1..=1),
    ("trim", Operator::Trim, 1..=1),
    ("concat", Operator::Concat, ANY),
    ("substring", Operator::Substring, 2..=3),
    ("text", Operator::Text, 1..=1),
    ("startsWith", Operator::StartsWith, 2..=2),
    ("endsWith", Operator::EndsWith, 2..=2),
    ("contains", Operator::Contains, 2..=2),
    ("matches", Operator::Matches, 2..=2),
    ("list", Operator::List, ANY),
    ("all", Operator::Loop(Loop::All), 2..=2),
    ("some", Operator::Loop(Loop::Some), 2..=2),
    ("none", Operator::Loop(Loop::None), 2..=2),
    ("filter", Operator::Loop(Loop::Filter), 2..=2),
    ("map", Operator::Loop(Loop::Map), 2..=2),
    ("sum", Operator::Loop(Loop::Sum), 2..=2),
    ("daysBetween", Operator::DaysBetween, 2..=2),
    ("yearsBetween", Operator::YearsBetween, 2..=2),
    ("x-flatten", Operator::Custom(Custom::Flatten), 1..=1),
    ("x-get", Operator::Custom(Custom::Get), 2..=2),
    ("x-hours-between", Operator::Custom(Custom::HoursBetween), 2..=2),
    ("x-luhn", Operator::Custom(Custom::Luhn), 1..=1),
    ("x-test-reverse", Operator::Custom(Custom::TestReverse), 1..=1),
    ("x-test-sum", Operator::Custom(Custom::TestSum), ANY),
];

impl Operator {
    /// The operator, and how many arguments it takes.
    pub(crate) fn named(name: &str) -> Option<(Self, Count)> {
        TABLE.iter().find(|row| row.0 == name).map(|row| (row.1, row.2.clone()))
    }

    /// The names of the operators that a host with these custom ones can run.
    pub(crate) fn names(registered: Operators) -> impl Iterator<Item = &'static str> {
        let runs = move |operator| !matches!(operator, Self::Custom(it) if !registered.has(it));
        TABLE.iter().filter(move |row| runs(row.1)).map(|row| row.0)
    }

    pub(super) fn apply<'a>(
        self,
        args: &[Val<'a>],
        registered: Operators,
        fuel: &Fuel,
    ) -> Outcome<Val<'a>> {
        let order = |a: &Val, b: &Val| Outcome::Ok(a.number(fuel)?.compare(b.number(fuel)?));
        let number = |result| {
            let is_long = args.iter().any(|arg| long::passes_digits_on(arg, fuel));
            arithmetic(result).map(if is_long { long::unrounded } else { Val::Number })
        };
        Ok(match (self, args) {
            (Self::Not, [a]) => Val::Bool(!a.boolean()?),
            (Self::Eq, [a, b]) => Val::Bool(a.equals(b, fuel)?),
            (Self::Ne, [a, b]) => Val::Bool(!a.equals(b, fuel)?),
            (Self::Lt, [a, b]) => Val::Bool(order(a, b)?.is_lt()),
            (Self::Lte, [a, b]) => Val::Bool(order(a, b)?.is_le()),
            (Self::Gt, [a, b]) => Val::Bool(order(a, b)?.is_gt()),
            (Self::Gte, [a, b]) => Val::Bool(order(a, b)?.is_ge()),
            (Self::Between, [a, low, high]) => {
                Val::Bool(order(a, low)?.is_ge() & order(a, high)?.is_le())
            }
            (Self::In, [a, Val::List(list)]) => {
                for item in list.iter() {
                    if a.equals(&item, fuel)? {
                        return Ok(Val::Bool(true));
                    }
                }
                Val::Bool(false)
            }
            (Self::In, [_, other]) => return Err(other.is_not("a list")),
            (Self::Exists, [a]) => Val::Bool(!a.is_null()),
            (Self::Empty, [Val::List(list)]) => Val::Bool(list.len() == 0),
            (Self::Empty, [Val::Object(members)]) => Val::Bool(members.len() == 0),
            (Self::Empty, [a]) => Val::Bool(a.is_null() || a.as_text() == Some("")),
            (Self::TypeOf, [a]) => Val::Text(a.type_name()),
            (Self::Add, [a, b]) => number(a.number(fuel)?.plus(b.number(fuel)?))?,
            (Self::Sub, [a, b]) => number(a.number(fuel)?.plus(b.number(fuel)?.negated()))?,
            (Self::Mul, [a, b]) => number(a.number(fuel)?.times(b.number(fuel)?))?,
            (Self::Div | Self::Mod, [_, Val::Number(divisor)]) if divisor.is_zero() => {
                return Err(fault("division by zero"));
            }
            (Self::Div, [a, b]) => number(a.number(fuel)?.divided_by(b.number(fuel)?))?,
            (Self::Mod, [a, b]) => number(a.number(fuel)?.remainder(b.number(fuel)?))?,
            (Self::Abs, [a]) => number(Some(a.number(fuel)?.abs()))?,
            (Self::Min | Self::Max, [first, rest @ ..]) => {
                let mut best = first.number(fuel).map(|_| first)?;
                for next in rest {
                    if order(next, best)?.is_lt() == (self == Self::Min) {
                        best = next;
                    }
                }
                best.clone()
            }
            (Self::Round, [a, places @ ..]) => {
                match places.first().map_or(Ok(0), |it| count(it, fuel))? {
                    places @ 0..=15 => number(a.number(fuel)?.round(places as i32))?,
                    _ => return Err(fault("`round` keeps at most 15 places")),
                }
            }
            (Self::Len, [Val::List(list)]) => Val::Number((list.len() as i64).into()),
            (Self::List, _) => Val::list_of(args.to_vec(), fuel)?,
            (Self::DaysBetween, [a, b]) => {
                Val::Number(date::days_between(instant(a, fuel)?, instant(b, fuel)?).into())
            }
            (Self::YearsBetween, [a, b]) => {
                Val::Number(date::years_between(instant(a, fuel)?, instant(b, fuel)?).into())
            }
            (Self::Custom(custom), _) if registered.has(custom) => custom.apply(args, fuel)?,
            (Self::Custom(_), _) => return Err(fault("the custom operator is not registered")),
            _ => self.apply_to_text(args, fuel)?,
        })
    }

    fn apply_to_text<'a>(self, args: &[Val<'a>], fuel: &Fuel) -> Outcome<Val<'a>> {
        Ok(match (self, args) {
            (Self::Len, [a]) => Val::Number((a.text(fuel)?.chars().count() as i64).into()),
            (Self::Lower, [a]) => a.text(fuel)?.to_ascii_lowercase().into(),
            (Self::Upper, [a]) => a.text(fuel)?.to_ascii_uppercase().into(),
            (Self::Trim, [a]) => {
                Val::NewText(a.text(fuel)?.trim_matches([' ', '\t', '\n', '\r']).into())
            }
            (Self::Concat, _) => {
                args.iter().map(|part| part.text(fuel)).collect::<Outcome<String>>()?.into()
            }
            (Self::Substring, [a, start, length @ ..]) => {
                let length = length.first().map_or(Ok(usize::MAX), |it| count(it, fuel))?;
                a.text(fuel)?
                    .chars()
                    .skip(count(start, fuel)?)
                    .take(length)
                    .collect::<String>()
                    .into()
            }
            (Self::Text, [a]) => a.rendered(fuel)?.into_owned().into(),
            (Self::StartsWith, [a, b]) => Val::Bool(a.text(fuel)?.starts_with(b.text(fuel)?)),
            (Self::EndsWith, [a, b]) => Val::Bool(a.text(fuel)?.ends_with(b.text(fuel)?)),
            (Self::Contains, [a, b]) => Val::Bool(a.text(fuel)?.contains(b.text(fuel)?)),
            (Self::Matches, [subject, pattern]) => {
                // A pattern that is not a literal is compiled anew each time.
                fuel.burn(10_000)?;
                let pattern = Pattern::new(pattern.text(fuel)?).map_err(fault)?;
                Val::Bool(pattern.is_found_in(subject.text(fuel)?)?)
            }
            _ => return Err(fault("wrong count of arguments")),
        })
    }
}

pub(super) fn arithmetic(result: Option<Decimal>) -> Outcome<Decimal> {
    result.ok_or_else(|| fault("the result is too large for 34 digits"))
}

pub(super) fn instant(value: &Val, fuel: &Fuel) -> Outcome<DateTime> {
    let text = value.text(fuel)?;
    date::parse(text).ok_or_else(|| fault(format!("`{text:.40}` is not a date")))
}

fn count(value: &Val, fuel: &Fuel) -> Outcome<usize> {
    let whole = value.number(fuel)?.whole().filter(|whole| *whole >= 0);
    let whole = whole.ok_or_else(|| fault("expected a whole number, not below 0"))?;
    Ok(usize::try_from(whole).unwrap_or(usize::MAX))
}
