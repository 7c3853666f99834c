//! Business rules for callers that are no assistant: forms, and other services.

use axum::Json;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use remitrun_base::spelling::misspelt;
use remitrun_rules::{Channel, Evaluation, Ruleset};
use remitrun_runtime::Project;
use serde_json::{Value, json};

use crate::app::App;
use crate::auth::Caller;
use crate::body::{self, Body, Name};
use crate::problem::Problem;

pub(super) async fn evaluate(
    State(app): State<App>,
    caller: Caller,
    Body(mut request): Body<Value>,
) -> Result<Json<Evaluation>, Problem> {
    // The format's actor may have further members, which rules can read, so it stays JSON.
    if request["actor"].is_null() {
        request["actor"] = json!(caller.actor(None)?);
    } else if !matches!(caller, Caller::Host(None)) {
        caller.actor(Some(body::typed("`actor`", request["actor"].clone())?))?;
    }
    let runtime = app.runtime();
    let id = request["ruleset"].as_str();
    let id = id.ok_or_else(|| Problem::bad_request("`ruleset` must be a ruleset's id"))?;
    let ruleset = ruleset(runtime.project(), id)?;
    let evaluation = ruleset.evaluate(&request).map_err(Problem::bad_request)?;
    // No rule applies to a misspelt entity, and that must not read as `allow`.
    let (entity, known) = (request["entity"].as_str().unwrap_or_default(), ruleset.entities());
    if !known.is_empty() && !known.contains(&entity) {
        return Err(Problem::unknown("entity", entity, known));
    }
    let operation = request["operation"].as_str().unwrap_or_default();
    if let Some(meant) = misspelt(operation, ruleset.operations(entity)) {
        return Err(Problem::unknown("operation", operation, [meant]));
    }
    Ok(Json(evaluation))
}

/// The client's manifest is made for browsers and is public. The server's holds every rule.
pub(super) async fn manifest(
    State(app): State<App>,
    Name(id): Name,
    Query(query): Query<Vec<(String, String)>>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let named: Vec<_> = query.iter().filter(|(name, _)| name == "channel").collect();
    let (name, channel) = match named[..] {
        [] => Some(("client", Channel::Client)),
        [(_, name)] => Channel::named(name).map(|channel| (name.as_str(), channel)),
        _ => None,
    }
    .ok_or_else(|| Problem::bad_request("`channel` must be `client` or `server`"))?;
    if channel != Channel::Client && !Caller::authenticate(&headers, &app).await?.is_host() {
        return Err(Problem::unauthorized("the server's manifest needs a service key"));
    }
    let runtime = app.runtime();
    let ruleset = ruleset(runtime.project(), &id)?;
    let manifest = ruleset.manifest(channel);
    let manifest =
        manifest.ok_or_else(|| Problem::not_found("the ruleset has no such manifest"))?;

    let tag = format!("\"{}-{name}\"", ruleset.checksum());
    let held = headers.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
    let mut held = held.unwrap_or_default().split(',').map(str::trim);
    let is_held = held.any(|held| held == "*" || held.trim_start_matches("W/") == tag);
    let caching = [(header::ETAG, tag), (header::CACHE_CONTROL, "no-cache".to_owned())];
    Ok(if is_held {
        (StatusCode::NOT_MODIFIED, caching).into_response()
    } else {
        (caching, Json(manifest)).into_response()
    })
}

fn ruleset<'a>(project: &'a Project, id: &str) -> Result<&'a Ruleset, Problem> {
    Ok(project.rulesets().get(id).ok_or_else(|| Problem::no_ruleset(project, id))?)
}
