//! `remit stub`.

use std::ffi::OsString;
use std::process::ExitStatus;

use remitrun_runtime::Project;
use remitrun_server::{Bill, StandIn};
use serde_json::json;
use tokio::process::Command;

use crate::error::{Error, Result, Status};
use crate::options::Global;
use crate::output::{self, count, dim, line, warn};
use crate::signals;

/// What stands in for every key.
const KEY: &str = "remit-stub";
/// Where SDKs and frameworks look for a base URL that ends at the version, and for one that does not.
const URLS_WITH_VERSION: [&str; 3] = ["OPENAI_BASE_URL", "OPENAI_API_BASE", "REMIT_STUB_URL"];
const URLS_WITHOUT_VERSION: [&str; 3] =
    ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"];
/// The keys of other model providers, which are replaced where they are set.
const OTHER_KEYS: [&str; 14] = [
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_API_KEY",
    "CO_API_KEY",
    "DEEPSEEK_API_KEY",
    "FIREWORKS_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GROQ_API_KEY",
    "MISTRAL_API_KEY",
    "OPENAI_ADMIN_KEY",
    "OPENROUTER_API_KEY",
    "TOGETHER_API_KEY",
    "XAI_API_KEY",
];

/// Serve the scripts as a model server, for any SDK
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The stub to serve [default: the project's only stub]
    #[arg(long, value_name = "NAME@VERSION")]
    stub: Option<String>,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N", default_value = "0", hide_default_value = true)]
    port: u16,
    /// Run this against the server, with no real key, and end with its status
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    let stub = project.stub(args.stub.as_deref())?;
    project.pin(&stub, false)?;
    let id = stub.id();
    let server = StandIn::bind(project.clone(), stub, args.port, |problem| {
        note!("{} {}", warn("stub:"), line(problem))
    })?;
    let origin = format!("http://{}", server.address());
    let stop = signals::stop()?;

    let Some((program, arguments)) = args.command.split_first() else {
        if global.json {
            output::json_line(&json!({ "stub": id, "url": format!("{origin}/v1") }))?;
        } else {
            out!("serving the stub {} at {origin}/v1", line(&id))?;
        }
        report(&server.serve(stop).await.1);
        return Ok(Status::OK);
    };
    note!("{}", dim(format!("serving the stub {} at {origin}/v1", line(&id))));
    let mut command = Command::new(program);
    point_at(command.args(arguments).kill_on_drop(true), &project, &origin);
    let mut child = command.spawn().map_err(|error| Error::file("run", program.as_ref(), error))?;
    let ended = async {
        tokio::select! {
            status = child.wait() => return status,
            () = stop => {}
        }
        // Ctrl-C has reached the command too, and it may want a moment to report.
        let _ = tokio::time::timeout(std::time::Duration::from_secs(5), child.wait()).await;
        let _ = child.start_kill();
        child.wait().await
    };
    let (status, bill) = server.serve(ended).await;
    report(&bill);
    Ok(status_of(status?))
}

fn point_at(command: &mut Command, project: &Project, origin: &str) {
    command.envs(URLS_WITH_VERSION.map(|name| (name, format!("{origin}/v1"))));
    command.envs(URLS_WITHOUT_VERSION.map(|name| (name, origin)));
    let named = project.providers().values().filter_map(|provider| provider.key.env.as_deref());
    let set = OTHER_KEYS.into_iter().filter(|name| std::env::var_os(name).is_some());
    command.envs(
        named.chain(set).chain(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]).map(|name| (name, KEY)),
    );
    let direct = std::env::var("no_proxy")
        .or_else(|_| std::env::var("NO_PROXY"))
        .ok()
        .filter(|hosts| !hosts.is_empty());
    let direct = direct.map_or_else(
        || "127.0.0.1".to_owned(),
        |hosts| if hosts == "*" { hosts } else { hosts + ",127.0.0.1" },
    );
    command.envs(["no_proxy", "NO_PROXY"].map(|name| (name, &direct)));
    command.env("REMIT_STUB", "1").env_remove("REMIT_LIVE");
}

fn report(bill: &Bill) {
    let Bill { turns, usage, .. } = *bill;
    let mut parts = vec![
        format!("served {}", count(turns, "turn")),
        format!("{} tokens in, {} out", usage.total_input(), usage.output),
        format!("live, this would have cost ${}", bill.cost_usd),
    ];
    parts.extend((bill.unpriced > 0).then(|| format!("{} with no price", bill.unpriced)));
    parts.extend(
        (bill.unanswered > 0).then(|| warn(format!("{} with no turn to play", bill.unanswered))),
    );
    note!("{}", parts.join(" · "));
}

/// As a shell reports it: 128 and the signal's number, for a command that was killed.
fn status_of(status: ExitStatus) -> Status {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Status(u8::try_from(128 + signal).unwrap_or(u8::MAX));
    }
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(Status::FAILED, Status)
}
