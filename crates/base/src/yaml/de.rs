//! Reads any serde type from a node, with errors at the node that caused them.

use std::fmt;

use crate::number::{SERDE_KEY, as_double};
use serde::de::value::{MapAccessDeserializer, MapDeserializer};
use serde::de::{
    self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor,
};

use super::node::number;
use super::{Kind, Node};
use crate::problem::{Problem, advice, quoted};

impl Node {
    /// Reads a serde type. A string takes any scalar as it was written, so an id needs no quotes.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        T::deserialize(Cursor(self)).map_err(|error| error.place(self))
    }
}

#[derive(Debug)]
enum Error {
    /// Raised by a type, which does not know where it is.
    Loose {
        message: String,
        help: Option<String>,
    },
    /// The node is not what the type takes, which is named.
    Mismatch(String),
    Placed(Problem),
}

impl Error {
    fn place(self, node: &Node) -> Problem {
        match self {
            Self::Loose { message, help: Some(help) } => node.problem(message).help(help),
            Self::Loose { message, help: None } => node.problem(message),
            Self::Mismatch(expected) => node.expected(&expected),
            Self::Placed(problem) => problem,
        }
    }

    fn unknown(what: &str, name: &str, known: &[&str]) -> Self {
        Self::Loose {
            message: format!("unknown {what} {}", quoted(name)),
            help: advice(name, known.iter().copied()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loose { message, .. } | Self::Placed(Problem { message, .. }) => {
                f.write_str(message)
            }
            Self::Mismatch(expected) => write!(f, "expected {expected}"),
        }
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Loose { message: message.to_string(), help: None }
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        // Serde's own words for these are Rust's.
        Self::Mismatch(match expected.to_string().as_str() {
            "u8" | "u16" | "u32" | "u64" | "usize" => {
                "a whole number that is not negative or huge".into()
            }
            "i8" | "i16" | "i32" | "i64" | "isize" => "a whole number".into(),
            "f32" | "f64" => "a number".into(),
            "a boolean" => "`true` or `false`".into(),
            "a sequence" => "a list".into(),
            "a string" => "text".into(),
            words if words.starts_with("struct ") => "a map".into(),
            words if words.starts_with("enum ") => "a name".into(),
            words => words.into(),
        })
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("name", name, known)
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("key", name, known)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format!("`{name}` is missing"))
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a>(&'a Node);

impl Cursor<'_> {
    /// Gives an error this node's place, unless a node inside it already has.
    fn placing<T>(self, result: Result<T, Error>) -> Result<T, Error> {
        result.map_err(|error| Error::Placed(error.place(self.0)))
    }
}

/// The members of a map, each placed even when its type fails after reading it, as `try_from` does.
struct Members<'a> {
    rest: std::slice::Iter<'a, (Node, Node)>,
    value: Option<&'a Node>,
}

impl<'de> de::MapAccess<'de> for Members<'de> {
    type Error = Error;

    fn next_key_seed<S: de::DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some((key, value)) = self.rest.next() else { return Ok(None) };
        self.value = Some(value);
        Cursor(key).placing(seed.deserialize(key.name().into_deserializer())).map(Some)
    }

    fn next_value_seed<S: de::DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let value = Cursor(
            self.value.take().ok_or_else(|| <Error as de::Error>::custom("a value has no key"))?,
        );
        value.placing(seed.deserialize(value))
    }
}

struct Elements<'a>(std::slice::Iter<'a, Node>);

impl<'de> de::SeqAccess<'de> for Elements<'de> {
    type Error = Error;

    fn next_element_seed<S: de::DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.0.next().map(Cursor).map(|item| item.placing(seed.deserialize(item))).transpose()
    }
}

impl<'de> Deserializer<'de> for Cursor<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.kind() {
            Kind::Null => visitor.visit_unit(),
            Kind::Bool(value) => visitor.visit_bool(value),
            Kind::Number(text) => {
                let Some(read) = number(text) else { return visitor.visit_borrowed_str(text) };
                match (read.as_u64(), read.as_i64(), as_double(&read)) {
                    (Some(whole), ..) => visitor.visit_u64(whole),
                    (_, Some(negative), _) => visitor.visit_i64(negative),
                    (.., Some(fraction)) => visitor.visit_f64(fraction),
                    _ => visitor
                        .visit_map(MapDeserializer::new([(SERDE_KEY, read.as_str())].into_iter())),
                }
            }
            Kind::Text(text) => visitor.visit_borrowed_str(text),
            Kind::List(items) => visitor.visit_seq(Elements(items.iter())),
            Kind::Map(entries) => visitor.visit_map(Members { rest: entries.iter(), value: None }),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.as_text() {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        // Serde would fill a struct from a list, by position.
        match self.0.kind() {
            Kind::List(_) | Kind::Number(_) => Err(Error::Mismatch("a map".into())),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match (self.0.as_text(), self.0.entries()) {
            (Some(name), _) => visitor.visit_enum(name.into_deserializer()),
            (_, one @ [_]) => visitor
                .visit_enum(MapAccessDeserializer::new(Members { rest: one.iter(), value: None })),
            _ => Err(Error::Mismatch("a name, or a map with one key".into())),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit unit_struct
        seq tuple tuple_struct map identifier ignored_any
    }
}
