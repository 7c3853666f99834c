//! Sets a runtime up.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use remitrun_models::{Environment, Stub};
use remitrun_store::Store;
use serde_json::Value;

use crate::assistant::Assistants;
use crate::back_ends::{BackEnds, Handler};
use crate::runtime::{Inner, Options};
use crate::{Error, Fixture, Project, Records, Runtime, ToolCall, ToolError};
use remitrun_project::BackEnd;

/// Where replies come from. There is no default, so nobody buys a model call by accident.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Models {
    /// The providers that the contracts name.
    Live,
    /// Scripts, as [`Models::stub`] gives them.
    #[doc(hidden)]
    Stub(Arc<Stub>),
}

impl Models {
    /// The stub `NAME@VERSION`, or else the project's only one. `remit.lock` pins it on first use.
    pub fn stub(project: &Project, name: Option<&str>) -> Result<Self, Error> {
        let stub = project.stub(name)?;
        project.pin(&stub, false)?;
        Ok(Self::Stub(stub))
    }
}

/// The settings of a [`Runtime`] that is yet to be built.
#[must_use]
pub struct Builder {
    project: Arc<Project>,
    models: Models,
    model: Option<String>,
    handlers: HashMap<String, Handler>,
    temporary_store: bool,
    sandbox: Option<Vec<Fixture>>,
    environment: Option<Environment>,
    options: Options,
}

impl Builder {
    pub(crate) fn new(project: Arc<Project>, models: Models) -> Self {
        Self {
            project,
            models,
            model: None,
            handlers: HashMap::new(),
            temporary_store: false,
            sandbox: None,
            environment: None,
            options: Options::default(),
        }
    }

    /// Uses this model, as `provider/name`, in place of the one that each contract declares.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.model = Some(model.into());
        self
    }

    /// Runs a tool that has no back end in the project. Only allowed calls reach it.
    pub fn tool<F, Done>(mut self, name: impl Into<String>, run: F) -> Self
    where
        F: Fn(ToolCall) -> Done + Send + Sync + 'static,
        Done: Future<Output = Result<Value, ToolError>> + Send + 'static,
    {
        self.handlers.insert(name.into(), Arc::new(move |call| Box::pin(run(call))));
        self
    }

    /// Keeps the run log and working state in memory, and leaves the project's store alone.
    pub fn temporary_store(mut self) -> Self {
        self.temporary_store = true;
        self
    }

    /// Runs on test copies of the databases. The fixtures stand in for back ends that reach outside.
    pub fn sandbox(mut self, fixtures: Vec<Fixture>) -> Self {
        self.sandbox = Some(fixtures);
        self
    }

    /// Keeps every result for the project's `retention`, so that [`Runtime::result`] finds it.
    pub fn keep_results(mut self) -> Self {
        self.options.keep_results = true;
        self
    }

    /// How long a request waits for a run or conversation that another worker holds, before
    /// [`Error::Busy`]. By default the contract's `limits.time`.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.options.patience = Some(patience);
        self
    }

    /// Reads keys and modes from here, and not from the process.
    #[doc(hidden)]
    pub fn environment(mut self, environment: Environment) -> Self {
        self.environment = Some(environment);
        self
    }

    /// Opens the store. No model is asked, and no key is read.
    pub async fn build(self) -> Result<Runtime, Error> {
        let Self { project, models, handlers, .. } = self;
        if let Some(name) = handlers
            .keys()
            .find(|name| !matches!(project.back_end(name), Some(BackEnd::Application)))
        {
            let why = if project.back_end(name).is_some() {
                "has a back end in the project"
            } else {
                "is not a tool of the project"
            };
            return Err(Error::SetUp(format!("`{name}` cannot run in process: it {why}")));
        }
        let environment = self.environment.unwrap_or_else(Environment::from_process);
        let assistants = Arc::new(Assistants::new(&project, &models, self.model, environment)?);
        let back_ends = BackEnds::new(project.clone(), handlers, self.sandbox)?;
        let records = if self.temporary_store {
            Records::new(project, Store::temporary()?)
        } else {
            Records::open(project).await?
        };
        Ok(Runtime(Arc::new(Inner {
            records,
            models,
            assistants,
            back_ends,
            options: self.options,
        })))
    }
}
