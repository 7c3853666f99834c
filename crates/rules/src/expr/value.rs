//! Values inside an expression. They borrow from the request, so reading a large one copies nothing.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use serde_json::{Number, Value};

use super::long::{self, Precision};
use super::members::Members;
use crate::decimal::Decimal;
use crate::json::{self, Object};

/// Why an expression has no value.
#[derive(Clone, Debug)]
pub(crate) struct Fault(pub(crate) Box<str>);

pub(crate) type Outcome<T> = Result<T, Fault>;

#[cold]
pub(crate) fn fault(why: impl Into<Box<str>>) -> Fault {
    Fault(why.into())
}

/// The work left to one evaluation. Functions can make a short ruleset run for years.
pub(crate) struct Fuel {
    pub(super) left: Cell<usize>,
    /// It travels here because every step that reads a value is given the fuel.
    pub(super) precision: Precision,
}

impl Fuel {
    const STEPS: usize = 50_000_000;
    /// The price of keeping a value, which bounds memory along with time.
    const PER_VALUE: usize = 16;

    pub(crate) fn full(precision: Precision) -> Self {
        Self { left: Cell::new(Self::STEPS), precision }
    }

    pub(crate) fn burn(&self, steps: usize) -> Outcome<()> {
        let left = self.left.get().saturating_sub(steps);
        self.left.set(left);
        if left == 0 { Err(fault("the evaluation takes too many steps")) } else { Ok(()) }
    }

    pub(crate) fn keep(&self, values: usize) -> Outcome<()> {
        self.burn(values.saturating_mul(Self::PER_VALUE))
    }

    pub(crate) fn read(&self, text: &str) -> Outcome<()> {
        self.burn(Self::cost_of_reading(text))
    }

    pub(super) fn cost_of_reading(text: &str) -> usize {
        text.len() / 4
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Val<'a> {
    Null,
    Bool(bool),
    Number(Decimal),
    /// A number that may have more than 15 digits, as it was written.
    Long(Cow<'a, Number>),
    Text(&'a str),
    NewText(Rc<str>),
    List(List<'a>),
    Object(Members<'a>),
}

#[derive(Clone, Debug)]
pub(crate) enum List<'a> {
    Given(&'a [Value]),
    /// With the count of built lists that nest here.
    Built(Rc<[Val<'a>]>, u8),
}

impl<'a> List<'a> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Given(items) => items.len(),
            Self::Built(items, _) => items.len(),
        }
    }

    pub(crate) fn get(&self, index: usize) -> Option<Val<'a>> {
        match self {
            Self::Given(items) => items.get(index).map(Val::from),
            Self::Built(items, _) => items.get(index).cloned(),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Val<'a>> {
        (0..self.len()).filter_map(|index| self.get(index))
    }
}

impl<'a> From<&'a Value> for Val<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => Self::Bool(*truth),
            Value::Number(number) if long::may_be_long(number) => Self::Long(Cow::Borrowed(number)),
            Value::Number(number) => Self::Number(number.into()),
            Value::String(text) => Self::Text(text),
            Value::Array(items) => Self::List(List::Given(items)),
            Value::Object(members) => Self::Object(Members::Given(members)),
        }
    }
}

impl From<String> for Val<'_> {
    fn from(text: String) -> Self {
        Self::NewText(text.into())
    }
}

impl<'a> Val<'a> {
    pub(crate) fn list_of(items: Vec<Self>, fuel: &Fuel) -> Outcome<Self> {
        fuel.keep(items.len())?;
        let nesting = |item: &Self| match item {
            Self::List(List::Built(_, nesting)) => *nesting,
            _ => 0,
        };
        match items.iter().map(nesting).max().unwrap_or(0) {
            inner @ 0..128 => Ok(Self::List(List::Built(items.into(), inner + 1))),
            _ => Err(fault("lists nest more than 128 deep")),
        }
    }

    /// A member of an object, or null.
    pub(crate) fn member(&self, name: &str) -> Self {
        match self {
            Self::Object(members) => members.get(name).unwrap_or(Self::Null),
            _ => Self::Null,
        }
    }

    /// A copy that does not borrow from `value`.
    pub(crate) fn copy_of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => Self::Bool(*truth),
            Value::Number(number) if long::may_be_long(number) => {
                Self::Long(Cow::Owned(number.clone()))
            }
            Value::Number(number) => Self::Number(number.into()),
            Value::String(text) => Self::NewText(text.as_str().into()),
            Value::Array(items) => {
                Self::List(List::Built(items.iter().map(Self::copy_of).collect(), 0))
            }
            Value::Object(members) => {
                let copies =
                    members.iter().map(|(key, it)| (key.clone().into(), Self::copy_of(it)));
                Self::Object(Members::Built(Rc::new(copies.collect())))
            }
        }
    }

    /// Whether containers nest more than `limit` deep.
    pub(crate) fn deeper_than(&self, limit: usize) -> bool {
        let deeper = |inner: &Self| inner.deeper_than(limit - 1);
        match self {
            Self::List(list) => limit == 0 || list.iter().any(|item| deeper(&item)),
            Self::Object(Members::Built(members)) => {
                limit == 0 || members.iter().any(|it| deeper(&it.1))
            }
            Self::Object(Members::Given(members)) => {
                limit == 0 || members.values().any(|value| json::deeper_than(value, limit - 1))
            }
            _ => false,
        }
    }

    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) | Self::Long(_) => "number",
            Self::Text(_) | Self::NewText(_) => "string",
            Self::List(_) => "list",
            Self::Object(_) => "object",
        }
    }

    #[cold]
    pub(crate) fn is_not(&self, wanted: &str) -> Fault {
        fault(format!("expected {wanted}, found {}", self.type_name()))
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn boolean(&self) -> Outcome<bool> {
        if let Self::Bool(truth) = self { Ok(*truth) } else { Err(self.is_not("a boolean")) }
    }

    pub(crate) fn number(&self, fuel: &Fuel) -> Outcome<Decimal> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Long(number) => long::operand(number, fuel),
            _ => Err(self.is_not("a number")),
        }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::NewText(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn text(&self, fuel: &Fuel) -> Outcome<&str> {
        let text = self.as_text().ok_or_else(|| self.is_not("a string"))?;
        fuel.read(text).map(|()| text)
    }

    /// The elements to loop over: null has none.
    pub(crate) fn elements(&self) -> Outcome<List<'a>> {
        match self {
            Self::Null => Ok(List::Given(&[])),
            Self::List(list) => Ok(list.clone()),
            other => Err(other.is_not("a list")),
        }
    }

    pub(crate) fn equals(&self, other: &Self, fuel: &Fuel) -> Outcome<bool> {
        fuel.burn(1)?;
        Ok(match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a.compare(*b).is_eq(),
            (Self::Number(_) | Self::Long(_), Self::Number(_) | Self::Long(_)) => {
                long::equal(self, other, fuel)?
            }
            (Self::List(a), Self::List(b)) if a.len() == b.len() => {
                for (a, b) in a.iter().zip(b.iter()) {
                    if !a.equals(&b, fuel)? {
                        return Ok(false);
                    }
                }
                true
            }
            (Self::Object(a), Self::Object(b)) if a.len() == b.len() => {
                for (key, a) in a.iter() {
                    fuel.burn(b.cost_of_lookup())?;
                    match b.get(key) {
                        Some(b) if a.equals(&b, fuel)? => {}
                        _ => return Ok(false),
                    }
                }
                true
            }
            _ => match (self.as_text(), other.as_text()) {
                (Some(a), Some(b)) if a.len() == b.len() => fuel.read(a).map(|()| a == b)?,
                _ => false,
            },
        })
    }

    /// The value as it leaves an expression.
    pub(crate) fn output(&self, fuel: &Fuel) -> Outcome<Value> {
        fuel.keep(1)?;
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Number(_) | Self::Long(_) => Value::Number(long::output(self, fuel)?),
            Self::Text(_) | Self::NewText(_) => self.text(fuel)?.into(),
            Self::List(list) => {
                let mut items = Vec::with_capacity(list.len());
                for item in list.iter() {
                    items.push(item.output(fuel)?);
                }
                Value::Array(items)
            }
            Self::Object(given) => {
                let mut members = Object::new();
                for (key, value) in given.iter() {
                    fuel.read(key)?;
                    members.insert(key.to_owned(), value.output(fuel)?);
                }
                Value::Object(members)
            }
        })
    }

    pub(crate) fn rendered(&self, fuel: &Fuel) -> Outcome<Cow<'a, str>> {
        if let Self::Text(text) = self {
            return Ok(Cow::Borrowed(text));
        }
        let mut text = String::new();
        json::render(&self.output(fuel)?, &mut text);
        fuel.read(&text).map(|()| text.into())
    }
}
