//! Who may use the lab and the console.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;

use super::Shared;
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
}

impl Operator {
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
            Caller::User(actor) if actor.roles.contains(role) => {
                Operator { name: actor.id, tenant: actor.tenant }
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
