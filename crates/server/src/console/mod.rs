//! The lab and the console: a page that is built into the binary, and the JSON that it reads.
//!
//! The page holds no check. Every verdict that it shows comes from the referee or the store.

mod access;
mod assets;
mod conversations;
mod example;
mod fault;
mod inbox;
mod lab;
mod reports;
mod rules;
mod runs;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::{FromRequest, Request, State};
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Extension, Json, Router, middleware};
use remitrun_models::Stub;
use remitrun_referee::code;
use remitrun_runtime::{Error, Models, Project, Runtime};
use remitrun_store::{LogFilter, Order, Store};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, OnceCell};

use crate::app::App;
use crate::auth::ServiceKeys;
use crate::body::Body;
use crate::problem::Problem;
use crate::{Limits, ServeError, listen};
use access::Operator;
pub use example::Example;
use fault::{Answer, Fault};

/// The largest request to the lab, which is a file of transcripts to audit.
const MAX_BODY_BYTES: usize = 16 << 20;

/// The lab and the console of one project, on loopback.
pub struct Lab(Arc<Console>);

/// A [`Lab`] that listens.
pub struct Listening {
    lab: Lab,
    listener: TcpListener,
    address: SocketAddr,
}

impl Lab {
    /// Opens the project's store. It needs no stub and no key.
    pub async fn open(project: Arc<Project>) -> Result<Self, Error> {
        Self::new(project, false).await
    }

    /// Opens the example. The page says that what is saved there will not last.
    pub async fn of_example(example: &Example) -> Result<Self, Error> {
        Self::new(example.project(), true).await
    }

    async fn new(project: Arc<Project>, is_throw_away: bool) -> Result<Self, Error> {
        let limits = Limits { body_bytes: MAX_BODY_BYTES, ..Limits::default() };
        let app = App::new(onlooker(project).await?, ServiceKeys::new(&[]), limits);
        Ok(Self(Arc::new(Console { is_throw_away, ..Console::new(app, None) })))
    }

    /// Starts to listen on this port of `127.0.0.1`. Port 0 is any free one.
    pub fn bind(&self, port: u16) -> Result<Listening, ServeError> {
        let (listener, address) = listen::bind((Ipv4Addr::LOCALHOST, port).into())?;
        Ok(Listening { lab: Self(self.0.clone()), listener, address })
    }
}

impl Listening {
    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop`.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        let Lab(console) = self.lab;
        let api = api()
            .route("/lab", get(lab::describe))
            .route("/lab/replay", post(lab::replay))
            .route("/lab/save", post(lab::save));
        let router = site("", api, &console).layer(middleware::from_fn(access::only_this_machine));
        listen::serve(self.listener, router, stop).await;
        console.app.idle().await;
    }
}

/// The console under `/console/`, for the host and for tokens with this role.
pub(crate) fn router(app: &App, role: &str) -> Router<App> {
    site("/console", api(), &Arc::new(Console::new(app.clone(), Some(role.to_owned()))))
        .route("/console", get(async || Redirect::temporary("console/")))
}

fn api() -> Router<Arc<Console>> {
    Router::new()
        .route("/project", get(project))
        .route("/runs", get(runs::list))
        .route("/runs/{run}", get(runs::one))
        .route("/conversations", get(conversations::list))
        .route("/conversations/{run}", get(conversations::one))
        .route("/shadow", get(runs::shadow))
        .route("/statistics", get(runs::statistics))
        .route("/costs", get(runs::costs))
        .route("/inbox", get(inbox::list))
        .route("/inbox/confirmations/{id}", post(inbox::confirm))
        .route("/inbox/unknown/{run}", post(inbox::resolve))
        .route("/reports/test", post(reports::test))
        .route("/reports/probe", post(reports::probe))
        .route("/reports/audit", post(reports::audit))
        .route("/rules", get(rules::list).post(rules::evaluate))
}

fn site<S: Clone + Send + Sync + 'static>(
    prefix: &str,
    api: Router<Arc<Console>>,
    console: &Arc<Console>,
) -> Router<S> {
    let api = api.route_layer(middleware::from_fn_with_state(console.clone(), access::admit));
    assets::routes(prefix)
        .nest(&format!("{prefix}/api"), api)
        .layer(middleware::map_response(assets::protect))
        .with_state(console.clone())
}

/// What the pages are served from.
struct Console {
    app: App,
    /// Under `remit serve`, the role that makes a token's actor an operator. The lab has none.
    role: Option<String>,
    /// Whether the project's folder goes when the lab stops.
    is_throw_away: bool,
    /// The tour's projects.
    campus: OnceCell<Example>,
    mail: OnceCell<Example>,
    /// Held while a report is made or an attempt is saved.
    turn: Mutex<()>,
}

type Shared = State<Arc<Console>>;

impl Console {
    fn new(app: App, role: Option<String>) -> Self {
        let (campus, mail, turn) = Default::default();
        Self { app, role, is_throw_away: false, campus, mail, turn }
    }

    fn is_lab(&self) -> bool {
        self.role.is_none()
    }

    fn project(&self) -> Arc<Project> {
        self.app.runtime().project().clone()
    }

    fn store(&self) -> Store {
        self.app.runtime().records().store().clone()
    }

    /// In the lab, the project as its files are now. A server keeps the one that it runs.
    async fn reload(&self) -> Result<Arc<Project>, Fault> {
        if self.is_lab() {
            let project = self.project();
            let loaded =
                tokio::task::spawn_blocking(move || Project::load(project.root())).await??;
            self.app.replace(onlooker(Arc::new(loaded)).await?);
        }
        Ok(self.project())
    }
}

impl<T: DeserializeOwned> FromRequest<Arc<Console>> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, console: &Arc<Console>) -> Result<Self, Problem> {
        <Self as FromRequest<App>>::from_request(request, &console.app).await
    }
}

/// A runtime that has the project's store, and neither a model nor the project's data.
async fn onlooker(project: Arc<Project>) -> Result<Runtime, Error> {
    Runtime::builder(project, no_model()).sandbox(Vec::new()).build().await
}

fn no_model() -> Models {
    Models::Stub(Arc::new(Stub::new("none", 0, Vec::new())))
}

async fn project(State(console): Shared, Extension(operator): Extension<Operator>) -> Answer {
    let project = console.project();
    let name = project.root().file_name().map(|name| name.to_string_lossy());
    if operator.only_approves {
        return Ok(Json(json!({
            "name": name,
            "operator": operator.name,
            "tenant": operator.tenant,
            "only_approves": true,
            "codes": code::MEANINGS,
        })));
    }
    let mut theirs = LogFilter::default();
    theirs.tenant = operator.tenant.clone();
    let oldest = console.store().log(&theirs, Order::OldestFirst, None, 1).await?;
    Ok(Json(json!({
        "first_run": oldest.entries.first().map(|entry| entry.time),
        "name": name,
        "lab": console.is_lab(),
        "throw_away": console.is_throw_away.then(|| project.root().to_string_lossy()),
        "max_body": console.app.limits().body_bytes,
        "codes": code::MEANINGS,
        "findings": rules::findings(&project),
        "operator": operator.name,
        "tenant": operator.tenant,
        "assistants": project.assistants().map(|contract| contract.name.as_str()).collect::<Value>(),
    })))
}
