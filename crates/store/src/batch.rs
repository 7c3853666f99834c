//! Group commit, for the ledger, the log and the saves of runs.
//!
//! A worker writes one batch at a time, and whatever comes meanwhile shares the next transaction.
//! Every model request changes the day's total, so alone each would wait for the commits of all.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio::time::{Instant, timeout_at};

use crate::db::{Mode, Plan, Session, params};
use crate::error::{Error, Fault, Result};
use crate::ledger::{Settled, Wanted};
use crate::{LogEntry, Store, lease, ledger, locked, log};

/// How long a settlement may wait for other work to share a transaction with.
const LINGER: Duration = Duration::from_millis(20);

pub(crate) type Waiting = Mutex<Queue>;

#[derive(Default)]
pub(crate) struct Queue {
    /// What the next transaction will write, oldest first.
    next: Vec<Entry>,
    /// The most entries that each of the next transactions may take, the next one last. A batch that
    /// fails is tried again in halves, so that only the entry at fault gets the error.
    halves: Vec<usize>,
    has_writer: bool,
    /// When a timer will next start a writer.
    alarm: Option<Instant>,
}

struct Entry {
    work: Work,
    /// When its caller is told that the store is not available.
    deadline: Instant,
    caller: oneshot::Sender<Answer>,
}

/// It holds the id of a reservation, if one was wanted and was made.
type Answer = Result<Option<i64>>;

enum Work {
    Plan(Plan, Mode),
    Settle(Settled),
    Reserve(Arc<Wanted>),
}

impl Entry {
    fn mode(&self) -> Mode {
        if let Work::Plan(_, mode) = self.work { mode } else { Mode::Transaction }
    }
}

impl Queue {
    /// The entries that may share the next transaction.
    fn candidates(&self) -> &[Entry] {
        &self.next[..self.next.len().min(*self.halves.last().unwrap_or(&usize::MAX))]
    }

    /// Takes them, up to the first that needs a more durable transaction than this.
    fn take(&mut self, mode: Mode) -> Vec<Entry> {
        let count = self.candidates().iter().take_while(|it| it.mode() <= mode).count();
        self.halves.pop();
        self.next.drain(..count).collect()
    }
}

/// A settlement that will be written shortly, or sooner if the store has something else to write.
#[must_use = "only `wait` reports a failure"]
pub struct Settling {
    store: Store,
    settled: Settled,
    answer: oneshot::Receiver<Answer>,
}

impl Settling {
    /// Has it written now, unless that is done. If it has failed meanwhile, it is tried again.
    pub async fn wait(mut self) -> Result<()> {
        match self.answer.try_recv() {
            Ok(Ok(_)) => Ok(()),
            Err(TryRecvError::Empty) => self.store.write_and_wait(self.answer).await.map(drop),
            _ => self.store.join(Work::Settle(self.settled)).await.map(drop),
        }
    }
}

impl Store {
    /// Logs a run.
    ///
    /// Once this returns, the entry survives the death of the process.
    pub async fn append_log(&self, entry: &LogEntry) -> Result<()> {
        let mut plan = Plan::default();
        log::add(&mut plan, entry, self.location())?;
        self.append_plan(plan, Mode::Transaction).await
    }

    /// Logs a run that has ended and was never leased, and keeps its result until `expires`.
    pub async fn append_result(
        &self,
        entry: &LogEntry,
        result: String,
        expires: Timestamp,
    ) -> Result<()> {
        let mut plan = Plan::default();
        log::add(&mut plan, entry, self.location())?;
        let sql = "insert into runs (id, lease, tenant, actor, assistant, status, expires, result)
            values (?1, ?2, ?3, ?4, ?5, 'finished', ?6, ?7)";
        let LogEntry { run, tenant, actor, assistant, .. } = entry;
        plan.add(
            sql,
            params![run, lease::name_of_run(run), tenant, actor, assistant, expires, result],
        );
        self.append_plan(plan, Mode::Transaction).await
    }

    pub(crate) async fn append_plan(&self, plan: Plan, mode: Mode) -> Result<()> {
        self.join(Work::Plan(plan, mode)).await.map(drop)
    }

    /// The id of the reservation, unless its cap leaves no room.
    pub(crate) async fn append_wanted(&self, wanted: Arc<Wanted>) -> Result<Option<i64>> {
        self.join(Work::Reserve(wanted)).await
    }

    pub(crate) fn append_settled(&self, settled: Settled) -> Settling {
        let answer = self.enqueue(Work::Settle(settled.clone()));
        let (now, mut queue) = (Instant::now(), locked(&self.0.waiting));
        if queue.alarm.is_none_or(|alarm| alarm <= now) {
            let (alarm, shared) = (*queue.alarm.insert(now + LINGER), Arc::downgrade(&self.0));
            tokio::spawn(async move {
                tokio::time::sleep_until(alarm).await;
                shared.upgrade().into_iter().for_each(|shared| Self(shared).start_writer());
            });
        }
        Settling { store: self.clone(), settled, answer }
    }

    /// Adds to the next batch, and waits until that is committed.
    async fn join(&self, work: Work) -> Answer {
        self.write_and_wait(self.enqueue(work)).await
    }

    fn enqueue(&self, work: Work) -> oneshot::Receiver<Answer> {
        let ((caller, answer), mut queue) = (oneshot::channel(), locked(&self.0.waiting));
        queue.next.push(Entry {
            work,
            deadline: Instant::now() + self.database().patience,
            caller,
        });
        answer
    }

    async fn write_and_wait(&self, answer: oneshot::Receiver<Answer>) -> Answer {
        self.start_writer();
        answer.await.unwrap_or_else(|_| {
            Err(Fault::Other("the program is stopping".into()).at(self.location()))
        })
    }

    fn start_writer(&self) {
        let is_needed = {
            let mut queue = locked(&self.0.waiting);
            !queue.next.is_empty() && !std::mem::replace(&mut queue.has_writer, true)
        };
        if is_needed {
            // A task of its own, so that a caller who gives up takes no other entry with it.
            tokio::spawn(Writer { store: self.clone(), is_done: false }.write());
        }
    }
}

/// Gives an id, or None, for each reservation that is wanted.
async fn write(batch: &[Entry], session: &mut Session<'_>) -> Result<Vec<Option<i64>>> {
    let (mut settled, mut wanted) = (Vec::new(), Vec::new());
    for entry in batch {
        match &entry.work {
            Work::Plan(plan, _) => session.send_all(plan)?,
            Work::Settle(one) => settled.push(one.clone()),
            Work::Reserve(one) => wanted.push(one.clone()),
        }
    }
    let ids = ledger::enter(session, &settled, &wanted).await?;
    session.flush().await.map(|()| ids)
}

fn answer(batch: Vec<Entry>, written: &Result<Vec<Option<i64>>>) {
    let mut ids = written.iter().flatten();
    for Entry { work, caller, .. } in batch {
        let id = if let Work::Reserve(_) = work { ids.next().copied().flatten() } else { None };
        let _ = caller.send(written.as_ref().map(|_| id).map_err(Clone::clone));
    }
}

/// The duty to write batches until none waits.
struct Writer {
    store: Store,
    is_done: bool,
}

impl Writer {
    /// Gives the entries that are now to be answered, and the ids of their reservations.
    async fn write_next(&self) -> (Vec<Entry>, Result<Vec<Option<i64>>>) {
        let (database, waiting) = (self.store.database(), &self.store.0.waiting);
        let deadline = locked(waiting).next.first().map_or_else(Instant::now, |it| it.deadline);
        let mode = locked(waiting).candidates().iter().map(Entry::mode).max();
        let (mode, mut batch) = (mode.unwrap_or(Mode::Transaction), Vec::new());
        let uncommitted = timeout_at(deadline, async {
            let session = database.begin(mode).await;
            batch = locked(waiting).take(mode);
            let mut session = session?;
            write(&batch, &mut session).await.map(|ids| (session, ids))
        });
        match uncommitted.await {
            Ok(Ok((session, ids))) => return (batch, session.commit().await.map(|()| ids)),
            Ok(Err(error)) if Instant::now() < deadline => {
                if batch.len() > 1 && !matches!(error, Error::Unavailable { .. }) {
                    let mut queue = locked(waiting);
                    queue.halves.extend([batch.len().div_ceil(2), batch.len() / 2]);
                    queue.next.splice(..0, batch.drain(..));
                }
                return (batch, Err(error));
            }
            _ => {}
        }
        // Nothing was committed. Those who came later still have time, so they stay for the next try.
        let mut queue = locked(waiting);
        batch.append(&mut queue.next);
        queue.next = batch.split_off(batch.partition_point(|it| it.deadline <= Instant::now()));
        (batch, Err(database.late()))
    }

    async fn write(mut self) {
        loop {
            // Runs that are ready join in first. No timer, so a lone run does not wait.
            // On one thread they are ahead in the queue anyway.
            if Handle::current().runtime_flavor() != RuntimeFlavor::CurrentThread {
                tokio::task::yield_now().await;
            }
            let (batch, written) = self.write_next().await;
            {
                let mut queue = locked(&self.store.0.waiting);
                queue.has_writer = !queue.next.is_empty();
                self.is_done = !queue.has_writer;
            }
            if self.is_done {
                // A caller that then drops the store closes it, before the program can exit.
                drop(self);
                return answer(batch, &written);
            }
            answer(batch, &written);
        }
    }
}

impl Drop for Writer {
    /// If its runtime stops first, the batch must not wait for ever.
    fn drop(&mut self) {
        if !self.is_done {
            *locked(&self.store.0.waiting) = Queue::default();
        }
    }
}
