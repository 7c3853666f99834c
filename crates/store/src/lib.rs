//! Remit's store: run log, working state, write journal, ledger and leases.
//!
//! One [`Store`] serves SQLite and PostgreSQL with the same SQL. States and results are opaque text
//! to it. A run that keeps working state takes a [`Lease`], reads what was saved, and then saves
//! each advance with [`Store::commit`]. Any other run needs only [`Store::append_log`].

mod batch;
mod commit;
mod contracts;
mod costs;
mod db;
mod erase;
mod error;
#[cfg(test)]
mod faults_tests;
mod health;
mod journal;
mod keys;
mod lease;
mod ledger;
mod lists;
mod log;
mod migrate;
mod notes;
mod notices;
mod payers;
mod person;
mod quotas;
mod runs;
mod scope;
mod shadow;
mod statistics;
mod threads;
mod waiting;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use batch::Settling;
pub use commit::{Commit, NewConfirmation, NewWrite};
pub use contracts::KeptContract;
pub use costs::{Cost, CostFilter, Group};
pub use error::{Error, Result};
pub use journal::{JournalEntry, JournalFilter, Resolution, Resolved, WriteStatus};
pub use keys::KeyClaim;
pub use lease::Lease;
pub use ledger::{Cap, Charge, Period, Reservation, Settlement, Tokens};
pub use lists::ListEdit;
pub use log::{LogEntry, LogFilter, LogPage, LogSpent, LogStep, Order};
pub use notes::{Kept, NewNote, Note};
pub use notices::{Notice, Subject};
pub use payers::Payer;
pub use person::{Erased, Tenants};
pub use quotas::{QuotaCount, QuotaPart};
pub use runs::{Asker, Conversation, Pending, RunStatus, SavedRun};
pub use scope::Scope;
pub use shadow::{Shadowed, Stop};
pub use statistics::{Statistics, Summary};
pub use threads::Thread;

use db::Database;

/// A project's store. Its clones share connections and count as one worker.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    database: Database,
    holder: lease::Holder,
    waiting: batch::Waiting,
    /// The requests that wait for room under a cap queue for this.
    line: tokio::sync::Mutex<()>,
    /// Held during a check of health.
    ping: tokio::sync::Mutex<()>,
}

impl Store {
    /// Opens `sqlite:PATH`, relative to `root`, or `postgres://…`, and brings its tables up to date.
    pub async fn open(url: &str, root: &Path) -> Result<Self> {
        let database = Database::open(url, root).await?;
        migrate::migrate(&database).await?;
        Ok(Self::new(database))
    }

    /// An empty store in memory.
    pub fn temporary() -> Result<Self> {
        Database::in_memory(&migrate::whole_schema()).map(Self::new)
    }

    fn new(database: Database) -> Self {
        let (holder, waiting) = (lease::Holder::new(), batch::Waiting::default());
        let (line, ping) = Default::default();
        Self(Arc::new(Shared { database, holder, waiting, line, ping }))
    }

    /// Where the store is, fit to print: it holds no password.
    pub(crate) fn location(&self) -> &str {
        self.database().location()
    }

    fn database(&self) -> &Database {
        &self.0.database
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.location()).finish()
    }
}

/// Locks a collection that is whole between any two of its methods, so poison means nothing.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
