//! Finding the expressions of a document, and what they refer to.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::expr::{self, Form, MAX_DEPTH, short};
use crate::json::{View, child};
use crate::problem::Problem;

/// The expressions of a rule, each with its pointer from the rule.
pub(crate) fn expressions(rule: &Value) -> Vec<(String, &Value)> {
    let mut found = Vec::new();
    for name in ["when", "assert"] {
        found.extend(rule.get(name).map(|it| (child("", name), it)));
    }
    found.extend(
        rule["finding"]["args"].members().map(|(name, it)| (child("/finding/args", name), it)),
    );
    for (index, assignment) in rule["assign"].items().iter().enumerate() {
        found.extend(assignment.get("value").map(|it| (format!("/assign/{index}/value"), it)));
    }
    for (index, command) in rule["commands"].items().iter().enumerate() {
        let at = |member, step: &dyn ToString| {
            child(&format!("/commands/{index}/{member}"), step.to_string())
        };
        found.extend(command["payload"].members().map(|(name, it)| (at("payload", name), it)));
        let parts = command["idempotencyKey"].items().iter().enumerate();
        found.extend(parts.map(|(part, it)| (at("idempotencyKey", &part), it)));
    }
    found
}

/// An expression of a document.
struct Slot<'a> {
    pointer: String,
    rule: Option<&'a str>,
    expression: &'a Value,
}

impl Slot<'_> {
    fn blame(&self, problem: Problem) -> Problem {
        Problem { rule: self.rule.map(String::from), ..problem }
    }
}

fn slots(document: &Value) -> Vec<Slot<'_>> {
    let mut slots = Vec::new();
    for (name, function) in document["functions"].members() {
        let pointer = child("/functions", name) + "/body";
        slots.extend(function.get("body").map(|expression| Slot {
            pointer,
            rule: None,
            expression,
        }));
    }
    for (index, rule) in document["rules"].items().iter().enumerate() {
        slots.extend(expressions(rule).into_iter().map(|(at, expression)| Slot {
            pointer: format!("/rules/{index}{at}"),
            rule: rule["id"].as_str(),
            expression,
        }));
    }
    slots
}

pub(super) fn too_deep(document: &Value) -> Vec<Problem> {
    fn deeper(expression: &Value, room: usize) -> bool {
        room == 0 || expression["args"].items().iter().any(|arg| deeper(arg, room - 1))
    }
    let message = String::from(expr::too_deep().0);
    let deep = slots(document).into_iter().filter(|slot| deeper(slot.expression, MAX_DEPTH));
    deep.map(|slot| slot.blame(Problem::new("EXPRESSION_TOO_DEEP", &slot.pointer, &message)))
        .collect()
}

/// The document with each `{ expr }` in its long form.
pub(super) fn expand(document: &Value) -> Result<Value, Vec<Problem>> {
    let (mut expanded, mut problems) = (document.clone(), Vec::new());
    for slot in slots(document) {
        let mut pending = vec![(slot.pointer.clone(), slot.expression)];
        while let Some((pointer, expression)) = pending.pop() {
            let args = expression["args"].items().iter().enumerate().rev();
            pending.extend(args.map(|(index, arg)| (format!("{pointer}/args/{index}"), arg)));
            let Some(text) =
                expression["expr"].as_str().filter(|_| expression.members().count() == 1)
            else {
                continue;
            };
            match (short::parse(text), expanded.pointer_mut(&pointer)) {
                (Ok(long), Some(place)) => *place = long,
                (Ok(_), None) => {}
                (Err(error), _) => {
                    let code =
                        if error.too_deep { "EXPRESSION_TOO_DEEP" } else { "EXPRESSION_SYNTAX" };
                    let mut problem = Problem::new(code, &pointer, error.message).help(error.help);
                    problem.place.offset = Some(error.at);
                    problems.push(slot.blame(problem));
                }
            }
        }
    }
    if problems.is_empty() { Ok(expanded) } else { Err(problems) }
}

/// What some expressions refer to, directly or through functions.
#[derive(Default)]
pub(crate) struct Reach<'a> {
    pub(crate) functions: BTreeSet<&'a str>,
    pub(crate) custom_operators: BTreeSet<&'a str>,
    pub(crate) paths: BTreeSet<&'a str>,
}

impl<'a> Reach<'a> {
    pub(crate) fn of(
        expressions: impl IntoIterator<Item = &'a Value>,
        functions: &'a Value,
    ) -> Self {
        let (mut reach, mut pending) = (Self::default(), Vec::from_iter(expressions));
        while let Some(expression) = pending.pop() {
            for part in expr::parts(expression) {
                match part {
                    Form::Var(path) => _ = reach.paths.insert(path),
                    Form::Op(name, _) if name.starts_with("x-") => {
                        _ = reach.custom_operators.insert(name)
                    }
                    Form::Fn(name, _) if reach.functions.insert(name) => {
                        pending.push(&functions[name]["body"])
                    }
                    _ => {}
                }
            }
        }
        reach
    }

    pub(crate) fn params(&self) -> impl Iterator<Item = &'a str> {
        self.paths.iter().filter_map(|path| path.strip_prefix("params.")?.split('.').next())
    }
}
