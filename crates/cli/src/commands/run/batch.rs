//! Requests as JSON lines in, results as JSON lines out, in the same order.

use std::collections::HashMap;
use std::io;
use std::num::NonZeroU16;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::{StreamExt, stream};
use remitrun_project::files;
use remitrun_runtime::{Outcome, Request, RunResult, Runtime, code};
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::{Semaphore, oneshot};

use crate::error::{Error, Result, Status};
use crate::input::{Line, Lines};
use crate::output::{self, bad};

/// How many results may wait for a slower one before them, for each job.
const BACKLOG: usize = 8;

/// A request, or why the line holds none.
type Parsed = Result<Request, String>;

pub(super) async fn run(runtime: Runtime, lines: Lines, jobs: NonZeroU16) -> Result {
    match jobs.get() {
        // As a task, which unlike the main future is woken without a system call.
        1 => tokio::spawn(run_in_turn(runtime, lines)).await.map_err(Error::failed)?,
        jobs => run_at_once(runtime, lines, jobs).await,
    }
}

async fn run_in_turn(runtime: Runtime, lines: Lines) -> Result {
    // To wait on the only thread would keep a failed run's lease, and stop the store's heartbeat.
    let mut lines = if lines.may_wait() {
        let mut lines = lines.in_background();
        stream::poll_fn(move |context| lines.poll_recv(context)).left_stream()
    } else {
        stream::iter(lines).right_stream()
    };
    let mut all_ran = true;
    while let Some(line) = lines.next().await {
        // The last result may have waited for its reader. Connections that closed meanwhile are
        // noticed now, or a write could be sent on one, and end `unknown`.
        tokio::task::yield_now().await;
        all_ran &= write(&answer(&runtime, parse(line?)).await)?;
    }
    Ok(Status::ok_if(all_ran))
}

async fn run_at_once(runtime: Runtime, lines: Lines, jobs: u16) -> Result {
    let pool = Arc::new(Pool {
        runtime,
        slots: Semaphore::new(jobs.into()),
        stopped: AtomicBool::new(false),
    });
    let (mut lines, mut queues) = (lines.in_background(), Queues::default());
    let tasks = stream::poll_fn(|context| lines.poll_recv(context)).map(|line| {
        let task = line.map(parse).map(|parsed| {
            let turn = queues.join(&parsed);
            tokio::spawn(pool.clone().run(parsed, turn))
        });
        async { task?.await.map_err(Error::failed) }
    });
    let mut results = pin!(tasks.buffered(usize::from(jobs) * BACKLOG));
    let write_all = async {
        let mut all_ran = true;
        while let Some(result) = results.next().await {
            all_ran &= result?.as_ref().map_or(Ok(false), write)?;
        }
        Ok(Status::ok_if(all_ran))
    };
    let status = write_all.await;
    // If the output has closed, runs under way still end, or a write of theirs would be left unknown.
    pool.stopped.store(true, Ordering::Relaxed);
    let _idle = pool.slots.acquire_many(jobs.into()).await;
    status
}

struct Pool {
    runtime: Runtime,
    slots: Semaphore,
    stopped: AtomicBool,
}

impl Pool {
    async fn run(self: Arc<Self>, parsed: Parsed, mut turn: Turn) -> Option<RunResult> {
        for earlier in &mut turn.after {
            // Nothing is sent: the sender is dropped when its run ends.
            let _ = earlier.await;
        }
        let _slot = self.slots.acquire().await;
        if self.stopped.load(Ordering::Relaxed) {
            None
        } else {
            Some(answer(&self.runtime, parsed).await)
        }
    }
}

/// Keeps the lines of one conversation, or of one key, in their order.
#[derive(Default)]
struct Queues(HashMap<[Option<String>; 4], oneshot::Receiver<()>>);

/// The runs that a line waits for. Dropping it lets the next ones go.
#[derive(Default)]
struct Turn {
    after: Vec<oneshot::Receiver<()>>,
    running: Vec<oneshot::Sender<()>>,
}

impl Queues {
    fn join(&mut self, parsed: &Parsed) -> Turn {
        let mut turn = Turn::default();
        let Ok(Request { actor, conversation, key, .. }) = parsed else { return turn };
        self.0.retain(|_, last| last.try_recv() == Err(TryRecvError::Empty));
        for (conversation, key) in [(conversation, &None), (&None, key)] {
            if conversation.is_some() || key.is_some() {
                let (running, ended) = oneshot::channel();
                let queue = [&actor.tenant, &actor.id, conversation, key].map(Clone::clone);
                turn.after.extend(self.0.insert(queue, ended));
                turn.running.push(running);
            }
        }
        turn
    }
}

fn parse(Line { number, text }: Line) -> Parsed {
    let request = text.and_then(|text| {
        // Serde would take a list for the members in their order.
        if !text.starts_with('{') {
            return Err("it is not a JSON object".to_owned());
        }
        files::parse_json(text.as_bytes())
    });
    request.map_err(|why| format!("line {number} is not a request: {}", output::clip(&why, 400)))
}

async fn answer(runtime: &Runtime, parsed: Parsed) -> RunResult {
    match parsed {
        Ok(request) => {
            let named = Request::new(&request.assistant, "");
            runtime.run(request).await.unwrap_or_else(|error| error.to_result(&named))
        }
        Err(why) => {
            note!("{} {why}", bad("error:"));
            RunResult::failed("", code::BAD_REQUEST, &why)
        }
    }
}

/// Writes a result at once, for a caller that waits for it, and says whether its run could go on.
fn write(result: &RunResult) -> io::Result<bool> {
    output::json_line(result)?;
    Ok(result.outcome != Outcome::Failed)
}
