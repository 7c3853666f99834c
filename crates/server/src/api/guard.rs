//! Judges the calls of an agent that runs its own tools.

use axum::Json;
use axum::extract::State;
use remitrun_harness::audit::{self, Conversation, GuardError, Guarded};
use serde_json::Value;

use crate::app::App;
use crate::auth::{Caller, only_the_host};
use crate::body::{Body, typed};
use crate::problem::Problem;

pub(super) async fn judge(
    State(app): State<App>,
    caller: Caller,
    Body(body): Body<Value>,
) -> Result<Json<Guarded>, Problem> {
    let assistant: String = typed("`assistant`", body["assistant"].clone())?;
    let shadow = typed::<Option<bool>>("`shadow`", body["shadow"].clone())?.unwrap_or_default();
    if shadow && !caller.is_host() {
        return Err(only_the_host("`shadow`"));
    }
    let mut conversation = Conversation::from_json(body).map_err(Problem::bad_request)?;

    let records = app.runtime().records().clone();
    let project = records.project();
    let contract =
        project.assistant(&assistant).ok_or_else(|| Problem::no_assistant(project, &assistant))?;
    caller.vet(&mut conversation.request, Some(contract))?;
    conversation.request.assistant = assistant;

    match app.detach(async move { audit::guard(&records, conversation, shadow).await }).await? {
        Ok(guarded) => Ok(Json(guarded)),
        Err(GuardError::BadRequest(why)) => Err(Problem::bad_request(why)),
        Err(GuardError::Store(error)) => Err(error.into()),
    }
}
