//! `tools/call`: who makes it, and the rounds in which a person is asked about it.

use remitrun_referee::Call;
use remitrun_runtime::Relayed;
use remitrun_runtime::{Confirmation, Consent, Request};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::{Client, shows_forms};
use super::rpc::{Asked, Fault};
use super::{Mcp, Offer, form};
use crate::body;

const MAX_RUN_BYTES: usize = 256;
/// The name of the one entry in `inputRequests` and `inputResponses`.
const QUESTION: &str = "confirmation";
const CANNOT_ASK: &str = "This needs a person's confirmation, and the MCP client cannot ask for \
    one: it does not support elicitation.";

/// How far a call has got.
pub(super) enum Progress {
    /// It is over, with this result.
    Done(Value),
    Waits(Confirmation),
}

/// The id of a confirmation, and what the person said.
pub(super) type Answer = Option<(String, Consent)>;

impl Mcp {
    pub(super) async fn call(&self, client: &Client, asked: &Asked) -> Result<Value, Fault> {
        let relayed = self.relayed(asked)?;
        let can_ask =
            if asked.is_current() { shows_forms(asked.capabilities()) } else { client.shows_forms };
        let mut answer = asked.params["requestState"]
            .as_str()
            .map(|id| (id.to_owned(), form::consent(&asked.params["inputResponses"][QUESTION])));
        let mut went_unasked = false;
        loop {
            if let Some((_, consent)) = &mut answer {
                consent.actor = Some(relayed.request.actor.clone());
                consent.roles = Some(relayed.request.actor.roles.clone());
            }
            let progress = match self.offer {
                Offer::Tools | Offer::PlainTools => self.relay(&relayed, answer).await?,
                Offer::Ask => self.ask(&relayed, answer).await?,
            };
            let confirmation = match progress {
                Progress::Waits(confirmation) => confirmation,
                Progress::Done(mut result) => {
                    if let (true, Some(content)) = (went_unasked, result["content"].as_array_mut())
                    {
                        content.push(text(CANNOT_ASK));
                    }
                    return Ok(result);
                }
            };
            let (form, id) = (form::of(&confirmation), confirmation.id);
            if can_ask && asked.is_current() {
                let question = json!({ "method": "elicitation/create", "params": form });
                return Ok(json!({
                    "resultType": "input_required",
                    "inputRequests": { QUESTION: question },
                    "requestState": id,
                }));
            }
            let said = if can_ask { client.elicit(asked, form).await } else { Value::Null };
            (answer, went_unasked) = (Some((id, form::consent(&said))), !can_ask);
        }
    }

    fn relayed(&self, asked: &Asked) -> Result<Relayed, Fault> {
        let Some(tool) = asked.params["name"].as_str() else {
            return Err(Fault::params("`name` must be the name of a tool"));
        };
        let arguments = Some(asked.params["arguments"].clone()).filter(|given| !given.is_null());
        let arguments = arguments.unwrap_or_else(|| json!({}));
        let call = Call { id: String::new(), tool: self.contracts_name(tool), arguments };
        let run: Option<String> = member(asked, "remit/run")?;
        if run.as_ref().is_some_and(|run| !(1..=MAX_RUN_BYTES).contains(&run.len())) {
            return Err(Fault::params(format!("`remit/run` must have 1 to {MAX_RUN_BYTES} bytes")));
        }
        Ok(Relayed { request: self.request_of(asked)?, run, call })
    }

    fn request_of(&self, asked: &Asked) -> Result<Request, Fault> {
        let mut request = self.request.clone();
        let (input, grants) = (member(asked, "remit/input")?, member(asked, "remit/grants")?);
        let Some(caller) = &self.caller else {
            if input.is_some() || grants.is_some() {
                let why = "on standard input, `remit/input` and `remit/grants` may not be stated";
                return Err(Fault::params(why));
            }
            return Ok(request);
        };
        (request.input, request.grants) = (input.unwrap_or_default(), grants.unwrap_or_default());
        let contract = self.runtime.project().assistant(&request.assistant);
        let vetted = caller.vet(&mut request, contract.map(AsRef::as_ref));
        vetted.map(|()| request).map_err(|problem| Fault::params(problem.detail()))
    }
}

fn member<T: DeserializeOwned>(asked: &Asked, key: &str) -> Result<Option<T>, Fault> {
    body::typed(&format!("`{key}`"), asked.meta(key).clone())
        .map_err(|problem| Fault::params(problem.detail()))
}

/// One block of a result's `content`.
pub(super) fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}
