//! Takes in what came of a call.

use serde_json::{Value, json};

use super::{Facts, Ticket, Write, WriteKey};
use crate::json::{MAX_DEPTH, clip, depth};
use crate::memory::{Intake, MadeWrite, Sent, Trust, Unsettled};
use crate::vet::Situation;
use crate::{ActionStatus, Contract, Effect, Fate, Told, Tool, Yields, rule_tools};

impl Facts {
    /// Takes a call's result in, and gives what the model is told. An unknown write may be settled
    /// again, once its fate is known.
    pub(crate) fn settle(&mut self, contract: &Contract, ticket: &Ticket, fate: Fate) -> Told {
        let tool = contract.tools.get(&ticket.proposal.call.tool);
        let fate = match tool {
            Some(tool) => tool.hidden(fate),
            None => fate,
        };
        if let Some(key) = &ticket.key {
            self.settle_write(contract, ticket, key, &fate);
            self.note_latest_write();
        } else if tool.is_some_and(|tool| tool.effect == Effect::Read) {
            self.last_read_was_empty = false;
        }
        if tool.is_some_and(|tool| tool.effect == Effect::Read) {
            self.hear_days(contract, &ticket.call.arguments);
        }
        match (fate, tool) {
            (Fate::Done(_), Some(tool)) if tool.yields == Yields::Rules => {
                self.advise(contract, tool, ticket)
            }
            (Fate::Done(result), Some(tool)) => {
                self.take_in(ticket, &self.intake(contract, tool, &ticket.call.arguments), result)
            }
            (Fate::Done(_), None) => {
                self.fail(contract, ticket, "the contract no longer has this tool")
            }
            (Fate::Failed(why) | Fate::Unknown(why), _) => {
                self.hear(contract, clip(&why, 2000));
                self.fail(contract, ticket, &why)
            }
        }
    }

    /// Replaces a source with what a repeated read gave. False if it did not give the source.
    pub(crate) fn refresh(
        &mut self,
        contract: &Contract,
        id: &str,
        read: &Sent,
        fate: Fate,
    ) -> bool {
        let (Some(tool), Fate::Done(mut result)) = (contract.tools.get(&read.tool), fate) else {
            return false;
        };
        tool.hide(&mut result);
        self.intake(contract, tool, &read.arguments).refresh(&mut self.memory, id, result)
    }

    pub(crate) fn intake<'a>(
        &self,
        contract: &'a Contract,
        tool: &'a Tool,
        arguments: &'a Value,
    ) -> Intake<'a> {
        let trust = if tool.is_model_shaped() { Trust::Model } else { Trust::BackEnd };
        let limit = self.setting.result_bytes(contract);
        Intake { contract, tool, arguments, now: self.now, trust, limit }
    }

    fn settle_write(&mut self, contract: &Contract, ticket: &Ticket, key: &WriteKey, fate: &Fate) {
        let (tool, call) = (&ticket.proposal.call.tool, &ticket.call);
        let mut write = Write::new(tool, call, ActionStatus::Unknown);
        self.memory.unsettled.shift_remove(&key.to_string());
        match fate {
            Fate::Unknown(_) => {
                let unknown = Unsettled { is_unknown: true, ..Unsettled::under_way(tool, call) };
                self.memory.unsettled.insert(key.to_string(), unknown);
            }
            Fate::Failed(_) => write.status = ActionStatus::Failed,
            Fate::Done(result) => {
                write.status = ActionStatus::Done;
                if let Some(tool) = contract.tools.get(tool) {
                    write.label.clone_from(&tool.label);
                    self.make_good(tool, key);
                }
                // The rules see the result only if the model could.
                let is_kept = depth(result) <= MAX_DEPTH
                    && result.to_string().len() <= self.setting.result_bytes(contract);
                let result = if is_kept { result.clone() } else { Value::Null };
                self.memory.writes.push(MadeWrite { result, ..MadeWrite::new(tool, call) });
                self.advice.clear();
            }
        }
        if let Some(id) = call.changes.as_deref().filter(|_| write.counts_as_made()) {
            self.memory.alter(id);
        }
        self.written.note(&write);
        match self.actions.get_mut(key.action).filter(|_| key.run == self.origin.run) {
            Some(action) => *action = write,
            // In a transcript, a result may come after the user's next message.
            None if write.status == ActionStatus::Done => self.actions.push(write),
            None => {}
        }
    }

    /// Answers a call of a built-in rule tool. Whatever a transcript gives as its result is ignored.
    fn advise(&mut self, contract: &Contract, tool: &Tool, ticket: &Ticket) -> Told {
        let arguments = &ticket.call.arguments;
        let advice =
            match rule_tools::answer(&Situation::new(contract, self), &tool.name, arguments) {
                Ok(advice) => advice,
                Err(error) => return self.fail(contract, ticket, &error.to_string()),
            };
        // A denial is lifted only by an evaluation under the real view and resolutions. Otherwise
        // the model could lift it by supposing resolutions that nobody has given.
        if let Some(blocking) =
            advice.blocking.filter(|blocking| !advice.hypothetical || !blocking.is_empty())
        {
            self.advice = blocking;
        }
        let mut intake = self.intake(contract, tool, arguments);
        if advice.hypothetical {
            intake.trust = Trust::Hypothetical;
        }
        self.take_in(ticket, &intake, advice.result)
    }

    fn take_in(&mut self, ticket: &Ticket, intake: &Intake<'_>, result: Value) -> Told {
        let mut taken = intake.take(&mut self.memory, result);
        taken.ids.dedup();
        self.sources.extend(taken.ids.iter().cloned());
        self.counts.push(taken.records);
        if intake.tool.effect == Effect::Read {
            self.last_read_was_empty = taken.records == 0;
            self.any_read_found |= taken.records > 0;
        }
        if let Some((_, detail)) = self.steps.get_mut(ticket.step) {
            detail.sources = taken.ids;
        }
        Told::result(&ticket.proposal, taken.content)
    }

    fn fail(&mut self, contract: &Contract, ticket: &Ticket, why: &str) -> Told {
        // An error counts against `result_bytes` too, and a character takes up to four bytes.
        let why = clip(why, (self.setting.result_bytes(contract) / 4).clamp(200, 2000));
        let told = Told::error(&ticket.proposal, json!({ "failed": why }).to_string());
        if let Some((_, detail)) = self.steps.get_mut(ticket.step) {
            detail.why = Some(why);
        }
        told
    }
}
