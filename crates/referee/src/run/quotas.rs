//! Takes the store's word that a quota has no room for a write.

use super::{Permit, Phase, Run};
use crate::Portion;

impl Run {
    /// Takes the place of [`Run::handle_write`] for a write that was not journalled and not sent,
    /// because there was no room for this one of its portions.
    pub fn handle_spent_quota(&mut self, permit: Permit, portion: &Portion) {
        match std::mem::replace(&mut self.phase, Phase::Working) {
            Phase::Writing(ticket) if permit.key == self.facts.last_key().to_string() => {
                let ticket = self.facts.withdraw(*ticket, portion.refusal());
                self.tell_rejection(&ticket.proposal);
            }
            other => self.phase = other,
        }
    }

    /// What the write at which the run has paused would take of its quotas.
    pub fn paused_portions(&self) -> &[Portion] {
        let first = self.queue.front().filter(|_| self.confirmation().is_some());
        first.and_then(|first| first.shown.as_ref()).map_or(&[], |call| &call.portions)
    }

    /// Rejects that write in place of the pause, so that nobody is asked about it in vain.
    pub fn skip_pause(&mut self, portion: &Portion) {
        if self.confirmation().is_none() {
            return;
        }
        let Some(mut first) = self.queue.pop_front() else { return };
        let call = first.shown.take().unwrap_or_default();
        self.queue.iter_mut().for_each(|later| later.shown = None);
        self.phase = Phase::Working;
        let ticket = self.facts.reject(first, call, portion.refusal());
        self.tell_rejection(&ticket.proposal);
    }
}
