//! Options that several commands share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use remitrun_models::{Environment, Stub};
use remitrun_project::files::parse_duration;
use remitrun_referee::Contract;
use remitrun_runtime::{Actor, Builder, Grant, Models, Project, Records, Request, Runtime};
use remitrun_store::Store;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::indexing;
use crate::output::{dim, line};

/// Options of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// The project's folder [default: the nearest with a remit.yaml, upward from here]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) project: Option<PathBuf>,
    /// Write only JSON to standard output
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

impl Global {
    pub(crate) fn load(&self) -> Result<Arc<Project>> {
        Ok(Arc::new(match &self.project {
            Some(folder) => indexing::load(folder)?,
            None => indexing::load(&Project::locate(std::env::current_dir()?)?)?,
        }))
    }

    /// Whether a project is named or can be found, for a command that also works without one.
    pub(crate) fn has_project(&self) -> bool {
        self.project.is_some() || Project::locate(".").is_ok()
    }
}

/// The project's store, for the commands that run nothing.
pub(crate) async fn store(project: &Arc<Project>) -> Result<Store> {
    Ok(Records::open(project.clone()).await?.store().clone())
}

/// The contract of an assistant that the user named.
pub(crate) fn assistant<'a>(project: &'a Project, name: &str) -> Result<&'a Arc<Contract>> {
    project
        .assistant(name)
        .ok_or_else(|| Error::unknown("assistant", name, project.assistant_names()))
}

/// Options that say which model answers.
#[derive(clap::Args)]
pub(crate) struct ModelOptions {
    /// Call the real model, which may cost money (or set REMIT_LIVE=1)
    #[arg(long, conflicts_with = "stub")]
    pub(crate) live: bool,
    /// Play this stub's scripts [default: the project's only stub]
    #[arg(long, value_name = "NAME@VERSION")]
    pub(crate) stub: Option<String>,
    /// Use this model in place of the contract's
    #[arg(long, value_name = "PROVIDER/NAME")]
    pub(crate) model: Option<String>,
}

impl ModelOptions {
    /// Whether the user asked for a live model. `--stub` and REMIT_STUB outrank REMIT_LIVE.
    pub(crate) fn wants_live(&self) -> bool {
        let environment = Environment::from_process();
        self.live || (self.stub.is_none() && environment.live() && !environment.stub_mode())
    }

    /// A runtime's builder for the chosen model. That a stub answers is said on standard error.
    pub(crate) fn builder(&self, project: &Arc<Project>) -> Result<Builder> {
        for (name, collection) in project.collections() {
            indexing::warn_of_left_out(name, collection);
        }
        let builder = Runtime::builder(project.clone(), self.models(project)?);
        Ok(match &self.model {
            Some(model) => builder.model(model),
            None => builder,
        })
    }

    pub(crate) async fn runtime(&self, project: &Arc<Project>) -> Result<Runtime> {
        Ok(self.builder(project)?.build().await?)
    }

    fn models(&self, project: &Project) -> Result<Models> {
        if self.live && Environment::from_process().stub_mode() {
            return Err(Error::usage("`--live` is refused under `REMIT_STUB=1`"));
        }
        if self.wants_live() {
            return Ok(Models::Live);
        }
        let stub = project.stub(self.stub.as_deref())?.id();
        let models = Models::stub(project, Some(&stub))?;
        note!("{}", dim(format!("using the stub {}; --live calls the real model", line(&stub))));
        Ok(models)
    }
}

/// Stands in for the model where none is to be asked.
pub(crate) fn no_model() -> Models {
    Models::Stub(Arc::new(Stub::new("none", 0, Vec::new())))
}

/// Options that say who asks.
#[derive(clap::Args)]
pub(crate) struct ActorOptions {
    /// The id of whoever asks
    #[arg(long, value_name = "ID")]
    actor: Option<String>,
    /// A role that the actor has; may be repeated
    #[arg(long)]
    role: Vec<String>,
    /// The actor's organisation
    #[arg(long, value_name = "ID")]
    tenant: Option<String>,
}

impl ActorOptions {
    pub(crate) fn actor(&self) -> Actor {
        let mut actor = Actor::default();
        (actor.id, actor.roles, actor.tenant) =
            (self.actor.clone(), self.role.clone(), self.tenant.clone());
        actor
    }
}

/// Options that make up a request.
#[derive(clap::Args)]
pub(crate) struct RequestOptions {
    #[command(flatten)]
    actor: ActorOptions,
    /// A field of the contract's `input`; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    input: Vec<(String, String)>,
    /// Authorize one write: a tool's name, or JSON with `tool`, `arguments` and `resolutions`
    #[arg(long, value_name = "TOOL", value_parser = grant)]
    grant: Vec<Grant>,
    /// Rule out every write
    #[arg(long)]
    read_only: bool,
    /// Share history and sources with the other runs that give this name
    #[arg(long, value_name = "NAME")]
    conversation: Option<String>,
    /// The language of the rules' messages, such as de-CH
    #[arg(long)]
    locale: Option<String>,
    /// The time that dates evidence, rules and prices [default: the real one]
    #[arg(long, value_name = "TIME", value_parser = time)]
    now: Option<Timestamp>,
}

impl RequestOptions {
    /// The names of these options, for one that excludes them.
    pub(crate) const ALL: [&str; 9] =
        ["actor", "role", "tenant", "input", "grant", "read_only", "conversation", "locale", "now"];

    pub(crate) fn request(&self, contract: &Contract, message: &str) -> Result<Request> {
        let mut request = Request::new(&contract.name, message).actor(self.actor.actor());
        for (name, text) in &self.input {
            request = request.input(name, input_value(contract, name, text)?);
        }
        request.grants.clone_from(&self.grant);
        request.read_only = self.read_only;
        request.conversation.clone_from(&self.conversation);
        request.locale.clone_from(&self.locale);
        request.now = self.now;
        Ok(request)
    }
}

/// The text as it stands if the field takes it so, which keeps `007` an id. Else as JSON.
fn input_value(contract: &Contract, name: &str, text: &str) -> Result<Value> {
    let unknown = || Error::unknown("input", name, contract.input.keys().map(String::as_str));
    let schema = &contract.input.get(name).ok_or_else(unknown)?.schema;
    let as_json = remitrun_base::json::from_str(text).ok();
    let as_text = Value::from(text);
    Ok(as_json.filter(|_| schema.check(&as_text).is_err()).unwrap_or(as_text))
}

pub(crate) fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn grant(text: &str) -> serde_json::Result<Grant> {
    if text.trim_start().starts_with('{') {
        remitrun_base::json::from_str(text)
    } else {
        Ok(Grant::new(text))
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("write a duration such as `30s`, `2m` or `365d`")
}

/// An instant, or a date, which stands for its start in UTC.
pub(crate) fn time(text: &str) -> Result<Timestamp, &'static str> {
    let instant = text.parse().or_else(|_| format!("{text}T00:00Z").parse());
    instant.map_err(|_| "write a time such as 2026-03-04T10:00:00Z, or a date")
}
