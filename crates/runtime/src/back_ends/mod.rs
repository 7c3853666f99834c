//! Takes an allowed call to whatever runs its tool.

mod fixtures;
mod in_process;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use remitrun_referee::{Code, Contract};
use remitrun_tools::{Call, Database, Failure};
use serde_json::Value;

pub use fixtures::Fixture;
use fixtures::Fixtures;
pub(crate) use in_process::Handler;
pub use in_process::{ToolCall, ToolError};

use crate::{Error, Event, Project, Watcher};
use remitrun_project::{Action, BackEnd, adopt_schema};

/// How many passages a search gives the model.
const PASSAGES: usize = 5;

/// What fills the hole of that name in a sandbox.
const TOKEN_IN_TESTS: &str = "{token}";

pub(crate) struct BackEnds {
    project: Arc<Project>,
    /// In a sandbox, only those that have a test copy.
    databases: HashMap<String, Database>,
    handlers: HashMap<String, Handler>,
    pub(crate) sandbox: Option<Fixtures>,
}

/// Why nothing could run a call.
pub(crate) struct Unanswered {
    pub(crate) reason: Code,
    pub(crate) message: String,
}

impl BackEnds {
    pub(crate) fn new(
        project: Arc<Project>,
        handlers: HashMap<String, Handler>,
        sandbox: Option<Vec<Fixture>>,
    ) -> Result<Self, Error> {
        let mut databases = HashMap::new();
        for (name, spec) in project.databases() {
            let opened = if sandbox.is_some() { spec.test_copy() } else { Some(spec.open()) };
            if let Some(opened) = opened {
                databases.insert(
                    name.clone(),
                    opened
                        .map_err(|error| Error::SetUp(format!("the database `{name}`: {error}")))?,
                );
            }
        }
        Ok(Self { project, databases, handlers, sandbox: sandbox.map(Fixtures::new) })
    }

    pub(crate) fn fresh_sandbox(&self, fixtures: Vec<Fixture>) -> Result<Self, Error> {
        Self::new(self.project.clone(), self.handlers.clone(), Some(fixtures))
    }

    /// The contract with what only its back ends know: a database's schema, an MCP tool's arguments.
    pub(crate) async fn describe(&self, contract: &Arc<Contract>) -> Result<Arc<Contract>, Error> {
        let mut described = Arc::clone(contract);
        for mut tool in contract.tools.values().filter(|tool| tool.enabled).cloned() {
            let name = tool.name.clone();
            let fault = |why: String| Error::SetUp(format!("the tool `{name}`: {why}"));
            match self.project.back_end(&name) {
                Some(BackEnd::Query { database }) => {
                    let Some(database) = self.databases.get(database) else { continue };
                    let schema =
                        database.schema().await.map_err(|error| fault(error.to_string()))?;
                    tool.description = format!("{}\n\n{schema}", tool.description);
                }
                Some(BackEnd::Mcp { server, tool: theirs })
                    if self.sandbox.is_none() && !self.project.states_arguments(&name) =>
                {
                    let listed =
                        server.describe(theirs).await.map_err(|error| fault(error.to_string()))?;
                    adopt_schema(&mut tool, listed.input_schema).map_err(fault)?;
                    if tool.description.is_empty() {
                        tool.description = listed.description.unwrap_or_default();
                    }
                }
                _ => continue,
            }
            Arc::make_mut(&mut described).tools.insert(name, tool);
        }
        Ok(described)
    }

    pub(crate) async fn call(
        &self,
        contract: &Contract,
        tool: &str,
        call: Call<'_>,
        now: Timestamp,
        watcher: &Watcher<'_>,
    ) -> Result<Result<Value, Failure>, Unanswered> {
        if let (Some(BackEnd::Http(http)), None) =
            (self.project.back_end(tool), self.handlers.get(tool))
        {
            if self.sandbox.is_some() {
                // A test has no token, and must fail where the real call could not be sent.
                match http.outgoing(&call.by(call.actor, Some(TOKEN_IN_TESTS))) {
                    Ok(request) => watcher(Event::Request { tool, request: &request }),
                    Err(failure) => return Ok(Err(failure)),
                }
            } else if http.needs_token() && call.token.is_none() {
                let message = format!(
                    "`{tool}` needs the actor's own bearer token, and was not sent: \
                     a token is never stored, and whoever started or resumed this run did not bring it"
                );
                return Err(Unanswered { reason: Code::NoToken, message });
            }
        }
        if let Some(result) =
            self.sandbox.as_ref().and_then(|fixtures| fixtures.answer(tool, call.arguments))
        {
            return Ok(result);
        }
        if let Some(handler) = self.handlers.get(tool) {
            return Ok(in_process::call(handler, call).await);
        }
        let unanswered = || self.unanswered(tool);
        let database = |name| self.databases.get(name).ok_or_else(unanswered);
        let back_end = self
            .project
            .back_end(tool)
            .filter(|back_end| self.sandbox.is_none() || !back_end.reaches_outside());
        Ok(match back_end.ok_or_else(unanswered)? {
            BackEnd::Sql { database: name, sql } => Box::pin(sql.call(database(name)?, call)).await,
            BackEnd::Query { database: name } => {
                let rows =
                    Box::pin(database(name)?.query(argument(&call, "sql"), call.time_left)).await;
                rows.inspect(|rows| watcher(Event::Rows(rows))).map(|rows| rows.into_records())
            }
            BackEnd::Http(http) => Box::pin(http.call(call)).await,
            BackEnd::Command(command) => Box::pin(command.call(call)).await,
            BackEnd::Mcp { server, tool } => Box::pin(server.call(tool, call)).await,
            BackEnd::Documents { collection, action } => {
                self.passages(contract, collection, *action, &call, now).ok_or_else(unanswered)?
            }
            BackEnd::Application | BackEnd::Rules => return Err(unanswered()),
        })
    }

    fn passages(
        &self,
        contract: &Contract,
        name: &str,
        action: Action,
        call: &Call<'_>,
        now: Timestamp,
    ) -> Option<Result<Value, Failure>> {
        let (collection, catalog) = (self.project.collection(name)?, contract.catalogs.get(name)?);
        let now = now.to_zoned_datetime(contract.timezone.clone());
        let is_current = |id: &str| {
            catalog.get(id).is_some_and(|document| {
                catalog.lapse(document, &now, contract.evidence.max_age).is_none()
            })
        };
        let found = match action {
            Action::Search => collection.search(argument(call, "query"), PASSAGES, &is_current),
            Action::Read => collection.read(argument(call, "id")),
        };
        Some(
            found
                .map(|passages| serde_json::json!(passages))
                .map_err(|error| Failure::Failed(error.to_string())),
        )
    }

    fn unanswered(&self, tool: &str) -> Unanswered {
        match self.sandbox {
            Some(_) => Unanswered {
                reason: Code::NoFixture,
                message: format!(
                    "`{tool}` reaches outside, and no entry of `results` matches this call"
                ),
            },
            None => Unanswered {
                reason: Code::NoBackEnd,
                message: format!(
                    "`{tool}` has no back end, and the application has not supplied one"
                ),
            },
        }
    }
}

fn argument<'a>(call: &Call<'a>, name: &str) -> &'a str {
    call.arguments.get(name).and_then(Value::as_str).unwrap_or_default()
}
