//! Takes an approver's answer, and says what a conversation knows while it waits for one.

use serde_json::json;

use super::{Feedback, Run, Told, Unanswered};
use crate::facts::Proposal;
use crate::json::equal;
use crate::memory::WaitingWrite;
use crate::vet::{Checked, Endorsement, Situation, Vetted};
use crate::{Consent, Contract, Memory};

impl Run {
    /// What the conversation's next run starts from while this one waits for an approver, and what
    /// its model is told of the last reply. The run itself does not change.
    pub fn left_waiting(&self) -> (Memory, Feedback) {
        let (mut memory, mut feedback) = (self.facts.memory.clone(), self.feedback.clone());
        let waits = json!({ "waiting": "This call has not been made. It waits for an approver." });
        for proposal in &self.queue {
            feedback.results.push(Told::error(proposal, waits.to_string()));
            let call = proposal.shown.as_ref().or(proposal.approval.as_ref().map(|it| &it.shown));
            memory.waiting.extend(call.map(|call| WaitingWrite {
                run: self.id().to_owned(),
                tool: proposal.call.tool.clone(),
                proposed: call.proposed.clone(),
                arguments: call.arguments.clone(),
            }));
        }
        memory.latest_write_stands = true;
        feedback.results.sort_by_key(|told| told.position);
        feedback.note = Some(format!("The user was shown this: {}", self.question));
        (memory, feedback)
    }

    /// A yes that would only end in a denial is not taken, so that a slip costs the actor nothing.
    pub(super) fn check_resolved(
        &self,
        contract: &Contract,
        consent: &Consent,
    ) -> Checked<Unanswered> {
        let situation = Situation::new(contract, &self.facts);
        let mut rules = Vec::new();
        for Proposal { call, shown, .. } in &self.queue {
            let yes = shown.as_ref().and_then(|shown| endorsement(consent, shown));
            if let Some((tool, yes)) = contract.tools.get(&call.tool).zip(yes) {
                rules.extend(situation.unresolved_by(tool, &yes));
            }
        }
        rules.dedup();
        if rules.is_empty() { Ok(()) } else { Err(Unanswered::Unresolved(rules)) }
    }
}

/// The consent as an approver's yes to this call, if the call waits for one.
pub(super) fn endorsement(consent: &Consent, shown: &Vetted) -> Option<Endorsement> {
    let approver = consent.person().filter(|_| !shown.approvers.is_empty())?;
    let roles = approver.roles.into_iter().filter(|role| shown.approvers.contains(role)).collect();
    let resolutions = consent.resolutions.iter().filter(|it| shown.is_blocked_by(&it.rule));
    let resolutions = resolutions.cloned().collect();
    Some(Endorsement { by: approver.id?, roles, resolutions, shown: shown.clone() })
}

/// Whether an approver sees the call again only because the rules computed other arguments.
pub(super) fn is_recomputed(proposal: &Proposal) -> bool {
    proposal.endorsement.as_ref().zip(proposal.shown.as_ref()).is_some_and(|(yes, shown)| {
        equal(&yes.shown.original, &shown.original)
            && !equal(&yes.shown.arguments, &shown.arguments)
    })
}
