//! Erases a person, for the host. The id is in the body, so that no log of URLs keeps it.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use remitrun_store::{Erased, Error, Tenants};
use serde::Deserialize;

use crate::app::App;
use crate::auth::Caller;
use crate::body::Body;
use crate::problem::Problem;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an erasure `{ actor, tenant, all_tenants }`")]
pub(super) struct Erasure {
    actor: String,
    tenant: Option<String>,
    all_tenants: Option<bool>,
}

pub(super) async fn erase(
    State(app): State<App>,
    caller: Caller,
    Body(Erasure { actor, tenant, all_tenants }): Body<Erasure>,
) -> Result<Json<Erased>, Problem> {
    if !matches!(caller, Caller::Host(None)) {
        let why = "only the host may erase a person, and not while it speaks for an actor";
        return Err(Problem::new(StatusCode::FORBIDDEN, why));
    }
    let tenants = match (tenant, all_tenants.unwrap_or(false)) {
        _ if actor.is_empty() => return Err(Problem::bad_request("`actor` is empty")),
        (Some(_), true) => {
            return Err(Problem::bad_request("`tenant` and `all_tenants` exclude each other"));
        }
        (Some(name), false) => Tenants::Named(name),
        (None, true) => Tenants::All,
        (None, false) => Tenants::Sole,
    };
    let store = app.runtime().records().store().clone();
    let erased = app.detach(async move { store.erase_person(&actor, &tenants).await }).await?;
    erased.map(Json).map_err(|error| {
        let status = match error {
            Error::SeveralTenants(_) => StatusCode::BAD_REQUEST,
            Error::UnknownWrites(_) | Error::PersonBusy => StatusCode::CONFLICT,
            _ => return error.into(),
        };
        Problem::new(status, &error).help(error.help().unwrap_or_default())
    })
}
