//! Scenarios: requests played against a stub, each with what must come of it.

mod coverage;
mod expect;
mod junit;
mod read;
mod requests;
mod runner;
mod write;

use remitrun_project::files::Node;
use remitrun_runtime::{Consent, Error, Fixture, Request, RunResult, Runtime, Watcher};

pub use coverage::{Coverage, Kind};
pub use expect::{Expect, Mismatch};
pub use junit::junit;
pub(crate) use junit::xml;
pub use read::{load, parse, stubs};
pub(crate) use read::{only, read_assistant, read_results, with_defaults};
pub use requests::ExpectedRequest;
pub use runner::{Played, Report, Runner, play};
pub use write::to_yaml;

/// One conversation, and what must come of each of its requests.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scenario {
    /// What it shows, in its author's words.
    pub name: String,
    /// The stub that plays the model, as `NAME@VERSION`. By default the project's only one.
    pub stub: Option<String>,
    /// What stands in for back ends that reach outside.
    pub results: Vec<Fixture>,
    /// The first request.
    pub first: Exchange,
    /// Further requests of the same conversation, with what they inherit filled in.
    pub then: Vec<Exchange>,
    /// Its file within the project. Empty if it was not read from one.
    pub file: String,
    /// Its line in that file.
    pub line: usize,
    /// Where the stub is named, for a problem to point at.
    stub_node: Option<Node>,
}

impl Scenario {
    /// A scenario of one request.
    pub fn new(name: impl Into<String>, first: Exchange) -> Self {
        Self {
            name: name.into(),
            stub: None,
            results: Vec::new(),
            first,
            then: Vec::new(),
            file: String::new(),
            line: 0,
            stub_node: None,
        }
    }

    /// The assistant that it addresses.
    pub fn assistant(&self) -> &str {
        &self.first.request.assistant
    }

    /// Its requests, in order.
    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange> {
        std::iter::once(&self.first).chain(&self.then)
    }

    /// One of its requests as it is sent, in the conversation that they all share.
    pub(crate) fn request(&self, exchange: &Exchange) -> Request {
        let named = self.first.request.conversation.as_deref();
        let shared = named.or(self.then.first().map(|_| "scenario"));
        let mut request = exchange.request.clone();
        request.conversation = request.conversation.or(shared.map(str::to_owned));
        request
    }
}

/// A request, and what must come of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Exchange {
    /// What is asked.
    pub request: Request,
    /// The actor's answer to their first pause.
    pub confirm: Option<Consent>,
    /// The answer to the first pause for an approver. It names who gives it.
    pub approve: Option<Consent>,
    /// What the result must hold.
    pub expect: Expect,
}

impl Exchange {
    /// An exchange in which no pause is answered.
    pub fn new(request: Request, expect: Expect) -> Self {
        Self { request, confirm: None, approve: None, expect }
    }

    /// Gives its answers to the pauses that they are for. An approval that is refused leaves its pause open.
    pub(crate) async fn answer(
        &self,
        runtime: &Runtime,
        mut result: RunResult,
        watcher: &Watcher<'_>,
    ) -> Result<RunResult, Error> {
        let (mut confirm, mut approve) = (self.confirm.clone(), self.approve.clone());
        while let Some(pause) = &result.confirmation {
            let is_own = pause.approvers.is_empty();
            let Some(consent) = (if is_own { &mut confirm } else { &mut approve }).take() else {
                break;
            };
            match runtime.confirm_watched(&pause.id, consent, watcher).await {
                Err(Error::NotFound | Error::Unresolved(_)) if !is_own => break,
                answered => result = answered?,
            }
        }
        Ok(result)
    }
}

/// What a later request takes over from the one before, unless it gives its own.
const INHERITED: [&str; 3] = ["actor", "input", "now"];
