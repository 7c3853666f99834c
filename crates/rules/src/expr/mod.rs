//! Expressions, read once into a tree that is quick to evaluate.

mod custom;
mod eval;
mod long;
mod members;
mod operators;
pub(crate) mod short;
mod sieve;
mod value;

use indexmap::IndexMap;
use serde_json::Value;

pub use custom::Operators;
pub(crate) use eval::{Globals, Scope};
pub(crate) use long::{Precision, for_people};
pub(crate) use operators::Operator;
pub(crate) use sieve::{Opening, Sieve};
pub(crate) use value::{Fault, Fuel, List, Outcome, Val, fault};

use crate::decimal::Decimal;
use crate::json::{self, View};
use crate::pattern::Pattern;

/// How deep an expression may nest, called bodies included.
pub(crate) const MAX_DEPTH: usize = 128;
/// The roots that every expression sees, in the order of [`Globals::roots`].
pub(crate) const GLOBAL_ROOTS: [&str; 5] = ["data", "original", "actor", "ctx", "params"];
/// The roots that only some expressions see.
const LOCAL_ROOTS: [&str; 4] = ["item", "value", "field", "arg"];

/// Every name that a path may start with.
pub(crate) fn roots() -> impl Iterator<Item = &'static str> {
    GLOBAL_ROOTS.into_iter().chain(LOCAL_ROOTS)
}

/// The four forms of an expression in JSON.
pub(crate) enum Form<'a> {
    Literal,
    Var(&'a str),
    Op(&'a str, &'a [Value]),
    Fn(&'a str, &'a [Value]),
}

impl<'a> Form<'a> {
    pub(crate) fn of(value: &'a Value) -> Option<Self> {
        let members = match value {
            Value::Object(members) => members,
            Value::Array(_) => return None,
            _ => return Some(Self::Literal),
        };
        let text = |name| json::member(members, name)?.as_str();
        match (members.len(), json::member(members, "args")) {
            (1, _) => text("var").map(Self::Var),
            (2, Some(Value::Array(args))) => (text("op").map(|name| Self::Op(name, args)))
                .or_else(|| text("fn").map(|name| Self::Fn(name, args))),
            _ => None,
        }
    }
}

/// A way into a value, by member names and list indexes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Path(Box<[(Box<str>, Option<usize>)]>);

impl Path {
    fn new<'s>(segments: impl Iterator<Item = &'s str>) -> Self {
        let index = |segment: &str| segment.parse().ok().filter(|_| !segment.starts_with('+'));
        Self(segments.map(|segment| (segment.into(), index(segment))).collect())
    }

    pub(crate) fn of_pointer(pointer: &str) -> Self {
        Self::new(json::segments(pointer))
    }

    /// What the path leads to, or null.
    pub(crate) fn follow<'a>(&self, from: &Val<'a>) -> Val<'a> {
        let mut here = from.clone();
        for (name, index) in &self.0 {
            let next = match &here {
                Val::Object(members) => members.get(name),
                Val::List(list) => index.and_then(|index| list.get(index)),
                _ => None,
            };
            let Some(next) = next else { return Val::Null };
            here = next;
        }
        here
    }

    /// Writes at the end of the path. A parent that is no object becomes one.
    pub(crate) fn write<'a>(&'a self, root: &mut Val<'a>, value: Val<'a>) {
        *self.0.iter().fold(root, |here, (name, _)| here.slot(name)) = value;
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

#[derive(Debug)]
pub(crate) enum Root {
    Global(usize),
    Item,
    Value,
    Field,
    Argument(usize),
    /// `arg` outside a function, which only the `env` of the engine's `expression` command gives.
    Arg,
}

#[derive(Debug)]
pub(crate) enum Expr {
    Null,
    Bool(bool),
    Number(Decimal),
    Text(Box<str>),
    Var(Root, Path),
    /// A bare `arg`: all of a function's arguments, under these names.
    Arguments(Box<[Box<str>]>),
    Op(Operator, Box<[Expr]>),
    /// `matches` with a literal pattern.
    Matches(Box<Expr>, Box<Pattern>),
    Call(usize, Box<[Expr]>),
    /// The format raises a wrong shape only when evaluation reaches it.
    Invalid(Fault),
}

/// The parameters of each function, in the order that calls refer to them.
pub(crate) struct Signatures<'a>(IndexMap<&'a str, (&'a [Value], Option<&'a Value>)>);

impl<'a> Signatures<'a> {
    pub(crate) fn of(functions: &'a Value) -> Self {
        let signature = |(name, function): (&'a String, &'a Value)| {
            let params = function["params"].as_array()?;
            Some((name.as_str(), (params.as_slice(), function.get("body"))))
        };
        Self(functions.members().filter_map(signature).collect())
    }

    pub(crate) fn bodies(&self) -> Vec<Expr> {
        let body = |&(params, body): &(&[Value], Option<&Value>)| match body {
            Some(body) => self.read_at(body, Some(params), 1),
            None => Expr::Invalid(fault("the function has no body")),
        };
        self.0.values().map(body).collect()
    }

    pub(crate) fn read(&self, expression: &Value) -> Expr {
        self.read_at(expression, None, 1)
    }

    fn read_at(&self, value: &Value, params: Option<&[Value]>, depth: usize) -> Expr {
        let invalid = |why: String| Expr::Invalid(fault(why));
        if depth > MAX_DEPTH {
            return Expr::Invalid(too_deep());
        }
        let all = |args: &[Value]| {
            let mut read = Vec::with_capacity(args.len());
            for arg in args {
                read.push(self.read_at(arg, params, depth + 1));
            }
            read.into_boxed_slice()
        };
        match Form::of(value) {
            None => invalid("expected a literal, `var`, `op` or `fn`".into()),
            Some(Form::Literal) => match value {
                Value::Bool(truth) => Expr::Bool(*truth),
                Value::Number(number) => Expr::Number(number.into()),
                Value::String(text) => Expr::Text(text.as_str().into()),
                _ => Expr::Null,
            },
            Some(Form::Var(path)) => variable(path, params),
            Some(Form::Op("matches", [subject, Value::String(pattern)])) => {
                let subject = self.read_at(subject, params, depth + 1);
                match Pattern::new(pattern) {
                    Ok(pattern) => Expr::Matches(subject.into(), pattern.into()),
                    Err(why) => invalid(why),
                }
            }
            Some(Form::Op(name, args)) => match Operator::named(name) {
                Some((operator, count)) if count.contains(&args.len()) => {
                    Expr::Op(operator, all(args))
                }
                Some(_) => invalid(miscount(name, args)),
                None => invalid(format!("unknown operator `{name}`")),
            },
            Some(Form::Fn(name, args)) => match self.0.get_full(name) {
                Some((index, _, (params, _))) if params.len() == args.len() => {
                    Expr::Call(index, all(args))
                }
                Some(_) => invalid(miscount(name, args)),
                None => invalid(format!("unknown function `{name}`")),
            },
        }
    }
}

fn variable(path: &str, params: Option<&[Value]>) -> Expr {
    let mut segments = path.split('.');
    let name = segments.next().unwrap_or_default();
    let root = match (name, params) {
        ("item", _) => Root::Item,
        ("value", _) => Root::Value,
        ("field", _) => Root::Field,
        ("arg", Some(params)) => {
            let Some(wanted) = segments.next() else {
                return Expr::Arguments(params.iter().map(|name| name.text().into()).collect());
            };
            let Some(index) = params.iter().rposition(|param| param == wanted) else {
                return Expr::Null;
            };
            Root::Argument(index)
        }
        ("arg", None) => Root::Arg,
        _ => match GLOBAL_ROOTS.iter().position(|root| *root == name) {
            Some(index) => Root::Global(index),
            None => return Expr::Null,
        },
    };
    Expr::Var(root, Path::new(segments))
}

pub(crate) fn miscount(name: &str, args: &[Value]) -> String {
    format!("`{name}` cannot take {} arguments", args.len())
}

pub(crate) fn too_deep() -> Fault {
    fault(format!("the expression nests more than {MAX_DEPTH} deep"))
}

/// Visits an expression and all that it holds, without recursion.
pub(crate) fn parts(expression: &Value) -> impl Iterator<Item = Form<'_>> {
    let mut pending = vec![expression];
    std::iter::from_fn(move || {
        let form = Form::of(pending.pop()?).unwrap_or(Form::Literal);
        if let Form::Op(_, args) | Form::Fn(_, args) = form {
            pending.extend(args.iter().rev());
        }
        Some(form)
    })
}
