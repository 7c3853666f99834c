//! Authorization, which comes from the host or a person and from nowhere else.

use serde_json::Value;

use super::{Approval, Checked, Rejection, Ruling, Situation, Unmet, Vetted, gate, require};
use crate::facts::Proposal;
use crate::json::equal;
use crate::{Authorize, Code, Effect, Grant, Tool};

impl Situation<'_> {
    pub(super) fn check_read_only(&self, tool: &Tool) -> Checked {
        if tool.effect == Effect::Write && self.request.read_only {
            let why = "This request may change nothing. Finish without the write, and do not say that it was made.";
            return Err(Rejection::new(Code::NotAuthorized, why));
        }
        Ok(())
    }

    /// Evaluates the rules under the resolutions of whoever authorizes the call.
    pub(super) fn authorize(
        &self,
        tool: &Tool,
        proposal: &Proposal,
        call: &mut Vetted,
    ) -> Result<Ruling, Rejection> {
        let endorsement = proposal.endorsement.as_deref();
        if let Some(grant) = call.grant.and_then(|grant| self.facts.tally.grants.get(grant)) {
            self.evaluate_gate(tool, &grant.resolutions, call);
            if covers(grant, tool, &call.arguments) {
                return self.apply_rules(tool, &grant.resolutions, endorsement, call);
            }
            // The rules have computed another value than the one that was granted.
            call.grant = None;
            check_grant(tool, call)?;
            call.untraced_values = self.trace(tool, call);
            crate::origin::check_traced(tool, call)?;
        }
        if let Some(approval) = &proposal.approval {
            self.evaluate_gate(tool, &approval.resolutions, call);
            if check_unchanged(&approval.shown, call).is_ok() {
                return self.apply_rules(tool, &approval.resolutions, endorsement, call);
            }
        }
        self.evaluate_gate(tool, &[], call);
        if check_needs_nobody(tool).is_ok() {
            return self.apply_rules(tool, &[], endorsement, call);
        }
        if self.is_worth_asking(tool, call) {
            return Ok(Ruling::Await);
        }
        gate::check_rules(call).map(|()| Ruling::Allow)
    }
}

/// The narrowest grant that covers the write, so that a wider one stays for another.
pub(super) fn covering_grant(grants: &[Grant], tool: &Tool, arguments: &Value) -> Option<usize> {
    let covering = grants.iter().enumerate().filter(|(_, grant)| covers(grant, tool, arguments));
    covering
        .min_by_key(|(_, grant)| std::cmp::Reverse(grant.arguments.len()))
        .map(|(index, _)| index)
}

fn covers(grant: &Grant, tool: &Tool, arguments: &Value) -> bool {
    tool.effect == Effect::Write
        && grant.tool == tool.name
        && check_granted_arguments(grant, arguments).is_ok()
}

fn check_granted_arguments(grant: &Grant, arguments: &Value) -> Checked<Unmet> {
    require(grant.arguments.iter().all(|(name, granted)| equal(granted, &arguments[name])))
}

pub(super) fn check_grant(tool: &Tool, call: &Vetted) -> Checked {
    if tool.effect == Effect::Write && tool.authorize == Authorize::Grant && call.grant.is_none() {
        let why = "The application has not authorized this write. Finish without it, and do not say that it was made.";
        return Err(Rejection::new(Code::NotAuthorized, why));
    }
    Ok(())
}

/// A call that no grant covers goes ahead by itself only if its tool needs no confirmation.
fn check_needs_nobody(tool: &Tool) -> Checked<Unmet> {
    require(tool.effect != Effect::Write || tool.authorize != Authorize::Confirm)
}

/// A call with an untraced value needs a person's yes, whoever else has authorized it.
pub(super) fn check_vouched(approval: Option<&Approval>, call: &Vetted) -> Checked<Unmet> {
    let is_approved =
        approval.is_some_and(|approval| check_unchanged(&approval.shown, call).is_ok());
    // A yes gives the values that were shown an origin, so any that are left were not shown.
    require(call.untraced_values.is_empty() && (call.untraced.is_empty() || is_approved))
}

/// A yes holds only while the call and the record that it alters are those that the person saw.
pub(super) fn check_unchanged(shown: &Vetted, call: &Vetted) -> Checked<Unmet> {
    require(equal(&shown.arguments, &call.arguments) && equal(&shown.original, &call.original))
}
