//! Trying a ruleset on data of one's own.

use axum::Json;
use axum::extract::State;
use remitrun_rules::{Channel, Ruleset};
use remitrun_runtime::Project;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Fault, Shared};
use crate::body::Body;
use crate::problem::Problem;

pub(super) async fn list(State(console): Shared) -> Answer {
    let project = console.reload().await?;
    Ok(Json(project.rulesets().values().map(|ruleset| describe(&project, ruleset)).collect()))
}

/// The code of each finding that the project's rules can give, with its rule's id and title.
pub(super) fn findings(project: &Project) -> Vec<[&Value; 3]> {
    let rules = project.rulesets().values().flat_map(|ruleset| rules_of(ruleset));
    let named = rules.map(|rule| [&rule["finding"]["code"], &rule["id"], &rule["title"]]);
    named.filter(|[code, ..]| code.is_string()).collect()
}

fn rules_of(ruleset: &Ruleset) -> impl Iterator<Item = &Value> {
    let rules = ruleset.manifest(Channel::Server).and_then(|manifest| manifest["rules"].as_array());
    rules.into_iter().flatten()
}

fn describe(project: &Project, ruleset: &Ruleset) -> Value {
    let entities = ruleset.entities().into_iter().map(|entity| {
        // The arguments of a tool behind these rules are the data that they will really see.
        let gated = project.tools().find(|tool| {
            tool.gate
                .as_ref()
                .is_some_and(|gate| gate.ruleset.id() == ruleset.id() && gate.entity == entity)
        });
        json!({
            "name": entity,
            "operations": ruleset.operations(entity),
            "schema": gated.map(|tool| tool.parameters.json()),
        })
    });
    let rules = rules_of(ruleset).map(|rule| {
        json!({
            "id": rule["id"], "title": rule["title"], "kind": rule["kind"],
            "severity": rule["severity"], "code": rule["finding"]["code"],
        })
    });
    json!({
        "id": ruleset.id(),
        "version": ruleset.version(),
        "entities": entities.collect::<Vec<_>>(),
        "rules": rules.collect::<Vec<_>>(),
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trial {
    ruleset: String,
    request: Value,
}

pub(super) async fn evaluate(State(console): Shared, Body(trial): Body<Trial>) -> Answer {
    let Trial { ruleset: id, request } = trial;
    let project = console.project();
    let ruleset = project.rulesets().get(&id).ok_or_else(|| Problem::no_ruleset(&project, &id))?;
    let [entity, operation] =
        ["entity", "operation"].map(|name| request[name].as_str().unwrap_or_default());
    ruleset.knows(entity, operation).map_err(Fault::bad_request)?;
    Ok(Json(json!(ruleset.evaluate(&request).map_err(Fault::bad_request)?)))
}
