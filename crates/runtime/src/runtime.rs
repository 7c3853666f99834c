//! The way in: run a request, and answer a pause.

use std::sync::Arc;
use std::time::Duration;

use remitrun_models::Stub;
use remitrun_referee::{Consent, Contract, Request, RunResult};
use remitrun_store::Store;

use crate::assistant::Assistants;
use crate::back_ends::BackEnds;
use crate::driver::{Drive, Watcher};
use crate::{Builder, Error, Fixture, Models, Project, Records};

/// A project with its models, back ends and store. Clones share them.
#[derive(Clone)]
pub struct Runtime(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) records: Records,
    pub(crate) models: Models,
    pub(crate) assistants: Arc<Assistants>,
    pub(crate) back_ends: BackEnds,
    pub(crate) options: Options,
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) keep_results: bool,
    pub(crate) patience: Option<Duration>,
}

impl Runtime {
    /// Starts to set a runtime up.
    pub fn builder(project: impl Into<Arc<Project>>, models: Models) -> Builder {
        Builder::new(project.into(), models)
    }

    /// Runs a request until it ends or pauses.
    ///
    /// Dropping the future is like a crash: a write that is under way becomes `unknown`.
    pub async fn run(&self, request: Request) -> Result<RunResult, Error> {
        self.run_watched(request, &|_| {}).await
    }

    /// Runs a request, and tells `watcher` of each step as it happens.
    pub async fn run_watched(
        &self,
        request: Request,
        watcher: &Watcher<'_>,
    ) -> Result<RunResult, Error> {
        match Drive::open(self, request).await? {
            Ok(drive) => drive.complete(watcher).await,
            Err(result) => Ok(*result),
        }
    }

    /// Answers a pause, and goes on until the run ends or pauses anew.
    pub async fn confirm(&self, id: &str, consent: Consent) -> Result<RunResult, Error> {
        self.confirm_watched(id, consent, &|_| {}).await
    }

    /// Answers a pause, and tells `watcher` of each further step.
    pub async fn confirm_watched(
        &self,
        id: &str,
        consent: Consent,
        watcher: &Watcher<'_>,
    ) -> Result<RunResult, Error> {
        Drive::confirm(self, id, consent).await?.complete(watcher).await
    }

    /// The result of a run whose working state is still kept.
    pub async fn result(&self, run: &str) -> Result<Option<RunResult>, Error> {
        self.0.records.result(run).await
    }

    /// The project.
    pub fn project(&self) -> &Arc<Project> {
        self.0.records.project()
    }

    /// What the project has on record.
    pub fn records(&self) -> &Records {
        &self.0.records
    }
}

/// For Remit's other crates.
#[doc(hidden)]
impl Runtime {
    /// An assistant's contract as it runs, or the error that its first request would meet.
    pub async fn contract(&self, assistant: &str) -> Result<Option<Arc<Contract>>, Error> {
        Ok(self.0.assistant(assistant).await?.map(|assistant| assistant.contract.clone()))
    }

    /// Where replies come from.
    pub fn models(&self) -> &Models {
        &self.0.models
    }

    /// In a sandbox, says what the next call returns. It takes the place of an offer that no call took up.
    pub fn offer_fixture(&self, fixture: Option<Fixture>) {
        if let Some(fixtures) = &self.0.back_ends.sandbox {
            fixtures.offer(fixture);
        }
    }

    /// The fixture that has answered each call. As a scenario's `results`, they answer those calls alike.
    pub fn fixtures_given(&self) -> Vec<Fixture> {
        self.0.back_ends.sandbox.iter().flat_map(|fixtures| fixtures.given()).collect()
    }

    /// A runtime on fresh copies of the databases. With a stub it also has a fresh temporary store;
    /// without, it keeps this one's models and store, so that live spend stays in the ledger.
    pub async fn fresh_sandbox(
        &self,
        fixtures: Vec<Fixture>,
        stub: Option<Arc<Stub>>,
    ) -> Result<Self, Error> {
        let Inner { records, models, assistants, back_ends, options } = &*self.0;
        let assistants = match (models, &stub) {
            (Models::Live, Some(_)) => Arc::new(assistants.afresh()),
            _ => assistants.clone(),
        };
        let (models, records) = match stub {
            Some(stub) => {
                (Models::Stub(stub), Records::new(records.project().clone(), Store::temporary()?))
            }
            None => (models.clone(), records.clone()),
        };
        let back_ends = back_ends.fresh_sandbox(fixtures)?;
        Ok(Self(Arc::new(Inner {
            records,
            models,
            assistants,
            back_ends,
            options: options.clone(),
        })))
    }
}
