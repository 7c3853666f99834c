//! Logging a run that keeps no working state. Runs that end together share one transaction.

use std::sync::Mutex;

use tokio::sync::oneshot;

use crate::error::{Fault, Result};
use crate::log::LogRow;
use crate::{Charge, LogEntry, Store, ledger, locked, log};

/// What the next transaction will write.
pub(crate) type Waiting = Mutex<Batch>;

#[derive(Default)]
pub(crate) struct Batch {
    rows: Vec<LogRow>,
    charges: Vec<Charge>,
    callers: Vec<oneshot::Sender<Result<()>>>,
}

impl Store {
    /// Logs a run, with its charges that were not reserved.
    ///
    /// Once this returns, the entry survives the death of the process.
    pub async fn append_log(&self, entry: &LogEntry, charges: Vec<Charge>) -> Result<()> {
        ledger::check(&charges)?;
        let row = LogRow::new(entry, self.location())?;
        let (caller, answer) = oneshot::channel();
        let is_first = {
            let mut batch = locked(&self.0.waiting);
            batch.rows.push(row);
            batch.charges.extend(charges);
            batch.callers.push(caller);
            batch.callers.len() == 1
        };
        if is_first {
            // A task of its own, so that a caller who gives up takes no other entry with it.
            tokio::spawn(Writer { store: self.clone(), has_taken: false }.write());
        }
        answer.await.unwrap_or_else(|_| {
            Err(Fault::Other("the program is stopping".into()).at(self.location()))
        })
    }
}

/// The duty to write the waiting batch.
struct Writer {
    store: Store,
    has_taken: bool,
}

impl Writer {
    fn take(&mut self) -> Batch {
        self.has_taken = true;
        std::mem::take(&mut locked(&self.store.0.waiting))
    }

    async fn write(mut self) {
        // Runs that are ready to end join in first. No timer, so a lone run does not wait.
        tokio::task::yield_now().await;
        let store = self.store.clone();
        let session = store.database().transaction().await;
        let Batch { rows, charges, callers } = self.take();
        let written = async {
            let mut session = session?;
            log::add(&mut session, &rows).await?;
            ledger::add(&mut session, &charges).await?;
            session.commit().await
        };
        let written = written.await;
        // A caller that then drops the store closes it, before the program can exit.
        drop((store, self));
        for caller in callers {
            let _ = caller.send(written.clone());
        }
    }
}

impl Drop for Writer {
    /// If its runtime stops first, the batch must not wait for ever.
    fn drop(&mut self) {
        if !self.has_taken {
            self.take();
        }
    }
}
