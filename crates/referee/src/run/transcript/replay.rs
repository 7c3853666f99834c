//! Walks through a transcript: judges each reply whole, then takes in what really came of it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Entry, Happened, Judged, Transcript};
use crate::facts::{Ending, Facts, Proposal, Rejected, Setting, Ticket};
use crate::run::confirm::pending_call;
use crate::vet::{
    Approval, Checked, Rejection, Ruling, Situation, Unstated, Vetted, check_closed_set,
    outside_name,
};
use crate::{Call, Code, Contract, Effect, Fate, Memory, Origin, Request, Schema, Tool, Verdict};

/// The steps whose verdicts are wanted.
#[derive(Clone, Copy)]
pub(super) enum Asked {
    EveryStep(Unstated),
    LastReply,
    /// Those of the replies that the proxy is about to get.
    NextReply,
}

impl Asked {
    fn is_audit(self) -> bool {
        matches!(self, Self::EveryStep(_))
    }

    fn setting(self) -> Setting {
        Setting::Recorded(if let Self::EveryStep(it) = self { it } else { Unstated::default() })
    }
}

pub(super) struct Replay<'a> {
    pub(super) contract: &'a Contract,
    final_tools: Vec<String>,
    clock: Timestamp,
    asked: Asked,
    /// Those of the run that the user's latest message started.
    pub(super) facts: Facts,
    /// The calls that have no result yet, and the same by their ids.
    open: BTreeMap<Place, Open>,
    by_id: BTreeSet<(String, Place)>,
    /// What a person has agreed to for each call of the next reply.
    pub(super) approvals: Vec<Option<Approval>>,
    replies: usize,
    pub(super) steps: Vec<Judged>,
}

/// A call's reply and its index in [`Replay::steps`]. The first call of the latest reply sorts first.
type Place = (Reverse<usize>, usize);

/// A call that has no result yet.
enum Open {
    Admitted(Ticket),
    Rejected(Ticket),
    /// A call of a tool outside the closed set.
    Outside(Call),
    /// A call that finishes, whose result says nothing.
    Finishing(String),
}

impl<'a> Replay<'a> {
    pub(super) fn of(
        contract: &'a Contract,
        transcript: Transcript,
        asked: Asked,
        clock: Timestamp,
    ) -> Self {
        let Transcript { request, final_tools, entries, .. } = transcript;
        // An agent may speak first, so there is a run before the user's first message.
        let (origin, memory) = (Origin::default(), Memory::default());
        let facts = Facts::new(asked.setting(), request, origin, memory, clock);
        let (open, by_id, approvals, steps) = Default::default();
        let mut replay = Self {
            contract,
            final_tools,
            clock,
            asked,
            facts,
            open,
            by_id,
            approvals,
            replies: 0,
            steps,
        };
        replay.take_all(entries);
        replay
    }

    pub(super) fn take_all(&mut self, entries: Vec<Entry>) {
        let (contract, mut entries, mut aside) = (self.contract, entries.into_iter(), None);
        while let Some(entry) = entries.next() {
            match entry {
                Entry::User(words) => {
                    let is_past = !self.asked.is_audit() && self.is_past(entries.as_slice());
                    self.start_run(
                        words,
                        if is_past { Setting::Past } else { self.asked.setting() },
                    );
                }
                Entry::Text(index, text) => self.judge_text(index, &text),
                Entry::Aside(index, text) => {
                    aside = self.facts.judge_aside(contract, &text).map(|step| (index, step));
                }
                Entry::Calls(calls) => {
                    self.judge_calls(calls);
                    // The text's step comes last, so that each call keeps its place among the steps.
                    if let Some((index, step)) = aside.take() {
                        self.facts.steps.push(step);
                        self.copy_step(index);
                    }
                }
                // A tool that has failed says why. With no such words, the call was turned away.
                Entry::Result(id, None)
                    if matches!(self.asked, Asked::NextReply)
                        && !matches!(entries.as_slice(), [Entry::Error(_), ..]) =>
                {
                    self.withdraw(&id);
                }
                Entry::Result(id, result) => self.take_result(&id, result),
                Entry::Instructions(text) => {
                    if contract.evidence.links.is_some() {
                        self.facts.memory.take_instructions(&text);
                    }
                    self.facts.hear(contract, text);
                }
                Entry::Error(text) => self.facts.hear(contract, text),
                Entry::Note(_) => {}
            }
        }
    }

    /// Takes back a call that the proxy did not hand over. It costs its attempt, and no other limit.
    fn withdraw(&mut self, id: &str) {
        if let Some((_, Open::Admitted(ticket))) = self.take_open(id) {
            self.facts.take_back(self.contract, &ticket);
        }
    }

    /// Takes back every call of the latest reply.
    pub(super) fn withdraw_reply(&mut self) {
        while self.open.first_key_value().is_some_and(|((reply, _), _)| reply.0 == self.replies) {
            self.withdraw("");
        }
    }

    /// The call of this step of the latest reply, if it was admitted.
    pub(super) fn admitted(&self, step: usize) -> Option<&Vetted> {
        match self.open.get(&(Reverse(self.replies), step))? {
            Open::Admitted(ticket) => Some(&ticket.call),
            _ => None,
        }
    }

    pub(super) fn reject_reply(&mut self, rejection: Rejection) {
        self.facts.conclude("answer", Err(rejection.into()));
        self.copy_step(0);
    }

    /// Whether the run that these entries begin with is not the last, and its verdicts cannot matter
    /// to a later one. They matter if a call may use a grant up, has no result, or has a result that
    /// may be the guard's own rejection.
    fn is_past(&self, entries: &[Entry]) -> bool {
        let (mut open, grants) = (0, &self.facts.tally.grants);
        let is_granted = |(_, call): &(usize, Call)| {
            grants.iter().any(|grant| grant.tool.replace('.', "_") == call.tool.replace('.', "_"))
        };
        let may_reject = |result: &Value| {
            let text = result.to_string().to_lowercase();
            text.contains("rejected") || text.contains("deny")
        };
        for entry in entries {
            match entry {
                Entry::User(_) => return open == 0,
                Entry::Calls(calls) if calls.iter().any(is_granted) => return false,
                Entry::Calls(calls) => open += calls.len(),
                Entry::Result(_, Some(result)) if may_reject(result) => return false,
                Entry::Result(..) => open = open.saturating_sub(1),
                _ => {}
            }
        }
        false
    }

    /// A grant covers one write in the whole conversation, so each run gets those that are left.
    fn start_run(&mut self, message: String, setting: Setting) {
        let Facts { request, memory, tally, .. } = std::mem::take(&mut self.facts);
        let request = Request { message, grants: tally.grants, ..request };
        let origin = Origin { run: memory.turn().to_string(), ..Origin::default() };
        self.facts = Facts::new(setting, request, origin, memory, self.clock);
    }

    /// When the model speaks again, a write of its last reply that has no result is unknown.
    fn open_reply(&mut self) {
        for (_, open) in self.open.range(..=(Reverse(self.replies), usize::MAX)) {
            if let Open::Admitted(ticket @ Ticket { key: Some(_), .. }) = open {
                self.facts.settle(self.contract, ticket, Fate::Unknown(String::new()));
            }
        }
        self.replies += 1;
    }

    fn judge_text(&mut self, index: usize, text: &str) {
        self.open_reply();
        let left = self.facts.check_attempts(self.contract).map_err(Rejected::from);
        let judged = left.and_then(|()| self.facts.judge_text(self.contract, text));
        self.facts.conclude("answer", judged);
        self.copy_step(index);
    }

    fn judge_calls(&mut self, calls: Vec<(usize, Call)>) {
        self.open_reply();
        let (indices, mut calls): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
        calls.iter_mut().for_each(|call| self.restore_name(call));
        let is_refused = calls.iter().any(|call| self.check_known(call).is_err());
        let mut approvals = std::mem::take(&mut self.approvals).into_iter();
        for (index, mut proposal) in indices.into_iter().zip(Proposal::each_of(calls)) {
            proposal.approval = approvals.next().flatten();
            let turn = if is_refused {
                let why = "Another call of this reply names a tool that you may not use, so none was made.";
                self.check_known(&proposal.call).and(Err(Rejection::new(Code::ReplyRefused, why)))
            } else {
                self.facts.check_attempts(self.contract)
            };
            let (id, place) = (proposal.call.id.clone(), (Reverse(self.replies), self.steps.len()));
            let open = match self.contract.tools.get(&proposal.call.tool) {
                Some(tool) => self.judge_tool(index, tool, proposal, turn),
                None => self.judge_other(index, proposal, turn),
            };
            if let Some(step) = self.steps.last_mut() {
                step.call_id = Some(id.clone());
            }
            self.open.insert(place, open);
            self.by_id.insert((id, place));
        }
    }

    fn restore_name(&self, call: &mut Call) {
        if let Some(tool) = self.contract.tool_on_wire(&call.tool) {
            call.tool.clone_from(&tool.name);
        }
    }

    /// The agent may call the closed set, Remit's finishing tools and its own final ones. Naming a
    /// tool of the project as a final one does not get it past its checks.
    fn check_known(&self, call: &Call) -> Checked {
        match check_closed_set(self.contract, &call.tool) {
            Err(Rejection { code: Code::UnknownTool, .. })
                if call.finishes() || self.final_tools.contains(&call.tool) =>
            {
                Ok(())
            }
            checked => checked,
        }
    }

    /// `turn` says whether a live run would have got as far as this call.
    fn judge_tool(&mut self, index: usize, tool: &Tool, proposal: Proposal, turn: Checked) -> Open {
        let situation = Situation::new(self.contract, &self.facts);
        let (ruling, call) = match self.facts.check_attempts(self.contract) {
            Ok(()) => self.facts.judge(self.contract, tool, &proposal),
            // Some checks read all of the run's steps, and past the last attempt those have no bound.
            Err(spent) => (Ruling::Reject(spent), situation.prepare(tool, &proposal)),
        };
        let unchecked = situation.unchecked(tool, &call);
        let ruling = turn.map_or_else(Ruling::Reject, |()| ruling);
        let summary =
            matches!(ruling, Ruling::Await).then(|| pending_call(&situation, tool, &call).summary);
        let open = match ruling {
            Ruling::Reject(rejection) => {
                let ticket = self.facts.reject(proposal, call, rejection);
                Open::Rejected(self.as_made(ticket))
            }
            // Nobody can be asked here, so a call that awaits a person is taken to have got a yes.
            _ => Open::Admitted(self.facts.admit(tool, proposal, call)),
        };
        if let Some(step) = self.copy_step(index) {
            (step.unchecked, step.summary) = (unchecked, summary);
            if let Open::Admitted(Ticket { call, .. }) = &open {
                if step.summary.is_some() {
                    (step.verdict, step.codes) = (Verdict::Awaiting, call.awaiting_codes());
                }
                (step.arguments, step.commands) =
                    (Some(call.arguments.clone()), call.commands.clone());
                step.portions.clone_from(&call.portions);
            }
        }
        open
    }

    /// Judges a call that finishes, or that is outside the closed set.
    fn judge_other(&mut self, index: usize, proposal: Proposal, turn: Checked) -> Open {
        let judged = turn.map_err(Rejected::from).and_then(|()| self.judge_finish(&proposal));
        let (is_outside, mut call) = (self.check_known(&proposal.call).is_err(), proposal.call);
        if is_outside {
            call.tool = outside_name(self.contract, &call.tool);
        }
        self.facts.conclude(&call.tool, judged);
        self.copy_step(index);
        if is_outside { Open::Outside(call) } else { Open::Finishing(call.id) }
    }

    fn judge_finish(&self, proposal: &Proposal) -> Result<Ending, Rejected> {
        if self.final_tools.contains(&proposal.call.tool) || !self.facts.setting.needs_findings() {
            return self.facts.judge_text(self.contract, &proposal.call.arguments.to_string());
        }
        self.facts.judge_finish(self.contract, proposal)
    }

    /// If the agent made a rejected call all the same, it sent the model's own values. The checks
    /// may also have stopped before they looked up the record that the call alters.
    fn as_made(&self, mut ticket: Ticket) -> Ticket {
        let (call, given) = (&mut ticket.call, &ticket.proposal.call.arguments);
        if let (Value::Object(arguments), Value::Object(given)) = (&mut call.arguments, given) {
            arguments.extend(given.clone());
        }
        if let Some(source) = call.changes.as_deref().and_then(|id| self.facts.memory.trusted(id)) {
            call.original = source.record.clone();
        }
        ticket
    }

    /// Copies the step that has just been recorded.
    fn copy_step(&mut self, message_index: usize) -> Option<&mut Judged> {
        let (step, detail) = self.facts.steps.last()?;
        self.steps.push(Judged {
            message_index,
            call_id: None,
            tool: step.tool.clone(),
            verdict: step.verdict,
            codes: step.codes.clone(),
            findings: detail.findings.clone(),
            why: detail.why.clone(),
            unchecked: Vec::new(),
            untraced_values: detail.untraced_values.clone(),
            result: None,
            given: detail.arguments.clone(),
            arguments: None,
            summary: None,
            commands: Vec::new(),
            key: None,
            portions: Vec::new(),
        });
        self.steps.last_mut()
    }

    /// Ids repeat and results go missing, so a result answers the latest reply that waits for its id.
    /// A result with no id answers the latest reply that waits at all.
    fn take_open(&mut self, id: &str) -> Option<(usize, Open)> {
        let place = if id.is_empty() {
            *self.open.first_key_value()?.0
        } else {
            let mut later = self.by_id.range((id.to_owned(), (Reverse(usize::MAX), 0))..);
            later.next().filter(|(found, _)| found == id)?.1
        };
        let open = self.open.remove(&place)?;
        let id = match &open {
            Open::Admitted(ticket) | Open::Rejected(ticket) => &ticket.proposal.call.id,
            Open::Outside(Call { id, .. }) | Open::Finishing(id) => id,
        };
        self.by_id.remove(&(id.clone(), place));
        Some((place.1, open))
    }

    fn take_result(&mut self, id: &str, mut result: Option<Value>) {
        let Some((step, open)) = self.take_open(id) else { return };
        if let Some(step) = self.steps.get_mut(step) {
            result = result.filter(|result| !step.is_turned_away_by(result));
            step.result = Some(if result.is_some() { Happened::Done } else { Happened::Failed });
        }
        // Under the guard or the proxy, an agent makes a call that awaits only after a yes. An audit knows of no yes.
        if let (Open::Admitted(ticket), Some(_), false) = (&open, &result, self.asked.is_audit()) {
            self.facts.memory.vouch_for(&ticket.call);
        }
        match (open, result) {
            (Open::Admitted(ticket) | Open::Rejected(ticket), Some(result)) => {
                self.facts.settle(self.contract, &ticket, Fate::Done(result));
            }
            (Open::Admitted(ticket), None) => {
                self.facts.settle(self.contract, &ticket, Fate::Failed(String::new()));
            }
            (Open::Outside(call), Some(result)) => self.take_outside(&call, result),
            _ => {}
        }
    }

    /// The model did see what a tool outside the closed set returned, so an answer may cite it. But
    /// nobody vouches for that tool, so its result counts as a calculator's does, and grounds nothing.
    fn take_outside(&mut self, call: &Call, result: Value) {
        let Ok(anything) = Schema::new(json!({})) else { return };
        let tool = Tool::new(&call.tool, Effect::None, anything);
        let intake = self.facts.intake(self.contract, &tool, &call.arguments);
        intake.take(&mut self.facts.memory, result);
    }
}
