//! The whole assistant as one MCP tool.

use remitrun_referee::{Contract, Effect};
use remitrun_runtime::Relayed;
use remitrun_runtime::{Consent, Error, Outcome, RunResult};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Mcp;
use super::call::{Answer, Progress, text};
use super::rpc::Fault;
use crate::body;

const NAME: &str = "ask";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    message: String,
    conversation: Option<String>,
}

pub(super) fn tool(contract: &Contract) -> Value {
    let reads = contract.tools.values().all(|tool| tool.effect != Effect::Write || !tool.enabled);
    let conversation = "Any name. Messages that give the same one share their history.";
    json!({
        "name": NAME,
        "description": format!("Ask the assistant `{}`. Its job: {}", contract.name, contract.job.trim()),
        "inputSchema": {
            "type": "object",
            "properties": {
                "message": { "type": "string", "description": "The user's own words." },
                "conversation": { "type": "string", "description": conversation },
            },
            "required": ["message"],
            "additionalProperties": false,
        },
        "annotations": { "readOnlyHint": reads },
    })
}

impl Mcp {
    pub(super) async fn ask(&self, relayed: &Relayed, answer: Answer) -> Result<Progress, Fault> {
        let Relayed { request, call, .. } = relayed;
        if call.tool != NAME {
            return Err(Fault::params(format!("there is no tool `{}`, only `{NAME}`", call.tool)));
        }
        let arguments: Arguments = match body::typed("the call", call.arguments.clone()) {
            Ok(arguments) => arguments,
            Err(problem) => {
                let content = [text(problem.detail())];
                return Ok(Progress::Done(json!({ "content": content, "isError": true })));
            }
        };
        let result = match answer {
            Some((id, consent)) => Box::pin(self.go_on(&id, consent)).await,
            None => {
                let mut request = request.clone();
                (request.message, request.is_hearsay) = (arguments.message, true);
                request.conversation = request.conversation.or(arguments.conversation);
                Box::pin(self.runtime.run(request)).await
            }
        };
        let mut result = result.map_err(|error| self.fault(error))?;
        // The client's user is the actor, so there is no use in asking them for an approval.
        Ok(match result.confirmation.take_if(|pause| pause.approvers.is_empty()) {
            Some(confirmation) => Progress::Waits(confirmation),
            None => Progress::Done(finished(&result)),
        })
    }

    async fn go_on(&self, id: &str, consent: Consent) -> Result<RunResult, Error> {
        let pending = self.runtime.records().store().confirmation(id).await?;
        pending.filter(|it| it.scope.assistant == self.request.assistant).ok_or(Error::NotFound)?;
        self.runtime.confirm(id, consent).await
    }
}

fn finished(result: &RunResult) -> Value {
    let whole = json!(result);
    json!({
        "content": [text(&result.text), text(&whole.to_string())],
        "structuredContent": whole,
        "isError": matches!(result.outcome, Outcome::Failed | Outcome::Stopped | Outcome::Refused),
    })
}
