//! Judges the calls of an agent that runs its own tools.

use axum::Json;
use axum::extract::State;
use remitrun_runtime::{Conversation, GuardError, GuardMode, Guarded};
use serde_json::Value;

use crate::app::App;
use crate::auth::{Caller, only_the_host};
use crate::body::{Unparsed, typed};
use crate::problem::Problem;

pub(super) async fn judge(
    State(app): State<App>,
    caller: Caller,
    body: Unparsed,
) -> Result<Json<Guarded>, Problem> {
    let runtime = app.runtime();
    let judging = async move {
        // Reading a long conversation here would hold up the other requests on this thread.
        let (assistant, mut conversation, mode) =
            tokio::task::spawn_blocking(move || read(&body)).await.map_err(Problem::internal)??;
        if mode == GuardMode::Shadow && !caller.is_host() {
            return Err(only_the_host("`shadow`"));
        }
        let project = runtime.project();
        let contract = project.assistant(&assistant);
        let contract = contract.ok_or_else(|| Problem::no_assistant(project, &assistant))?;
        caller.vet(&mut conversation.request, Some(contract))?;
        runtime.guard(&assistant, conversation, mode).await.map_err(|error| match error {
            GuardError::Conversation(why) => Problem::bad_request(why),
            GuardError::Log(error) => error.into(),
            other => Problem::internal(other),
        })
    };
    app.detach(judging).await?.map(Json)
}

fn read(body: &Unparsed) -> Result<(String, Conversation, GuardMode), Problem> {
    let body: Value = body.parse()?;
    let assistant = typed("`assistant`", body["assistant"].clone())?;
    let mode = match typed("`shadow`", body["shadow"].clone())? {
        Some(true) => GuardMode::Shadow,
        _ => GuardMode::Enforce,
    };
    Ok((assistant, Conversation::from_json(body).map_err(Problem::bad_request)?, mode))
}
