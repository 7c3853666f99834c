//! The routes. `openapi.yaml` describes each of them.

mod erasures;
mod guard;
mod rules;
mod runs;
mod status;
mod waiting;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};

use crate::Settings;
use crate::app::App;
use crate::auth::only_local;
use crate::console;
use crate::problem::Problem;
use crate::telemetry;

pub(crate) fn router(app: &App, settings: &Settings) -> Router {
    let routes = Router::new()
        .route("/v1/runs", post(runs::start))
        .route("/v1/runs/{run}", get(runs::result))
        .route("/v1/conversations/{assistant}/{name}", get(waiting::conversation))
        .route("/v1/confirmations", get(waiting::confirmations))
        .route("/v1/confirmations/{id}", post(runs::confirm))
        .route("/v1/erasures", post(erasures::erase))
        .route("/v1/guard", post(guard::judge))
        .merge(crate::mcp::routes())
        .merge(crate::proxy::routes())
        .route("/evaluations", post(rules::evaluate))
        .route("/rulesets/{id}/manifest", get(rules::manifest))
        .route("/healthz", get(status::health))
        .route("/metrics", get(status::metrics))
        .route("/openapi.json", get(status::openapi));
    let routes = routes
        .merge(settings.console.as_ref().map(|role| console::router(app, role)).unwrap_or_default())
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method);
    settings
        .proxy
        .as_ref()
        .map_or(routes, crate::proxy::routes_for_one)
        .layer(middleware::from_fn_with_state(app.clone(), local_if_open))
        .layer(middleware::from_fn_with_state(
            settings.origins.as_slice().into(),
            crate::cors::allow,
        ))
        .layer(middleware::from_fn(telemetry::observe))
        .with_state(app.clone())
}

/// Covers the routes that ask for no caller, too.
async fn local_if_open(State(app): State<App>, request: Request, next: Next) -> Response {
    if app.is_open()
        && let Err(problem) = only_local(request.headers())
    {
        return problem.into_response();
    }
    next.run(request).await
}

async fn no_route() -> Problem {
    Problem::not_found("there is no such route").help("`/openapi.json` lists them")
}

async fn wrong_method(method: Method) -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route does not take `{method}`"))
}
