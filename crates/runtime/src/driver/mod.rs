//! Does what the referee says. It holds no check of its own.

mod answered_write;
mod aside;
mod ask;
mod dialogue;
mod failure;
mod history;
mod job;
mod kept;
mod ledger;
mod log_entry;
mod open;
mod relay;
mod shown;
mod small_model;
mod spans;
mod stream;
mod transcript;
mod typed_yes;
mod unknown;
mod window;

use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use jiff::Timestamp;
use remitrun_referee::{
    ActionStatus, Actor, Contract, Fate, Next, Permit, Read, Run, RunResult, Step, code,
};
use remitrun_store::WriteStatus;
use remitrun_tools::{Call, Failure, Outgoing, Rows};
use serde_json::{Map, Value, json};
use tracing::Span;

pub(crate) use self::ask::proposed;
pub(crate) use self::ledger::{await_settlement, tokens};
pub(crate) use job::{Job, read_json};
pub(crate) use kept::read_details;
pub use relay::{Handled, Relayed, Settled};
pub use shown::Chat;

use crate::assistant::{Assistant, Model};
use crate::back_ends::Unanswered;
use crate::{Error, Runtime, quotas};

/// Is told of a run's progress.
pub type Watcher<'a> = dyn Fn(Event<'_>) + Send + Sync + 'a;

/// Work that is compiled here, once. The body of an `async fn` is compiled again wherever it is
/// awaited, which for a whole run costs minutes of build time and megabytes of memory.
pub(crate) type Task<'a, T> = BoxFuture<'a, Result<T, Error>>;

/// Something that happened in a run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A proposal of the model has been judged and, if allowed, has run.
    Step(&'a Step),
    /// A tool has started, perhaps to repeat a read before a write.
    Call {
        /// Its name in the project.
        tool: &'a str,
    },
    /// A sentence of the model's reply has passed its checks.
    #[doc(hidden)]
    Text(&'a str),
    /// The reply does not stand, so each [`Event::Text`] of it is withdrawn.
    #[doc(hidden)]
    Retract,
    /// The model has replied.
    #[doc(hidden)]
    Reply(&'a remitrun_models::Reply),
    /// A back end has been called, perhaps to repeat a read before a write.
    #[doc(hidden)]
    Called { tool: &'a str, arguments: &'a Value, result: Result<&'a Value, &'a str> },
    /// In a sandbox, an `http` tool would have sent this.
    #[doc(hidden)]
    Request { tool: &'a str, request: &'a Outgoing },
    /// A `query` has given these rows, before any cut.
    #[doc(hidden)]
    Rows(&'a Rows),
}

/// Why a run cannot advance by itself. Exhaustive, so that no driver passes over a new cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// It needs a reply.
    Ask,
    /// It needs a confirmation.
    Paused,
    /// It is over.
    Ended,
}

/// A run in the hands of this worker.
///
/// [`Drive::complete`] takes replies from the runtime's model. A driver with replies of its own
/// calls [`Drive::advance`], hands them to [`Drive::run`], and ends with [`Drive::save`].
pub struct Drive {
    runtime: Runtime,
    assistant: Arc<Assistant>,
    job: Job,
    /// How many steps the watcher has been told of.
    announced: usize,
    /// How many models this worker has found to be down. It stays with the one that it falls back to.
    fallbacks_taken: usize,
    /// The reply that is being written, if the watcher wants it a sentence at a time.
    sentences: Option<remitrun_referee::Sentences>,
    /// Whether this worker has sent a write.
    has_sent: bool,
    /// Whether the run was resumed by its key, for another request than the one that started it.
    request_differs: bool,
    /// The bearer token of the run's own actor, if that actor is who drives the run now.
    token: Option<Arc<str>>,
    span: Span,
}

impl Drive {
    fn new(runtime: &Runtime, assistant: Arc<Assistant>, job: Job) -> Self {
        let announced = job.run().steps().len();
        let assistant = match job.run().model() {
            model if assistant.model.live.is_none() && model != assistant.model.name => {
                Arc::new(assistant.scripted_as(runtime.project(), model))
            }
            _ => assistant,
        };
        let span = spans::run(&assistant.contract, &assistant.model.name, job.run());
        let actor = &job.run().request().actor;
        Self {
            token: actor.token_as(actor),
            runtime: runtime.clone(),
            assistant,
            job,
            announced,
            fallbacks_taken: 0,
            sentences: None,
            has_sent: false,
            request_differs: false,
            span,
        }
    }

    /// Says who has taken a saved run up. Their token serves only if the run is theirs.
    fn driven_by(self, driver: Option<&Actor>) -> Self {
        let token = driver.and_then(|driver| driver.token_as(&self.job.run().request().actor));
        Self { token, ..self }
    }

    /// The model that is asked next.
    fn model(&self) -> &Arc<Model> {
        let mut taken = self.assistant.fallbacks.iter().take(self.fallbacks_taken);
        taken.next_back().unwrap_or(&self.assistant.model)
    }

    /// The referee's side of the run, and the contract that its methods take.
    pub fn run(&mut self) -> (&mut Run, &Contract) {
        (&mut self.job.state.run, &self.assistant.contract)
    }

    /// Goes on under a variant of the contract, to try it out. No live model can be asked after this.
    pub fn vary(&mut self, contract: Contract) {
        self.assistant = Arc::new(self.assistant.under(contract));
    }

    /// Goes on until the run ends or pauses, and saves it.
    pub fn complete<'a>(self, watcher: &'a Watcher<'_>) -> Task<'a, RunResult> {
        Box::pin(self.drive_and_save(watcher))
    }

    async fn drive_and_save(mut self, watcher: &Watcher<'_>) -> Result<RunResult, Error> {
        let driven = self.drive(watcher).await;
        // An error reads as if nothing had happened, and with no key a second try would write again.
        let run = self.job.run();
        let so_far = (self.has_sent && run.request().key.is_none()).then(|| Box::new(run.result()));
        let saved = match driven {
            Ok(()) => self.save().await,
            // A store that is away would make the caller wait as long again for the settlement.
            Err(error @ Error::Store(remitrun_store::Error::Unavailable { .. })) => Err(error),
            Err(error) => {
                self.job.await_settlement().await;
                Err(error)
            }
        };
        match (saved, so_far) {
            (Err(error @ Error::Store(_)), Some(so_far)) => Ok(unsaved(*so_far, &error)),
            (saved, _) => saved,
        }
    }

    async fn drive(&mut self, watcher: &Watcher<'_>) -> Result<(), Error> {
        while self.advance(watcher).await? == Halt::Ask {
            self.ask(watcher).await?;
        }
        Ok(())
    }

    /// Makes the calls that the referee allows, until it needs something else.
    pub fn advance<'a>(&'a mut self, watcher: &'a Watcher<'_>) -> Task<'a, Halt> {
        Box::pin(self.make_calls(watcher))
    }

    async fn make_calls(&mut self, watcher: &Watcher<'_>) -> Result<Halt, Error> {
        loop {
            let (run, contract) = self.run();
            let halt = match run.poll(contract, Timestamp::now()) {
                Next::Read(reads) => {
                    self.read(&reads, watcher).await;
                    None
                }
                Next::Write(permit) => {
                    // Boxed, so that the many runs that only read stay small.
                    Box::pin(self.write(permit, watcher)).await?;
                    None
                }
                Next::Ask => Some(Halt::Ask),
                Next::Paused => Box::pin(self.pause_if_worth_it()).await?,
                Next::Ended => Some(Halt::Ended),
            };
            for step in self.job.run().steps_from(self.announced) {
                self.announced += 1;
                watcher(Event::Step(&step));
            }
            if let Some(halt) = halt {
                return Ok(halt);
            }
        }
    }

    /// Nobody is asked about a write for which a quota has no room.
    async fn pause_if_worth_it(&mut self) -> Result<Option<Halt>, Error> {
        let portions = self.job.run().paused_portions().to_vec();
        if portions.is_empty() {
            return Ok(Some(Halt::Paused));
        }
        let spent = self.job.records.store().quota_without_room(&quotas::parts(&portions)).await?;
        let Some(portion) = spent.and_then(|index| portions.get(index)) else {
            return Ok(Some(Halt::Paused));
        };
        self.job.state.run.skip_pause(portion);
        Ok(None)
    }

    /// Logs a run that has ended or paused, keeps what is needed again, and lets go of it.
    pub fn save(self) -> Task<'static, RunResult> {
        Box::pin(async move {
            let mut result = self.job.finish(self.runtime.0.options.keep_results, true).await?;
            result.request_differs = self.request_differs;
            spans::ended(&self.span, &result);
            Ok(result)
        })
    }

    async fn read(&mut self, reads: &[Read], watcher: &Watcher<'_>) {
        let (run, contract) = (&mut self.job.state.run, &*self.assistant.contract);
        let (time_left, now) = (run.time_left(contract, Timestamp::now()), run.now());
        let back_ends = &self.runtime.0.back_ends;
        let (nothing, actor) = (Map::new(), json!(run.request().actor));
        let calls = reads.iter().map(|read| {
            watcher(Event::Call { tool: &read.tool });
            let call = Call::read(read.arguments.as_object().unwrap_or(&nothing), time_left);
            let call = call.by(&actor, self.token.as_deref());
            let call = back_ends.call(contract, &read.tool, call, now, watcher);
            spans::tool(&self.span, &read.tool, call)
        });
        let mut unanswered = None;
        let mut results = Vec::new();
        for (read, answer) in reads.iter().zip(join_all(calls).await) {
            let result =
                settle(answer, &mut unanswered).map_err(|failure| failure.text().to_owned());
            watcher(Event::Called {
                tool: &read.tool,
                arguments: &read.arguments,
                result: result.as_ref().map_err(String::as_str),
            });
            results.push(result.map_or_else(Fate::Failed, Fate::Done));
        }
        run.handle_reads(contract, results);
        if let Some(Unanswered { reason, message }) = unanswered {
            run.fail(reason, &message);
        }
    }

    async fn write(&mut self, permit: Permit, watcher: &Watcher<'_>) -> Result<(), Error> {
        if let Err(error) = self.job.journal(&permit).await {
            let (run, contract) = self.run();
            if let Error::Store(remitrun_store::Error::QuotaSpent(index)) = error
                && let Some(portion) = permit.portions().get(index).cloned()
            {
                run.handle_spent_quota(permit, &portion);
                return Ok(());
            }
            run.handle_write(contract, permit, Fate::Failed("it was not sent".into()));
            return Err(error);
        }
        self.has_sent = true;
        watcher(Event::Call { tool: permit.tool() });

        let (run, contract) = (&mut self.job.state.run, &*self.assistant.contract);
        let (nothing, actor) = (Map::new(), json!(run.request().actor));
        let arguments = permit.arguments().as_object().unwrap_or(&nothing);
        let call = Call::write(arguments, permit.key(), run.time_left(contract, Timestamp::now()));
        let call = call.by(&actor, self.token.as_deref());
        let call = self.runtime.0.back_ends.call(contract, permit.tool(), call, run.now(), watcher);
        let answer = spans::tool(&self.span, permit.tool(), call).await;
        let mut unanswered = None;
        let result = settle(answer, &mut unanswered);
        watcher(Event::Called {
            tool: permit.tool(),
            arguments: permit.arguments(),
            result: result.as_ref().map_err(Failure::text),
        });
        let fate = match result {
            Ok(result) => Fate::Done(result),
            Err(Failure::Failed(why)) => Fate::Failed(why),
            Err(Failure::Unknown(why)) => Fate::Unknown(why),
        };
        let key = permit.key().to_owned();
        let status = match run.handle_write(contract, permit, fate) {
            ActionStatus::Done => WriteStatus::Done,
            ActionStatus::Failed => WriteStatus::Failed,
            _ => WriteStatus::Unknown,
        };
        if let Some(Unanswered { reason, message }) = unanswered {
            run.fail(reason, &message);
        }
        let time_left = run.time_left(contract, Timestamp::now());
        self.job.settle(key, status, time_left).await
    }
}

/// The result of a run whose store failed after a write: `failed`, with all that was done.
fn unsaved(so_far: RunResult, error: &Error) -> RunResult {
    let text = format!("a write was sent, and then {error}");
    let mut result = RunResult::failed(&so_far.assistant, code::STORE_ERROR, &text);
    (result.run, result.version, result.steps) = (so_far.run, so_far.version, so_far.steps);
    (result.actions, result.provenance, result.spent) =
        (so_far.actions, so_far.provenance, so_far.spent);
    result
}

/// A call that nothing could answer has failed, and the run cannot go on after it.
fn settle(
    answer: Result<Result<Value, Failure>, Unanswered>,
    first: &mut Option<Unanswered>,
) -> Result<Value, Failure> {
    answer.unwrap_or_else(|unanswered| {
        let failure = Failure::Failed(unanswered.message.clone());
        first.get_or_insert(unanswered);
        Err(failure)
    })
}
