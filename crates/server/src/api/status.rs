//! What the server says of itself. None of it needs a credential.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use remitrun_project::files;
use serde_json::{Value, json};

use crate::app::App;
use crate::problem::Problem;
use crate::telemetry::METRICS;

const STORE_PATIENCE: Duration = Duration::from_secs(5);

pub(super) async fn health(State(app): State<App>) -> Result<Json<Value>, Problem> {
    let runtime = app.runtime();
    tokio::time::timeout(STORE_PATIENCE, runtime.records().store().ping())
        .await
        .map_err(|_| Problem::unavailable("the store does not answer"))??;
    Ok(Json(json!({ "status": "ok" })))
}

pub(super) async fn metrics(State(app): State<App>) -> Result<impl IntoResponse, Problem> {
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, kind)], METRICS.render(app.running()).map_err(Problem::internal)?))
}

pub(super) async fn openapi() -> Result<Json<Value>, Problem> {
    static DOCUMENT: std::sync::LazyLock<Result<Value, files::Problem>> =
        std::sync::LazyLock::new(|| {
            let mut document =
                files::parse_yaml("openapi.yaml", include_str!("openapi.yaml"))?.to_json();
            document["info"]["version"] = json!(env!("CARGO_PKG_VERSION"));
            Ok(document)
        });
    DOCUMENT.clone().map(Json).map_err(Problem::internal)
}
