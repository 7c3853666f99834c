//! `remit serve`: the HTTP server, and the signals that reload and stop it.

use std::net::{IpAddr, Ipv4Addr};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use remitrun_runtime::{Project, Runtime};
use remitrun_server::{Reloader, ServeError, Server, Settings, Telemetry, WebOrigin};
use serde_json::json;
use tokio::sync::Notify;

use crate::error::{Error, Result, Status};
use crate::options::{self, Global, ModelOptions};
use crate::output::{self, warn};
use crate::signals::{self, Signal};

/// A shorter key could be guessed by trying.
const SHORT_KEY: usize = 16;

/// Serve the project's assistants over HTTP
#[derive(clap::Args)]
#[command(after_help = "Callers authenticate with REMIT_SERVICE_KEY, or with a token of the \
    project's `auth`. With neither, only loopback is served.")]
pub(crate) struct Args {
    #[command(flatten)]
    models: ModelOptions,
    /// Serve the guard, MCP tools and rules, with no model or key; a run fails with `no_script`
    #[arg(long, conflicts_with_all = ["live", "stub", "model"])]
    no_model: bool,
    /// The address to listen on; any but loopback needs authentication
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into(), value_parser = host)]
    host: IpAddr,
    /// The port; 0 takes any free one
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,
    /// The largest body of a request [default: 4 MiB]
    #[arg(long, value_name = "BYTES")]
    max_body: Option<NonZeroUsize>,
    /// How many runs may be under way at once [default: 4096]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_runs: Option<u32>,
    /// Requests a minute by one caller [default: 600 for a token's actor, any number for the host]
    #[arg(long, value_name = "N")]
    rate: Option<NonZeroU32>,
    /// How long a stop waits for the runs under way
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = options::duration)]
    grace: Duration,
    /// Let the web pages of this origin call the server; may be repeated
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',')]
    cors_origin: Vec<WebOrigin>,
    /// Offer the console at /console/, to the service key's holder and to operators
    #[arg(long)]
    console: bool,
    /// The role that makes a token's actor an operator
    #[arg(long, value_name = "ROLE", default_value = "operator", requires = "console")]
    operator_role: String,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    if !args.no_model && args.models.stub.is_none() && !args.models.wants_live() {
        return Err(Error::usage("a server must be told which model answers").help(
            "add `--live` for the real one, `--stub NAME@VERSION` for scripts, or `--no-model`",
        ));
    }
    let settings = args.settings()?;
    // Before the address is printed, so that no signal finds the process unprepared.
    let mut signals = signals::listen()?;
    let telemetry = Telemetry::install()?;
    let project = global.load()?;
    let root = project.root().to_owned();
    let server = Server::bind(args.runtime(&project).await?, &settings)?;
    drop(project);

    let url = format!("http://{}", server.address());
    if global.json {
        output::json_line(&json!({ "url": url }))?;
    } else {
        out!("listening on {url}")?;
    }
    let (reloader, stop, reload) = (server.reloader(), Notify::new(), Notify::new());
    let reloading = async {
        loop {
            reload.notified().await;
            args.reload(root.clone(), &reloader).await;
        }
    };
    let signalled = async {
        while signals.recv().await == Some(Signal::Reload) {
            reload.notify_one();
        }
        tracing::info!("stopping when the runs under way have ended");
        stop.notify_one();
        let again = async { while signals.recv().await == Some(Signal::Reload) {} };
        let _ = tokio::time::timeout(args.grace, again).await;
        tracing::warn!("stopped before every request was answered");
    };
    let status = tokio::select! {
        () = server.serve(stop.notified()) => Status::OK,
        () = signalled => Status::FAILED,
        () = reloading => Status::FAILED,
    };
    telemetry.flush().await;
    Ok(status)
}

impl Args {
    fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        settings.address = (self.host, self.port).into();
        settings.service_keys = service_keys()?;
        settings.console = self.console.then(|| self.operator_role.clone());
        settings.origins.clone_from(&self.cors_origin);
        let limits = &mut settings.limits;
        limits.body_bytes = self.max_body.map_or(limits.body_bytes, NonZeroUsize::get);
        limits.runs = self.max_runs.unwrap_or(limits.runs);
        limits.rate = self.rate;
        Ok(settings)
    }

    /// A runtime whose assistants are prepared, so that what they lack is known before a request.
    async fn runtime(&self, project: &Arc<Project>) -> Result<Runtime> {
        let builder = if self.no_model {
            Runtime::builder(project.clone(), options::no_model())
        } else {
            self.models.builder(project)?
        };
        let runtime = builder.keep_results().build().await?;
        for warning in project.warnings() {
            tracing::warn!(file = warning.file, line = warning.line, "{}", warning.message);
        }
        let mut failures = Vec::new();
        for contract in project.assistants() {
            if let Err(error) = runtime.contract(&contract.name).await {
                failures.push((&contract.name, error));
            }
        }
        // One assistant that cannot run does not keep the others from being served.
        let none_can_run = failures.len() == project.assistants().count();
        for (assistant, error) in failures {
            if none_can_run && !matches!(error, remitrun_runtime::Error::SetUp(_)) {
                return Err(error.into());
            }
            tracing::warn!(assistant, %error, help = error.help(), "an assistant cannot run yet");
        }
        Ok(runtime)
    }

    async fn reload(&self, root: PathBuf, reloader: &Reloader) {
        let reloading = async {
            let loading = tokio::task::spawn_blocking(|| Project::load(root));
            let project = Arc::new(loading.await.map_err(Error::failed)??);
            Ok(reloader.replace(self.runtime(&project).await?)?)
        };
        let error = match reloading.await {
            Ok(()) => return tracing::info!("reloaded the project"),
            Err(Error::Message { message, .. }) => message,
            Err(Error::Load(error)) => error.render(false),
            Err(other) => format!("{other:?}"),
        };
        tracing::error!(error, "the project does not load, so the old one stays");
    }
}

/// The keys that make a caller the host, with the current one first.
pub(super) fn service_keys() -> Result<Vec<String>> {
    let keys = ["REMIT_SERVICE_KEY", "REMIT_SERVICE_KEY_PREVIOUS"].map(service_key);
    keys.into_iter().filter_map(Result::transpose).collect()
}

/// A key that is set but empty is a mistake, and must not switch authentication off.
fn service_key(variable: &str) -> Result<Option<String>> {
    let Some(key) = std::env::var_os(variable) else { return Ok(None) };
    let key = key.to_string_lossy().trim().to_owned();
    let advice = "`openssl rand -hex 32` makes a good one";
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        let why = format!("`{variable}` must be a word of visible ASCII characters");
        return Err(Error::usage(why).help(advice));
    }
    if key.len() < SHORT_KEY {
        note!("{} `{variable}` is short enough to guess; {advice}", warn("warning:"));
    }
    Ok(Some(key))
}

fn host(text: &str) -> Result<IpAddr, &'static str> {
    let text = if text == "localhost" { "127.0.0.1" } else { text };
    text.parse().map_err(|_| "write an address such as 127.0.0.1, 0.0.0.0 or ::")
}

impl From<ServeError> for Error {
    fn from(error: ServeError) -> Self {
        match error {
            ServeError::Exposed(_) | ServeError::OpenToOrigin(_) => {
                Self::usage(error).help("set `REMIT_SERVICE_KEY`, or `auth` in remit.yaml")
            }
            ServeError::Listen(..) => Self::failed(error).help("`--port 0` takes any free port"),
            _ => Self::usage(error),
        }
    }
}
