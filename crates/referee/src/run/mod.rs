//! One run, as a state machine.

mod approve;
mod budget;
mod calls;
mod confirm;
mod events;
mod quotas;
mod relay;
mod report;
mod stream;
pub mod transcript;

use std::collections::VecDeque;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Value, json};

pub use budget::Charge;
pub use confirm::{Answered, Unanswered};
pub use events::{Call, Fate, Feedback, Next, Origin, Permit, Read, Reply, Told};
pub use relay::Relay;
pub use stream::{Release, Sentences};

use crate::compose::Voice;
use crate::facts::{Ending, Facts, Proposal, Rejected, Setting, Ticket, rejection_words};
use crate::vet::{Checked, Rejection, check_closed_set, check_input, missing_input, outside_name};
use crate::{Code, Confirmation, Contract, Detail, Memory, Outcome, Request, compose};

const CUT_OFF: &str =
    "Your reply was cut off at its token limit, and none of it was used. Be much briefer.";

/// One request on its way to a result.
///
/// A run does nothing by itself. Its driver calls [`Run::start`], then [`Run::poll`] in a loop, and
/// does what each [`Next`] says before it polls again:
///
/// - `Ask`: add [`Run::take_feedback`] to the model's history. Call [`Run::reserve`] with the most
///   that the request can cost, and poll again if that is refused. Otherwise ask the model, then give
///   the cost to [`Run::handle_charge`] and the reply to [`Run::handle_reply`].
/// - `Read`: make the calls, within [`Run::time_left`], and give their fates to [`Run::handle_reads`].
/// - `Write`: save the run first, then send the write once, and give its fate to [`Run::handle_write`].
///   A run that is polled or resumed before that takes the write as unknown, and never sends it again.
///   If a quota has no room for its [`Permit::portions`], call [`Run::handle_spent_quota`] instead.
/// - `Paused`: save the run and show [`Run::result`]. The person's answer goes to
///   [`Run::handle_confirmation`]. If they send a new message instead, call [`Run::abandon`].
/// - `Ended`: show [`Run::result`]. The conversation's next run starts from [`Run::memory`].
///
/// Each method takes the contract that the run started with. A run can be saved as JSON between any
/// two calls, and goes on with [`Run::resume`]. [`Run::fail`] and [`Run::stop`] end it at any time.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Run {
    #[serde(flatten, skip_deserializing)]
    facts: Facts,
    /// The digest and version of the contract that it started with.
    contract: String,
    version: u32,
    budget: budget::Budget,
    phase: Phase,
    /// The calls of the last reply that are not steps yet.
    queue: VecDeque<Proposal>,
    feedback: Feedback,
    pauses: u32,
    /// What the person is asked at the latest pause.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    question: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    waiting: Vec<relay::Waiting>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    answers: Vec<Answered>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    Working,
    Reading(Vec<Ticket>),
    /// The source that the first call in the queue alters is being read again.
    Rereading {
        source: String,
        read: crate::memory::Sent,
    },
    Writing(Box<Ticket>),
    Paused {
        confirmation: Confirmation,
        since: Timestamp,
    },
    Ended(Ending),
}

impl Serialize for Run {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

// The members of the facts stand beside the run's own. Serde's own way of reading that cannot hold
// a number of more than 64 bits, so each part is read from the whole.
impl<'de> Deserialize<'de> for Run {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let saved = Value::deserialize(deserializer)?;
        let facts = Facts::deserialize(&saved).map_err(de::Error::custom)?;
        Ok(Self { facts, ..Self::deserialize(&saved).map_err(de::Error::custom)? })
    }
}

impl Run {
    /// Starts a run. `memory` is what its conversation has established, and `clock` is the real time.
    pub fn start(
        contract: &Contract,
        mut request: Request,
        origin: Origin,
        memory: Memory,
        clock: Timestamp,
    ) -> Self {
        let checked = check_input(contract, &mut request.input);
        let voice = Voice::new(contract, request.locale.as_deref());
        let mut run = Self {
            facts: Facts::new(Setting::Live, request, origin, memory, clock),
            contract: contract.digest.clone(),
            version: contract.version,
            budget: budget::Budget::new(clock),
            phase: Phase::Working,
            queue: VecDeque::new(),
            feedback: Feedback::default(),
            pauses: 0,
            question: String::new(),
            waiting: Vec::new(),
            answers: Vec::new(),
        };
        run.facts.voice = voice;
        match checked {
            Ok(()) => {}
            Err(Rejection { code: code @ Code::MissingInput, .. }) => {
                let (voice, input) = (&run.facts.voice, &run.facts.request.input);
                let names = missing_input(contract, input).map(|name| voice.title(name));
                let question =
                    voice.say("missing_input", &[("names", &voice.list(names.collect()))]);
                run.end_with(Outcome::Clarified, Some(code), &question);
            }
            Err(Rejection { code, why, .. }) => {
                // The message of a bad request does not become part of the conversation.
                run.facts.memory.words.pop();
                run.facts.memory.hearsay.pop_if(|_| run.facts.request.is_hearsay);
                run.fail(code, &why);
            }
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
                Phase::Writing(_) => self.give_up_write(contract),
                Phase::Working => {
                    self.budget.tick(clock);
                    // A relayed call that came in time may finish.
                    let in_time =
                        if self.is_relayed() { Ok(()) } else { self.check_time(contract) };
                    if let Err(spent) = self.facts.check_attempts(contract).and(in_time) {
                        self.stop(spent.code);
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
                self.finish_without_call(Err(Rejection::new(Code::CutOff, CUT_OFF).into()), "");
            }
            Reply::Refusal => self.end(Outcome::Declined, Some(Code::ModelRefused), "declined"),
            Reply::Text(text) => {
                self.finish_without_call(self.facts.judge_text(contract, &text), &text);
            }
            Reply::Calls(calls) if calls.is_empty() => {
                self.handle_reply(contract, Reply::Text(String::new()));
            }
            Reply::Calls(calls) => self.enqueue(contract, calls),
        }
    }

    /// Makes a saved run ready to go on. The time while it lay saved does not count.
    pub fn resume(&mut self, contract: &Contract, clock: Timestamp) {
        self.budget.restart(clock);
        self.give_up_write(contract);
        if let Err(changed) = self.check_contract(contract) {
            self.stop(changed.code);
        }
    }

    /// Ends the run `failed`, for a cause outside the referee. `message` is for the operator.
    pub fn fail(&mut self, reason: Code, message: &str) {
        if self.has_ended() {
            return;
        }
        self.end(Outcome::Failed, Some(reason), compose::gave_up(reason.as_str()));
        if let Phase::Ended(ending) = &mut self.phase {
            ending.detail = Some(message.to_owned());
        }
    }

    /// Ends the run `stopped`, for a limit that the driver measures, such as the project's spend.
    pub fn stop(&mut self, reason: Code) {
        self.end(Outcome::Stopped, Some(reason), compose::gave_up(reason.as_str()));
    }

    /// What the model must be told about its last reply. Take it at [`Next::Ask`] and [`Next::Ended`].
    pub fn take_feedback(&mut self) -> Feedback {
        let mut feedback = std::mem::take(&mut self.feedback);
        feedback.results.sort_by_key(|told| told.position);
        feedback
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.facts.origin.run
    }

    /// The model that its provenance names.
    pub fn model(&self) -> &str {
        &self.facts.origin.model
    }

    /// Names the model that has replied, which after an outage is one of the contract's fallbacks.
    pub fn set_model(&mut self, model: &str) {
        model.clone_into(&mut self.facts.origin.model);
    }

    /// The request, without its message and its grants.
    pub fn request(&self) -> &Request {
        &self.facts.request
    }

    /// The time that dates evidence, rules and prices.
    pub fn now(&self) -> Timestamp {
        self.facts.now
    }

    /// Whether the run has an outcome that will not change.
    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended(_))
    }

    /// What the next run of the conversation starts from.
    pub fn memory(&self) -> &Memory {
        &self.facts.memory
    }

    /// For a driver that saves the memory apart from the run, or has learnt more of its unknown writes.
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.facts.memory
    }

    fn give_up_write(&mut self, contract: &Contract) {
        self.settle_write(contract, Fate::Unknown("the run was interrupted".to_owned()));
    }

    fn check_contract(&self, contract: &Contract) -> Checked {
        if self.contract == contract.digest {
            return Ok(());
        }
        Err(Rejection::new(Code::ContractChanged, "The contract has changed."))
    }

    fn enqueue(&mut self, contract: &Contract, calls: Vec<Call>) {
        for Call { tool, .. } in calls.iter().filter(|call| !call.finishes()) {
            if let Err(outside) = check_closed_set(contract, tool) {
                let code = outside.code;
                self.facts.add_step(&outside_name(contract, tool), &[outside], Detail::default());
                self.feedback.forget_reply = true;
                return self.refuse(code);
            }
        }
        self.queue.extend(Proposal::each_of(calls));
    }

    /// With no call to answer, the model is told in a note what became of its `words`.
    fn finish_without_call(&mut self, judged: Result<Ending, Rejected>, words: &str) {
        let Some(ending) = self.facts.conclude("answer", judged) else {
            self.feedback.note = self.facts.steps.last().and_then(|(_, detail)| detail.why.clone());
            return;
        };
        if ending.text != words {
            self.feedback.note = Some(format!("The user was shown this instead: {}", ending.text));
        }
        self.close(ending);
    }

    /// Tells the model why the latest step, which is this proposal's, was rejected.
    fn tell_rejection(&mut self, proposal: &Proposal) {
        let Some((step, Detail { why: Some(why), .. })) = self.facts.steps.last() else { return };
        self.feedback.results.push(Told::error(proposal, rejection_words(&step.codes, why)));
    }

    fn refuse(&mut self, reason: Code) {
        self.end(Outcome::Refused, Some(reason), "refused");
    }

    /// Ends the run with the sentence of Remit's that has this key, unless it has ended.
    fn end(&mut self, outcome: Outcome, reason: Option<Code>, sentence: &str) {
        self.end_with(outcome, reason, &self.facts.voice.say(sentence, &[]));
    }

    fn end_with(&mut self, outcome: Outcome, reason: Option<Code>, closing: &str) {
        if self.has_ended() {
            return;
        }
        self.reject_shown(reason);
        let ending = self.facts.in_own_words(outcome, reason, closing);
        self.feedback.note =
            Some(format!("That request ended, and the user was shown this: {}", ending.text));
        self.close(ending);
    }

    fn close(&mut self, ending: Ending) {
        // If the conversation goes on, the provider will want a result for every call.
        let mut unanswered: Vec<_> = self.queue.drain(..).collect();
        match std::mem::replace(&mut self.phase, Phase::Ended(ending)) {
            Phase::Reading(tickets) => unanswered.extend(tickets.into_iter().map(|it| it.proposal)),
            Phase::Writing(ticket) => unanswered.push(ticket.proposal),
            _ => {}
        }
        let failed = || json!({ "failed": "the run ended before this call had a result" });
        let told = unanswered.iter().map(|proposal| Told::error(proposal, failed().to_string()));
        self.feedback.results.extend(told);
    }
}
