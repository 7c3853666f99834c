//! Each tool of the contract as an MCP tool.

use std::borrow::Cow;

use remitrun_models::wire_name;
use remitrun_referee::{Contract, Effect, briefing};
use remitrun_runtime::Drive;
use remitrun_runtime::Handled;
use remitrun_runtime::Relayed;
use remitrun_runtime::Settled;
use serde_json::{Value, json};

use super::call::{Answer, Progress, text};
use super::rpc::Fault;
use super::{Mcp, Offer};

impl Mcp {
    pub(super) fn tools(&self, contract: &Contract) -> Vec<Value> {
        let describe = |offer: briefing::Offer| {
            let tool = contract.tools.get(&offer.name);
            let mut schema = offer.parameters;
            // A client refuses the whole list if one schema leaves this out.
            schema["type"] = json!("object");
            json!({
                "name": self.served_name(&offer.name),
                "description": offer.description,
                "inputSchema": schema,
                "annotations": { "readOnlyHint": tool.is_some_and(|it| it.effect != Effect::Write) },
            })
        };
        briefing::tools(contract).into_iter().map(describe).collect()
    }

    /// A plain name is the one that models get. A project in which two tools share one does not load.
    fn served_name<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if self.offer == Offer::PlainTools { wire_name(name) } else { name.into() }
    }

    /// The contract's name for the tool that a client calls. Any other name is left to the referee.
    pub(super) fn contracts_name(&self, called: &str) -> String {
        let contract = self.runtime.project().assistant(&self.request.assistant);
        let mut names = contract.into_iter().flat_map(|contract| contract.tools.keys());
        let name = names.find(|name| self.served_name(name) == called);
        name.map_or(called, String::as_str).to_owned()
    }

    pub(super) async fn relay(&self, relayed: &Relayed, answer: Answer) -> Result<Progress, Fault> {
        let _turn = self.turn.lock().await;
        let (contract, (id, consent)) = (self.contract().await?, answer.unzip());
        let handling = Drive::relay(&self.runtime, relayed.clone(), id.as_deref().zip(consent));
        match Box::pin(handling).await.map_err(|error| self.fault(error))? {
            Handled::Waits(confirmation) => Ok(Progress::Waits(confirmation)),
            Handled::Unfit(why) => Err(Fault::params(why)),
            Handled::Settled(settled) if contract.tools.contains_key(&relayed.call.tool) => {
                Ok(Progress::Done(result(&settled)))
            }
            // The referee has rejected it. The protocol wants that said as an error.
            Handled::Settled(settled) => {
                Err(Fault::params(format!("there is no tool `{}`", relayed.call.tool))
                    .data(account(&settled)))
            }
        }
    }
}

fn result(settled: &Settled) -> Value {
    let told = &settled.told;
    let mut result = json!({
        "content": [text(&told.content)],
        "isError": told.is_error,
        "_meta": { "remit/step": account(settled) },
    });
    if let Ok(structured @ Value::Object(_)) = serde_json::from_str(&told.content) {
        result["structuredContent"] = structured;
    }
    result
}

/// What the application, and not its model, may want to know.
fn account(Settled { run, step, commands, left, .. }: &Settled) -> Value {
    let step = step.as_ref();
    json!({
        "run": run,
        "verdict": step.map(|step| step.verdict),
        "codes": step.map(|step| &step.codes),
        "findings": step.map(|step| &step.detail.findings),
        "commands": commands,
        "left": left,
    })
}
