//! The server's life: it listens, takes a reloaded project, and stops.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use remitrun_runtime::Runtime;
use remitrun_store::JournalFilter;
use tokio::net::TcpListener;

use crate::app::App;
use crate::auth::ServiceKeys;
use crate::telemetry::METRICS;
use crate::{Limits, WebOrigin, api, listen, webhook};

/// How often abandoned runs are ended and old working state is erased, at the least.
const TIDY_EVERY: Duration = Duration::from_secs(30);

/// How a [`Server`] is set up.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Where it listens. Port 0 is any free one.
    pub address: SocketAddr,
    /// The keys that make a caller the host.
    pub service_keys: Vec<String>,
    /// How much it takes on.
    pub limits: Limits,
    /// Offers the console at `/console/`, to the host and to tokens that have this role.
    pub console: Option<String>,
    /// The origins whose pages may call it from a browser.
    pub origins: Vec<WebOrigin>,
    /// Makes it nothing but the proxy of one assistant.
    pub proxy: Option<crate::ProxySettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            service_keys: Vec::new(),
            limits: Limits::default(),
            console: None,
            origins: Vec::new(),
            proxy: None,
        }
    }
}

/// Why a project cannot be served.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// Anyone who reached the address could speak for any actor.
    #[error("`{0}` is not a loopback address, and no authentication is set up")]
    Exposed(SocketAddr),
    /// Any page of the origin could speak for any actor.
    #[error("`{0}` is not a loopback origin, and no authentication is set up")]
    OpenToOrigin(String),
    /// The address is taken, or not this machine's.
    #[error("cannot listen on `{0}`: {1}")]
    Listen(SocketAddr, io::Error),
    /// A reload would turn every caller into the host.
    #[error("the project no longer has `auth`, and only a restart switches authentication off")]
    AuthRemoved,
    /// A variable of the environment is wrong.
    #[error("{0}")]
    Setting(String),
}

/// The HTTP server of one project.
pub struct Server {
    app: App,
    address: SocketAddr,
    listener: TcpListener,
    router: axum::Router,
}

impl Server {
    /// Starts to listen. The runtime should keep results, so that they can be fetched again.
    pub fn bind(runtime: Runtime, settings: &Settings) -> Result<Self, ServeError> {
        webhook::Receiver::of(runtime.project())?;
        let app = App::new(runtime, ServiceKeys::new(&settings.service_keys), settings.limits);
        if app.is_open() && !settings.address.ip().is_loopback() {
            return Err(ServeError::Exposed(settings.address));
        }
        if let Some(origin) = settings.origins.iter().find(|it| app.is_open() && !it.is_loopback())
        {
            return Err(ServeError::OpenToOrigin(origin.as_str().to_owned()));
        }
        let (listener, address) = listen::bind(settings.address)?;
        Ok(Self { router: api::router(&app, settings), app, address, listener })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What hands it a reloaded project while it serves.
    pub fn reloader(&self) -> Reloader {
        Reloader(self.app.clone())
    }

    /// Serves until `stop`, and then until every run under way has ended or paused.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        let Self { app, listener, router, .. } = self;
        let serving = async {
            listen::serve(listener, router, stop).await;
            app.idle().await;
        };
        tokio::select! {
            () = serving => {}
            () = keep_tidy(&app) => {}
            () = webhook::keep_posting(&app) => {}
        }
    }
}

/// Hands a [`Server`] a reloaded project.
pub struct Reloader(App);

impl Reloader {
    /// New requests use this runtime. Runs under way keep the one that they began with.
    pub fn replace(&self, runtime: Runtime) -> Result<(), ServeError> {
        let app = &self.0;
        if !app.is_open() && app.keys().is_empty() && runtime.project().auth().is_none() {
            return Err(ServeError::AuthRemoved);
        }
        webhook::Receiver::of(runtime.project())?;
        app.replace(runtime);
        Ok(())
    }
}

async fn keep_tidy(app: &App) {
    loop {
        count_unknown_writes(&app.runtime()).await;
        tidy_later(&app.runtime()).await;
        app.rates().tidy(Instant::now());
    }
}

/// The count comes from the store, since a command with no metrics may be the one to recover a run.
async fn count_unknown_writes(runtime: &Runtime) {
    // If the store is away, the last count stands.
    if let Ok(writes) = runtime.records().store().journal(&JournalFilter::unknown(None)).await {
        METRICS.set_unknown_writes(writes.len());
    }
}

/// Waits until the store is due to be tidied, and tidies it.
pub(crate) async fn tidy_later(runtime: &Runtime) {
    let retention = runtime.project().retention();
    tokio::time::sleep(retention.clamp(Duration::from_secs(1), TIDY_EVERY)).await;
    if let Err(error) = runtime.records().tidy().await {
        tracing::warn!(%error, "the store could not be tidied");
    }
}
