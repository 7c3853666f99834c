//! Who may use the lab and the console.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use remitrun_referee::{Actor, Confirmation};
use remitrun_store::Scope;

use super::{Console, Shared};
use crate::auth::{Caller, only_local};
use crate::problem::Problem;

/// A browser lets no other origin send this header unless the server agrees, and it never does.
const MARK: &str = "remit-console";

/// Who looks at the console.
#[derive(Clone, Debug, Default)]
pub(super) struct Operator {
    /// Recorded with what they resolve.
    pub(super) name: Option<String>,
    /// The only tenant whose runs they see, if they belong to one.
    pub(super) tenant: Option<String>,
    /// Who their token says that they are. Only such a person can approve.
    pub(super) person: Option<Actor>,
    /// Whether they are no operator, and are let in only for the pauses that they may approve.
    pub(super) only_approves: bool,
}

impl Operator {
    fn of(person: Actor, only_approves: bool) -> Self {
        let (name, tenant) = (person.id.clone(), person.tenant.clone());
        Self { name, tenant, person: Some(person), only_approves }
    }

    /// Whether the pause waits for an approver, and they are one whose answer the referee would take.
    pub(super) fn approves(&self, pause: &Confirmation, scope: &Scope) -> bool {
        let mut actor = Actor::default();
        (actor.id, actor.tenant) = (scope.actor.clone(), scope.tenant.clone());
        !pause.approvers.is_empty() && pause.is_for(self.person.as_ref(), &actor)
    }

    pub(super) fn sees(&self, tenant: Option<&str>) -> bool {
        self.tenant.is_none() || self.tenant.as_deref() == tenant
    }
}

/// Covers the lab's files as well as its JSON.
pub(super) async fn only_this_machine(request: Request, next: Next) -> Result<Response, Problem> {
    only_local(request.headers())?;
    Ok(next.run(request).await)
}

/// Lets a request for JSON through, with its [`Operator`].
pub(super) async fn admit(
    State(console): Shared,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let forbidden = |why| Problem::new(StatusCode::FORBIDDEN, why);
    let operator = match &console.role {
        None => Operator::default(),
        Some(role) => match Caller::authenticate(request.headers(), &console.app).await? {
            Caller::Host(_) => Operator::default(),
            Caller::User(actor) if actor.roles.contains(role) => Operator::of(actor, false),
            Caller::User(actor) if is_for_approvers(&request) && console.asks(&actor) => {
                Operator::of(actor, true)
            }
            Caller::User(_) => {
                return Err(forbidden(format!("the console is for the role `{role}`")));
            }
        },
    };
    // An image or a link on another site sends no `Origin`, and would otherwise set the lab to work.
    if (console.is_lab() || console.app.is_open()) && !request.headers().contains_key(MARK) {
        return Err(forbidden(format!("the request lacks the header `{MARK}`")));
    }
    request.extensions_mut().insert(operator);
    Ok(next.run(request).await)
}

/// The frame and the inbox's pauses are all that an approver gets.
fn is_for_approvers(request: &Request) -> bool {
    let path = request.uri().path();
    ["/project", "/inbox"].contains(&path) || path.starts_with("/inbox/confirmations/")
}

impl Console {
    /// Whether some contract names one of this person's roles among its approvers.
    fn asks(&self, person: &Actor) -> bool {
        let project = self.project();
        let mut tools = project.assistants().flat_map(|contract| contract.tools.values());
        tools.any(|tool| tool.approvers.iter().any(|role| person.roles.contains(role)))
    }
}
