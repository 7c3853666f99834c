//! Findings that the actor may not resolve, and that are left to another person.

use remitrun_rules::{Finding, Resolution, may_resolve};
use serde::{Deserialize, Serialize};

use super::authorization::check_unchanged;
use super::{Checked, Rejection, Ruling, Situation, Unmet, Vetted, gate, require};
use crate::{Actor, Confirmation, Tool};

/// An approver's yes to one call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Endorsement {
    pub(crate) by: String,
    /// Those of their roles that the pause named.
    pub(crate) roles: Vec<String>,
    pub(crate) resolutions: Vec<Resolution>,
    pub(crate) shown: Vetted,
}

impl Situation<'_> {
    /// Rules on a call that its actor has authorized, and that has been evaluated under their resolutions.
    pub(super) fn apply_rules(
        &self,
        tool: &Tool,
        own: &[Resolution],
        endorsement: Option<&Endorsement>,
        call: &mut Vetted,
    ) -> Result<Ruling, Rejection> {
        let Err(denial) = gate::check_rules(call) else { return Ok(Ruling::Allow) };
        let approvers = self.roles_that_resolve(tool, call.blocking());
        if approvers.is_empty() || self.left_to_approver(tool, call).next().is_none() {
            return Err(denial);
        }
        if let Some(yes) = endorsement.filter(|yes| check_unchanged(&yes.shown, call).is_ok()) {
            let mut endorsed = Vetted { approved_by: Some(yes.by.clone()), ..call.clone() };
            self.evaluate_endorsed(tool, own, Some(yes), &mut endorsed);
            // Otherwise there is a finding that they were not shown, and they are asked again.
            if gate::check_rules(&endorsed).is_ok() {
                *call = endorsed;
                return Ok(Ruling::Allow);
            }
        }
        call.approvers = approvers;
        Ok(Ruling::Await)
    }

    /// Whether a person's yes could lead to the call being made, by itself or with an approver's.
    pub(super) fn is_worth_asking(&self, tool: &Tool, call: &Vetted) -> bool {
        let mut beyond = self.beyond_actor(call).peekable();
        beyond.peek().is_none() || !self.roles_that_resolve(tool, beyond).is_empty()
    }

    /// The blocking findings about which an approver would be asked.
    pub(crate) fn left_to_approver<'c>(
        &self,
        tool: &Tool,
        call: &'c Vetted,
    ) -> impl Iterator<Item = &'c Finding> {
        let has_approvers = !tool.approvers.is_empty();
        self.beyond_actor(call).filter(move |_| has_approvers)
    }

    fn beyond_actor<'c>(&self, call: &'c Vetted) -> impl Iterator<Item = &'c Finding> {
        call.blocking().filter(|finding| !may_resolve(finding, &self.request.actor.roles))
    }

    /// The tool's approving roles that may each resolve all of these, since one person answers.
    fn roles_that_resolve<'c>(
        &self,
        tool: &Tool,
        findings: impl Iterator<Item = &'c Finding>,
    ) -> Vec<String> {
        let findings: Vec<_> = findings.collect();
        let resolves =
            |role: &&String| findings.iter().all(|it| may_resolve(it, std::slice::from_ref(*role)));
        // If nobody knows who asked, nobody can tell that the approver is someone else.
        let can_wait =
            self.facts.setting.can_wait_for_approver() && self.request.actor.id.is_some();
        let roles = tool.approvers.iter().filter(|_| can_wait);
        roles.filter(resolves).cloned().collect()
    }

    /// The rules whose findings an approver was shown, and that their yes leaves blocking.
    pub(crate) fn unresolved_by(&self, tool: &Tool, yes: &Endorsement) -> Vec<String> {
        let mut call = yes.shown.clone();
        self.evaluate_endorsed(tool, &[], Some(yes), &mut call);
        let left = call.blocking().filter(|it| yes.shown.is_blocked_by(&it.rule));
        left.map(|finding| finding.rule.clone()).collect()
    }
}

impl Confirmation {
    /// Whether this person may answer the pause of this actor's run. None is a host that names nobody.
    #[doc(hidden)]
    pub fn is_for(&self, person: Option<&Actor>, actor: &Actor) -> bool {
        if self.approvers.is_empty() {
            return person.is_none_or(|person| person.is(actor));
        }
        check_approver(&self.approvers, person, actor).is_ok()
    }
}

/// An approver is another person of the same tenant, who has a name and one of the roles.
fn check_approver(roles: &[String], person: Option<&Actor>, actor: &Actor) -> Checked<Unmet> {
    require(person.is_some_and(|person| {
        person.id.as_ref().is_some_and(|id| !id.trim().is_empty())
            && person.id != actor.id
            && person.tenant == actor.tenant
            && person.roles.iter().any(|role| roles.contains(role))
    }))
}
