//! `remit proxy`.

use std::ffi::OsString;
use std::fs::OpenOptions;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use remitrun_models::{Endpoint, Environment};
use remitrun_runtime::GuardMode;
use remitrun_server::{ProxySettings, Server, Settings, Telemetry, Watch};
use serde_json::json;
use tokio::process::Command;

use super::serve::service_keys;
use crate::error::{Error, Result};
use crate::options::{self, ActorOptions, Global, ModelOptions};
use crate::output::{self, count, dim, line, warn};
use crate::{child, signals};

/// Where `--watch` saves the conversations.
const TRANSCRIPTS: &str = "transcripts.jsonl";
/// As much as the providers themselves take.
const MAX_BODY_BYTES: usize = 32 << 20;

/// Put an existing agent under a contract, by changing only its base URL
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The assistant whose contract applies
    #[arg(required_unless_present = "watch")]
    assistant: Option<String>,
    /// Call the real model, which may cost money (or set REMIT_LIVE=1)
    #[arg(long, conflicts_with = "stub")]
    live: bool,
    /// Play this stub's scripts [default: the project's only stub]
    #[arg(long, value_name = "NAME@VERSION", num_args = 0..=1)]
    stub: Option<Option<String>>,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N", default_value = "0", hide_default_value = true)]
    port: u16,
    #[command(flatten)]
    actor: ActorOptions,
    /// Change nothing, and log what the verdicts would have been
    #[arg(long)]
    shadow: bool,
    /// Need no project, change nothing, and add the conversations to transcripts.jsonl
    #[arg(long, requires = "upstream", conflicts_with_all = ["assistant", "stub", "shadow", "actor", "role", "tenant"])]
    watch: bool,
    /// With --watch, the provider's base URL, such as https://api.openai.com/v1
    #[arg(long, value_name = "URL", requires = "watch")]
    upstream: Option<String>,
    /// Run this against the proxy, and end with its status
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = match &args.assistant {
        Some(_) => global.load()?,
        None => return watch(&args, global).await,
    };
    let contract = options::assistant(&project, args.assistant.as_deref().unwrap_or_default())?;
    // A bare `--stub` must outrank REMIT_LIVE too.
    let stub = args.stub.as_ref().map(|name| project.stub(name.as_deref())).transpose()?;
    let models = ModelOptions { live: args.live, stub: stub.map(|it| it.id()), model: None };
    let stop = signals::stop()?;
    let telemetry = Telemetry::install()?;
    let runtime = models.runtime(&project).await?;
    runtime.check_proxy(contract)?;

    let (mut settings, mut proxy) = (Settings::default(), ProxySettings::default());
    (proxy.assistant, proxy.actor) = (contract.name.clone(), args.actor.actor());
    proxy.mode = if args.shadow { GuardMode::Shadow } else { GuardMode::Enforce };
    settings.address = (Ipv4Addr::LOCALHOST, args.port).into();
    (settings.proxy, settings.service_keys) = (Some(proxy), service_keys()?);
    settings.limits.body_bytes = MAX_BODY_BYTES;
    // A project with `auth` lets nobody in without a credential, so the command is given one.
    if settings.service_keys.is_empty() && project.auth().is_some() && !args.command.is_empty() {
        settings.service_keys.push(uuid::Uuid::new_v4().simple().to_string());
    }
    let server = Server::bind(runtime, &settings)?;
    let what = format!("the proxy for {}", line(&contract.name));
    let mut command = announce(&args, global, server.address(), &what)?;
    let key = settings.service_keys.first().map_or(child::KEY, String::as_str);
    command.iter_mut().for_each(|command| child::replace_keys(command, &project, key));

    let mut status = Ok(crate::error::Status::OK);
    server.serve(async { status = child::run(command, stop).await }).await;
    telemetry.flush().await;
    status
}

async fn watch(args: &Args, global: &Global) -> Result {
    let environment = Environment::from_process();
    if environment.stub_mode() {
        return Err(Error::usage("`--watch` is refused under `REMIT_STUB=1`"));
    }
    if !args.live && !environment.live() {
        return Err(Error::usage("`--watch` calls the real model, which may cost money")
            .help("add `--live`"));
    }
    let upstream = args.upstream.as_deref().unwrap_or_default().parse::<Endpoint>();
    let upstream = upstream
        .map_err(|why| Error::usage(format!("`--upstream` is wrong: {why}")))?
        .with_version();
    let (path, mut options) = (Path::new(TRANSCRIPTS), OpenOptions::new());
    // The conversations are those of real users.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options
        .create(true)
        .append(true)
        .open(path)
        .map_err(|error| Error::file("write", path, error))?;
    let stop = signals::stop()?;
    let what = format!("a watcher of {upstream}");
    let server = Watch::bind(upstream, args.port, file, |problem| {
        note!("{} {}", warn("an exchange is not saved:"), line(problem));
    })?;
    let command = announce(args, global, server.address(), &what)?;
    let (status, watched) = server.serve(child::run(command, stop)).await;
    let saved = watched.map_err(|error| Error::file("write", path, error))?.conversations;
    note!("added {} to {TRANSCRIPTS}", count(saved, "conversation"));
    if saved > 0 {
        note!("{}", dim(format!("next: remit init . --from {TRANSCRIPTS}")));
    }
    status
}

/// Says where the proxy listens, and gives the command that is to run against it.
fn announce(
    args: &Args,
    global: &Global,
    address: SocketAddr,
    what: &str,
) -> Result<Option<Command>> {
    let origin = format!("http://{address}");
    let command = child::pointed_at(&args.command, &origin);
    if command.is_some() {
        note!("{}", dim(format!("serving {what} at {origin}/v1")));
    } else if global.json {
        output::json_line(&json!({ "url": format!("{origin}/v1") }))?;
    } else {
        out!("serving {what} at {origin}/v1")?;
    }
    Ok(command)
}
