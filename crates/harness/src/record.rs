//! Turns live runs into a new stub version, and scenarios that expect their structure.

use std::fs::{self, File};
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use remitrun_models::{Script, Stub, Turn};
use remitrun_project::check_name;
use remitrun_project::files::{self, Problem};
use remitrun_runtime::{
    Consent, Error, Event, Fixture, LoadError, Project, Request, RunResult, Runtime,
};
use serde_json::{Value, json};

use crate::scenario::{self, Exchange, Expect, Runner, Scenario};

/// A variable with one of these in its name is taken to hold a secret.
const SECRET_NAMES: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];
/// A shorter value is more likely a switch, and would be found in ordinary words.
const MIN_SECRET_BYTES: usize = 8;

/// One conversation, as it is run.
#[derive(Debug, Default)]
pub struct Recording {
    exchanges: Vec<Exchange>,
    scripts: Vec<Script>,
    results: Vec<Fixture>,
}

/// What [`save`] wrote.
#[derive(Debug)]
#[non_exhaustive]
pub struct Saved {
    /// The new stub, as `NAME@VERSION`.
    pub stub: String,
    /// Its file and the scenarios', within the project.
    pub files: [String; 2],
    /// How a replay differs from what was recorded.
    pub differences: Vec<String>,
}

#[derive(Default)]
struct Heard {
    turns: Vec<Turn>,
    results: Vec<Fixture>,
}

impl Recording {
    /// Runs the conversation's next request. `watcher` is told what [`Runtime::run_watched`] tells.
    pub async fn run(
        &mut self,
        runtime: &Runtime,
        request: Request,
        watcher: &remitrun_runtime::Watcher<'_>,
    ) -> Result<RunResult, Error> {
        let mut kept = request.clone();
        (kept.conversation, kept.key) = (None, None);
        kept.now.get_or_insert_with(|| {
            Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
        });
        let heard = Mutex::default();
        let result = runtime
            .run_watched(request, &|event| {
                hear(&heard, runtime.project(), event);
                watcher(event);
            })
            .await?;
        let mut script = Script::new(&kept.assistant, &kept.message, Vec::new());
        script.after = self.scripts.last().map(|before| before.message.clone());
        self.scripts.push(script);
        self.exchanges.push(Exchange::new(kept, Expect::new(result.outcome)));
        self.note(runtime.project(), heard, &result);
        Ok(result)
    }

    /// Answers the last request's pause.
    pub async fn confirm(
        &mut self,
        runtime: &Runtime,
        id: &str,
        consent: Consent,
    ) -> Result<RunResult, Error> {
        let heard = Mutex::default();
        let result = runtime
            .confirm_watched(id, consent.clone(), &|event| hear(&heard, runtime.project(), event))
            .await?;
        // A scenario answers only its first pause, so it ends where a second begins.
        if let Some(exchange) =
            self.exchanges.last_mut().filter(|exchange| exchange.confirm.is_none())
        {
            exchange.confirm = Some(consent);
            self.note(runtime.project(), heard, &result);
        }
        Ok(result)
    }

    fn note(&mut self, project: &Project, heard: Mutex<Heard>, result: &RunResult) {
        let heard = heard.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.results.extend(heard.results);
        let last = self.scripts.last_mut().zip(self.exchanges.last_mut());
        let Some(((script, exchange), contract)) = last.zip(project.assistant(&result.assistant))
        else {
            return;
        };
        script.turns.extend(heard.turns);
        script.model =
            Some(result.provenance.model.clone()).filter(|model| *model != contract.model);
        exchange.expect = Expect::of(result, contract);
    }

    fn into_scenario(self, stub: &str) -> Option<Scenario> {
        let mut exchanges = self.exchanges.into_iter();
        let first = exchanges.next()?;
        let name: String = first
            .request
            .message
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .chars()
            .take(100)
            .collect();
        let mut scenario = Scenario::new(name, first);
        (scenario.stub, scenario.results, scenario.then) =
            (Some(stub.to_owned()), self.results, exchanges.collect());
        Some(scenario)
    }
}

fn hear(heard: &Mutex<Heard>, project: &Project, event: Event<'_>) {
    let mut heard = heard.lock().unwrap_or_else(PoisonError::into_inner);
    match event {
        Event::Reply(reply) => heard.turns.push(Turn::from(reply)),
        Event::Called { tool, arguments, result } if needs_fixture(project, tool) => {
            let mut fixture = Fixture::new(tool, result.cloned().unwrap_or_default());
            fixture.arguments = arguments.as_object().cloned().unwrap_or_default();
            fixture.error = result.err().map(str::to_owned);
            if let Some(tool) = project.tools().find(|it| it.name == tool) {
                tool.hide(&mut fixture.result);
                fixture.error = fixture.error.map(|why| tool.hide_in_error(why));
            }
            heard.results.push(fixture);
        }
        _ => {}
    }
}

/// Whether a scenario would not reach what the live run reached.
fn needs_fixture(project: &Project, tool: &str) -> bool {
    project.back_end(tool).is_some_and(|back_end| {
        let database = back_end.database().and_then(|name| project.database(name));
        back_end.reaches_outside() || database.is_some_and(|database| database.has_url())
    })
}

/// Writes the next version of the stub `name`, with the scripts of the last and those recorded,
/// and a file of scenarios. By default the stub is the project's only one. No file is replaced.
pub async fn save(
    project: &Project,
    name: Option<&str>,
    recordings: Vec<Recording>,
) -> Result<Option<Saved>, Error> {
    let mut stub = next_version(project, name)?;
    let mut scenarios: Vec<Scenario> = Vec::new();
    let mut recorded: Vec<Script> = Vec::new();
    for recording in recordings {
        // One message has one trace, so a repeat of it is left out.
        let is_new =
            |script: &Script| !recorded.iter().any(|earlier| earlier.key() == script.key());
        if !recording.scripts.first().is_some_and(is_new) {
            continue;
        }
        for script in recording.scripts.iter().filter(|script| !script.turns.is_empty()) {
            if !recorded.iter().any(|earlier| earlier.key() == script.key()) {
                recorded.push(script.clone());
            }
        }
        scenarios.extend(recording.into_scenario(&stub.id()));
    }
    if recorded.is_empty() {
        return Ok(None);
    }
    stub.scripts.retain(|earlier| !recorded.iter().any(|script| earlier.key() == script.key()));
    stub.scripts.extend(recorded);

    let files = file_names(&stub.name, stub.version);
    let [stub_file, scenario_file] = &files;
    let secrets = secrets(project);
    let written = files::parse_yaml(scenario_file, &scenario::to_yaml(&scenarios))
        .map_err(LoadError::from)?;
    // The stub goes first, since scenarios without it would not load.
    create(project, stub_file, &redact(json!(stub), &secrets))?;
    create(project, scenario_file, &redact(written.to_json(), &secrets))?;
    let differences = replay(project, scenario_file).await?;
    Ok(Some(Saved { stub: stub.id(), files, differences }))
}

/// The version that [`save`] would write, with the scripts of the last. It fails where that would.
pub fn next_version(project: &Project, name: Option<&str>) -> Result<Stub, LoadError> {
    let name = name.or(project.only_stub_name()?).unwrap_or("recorded");
    check_name(name).map_err(|help| {
        Problem::new("stubs", format!("`{name}` is no name for a stub")).help(help)
    })?;
    let stubs = project.stubs()?;
    let last = stubs.iter().filter(|stub| stub.name == name).max_by_key(|stub| stub.version);
    // A version whose file was deleted is still pinned.
    let pinned = project.pinned_versions(name)?;
    let is_free = |version: &u32| {
        !pinned.contains(version)
            && file_names(name, *version).iter().all(|file| !project.root().join(file).exists())
    };
    let version =
        (last.map_or(0, |last| last.version)..u32::MAX).map(|version| version + 1).find(is_free);
    let version = version
        .ok_or_else(|| Problem::new("stubs", format!("the stub `{name}` has no version left")))?;
    Ok(Stub::new(name, version, last.map(|last| last.scripts.clone()).unwrap_or_default()))
}

fn file_names(name: &str, version: u32) -> [String; 2] {
    ["stubs", "scenarios"].map(|folder| format!("{folder}/{name}-{version}.yaml"))
}

/// No key is sent to a model, but a user may paste one and a tool may echo one.
fn secrets(project: &Project) -> Vec<String> {
    let is_secret = |name: &str| {
        SECRET_NAMES.iter().any(|part| name.to_uppercase().contains(part))
            || project
                .providers()
                .values()
                .any(|provider| provider.key.env.as_deref() == Some(name))
    };
    let variables = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_secret));
    let values = variables.filter_map(|(_, value)| Some(value.to_str()?.trim().to_owned()));
    values.filter(|value| value.len() >= MIN_SECRET_BYTES).collect()
}

fn redact(value: Value, secrets: &[String]) -> Value {
    let clean =
        |text: String| secrets.iter().fold(text, |text, secret| text.replace(secret, "[redacted]"));
    match value {
        Value::String(text) => clean(text).into(),
        Value::Array(items) => items.into_iter().map(|item| redact(item, secrets)).collect(),
        Value::Object(members) => members
            .into_iter()
            .map(|(name, member)| (clean(name), redact(member, secrets)))
            .collect(),
        other => other,
    }
}

fn create(project: &Project, file: &str, content: &Value) -> Result<(), LoadError> {
    let path = project.root().join(file);
    let written = path
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| File::create_new(&path)?.write_all(files::to_yaml(content).as_bytes()));
    Ok(written
        .map_err(|error| Problem::new(file, format!("cannot write the recording: {error}")))?)
}

/// Plays the new scenarios as `remit test` will, which also pins their stub.
async fn replay(project: &Project, file: &str) -> Result<Vec<String>, Error> {
    let project = Arc::new(Project::load(project.root())?);
    let text = files::read_text(&project.root().join(file), file).map_err(LoadError::from)?;
    let mut differences = Vec::new();
    for scenario in scenario::parse(&project, file, &text)? {
        let stub = project.stub(scenario.stub.as_deref())?;
        project.pin(&stub, false)?;
        let report = Runner::new(project.clone(), stub).await?.run(scenario).await?;
        differences.extend(
            report.reasons().iter().map(|reason| format!("{}: {reason}", report.scenario.name)),
        );
    }
    Ok(differences)
}
