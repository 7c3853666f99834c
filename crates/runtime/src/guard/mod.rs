//! Judges the calls that another agent is about to make, and logs the verdicts.

mod answer;
mod conversation;
pub(crate) mod log_entry;
pub(crate) mod quotas;

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use remitrun_project::Project;
use remitrun_referee::transcript::{Auditor, Entry, Judged};
use remitrun_referee::{Call, Contract};
use remitrun_store::LogEntry;

pub use self::answer::{Guarded, GuardedStep, Shadow};
use self::conversation::Cause;
pub use self::conversation::{Conversation, ConversationError};
pub use self::log_entry::GUARDED;
use self::quotas::{Handover, count_quotas};
use crate::{Error, Runtime};

/// The longest id of a conversation, in bytes. It goes in the log.
const MAX_ID_BYTES: usize = 256;

/// What the guard does with its verdicts, besides logging them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GuardMode {
    /// It gives them.
    #[default]
    Enforce,
    /// It allows every call as the model made it, and says what the verdict would have been.
    Shadow,
}

/// Why the guard gives no verdict. No call may then be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GuardError {
    /// The conversation cannot be judged as it is.
    #[error(transparent)]
    Conversation(#[from] ConversationError),
    /// The verdicts could not be counted or logged.
    #[error(transparent)]
    Log(#[from] Error),
    /// The work was stopped, as it is when Tokio shuts down.
    #[error("the guard was stopped before it had a verdict")]
    Stopped,
}

impl Runtime {
    /// Judges the last reply in another agent's conversation, before any of its calls is made.
    ///
    /// It calls no model and no tool. The verdicts are in the run log before they are returned.
    pub async fn guard(
        &self,
        assistant: &str,
        mut conversation: Conversation,
        mode: GuardMode,
    ) -> Result<Guarded, GuardError> {
        conversation.request.assistant = assistant.to_owned();
        let project = self.project().clone();
        // A long conversation takes a while, and would hold up the other tasks on this thread.
        let judging = tokio::task::spawn_blocking(move || judge(&project, conversation, mode));
        let Judging { contract, mut entry, mut steps, calls } =
            judging.await.map_err(|_| GuardError::Stopped)??;
        let store = self.records().store();
        count_quotas(store, &mut steps, Handover::EachCall).await?;
        log_entry::complete(&mut entry, &contract, &steps, 0, mode);
        store.append_log(&entry).await.map_err(Error::from)?;

        let mut calls = calls.into_iter();
        let steps = steps.into_iter().map(|step| match mode {
            GuardMode::Enforce => GuardedStep::enforced(step),
            GuardMode::Shadow => {
                GuardedStep::shadowed(step, calls.next().map(|(_, it)| it.arguments))
            }
        });
        Ok(Guarded::new(&contract, entry.run, steps.collect()))
    }
}

/// Refuses the id of a conversation that the log could not hold.
pub(crate) fn check_id(id: Option<&str>) -> Result<(), ConversationError> {
    match id.is_some_and(|id| id.len() > MAX_ID_BYTES || id.contains('\0')) {
        true => Err(Cause::BadId(MAX_ID_BYTES).into_error()),
        false => Ok(()),
    }
}

/// The referee's verdicts, before the quotas have been counted.
struct Judging {
    contract: Arc<Contract>,
    entry: LogEntry,
    steps: Vec<Judged>,
    /// In shadow mode, the calls as the model made them.
    calls: Vec<(usize, Call)>,
}

fn judge(
    project: &Project,
    conversation: Conversation,
    mode: GuardMode,
) -> Result<Judging, ConversationError> {
    let (started, time) = (Instant::now(), Timestamp::now());
    let name = &conversation.request.assistant;
    let contract = project
        .assistant(name)
        .ok_or_else(|| Cause::UnknownAssistant(name.clone()).into_error())?;
    let transcript = conversation.into_transcript(&contract.failure_patterns);
    check_id(transcript.id.as_deref())?;
    let mut entry = log_entry::open(contract, &transcript.request, time);
    (entry.conversation, entry.prompt_hash) = (transcript.id.clone(), transcript.digest_of_words());
    let calls = match transcript.entries.last() {
        Some(Entry::Calls(calls)) if mode == GuardMode::Shadow => calls.clone(),
        _ => Vec::new(),
    };
    let steps = Auditor::new(contract).guard(transcript, time)?;
    entry.spent.ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
    Ok(Judging { contract: Arc::clone(contract), entry, steps, calls })
}
