//! Each tool of the contract as an MCP tool.

use remitrun_referee::{Contract, Effect, briefing};
use remitrun_runtime::Drive;
use remitrun_runtime::Handled;
use remitrun_runtime::Relayed;
use remitrun_runtime::Settled;
use serde_json::{Value, json};

use super::Mcp;
use super::call::{Answer, Progress, text};
use super::rpc::Fault;

pub(super) fn list(contract: &Contract) -> Vec<Value> {
    let describe = |offer: briefing::Offer| {
        let reads = contract.tools.get(&offer.name).is_some_and(|it| it.effect != Effect::Write);
        json!({
            "name": offer.name,
            "description": offer.description,
            "inputSchema": offer.parameters,
            "annotations": { "readOnlyHint": reads },
        })
    };
    briefing::tools(contract).into_iter().map(describe).collect()
}

impl Mcp {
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
