//! Takes a message that is only a yes as the answer to its conversation's pause.

use jiff::Timestamp;
use remitrun_base::digest;
use remitrun_referee::{Consent, Contract, Request, RunResult};
use remitrun_store::{KeyClaim, RunStatus};
use serde_json::json;

use super::Drive;
use super::job::{read_json, scope_of};
use super::shown::Role;
use crate::{Error, Runtime};

impl Drive {
    /// The paused run, confirmed. None if the request is an ordinary message, or repeats a key.
    pub(super) async fn confirm_by_message(
        runtime: &Runtime,
        contract: &Contract,
        request: &Request,
    ) -> Result<Option<Self>, Error> {
        let Some(name) =
            request.conversation.as_ref().filter(|_| contract.is_confirmed_by(request))
        else {
            return Ok(None);
        };
        let (store, scope) = (runtime.0.records.store(), scope_of(request));
        let open = store.conversation(&scope, name).await?.open;
        let Some(paused) = open.filter(|run| run.status == RunStatus::Paused) else {
            return Ok(None);
        };
        let Some(result) = &paused.result else { return Ok(None) };
        let pause = read_json::<RunResult>(&paused.id, result)?.confirmation;
        let Some(pause) = pause.filter(|pause| Timestamp::now() < pause.expires) else {
            return Ok(None);
        };
        // The key names the paused run from now on, so that a repeat of this yes cannot confirm a later pause.
        if let Some(key) = &request.key {
            let digest = digest::of_value(&json!(request));
            if store.claim_key(&scope, key, &paused.id, &digest).await? != KeyClaim::New {
                return Ok(None);
            }
        }
        let mut yes = Consent::yes();
        (yes.actor, yes.roles) = (Some(request.actor.clone()), Some(request.actor.roles.clone()));
        match Self::confirm(runtime, &pause.id, yes).await {
            // Someone else has answered it meanwhile.
            Err(Error::NotFound) => Ok(None),
            confirmed => confirmed.map(|mut drive| {
                drive.job.state.show(Role::User, &request.message);
                Some(drive)
            }),
        }
    }
}
