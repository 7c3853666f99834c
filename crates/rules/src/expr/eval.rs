//! Walks an expression. Only the forms that recurse are here, so that their frames stay small.

use super::operators::{Loop, Operator, arithmetic};
use super::value::{Fuel, Outcome, Val, fault};
use super::{Expr, MAX_DEPTH, Operators, Path, Root, long, too_deep};
use crate::decimal::Decimal;
use crate::json::Object;

const MAX_CALLS: usize = 32;

/// What every expression of one evaluation shares.
pub(crate) struct Globals<'a> {
    pub(crate) roots: [Val<'a>; 5],
    pub(crate) functions: &'a [Expr],
    pub(crate) operators: Operators,
    pub(crate) fuel: &'a Fuel,
}

/// What one expression sees.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'s, 'a> {
    globals: &'s Globals<'a>,
    item: Option<&'s Val<'a>>,
    value: Option<&'s Val<'a>>,
    field: Option<&'s Val<'a>>,
    env: Option<&'a Object>,
    arguments: &'s [Val<'a>],
    calls: usize,
}

impl<'s, 'a> Scope<'s, 'a> {
    pub(crate) fn new(globals: &'s Globals<'a>) -> Self {
        Self { globals, item: None, value: None, field: None, env: None, arguments: &[], calls: 0 }
    }

    pub(crate) fn with_item(self, item: &'s Val<'a>) -> Self {
        Self { item: Some(item), ..self }
    }

    pub(crate) fn with_field(self, value: &'s Val<'a>, field: &'s Val<'a>) -> Self {
        Self { value: Some(value), field: Some(field), ..self }
    }

    /// Gives values to the roots that nothing else binds.
    pub(crate) fn with_env(self, env: Option<&'a Object>) -> Self {
        Self { env, ..self }
    }

    pub(crate) fn evaluate(&self, expr: &'a Expr) -> Outcome<Val<'a>> {
        self.at(expr, 1)
    }

    pub(crate) fn output(&self, expr: &'a Expr) -> Outcome<serde_json::Value> {
        self.evaluate(expr)?.output(self.globals.fuel)
    }

    fn at(&self, expr: &'a Expr, depth: usize) -> Outcome<Val<'a>> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let fuel = self.globals.fuel;
        fuel.burn(1)?;
        match expr {
            Expr::Null => Ok(Val::Null),
            Expr::Bool(truth) => Ok(Val::Bool(*truth)),
            Expr::Number(number) => Ok(Val::Number(*number)),
            Expr::Text(text) => Ok(Val::Text(text)),
            Expr::Var(root, path) => Ok(self.variable(root, path)),
            Expr::Arguments(names) => self.named_arguments(names),
            Expr::Op(operator, args) => self.operator(*operator, args, depth + 1),
            Expr::Matches(subject, pattern) => {
                pattern.is_found_in(self.at(subject, depth + 1)?.text(fuel)?).map(Val::Bool)
            }
            Expr::Call(function, args) => self.call(*function, args, depth + 1),
            Expr::Invalid(fault) => Err(fault.clone()),
        }
    }

    fn variable(&self, root: &Root, path: &Path) -> Val<'a> {
        let (bound, name) = match root {
            Root::Global(index) => return path.follow(&self.globals.roots[*index]),
            Root::Argument(index) => (self.arguments.get(*index), "arg"),
            Root::Item => (self.item, "item"),
            Root::Value => (self.value, "value"),
            Root::Field => (self.field, "field"),
            Root::Arg => (None, "arg"),
        };
        match bound {
            Some(bound) => path.follow(bound),
            None => (self.env.and_then(|env| env.get(name)))
                .map_or(Val::Null, |given| path.follow(&given.into())),
        }
    }

    fn named_arguments(&self, names: &'a [Box<str>]) -> Outcome<Val<'a>> {
        let mut object = Val::empty_object();
        for (name, value) in names.iter().zip(self.arguments) {
            // Measuring is no dearer than writing it out, and keeps objects from nesting without end.
            if crate::json::deeper_than(&value.output(self.globals.fuel)?, MAX_DEPTH) {
                return Err(too_deep());
            }
            *object.slot(name) = value.clone();
        }
        Ok(object)
    }

    fn all(&self, args: &'a [Expr], depth: usize) -> Outcome<Vec<Val<'a>>> {
        let mut values = Vec::with_capacity(args.len());
        for arg in args {
            values.push(self.at(arg, depth)?);
        }
        Ok(values)
    }

    fn call(&self, function: usize, args: &'a [Expr], depth: usize) -> Outcome<Val<'a>> {
        let arguments = &self.all(args, depth)?;
        if self.calls == MAX_CALLS {
            return Err(fault(format!("functions call each other more than {MAX_CALLS} deep")));
        }
        let inner = Scope { arguments, calls: self.calls + 1, ..Scope::new(self.globals) };
        inner.at(&self.globals.functions[function], depth)
    }

    fn operator(&self, operator: Operator, args: &'a [Expr], depth: usize) -> Outcome<Val<'a>> {
        match (operator, args) {
            (Operator::And, _) => self.until(false, args, depth),
            (Operator::Or, _) => self.until(true, args, depth),
            (Operator::If, [test, yes, no]) => {
                self.at(if self.at(test, depth)?.boolean()? { yes } else { no }, depth)
            }
            (Operator::Coalesce, _) => self.first_given(args, depth),
            (Operator::Loop(kind), [list, body]) => self.each(kind, list, body, depth),
            _ => self.eager(operator, args, depth),
        }
    }

    fn eager(&self, operator: Operator, args: &'a [Expr], depth: usize) -> Outcome<Val<'a>> {
        let Globals { operators, fuel, .. } = *self.globals;
        match args {
            [a] => operator.apply(&[self.at(a, depth)?], operators, fuel),
            [a, b] => operator.apply(&[self.at(a, depth)?, self.at(b, depth)?], operators, fuel),
            _ => operator.apply(&self.all(args, depth)?, operators, fuel),
        }
    }

    fn until(&self, decisive: bool, args: &'a [Expr], depth: usize) -> Outcome<Val<'a>> {
        for arg in args {
            if self.at(arg, depth)?.boolean()? == decisive {
                return Ok(Val::Bool(decisive));
            }
        }
        Ok(Val::Bool(!decisive))
    }

    fn first_given(&self, args: &'a [Expr], depth: usize) -> Outcome<Val<'a>> {
        for arg in args {
            let value = self.at(arg, depth)?;
            if !value.is_null() {
                return Ok(value);
            }
        }
        Ok(Val::Null)
    }

    fn each(&self, kind: Loop, list: &'a Expr, body: &'a Expr, depth: usize) -> Outcome<Val<'a>> {
        let list = self.at(list, depth)?.elements()?;
        let (mut kept, mut hits, mut sum) = (Vec::new(), 0, Decimal::ZERO);
        let (fuel, mut is_long) = (self.globals.fuel, false);
        // No early exit: the format wants an error in a late element raised.
        for item in list.iter() {
            let value = self.with_item(&item).at(body, depth)?;
            match kind {
                Loop::Map => kept.push(value),
                Loop::Sum => {
                    sum = arithmetic(sum.plus(value.number(fuel)?))?;
                    is_long |= long::passes_digits_on(&value, fuel);
                }
                Loop::Filter => kept.extend(value.boolean()?.then_some(item)),
                Loop::All | Loop::Some | Loop::None => hits += usize::from(value.boolean()?),
            }
        }
        match kind {
            Loop::All => Ok(Val::Bool(hits == list.len())),
            Loop::Some => Ok(Val::Bool(hits > 0)),
            Loop::None => Ok(Val::Bool(hits == 0)),
            Loop::Sum if is_long => Ok(long::unrounded(sum)),
            Loop::Sum => Ok(Val::Number(sum)),
            Loop::Map | Loop::Filter => Val::list_of(kept, fuel),
        }
    }
}
