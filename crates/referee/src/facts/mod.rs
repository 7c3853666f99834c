//! What is known in one run, and the life of a call, which is the same wherever the call comes from.
//!
//! | Operation | Takes | Does |
//! |---|---|---|
//! | [`Facts::judge`] | A [`Proposal`] | Gives the ruling and the [`Vetted`] call, and changes nothing |
//! | [`Facts::admit`] | A vetted call | Charges the limits, and gives a [`Ticket`] for the result |
//! | [`Facts::settle`] | The ticket and a [`crate::Fate`] | Takes the result in, as sources and as a write |
//!
//! A call that the ruling rejects goes to [`Facts::reject`] in place of `admit`.

mod correction;
mod finish;
mod setting;
mod settle;
mod words;
mod writes;

use indexmap::IndexSet;
use jiff::Timestamp;
use remitrun_rules::Finding;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use finish::{Ending, Rejected};
pub(crate) use setting::Setting;
use writes::Written;
pub(crate) use writes::{Write, WriteKey};

use crate::compose::Voice;
use crate::json::{MAX_DEPTH, depth};
use crate::memory::Unsettled;
use crate::vet::{Approval, Checked, Endorsement, Original, Rejection, Ruling, Situation, Vetted};
use crate::{
    ActionStatus, Call, Code, Contract, Detail, Effect, Grant, Memory, Origin, Request, Step, Tool,
    Verdict,
};

/// All that a verdict depends on, and all that verdicts and results change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub(crate) origin: Origin,
    #[serde(default, rename = "relay")]
    pub(crate) setting: Setting,
    /// The request. Its message has moved to the memory, and its grants to the tally.
    pub(crate) request: Request,
    /// The time that dates evidence and rules.
    pub(crate) now: Timestamp,
    pub(crate) memory: Memory,
    /// How Remit speaks for itself. A transcript has no use for it.
    #[serde(default)]
    pub(crate) voice: Voice,
    pub(crate) tally: Tally,
    pub(crate) steps: Vec<(Step, Detail)>,
    /// The writes among the steps.
    pub(crate) actions: Vec<Write>,
    #[serde(skip)]
    written: Written,
    /// The tool of each admitted call.
    pub(crate) tools: Vec<String>,
    /// The id of each source that this run's results gave.
    pub(crate) sources: IndexSet<String>,
    /// How many records each result had.
    counts: Vec<usize>,
    last_read_was_empty: bool,
    #[serde(default)]
    any_read_found: bool,
    /// The blocking findings of the last `evaluate_rules`, until a write is done.
    advice: Vec<Finding>,
}

/// What a run has used up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) attempts: u32,
    pub(crate) tool_calls: u32,
    pub(crate) reads: u32,
    /// The grants that are left.
    pub(crate) grants: Vec<Grant>,
}

/// A call of the model that has no verdict yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub(crate) call: Call,
    /// Its place in the reply.
    pub(crate) position: usize,
    /// Whether the reply had no other call.
    pub(crate) alone: bool,
    pub(crate) original: Original,
    /// The tool's error, if reading the original again has just failed with one.
    #[serde(skip)]
    pub(crate) reread_error: Option<String>,
    /// The call as the pending confirmation shows it.
    pub(crate) shown: Option<Vetted>,
    pub(crate) approval: Option<Approval>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) endorsement: Option<Box<Endorsement>>,
}

/// A call that has become a step, and whose result is still to be settled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ticket {
    pub(crate) proposal: Proposal,
    pub(crate) call: Vetted,
    step: usize,
    /// Set if it is a write. A saved run has at most one under way, which is its last.
    #[serde(skip)]
    pub(crate) key: Option<WriteKey>,
    /// The grant that it has used up.
    #[serde(skip)]
    grant: Option<Grant>,
}

impl Facts {
    /// The facts before the first reply. `memory` is what the conversation has established.
    pub(crate) fn new(
        setting: Setting,
        mut request: Request,
        origin: Origin,
        mut memory: Memory,
        clock: Timestamp,
    ) -> Self {
        memory.hearsay.extend(request.is_hearsay.then_some(memory.words.len()));
        memory.words.push(std::mem::take(&mut request.message));
        let tally = Tally { grants: std::mem::take(&mut request.grants), ..Tally::default() };
        let now = request.now.unwrap_or(clock);
        Self { origin, setting, request, now, memory, tally, ..Self::default() }
    }

    /// Takes a call of one of the contract's tools through the checks.
    pub(crate) fn judge(
        &self,
        contract: &Contract,
        tool: &Tool,
        proposal: &Proposal,
    ) -> (Ruling, Vetted) {
        Situation::new(contract, self).vet(tool, proposal)
    }

    /// Charges a call, whatever comes of it. A write counts as made until it is known to have failed.
    pub(crate) fn admit(&mut self, tool: &Tool, proposal: Proposal, call: Vetted) -> Ticket {
        self.tally.tool_calls += 1;
        self.tally.reads += u32::from(tool.effect == Effect::Read);
        let grant = call.grant.filter(|grant| *grant < self.tally.grants.len());
        let grant = grant.map(|grant| self.tally.grants.remove(grant));
        self.tools.push(tool.name.clone());
        let step = self.add_step(&tool.name, &[], proposal.detail(&call));
        let key = (tool.effect == Effect::Write).then(|| {
            let key = self.add_write(Write::new(&tool.name, &call, ActionStatus::Unknown));
            self.memory.unsettled.insert(key.to_string(), Unsettled::under_way(&tool.name, &call));
            key
        });
        Ticket { proposal, call, step, key, grant }
    }

    /// Rejects the write that has just been admitted, and gives back what it was charged.
    pub(crate) fn withdraw(&mut self, ticket: Ticket, rejection: Rejection) -> Ticket {
        self.memory.unsettled.shift_remove(&self.last_key().to_string());
        self.actions.pop();
        self.steps.pop();
        self.tools.pop();
        self.tally.attempts = self.tally.attempts.saturating_sub(1);
        self.tally.tool_calls = self.tally.tool_calls.saturating_sub(1);
        self.tally.grants.extend(ticket.grant);
        self.reject(ticket.proposal, ticket.call, rejection)
    }

    /// Undoes [`Facts::admit`] for a call that was never made, apart from its attempt.
    pub(crate) fn take_back(&mut self, contract: &Contract, ticket: &Ticket) {
        let tool = contract.tools.get(&ticket.proposal.call.tool);
        let is_read = tool.is_some_and(|tool| tool.effect == Effect::Read);
        self.tally.tool_calls = self.tally.tool_calls.saturating_sub(1);
        self.tally.reads = self.tally.reads.saturating_sub(is_read.into());
        let Some(key) = &ticket.key else { return };
        self.memory.unsettled.shift_remove(&key.to_string());
        if let Some(write) = self.actions.get_mut(key.action).filter(|_| key.run == self.origin.run)
        {
            write.status = ActionStatus::Rejected;
        }
        self.note_latest_write();
    }

    /// Records that a call may not be made. Only a transcript, which may show that it was made all
    /// the same, has a use for the ticket.
    pub(crate) fn reject(
        &mut self,
        proposal: Proposal,
        call: Vetted,
        rejection: Rejection,
    ) -> Ticket {
        let (tool, code) = (&proposal.call.tool, rejection.code);
        let step = self.add_step(tool, &[rejection], proposal.detail(&call));
        let status =
            if code == Code::RuleDenied { ActionStatus::Denied } else { ActionStatus::Rejected };
        let key = (!call.changes_nothing)
            .then(|| self.add_write(Write { code: Some(code), ..Write::new(tool, &call, status) }));
        Ticket { proposal, call, step, key, grant: None }
    }

    /// Records a step, which costs an attempt. It is allowed if nothing rejects it.
    pub(crate) fn add_step(
        &mut self,
        tool: &str,
        rejections: &[Rejection],
        mut detail: Detail,
    ) -> usize {
        let mut codes: Vec<_> = rejections.iter().map(|it| it.code.to_string()).collect();
        codes.dedup();
        let mut verdict = Verdict::Allowed;
        if !rejections.is_empty() {
            let whys: IndexSet<_> = rejections.iter().map(|it| it.why.as_str()).collect();
            detail.why = Some(whys.into_iter().take(8).collect::<Vec<_>>().join(" "));
            verdict = Verdict::Rejected;
        }
        self.tally.attempts += 1;
        let step = Step { tool: tool.to_owned(), verdict, codes, detail: Detail::default() };
        self.steps.push((step, detail));
        self.steps.len() - 1
    }

    pub(crate) fn check_attempts(&self, contract: &Contract) -> Checked {
        if self.tally.attempts < contract.limits.attempts {
            return Ok(());
        }
        let why = "Every attempt for this message is spent. Make no further call.";
        Err(Rejection::new(Code::AttemptLimit, why))
    }
}

impl Proposal {
    /// The proposals of one reply, in order.
    pub(crate) fn each_of(calls: Vec<Call>) -> impl Iterator<Item = Self> {
        let alone = calls.len() == 1;
        let calls = calls.into_iter().enumerate();
        calls.map(move |(position, call)| Self { position, alone, ..Self::new(call) })
    }

    /// The only call of its reply.
    pub(crate) fn new(mut call: Call) -> Self {
        // Arguments that are too deep to save are dropped, and then fail as not being an object.
        if depth(&call.arguments) > MAX_DEPTH {
            call.arguments = Value::Null;
        }
        let original = Original::Stale;
        Self {
            call,
            position: 0,
            alone: true,
            original,
            reread_error: None,
            shown: None,
            approval: None,
            endorsement: None,
        }
    }

    pub(crate) fn detail(&self, call: &Vetted) -> Detail {
        Detail {
            arguments: Some(self.call.arguments.clone()),
            findings: call.findings.clone(),
            clearance: call.clearance,
            untraced_values: call.untraced_values.clone(),
            ..Detail::default()
        }
    }
}

/// What the model is told about a rejected call.
pub(crate) fn rejection_words(codes: &[impl Serialize], why: &str) -> String {
    json!({ "rejected": codes, "why": why }).to_string()
}
