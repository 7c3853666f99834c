//! The `command` back end.

use std::fmt;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitStatus;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::call::{MAX_REPLY_BYTES, TIMED_OUT, quoting, redact, too_large};
use crate::process::{Pipes, Process, Tail};
use crate::{Call, Error, Failure};

/// Remit's own credentials, which no tool inherits.
const ALWAYS_HIDDEN: [&str; 5] =
    ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "VAULT_TOKEN", "REMIT_SERVICE_KEY", "REMIT_STORE"];

/// How long the pipes are read after the program ends. Something it started may hold them open.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

/// A program, run with no shell: a tool by itself, or an MCP server.
#[derive(Clone)]
pub struct Command {
    program: String,
    arguments: Vec<String>,
    root: PathBuf,
    hidden: Vec<String>,
    variables: Vec<(String, String)>,
    timeout: Option<Duration>,
}

impl Command {
    /// A program and its arguments, to be run in the folder `root`.
    pub fn new(argv: Vec<String>, root: &Path) -> Result<Self, Error> {
        let mut argv = argv.into_iter();
        let Some(program) = argv.next().filter(|program| !program.is_empty()) else {
            return Err(Error::new("the command names no program")
                .with_help("list the program and its arguments, as in `[python3, tool.py]`"));
        };
        Ok(Self {
            program,
            arguments: argv.collect(),
            root: std::path::absolute(root).unwrap_or_else(|_| ".".into()),
            hidden: ALWAYS_HIDDEN.map(str::to_owned).into(),
            variables: Vec::new(),
            timeout: None,
        })
    }

    /// Keeps further variables of this process's environment from the program.
    #[must_use]
    pub fn hide_env(mut self, names: impl IntoIterator<Item = String>) -> Self {
        self.hidden.extend(names);
        self
    }

    /// Sets a variable for the program, even a hidden one. Its value is treated as a secret.
    #[must_use]
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Limits a call to less than the time that its run has left.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Runs the program once, with the arguments as JSON on its standard input.
    pub async fn call(&self, call: Call<'_>) -> Result<Value, Failure> {
        let mut input = Value::Object(call.arguments.clone()).to_string();
        input.push('\n');
        let (process, pipes) = self.start(call.idempotency_key)?;
        let errors = Tail::default();
        let finished = timeout(call.time_limit(self.timeout), run(process, pipes, input, &errors));
        let finished = finished.await.unwrap_or_else(|_| Err(TIMED_OUT.to_owned()));
        let lost =
            |what: &str| Failure::lost(call.effect(), quoting(what, &self.redact(&errors.text())));
        let (status, output) = finished.map_err(|what| lost(&what))?;
        match status.code() {
            Some(0) => call.result(&output),
            Some(code) => {
                let said = Some(errors.text()).filter(|text| !text.trim().is_empty());
                let said = said.unwrap_or_else(|| String::from_utf8_lossy(&output).into_owned());
                let said = self.redact(&said);
                Err(Failure::Failed(quoting(&format!("the tool exited with status {code}"), &said)))
            }
            None => Err(lost(&format!("the tool crashed ({status})"))),
        }
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        redact(text, self.variables.iter().map(|(_, value)| value))
    }

    pub(crate) fn time_limit(&self) -> Option<Duration> {
        self.timeout
    }

    pub(crate) fn start(&self, idempotency_key: Option<&str>) -> Result<(Process, Pipes), Error> {
        // Platforms differ on which folder a relative program is looked for in.
        let is_path = self.program.contains(std::path::is_separator);
        let program = if is_path { self.root.join(&self.program) } else { (&self.program).into() };
        let mut command = tokio::process::Command::new(program);
        command.args(&self.arguments).current_dir(&self.root);
        for name in &self.hidden {
            command.env_remove(name);
        }
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        command.envs(idempotency_key.map(|key| ("REMIT_IDEMPOTENCY_KEY", key)));
        Process::start(command).map_err(|error| {
            // A whole command line in place of the program could hold a key.
            let mut words = self.program.split_whitespace();
            let name = words.next().unwrap_or_default();
            Error::new(match words.next() {
                None => format!("cannot start `{name}`: {error}"),
                Some(_) => format!("cannot start `{name} …`, taken as one program's name: {error}"),
            })
        })
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Command({})", self.program)
    }
}

/// Serves all three pipes at once, since the program may block on any of them.
async fn run(
    mut process: Process,
    pipes: Pipes,
    input: String,
    errors: &Tail,
) -> Result<(ExitStatus, Vec<u8>), String> {
    let mut output = Vec::new();
    let status = {
        let feed = async {
            // A program that needs no arguments may exit without reading them.
            let _ = { pipes.input }.write_all(input.as_bytes()).await;
            Ok(())
        };
        let read = async {
            match pipes.output.take(MAX_REPLY_BYTES as u64 + 1).read_to_end(&mut output).await {
                Ok(..=MAX_REPLY_BYTES) => Ok(()),
                Ok(_) => Err(too_large()),
                Err(error) => Err(format!("cannot read the tool's output: {error}")),
            }
        };
        let drain = async {
            errors.drain(pipes.errors).await;
            Ok(())
        };
        let mut served = pin!(async { tokio::try_join!(feed, read, drain) });
        tokio::select! {
            served = &mut served => {
                served?;
                process.wait().await
            }
            status = process.wait() => {
                timeout(LAST_OUTPUT, served).await.ok().transpose()?;
                status
            }
        }
    };
    Ok((status.map_err(|error| format!("cannot wait for the tool: {error}"))?, output))
}
