//! What needs no lease: the ledger, and the end of a run that saved nothing on its way.
//!
//! A worker writes one batch at a time, and whatever comes meanwhile shares the next transaction.
//! Every model request changes the day's total, so alone each would wait for the commits of all.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::oneshot;

use crate::db::{Param, Session};
use crate::error::{Fault, Result};
use crate::ledger::{Settled, Wanted};
use crate::log::LogRow;
use crate::{LogEntry, Store, lease, ledger, locked, log};

pub(crate) type Waiting = Mutex<Queue>;

#[derive(Default)]
pub(crate) struct Queue {
    next: Batch,
    has_writer: bool,
}

/// What the next transaction will write.
#[derive(Default)]
struct Batch {
    rows: Vec<LogRow>,
    results: Vec<[Param<'static>; 7]>,
    settled: Vec<Settled>,
    wanted: Vec<Arc<Wanted>>,
    /// Each with its place in `wanted`, if it has one.
    callers: Vec<(Caller, Option<usize>)>,
}

/// It is told the id of its reservation, if it wanted one and got it.
type Caller = oneshot::Sender<Result<Option<i64>>>;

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
        let written = self.join(|batch| {
            batch.rows.push(row);
            batch.results.extend(result);
            None
        });
        written.await.map(drop)
    }

    /// The id of the reservation, unless its cap leaves no room.
    pub(crate) async fn append_wanted(&self, wanted: Arc<Wanted>) -> Result<Option<i64>> {
        let written = self.join(|batch| {
            batch.wanted.push(wanted);
            Some(batch.wanted.len() - 1)
        });
        written.await
    }

    pub(crate) async fn append_settled(&self, settled: Settled) -> Result<()> {
        let written = self.join(|batch| {
            batch.settled.push(settled);
            None
        });
        written.await.map(drop)
    }

    /// Adds to the next batch, and waits until that is committed.
    async fn join(&self, add: impl FnOnce(&mut Batch) -> Option<usize>) -> Result<Option<i64>> {
        let (caller, answer) = oneshot::channel();
        let had_writer = {
            let mut queue = locked(&self.0.waiting);
            let place = add(&mut queue.next);
            queue.next.callers.push((caller, place));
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

impl Batch {
    /// Gives the id for each of `wanted`.
    async fn write(&self, mut session: Session<'_>) -> Result<Vec<Option<i64>>> {
        log::add(&mut session, &self.rows).await?;
        let sql = "insert into runs (id, lease, tenant, actor, assistant, status, expires, result)
            values (?1, ?2, ?3, ?4, ?5, 'finished', ?6, ?7)";
        session.execute_each(sql, &self.results).await?;
        let ids = ledger::enter(&mut session, &self.settled, &self.wanted).await?;
        session.commit().await.map(|()| ids)
    }

    fn answer(self, written: Result<Vec<Option<i64>>>) {
        for (caller, place) in self.callers {
            let id = |ids: &Vec<_>| place.and_then(|place| *ids.get(place)?);
            let _ = caller.send(written.as_ref().map(id).map_err(Clone::clone));
        }
    }
}

/// The duty to write batches until none waits.
struct Writer {
    store: Store,
    is_done: bool,
}

impl Writer {
    async fn write(mut self) {
        loop {
            // Runs that are ready join in first. No timer, so a lone run does not wait.
            // On one thread they are ahead in the queue anyway.
            if Handle::current().runtime_flavor() != RuntimeFlavor::CurrentThread {
                tokio::task::yield_now().await;
            }
            let session = self.store.database().transaction().await;
            let batch = std::mem::take(&mut locked(&self.store.0.waiting).next);
            let written = async { batch.write(session?).await }.await;
            {
                let mut queue = locked(&self.store.0.waiting);
                queue.has_writer = !queue.next.callers.is_empty();
                self.is_done = !queue.has_writer;
            }
            if self.is_done {
                // A caller that then drops the store closes it, before the program can exit.
                drop(self);
                return batch.answer(written);
            }
            batch.answer(written);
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
