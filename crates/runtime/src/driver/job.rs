//! A run and its place in the store: what is saved, and when.

use std::time::Duration;

use jiff::Timestamp;
use remitrun_referee::{
    ActionStatus, Code, Contract, Limits, Memory, Outcome, Permit, Request, Run, RunResult, code,
};
use remitrun_store::{
    Commit, Lease, ListEdit, NewConfirmation, NewWrite, RunStatus, SavedRun, Scope, Settling,
    Store, WriteStatus,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::answered_write::AnsweredWrite;
use super::dialogue::Dialogue;
use super::history::{History, once_stored};
use super::kept::Kept;
use super::log_entry;
use super::shown::{Role, Shown};
use crate::{Error, Records};

/// The version of the working state's JSON.
const FORMAT: u32 = 2;

/// The working state of a run.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub(super) format: u32,
    pub(super) run: Run,
    pub(super) dialogue: Dialogue,
    /// How many requests the model has been sent, which is a script's next turn.
    pub(super) turn: usize,
    pub(super) started: Timestamp,
    pub(super) prompt_hash: String,
    /// Only while it is saved: its edits to the conversation's lists, in place of its memory and messages.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) lists: Vec<ListEdit>,
    /// What the user has written and been shown, that the conversation's list does not have yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) shown: Vec<Shown>,
    /// Whether the run has stepped aside from its conversation, and so is saved whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_aside: bool,
}

impl State {
    pub(super) fn new(
        run: Run,
        dialogue: Dialogue,
        started: Timestamp,
        prompt_hash: String,
    ) -> Self {
        let (format, lists, shown) = (FORMAT, Vec::new(), Vec::new());
        Self { format, run, dialogue, turn: 0, started, prompt_hash, lists, shown, is_aside: false }
    }
}

/// The working state of a conversation.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Conversation {
    pub(super) memory: Memory,
    pub(super) dialogue: Dialogue,
    /// The lists that hold the memory and the messages. In format 1 there are none.
    pub(super) lists: Vec<ListEdit>,
    #[serde(skip)]
    pub(super) history: History,
    /// What runs that stood aside have shown the user since the last message.
    #[serde(skip)]
    pub(super) news: Vec<Shown>,
}

impl Conversation {
    pub(super) async fn load(
        store: &Store,
        lease: &Lease,
        name: &str,
        state: &str,
    ) -> Result<Self, Error> {
        let Self { mut memory, mut dialogue, lists, .. } = read_json(name, state)?;
        let history = History::load(store, lease, lists, &mut memory, &mut dialogue).await?;
        Ok(Self { memory, dialogue, history, ..Self::default() })
    }
}

/// Why no model answered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Setback {
    /// The cause lies outside the request, such as a provider that is down.
    Passing,
    /// The request was refused, or was too dear to send, and would be again.
    Refused,
}

pub(crate) struct Job {
    pub(super) records: Records,
    pub(super) state: State,
    /// Taken only when there is something to keep.
    lease: Option<Lease>,
    /// The confirmation that the next commit must use up.
    pub(super) answered: Option<String>,
    /// The digest of the request, which the first commit of a keyed run ties to its key.
    pub(super) request: Option<String>,
    pub(super) setback: Option<Setback>,
    pub(super) history: History,
    /// The latest request's settlement, until it is known to be written.
    pub(super) settling: Option<Settling>,
}

impl Job {
    pub(super) fn new(records: Records, state: State, lease: Option<Lease>) -> Self {
        Self {
            records,
            state,
            lease,
            answered: None,
            request: None,
            setback: None,
            history: History::default(),
            settling: None,
        }
    }

    pub(crate) async fn load(
        records: Records,
        saved: &SavedRun,
        lease: Lease,
    ) -> Result<Self, Error> {
        let mut state: State = read_json(&saved.id, saved.state.as_deref().unwrap_or_default())?;
        if state.format > FORMAT {
            return Err(Error::Unreadable(saved.id.clone(), "a newer Remit saved it".to_owned()));
        }
        let (lists, memory) = (std::mem::take(&mut state.lists), state.run.memory_mut());
        let history = History::load(records.store(), &lease, lists, memory, &mut state.dialogue);
        let history = history.await?;
        Ok(Self { history, ..Self::new(records, state, Some(lease)) })
    }

    pub(crate) fn run(&self) -> &Run {
        &self.state.run
    }

    /// Takes the run up where it was saved, under the contract as it is now.
    pub(crate) fn resume(&mut self) {
        let name = &self.state.run.request().assistant;
        let contract = self.records.project().assistant(name).cloned();
        let contract = contract.unwrap_or_else(|| Contract::new(name, Limits::new(0)).into());
        self.state.run.resume(&contract, Timestamp::now());
    }

    /// Ends a run that nobody will go on with.
    pub(crate) async fn give_up(mut self, release: bool) -> Result<RunResult, Error> {
        self.state.run.abandon();
        self.state
            .run
            .fail(Code::Interrupted, "I was interrupted, so your request is not resolved.");
        let span = super::spans::given_up(self.run());
        // No user waits for this text. Only a run that stands aside is looked up afterwards.
        let is_shown = self.state.is_aside;
        let result = self.close(false, release, is_shown).await?;
        super::spans::ended(&span, &result);
        Ok(result)
    }

    pub(crate) async fn release(self) {
        if let Some(lease) = self.lease {
            // If this fails, the lease runs out by itself.
            let _ = lease.release().await;
        }
    }

    /// Saves the run as it stands.
    pub(super) async fn checkpoint(&mut self) -> Result<(), Error> {
        self.commit_running(None).await
    }

    /// The one durable transaction before a write: the lease, the spent grant, the quotas, the journal and the run.
    pub(super) async fn journal(&mut self, permit: &Permit) -> Result<(), Error> {
        let (arguments, parts) =
            (permit.arguments().to_string(), crate::quotas::parts(permit.portions()));
        let mut write = NewWrite::new(permit.key(), permit.tool(), &arguments);
        write.quotas = &parts;
        self.commit_running(Some(write)).await
    }

    /// Records a tool's answer to a write, and waits up to `patience` for a store that is away.
    pub(super) async fn settle(
        &mut self,
        key: String,
        status: WriteStatus,
        patience: Duration,
    ) -> Result<(), Error> {
        let lease = self.lease_for(self.run().id())?;
        let (state, store) = (self.saved_state()?, self.records.store().clone());
        let (builds_on_lists, expires) = (self.history.is_stored(), self.expires());
        let is_aside = self.state.is_aside;
        let answered_write =
            AnsweredWrite { store, lease, state, builds_on_lists, is_aside, expires, key, status };
        Ok(answered_write.record(patience).await?)
    }

    pub(super) fn lease_for(&self, run: &str) -> Result<Lease, Error> {
        Ok(self.lease.as_ref().ok_or(Error::Busy)?.for_run(run))
    }

    async fn commit_running(&mut self, journal: Option<NewWrite<'_>>) -> Result<(), Error> {
        let state = self.saved_state()?;
        let mut commit = Commit::default();
        (commit.state, commit.journal) = (Some(&*state), journal);
        self.commit(commit).await
    }

    /// The run's state as JSON. In a conversation, that holds only what this turn has changed.
    fn saved_state(&mut self) -> Result<String, Error> {
        if self.run().request().conversation.is_none()
            || self.run().is_relayed()
            || self.state.is_aside
        {
            return self.to_json(&self.state);
        }
        self.state.lists = self.edits(&[])?;
        let memory = std::mem::take(self.state.run.memory_mut());
        let rest = self.state.dialogue.without_messages();
        let dialogue = std::mem::replace(&mut self.state.dialogue, rest);
        let json = self.to_json(&self.state);
        (*self.state.run.memory_mut(), self.state.dialogue) = (memory, dialogue);
        self.state.lists.clear();
        json
    }

    fn edits(&self, shown: &[Shown]) -> Result<Vec<ListEdit>, Error> {
        let edits = self.history.edits(self.run().memory(), &self.state.dialogue, shown);
        edits.map_err(|error| self.unwritable(&error))
    }

    /// Logs a run that has ended or paused, with the working state that is needed again.
    pub(super) async fn finish(self, keep_result: bool, release: bool) -> Result<RunResult, Error> {
        self.close(keep_result, release, true).await
    }

    async fn close(
        mut self,
        keep_result: bool,
        release: bool,
        is_shown: bool,
    ) -> Result<RunResult, Error> {
        let result = self.state.run.result();
        if is_shown {
            self.state.show(Role::Assistant, &result.text);
        }
        let entry = log_entry::of(&self.state, &result);
        if self.lease.is_none() && result.confirmation.is_none() {
            let store = self.records.store();
            if keep_result {
                let (json, expires) = (self.to_json(&Kept::of(&result))?, self.expires());
                store.append_result(&entry, json, expires).await?;
            } else {
                store.append_log(&entry).await?;
            }
            self.await_settlement().await;
            return Ok(result);
        }
        // Ended or not, a relayed run's next call must find what it has spent.
        let is_relayed = self.state.run.is_relayed();
        let pause = result.confirmation.as_ref().filter(|_| !is_relayed);
        let for_approvers = pause.is_some_and(|pause| !pause.approvers.is_empty());
        let is_in_conversation =
            self.run().request().conversation.is_some() && !self.state.is_aside;
        let (state, conversation) = if for_approvers && is_in_conversation {
            let conversation = self.step_aside()?;
            (Some(self.saved_state()?), Some(conversation))
        } else if is_relayed || pause.is_some() || self.state.is_aside {
            (Some(self.saved_state()?), None)
        } else {
            (None, self.conversation(&result)?)
        };
        let (json, details) = (
            self.to_json(&Kept::of(&result))?,
            pause.map(|pause| self.to_json(pause)).transpose()?,
        );
        let mut commit = Commit::default();
        commit.status = if pause.is_some() { RunStatus::Paused } else { RunStatus::Finished };
        commit.state = state.as_deref();
        if let Some((state, lists)) = &conversation {
            (commit.conversation, commit.lists) = (Some(state.as_str()), lists);
        }
        (commit.result, commit.log, commit.release) = (Some(&*json), Some(&entry), release);
        commit.frees_key = self.frees_key(&result);
        commit.open_confirmation = pause.zip(details.as_deref()).map(|(pause, details)| {
            let mut confirmation = NewConfirmation::new(&pause.id, details);
            confirmation.for_approvers = for_approvers;
            confirmation
        });
        self.commit(commit).await?;
        self.await_settlement().await;
        Ok(result)
    }

    /// Whether the request may be made anew under its key: its failure may pass, and it sent no write.
    fn frees_key(&self, result: &RunResult) -> bool {
        use ActionStatus::{Denied, Rejected};
        self.state.run.request().key.is_some()
            && self.setback == Some(Setback::Passing)
            && result.actions.iter().all(|action| matches!(action.status, Denied | Rejected))
    }

    /// Whether the conversation keeps this run. A message that was refused would spoil each later
    /// request, and one whose key is freed would stand twice.
    fn is_kept(&self, result: &RunResult) -> bool {
        let is_bad = result.outcome == Outcome::Failed
            && result.reason.as_deref() == Some(code::BAD_REQUEST);
        let is_refused = self.setback == Some(Setback::Refused) && result.steps.is_empty();
        !(is_bad || is_refused || self.frees_key(result))
    }

    /// The conversation's state after this run and the edits to its lists, if the run is kept.
    fn conversation(
        &mut self,
        result: &RunResult,
    ) -> Result<Option<(String, Vec<ListEdit>)>, Error> {
        if self.state.run.request().conversation.is_none() || !self.is_kept(result) {
            return Ok(None);
        }
        self.state.dialogue.take(self.state.run.take_feedback());
        let edits = self.edits(&self.state.shown)?;
        Ok(Some((conversation_state(&mut self.state.dialogue, &edits), edits)))
    }

    async fn commit(&mut self, mut commit: Commit<'_>) -> Result<(), Error> {
        let (store, run) = (self.records.store(), &self.state.run);
        if self.lease.is_none() {
            self.lease = store.lease(&scope_of(run.request()), run.id(), None).await?;
        }
        commit.expires = run.confirmation().map_or_else(|| self.expires(), |pause| pause.expires);
        if run.is_relayed() {
            commit.conversation = Some(run.id());
        }
        (commit.use_confirmation, commit.is_aside) =
            (self.answered.as_deref(), self.state.is_aside);
        (commit.request, commit.builds_on_lists) =
            (self.request.as_deref(), self.history.is_stored());
        store.commit(self.lease.as_ref().ok_or(Error::Busy)?, commit).await.map_err(|error| {
            match error {
                remitrun_store::Error::ConfirmationGone => Error::NotFound,
                other => other.into(),
            }
        })?;
        (self.answered, self.request) = (None, None);
        Ok(())
    }

    fn expires(&self) -> Timestamp {
        Timestamp::now().checked_add(self.retention()).unwrap_or(Timestamp::MAX)
    }

    /// To forget a relayed run before its time is up would renew its budget.
    fn retention(&self) -> Duration {
        let (project, run) = (self.records.project(), &self.state.run);
        let contract = project.assistant(&run.request().assistant).filter(|_| run.is_relayed());
        project.retention().max(contract.map_or(Duration::ZERO, |contract| contract.limits.time))
    }

    fn to_json(&self, value: &impl Serialize) -> Result<String, Error> {
        serde_json::to_string(value).map_err(|error| self.unwritable(&error))
    }

    pub(super) fn unwritable(&self, error: &serde_json::Error) -> Error {
        Error::Unreadable(self.run().id().to_owned(), error.to_string())
    }
}

/// What is saved of a conversation beside its lists.
pub(super) fn conversation_state(dialogue: &mut Dialogue, edits: &[ListEdit]) -> String {
    let (dialogue, lists) = (dialogue.without_messages(), once_stored(edits));
    json!({ "format": FORMAT, "dialogue": dialogue, "lists": lists }).to_string()
}

pub(super) fn scope_of(request: &Request) -> Scope {
    Scope {
        tenant: request.actor.tenant.clone(),
        actor: request.actor.id.clone(),
        assistant: request.assistant.clone(),
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(owner: &str, json: &str) -> Result<T, Error> {
    serde_json::from_str(json)
        .map_err(|error| Error::Unreadable(owner.to_owned(), error.to_string()))
}
