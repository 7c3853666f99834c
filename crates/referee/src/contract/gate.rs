//! The rules in front of a tool, and what they read.

use std::collections::HashSet;
use std::sync::Arc;

use remitrun_rules::{Channel, Ruleset};
use serde_json::Value;

use crate::json::{alternatives, descendants};

/// The rules in front of a tool.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gate {
    /// The compiled ruleset.
    pub ruleset: Arc<Ruleset>,
    /// The entity that the arguments describe.
    pub entity: String,
    /// The operation that the call is.
    pub operation: String,
    /// What any rule of the ruleset reads of the history, and what those that compute read.
    pub(crate) reads: History,
    pub(crate) computes_from: History,
}

/// The parts of the rules' `ctx` that grow with the conversation. Each is built only if it is read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct History {
    pub(crate) sources: bool,
    pub(crate) actions: bool,
    pub(crate) origin: bool,
}

impl History {
    pub(crate) const WHOLE: Self = Self { sources: true, actions: true, origin: true };

    fn read_by(ruleset: &Ruleset, is_meant: impl Fn(&&Value) -> bool) -> Self {
        let Some(manifest) = ruleset.manifest(Channel::Server) else { return Self::WHOLE };
        let is_read = |part: &str| {
            let mut rules = alternatives(&manifest["rules"]).iter().filter(&is_meant);
            rules.any(|rule| reads(manifest, rule, |path| path == "ctx" || path.starts_with(part)))
        };
        let [sources, actions, origin] = ["ctx.sources", "ctx.actions", "ctx.origin"].map(is_read);
        Self { sources, actions, origin }
    }
}

impl Gate {
    /// The gate for one operation on one entity.
    pub fn new(
        ruleset: Arc<Ruleset>,
        entity: impl Into<String>,
        operation: impl Into<String>,
    ) -> Self {
        Self {
            reads: History::read_by(&ruleset, |_| true),
            computes_from: History::read_by(&ruleset, |rule| rule["kind"] == "compute"),
            ruleset,
            entity: entity.into(),
            operation: operation.into(),
        }
    }

    /// The ids of its rules that read one of the wanted paths.
    pub(crate) fn rules_reading(&self, wanted: impl Fn(&str) -> bool) -> Vec<&str> {
        let Some(manifest) = self.ruleset.manifest(Channel::Server) else { return Vec::new() };
        let applies = |rule: &&Value| {
            rule["enabled"] != false
                && rule["enforcement"] != "client"
                && rule["target"]["entity"].as_str().is_none_or(|entity| entity == self.entity)
                && alternatives(&rule["operations"])
                    .iter()
                    .any(|name| name == self.operation.as_str())
        };
        let rules = alternatives(&manifest["rules"]).iter().filter(applies);
        let rules = rules.filter(|rule| reads(manifest, rule, &wanted));
        rules.filter_map(|rule| rule["id"].as_str()).collect()
    }
}

/// Whether a rule reads one of the wanted paths, by itself or through a function.
fn reads(manifest: &Value, rule: &Value, wanted: impl Fn(&str) -> bool) -> bool {
    let (mut bodies, mut called) = (vec![rule], HashSet::new());
    while let Some(body) = bodies.pop() {
        for (key, value) in descendants(body).filter_map(Value::as_object).flatten() {
            match (key.as_str(), value.as_str()) {
                ("var", Some(path)) if wanted(path) => return true,
                ("fn", Some(name)) if called.insert(name) => {
                    bodies.push(&manifest["functions"][name]);
                }
                _ => {}
            }
        }
    }
    false
}
