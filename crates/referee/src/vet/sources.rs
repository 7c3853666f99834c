//! What must have been read or said before a call: `requires`, `changes` and `grounded`.

use serde_json::Value;

use super::{Checked, Original, Rejection, Situation, Vetted};
use crate::json::{clip, equal, leaves, plain};
use crate::memory::Sent;
use crate::text::Index;
use crate::{Code, Effect, Path, Template, Tool};

impl Situation<'_> {
    pub(super) fn check_requires(&self, tool: &Tool, call: &Vetted) -> Checked {
        for template in tool.requires.iter().filter(|id| !self.needs_unstated(id, tool, call)) {
            let ids = template
                .render_each(&self.roots(&call.proposed))
                .ok_or_else(|| unnamed(template))?;
            ids.iter().try_for_each(|id| self.need_read(id))?;
        }
        Ok(())
    }

    pub(super) fn check_changes(
        &self,
        tool: &Tool,
        original: Original,
        reread_error: Option<&str>,
        call: &Vetted,
    ) -> Checked {
        let Some(template) = &tool.changes else { return Ok(()) };
        if self.needs_unstated(template, tool, call) {
            return Ok(());
        }
        let id = call.changes.as_deref().ok_or_else(|| unnamed(template))?;
        if original == Original::Gone {
            let cause = reread_error.map(|error| format!(" The tool said: {}", clip(error, 200)));
            let why = format!(
                "`{}` can no longer be read, so it cannot be changed. Tell the user.{}",
                clip(id, 100),
                cause.unwrap_or_default()
            );
            return Err(Rejection::new(Code::NotRead, why));
        }
        self.need_read(id)
    }

    /// An earlier run may have read the source under another contract, other roles or other input.
    pub(super) fn check_reread(&self, original: Original, call: &Vetted) -> Checked {
        let Some(id) = call.changes.as_deref().filter(|_| original == Original::Stale) else {
            return Ok(());
        };
        let read = self.memory.trusted(id).and_then(|source| source.last_read.as_ref());
        if read.is_none_or(|read| self.may_repeat(read)) {
            return Ok(());
        }
        let why = format!("Read `{}` again with a tool, then make this call again.", clip(id, 100));
        Err(Rejection::new(Code::NotRead, why))
    }

    fn may_repeat(&self, read: &Sent) -> bool {
        self.contract.tools.get(&read.tool).is_some_and(|tool| {
            let is_ours = |(name, path)| {
                self.bound_value(path).is_some_and(|bound| equal(bound, &read.arguments[name]))
            };
            tool.effect == Effect::Read
                && super::check_capability(tool).is_ok()
                && self.check_roles(tool).is_ok()
                && tool.bind.iter().all(is_ours)
        })
    }

    fn need_read(&self, id: &str) -> Checked {
        if self.memory.trusted(id).is_some() {
            return Ok(());
        }
        Err(Rejection::new(
            Code::NotRead,
            format!("Read `{}` with a tool first, then make this call again.", clip(id, 100)),
        ))
    }

    pub(super) fn check_grounded(&self, tool: &Tool, call: &Vetted) -> Checked {
        let Some((path, value)) = self.ungrounded(tool, call).next() else { return Ok(()) };
        let why = format!(
            "Neither the user nor a source gave `{}` for `{path}`. Use their value, or ask the user.",
            clip(&plain(value), 100)
        );
        Err(Rejection::new(Code::Ungrounded, why))
    }

    /// Each `grounded` path that has a value from nowhere, with the first such value.
    pub(super) fn ungrounded<'c>(
        &self,
        tool: &'c Tool,
        call: &'c Vetted,
    ) -> impl Iterator<Item = (&'c Path, &'c Value)> {
        // A bound value is the host's, so it needs no ground.
        let is_bound =
            |path: &Path| path.segments().first().is_some_and(|name| tool.bind.contains_key(name));
        let mut input = Index::default();
        input.add_values(leaves(&self.input));
        tool.grounded.iter().filter(move |path| !is_bound(path)).filter_map(move |path| {
            let name = format!("{} {path}", tool.name);
            let mut values = path.find(&call.proposed).into_iter().flat_map(leaves);
            Some((
                path,
                values.find(|it| !input.has(it, &name) && !self.memory.grounds(it, &name))?,
            ))
        })
    }
}

fn unnamed(template: &Template) -> Rejection {
    Rejection::new(
        Code::NotRead,
        format!("The arguments do not say which source `{template}` is. Give them in full."),
    )
}
