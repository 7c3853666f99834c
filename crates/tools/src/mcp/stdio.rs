//! MCP on a child's standard input and output: a message a line.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::rpc::{Fault, Incoming, Request, notification};
use crate::call::{Effect, MAX_REPLY_BYTES, quoting, too_large};
use crate::process::{Process, Tail};
use crate::{Command, Error, Failure};

/// How many messages may wait for a server that is not reading.
const MAX_QUEUED: usize = 4096;

/// How long a server that has closed its output gets to say why.
const LAST_WORDS: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub(super) struct Stdio {
    outbox: mpsc::Sender<String>,
    state: Arc<Mutex<State>>,
    _process: Process,
    _tasks: JoinSet<()>,
}

#[derive(Debug, Default)]
struct State {
    waiting: HashMap<u64, oneshot::Sender<Result<Value, Fault>>>,
    /// Why no more replies will come.
    ended: Option<String>,
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Stdio {
    pub(super) fn start(command: &Command) -> Result<Self, Error> {
        let (process, pipes) = command.start(None)?;
        let (outbox, queued) = mpsc::channel(MAX_QUEUED);
        let state = Arc::<Mutex<State>>::default();
        let mut tasks = JoinSet::new();
        // A task writes, so that a call which is given up never leaves half a line.
        tasks.spawn(write_lines(pipes.input, queued));
        let (shared, answers) = (Arc::clone(&state), outbox.clone());
        tasks.spawn(async move {
            let errors = Tail::default();
            let mut drained = std::pin::pin!(errors.drain(pipes.errors));
            let mut read = std::pin::pin!(read_lines(pipes.output, &shared, &answers));
            let why = tokio::select! {
                () = &mut drained => read.await,
                why = &mut read => {
                    let _ = timeout(LAST_WORDS, drained).await;
                    why
                }
            };
            let mut state = lock(&shared);
            state.ended = Some(quoting(&why, &errors.text()));
            state.waiting.clear();
        });
        Ok(Self { outbox, state, _process: process, _tasks: tasks })
    }

    pub(super) fn is_open(&self) -> bool {
        lock(&self.state).ended.is_none() && !self.outbox.is_closed()
    }

    /// Sends a message that has no answer.
    pub(super) fn tell(&self, message: &Value) {
        let _ = self.outbox.try_send(format!("{message}\n"));
    }

    pub(super) async fn ask(
        &self,
        id: u64,
        message: &Value,
        request: &Request<'_>,
    ) -> Result<Value, Fault> {
        let (sender, reply) = oneshot::channel();
        {
            let mut state = lock(&self.state);
            if state.ended.is_some() || self.outbox.try_send(format!("{message}\n")).is_err() {
                let why = state.ended.as_deref().unwrap_or("the MCP server is not reading");
                return Err(Fault::Broken(Failure::Failed(why.to_owned())));
            }
            state.waiting.insert(id, sender);
        }
        // A write is left to finish: stopped halfway, it would be harder still to account for.
        let cancel = request.method == "tools/call" && request.effect == Effect::Read;
        let _waiting = Waiting { stdio: self, id, cancel };
        reply.await.unwrap_or_else(|_| {
            let why = lock(&self.state).ended.clone().unwrap_or_default();
            Err(Fault::Broken(Failure::lost(request.effect, why)))
        })
    }
}

/// Forgets a request whose caller has given up.
struct Waiting<'a> {
    stdio: &'a Stdio,
    id: u64,
    cancel: bool,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let unanswered = lock(&self.stdio.state).waiting.remove(&self.id).is_some();
        if unanswered && self.cancel {
            self.stdio
                .tell(&notification("notifications/cancelled", json!({ "requestId": self.id })));
        }
    }
}

async fn write_lines(mut input: ChildStdin, mut queued: mpsc::Receiver<String>) {
    while let Some(line) = queued.recv().await {
        if input.write_all(line.as_bytes()).await.is_err() {
            return;
        }
    }
}

/// Hands each reply to its caller, and in the end says why there are no more.
async fn read_lines(
    output: ChildStdout,
    state: &Mutex<State>,
    outbox: &mpsc::Sender<String>,
) -> String {
    let mut output = BufReader::new(output);
    loop {
        let mut line = Vec::new();
        match (&mut output).take(MAX_REPLY_BYTES as u64 + 1).read_until(b'\n', &mut line).await {
            Ok(0) | Err(_) => return "the MCP server exited".to_owned(),
            Ok(..=MAX_REPLY_BYTES) => {}
            Ok(_) => return too_large(),
        }
        match Incoming::read(&line) {
            Incoming::Reply(id, reply) => {
                if let Some(caller) = id.and_then(|id| lock(state).waiting.remove(&id)) {
                    let _ = caller.send(reply);
                }
            }
            Incoming::Respond(answer) => drop(outbox.try_send(format!("{answer}\n"))),
            Incoming::PastLimit(why) => return why,
            // Servers print banners and logs here, though they should not.
            Incoming::Nothing => {}
        }
    }
}
