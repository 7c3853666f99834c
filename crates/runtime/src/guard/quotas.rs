//! Counts the writes that another agent is about to send against their quotas.

use remitrun_referee::Verdict;
use remitrun_referee::transcript::Judged;
use remitrun_store::Store;

use crate::Error;
use crate::quotas::parts;

/// How the calls of a judged reply reach the agent that makes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Handover {
    /// Each by itself. After a plain yes the agent makes a call that awaits, and does not ask again.
    EachCall,
    /// All of them if every step is allowed, and otherwise none.
    WholeReply,
}

/// Counts each write that is handed over, once for its key, and rejects those that have no room.
pub(crate) async fn count_quotas(
    store: &Store,
    steps: &mut [Judged],
    handover: Handover,
) -> Result<(), Error> {
    if steps.iter().all(|step| step.portions.is_empty()) {
        return Ok(());
    }
    let mut count = store.count_quotas().await?;
    for step in steps.iter_mut().filter(|step| !step.portions.is_empty()) {
        let (Some(key), parts) = (&step.key, parts(&step.portions)) else {
            step.reject_for_quota(0);
            continue;
        };
        // A blocking finding needs more than a yes, so the agent must ask again.
        let without_room =
            match step.blocking().next().is_some() && step.verdict != Verdict::Allowed {
                true => count.look(key, &parts).await?,
                false => count.add(key, &parts).await?,
            };
        if let Some(portion) = without_room {
            step.reject_for_quota(portion);
        }
    }
    if handover == Handover::EachCall || steps.iter().all(|step| step.verdict == Verdict::Allowed) {
        count.commit().await?;
    }
    Ok(())
}
