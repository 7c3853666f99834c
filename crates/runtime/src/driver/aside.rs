//! Lets a conversation go on while one of its runs waits for an approver.
//!
//! Such a run steps aside: the conversation keeps the turn as far as it got, and the run keeps a
//! copy of all that it needs. From then on neither saves into the other. Whichever of them goes on
//! holds the conversation's lease, and first takes in the writes that the others have made.

use remitrun_referee::Memory;
use remitrun_store::{Lease, ListEdit, RunStatus};

use super::job::{Conversation, Job, State, conversation_state, read_json, scope_of};
use super::unknown::take_resolved;
use crate::{Error, Records};

impl Job {
    /// Parts the paused run from its conversation. Gives that one's state and the edits to its lists.
    pub(super) fn step_aside(&mut self) -> Result<(String, Vec<ListEdit>), Error> {
        let (memory, feedback) = self.run().left_waiting();
        let mut dialogue = self.state.dialogue.clone();
        dialogue.take(feedback);
        dialogue.aside.push(self.run().id().to_owned());
        let shown = std::mem::take(&mut self.state.shown);
        let edits = self.history.edits(&memory, &dialogue, &shown);
        let edits = edits.map_err(|error| self.unwritable(&error))?;
        self.state.dialogue.start_at_first_read();
        self.state.is_aside = true;
        Ok((conversation_state(&mut dialogue, &edits), edits))
    }

    /// Takes in the writes that the conversation's other runs have made during this one's pause.
    pub(super) async fn catch_up(&mut self) -> Result<(), Error> {
        let (records, lease) = (self.records.clone(), self.lease_for(self.run().id())?);
        let mut others = self.state.dialogue.aside.clone();
        if self.state.is_aside {
            let latest = self.latest(&lease).await?;
            self.state.run.memory_mut().take_writes_of(&latest.memory);
            others = latest.dialogue.aside;
            others.retain(|run| run != lease.run());
        } else if others.is_empty() {
            return Ok(());
        }
        for run in others {
            take_writes(&records, &lease, &run, self.state.run.memory_mut()).await?;
        }
        take_resolved(records.store(), self.state.run.memory_mut()).await
    }

    /// The conversation as it stands now, with what its open run has added.
    async fn latest(&self, lease: &Lease) -> Result<Conversation, Error> {
        let (store, request) = (self.records.store(), self.run().request());
        let name = request.conversation.as_deref().unwrap_or_default();
        let found = store.conversation(&scope_of(request), name).await?;
        match (found.open.filter(|open| open.state.is_some()), found.state) {
            (Some(open), _) => {
                let mut job =
                    Self::load(self.records.clone(), &open, lease.for_run(&open.id)).await?;
                let memory = std::mem::take(job.state.run.memory_mut());
                Ok(Conversation { memory, dialogue: job.state.dialogue, ..Conversation::default() })
            }
            (None, Some(state)) => Conversation::load(store, lease, name, &state).await,
            (None, None) => Ok(Conversation::default()),
        }
    }
}

impl Conversation {
    /// Before a new message, learns what has become of the runs that stand aside.
    pub(super) async fn take_news(
        &mut self,
        records: &Records,
        lease: &Lease,
    ) -> Result<(), Error> {
        for run in std::mem::take(&mut self.dialogue.aside) {
            let note = match take_writes(records, lease, &run, &mut self.memory).await? {
                Some(state) if !state.run.has_ended() => {
                    self.dialogue.aside.push(run);
                    continue;
                }
                Some(state) => {
                    self.news.extend(state.shown);
                    let text = state.run.result().text;
                    format!(
                        "A request that waited for approval has ended, and the user was shown this: {text}"
                    )
                }
                None => "A request that waited for approval has expired, and waits no longer."
                    .to_owned(),
            };
            self.memory.stop_waiting_for(&run);
            self.dialogue.note(&note);
        }
        Ok(())
    }
}

/// Adds the writes of a run that stands aside to a memory. Gives the run's state, while it is kept.
async fn take_writes(
    records: &Records,
    lease: &Lease,
    run: &str,
    memory: &mut Memory,
) -> Result<Option<State>, Error> {
    let mut saved = records.store().run(run).await?;
    // This worker has the lease, so the one that left the run unfinished is gone.
    if let Some(left) = saved.as_ref().filter(|saved| saved.status == RunStatus::Running) {
        let mut job = Job::load(records.clone(), left, lease.for_run(run)).await?;
        job.resume();
        job.give_up(false).await?;
        saved = records.store().run(run).await?;
    }
    let Some(state) = saved.and_then(|saved| saved.state) else { return Ok(None) };
    let state: State = read_json(run, &state)?;
    memory.take_writes_of(state.run.memory());
    Ok(Some(state))
}
