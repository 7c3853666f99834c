//! The pauses that wait, as a list for whoever may answer them.

use jiff::Timestamp;
use remitrun_referee::{Actor, Confirmation};
use remitrun_store::{Asker, Pending, Scope};
use serde::Serialize;

use crate::driver::read_json;
use crate::{Error, Records};

/// How many of a tenant's pauses are searched for those that suit one person's roles.
const SEARCHED: usize = 10_000;

/// A confirmation, and whose run it holds up.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pause {
    /// What is to be answered.
    #[serde(flatten)]
    pub confirmation: Confirmation,
    /// The run's id.
    pub run: String,
    /// Whose run it is.
    #[serde(flatten)]
    pub scope: Scope,
    /// The name of its conversation.
    pub conversation: Option<String>,
    /// When it paused.
    pub time: Timestamp,
}

impl TryFrom<Pending> for Pause {
    type Error = Error;

    fn try_from(pending: Pending) -> Result<Self, Error> {
        let Pending { run, scope, conversation, details, time, .. } = pending;
        Ok(Self { confirmation: read_json(&run, &details)?, run, scope, conversation, time })
    }
}

impl Records {
    /// The pauses that this person may answer, oldest first. None is a host that names nobody.
    #[doc(hidden)]
    pub async fn pauses_for(&self, who: Option<&Actor>) -> Result<Vec<Pause>, Error> {
        let asker = who.map(|who| Asker {
            tenant: who.tenant.as_deref(),
            actor: who.id.as_deref(),
            has_roles: !who.roles.is_empty(),
        });
        let mut pauses = Vec::new();
        for pending in self.store().pending_for(asker, SEARCHED).await? {
            let (pause, mut actor) = (Pause::try_from(pending)?, Actor::default());
            (actor.id, actor.tenant) = (pause.scope.actor.clone(), pause.scope.tenant.clone());
            if pause.confirmation.is_for(who, &actor) {
                pauses.push(pause);
            }
        }
        Ok(pauses)
    }
}
