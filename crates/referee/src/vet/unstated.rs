//! What a transcript does not say. The checks that need it are left out, and named as unchecked.

use super::{Situation, Vetted};
use crate::{Path, Template, Tool};

/// The parts of a request that nobody recorded. A live run and the guard have none.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Unstated {
    pub(crate) actor: bool,
    pub(crate) input: bool,
    /// What other conversations had used of the quotas at the time.
    pub(crate) quotas: bool,
}

impl Situation<'_> {
    pub(super) fn unstated(&self) -> Unstated {
        self.facts.setting.unstated()
    }

    /// Whether the path leads into a part of the request that nobody recorded.
    pub(super) fn is_unstated(&self, path: &Path) -> bool {
        match path.segments().first().map(String::as_str) {
            Some("actor") => self.unstated().actor,
            Some("input") => self.unstated().input && self.bound_value(path).is_none(),
            _ => false,
        }
    }

    /// Whether the template has a hole that only an unstated value could fill.
    pub(super) fn needs_unstated(&self, template: &Template, tool: &Tool, call: &Vetted) -> bool {
        template.holes().any(|path| match path.segments() {
            [root, name, ..] if root == "args" => self.lacks_bound(tool, name, call),
            _ => self.is_unstated(path),
        })
    }

    fn lacks_bound(&self, tool: &Tool, name: &str, call: &Vetted) -> bool {
        call.proposed[name].is_null()
            && tool.bind.get(name).is_some_and(|path| self.is_unstated(path))
    }

    /// The ids of the tool's rules that read something unstated.
    pub(super) fn blind_rules<'t>(&self, tool: &'t Tool, call: &Vetted) -> Vec<&'t str> {
        let Some(gate) =
            tool.gate.as_ref().filter(|_| self.unstated().actor || self.unstated().input)
        else {
            return Vec::new();
        };
        let no_original =
            tool.changes.as_ref().is_some_and(|id| self.needs_unstated(id, tool, call));
        gate.rules_reading(|path| {
            let mut segments = path.split('.');
            match (segments.next(), segments.next()) {
                (Some("actor"), _) => self.unstated().actor,
                (Some("ctx"), Some("input")) => self.unstated().input,
                (Some("original"), _) => no_original,
                (Some("data"), Some(name)) => {
                    self.lacks_bound(tool, name, call)
                        || (no_original && call.proposed[name].is_null())
                }
                _ => false,
            }
        })
    }

    /// Names each check on this call that cannot be made.
    pub(crate) fn unchecked(&self, tool: &Tool, call: &Vetted) -> Vec<String> {
        let needs = |template| self.needs_unstated(template, tool, call);
        let keys = [
            ("arguments", tool.lacks_schema),
            ("roles", self.unstated().actor && !tool.roles.is_empty()),
            ("bind", tool.bind.values().any(|path| self.is_unstated(path))),
            ("requires", tool.requires.iter().any(needs)),
            ("changes", tool.changes.iter().any(needs)),
            ("quotas", self.unstated().quotas && !tool.quotas.is_empty()),
        ];
        let keys = keys.into_iter().filter(|(_, skipped)| *skipped).map(|(key, _)| key.to_owned());
        keys.chain(self.blind_rules(tool, call).iter().map(|rule| format!("rule:{rule}"))).collect()
    }
}
