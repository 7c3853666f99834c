//! Holds a document to the shape that the format gives it.

mod editor;
mod table;

use serde_json::Value;

use self::Shape::{
    Any, Bool, Closed, Distinct, Expression, Integer, List, Map, NonEmpty, OneOf, Open, Text,
    Token, With,
};
pub use self::editor::ruleset_schema;
use self::table::{DOCUMENT, NAME};
use crate::expr::{Form, Operator, Operators, roots};
use crate::json::{View, child, is_integer};
use crate::problem::{MAX_PROBLEMS, Problem, quoted};
use crate::token;
use remitrun_base::spelling::suggestion;

/// A name that ends in `!` is required.
type Members = &'static [(&'static str, Shape)];

#[derive(Clone, Copy)]
enum Shape {
    Any,
    Bool,
    Integer,
    Text,
    /// A test, and what passes it.
    Token(fn(&str) -> bool, &'static str),
    OneOf(&'static [&'static str]),
    Expression,
    List(&'static Shape),
    /// The shapes of the keys and of the values.
    Map(&'static Shape, &'static Shape),
    Closed(Members),
    /// An object that also takes `x-` members.
    Open(Members),
    NonEmpty(&'static Shape),
    Distinct(&'static Shape),
    /// A shape, and a test that spans its parts and says what is wrong.
    With(&'static Shape, fn(&Value) -> Option<String>),
}

/// Every breach of the format's shape, in a document of bounded depth.
pub(super) fn check(document: &Value) -> Vec<Problem> {
    let mut walk = Walk(Vec::new());
    walk.value(&DOCUMENT, document, "");
    walk.0
}

struct Walk(Vec<Problem>);

impl Walk {
    fn report(&mut self, at: &str, message: &str, help: Option<String>) {
        if self.0.len() < MAX_PROBLEMS {
            let message =
                if at.is_empty() { message.into() } else { format!("{message}, at `{at:.200}`") };
            self.0.push(Problem::new("SCHEMA_INVALID", at, message).help(help));
        }
    }

    fn expect(&mut self, holds: bool, wanted: &str, value: &Value, at: &str) {
        if !holds {
            self.report(at, &format!("expected {wanted}, found {}", describe(value)), None);
        }
    }

    fn value(&mut self, shape: &Shape, value: &Value, at: &str) {
        match *shape {
            Any => {}
            Bool => self.expect(value.is_boolean(), "`true` or `false`", value, at),
            Integer => self.expect(is_integer(value), "a whole number", value, at),
            Text => self.expect(value.is_string(), "a string", value, at),
            Token(test, wanted) => self.expect(value.as_str().is_some_and(test), wanted, value, at),
            OneOf(names) if names.contains(&value.text()) => {}
            OneOf(names) => self.expect(false, &format!("one of {}", quoted(names)), value, at),
            Expression => self.expression(value, at),
            List(of) => {
                self.expect(value.is_array(), "a list", value, at);
                for (index, item) in value.items().iter().enumerate() {
                    self.value(of, item, &child(at, index));
                }
            }
            Map(keys, of) => {
                self.expect(value.is_object(), "an object", value, at);
                for (key, member) in value.members() {
                    self.value(keys, &key.as_str().into(), &child(at, key));
                    self.value(of, member, &child(at, key));
                }
            }
            Closed(members) => self.object(members, |_| false, value, at),
            Open(members) => self.object(members, |name| name.starts_with("x-"), value, at),
            NonEmpty(inner) => self.refined(inner, value, at, |value| {
                let empty = value.text().is_empty()
                    && value.items().is_empty()
                    && value.members().next().is_none();
                empty.then(|| "this cannot be empty".into())
            }),
            Distinct(inner) => self.refined(inner, value, at, |value| {
                let mut seen = std::collections::HashSet::new();
                value
                    .texts()
                    .find(|name| !seen.insert(*name))
                    .map(|name| format!("`{name:.80}` is listed twice"))
            }),
            With(inner, test) => self.refined(inner, value, at, test),
        }
    }

    fn refined(
        &mut self,
        inner: &Shape,
        value: &Value,
        at: &str,
        test: fn(&Value) -> Option<String>,
    ) {
        let before = self.0.len();
        self.value(inner, value, at);
        if let Some(why) = test(value).filter(|_| self.0.len() == before) {
            self.report(at, &why, None);
        }
    }

    fn object(
        &mut self,
        members: Members,
        is_extension: fn(&str) -> bool,
        value: &Value,
        at: &str,
    ) {
        if !value.is_object() {
            return self.expect(false, "an object", value, at);
        }
        let names = || members.iter().map(|member| member.0.trim_end_matches('!'));
        for (name, given) in value.members() {
            match names().position(|known| known == name) {
                Some(index) => self.value(&members[index].1, given, &child(at, name)),
                None if is_extension(name) => {}
                None => self.report(
                    &child(at, name),
                    &format!("unknown member `{name:.80}`"),
                    suggestion(name, names()),
                ),
            }
        }
        for name in members.iter().filter_map(|member| member.0.strip_suffix('!')) {
            if value.get(name).is_none() {
                self.report(at, &format!("`{name}` is missing"), None);
            }
        }
    }

    fn expression(&mut self, value: &Value, at: &str) {
        let args = match Form::of(value) {
            None => {
                let wanted = "an expression: a scalar, `{var}`, `{op, args}` or `{fn, args}`";
                return self.expect(false, wanted, value, at);
            }
            Some(Form::Literal) => return,
            Some(Form::Var(path)) => return self.path(path, at),
            Some(Form::Op(name, args)) => {
                if Operator::named(name).is_none() && !token::is_custom(name) {
                    let help = suggestion(name, Operator::names(Operators::REMIT));
                    self.report(at, &format!("unknown operator `{name:.80}`"), help);
                }
                args
            }
            Some(Form::Fn(_, args)) => {
                self.value(&NAME, &value["fn"], at);
                args
            }
        };
        for (index, arg) in args.iter().enumerate() {
            self.expression(arg, &format!("{at}/args/{index}"));
        }
    }

    fn path(&mut self, path: &str, at: &str) {
        let root = path.split('.').next().unwrap_or_default();
        if !roots().any(|known| known == root) {
            self.report(at, &format!("unknown root `{root:.80}`"), suggestion(root, roots()));
        } else if !path.split('.').all(token::is_segment) {
            self.report(
                at,
                &format!("`{path:.80}` is not a path of letters, digits, `_` and `-`"),
                None,
            );
        }
    }
}

fn describe(value: &Value) -> String {
    match value {
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
        Value::String(text) => format!("`{:.80}`", text.escape_debug().to_string()),
        Value::Number(number) => format!("the number `{number}`"),
        other => format!("`{other}`"),
    }
}
