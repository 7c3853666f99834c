//! Gets the next reply, from a live model or from a script.

use std::sync::Arc;

use jiff::Timestamp;
use remitrun_models::{
    Arguments, ErrorKind, LiveModel, Message, ModelError, Prepared, Reply, Stub,
};
use remitrun_referee::{self as referee, Code, Run};

use super::job::Setback;
use super::{Drive, Event, Watcher, stream};
use crate::{Error, Models};

/// How often a provider may pause one reply before the run gives up on it.
const MOST_PAUSES: u32 = 5;

impl Drive {
    /// Hands the referee a reply, or ends the run for want of one.
    pub(super) async fn ask(&mut self, watcher: &Watcher<'_>) -> Result<(), Error> {
        let state = &mut self.job.state;
        state.dialogue.take(state.run.take_feedback());
        let runtime = self.runtime.clone();
        let reply = match &runtime.0.models {
            Models::Stub(stub) => self.ask_script(stub).await?,
            Models::Live => self.ask_live(watcher).await?,
        };
        if let Some(reply) = reply {
            let model = Arc::clone(self.model());
            self.job.state.run.set_model(&model.name);
            watcher(Event::Reply(&reply));
            self.propose_and_release(reply, watcher);
        }
        Ok(())
    }

    /// Hands the referee a reply, after [`super::Halt::Ask`].
    pub fn propose(&mut self, reply: Reply) {
        self.job.state.run.handle_reply(&self.assistant.contract, proposal(&reply));
        self.job.state.dialogue.push(Message::Assistant(reply));
    }

    /// Each round writes the request anew, since the model or the history has changed.
    async fn ask_live(&mut self, watcher: &Watcher<'_>) -> Result<Option<Reply>, Error> {
        let mut pauses = 0;
        while !self.job.run().has_ended() {
            let model = Arc::clone(self.model());
            let Some(live) = &model.live else {
                return Err(Error::SetUp("this runtime has no live model".to_owned()));
            };
            let question = self.question(live);
            if self.is_past_stated_window(&question) {
                self.end_as_too_long("its size is past the provider's `context_window`");
                break;
            }
            let Some(sent) = self.send(live, &question.prepared, watcher).await? else { break };
            match sent {
                Ok(reply) if reply.filled_window() => {
                    if !self.learn_from_refusal(live, &question) {
                        self.end_as_too_long("no room is left for the reply");
                    }
                }
                Ok(reply) if reply.is_paused() && pauses < MOST_PAUSES => {
                    pauses += 1;
                    if reply.has_content() {
                        self.job.state.dialogue.push(Message::Assistant(reply));
                    }
                }
                Ok(reply) if reply.is_paused() => {
                    let why = "the provider keeps pausing its reply, and does not finish it";
                    self.job.state.run.fail(Code::ProviderError, why);
                    self.note_setback(Setback::Passing);
                }
                Ok(reply) => {
                    self.learn_from_usage(&question, &reply.usage.unwrap_or_default());
                    return Ok(Some(match &question.last_turn {
                        Some(last) => last.as_call(reply),
                        None => reply,
                    }));
                }
                Err(error) => {
                    let goes_on = match error.kind {
                        ErrorKind::TooLong => self.learn_from_refusal(live, &question),
                        _ => self.fall_back(&error),
                    };
                    if !goes_on {
                        self.give_up(&error);
                    }
                }
            }
        }
        Ok(None)
    }

    /// Sends one request, as often as is worth while. None if a cap has stopped the run.
    async fn send(
        &mut self,
        live: &LiveModel,
        prepared: &Prepared,
        watcher: &Watcher<'_>,
    ) -> Result<Option<Result<Reply, ModelError>>, Error> {
        let worst_case = prepared.worst_case();
        let worst_cost = self.model().worst_cost(&worst_case, self.job.run().now());
        let mut attempt = 0;
        loop {
            attempt += 1;
            let Some(hold) = self.reserve(&worst_case, worst_cost).await? else { return Ok(None) };
            let time_left = self.time_for_request();
            let (run, contract) = (self.job.run(), &self.assistant.contract);
            let mut listener = |words: &str| {
                let released = self.sentences.as_mut().map(|it| it.push(run, contract, words));
                stream::tell(watcher, released.unwrap_or_default());
            };
            let sent = live.send_heard(prepared, time_left, &mut listener).await;
            if sent.as_ref().map_or(true, |reply| reply.filled_window() || reply.is_paused()) {
                self.close_sentences(watcher);
            }
            self.settle(hold, &sent);
            match sent.as_ref().err().and_then(|error| self.wait_to_retry(error, attempt)) {
                Some(wait) if wait < self.time_for_request() => tokio::time::sleep(wait).await,
                _ => return Ok(Some(sent)),
            }
        }
    }

    async fn ask_script(&mut self, stub: &Stub) -> Result<Option<Reply>, Error> {
        let assistant = Arc::clone(&self.assistant);
        let (contract, state) = (&assistant.contract, &mut self.job.state);
        let Some(script) = state.dialogue.script(stub, &contract.name) else {
            let nearest = stub.nearest(Some(&contract.name), &state.dialogue.message);
            let hint = nearest
                .map(|script| format!("; the nearest is `{}`", script.message))
                .unwrap_or_default();
            state.run.fail(
                Code::NoScript,
                &format!("the stub `{}` has no script for this message{hint}", stub.id()),
            );
            return Ok(None);
        };
        let mut attempt = 0;
        loop {
            attempt += 1;
            let index = self.job.state.turn;
            let Some(turn) = script.turns.get(index) else {
                let why = exhausted(stub, index, self.job.run());
                self.job.state.run.fail(Code::ScriptExhausted, &why);
                return Ok(None);
            };
            let usage = turn.usage.unwrap_or_default();
            let cost = self.model().cost(&usage, self.job.run().now());
            let Some(hold) = self.reserve(&usage, cost).await? else { return Ok(None) };
            if let Some(delay) = turn.delay {
                let time_left = self.job.state.run.time_left(contract, Timestamp::now());
                tokio::time::sleep(delay.min(time_left)).await;
                if delay >= time_left {
                    self.settle_usage(hold, None);
                    self.job.state.run.stop(Code::TimeLimit);
                    self.note_setback(Setback::Passing);
                    return Ok(None);
                }
            }
            let sent = turn.reply(index);
            self.job.state.turn += 1;
            self.settle(hold, &sent);
            let error = match sent {
                Ok(reply) => return Ok(Some(reply)),
                Err(error) => error,
            };
            let has_next = index + 1 < script.turns.len();
            if has_next && self.wait_to_retry(&error, attempt).is_some() {
                continue;
            }
            if !(has_next && self.fall_back(&error)) {
                self.give_up(&error);
                return Ok(None);
            }
            attempt = 0;
        }
    }
}

/// A script mostly runs out after a rejection that its author did not expect, so that comes first.
fn exhausted(stub: &Stub, turns: usize, run: &Run) -> String {
    let mut steps = (1..).zip(run.steps());
    let cause = steps.find_map(|(number, step)| {
        Some(format!("step {number} was rejected as `{}`; ", step.codes.first()?))
    });
    format!(
        "{}the script in `{}` has no turn {}, and the run has not ended",
        cause.unwrap_or_default(),
        stub.id(),
        turns + 1
    )
}

/// A reply in the referee's terms.
fn proposal(reply: &Reply) -> referee::Reply {
    if reply.cut_off {
        return referee::Reply::CutOff;
    }
    if reply.refusal.is_some() {
        return referee::Reply::Refusal;
    }
    if reply.calls.is_empty() {
        return referee::Reply::Text(reply.text.clone());
    }
    referee::Reply::Calls(reply.calls.iter().map(proposed).collect())
}

/// A call in the referee's terms.
pub(crate) fn proposed(call: &remitrun_models::Call) -> referee::Call {
    referee::Call {
        id: call.id.clone(),
        tool: call.name.clone(),
        arguments: match &call.arguments {
            Arguments::Json(arguments) => arguments.clone(),
            Arguments::Malformed(text) => text.as_str().into(),
        },
    }
}
