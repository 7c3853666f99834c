//! What the handlers share.

use std::sync::{Arc, PoisonError, RwLock};

use axum::http::StatusCode;
use remitrun_runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tracing::Instrument;

use crate::auth::{ServiceKeys, Tokens};
use crate::limits::{Limits, Rates};
use crate::problem::Problem;

/// The state of a server. Clones share it.
#[derive(Clone)]
pub(crate) struct App(Arc<Shared>);

struct Shared {
    loaded: RwLock<Loaded>,
    keys: ServiceKeys,
    limits: Limits,
    rates: Rates,
    slots: Arc<Semaphore>,
}

/// What a reload replaces.
struct Loaded {
    runtime: Runtime,
    tokens: Option<Arc<Tokens>>,
}

impl App {
    pub(crate) fn new(runtime: Runtime, keys: ServiceKeys, limits: Limits) -> Self {
        let tokens = runtime.project().auth().map(|auth| Arc::new(Tokens::new(auth.clone())));
        Self(Arc::new(Shared {
            loaded: RwLock::new(Loaded { runtime, tokens }),
            keys,
            limits,
            rates: Rates::default(),
            slots: Arc::new(Semaphore::new(limits.runs as usize)),
        }))
    }

    /// The project as last loaded. A request takes it once, so a reload never splits a run.
    pub(crate) fn runtime(&self) -> Runtime {
        self.0.loaded.read().unwrap_or_else(PoisonError::into_inner).runtime.clone()
    }

    pub(crate) fn tokens(&self) -> Option<Arc<Tokens>> {
        self.0.loaded.read().unwrap_or_else(PoisonError::into_inner).tokens.clone()
    }

    pub(crate) fn replace(&self, runtime: Runtime) {
        // The keys that were fetched stay, in case their issuer is down just now.
        let tokens = runtime.project().auth().map(|auth| {
            let same = self.tokens().filter(|tokens| tokens.auth() == auth);
            same.unwrap_or_else(|| Arc::new(Tokens::new(auth.clone())))
        });
        *self.0.loaded.write().unwrap_or_else(PoisonError::into_inner) = Loaded { runtime, tokens };
    }

    pub(crate) fn keys(&self) -> &ServiceKeys {
        &self.0.keys
    }

    /// Whether no authentication is set up, so that every caller is the host.
    pub(crate) fn is_open(&self) -> bool {
        self.0.keys.is_empty() && self.tokens().is_none()
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    pub(crate) fn rates(&self) -> &Rates {
        &self.0.rates
    }

    /// Starts work that counts as a run. It goes on if the client hangs up, and a stop waits for it.
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<JoinHandle<T>, Problem> {
        let slot = self.0.slots.clone().try_acquire_owned().map_err(|_| {
            let detail = format!("the limit of {} runs at once is reached", self.0.limits.runs);
            Problem::new(StatusCode::TOO_MANY_REQUESTS, detail).retry_after(1)
        })?;
        // Boxed, or the task would hold room for the future twice.
        let work = Box::pin(work.in_current_span());
        Ok(tokio::spawn(async move {
            let _slot = slot;
            work.await
        }))
    }

    /// Starts work as [`App::spawn`] does, and waits for it.
    pub(crate) fn detach<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> impl Future<Output = Result<T, Problem>> + Send + 'static {
        let task = self.spawn(work);
        async move { task?.await.map_err(Problem::internal) }
    }

    pub(crate) fn running(&self) -> usize {
        self.0.limits.runs as usize - self.0.slots.available_permits()
    }

    /// Waits until no run is under way.
    pub(crate) async fn idle(&self) {
        let _ = self.0.slots.acquire_many(self.0.limits.runs).await;
    }
}
