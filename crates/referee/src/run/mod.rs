//! One run, as a state machine.

mod budget;
mod calls;
mod confirm;
mod events;
mod finish;
mod relay;
mod report;
pub mod transcript;

use std::collections::VecDeque;

use jiff::Timestamp;
use remitrun_rules::Finding;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use budget::Charge;
pub use events::{Call, Feedback, Next, Origin, Permit, Read, Reply, Told, Written};
pub use relay::Relay;
pub(crate) use report::Attempted;

use crate::json::{MAX_DEPTH, clip, depth, listed};
use crate::vet::{Approval, Original, Rejection, Situation, Tally, Vetted};
use crate::{Claim, Confirmation, Contract, Detail, Memory, Outcome, Request, Step, Verdict, code};

/// One request on its way to a result.
///
/// Call [`Run::poll`], do what it says, hand back what happened, and poll again. Each method takes
/// the contract that the run started with. A run that was saved goes on with [`Run::resume`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    origin: Origin,
    request: Request,
    /// The digest and version of the contract that it started with.
    contract: String,
    version: u32,
    /// The time that dates evidence and rules.
    now: Timestamp,
    memory: Memory,
    budget: budget::Budget,
    tally: Tally,
    phase: Phase,
    /// The calls of the last reply that are not steps yet.
    queue: VecDeque<Proposal>,
    feedback: Feedback,
    steps: Vec<(Step, Detail)>,
    actions: Vec<Attempted>,
    /// Each call that ran, and each source that they gave.
    tools: Vec<String>,
    sources: indexmap::IndexSet<String>,
    /// How many records each result had.
    counts: Vec<usize>,
    last_read_was_empty: bool,
    /// The blocking findings of the last `evaluate_rules`, until a write is done.
    advice: Vec<Finding>,
    pauses: u32,
    /// Set where another application's model makes the calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    relay: Option<Relay>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    waiting: Vec<relay::Waiting>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    Working,
    Reading(Vec<Flight>),
    /// The source that the first call in the queue alters is being read again.
    Rereading {
        source: String,
        read: crate::memory::Sent,
    },
    Writing(Box<Flight>),
    Paused {
        confirmation: Confirmation,
        since: Timestamp,
    },
    Ended(Ending),
}

/// A call that waits for its turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Proposal {
    call: Call,
    /// Its place in the reply.
    position: usize,
    /// Whether the reply had no other call.
    alone: bool,
    original: Original,
    /// The call as the pending confirmation shows it.
    shown: Option<Vetted>,
    approval: Option<Approval>,
}

/// An allowed call whose result is not in yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Flight {
    proposal: Proposal,
    call: Vetted,
    step: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Ending {
    outcome: Outcome,
    reason: Option<String>,
    label: Option<String>,
    text: String,
    fields: Map<String, Value>,
    claims: Vec<Claim>,
}

impl Run {
    /// Starts a run. `memory` is what its conversation has established, and `clock` is the real time.
    pub fn start(
        contract: &Contract,
        mut request: Request,
        origin: Origin,
        mut memory: Memory,
        clock: Timestamp,
    ) -> Self {
        let fault = check_input(contract, &mut request.input).err();
        if fault.as_ref().is_none_or(|fault| fault.code != code::BAD_REQUEST) {
            memory.words.push(std::mem::take(&mut request.message));
        }
        let mut run = Self {
            origin,
            contract: contract.digest.clone(),
            version: contract.version,
            now: request.now.unwrap_or(clock),
            memory,
            budget: budget::Budget::new(clock),
            tally: Tally::new(std::mem::take(&mut request.grants)),
            request,
            phase: Phase::Working,
            queue: VecDeque::new(),
            feedback: Feedback::default(),
            steps: Vec::new(),
            actions: Vec::new(),
            tools: Vec::new(),
            sources: indexmap::IndexSet::new(),
            counts: Vec::new(),
            last_read_was_empty: false,
            advice: Vec::new(),
            pauses: 0,
            relay: None,
            waiting: Vec::new(),
        };
        if let Some(Rejection { code, why }) = fault {
            let outcome =
                if code == code::MISSING_INPUT { Outcome::Clarified } else { Outcome::Failed };
            run.end(outcome, Some(code), &why);
        }
        run
    }

    /// What must happen next. `clock` is the real time.
    pub fn poll(&mut self, contract: &Contract, clock: Timestamp) -> Next {
        loop {
            match &self.phase {
                Phase::Ended(_) => return Next::Ended,
                Phase::Paused { .. } => return Next::Paused,
                Phase::Reading(_) | Phase::Rereading { .. } => {
                    return Next::Read(self.pending_reads());
                }
                // The permit is out and no result came back, so a second one must not be issued.
                Phase::Writing(_) => self
                    .settle_write(contract, Written::Unknown("the run was interrupted".to_owned())),
                Phase::Working => {
                    self.budget.tick(clock);
                    // A relayed call that came in time may finish.
                    let late = self.check_time(contract).filter(|_| !self.is_relayed());
                    if let Some(reason) = self.check_attempts(contract, &self.tally).or(late) {
                        self.stop(reason);
                    } else if self.queue.is_empty() {
                        return Next::Ask;
                    } else if let Some(permit) = self.take_turn(contract, clock) {
                        return Next::Write(permit);
                    }
                }
            }
        }
    }

    /// Takes the model's reply, after [`Next::Ask`].
    pub fn handle_reply(&mut self, contract: &Contract, reply: Reply) {
        if !matches!(self.phase, Phase::Working) || !self.queue.is_empty() {
            return;
        }
        match reply {
            Reply::CutOff => {
                let why = "Your reply was cut off at its token limit, and none of it was used. Be much briefer.";
                self.reject_reply(Rejection::new(code::CUT_OFF, why));
            }
            Reply::Refusal => {
                self.end(Outcome::Declined, Some(code::MODEL_REFUSED), "I cannot help with that.")
            }
            Reply::Text(text) => self.finish_with_text(contract, text),
            Reply::Calls(calls) if calls.is_empty() => {
                self.finish_with_text(contract, String::new())
            }
            Reply::Calls(calls) => self.enqueue(contract, calls),
        }
    }

    /// Makes a saved run ready to go on. The time while it lay saved does not count.
    pub fn resume(&mut self, contract: &Contract, clock: Timestamp) {
        self.budget.restart(clock);
        if matches!(self.phase, Phase::Writing(_)) {
            self.settle_write(contract, Written::Unknown("the run was interrupted".to_owned()));
        }
        if check_contract(&self.contract, contract) {
            self.stop(code::CONTRACT_CHANGED);
        }
    }

    /// Ends the run `failed`, for a cause outside the referee.
    pub fn fail(&mut self, reason: &str, message: &str) {
        self.end(Outcome::Failed, Some(reason), message);
    }

    /// Ends the run `stopped`, for a limit that the driver measures, such as the project's spend.
    pub fn stop(&mut self, reason: &str) {
        self.end(Outcome::Stopped, Some(reason), crate::compose::stopped(reason));
    }

    /// What the model must be told about its last reply. Take it at [`Next::Ask`] and [`Next::Ended`].
    pub fn take_feedback(&mut self) -> Feedback {
        let mut feedback = std::mem::take(&mut self.feedback);
        feedback.results.sort_by_key(|told| told.position);
        feedback
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.origin.run
    }

    /// The model that its provenance names.
    pub fn model(&self) -> &str {
        &self.origin.model
    }

    /// The request, without its message and its grants.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The time that dates evidence, rules and prices.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Whether the run has an outcome that will not change.
    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended(_))
    }

    /// What the next run of the conversation starts from.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    fn situation<'a>(&'a self, contract: &'a Contract) -> Situation<'a> {
        let situation = Situation::new(contract, &self.request, &self.memory, self.now);
        Situation { asks_if_untraced: self.is_relayed(), ..situation }
    }

    fn enqueue(&mut self, contract: &Contract, calls: Vec<Call>) {
        if let Some((tool, reason)) = check_closed_set(contract, &calls) {
            self.push_step(&tool, Verdict::Rejected, vec![reason], Detail::default());
            self.feedback.forget_reply = true;
            return self.refuse(reason);
        }
        let alone = calls.len() == 1;
        let calls = calls.into_iter().enumerate();
        self.queue.extend(calls.map(|(position, call)| Proposal::new(call, position, alone)));
    }

    fn refuse(&mut self, reason: &str) {
        let closing = "I cannot do that: it needs a tool that I may not use.";
        self.end(Outcome::Refused, Some(reason), closing);
    }

    fn push_step(
        &mut self,
        tool: &str,
        verdict: Verdict,
        codes: Vec<&str>,
        detail: Detail,
    ) -> usize {
        self.tally.attempts += 1;
        let codes = codes.into_iter().map(str::to_owned).collect();
        self.steps.push((
            Step { tool: tool.to_owned(), verdict, codes, detail: Detail::default() },
            detail,
        ));
        self.steps.len() - 1
    }

    /// Rejects a reply that has no call to answer.
    fn reject_reply(&mut self, rejection: Rejection) {
        self.feedback.note = Some(rejection.why.clone());
        self.push_step(
            "answer",
            Verdict::Rejected,
            vec![rejection.code],
            Detail { why: Some(rejection.why), ..Detail::default() },
        );
    }

    fn tell(&mut self, proposal: &Proposal, content: String, is_error: bool) {
        let Proposal { call, position, .. } = proposal;
        self.feedback.results.push(Told {
            id: call.id.clone(),
            content,
            is_error,
            position: *position,
        });
    }
}

/// The first tool outside the closed set, and the reason that it refuses the run.
fn check_closed_set(contract: &Contract, calls: &[Call]) -> Option<(String, &'static str)> {
    let is_outside = |call: &&Call| !contract.tools.contains_key(&call.tool) && !call.finishes();
    Some(outside(contract, &calls.iter().find(is_outside)?.tool))
}

/// How a tool outside the closed set is recorded, and its code.
fn outside(contract: &Contract, name: &str) -> (String, &'static str) {
    // A tool that was not offered keeps its spelling on the wire, where a dot is `_`.
    match contract
        .other_tools
        .iter()
        .find(|other| *other == name || other.replace('.', "_") == name)
    {
        Some(other) => (other.clone(), code::NOT_PERMITTED),
        None => (clip(name, 64), code::UNKNOWN_TOOL),
    }
}

/// Whether the contract is another than the one that the run started with.
fn check_contract(digest: &str, contract: &Contract) -> bool {
    digest != contract.digest
}

fn check_input(contract: &Contract, input: &mut Map<String, Value>) -> Result<(), Rejection> {
    let bad = |why: String| Rejection::new(code::BAD_REQUEST, why);
    if input.values().any(|value| depth(value) > MAX_DEPTH) {
        input.clear();
        return Err(bad(format!("the input is more than {MAX_DEPTH} levels deep")));
    }
    input.retain(|_, value| !value.is_null());
    for (name, value) in input.iter() {
        let Some(field) = contract.input.get(name) else {
            let known = if contract.input.is_empty() {
                "it takes none".to_owned()
            } else {
                format!("it takes {}", listed(contract.input.keys()))
            };
            return Err(bad(format!(
                "`{}` has no input `{}`: {known}",
                contract.name,
                clip(name, 100)
            )));
        };
        field.schema.check(value).map_err(|why| bad(format!("in the input `{name}`, {why}")))?;
    }
    let missing =
        contract.input.iter().filter(|(name, field)| !field.optional && !input.contains_key(*name));
    match missing.map(|(name, _)| name.replace('_', " ")).collect::<Vec<_>>() {
        missing if missing.is_empty() => Ok(()),
        missing => Err(Rejection::new(
            code::MISSING_INPUT,
            format!("To help with that, I need to know: {}.", missing.join(", ")),
        )),
    }
}
