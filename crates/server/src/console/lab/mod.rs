//! The lab, where a person plays the model.
//!
//! It keeps nothing. The page sends the whole attempt each time, and it is replayed on fresh copies.

mod attempt;
mod saving;

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use remitrun_harness::scenario::{self, Scenario};
use remitrun_models::Move;
use remitrun_project::{Action, BackEnd};
use remitrun_referee::{Contract, Tool, briefing};
use remitrun_runtime::{Error, Project};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Console, Example, Fault, Shared};
use crate::body::Body;
use attempt::{Attempt, needs_result, sandbox};
use saving::Saving;

/// How many ids of documents a form suggests.
const SUGGESTED: usize = 200;

/// Which project is meant.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Which {
    /// One of the tour's, in place of the person's own.
    example: Option<Toured>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Toured {
    Campus,
    Mail,
}

impl Console {
    async fn lab_project(&self, which: Which) -> Result<Arc<Project>, Fault> {
        let (kept, unpack): (_, fn() -> _) = match which.example {
            None => return Ok(self.project()),
            Some(Toured::Campus) => (&self.campus, Example::unpack),
            Some(Toured::Mail) => (&self.mail, Example::mail),
        };
        let unpack = async || Ok::<_, Fault>(tokio::task::spawn_blocking(unpack).await??);
        Ok(kept.get_or_try_init(unpack).await?.project())
    }
}

/// The contracts and the scenarios.
pub(super) async fn describe(State(console): Shared, Query(which): Query<Which>) -> Answer {
    if which.example.is_none() {
        console.reload().await?;
    }
    let project = console.lab_project(which).await?;
    let runtime = sandbox(&project, Vec::new(), None).await?;
    let mut assistants = Vec::new();
    for declared in project.assistants() {
        let contract = runtime.contract(&declared.name).await?.ok_or(Error::NotFound)?;
        assistants.push(assistant(&project, &contract));
    }
    // A scenario that does not load should not shut the lab.
    let (scenarios, problems) = match scenario::load(&project) {
        Ok(scenarios) => (scenarios, None),
        Err(error) => (Vec::new(), Some(error.render(false))),
    };
    let scenarios: Vec<_> = scenarios.iter().map(|each| starting_point(&project, each)).collect();
    Ok(Json(json!({ "assistants": assistants, "scenarios": scenarios, "problems": problems })))
}

/// What the referee makes of an attempt.
pub(super) async fn replay(
    State(console): Shared,
    Query(which): Query<Which>,
    Body(attempt): Body<Attempt>,
) -> Answer {
    Ok(Json(attempt.replay(&console.lab_project(which).await?).await?.to_json()))
}

/// Writes an attempt into the project, as a scenario and a script.
pub(super) async fn save(State(console): Shared, Body(saving): Body<Saving>) -> Answer {
    let _turn = console.turn.lock().await;
    saving::save(&console.reload().await?, saving).await.map(Json)
}

fn assistant(project: &Project, contract: &Contract) -> Value {
    let input = contract.input.iter();
    let properties: Value =
        input.clone().map(|(name, field)| (name, field.schema.json().clone())).collect();
    let required: Vec<_> =
        input.filter(|(_, field)| !field.optional).map(|(name, _)| name).collect();
    let answer = contract.answer.as_ref().map(|fields| {
        let described = fields.iter().map(|(name, field)| {
            json!({ "name": name, "schema": field.schema.json(), "prose": field.prose })
        });
        described.collect::<Vec<_>>()
    });
    let limits = &contract.limits;
    json!({
        "name": contract.name,
        "version": contract.version,
        "job": contract.job,
        "instructions": briefing::instructions(contract),
        "input": { "type": "object", "properties": properties, "required": required },
        "tools": contract.tools.values().map(|each| tool(project, contract, each)).collect::<Vec<_>>(),
        "other_tools": contract.other_tools,
        "answer": answer,
        "checks_text": contract.evidence.text,
        "checks_links": contract.evidence.links.is_some(),
        "has_reply": contract.reply.is_some(),
        "limits": { "attempts": limits.attempts, "tool_calls": limits.tool_calls, "reads": limits.reads },
    })
}

fn tool(project: &Project, contract: &Contract, tool: &Tool) -> Value {
    let mut parameters = tool.parameters.json().clone();
    if let Some(BackEnd::Documents { collection, action: Action::Read }) =
        project.back_end(&tool.name)
        && let Some(catalog) = contract.catalogs.get(collection)
        && let Some(Value::Object(id)) = parameters.pointer_mut("/properties/id")
    {
        let ids = catalog.documents().iter().take(SUGGESTED).map(|document| document.id.as_str());
        id.insert("examples".to_owned(), ids.collect());
    }
    json!({
        "name": tool.name,
        "description": tool.description,
        "effect": tool.effect,
        "enabled": tool.enabled,
        "roles": tool.roles,
        "parameters": parameters,
        "origin": tool.origin.iter().map(|it| json!([it.path.to_string(), it.mark])).collect::<Value>(),
        "outside": needs_result(project, tool),
    })
}

/// A scenario's first request, with the turns of its script if it has one.
fn starting_point(project: &Project, scenario: &Scenario) -> Value {
    let request = &scenario.first.request;
    let stub = project.stub(scenario.stub.as_deref()).ok();
    let script =
        stub.as_ref().and_then(|stub| stub.script(&request.assistant, &request.message, None));
    let turns = script.into_iter().flat_map(|script| &script.turns).map(|turn| &turn.action);
    json!({
        "name": scenario.name,
        "request": request,
        "results": scenario.results,
        "outcome": scenario.first.expect.outcome,
        "script": turns.filter(|action| !matches!(action, Move::Error(_))).collect::<Vec<_>>(),
    })
}
