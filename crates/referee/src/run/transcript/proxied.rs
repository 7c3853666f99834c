//! A conversation that passes through the proxy: its history is a transcript, and each new reply is
//! judged before the agent sees it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::replay::{Asked, Replay};
use super::{Entry, Judged, Transcript, TranscriptError, require_whole_input};
use crate::compose::{self, Voice};
use crate::facts::rejection_words;
use crate::run::budget::check_cost;
use crate::vet::{Approval, Rejection, Situation, Vetted};
use crate::{
    Authorize, Call, Code, Contract, Effect, Outcome, Release, Sentences, Tool, Usd, Verdict,
};

/// The history of one request, and the replies that have been judged since.
pub struct Proxied<'a> {
    replay: Replay<'a>,
    /// How many steps the history had.
    earlier: usize,
}

/// What the proxy must do with a reply.
#[derive(Debug)]
pub enum Decision {
    /// Give it to the agent, with these arguments for its calls.
    HandOver(Vec<Value>),
    /// Give the agent this question in its place, and keep the reply for the user's yes.
    Ask {
        /// Remit's words.
        question: String,
        /// What [`Proxied::confirm`] needs.
        shown: Shown,
        /// What the model is told of each call if the user says anything else.
        declined: Vec<String>,
    },
    /// Give the model these results for its calls, and ask it again.
    Answer(Vec<String>),
    /// Give the model this note, and ask it again.
    Tell(String),
    /// Give the agent these words of Remit's in its place.
    End(String),
}

/// The calls of a reply as a person was shown them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shown {
    calls: Vec<Option<Vetted>>,
    /// Set if they were shown after a yes, because their arguments had changed.
    again_at: Option<Timestamp>,
}

impl<'a> Proxied<'a> {
    /// Takes in the history. `clock` is the real time.
    pub fn new(
        contract: &'a Contract,
        mut transcript: Transcript,
        clock: Timestamp,
    ) -> Result<Self, TranscriptError> {
        require_whole_input(contract, &mut transcript.request)?;
        let voice = Voice::new(contract, transcript.request.locale.as_deref());
        let mut replay = Replay::of(contract, transcript, Asked::NextReply, clock);
        replay.facts.voice = voice;
        Ok(Self { earlier: replay.steps.len(), replay })
    }

    /// The steps of the replies that have been judged since the history.
    pub fn steps(&self) -> &[Judged] {
        &self.replay.steps[self.earlier..]
    }

    /// The same, for the driver to count against their quotas.
    pub fn steps_mut(&mut self) -> &mut [Judged] {
        &mut self.replay.steps[self.earlier..]
    }

    /// Decides anew on the latest reply, of `count` calls, after a quota has rejected one of them.
    pub fn decide_again(&mut self, count: usize) -> Decision {
        self.decide(self.replay.steps.len() - count, count)
    }

    /// Whether the provider may run this tool itself. Nobody sees such a call before it is made, so
    /// the contract must list the tool and ask nothing of its calls.
    pub fn may_host(&self, name: &str) -> bool {
        let Replay { contract, facts, .. } = &self.replay;
        contract.tools.get(name).is_some_and(|tool| {
            let is_write = tool.effect == Effect::Write;
            let is_free =
                !is_write || (tool.authorize == Authorize::Always && !facts.request.read_only);
            let has_checks = tool.gate.is_some()
                || !tool.quotas.is_empty()
                || tool.changes.is_some()
                || !(tool.grounded.is_empty() && tool.origin.is_empty())
                || !(tool.requires.is_empty() && tool.bind.is_empty());
            let has_role = Situation::new(contract, facts).check_roles(tool).is_ok();
            tool.enabled && is_free && !has_checks && has_role
        })
    }

    /// The limit that forbids another request to the model, if one does. `spent` is what the user's
    /// latest message has cost so far.
    pub fn spent_limit(&self, spent: Usd, worst_case: Option<Usd>) -> Option<Code> {
        let Replay { contract, facts, .. } = &self.replay;
        let checked = facts.check_attempts(contract).and(check_cost(contract, spent, worst_case));
        checked.err().map(|rejection| rejection.code)
    }

    /// What the user is told when a limit has ended their request.
    pub fn stopped(&self, reason: Code) -> String {
        self.closing(compose::gave_up(reason.as_str()))
    }

    /// Takes more of a streamed reply's text, and gives the sentences that have passed.
    pub fn release(&self, sentences: &mut Sentences, more: &str) -> Vec<Release> {
        let Replay { contract, facts, .. } = &self.replay;
        let may_show = contract.answer.is_none() || contract.takes_small_talk();
        sentences.take(more, may_show, |text| facts.judge_words(contract, text).is_ok())
    }

    /// Judges a whole reply.
    pub fn judge(&mut self, text: &str, calls: Vec<Call>) -> Decision {
        let first = self.replay.steps.len();
        let text = Some(text).filter(|text| !text.trim().is_empty()).map(str::to_owned);
        if calls.is_empty() {
            self.replay.take_all(text.map(|text| Entry::Text(0, text)).into_iter().collect());
            let why = self.replay.steps.get(first).and_then(|step| step.why.clone());
            return why.map_or(Decision::HandOver(Vec::new()), Decision::Tell);
        }
        let (count, calls) = (calls.len(), calls.into_iter().map(|call| (0, call)).collect());
        let aside = text.map(|text| Entry::Aside(0, text));
        self.replay.take_all(aside.into_iter().chain([Entry::Calls(calls)]).collect());
        self.decide(first, count)
    }

    /// Judges a reply again, after the user has said yes to its question.
    pub fn confirm(&mut self, shown: Shown, text: &str, calls: Vec<Call>) -> Decision {
        // If a rule computes a value from the clock, the user would otherwise be asked after every yes.
        let (clock, limit) = (self.replay.facts.now, self.replay.contract.limits.time);
        let is_recent = |at: &Timestamp| clock.duration_since(*at).unsigned_abs() < limit;
        self.replay.facts.now = shown.again_at.filter(is_recent).unwrap_or(clock);
        shown.calls.iter().flatten().for_each(|call| self.replay.facts.memory.vouch_for(call));
        let approval = |shown| Approval { shown, resolutions: Vec::new() };
        self.replay.approvals = shown.calls.into_iter().map(|call| call.map(approval)).collect();
        let mut decision = self.judge(text, calls);
        if let Decision::Ask { shown, .. } = &mut decision {
            shown.again_at = Some(self.replay.facts.now);
        }
        decision
    }

    /// Judges a reply with calls that hit its token limit. Its last call may be half written.
    pub fn judge_cut_off(&mut self) -> Decision {
        self.replay.reject_reply(Rejection::new(Code::CutOff, crate::run::CUT_OFF));
        Decision::Tell(crate::run::CUT_OFF.to_owned())
    }

    /// `first` is the step of the reply's first call. A rejected text has a step after those of the calls.
    fn decide(&mut self, first: usize, count: usize) -> Decision {
        let (calls, aside) = self.replay.steps[first..].split_at(count);
        let is_outside = |code: &String| code == Code::UnknownTool.as_str();
        let is_refused = calls.iter().any(|step| {
            step.codes.iter().any(is_outside)
                || self.replay.contract.other_tools.contains(&step.tool)
        });
        if is_refused {
            self.replay.withdraw_reply();
            return Decision::End(self.closing("refused"));
        }
        let other = aside.first().and_then(Judged::words).unwrap_or_else(|| {
            let why = "Another call of this reply was rejected, so none was made. Make this one again if you still need it.";
            rejection_words(&[Code::ReplyRefused], why)
        });
        let rejected = |step: &Judged| step.words().filter(|_| step.verdict == Verdict::Rejected);
        if !aside.is_empty() || calls.iter().any(|step| step.verdict == Verdict::Rejected) {
            let results = calls.iter().map(|it| rejected(it).unwrap_or(other.clone())).collect();
            self.replay.withdraw_reply();
            return Decision::Answer(results);
        }
        if calls.iter().all(|step| step.verdict == Verdict::Allowed) {
            let arguments = calls.iter().map(|step| step.arguments.clone().unwrap_or_default());
            return Decision::HandOver(arguments.collect());
        }
        let declined = calls.iter().map(|it| it.words().unwrap_or(other.clone())).collect();
        let situation = Situation::new(self.replay.contract, &self.replay.facts);
        let (mut shown, mut questions) = (Vec::new(), Vec::new());
        for (place, step) in calls.iter().enumerate() {
            let tool = self.replay.contract.tools.get(&step.tool);
            let call = self.replay.admitted(first + place).zip(tool);
            // A call that an earlier yes has covered stays covered, if it stays the same.
            shown.push(call.map(|(call, _)| call.clone()));
            let asked = call.filter(|_| step.verdict == Verdict::Awaiting);
            questions.extend(asked.map(|(call, tool)| compose::question(&situation, tool, call)));
        }
        let shown = Shown { calls: shown, again_at: None };
        Decision::Ask { question: questions.join("\n"), shown, declined }
    }

    fn closing(&self, sentence: &str) -> String {
        let facts = &self.replay.facts;
        facts.in_own_words(Outcome::Stopped, None, &facts.voice.say(sentence, &[])).text
    }
}

impl Contract {
    /// The tool that a model knows by this name. On the wire, a dot in a tool's name is `_`.
    pub fn tool_on_wire(&self, name: &str) -> Option<&Tool> {
        let is_meant = |tool: &&Tool| {
            tool.name.bytes().map(|it| if it == b'.' { b'_' } else { it }).eq(name.bytes())
        };
        self.tools.get(name).or_else(|| self.tools.values().find(is_meant))
    }

    /// Whether a message is nothing but a yes, in the language of this locale.
    pub fn is_yes(&self, message: &str, locale: Option<&str>) -> bool {
        Voice::new(self, locale).is_yes(message)
    }
}
