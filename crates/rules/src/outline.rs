//! What each rule applies to and reads, so that a host can hold it against what it will supply.

use std::collections::HashSet;

use serde_json::Value;

use crate::channel::Channel;
use crate::compile::expressions;
use crate::expr::{Form, Operator};
use crate::json::View;
use crate::ruleset::Ruleset;

/// A rule that the server evaluates.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outline<'a> {
    /// The rule's id.
    pub id: &'a str,
    /// The id of the ruleset whose document holds it.
    pub document: &'a str,
    /// The entities that it applies to. A rule for a type may have several.
    pub entities: Vec<&'a str>,
    /// The operations that it lists.
    pub operations: Vec<&'a str>,
    /// Each path that it reads, also through functions, after the pointer from the rule to the
    /// expression. In a loop over `ctx.actions`, `item.tool` is `ctx.actions.*.tool`.
    pub reads: Vec<(String, String)>,
}

impl Ruleset {
    /// Its enabled rules that are not for clients alone.
    pub fn outlines(&self) -> Vec<Outline<'_>> {
        let (entities, functions) = (self.entities(), &self.main_manifest()["functions"]);
        let runs = |rule: &&Value| rule["enabled"] != false && Channel::Server.runs(rule);
        let outlines = self.rules().iter().filter(runs).map(|rule| {
            let reads = expressions(rule).into_iter().flat_map(|(at, expression)| {
                paths(expression, functions).into_iter().map(move |path| (at.clone(), path))
            });
            Outline {
                id: rule["id"].text(),
                document: rule["origin"].text().split('@').next().unwrap_or_default(),
                entities: entities.iter().copied().filter(|it| self.is_for(rule, it)).collect(),
                operations: rule["operations"].texts().collect(),
                reads: reads.collect(),
            }
        });
        outlines.collect()
    }
}

fn paths(expression: &Value, functions: &Value) -> Vec<String> {
    let (mut paths, mut called) = (Vec::new(), HashSet::new());
    // Each expression, with the path of the list whose element `item` is.
    let mut pending = vec![(expression, None)];
    while let Some((expression, list)) = pending.pop() {
        match Form::of(expression) {
            Some(Form::Var(path)) => paths.push(match (list, path.strip_prefix("item.")) {
                (Some(list), Some(member)) => format!("{list}.*.{member}"),
                _ => path.to_owned(),
            }),
            Some(Form::Op(name, [over, body]))
                if matches!(Operator::named(name), Some((Operator::Loop(_), _))) =>
            {
                pending.extend([(over, list), (body, list_path(over))]);
            }
            Some(Form::Op(_, args)) => pending.extend(args.iter().map(|arg| (arg, list))),
            Some(Form::Fn(name, args)) => {
                pending.extend(args.iter().map(|arg| (arg, list)));
                pending.extend(called.insert(name).then(|| (&functions[name]["body"], None)));
            }
            Some(Form::Literal) | None => {}
        }
    }
    paths
}

/// The path of the list that an expression gives, whole or filtered.
fn list_path(expression: &Value) -> Option<&str> {
    match Form::of(expression)? {
        Form::Var(path) => Some(path),
        Form::Op("filter", [list, _]) => list_path(list),
        _ => None,
    }
}
