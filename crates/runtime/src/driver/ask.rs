//! Gets the next reply, from a live model or from a script.

use std::sync::Arc;

use jiff::Timestamp;
use remitrun_models::{Arguments, ErrorKind, LiveModel, Message, ModelError, Prompt, Reply, Stub};
use remitrun_referee::{self as referee, Code, Run};

use super::small_model::LastTurn;
use super::{Drive, Event, Watcher};
use crate::{Error, Models};

impl Drive {
    /// Hands the referee a reply, or ends the run for want of one.
    pub(super) async fn ask(&mut self, watcher: &Watcher<'_>) -> Result<(), Error> {
        let state = &mut self.job.state;
        state.dialogue.take(state.run.take_feedback());
        let (runtime, assistant) = (self.runtime.clone(), self.assistant.clone());
        let reply = match (&runtime.0.models, &assistant.live) {
            (Models::Stub(stub), _) => self.ask_script(stub).await?,
            (Models::Live, Some(model)) => self.ask_live(model).await?,
            (Models::Live, None) => {
                return Err(Error::SetUp("this runtime has no live model".to_owned()));
            }
        };
        if let Some(reply) = reply {
            watcher(Event::Reply(&reply));
            self.propose(reply);
        }
        Ok(())
    }

    /// Hands the referee a reply, after [`super::Halt::Ask`].
    pub fn propose(&mut self, reply: Reply) {
        self.job.state.run.handle_reply(&self.assistant.contract, proposal(&reply));
        self.job.state.dialogue.messages.push(Message::Assistant(reply));
    }

    async fn ask_live(&mut self, model: &LiveModel) -> Result<Option<Reply>, Error> {
        let assistant = Arc::clone(&self.assistant);
        let (contract, state) = (&assistant.contract, &self.job.state);
        let last_turn = assistant
            .is_small
            .then(|| LastTurn::due(contract, &state.run, &state.dialogue))
            .flatten();
        let output_tokens = contract.limits.output_tokens.into();
        let mut prompt = Prompt::new(
            &state.dialogue.system,
            &assistant.tools,
            &state.dialogue.messages,
            output_tokens,
        );
        prompt.one_call = assistant.is_small;
        prompt.must_call = contract.answer.is_some();
        if let Some(last) = &last_turn {
            (prompt.system, prompt.messages) = (&last.system, &last.messages);
            prompt.format = Some(&last.schema);
        }
        prompt.assistant = Some(&contract.name);
        let prepared = model.prepare(&prompt);
        let worst_case = prepared.worst_case();
        let worst_cost =
            assistant.prices.as_ref().map(|prices| prices.worst_cost(&worst_case, state.run.now()));

        let mut attempt = 0;
        loop {
            attempt += 1;
            let Some(hold) = self.reserve(&worst_case, worst_cost).await? else { return Ok(None) };
            let time_left = self.job.state.run.time_left(contract, Timestamp::now());
            let sent = model.send(&prepared, time_left).await;
            self.settle(hold, &sent).await?;
            let error = match (sent, &last_turn) {
                (Ok(reply), Some(last)) => return Ok(Some(last.as_call(reply))),
                (Ok(reply), None) => return Ok(Some(reply)),
                (Err(error), _) => error,
            };
            let time_left = self.job.state.run.time_left(contract, Timestamp::now());
            match error.retry_after(attempt).filter(|wait| *wait < time_left) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Ok(self.give_up(&error)),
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
            let cost =
                assistant.prices.as_ref().map(|prices| prices.cost(&usage, self.job.run().now()));
            let Some(hold) = self.reserve(&usage, cost).await? else { return Ok(None) };
            if let Some(delay) = turn.delay {
                let time_left = self.job.state.run.time_left(contract, Timestamp::now());
                tokio::time::sleep(delay.min(time_left)).await;
                if delay >= time_left {
                    self.settle_usage(hold, None).await?;
                    self.job.state.run.stop(Code::TimeLimit);
                    return Ok(None);
                }
            }
            let sent = turn.reply(index);
            self.job.state.turn += 1;
            self.settle(hold, &sent).await?;
            match sent {
                Ok(reply) => return Ok(Some(reply)),
                Err(error)
                    if error.retry_after(attempt).is_some() && index + 1 < script.turns.len() => {}
                Err(error) => return Ok(self.give_up(&error)),
            }
        }
    }

    fn give_up(&mut self, error: &ModelError) -> Option<Reply> {
        match error.kind {
            ErrorKind::Timeout => self.job.state.run.stop(Code::TimeLimit),
            _ => self.job.state.run.fail(Code::ProviderError, &error.to_string()),
        }
        None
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
    let calls = reply.calls.iter().map(|call| referee::Call {
        id: call.id.clone(),
        tool: call.name.clone(),
        arguments: match &call.arguments {
            Arguments::Json(arguments) => arguments.clone(),
            Arguments::Malformed(text) => text.as_str().into(),
        },
    });
    referee::Reply::Calls(calls.collect())
}
