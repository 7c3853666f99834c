//! Takes the calls of a reply in turn, and hands their results to the facts.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Fate, Permit, Phase, Read, Run, Told};
use crate::facts::{Proposal, Ticket};
use crate::json::{alternatives, leaves};
use crate::vet::{Checked, Original, Ruling};
use crate::{ActionStatus, Code, Contract, Outcome, Tool, Yields};

impl Run {
    /// Handles the first call in the queue, and the reads that may overlap with it.
    pub(super) fn take_turn(&mut self, contract: &Contract, clock: Timestamp) -> Option<Permit> {
        let mut reads = Vec::new();
        while let Some(proposal) = self.queue.pop_front() {
            let Some(tool) = contract.tools.get(&proposal.call.tool) else {
                self.finish_with_call(contract, &proposal);
                break;
            };
            match self.facts.judge(contract, tool, &proposal) {
                (Ruling::Reject(rejection), call) => {
                    let ticket = self.facts.reject(proposal, call, rejection);
                    self.tell_rejection(&ticket.proposal);
                }
                (Ruling::Reread(read), call) => {
                    self.phase =
                        Phase::Rereading { source: call.changes.unwrap_or_default(), read };
                    self.queue.push_front(proposal);
                }
                (Ruling::Await, _) => {
                    self.queue.push_front(proposal);
                    self.pause(contract, clock);
                }
                (Ruling::Allow, call) => match self.facts.admit(tool, proposal, call) {
                    ticket if ticket.key.is_some() => return Some(self.permit(ticket)),
                    // The referee answers a rule tool itself, so there is no result to wait for.
                    ticket if tool.yields == Yields::Rules => {
                        self.settle(contract, &ticket, Fate::Done(Value::Null));
                    }
                    ticket => reads.push(ticket),
                },
            }
            let next = self.queue.front().and_then(|next| contract.tools.get(&next.call.tool));
            let may_overlap =
                !reads.is_empty() && !tool.hands_off && next.is_some_and(Tool::ignores_sources);
            if !may_overlap || self.facts.check_attempts(contract).is_err() {
                break;
            }
        }
        if !reads.is_empty() {
            self.phase = Phase::Reading(reads);
        }
        None
    }

    fn finish_with_call(&mut self, contract: &Contract, proposal: &Proposal) {
        let judged = self.facts.judge_finish(contract, proposal);
        let Some(ending) = self.facts.conclude(&proposal.call.tool, judged) else {
            return self.tell_rejection(proposal);
        };
        let shown = json!({ "shown_to_user": ending.text }).to_string();
        self.feedback.results.push(Told::result(proposal, shown));
        self.close(ending);
    }

    pub(super) fn pending_reads(&self) -> Vec<Read> {
        let read = |tool: &String, arguments: &Value| Read {
            tool: tool.clone(),
            arguments: arguments.clone(),
        };
        match &self.phase {
            Phase::Rereading { read: again, .. } => vec![read(&again.tool, &again.arguments)],
            Phase::Reading(tickets) => {
                tickets.iter().map(|it| read(&it.proposal.call.tool, &it.call.arguments)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Takes what came of each read, in order, after [`super::Next::Read`].
    pub fn handle_reads(&mut self, contract: &Contract, fates: Vec<Fate>) {
        let mut fates = fates.into_iter();
        let mut next =
            || fates.next().unwrap_or_else(|| Fate::Failed("the tool gave no result".to_owned()));
        match std::mem::replace(&mut self.phase, Phase::Working) {
            Phase::Reading(tickets) => {
                for ticket in &tickets {
                    self.settle(contract, ticket, next());
                }
            }
            Phase::Rereading { source, read } => {
                let fate = true_fate(contract, &read.tool, &read.arguments, next());
                let error = match (&fate, contract.tools.get(&read.tool)) {
                    (Fate::Failed(why), Some(tool)) => Some(tool.hide_in_error(why.clone())),
                    _ => None,
                };
                let found = self.facts.refresh(contract, &source, &read, fate);
                if let Some(write) = self.queue.front_mut() {
                    write.original = if found { Original::Latest } else { Original::Gone };
                    write.reread_error = error;
                }
            }
            other => self.phase = other,
        }
    }

    fn permit(&mut self, ticket: Ticket) -> Permit {
        let (tool, arguments) = (ticket.proposal.call.tool.clone(), ticket.call.arguments.clone());
        let (key, portions) = (self.facts.last_key(), ticket.call.portions.clone());
        self.phase = Phase::Writing(Box::new(ticket));
        Permit { tool, arguments, action: key.action, key: key.to_string(), portions }
    }

    /// Takes what came of the write, after [`super::Next::Write`]. Gives the status to record,
    /// since a result that the back end calls a success may match `failure_patterns`.
    pub fn handle_write(
        &mut self,
        contract: &Contract,
        permit: Permit,
        fate: Fate,
    ) -> ActionStatus {
        if permit.key == self.facts.last_key().to_string() {
            self.settle_write(contract, fate);
        }
        self.facts.actions.get(permit.action).map_or(ActionStatus::Unknown, |write| write.status)
    }

    /// Settles the write whose permit is out, if there is one.
    pub(super) fn settle_write(&mut self, contract: &Contract, fate: Fate) {
        let ticket = match std::mem::replace(&mut self.phase, Phase::Working) {
            Phase::Writing(ticket) => ticket,
            other => return self.phase = other,
        };
        let mut ticket = *ticket;
        ticket.key = Some(self.facts.last_key());
        let is_unknown = self.settle(contract, &ticket, fate);
        if is_unknown {
            self.end(Outcome::HandedOff, Some(Code::ActionUnknown), "needs_a_person");
        }
    }

    /// Records what came of a call, and gives true if that is unknown.
    fn settle(&mut self, contract: &Contract, ticket: &Ticket, fate: Fate) -> bool {
        let fate = true_fate(contract, &ticket.proposal.call.tool, &ticket.call.arguments, fate);
        let is_unknown = matches!(fate, Fate::Unknown(_));
        let told = self.facts.settle(contract, ticket, fate);
        let tool = contract.tools.get(&ticket.proposal.call.tool);
        let hands_off = !told.is_error && tool.is_some_and(|tool| tool.hands_off);
        self.feedback.results.push(told);
        if hands_off {
            self.end(Outcome::HandedOff, None, "handed_off");
        }
        is_unknown
    }
}

/// Some back ends report an error as an ordinary result. Documents and rules are Remit's own, and do not.
fn true_fate(contract: &Contract, tool: &str, arguments: &Value, fate: Fate) -> Fate {
    match (&fate, contract.tools.get(tool).map(|tool| &tool.yields)) {
        (Fate::Done(result), Some(Yields::Records | Yields::Query)) => {
            check_patterns(contract, arguments, result).err().unwrap_or(fate)
        }
        _ => fate,
    }
}

/// Gives the call's true fate, if its result matches one of the contract's `failure_patterns`.
fn check_patterns(contract: &Contract, arguments: &Value, result: &Value) -> Checked<Fate> {
    let matches = |text: &str| contract.failure_patterns.iter().any(|it| it.is_match(text));
    if contract.failure_patterns.is_empty() {
        return Ok(());
    }
    // A record may repeat the model's own words, such as the note "billing error". Those report nothing.
    let echoes: Vec<_> = leaves(arguments).filter(|it| it.as_str().is_some_and(matches)).collect();
    // An MCP server may answer in several blocks of text.
    let blocks: Option<Vec<_>> = alternatives(result).iter().map(Value::as_str).collect();
    let text = blocks.filter(|it| !it.is_empty()).map_or_else(
        || {
            echoes
                .iter()
                .fold(result.to_string(), |text, it| text.replace(&format!(":{it}"), ":null"))
        },
        |blocks| blocks.join("\n"),
    );
    match (matches(&text), echoes.is_empty()) {
        (false, _) => Ok(()),
        (true, true) => Err(Fate::Failed(text)),
        // It may be an error or an echo, and a write that counts as failed could be sent again.
        (true, false) => Err(Fate::Unknown(text)),
    }
}
