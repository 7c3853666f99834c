//! Takes one call of another application's model through its run.
//!
//! Between calls the run lies in the store, so every worker counts against the same limits. A
//! conversation with a reserved name gives it its lease, and holds the id of the present run.

use std::sync::Arc;

use jiff::Timestamp;
use remitrun_referee::{
    ActionStatus, Call, Confirmation, Consent, Contract, Effect, Left, Origin, Relay, Request, Run,
    Step, Told,
};
use remitrun_store::{Lease, RunStatus};
use serde_json::Value;
use uuid::Uuid;

use super::dialogue::Dialogue;
use super::job::{Job, State, scope_of};
use super::open::unfit_name;
use super::{Drive, Task, spans, unknown};
use crate::runtime::Inner;
use crate::{Error, Runtime};

/// How the names of these conversations begin. No request may use one.
pub(super) const RESERVED: &str = "remit-mcp";
/// What the log gives as the model, which is not known.
const MODEL: &str = "mcp/client";

/// A call that a client passes on.
#[derive(Clone, Debug)]
pub struct Relayed {
    /// Whose call it is. It has no message.
    pub request: Request,
    /// The client's name for the run. With none, the run is the caller's until its time is up.
    pub run: Option<String>,
    /// What the model proposes.
    pub call: Call,
}

/// What came of a relayed call.
#[derive(Clone, Debug)]
pub enum Handled {
    /// It ran or was rejected.
    Settled(Box<Settled>),
    /// It waits for a person.
    Waits(Confirmation),
    /// Its request cannot be stored, for this cause.
    Unfit(String),
}

/// A relayed call that is over.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settled {
    /// The run's id in the log.
    pub run: String,
    /// What the model is to be told.
    pub told: Told,
    /// The step that it became.
    pub step: Option<Step>,
    /// What the rules ask the host to do, after a done write.
    pub commands: Vec<Value>,
    /// What the run may still use.
    pub left: Left,
}

impl Drive {
    /// Handles a call, or with `answer` a person's answer to the confirmation that it waits for.
    pub fn relay<'a>(
        runtime: &'a Runtime,
        relayed: Relayed,
        answer: Option<(&'a str, Consent)>,
    ) -> Task<'a, Handled> {
        Box::pin(Self::take_call(runtime, relayed, answer))
    }

    async fn take_call(
        runtime: &Runtime,
        relayed: Relayed,
        answer: Option<(&str, Consent)>,
    ) -> Result<Handled, Error> {
        let (inner, Relayed { mut request, run: name, call }) = (&runtime.0, relayed);
        let Some(assistant) = inner.assistant(&request.assistant).await? else {
            return Ok(Handled::Unfit(format!("there is no assistant `{}`", request.assistant)));
        };
        let contract = Arc::clone(&assistant.contract);
        let (relay, conversation) = match name {
            Some(name) => (Relay::Request, format!("{RESERVED}:{name}")),
            // With the digest, so that an edit of the contract does not shut its callers out.
            None => (Relay::Caller, format!("{RESERVED}@{}", contract.digest)),
        };
        request.conversation = Some(conversation);
        if let Some(why) = unfit_name(&request) {
            return Ok(Handled::Unfit(why));
        }

        let (id, scope) = (Uuid::now_v7().simple().to_string(), scope_of(&request));
        let lease = inner.lease(&assistant, &scope, &id, request.conversation.as_deref()).await?;
        let mut present = inner.present(&request, &lease).await?;
        if relay == Relay::Caller && answer.is_none() {
            present.take_if(|job| job.state.run.is_time_up(&contract, Timestamp::now()));
        }
        let job = present
            .unwrap_or_else(|| inner.start_relayed(&contract, request.clone(), relay, lease));

        let mut drive = Self::new(runtime, assistant, job).driven_by(Some(&request.actor));
        let (run, seen) = (&mut drive.job.state.run, drive.announced);
        // What a run that was interrupted had to say is not about this call.
        run.take_feedback();
        if contract.tools.get(&call.tool).is_some_and(|tool| tool.effect == Effect::Write) {
            unknown::take_callers(inner.records.store(), &scope, run.memory_mut()).await?;
        }
        match answer {
            None => run.handle_call(&contract, request, call, Timestamp::now()),
            Some(answer) => {
                if !run.handle_answer(&contract, request, &call, answer, Timestamp::now()) {
                    drive.job.release().await;
                    return Err(Error::NotFound);
                }
            }
        }
        drive.advance(&|_| {}).await?;
        drive.rest(seen).await
    }

    /// Logs the run as it stands, and lets go of it until its next call.
    async fn rest(mut self, seen: usize) -> Result<Handled, Error> {
        let (run, contract) = self.run();
        let waits = run.set_aside();
        let (told, left) = (run.take_feedback().results.pop(), run.left(contract));
        let steps: Vec<_> = run.steps_from(seen).collect();
        let wrote = steps.first().and_then(|step| contract.tools.get(&step.tool));
        let wrote = wrote.is_some_and(|tool| tool.effect == Effect::Write);

        let mut result = self.job.finish(true, true).await?;
        // The earlier steps have been counted by their own calls.
        result.steps = steps;
        spans::ended(&self.span, &result);
        match (waits, told) {
            (Some(confirmation), _) => Ok(Handled::Waits(confirmation)),
            (None, Some(told)) => {
                let action = result.actions.into_iter().rfind(|it| it.status == ActionStatus::Done);
                let action = action.filter(|_| wrote && !told.is_error);
                let commands = action.map(|action| action.commands).unwrap_or_default();
                let (run, step) = (result.run, result.steps.pop());
                Ok(Handled::Settled(Box::new(Settled { run, told, step, commands, left })))
            }
            (None, None) => Err(Error::Unreadable(result.run, "a call has no result".to_owned())),
        }
    }
}

impl Inner {
    /// The run that the request's last call belonged to, while it is kept.
    async fn present(&self, request: &Request, lease: &Lease) -> Result<Option<Job>, Error> {
        let (store, name) = (self.records.store(), request.conversation.as_deref());
        let conversation = store.conversation(&scope_of(request), name.unwrap_or_default()).await?;
        let Some(id) = conversation.state else { return Ok(None) };
        let Some(saved) = store.run(&id).await?.filter(|saved| saved.state.is_some()) else {
            return Ok(None);
        };
        let mut job = Job::load(self.records.clone(), &saved, lease.for_run(&id)).await?;
        if saved.status == RunStatus::Running {
            job.resume();
        }
        Ok(Some(job))
    }

    fn start_relayed(
        &self,
        contract: &Contract,
        request: Request,
        relay: Relay,
        lease: Lease,
    ) -> Job {
        let (started, secret) = (Timestamp::now(), Uuid::new_v4().simple().to_string());
        let (run, model) = (lease.run().to_owned(), MODEL.to_owned());
        let origin = Origin { run, secret, model, stub: None };
        let run = Run::start_relayed(contract, request, origin, relay, started);
        let state = State::new(run, Dialogue::default(), started, String::new());
        Job::new(self.records.clone(), state, Some(lease))
    }
}
