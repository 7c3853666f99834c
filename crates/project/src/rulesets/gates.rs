//! Holds rules against the gates that use them. The format takes any operation's name, and reads a
//! path that leads nowhere as null, so one slip can switch a rule off.
//!
//! A ruleset may serve other hosts too, with other operations and a richer actor. So a name that no
//! gate knows is only a warning, unless it is plainly a slip and no golden test or binding has it.

use indexmap::IndexSet;
use remitrun_base::spelling::{is_slip, misspelt};
use remitrun_referee::Gate;
use remitrun_rules::Outline;
use serde_json::Value;

use super::{FileProblem, Loaded};

/// The format's traps that matter at a gate too.
const TRAPS: [&str; 3] = ["NOT_A_CONDITION", "ARGUMENT_COUNT", "SELECTS_NO_RULE"];

/// A tool's gate.
pub(crate) struct Gated<'a> {
    pub(crate) gate: &'a Gate,
    /// The input fields of the assistants that have the tool. `None` if none has it.
    pub(crate) input: Option<Vec<&'a str>>,
}

/// A rule that several rulesets inherit is named once.
#[derive(Default)]
pub(crate) struct Doubts {
    pub(crate) errors: IndexSet<FileProblem>,
    pub(crate) warnings: IndexSet<FileProblem>,
}

pub(crate) fn doubts(all: &[Loaded], gates: &[Gated]) -> Doubts {
    let mut doubts = Doubts::default();
    let tests: Vec<_> = all.iter().flat_map(|it| items(&it.file.value()["tests"])).collect();
    let bindings = all.iter().flat_map(|it| items(&it.file.value()["bindings"]["openapi"]));
    let bound = bindings.filter_map(|it| it["operations"].as_object()).flatten();
    let tested = tests.iter().filter_map(|test| test["operation"].as_str());
    let attested: IndexSet<_> = tested.chain(bound.map(|(name, _)| name.as_str())).collect();
    for loaded in all {
        doubts.warnings.extend(loaded.warnings().into_iter().filter(|it| TRAPS.contains(&it.code)));
        for rule in loaded.ruleset.outlines() {
            let home = all.iter().find(|it| it.ruleset.id() == rule.document).unwrap_or(loaded);
            let of_entity = gates.iter().filter(|it| rule.entities.contains(&&*it.gate.entity));
            let own = of_entity.clone().filter(|it| it.gate.ruleset.id() == loaded.ruleset.id());
            let mut check =
                RuleCheck { rule: &rule, home, gates: own.collect(), doubts: &mut doubts };
            for (index, name) in rule.operations.iter().enumerate() {
                if of_entity.clone().all(|it| it.gate.operation != *name) {
                    check.operation(index, name, &attested);
                }
            }
            rule.reads.iter().for_each(|(at, path)| check.path(at, path, &tests));
        }
    }
    doubts
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

struct RuleCheck<'a> {
    rule: &'a Outline<'a>,
    /// The file that holds the rule.
    home: &'a Loaded,
    /// The gates for the rule's ruleset and entity, whatever their operation.
    gates: Vec<&'a Gated<'a>>,
    doubts: &'a mut Doubts,
}

impl<'a> RuleCheck<'a> {
    /// The gates that evaluate the rule.
    fn selecting(&self) -> impl Iterator<Item = &&'a Gated<'a>> {
        self.gates.iter().filter(|it| self.rule.operations.contains(&&*it.gate.operation))
    }

    /// Checks an operation that no gate has. Golden tests and bindings name those in `attested`.
    fn operation(&mut self, index: usize, name: &str, attested: &IndexSet<&str>) {
        let is_missing = |operation: &&str| !self.rule.operations.contains(operation);
        let gated = || self.gates.iter().map(|it| it.gate.operation.as_str()).filter(is_missing);
        let slip = gated().find(|operation| is_slip(name, operation));
        let is_attested = attested.contains(name);
        let near = misspelt(name, gated().chain(attested.iter().copied().filter(is_missing)));
        let is_idle = !self.gates.is_empty() && self.selecting().next().is_none();
        if slip.is_none() && (is_attested || (near.is_none() && !is_idle)) {
            return;
        }
        let message = format!("no tool's gate has the operation `{name}`");
        let problem = self.problem("OPERATION_UNUSED", &format!("/operations/{index}"), message);
        let problem = problem.help(advice(slip.or(near), "use it in a golden test"));
        if slip.is_some() && !is_attested {
            self.doubts.errors.insert(problem);
        } else {
            self.doubts.warnings.insert(problem);
        }
    }

    fn path(&mut self, at: &str, path: &str, tests: &[&Value]) {
        let segments: Vec<_> = path.split('.').collect();
        let Some((depth, known)) = (1..segments.len()).find_map(|depth| {
            let known = self.members(&segments[..depth])?;
            (!known.contains(&segments[depth])).then_some((depth, known))
        }) else {
            return;
        };
        let name = segments[depth];
        let slip = known.iter().copied().find(|member| is_slip(name, member));
        let is_gated = self.selecting().next().is_some();
        if slip.is_none() && !is_gated {
            return;
        }
        let given = format!("/given/{}", segments[..=depth].join("/").replace('*', "0"));
        let is_attested = tests.iter().any(|test| test.pointer(&given).is_some());
        let message = format!("`{path}` is always null at a gate");
        let problem = self.problem("PATH_NEVER_SET", at, message);
        let problem = match slip.or_else(|| misspelt(name, known.iter().copied())) {
            None if !known.is_empty() => {
                problem.help(format!("a gate gives `{}`", known.join("`, `")))
            }
            None => problem,
            meant => problem.help(advice(meant, "give it in a golden test")),
        };
        if slip.is_some() && is_gated && !is_attested {
            self.doubts.errors.insert(problem);
        } else {
            self.doubts.warnings.insert(problem);
        }
    }

    /// The members that a gate gives below a path. `None` where they depend on the run.
    fn members(&self, path: &[&str]) -> Option<Vec<&'a str>> {
        Some(match path {
            ["actor"] => vec!["id", "roles", "tenant"],
            ["actor", "id" | "tenant"] | ["ctx", "now" | "today"] => Vec::new(),
            ["ctx"] => vec!["now", "today", "input", "sources", "actions", "origin"],
            ["ctx", "sources", _] => vec!["id", "tool", "arguments", "record", "current"],
            ["ctx", "actions", _] => vec!["tool", "arguments", "original", "result"],
            ["ctx", "input"] => {
                let inputs = self.selecting().filter_map(|it| it.input.clone());
                inputs.reduce(|all, more| [all, more].concat())?
            }
            _ => return None,
        })
    }

    fn problem(&self, code: &'static str, at: &str, message: String) -> FileProblem {
        let rules = items(&self.home.file.value()["rules"]);
        let index = rules.iter().position(|rule| rule["id"] == self.rule.id).unwrap_or_default();
        let problem = self.home.file.problem_at(code, &format!("/rules/{index}{at}"), message);
        FileProblem { rule: Some(self.rule.id.into()), ..problem }
    }
}

fn advice(meant: Option<&str>, otherwise: &str) -> String {
    let guess = meant.map(|name| format!("did you mean `{name}`? ")).unwrap_or_default();
    format!("{guess}if it is for another host, {otherwise}")
}
