//! What a page needs when it loads: the pauses that its user may answer, and a conversation so far.

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use remitrun_runtime::Chat;
use remitrun_store::Scope;
use serde_json::{Value, json};

use crate::app::App;
use crate::auth::Caller;
use crate::problem::Problem;

const LISTED: usize = 1000;

pub(super) async fn confirmations(
    State(app): State<App>,
    caller: Caller,
) -> Result<Json<Value>, Problem> {
    let mut pauses = app.runtime().records().pauses_for(caller.actor(None)?.as_ref()).await?;
    let more = pauses.len() > LISTED;
    pauses.truncate(LISTED);
    Ok(Json(json!({ "confirmations": pauses, "more": more })))
}

pub(super) async fn conversation(
    State(app): State<App>,
    caller: Caller,
    names: Result<Path<(String, String)>, PathRejection>,
) -> Result<Json<Chat>, Problem> {
    let Path((assistant, name)) = names.map_err(|why| Problem::bad_request(why.body_text()))?;
    let actor = caller.actor(None)?.unwrap_or_default();
    let scope = Scope { tenant: actor.tenant, actor: actor.id, assistant };
    app.runtime().records().chat(&scope, &name).await?.map(Json).ok_or_else(|| {
        Problem::not_found("there is no such conversation: it may be erased or another actor's")
    })
}
