//! Takes the calls of a reply through the table, one at a time, and takes their results in.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Attempted, Flight, Permit, Phase, Proposal, Read, Run, Written};
use crate::json::{MAX_DEPTH, clip, depth};
use crate::memory::{DoneWrite, Intake};
use crate::vet::{Candidate, Original, Rejection, Ruling, Vetted};
use crate::{
    ActionStatus, Contract, Detail, Effect, Outcome, Tool, Verdict, Yields, code, rule_tools,
};

/// What the model is told about a rejected call.
pub(super) fn rejection_words(codes: &[impl serde::Serialize], why: &str) -> String {
    json!({ "rejected": codes, "why": why }).to_string()
}

impl Proposal {
    pub(super) fn new(mut call: super::Call, position: usize, alone: bool) -> Self {
        if depth(&call.arguments) > MAX_DEPTH {
            call.arguments = Value::Null;
        }
        Self { call, position, alone, original: Original::Stale, shown: None, approval: None }
    }

    pub(super) fn candidate<'a>(&'a self, tool: &'a Tool) -> Candidate<'a> {
        Candidate {
            tool,
            arguments: &self.call.arguments,
            approval: self.approval.as_ref(),
            original: self.original,
        }
    }

    pub(super) fn detail(&self, call: &Vetted) -> Detail {
        Detail {
            arguments: Some(self.call.arguments.clone()),
            findings: call.findings.clone(),
            clearance: call.clearance,
            ..Detail::default()
        }
    }
}

impl Run {
    /// Handles the first call in the queue, and the reads that may overlap with it.
    pub(super) fn take_turn(&mut self, contract: &Contract, clock: Timestamp) -> Option<Permit> {
        let mut reads = Vec::new();
        while let Some(proposal) = self.queue.pop_front() {
            let Some(tool) = contract.tools.get(&proposal.call.tool) else {
                self.finish_with_call(contract, &proposal);
                break;
            };
            let (ruling, call) =
                self.situation(contract).vet(&self.tally, &proposal.candidate(tool));
            match ruling {
                Ruling::Reject(rejection) => self.reject_call(tool, &proposal, call, rejection),
                Ruling::Reread(read) => {
                    self.phase =
                        Phase::Rereading { source: call.changes.unwrap_or_default(), read };
                    self.queue.push_front(proposal);
                }
                Ruling::Await => {
                    self.queue.push_front(proposal);
                    self.pause(contract, clock);
                }
                Ruling::Allow => {
                    let flight = self.allow(tool, proposal, call);
                    match (tool.effect, &tool.yields) {
                        (Effect::Write, _) => return Some(self.permit(tool, flight)),
                        (_, Yields::Rules) => self.advise(contract, tool, &flight),
                        _ => reads.push(flight),
                    }
                }
            }
            let next = self.queue.front().and_then(|next| contract.tools.get(&next.call.tool));
            let may_overlap =
                !reads.is_empty() && !tool.hands_off && next.is_some_and(Tool::ignores_sources);
            if !may_overlap || self.check_attempts(contract, &self.tally).is_some() {
                break;
            }
        }
        if !reads.is_empty() {
            self.phase = Phase::Reading(reads);
        }
        None
    }

    pub(super) fn pending_reads(&self) -> Vec<Read> {
        match &self.phase {
            Phase::Rereading { read, .. } => {
                vec![Read { tool: read.tool.clone(), arguments: read.arguments.clone() }]
            }
            Phase::Reading(flights) => flights
                .iter()
                .map(|flight| Read {
                    tool: flight.proposal.call.tool.clone(),
                    arguments: flight.call.arguments.clone(),
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Takes the result or the error of each read, in order, after [`super::Next::Read`].
    pub fn handle_reads(&mut self, contract: &Contract, results: Vec<Result<Value, String>>) {
        let mut results = results.into_iter();
        let mut next =
            || results.next().unwrap_or_else(|| Err("the tool gave no result".to_owned()));
        match std::mem::replace(&mut self.phase, Phase::Working) {
            Phase::Reading(flights) => {
                flights.iter().for_each(|flight| self.settle_read(contract, flight, next()))
            }
            Phase::Rereading { source, read } => {
                let found = contract.tools.get(&read.tool).zip(next().ok()).is_some_and(
                    |(tool, result)| {
                        Intake::new(contract, tool, &read.arguments, self.now).refresh(
                            &mut self.memory,
                            &source,
                            result,
                        )
                    },
                );
                if let Some(write) = self.queue.front_mut() {
                    write.original = if found { Original::Latest } else { Original::Gone };
                }
            }
            other => self.phase = other,
        }
    }

    /// Takes what came of the write, after [`super::Next::Write`].
    pub fn handle_write(&mut self, contract: &Contract, permit: Permit, written: Written) {
        if permit.key == self.write_key(self.actions.len().saturating_sub(1)) {
            self.settle_write(contract, written);
        }
    }

    pub(super) fn reject_call(
        &mut self,
        tool: &Tool,
        proposal: &Proposal,
        call: Vetted,
        rejection: Rejection,
    ) {
        let detail = proposal.detail(&call);
        if tool.effect == Effect::Write {
            let status = if rejection.code == code::RULE_DENIED {
                ActionStatus::Denied
            } else {
                ActionStatus::Rejected
            };
            self.actions.push(Attempted::new(tool, call, status, Some(rejection.code)));
        }
        self.reject(proposal, &[rejection], detail);
    }

    pub(super) fn reject(&mut self, proposal: &Proposal, rejections: &[Rejection], detail: Detail) {
        let mut codes: Vec<_> = rejections.iter().map(|rejection| rejection.code).collect();
        codes.dedup();
        let whys: indexmap::IndexSet<_> =
            rejections.iter().map(|rejection| rejection.why.as_str()).collect();
        let why = whys.into_iter().take(8).collect::<Vec<_>>().join(" ");
        self.tell(proposal, rejection_words(&codes, &why), true);
        self.push_step(
            &proposal.call.tool,
            Verdict::Rejected,
            codes,
            Detail { why: Some(why), ..detail },
        );
    }

    fn allow(&mut self, tool: &Tool, proposal: Proposal, call: Vetted) -> Flight {
        self.tally.charge(tool, &call);
        self.tools.push(tool.name.clone());
        let step = self.push_step(&tool.name, Verdict::Allowed, Vec::new(), proposal.detail(&call));
        Flight { proposal, call, step }
    }

    fn write_key(&self, action: usize) -> String {
        format!("{}-{action}", self.origin.run)
    }

    fn permit(&mut self, tool: &Tool, flight: Flight) -> Permit {
        let action = self.actions.len();
        let arguments = flight.call.arguments.clone();
        // Until a result comes back, nobody knows.
        self.actions.push(Attempted::new(tool, flight.call.clone(), ActionStatus::Unknown, None));
        self.phase = Phase::Writing(Box::new(flight));
        Permit { tool: tool.name.clone(), arguments, action, key: self.write_key(action) }
    }

    pub(super) fn advise(&mut self, contract: &Contract, tool: &Tool, flight: &Flight) {
        let advice =
            match rule_tools::answer(&self.situation(contract), &tool.name, &flight.call.arguments)
            {
                Ok(advice) => advice,
                Err(why) => return self.tell_failure(flight, &why),
            };
        // The model cannot talk a denial away by trying a view or resolutions of its own.
        if let Some(blocking) =
            advice.blocking.filter(|blocking| !advice.hypothetical || !blocking.is_empty())
        {
            self.advice = blocking;
        }
        let intake = Intake::new(contract, tool, &flight.call.arguments, self.now);
        self.take_in(
            flight,
            if advice.hypothetical { intake.hypothetical() } else { intake },
            advice.result,
        );
    }

    pub(super) fn settle_read(
        &mut self,
        contract: &Contract,
        flight: &Flight,
        result: Result<Value, String>,
    ) {
        let Some(tool) = contract.tools.get(&flight.proposal.call.tool) else { return };
        let records = match result {
            Ok(result) => Some(self.take_in(
                flight,
                Intake::new(contract, tool, &flight.call.arguments, self.now),
                result,
            )),
            Err(why) => {
                self.tell_failure(flight, &why);
                None
            }
        };
        if tool.effect == Effect::Read {
            self.last_read_was_empty = records == Some(0);
        }
        if records.is_some() {
            self.hand_off_after(tool);
        }
    }

    pub(super) fn settle_write(&mut self, contract: &Contract, written: Written) {
        let flight = match std::mem::replace(&mut self.phase, Phase::Working) {
            Phase::Writing(flight) => flight,
            other => return self.phase = other,
        };
        let status = match written {
            Written::Done(_) => ActionStatus::Done,
            Written::Failed(_) => ActionStatus::Failed,
            Written::Unknown(_) => ActionStatus::Unknown,
        };
        if let Some(action) = self.actions.last_mut() {
            action.status = status;
        }
        if let Some(id) = flight.call.changes.as_deref().filter(|_| status != ActionStatus::Failed)
        {
            self.memory.alter(id);
        }
        match written {
            Written::Done(result) => self.take_in_write(contract, &flight, result),
            Written::Failed(why) => self.tell_failure(&flight, &why),
            Written::Unknown(why) => {
                self.tell_failure(&flight, &format!("it may or may not have taken effect: {why}"));
                self.end(
                    Outcome::HandedOff,
                    Some(code::ACTION_UNKNOWN),
                    "A person needs to look into this.",
                );
            }
        }
    }

    pub(super) fn take_in_write(&mut self, contract: &Contract, flight: &Flight, result: Value) {
        let Flight { proposal, call, .. } = flight;
        self.tally.note_done(&proposal.call.tool, call);
        self.advice.clear();
        let is_kept =
            depth(&result) <= MAX_DEPTH && result.to_string().len() <= contract.limits.result_bytes;
        self.memory.writes.push(DoneWrite {
            tool: proposal.call.tool.clone(),
            arguments: call.arguments.clone(),
            original: call.original.clone(),
            result: if is_kept { result.clone() } else { Value::Null },
        });
        if let Some(tool) = contract.tools.get(&proposal.call.tool) {
            self.take_in(flight, Intake::new(contract, tool, &call.arguments, self.now), result);
            self.hand_off_after(tool);
        }
    }

    fn hand_off_after(&mut self, tool: &Tool) {
        if tool.hands_off {
            self.end(Outcome::HandedOff, None, crate::compose::HANDED_OFF);
        }
    }

    /// Returns how many records the result had.
    fn take_in(&mut self, flight: &Flight, intake: Intake<'_>, result: Value) -> usize {
        let mut taken = intake.take(&mut self.memory, result);
        taken.ids.dedup();
        self.sources.extend(taken.ids.iter().cloned());
        self.counts.push(taken.records);
        self.tell(&flight.proposal, taken.content, false);
        if let Some((_, detail)) = self.steps.get_mut(flight.step) {
            detail.sources = taken.ids;
        }
        taken.records
    }

    fn tell_failure(&mut self, flight: &Flight, why: &str) {
        let why = clip(why, 2000);
        self.tell(&flight.proposal, json!({ "failed": why }).to_string(), true);
        if let Some((_, detail)) = self.steps.get_mut(flight.step) {
            detail.why = Some(why);
        }
    }
}
