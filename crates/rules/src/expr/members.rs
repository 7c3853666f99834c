//! The members of an object inside an expression, and reading a request straight into them.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;
use std::sync::LazyLock;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Number;

use super::value::{List, Val};
use crate::decimal::Decimal;
use crate::json::{self, Object};

#[derive(Clone, Debug)]
pub(crate) enum Members<'a> {
    Given(&'a Object),
    Built(Rc<Vec<(Cow<'a, str>, Val<'a>)>>),
}

impl<'a> Members<'a> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Given(members) => members.len(),
            Self::Built(members) => members.len(),
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<Val<'a>> {
        match self {
            Self::Given(members) => json::member(members, name).map(Val::from),
            Self::Built(members) => members.iter().find(|it| it.0 == name).map(|it| it.1.clone()),
        }
    }

    pub(super) fn cost_of_lookup(&self) -> usize {
        if let Self::Built(members) = self { members.len() / 8 } else { 0 }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Val<'a>)> {
        let (given, built) = match self {
            Self::Given(members) => (Some(*members), &[][..]),
            Self::Built(members) => (None, members.as_slice()),
        };
        let given = given.into_iter().flatten().map(|(key, value)| (&**key, Val::from(value)));
        given.chain(built.iter().map(|(key, value)| (&**key, value.clone())))
    }
}

impl<'a> Val<'a> {
    pub(crate) fn empty_object() -> Self {
        static EMPTY: LazyLock<Object> = LazyLock::new(Object::new);
        Self::Object(Members::Given(&EMPTY))
    }

    /// A member to write to. Only this level is copied, and a value that is no object becomes one.
    pub(crate) fn slot(&mut self, name: &'a str) -> &mut Self {
        let members = match self {
            Self::Object(Members::Built(members)) => Rc::make_mut(members),
            other => {
                let kept = match other {
                    Self::Object(Members::Given(given)) => {
                        given.iter().map(|(key, value)| (key.into(), value.into())).collect()
                    }
                    _ => Vec::new(),
                };
                *other = Self::Object(Members::Built(Rc::new(kept)));
                return other.slot(name);
            }
        };
        let at = members.iter().position(|it| it.0 == name).unwrap_or_else(|| {
            members.push((name.into(), Self::Null));
            members.len() - 1
        });
        &mut members[at].1
    }
}

/// Reads small JSON without copying its strings or hashing its keys. It refuses a wide object or
/// a repeated key, for which the caller falls back on `serde_json::Value`.
impl<'de> Deserialize<'de> for Val<'de> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_any(Borrowing)
    }
}

struct Borrowing;

const WIDEST: usize = 48;

impl<'de> Visitor<'de> for Borrowing {
    type Value = Val<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Val::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Self::Value, E> {
        Ok(Val::Bool(truth))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Val::Number((&Number::from(number)).into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Val::Number((&Number::from(number)).into()))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
        Decimal::from_double(number).map(Val::Number).ok_or_else(|| E::custom("not finite"))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Val::Text(text))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Val::NewText(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut reader: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = reader.next_element()? {
            items.push(item);
        }
        Ok(Val::List(List::Built(items.into(), 0)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut reader: A) -> Result<Self::Value, A::Error> {
        let mut members: Vec<(Cow<str>, Val)> = Vec::new();
        while let Some(key) = reader.next_key::<&str>()? {
            if members.is_empty() {
                if key == remitrun_base::number::SERDE_KEY {
                    let digits: String = reader.next_value()?;
                    return self.visit_f64(digits.parse::<f64>().map_err(A::Error::custom)?);
                }
                members.reserve(8);
            }
            if members.len() == WIDEST || members.iter().any(|it| it.0 == key) {
                return Err(A::Error::custom("a wide object or a repeated key"));
            }
            members.push((key.into(), reader.next_value()?));
        }
        Ok(Val::Object(Members::Built(Rc::new(members))))
    }
}
