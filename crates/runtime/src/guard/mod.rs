//! Judges the calls that another agent is about to make, and logs the verdicts.

mod answer;
mod conversation;
mod log_entry;

use std::time::Instant;

use jiff::Timestamp;
use remitrun_project::Project;
use remitrun_referee::transcript::{Auditor, Entry};
use remitrun_store::LogEntry;

pub use self::answer::{Guarded, GuardedStep, Shadow};
use self::conversation::Cause;
pub use self::conversation::{Conversation, ConversationError};
pub use self::log_entry::GUARDED;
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
    /// The verdicts could not be logged.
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
        let (guarded, entry) = judging.await.map_err(|_| GuardError::Stopped)??;
        let store = self.records().store();
        store.append_log(&entry).await.map_err(Error::from)?;
        Ok(guarded)
    }
}

fn judge(
    project: &Project,
    conversation: Conversation,
    mode: GuardMode,
) -> Result<(Guarded, LogEntry), ConversationError> {
    let (started, time) = (Instant::now(), Timestamp::now());
    let name = &conversation.request.assistant;
    let contract = project
        .assistant(name)
        .ok_or_else(|| Cause::UnknownAssistant(name.clone()).into_error())?;
    let transcript = conversation.into_transcript(&contract.failure_patterns);
    if transcript.id.as_ref().is_some_and(|id| id.len() > MAX_ID_BYTES || id.contains('\0')) {
        return Err(Cause::BadId(MAX_ID_BYTES).into_error());
    }
    let mut entry = log_entry::open(contract, &transcript, time);
    let mut calls = match transcript.entries.last() {
        Some(Entry::Calls(calls)) if mode == GuardMode::Shadow => calls.clone().into_iter(),
        _ => Default::default(),
    };
    let steps = Auditor::new(contract).guard(transcript, time)?;
    log_entry::complete(&mut entry, contract, &steps, mode);
    entry.spent.ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);

    let steps = steps.into_iter().map(|step| match mode {
        GuardMode::Enforce => GuardedStep::enforced(step),
        GuardMode::Shadow => GuardedStep::shadowed(step, calls.next().map(|(_, it)| it.arguments)),
    });
    Ok((Guarded::new(contract, entry.run.clone(), steps.collect()), entry))
}
