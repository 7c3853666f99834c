//! Turns an attempt into a scenario and a script that `remit test` passes.

use std::fs;
use std::sync::Arc;

use axum::http::StatusCode;
use remitrun_harness::scenario::{self, Exchange, Expect, Scenario};
use remitrun_models::{Script, Stub};
use remitrun_project::files;
use remitrun_runtime::Halt;
use remitrun_runtime::{Error, Project};
use serde::Deserialize;
use serde_json::{Value, json};

use super::attempt::{Attempt, Changes, sandbox};
use crate::console::Fault;

/// How many characters of a scenario's name go into its files' names.
const MAX_STEM: usize = 48;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::console) struct Saving {
    name: String,
    attempt: Attempt,
    /// What the person saw of it, as its last replay gave that.
    seen: Option<String>,
}

pub(super) async fn save(project: &Arc<Project>, saving: Saving) -> Result<Value, Fault> {
    let Saving { name, attempt, seen } = saving;
    if name.trim().is_empty() {
        return Err(Fault::bad_request("the scenario needs a name"));
    }
    if attempt.changes != Changes::default() {
        return Err(Fault::bad_request(
            "a scenario runs under the contract as it is written, and this attempt has changed it",
        ));
    }
    let replayed = attempt.replay(project).await?;
    if seen.is_some_and(|seen| seen != replayed.seen()) {
        let why = "the project has changed since this attempt was shown";
        return Err(Fault::new(StatusCode::PRECONDITION_FAILED, why));
    }
    if replayed.halt == Halt::Ask {
        return Err(Fault::bad_request("the attempt has no outcome yet"));
    }
    check_name_is_free(project, name.trim())?;
    let (results, request) = (replayed.results, attempt.request);
    let contract = project.assistant(&request.assistant).ok_or(Error::NotFound)?;
    let stem = free_stem(project, &name)?;
    let script = Script::new(&request.assistant, &request.message, replayed.turns);
    let stub = Stub::new(stub_name(&stem), 1, vec![script]);

    let mut expect = Expect::of(&replayed.result, contract);
    expect.spent.retain(|name, _| ["attempts", "tool_calls", "reads"].contains(&name.as_str()));
    let mut exchange = Exchange::new(request, expect);
    // In the lab, only an approver says who they are.
    let first = |is_approval| replayed.consents.iter().find(|it| it.actor.is_some() == is_approval);
    (exchange.confirm, exchange.approve) = (first(false).cloned(), first(true).cloned());
    let mut scenario = Scenario::new(name.trim(), exchange);
    (scenario.stub, scenario.results) = (Some(stub.id()), results);

    let [scenario_file, stub_file] = file_names(&stem);
    let (scenario_text, stub_text) = (scenario::to_yaml(&[scenario]), files::to_yaml(&json!(stub)));
    rehearse(project, &scenario_file, &scenario_text, stub).await?;
    // The script goes first, since a scenario without it would not load.
    write(project, &stub_file, &stub_text)?;
    write(project, &scenario_file, &scenario_text)?;
    Ok(json!({ "files": [
        { "path": scenario_file, "text": scenario_text },
        { "path": stub_file, "text": stub_text },
    ] }))
}

fn check_name_is_free(project: &Project, name: &str) -> Result<(), Fault> {
    // Scenarios that do not load hide their names, and one of them may be this.
    let scenarios = scenario::load(project)?;
    let Some(other) = scenarios.iter().find(|it| it.name.to_lowercase() == name.to_lowercase())
    else {
        return Ok(());
    };
    let why = format!("`{}` has a scenario of this name already; choose another", other.file);
    Err(Fault::new(StatusCode::UNPROCESSABLE_ENTITY, why))
}

/// Reads the scenario back and plays it, so that none is saved that would fail.
async fn rehearse(project: &Arc<Project>, file: &str, text: &str, stub: Stub) -> Result<(), Fault> {
    for scenario in scenario::parse(project, file, text)? {
        let runtime = sandbox(project, scenario.results.clone(), Some(stub.clone())).await?;
        let results = scenario::play(&runtime, &scenario).await?;
        if let Some(mismatch) =
            results.iter().flat_map(|result| scenario.first.expect.mismatches(result)).next()
        {
            let why = format!(
                "as a scenario, which has one answer for the user and one for an approver, the attempt would fail: {mismatch}"
            );
            return Err(Fault::new(StatusCode::CONFLICT, why));
        }
    }
    Ok(())
}

fn stub_name(stem: &str) -> String {
    format!("lab-{stem}")
}

fn file_names(stem: &str) -> [String; 2] {
    ["scenarios", "stubs"].map(|folder| format!("{folder}/lab/{stem}.yaml"))
}

/// A name for the files that nothing in the project has.
fn free_stem(project: &Project, name: &str) -> Result<String, Fault> {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut base = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    base.truncate(MAX_STEM);
    let base =
        Some(base.trim_end_matches('-')).filter(|base| !base.is_empty()).unwrap_or("attempt");
    let stubs = project.stubs()?;
    let numbered = (2..10_000).map(|number| format!("{base}-{number}"));
    for stem in std::iter::once(base.to_owned()).chain(numbered) {
        let name = stub_name(&stem);
        // A stub that was deleted is still pinned, and a new one of that name would not match.
        if file_names(&stem).iter().all(|file| !project.root().join(file).exists())
            && stubs.iter().all(|stub| stub.name != name)
            && project.pinned_versions(&name)?.is_empty()
        {
            return Ok(stem);
        }
    }
    Err(Fault::bad_request("too many scenarios have this name"))
}

fn write(project: &Project, file: &str, text: &str) -> Result<(), Fault> {
    let path = project.root().join(file);
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| files::write_atomically(&path, text)).map_err(|error| {
        Fault::new(StatusCode::INTERNAL_SERVER_ERROR, format!("cannot write `{file}`: {error}"))
    })
}
