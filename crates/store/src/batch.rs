//! What needs no lease: the ledger, and the end of a run that saved nothing on its way.
//!
//! A worker writes one batch at a time, and whatever comes meanwhile shares the next transaction.
//! Every model request changes the day's total, so alone each would wait for the commits of all.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use crate::db::{Param, Session};
use crate::error::{Fault, Result};
use crate::ledger::{Settled, Wanted};
use crate::log::LogRow;
use crate::{LogEntry, Store, lease, ledger, locked, log};

pub(crate) type Waiting = Mutex<Queue>;

#[derive(Default)]
pub(crate) struct Queue {
    /// What the next transaction will write, oldest first.
    next: Vec<Entry>,
    has_writer: bool,
}

struct Entry {
    work: Work,
    /// When its caller is told that the store is not available.
    deadline: Instant,
    /// It is told the id of its reservation, if it wanted one and got it.
    caller: oneshot::Sender<Result<Option<i64>>>,
}

enum Work {
    /// A run's entry, and its row of `runs` if the result is kept.
    Log(Box<(LogRow, Option<[Param<'static>; 7]>)>),
    Settle(Settled),
    Reserve(Arc<Wanted>),
}

impl Store {
    /// Logs a run.
    ///
    /// Once this returns, the entry survives the death of the process.
    pub async fn append_log(&self, entry: &LogEntry) -> Result<()> {
        self.append(entry, None).await
    }

    /// Logs a run that has ended and was never leased, and keeps its result until `expires`.
    pub async fn append_result(
        &self,
        entry: &LogEntry,
        result: String,
        expires: Timestamp,
    ) -> Result<()> {
        let row = [
            entry.run.clone().into(),
            lease::name_of_run(&entry.run).into(),
            entry.tenant.clone().into(),
            entry.actor.clone().into(),
            entry.assistant.clone().into(),
            expires.into(),
            result.into(),
        ];
        self.append(entry, Some(row)).await
    }

    async fn append(&self, entry: &LogEntry, result: Option<[Param<'static>; 7]>) -> Result<()> {
        let row = LogRow::new(entry, self.location())?;
        self.join(Work::Log(Box::new((row, result)))).await.map(drop)
    }

    /// The id of the reservation, unless its cap leaves no room.
    pub(crate) async fn append_wanted(&self, wanted: Arc<Wanted>) -> Result<Option<i64>> {
        self.join(Work::Reserve(wanted)).await
    }

    pub(crate) async fn append_settled(&self, settled: Settled) -> Result<()> {
        self.join(Work::Settle(settled)).await.map(drop)
    }

    /// Adds to the next batch, and waits until that is committed.
    async fn join(&self, work: Work) -> Result<Option<i64>> {
        let (caller, answer) = oneshot::channel();
        let had_writer = {
            let mut queue = locked(&self.0.waiting);
            let deadline = Instant::now() + self.database().patience;
            queue.next.push(Entry { work, deadline, caller });
            std::mem::replace(&mut queue.has_writer, true)
        };
        if !had_writer {
            // A task of its own, so that a caller who gives up takes no other entry with it.
            tokio::spawn(Writer { store: self.clone(), is_done: false }.write());
        }
        answer.await.unwrap_or_else(|_| {
            Err(Fault::Other("the program is stopping".into()).at(self.location()))
        })
    }
}

/// Gives an id, or None, for each reservation that is wanted.
async fn write(batch: &[Entry], session: &mut Session<'_>) -> Result<Vec<Option<i64>>> {
    let (mut rows, mut results, mut settled, mut wanted) = (vec![], vec![], vec![], vec![]);
    for entry in batch {
        match &entry.work {
            Work::Log(run) => {
                rows.push(&run.0);
                results.extend(run.1.as_ref().map(<[_; 7]>::as_slice));
            }
            Work::Settle(one) => settled.push(one.clone()),
            Work::Reserve(one) => wanted.push(one.clone()),
        }
    }
    log::add(session, &rows).await?;
    let sql = "insert into runs (id, lease, tenant, actor, assistant, status, expires, result)
        values (?1, ?2, ?3, ?4, ?5, 'finished', ?6, ?7)";
    session.execute_each(sql, &results).await?;
    ledger::enter(session, &settled, &wanted).await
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
        let mut batch = Vec::new();
        let uncommitted = timeout_at(deadline, async {
            let session = database.transaction().await;
            batch = std::mem::take(&mut locked(waiting).next);
            let mut session = session?;
            write(&batch, &mut session).await.map(|ids| (session, ids))
        });
        match uncommitted.await {
            Ok(Ok((session, ids))) => return (batch, session.commit().await.map(|()| ids)),
            Ok(Err(error)) if Instant::now() < deadline => return (batch, Err(error)),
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
