//! Records what became of a write, even if the store is away when the tool answers.
//!
//! Only this worker knows the answer. If it gave up, the write would be recovered as `unknown`.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use remitrun_store::{Commit, Error, Lease, Store, WriteStatus};

const RETRY: Duration = Duration::from_millis(250);

/// A write that the tool has answered, and the run that has taken the answer in.
pub(super) struct AnsweredWrite {
    pub(super) store: Store,
    /// While it is held, no other worker recovers the run.
    pub(super) lease: Lease,
    pub(super) state: String,
    pub(super) builds_on_lists: bool,
    pub(super) is_aside: bool,
    pub(super) expires: Timestamp,
    pub(super) key: String,
    pub(super) status: WriteStatus,
}

impl AnsweredWrite {
    /// Waits up to `patience` for a store that is away. If that is not enough, or the store cannot
    /// be written, it gives the error and goes on trying for as long as the process lives.
    pub(super) async fn record(self, patience: Duration) -> Result<(), Error> {
        let began = Instant::now();
        loop {
            match self.try_to_record().await {
                Err(Error::Unavailable { .. }) if began.elapsed() < patience => {}
                Err(error) if may_pass(&error) => {
                    tokio::spawn(self.record_later());
                    return Err(error);
                }
                recorded => return recorded,
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    async fn record_later(self) {
        while Timestamp::now() < self.expires
            && self.try_to_record().await.is_err_and(|error| may_pass(&error))
        {
            tokio::time::sleep(RETRY).await;
        }
    }

    async fn try_to_record(&self) -> Result<(), Error> {
        let mut commit = Commit::default();
        (commit.state, commit.settle) = (Some(&*self.state), Some((&*self.key, self.status)));
        (commit.expires, commit.builds_on_lists) = (self.expires, self.builds_on_lists);
        commit.is_aside = self.is_aside;
        let committed = self.store.commit(&self.lease, commit).await;
        if committed == Err(Error::LeaseLost) {
            // Another worker has the run by now, but the journal can still have the truth.
            self.store.settle_write(self.lease.run(), &self.key, self.status).await?;
        }
        committed
    }
}

fn may_pass(error: &Error) -> bool {
    matches!(error, Error::Unavailable { .. } | Error::Full { .. } | Error::ReadOnly { .. })
}
