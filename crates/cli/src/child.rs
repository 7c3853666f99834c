//! A command that runs against a server of Remit's, as it would against its provider.

use std::ffi::OsString;
use std::process::ExitStatus;

use remitrun_runtime::Project;
use tokio::process::Command;

use crate::error::{Error, Result, Status};

/// What stands in for every key.
pub(crate) const KEY: &str = "remit-stub";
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

/// The command, with the SDKs' base URLs at `origin`. None if no command is given.
pub(crate) fn pointed_at(words: &[OsString], origin: &str) -> Option<Command> {
    let (program, arguments) = words.split_first()?;
    let mut command = Command::new(program);
    command.args(arguments).kill_on_drop(true);
    command.envs(URLS_WITH_VERSION.map(|name| (name, format!("{origin}/v1"))));
    command.envs(URLS_WITHOUT_VERSION.map(|name| (name, origin)));
    let direct = std::env::var("no_proxy")
        .or_else(|_| std::env::var("NO_PROXY"))
        .ok()
        .filter(|hosts| !hosts.is_empty());
    let direct = direct.map_or_else(
        || "127.0.0.1".to_owned(),
        |hosts| if hosts == "*" { hosts } else { hosts + ",127.0.0.1" },
    );
    command.envs(["no_proxy", "NO_PROXY"].map(|name| (name, &direct)));
    Some(command)
}

/// Gives the command `key` in place of every provider's.
pub(crate) fn replace_keys(command: &mut Command, project: &Project, key: &str) {
    let named = project.providers().values().filter_map(|provider| provider.key.env.as_deref());
    let set = OTHER_KEYS.into_iter().filter(|name| std::env::var_os(name).is_some());
    command.envs(
        named.chain(set).chain(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]).map(|name| (name, key)),
    );
    command.env("REMIT_STUB", "1").env_remove("REMIT_LIVE");
}

/// Runs the command to its end, or until `stop`. With no command, it only waits for `stop`.
pub(crate) async fn run(command: Option<Command>, stop: impl Future<Output = ()>) -> Result {
    let Some(mut command) = command else {
        stop.await;
        return Ok(Status::OK);
    };
    let spawned = command.spawn();
    let mut child = spawned
        .map_err(|error| Error::file("run", command.as_std().get_program().as_ref(), error))?;
    tokio::select! {
        status = child.wait() => return Ok(status_of(status?)),
        () = stop => {}
    }
    // Ctrl-C has reached the command too, and it may want a moment to report.
    let _ = tokio::time::timeout(std::time::Duration::from_secs(5), child.wait()).await;
    let _ = child.start_kill();
    Ok(status_of(child.wait().await?))
}

/// As a shell reports it: 128 and the signal's number, for a command that was killed.
fn status_of(status: ExitStatus) -> Status {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Status(u8::try_from(128 + signal).unwrap_or(u8::MAX));
    }
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(Status::FAILED, Status)
}
