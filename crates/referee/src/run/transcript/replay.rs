//! Walks through a transcript: judges each reply whole, then takes in what really came of it.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Entry, Happened, Judged, Transcript};
use crate::json::clip;
use crate::memory::{DoneWrite, Intake};
use crate::run::confirm::pending_call;
use crate::run::{Attempted, Call, Flight, Origin, Proposal, Run, check_closed_set};
use crate::vet::{Original, Rejection, Ruling, Unstated, Vetted};
use crate::{
    ActionStatus, Contract, Detail, Effect, Memory, Request, Schema, Tool, Verdict, Yields, code,
};

pub(super) struct Replay<'a> {
    contract: &'a Contract,
    request: Request,
    final_tools: Vec<String>,
    unstated: Unstated,
    clock: Timestamp,
    run: Run,
    /// The calls that have no result yet, oldest first.
    open: Vec<Open>,
    replies: usize,
    pub(super) steps: Vec<Judged>,
}

/// A call that has no result yet.
struct Open {
    flight: Flight,
    /// Its place in [`Replay::steps`].
    step: usize,
    /// The reply and the run that it belongs to.
    reply: usize,
    turn: usize,
    /// Whether it is a write that was let through, and so may have taken effect.
    may_be_done: bool,
}

impl<'a> Replay<'a> {
    pub(super) fn of(
        contract: &'a Contract,
        transcript: Transcript,
        unstated: Unstated,
        clock: Timestamp,
    ) -> Self {
        let Transcript { mut request, final_tools, entries } = transcript;
        // An agent may speak first.
        let run =
            Run::start(contract, request.clone(), Origin::default(), Memory::default(), clock);
        request.grants.clear();
        let (open, steps) = (Vec::new(), Vec::new());
        let mut replay =
            Self { contract, request, final_tools, unstated, clock, run, open, replies: 0, steps };
        for entry in entries {
            match entry {
                Entry::User(words) => replay.start_run(words),
                Entry::Text(index, text) => replay.judge_text(index, text),
                Entry::Calls(calls) => replay.judge_calls(calls),
                Entry::Result(id, result) => replay.take_result(&id, result),
            }
        }
        replay
    }

    /// A grant covers one write in the whole conversation, so each run gets those that are left.
    fn start_run(&mut self, message: String) {
        let grants = std::mem::take(&mut self.run.tally.grants);
        let request = Request { message, grants, ..self.request.clone() };
        let memory = std::mem::take(&mut self.run.memory);
        self.run = Run::start(self.contract, request, Origin::default(), memory, self.clock);
    }

    fn open_reply(&mut self) {
        self.replies += 1;
        for open in self.open.iter().filter(|open| open.may_be_done) {
            open.flight.call.changes.iter().for_each(|id| self.run.memory.alter(id));
        }
    }

    fn check_attempts(&self) -> Option<Rejection> {
        let code = self.run.check_attempts(self.contract, &self.run.tally)?;
        Some(Rejection::new(code, "Every attempt for this message is spent. Make no further call."))
    }

    fn judge_text(&mut self, index: usize, text: String) {
        self.open_reply();
        match self.check_attempts() {
            Some(rejection) => self.run.reject_reply(rejection),
            None => self.run.finish_with_text(self.contract, text),
        }
        self.keep_step(index);
    }

    fn judge_calls(&mut self, mut calls: Vec<(usize, Call)>) {
        self.open_reply();
        calls.iter_mut().for_each(|(_, call)| self.restore_name(call));
        let outside: Vec<_> = calls.iter().map(|(_, call)| self.check_outside(call)).collect();
        let (is_refused, alone) = (outside.iter().any(Option::is_some), calls.len() == 1);
        for (position, ((index, call), outside)) in calls.into_iter().zip(outside).enumerate() {
            let mut proposal = Proposal::new(call, position, alone);
            proposal.original = Original::Latest;
            let barred = match outside {
                Some((name, rejection)) => {
                    proposal.call.tool = name;
                    Some(rejection)
                }
                None if is_refused => Some(Rejection::new(
                    code::REPLY_REFUSED,
                    "Another call of this reply names a tool that you may not use, so none was made.",
                )),
                None => self.check_attempts(),
            };
            self.judge_call(index, proposal, barred);
        }
    }

    /// On the wire, a dot in a tool's name is `_`.
    fn restore_name(&self, call: &mut Call) {
        let tools = &self.contract.tools;
        if !tools.contains_key(&call.tool)
            && let Some(name) = tools.keys().find(|name| name.replace('.', "_") == call.tool)
        {
            call.tool.clone_from(name);
        }
    }

    /// Naming a tool of the project as a final one does not get it past its checks.
    fn is_final(&self, call: &Call) -> bool {
        self.final_tools.contains(&call.tool)
            && match check_closed_set(self.contract, std::slice::from_ref(call)) {
                Some((_, code)) => code == code::UNKNOWN_TOOL,
                None => call.finishes(),
            }
    }

    fn check_outside(&self, call: &Call) -> Option<(String, Rejection)> {
        let (name, code) = check_closed_set(self.contract, std::slice::from_ref(call))
            .filter(|_| !self.is_final(call))?;
        let why =
            format!("You may not use `{}`. Do not try it again; tell the user.", clip(&name, 64));
        Some((name, Rejection::new(code, why)))
    }

    fn judge_call(&mut self, index: usize, proposal: Proposal, barred: Option<Rejection>) {
        let tool = self.contract.tools.get(&proposal.call.tool);
        let call = match (tool, barred) {
            (Some(tool), barred) => self.judge_tool(index, tool, &proposal, barred),
            (None, barred) => {
                match barred {
                    Some(rejection) => self.run.reject(&proposal, &[rejection], Detail::default()),
                    None if self.is_final(&proposal.call) => {
                        self.run
                            .finish_with_text(self.contract, proposal.call.arguments.to_string());
                    }
                    None => self.run.finish_with_call(self.contract, &proposal),
                }
                self.keep_step(index);
                Vetted::default()
            }
        };
        let place = self.steps.len().saturating_sub(1);
        let Some(step) = self.steps.last_mut() else { return };
        step.call_id = Some(proposal.call.id.clone());
        step.tool.clone_from(&proposal.call.tool);
        let is_write = tool.is_some_and(|tool| tool.effect == Effect::Write);
        self.open.push(Open {
            flight: Flight { proposal, call, step: self.run.steps.len().saturating_sub(1) },
            step: place,
            reply: self.replies,
            turn: self.run.memory.turn(),
            may_be_done: is_write && step.verdict != Verdict::Rejected,
        });
    }

    /// Returns the call as it would be taken in, should it turn out to have been made.
    fn judge_tool(
        &mut self,
        index: usize,
        tool: &Tool,
        proposal: &Proposal,
        barred: Option<Rejection>,
    ) -> Vetted {
        let (ruling, mut call, unchecked) = self.vet(tool, proposal);
        let mut summary = None;
        match barred.map_or(ruling, Ruling::Reject) {
            Ruling::Reject(rejection) => {
                self.run.reject_call(tool, proposal, call.clone(), rejection);
                self.as_made(&mut call, &proposal.call.arguments);
            }
            ruling => {
                let verdict = if matches!(ruling, Ruling::Allow) {
                    Verdict::Allowed
                } else {
                    summary =
                        Some(pending_call(&self.run.situation(self.contract), tool, &call).summary);
                    Verdict::Awaiting
                };
                self.run.tally.charge(tool, &call);
                self.run.push_step(&tool.name, verdict, Vec::new(), proposal.detail(&call));
            }
        }
        if let Some(step) = self.keep_step(index) {
            (step.unchecked, step.summary) = (unchecked, summary);
            if step.verdict != Verdict::Rejected {
                (step.arguments, step.commands) =
                    (Some(call.arguments.clone()), call.commands.clone());
            }
        }
        call
    }

    /// A write with no result counts as done, so that calls side by side cannot slip under a cap.
    fn vet(&mut self, tool: &Tool, proposal: &Proposal) -> (Ruling, Vetted, Vec<String>) {
        let (mut tally, done) = (self.run.tally.clone(), self.run.memory.writes.len());
        for Open { flight, turn, .. } in self.open.iter().filter(|open| open.may_be_done) {
            let (name, call) = (&flight.proposal.call.tool, &flight.call);
            if *turn == self.run.memory.turn() {
                tally.note_done(name, call);
            }
            self.run.memory.writes.push(DoneWrite {
                tool: name.clone(),
                arguments: call.arguments.clone(),
                original: call.original.clone(),
                result: Value::Null,
            });
        }
        let mut situation = self.run.situation(self.contract);
        situation.unstated = self.unstated;
        let (ruling, call) = situation.vet(&tally, &proposal.candidate(tool));
        let unchecked = situation.unchecked(tool, &call);
        self.run.memory.writes.truncate(done);
        (ruling, call, unchecked)
    }

    /// A rejected call that ran all the same had the model's own values, and may not have got as
    /// far as its `original`.
    fn as_made(&self, call: &mut Vetted, given: &Value) {
        if let (Value::Object(arguments), Value::Object(given)) = (&mut call.arguments, given) {
            arguments.extend(given.clone());
        }
        if let Some(source) = call.changes.as_deref().and_then(|id| self.run.memory.trusted(id)) {
            call.original = source.record.clone();
        }
    }

    /// Copies the step that the run has just recorded.
    fn keep_step(&mut self, message_index: usize) -> Option<&mut Judged> {
        let (step, detail) = self.run.steps.last()?;
        self.steps.push(Judged {
            message_index,
            call_id: None,
            tool: step.tool.clone(),
            verdict: step.verdict,
            codes: step.codes.clone(),
            findings: detail.findings.clone(),
            why: detail.why.clone(),
            unchecked: Vec::new(),
            result: None,
            given: detail.arguments.clone(),
            arguments: None,
            summary: None,
            commands: Vec::new(),
        });
        self.steps.last_mut()
    }

    /// Ids repeat and results go missing, so a result answers the latest reply that waits for its id.
    fn take_result(&mut self, id: &str, result: Option<Value>) {
        let waits = |open: &Open| id.is_empty() || open.flight.proposal.call.id == id;
        let Some(reply) = self.open.iter().rfind(|open| waits(open)).map(|open| open.reply) else {
            return;
        };
        let Some(at) = self.open.iter().position(|open| open.reply == reply && waits(open)) else {
            return;
        };
        let Open { flight, step, may_be_done, .. } = self.open.remove(at);
        if let Some(step) = self.steps.get_mut(step) {
            step.result = Some(if result.is_some() { Happened::Done } else { Happened::Failed });
        }
        let (contract, call) = (self.contract, &flight.proposal.call);
        match (contract.tools.get(&call.tool), result) {
            (Some(tool), Some(result)) if tool.effect == Effect::Write => {
                self.note_write(tool, &flight, ActionStatus::Done);
                flight.call.changes.iter().for_each(|id| self.run.memory.alter(id));
                self.run.take_in_write(contract, &flight, result);
            }
            (Some(tool), None) if may_be_done => {
                self.note_write(tool, &flight, ActionStatus::Failed)
            }
            (Some(tool), Some(_)) if tool.yields == Yields::Rules => {
                self.run.advise(contract, tool, &flight)
            }
            (Some(_), result) => {
                self.run.settle_read(contract, &flight, result.ok_or_else(String::new))
            }
            (None, Some(result)) if !call.finishes() && !self.is_final(call) => {
                self.take_foreign(call, result)
            }
            (None, _) => {}
        }
    }

    fn note_write(&mut self, tool: &Tool, flight: &Flight, status: ActionStatus) {
        self.run.actions.push(Attempted::new(tool, flight.call.clone(), status, None));
    }

    /// The model did see what a tool outside the closed set returned, so it did not make that up.
    fn take_foreign(&mut self, call: &Call, result: Value) {
        let Ok(anything) = Schema::new(json!({})) else { return };
        let tool = Tool::new(&call.tool, Effect::Read, anything);
        Intake::new(self.contract, &tool, &call.arguments, self.run.now)
            .take(&mut self.run.memory, result);
    }
}
