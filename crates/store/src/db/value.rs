//! Parameters and columns. The store uses two types, text and 64-bit integers, and null.

use std::borrow::Cow;

use jiff::Timestamp;
use remitrun_base::Usd;
use rusqlite::types::ValueRef;

use crate::error::Fault;

#[derive(Clone)]
pub(crate) enum Param<'a> {
    Text(Option<Cow<'a, str>>),
    Integer(Option<i64>),
}

/// A statement's parameters, from values of any type that converts to one.
macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::db::Param::from($value)),*] };
}
pub(crate) use params;

impl Param<'_> {
    pub(super) fn owned(&self) -> Param<'static> {
        match self {
            Self::Text(text) => text.as_deref().map(str::to_owned).into(),
            Self::Integer(integer) => Param::Integer(*integer),
        }
    }
}

macro_rules! conversions {
    ($($variant:ident: $from:ty => $convert:expr;)*) => {$(
        impl<'a> From<$from> for Param<'a> {
            fn from(value: $from) -> Self {
                Some(value).into()
            }
        }

        impl<'a> From<Option<$from>> for Param<'a> {
            fn from(value: Option<$from>) -> Self {
                Self::$variant(value.map($convert))
            }
        }
    )*};
}

conversions! {
    Text: &'a str => Cow::Borrowed;
    Text: &'a String => Cow::from;
    Text: String => Cow::Owned;
    Text: jiff::civil::Date => |day| day.to_string().into();
    Text: Usd => |amount| amount.to_string().into();
    Integer: i64 => i64::from;
    Integer: u32 => i64::from;
    Integer: bool => i64::from;
    Integer: u64 => |count| count.try_into().unwrap_or(i64::MAX);
    Integer: usize => |count| count.try_into().unwrap_or(i64::MAX);
    Integer: Timestamp => Timestamp::as_microsecond;
}

impl<'a> From<&'a Option<String>> for Param<'a> {
    fn from(text: &'a Option<String>) -> Self {
        text.as_deref().into()
    }
}

/// A row, whose columns are read once each, from left to right.
pub(crate) struct Row<'a> {
    columns: Columns<'a>,
    next: usize,
}

pub(super) enum Columns<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
}

impl<'a> Row<'a> {
    pub(super) fn new(columns: Columns<'a>) -> Self {
        Self { columns, next: 0 }
    }

    fn advance(&mut self) -> usize {
        self.next += 1;
        self.next - 1
    }

    pub(crate) fn maybe_text(&mut self) -> Result<Option<Cow<'a, str>>, Fault> {
        let index = self.advance();
        match self.columns {
            Columns::Sqlite(row) => match row.get_ref(index)? {
                ValueRef::Null => Ok(None),
                value => present(value.as_str().ok()).map(|text| Some(text.into())),
            },
            Columns::Postgres(row) => {
                Ok(row.try_get::<_, Option<&str>>(index)?.map(super::postgres::unescape))
            }
        }
    }

    pub(crate) fn maybe_integer(&mut self) -> Result<Option<i64>, Fault> {
        let index = self.advance();
        match self.columns {
            Columns::Sqlite(row) => Ok(row.get(index)?),
            Columns::Postgres(row) => Ok(row.try_get(index)?),
        }
    }

    pub(crate) fn text(&mut self) -> Result<Cow<'a, str>, Fault> {
        present(self.maybe_text()?)
    }

    pub(crate) fn maybe_string(&mut self) -> Result<Option<String>, Fault> {
        Ok(self.maybe_text()?.map(Cow::into_owned))
    }

    pub(crate) fn string(&mut self) -> Result<String, Fault> {
        self.text().map(Cow::into_owned)
    }

    pub(crate) fn integer(&mut self) -> Result<i64, Fault> {
        present(self.maybe_integer()?)
    }

    pub(crate) fn count<T: TryFrom<i64>>(&mut self) -> Result<T, Fault> {
        present(self.integer()?.try_into().ok())
    }

    pub(crate) fn maybe_usd(&mut self) -> Result<Option<Usd>, Fault> {
        let parse = |text: Cow<'_, str>| text.parse().map_err(|_| Fault::unreadable("an amount"));
        self.maybe_text()?.map(parse).transpose()
    }

    pub(crate) fn maybe_time(&mut self) -> Result<Option<Timestamp>, Fault> {
        self.maybe_integer()?
            .map(|time| present(Timestamp::from_microsecond(time).ok()))
            .transpose()
    }

    pub(crate) fn time(&mut self) -> Result<Timestamp, Fault> {
        present(self.maybe_time()?)
    }
}

fn present<T>(value: Option<T>) -> Result<T, Fault> {
    value.ok_or_else(|| Fault::unreadable("a column"))
}
