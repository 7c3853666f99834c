//! A project's store, with no model: results, pauses, and runs whose worker died.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use remitrun_referee::{Detail, RunResult};
use remitrun_store::{RunStatus, Store};

use crate::driver::{Job, read_details, read_json};
use crate::{Error, Project};

/// How many abandoned runs one call of [`Records::tidy`] looks at.
const TIDY_BATCH: usize = 1000;

/// What a project has on record.
#[derive(Clone, Debug)]
pub struct Records {
    project: Arc<Project>,
    store: Store,
}

impl Records {
    /// Opens the project's store, and tidies it.
    pub async fn open(project: Arc<Project>) -> Result<Self, Error> {
        let store = Store::open(project.store_url(), project.root()).await?;
        let records = Self::new(project, store);
        // A store that cannot be written can still be read.
        if let Err(error) = records.tidy().await {
            tracing::warn!(%error, "the store could not be tidied");
        }
        Ok(records)
    }

    pub(crate) fn new(project: Arc<Project>, store: Store) -> Self {
        Self { project, store }
    }

    /// The project.
    pub fn project(&self) -> &Arc<Project> {
        &self.project
    }

    /// The store itself.
    #[doc(hidden)]
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The result of a run that has ended or is paused, while its working state is kept.
    pub async fn result(&self, run: &str) -> Result<Option<RunResult>, Error> {
        let saved = self.store.run(run).await?;
        saved.and_then(|saved| saved.result).map(|result| read_json(run, &result)).transpose()
    }

    /// Why that result's steps were rejected or failed, by their index.
    #[doc(hidden)]
    pub async fn details(&self, run: &str) -> Result<BTreeMap<usize, Detail>, Error> {
        let result = self.store.run(run).await?.and_then(|saved| saved.result);
        result.map_or_else(|| Ok(BTreeMap::new()), |result| read_details(run, &result))
    }

    /// The result of the run that waits for this confirmation.
    pub async fn pending(&self, confirmation: &str) -> Result<Option<RunResult>, Error> {
        match self.store.confirmation(confirmation).await? {
            Some(pending) => self.result(&pending.run).await,
            None => Ok(None),
        }
    }

    /// Ends and logs the runs whose worker died, and erases working state past its `retention`.
    /// A process that lives long should call this every minute or so.
    pub async fn tidy(&self) -> Result<(), Error> {
        let now = Timestamp::now();
        for seen in self.store.abandoned(TIDY_BATCH).await? {
            let Some(lease) =
                self.store.lease(&seen.scope, &seen.id, seen.conversation.as_deref()).await?
            else {
                continue;
            };
            let Some(saved) =
                self.store.run(&seen.id).await?.filter(|saved| saved.status == RunStatus::Running)
            else {
                continue;
            };
            // One run that cannot be read must not keep the others' state from being erased.
            let Ok(mut job) = Job::load(self.clone(), &saved, lease).await else { continue };
            job.resume();
            if job.run().has_ended() || job.run().request().key.is_none() || saved.expires <= now {
                job.give_up(true).await?;
            } else {
                job.release().await;
            }
        }
        self.store.erase_expired(now).await?;
        Ok(())
    }
}
