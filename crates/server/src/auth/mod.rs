//! Who calls: the host, which speaks for any actor, or one actor with a token.

mod key_set;
mod local;
mod tokens;

use std::time::Instant;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use remitrun_referee::Contract;
use remitrun_runtime::{Actor, Request};
use remitrun_store::Scope;
use sha2::{Digest, Sha256};

pub(crate) use local::{is_from_another_site, is_loopback, only_local};
pub(crate) use tokens::Tokens;

use crate::app::App;
use crate::body;
use crate::problem::Problem;

/// An authenticated caller, within its rate.
#[derive(Clone, Debug)]
pub(crate) enum Caller {
    /// It has a service key, or none is needed. The actor is that of the header `Remit-Actor`.
    Host(Option<Actor>),
    /// The actor that a token names.
    User(Actor),
}

impl FromRequestParts<App> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let caller = Self::authenticate(&parts.headers, app).await?;
        app.rates().count(&caller, app.limits(), Instant::now())?;
        Ok(caller)
    }
}

impl Caller {
    /// Finds out who calls, without counting the request against a rate.
    pub(crate) async fn authenticate(headers: &HeaderMap, app: &App) -> Result<Self, Problem> {
        // The router has then let only a local request through, and no reload opens a server.
        if app.is_open() {
            return Ok(Self::Host(stated_actor(headers)?));
        }
        let credential = bearer(headers).ok_or_else(|| {
            Problem::unauthorized("the request has no credential")
                .help("send `Authorization: Bearer` with a service key or a token")
        })?;
        if app.keys().contains(credential) {
            return Ok(Self::Host(stated_actor(headers)?));
        }
        let tokens =
            app.tokens().ok_or_else(|| Problem::unauthorized("the service key is wrong"))?;
        let actor = tokens.actor(credential).await?;
        if headers.contains_key("remit-actor") {
            return Err(only_the_host("`Remit-Actor`"));
        }
        Ok(Self::User(actor.token(credential)))
    }

    pub(crate) fn is_host(&self) -> bool {
        matches!(self, Self::Host(_))
    }

    /// The actor of a request whose body states `stated`. None if the host names nobody.
    pub(crate) fn actor(&self, stated: Option<Actor>) -> Result<Option<Actor>, Problem> {
        match (self, stated) {
            (Self::User(_), Some(_)) => Err(only_the_host("`actor`")),
            (Self::User(actor), None) => Ok(Some(actor.clone())),
            (Self::Host(Some(header)), Some(body)) if *header != body => {
                Err(Problem::bad_request("`actor` and the header `Remit-Actor` differ"))
            }
            (Self::Host(header), body) => Ok(body.or_else(|| header.clone())),
        }
    }

    /// Whether the token or the header `Remit-Actor` says which roles the actor has, if only none.
    pub(crate) fn gives_roles(&self, headers: &HeaderMap) -> bool {
        let stated = headers.get("remit-actor").map(|json| json.as_bytes());
        let stated =
            stated.and_then(|json| body::parse::<serde_json::Value>("the header", json).ok());
        !self.is_host() || stated.is_some_and(|actor| !actor["roles"].is_null())
    }

    /// Gives a request its actor, and refuses what only the host may state.
    pub(crate) fn vet(
        &self,
        request: &mut Request,
        contract: Option<&Contract>,
    ) -> Result<(), Problem> {
        let stated = Some(std::mem::take(&mut request.actor)).filter(|it| *it != Actor::default());
        request.actor = self.actor(stated)?.unwrap_or_default();
        if self.is_host() {
            return Ok(());
        }
        if request.now.is_some() {
            return Err(only_the_host("`now`"));
        }
        if !request.grants.is_empty() {
            return Err(only_the_host("`grants`").help("confirm the write when the run pauses"));
        }
        let is_bound = |name: &&String| contract.is_some_and(|contract| binds(contract, name));
        match request.input.keys().find(is_bound) {
            Some(name) => Err(only_the_host(&format!("the input `{name}`, which a tool binds"))),
            None => Ok(()),
        }
    }

    /// Whether what is kept for `scope` is this caller's. A host that names nobody sees all.
    pub(crate) fn owns(&self, scope: &Scope) -> bool {
        match self {
            Self::Host(None) => true,
            Self::Host(Some(actor)) | Self::User(actor) => {
                actor.id == scope.actor && actor.tenant == scope.tenant
            }
        }
    }
}

/// Whether a tool takes an argument from this input, or from the input as a whole.
fn binds(contract: &Contract, input: &str) -> bool {
    let mut paths = contract.tools.values().flat_map(|tool| tool.bind.values());
    paths.any(|path| match path.segments() {
        [root] => root == "input",
        [root, name, ..] => root == "input" && (name == input || name == "*"),
        [] => false,
    })
}

pub(crate) fn only_the_host(what: &str) -> Problem {
    Problem::bad_request(format!("a caller with a token may not state {what}"))
}

fn stated_actor(headers: &HeaderMap) -> Result<Option<Actor>, Problem> {
    let mut stated = headers.get_all("remit-actor").iter();
    match (stated.next(), stated.next()) {
        (Some(_), Some(_)) => Err(Problem::bad_request("the header `Remit-Actor` stands twice")),
        (actor, _) => {
            actor.map(|json| body::parse("the header `Remit-Actor`", json.as_bytes())).transpose()
        }
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, credential) =
        headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| credential.trim())
}

/// The host's keys, as digests, so that the time a comparison takes tells nothing of a key.
pub(crate) struct ServiceKeys(Vec<[u8; 32]>);

impl ServiceKeys {
    pub(crate) fn new(keys: &[String]) -> Self {
        Self(keys.iter().map(|key| Sha256::digest(key).into()).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn contains(&self, key: &str) -> bool {
        self.0.contains(&Sha256::digest(key).into())
    }
}
