//! Authorization, which comes from the host or a person and from nowhere else.

use remitrun_rules::may_resolve;
use serde_json::Value;

use super::{Approval, Candidate, Rejection, Ruling, Situation, Tally, Vetted, gate};
use crate::json::equal;
use crate::{Authorize, Effect, Grant, Tool, code};

impl Situation<'_> {
    pub(super) fn check_read_only(&self, tool: &Tool) -> Result<(), Rejection> {
        if tool.effect == Effect::Write && self.request.read_only {
            let why = "This request may change nothing. Finish without the write, and do not say that it was made.";
            return Err(Rejection::new(code::NOT_AUTHORIZED, why));
        }
        Ok(())
    }

    /// Evaluates the rules under the resolutions of whoever authorizes the call.
    pub(super) fn authorize(
        &self,
        tally: &Tally,
        candidate: &Candidate<'_>,
        call: &mut Vetted,
    ) -> Result<Ruling, Rejection> {
        let tool = candidate.tool;
        if let Some(grant) = call.grant.and_then(|grant| tally.grants.get(grant)) {
            self.evaluate_gate(tool, &grant.resolutions, call);
            if covers(grant, tool, &call.arguments) {
                return gate::check_rules(call).map(|()| Ruling::Allow);
            }
            // The rules have computed another value than the one that was granted.
            call.grant = None;
            check_grant(tool, call)?;
        }
        if let Some(approval) = candidate.approval {
            self.evaluate_gate(tool, &approval.resolutions, call);
            if check_unchanged(approval, call) {
                return gate::check_rules(call).map(|()| Ruling::Allow);
            }
        }
        self.evaluate_gate(tool, &[], call);
        let mut blocking = call.findings.iter().filter(|finding| finding.blocking);
        if check_confirmation(tool)
            && blocking.all(|finding| may_resolve(finding, &self.request.actor.roles))
        {
            return Ok(Ruling::Await);
        }
        gate::check_rules(call).map(|()| Ruling::Allow)
    }
}

/// The narrowest grant that covers the write, so that a wider one stays for another.
pub(super) fn covering_grant(tally: &Tally, tool: &Tool, arguments: &Value) -> Option<usize> {
    let covering =
        tally.grants.iter().enumerate().filter(|(_, grant)| covers(grant, tool, arguments));
    covering
        .min_by_key(|(_, grant)| std::cmp::Reverse(grant.arguments.len()))
        .map(|(index, _)| index)
}

fn covers(grant: &Grant, tool: &Tool, arguments: &Value) -> bool {
    tool.effect == Effect::Write
        && grant.tool == tool.name
        && check_granted_arguments(grant, arguments)
}

fn check_granted_arguments(grant: &Grant, arguments: &Value) -> bool {
    grant.arguments.iter().all(|(name, granted)| equal(granted, &arguments[name]))
}

pub(super) fn check_grant(tool: &Tool, call: &Vetted) -> Result<(), Rejection> {
    if tool.effect == Effect::Write && tool.authorize == Authorize::Grant && call.grant.is_none() {
        let why = "The application has not authorized this write. Finish without it, and do not say that it was made.";
        return Err(Rejection::new(code::NOT_AUTHORIZED, why));
    }
    Ok(())
}

/// Whether a person must be asked about a call that no grant covers.
fn check_confirmation(tool: &Tool) -> bool {
    tool.effect == Effect::Write && tool.authorize == Authorize::Confirm
}

/// Holds a call with an untraced value for a person, whoever else has authorized it.
pub(super) fn check_vouched(candidate: &Candidate<'_>, call: &Vetted) -> Option<Ruling> {
    let is_approved = candidate.approval.is_some_and(|approval| check_unchanged(approval, call));
    (!call.untraced.is_empty() && !is_approved).then_some(Ruling::Await)
}

/// Whether the call is still the one that the person saw.
fn check_unchanged(approval: &Approval, call: &Vetted) -> bool {
    equal(&approval.shown.arguments, &call.arguments)
        && equal(&approval.shown.original, &call.original)
}
