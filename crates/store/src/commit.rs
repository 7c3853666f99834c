//! The one transaction that advances a run.

use jiff::Timestamp;

use crate::db::{Mode, Plan, params};
use crate::error::{Error, Result};
use crate::{
    Lease, ListEdit, LogEntry, QuotaPart, RunStatus, Store, WriteStatus, journal, keys, lists, log,
    quotas,
};

/// What to save of a run. All of it is saved, or none.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Commit<'a> {
    /// Where the run stands.
    pub status: RunStatus,
    /// The run's state, in place of any earlier one.
    pub state: Option<&'a str>,
    /// The run's result, in place of any earlier one.
    pub result: Option<&'a str>,
    /// The conversation's state, if it has changed.
    pub conversation: Option<&'a str>,
    /// How the conversation's lists have changed. They are saved only with its state.
    pub lists: &'a [ListEdit],
    /// Whether the run builds on the lists as they are stored. If so the conversation lasts as long
    /// as the run, even if its time ran out meanwhile. If not, a new state starts with empty lists.
    pub builds_on_lists: bool,
    /// The digest of the request that starts the run, for the run's key.
    pub request: Option<&'a str>,
    /// A write that is about to be sent. With one, the commit waits for the disk.
    pub journal: Option<NewWrite<'a>>,
    /// The key of a journalled write, and what became of it.
    pub settle: Option<(&'a str, WriteStatus)>,
    /// The id of the run's confirmation, to use it up.
    pub use_confirmation: Option<&'a str>,
    /// What a paused run waits for. It lasts until `expires`, or until the run goes on.
    pub open_confirmation: Option<NewConfirmation<'a>>,
    /// The run's log entry, in place of any earlier one.
    pub log: Option<&'a LogEntry>,
    /// Whether the run gives its key back, so that the same request starts a new run.
    /// A run that has journalled a write keeps it regardless.
    pub frees_key: bool,
    /// Whether the run stands aside, so that it is not its conversation's open run.
    pub is_aside: bool,
    /// When the working state is to be erased.
    pub expires: Timestamp,
    /// Whether to give up the lease as well.
    pub release: bool,
}

/// A write to journal before it is sent.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NewWrite<'a> {
    /// Its `Idempotency-Key`. The journal takes each key once.
    pub key: &'a str,
    /// The tool's name.
    pub tool: &'a str,
    /// Its arguments, as JSON.
    pub arguments: &'a str,
    /// What it takes of its quotas. If one has no room, nothing is saved.
    pub quotas: &'a [QuotaPart],
}

impl<'a> NewWrite<'a> {
    /// A write of `tool`, which `key` names.
    pub fn new(key: &'a str, tool: &'a str, arguments: &'a str) -> Self {
        Self { key, tool, arguments, quotas: &[] }
    }
}

/// A confirmation to wait for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NewConfirmation<'a> {
    /// Its id.
    pub id: &'a str,
    /// What the person is shown, as JSON.
    pub details: &'a str,
    /// Whether an approver answers it, and not the run's actor.
    pub for_approvers: bool,
}

impl<'a> NewConfirmation<'a> {
    /// The confirmation that has this id.
    pub fn new(id: &'a str, details: &'a str) -> Self {
        Self { id, details, for_approvers: false }
    }
}

impl Store {
    /// Checks the lease and saves the run. After any error, a write must not be sent.
    pub async fn commit(&self, lease: &Lease, commit: Commit<'_>) -> Result<()> {
        let plan = self.plan(lease, &commit)?;
        let counted = commit.journal.filter(|write| !write.quotas.is_empty());
        let failed = commit.settle.filter(|(_, status)| *status == WriteStatus::Failed);
        let mode = if commit.journal.is_some() { Mode::Durable } else { Mode::Transaction };
        if counted.is_none() && failed.is_none() {
            self.append_plan(plan, mode).await?;
        } else {
            // A quota's totals are read under a lock, for which a whole batch should not wait.
            let mut session = self.database().begin(mode).await?;
            session.send_all(&plan)?;
            if let Some((key, status)) = failed {
                journal::settle(&mut session, lease.run(), key, status).await?;
            }
            if let Some(write) = counted
                && let Some(part) = quotas::take(&mut session, write.key, write.quotas).await?
            {
                return Err(Error::QuotaSpent(part));
            }
            session.commit().await?;
        }
        if commit.release {
            lease.hold.forget();
        }
        Ok(())
    }

    /// All of a commit but what it changes in quotas.
    fn plan(&self, lease: &Lease, commit: &Commit<'_>) -> Result<Plan> {
        let (mut plan, run) = (Plan::default(), lease.run());
        match commit.release {
            true => lease.hold.fence_and_free(&mut plan),
            false => lease.hold.fence(&mut plan),
        }
        save_run(&mut plan, lease, commit);
        save_conversation(&mut plan, lease, commit);
        save_confirmation(&mut plan, run, commit);
        if let Some((key, status)) = commit.settle.filter(|it| it.1 != WriteStatus::Failed) {
            journal::plan_to_settle(&mut plan, run, key, status);
        }
        if let Some(write) = commit.journal {
            journal::add(&mut plan, lease, write, commit.expires);
        }
        if let Some(request) = commit.request {
            keys::set_request(&mut plan, run, request);
        }
        if commit.frees_key {
            keys::free(&mut plan, run);
        }
        if let Some(entry) = commit.log {
            log::add(&mut plan, entry, self.location())?;
        }
        if lease.hold.conversation.is_some() && commit.conversation.is_some() {
            if !commit.builds_on_lists {
                lists::clear(&mut plan, &lease.hold.name);
            }
            lists::edit(&mut plan, &lease.hold.name, commit.lists);
        }
        Ok(plan)
    }
}

fn save_run(plan: &mut Plan, lease: &Lease, commit: &Commit<'_>) {
    let sql = "insert into runs (id, lease, tenant, actor, assistant, conversation, status, expires, result, state, aside)
        values (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
        on conflict (id) do update set status = ?7, expires = ?8, result = ?9, state = ?10, aside = ?11
        where runs.lease = ?2 and runs.tenant is not distinct from ?3
            and runs.actor is not distinct from ?4 and runs.assistant = ?5";
    let (hold, scope) = (&lease.hold, &lease.hold.scope);
    let values = params![
        lease.run(),
        &hold.name,
        &scope.tenant,
        &scope.actor,
        &scope.assistant,
        &hold.conversation,
        commit.status.as_str(),
        commit.expires,
        commit.result,
        commit.state,
        commit.is_aside,
    ];
    plan.require(sql, values, Error::ForeignRun(lease.run().to_owned()));
}

fn save_conversation(plan: &mut Plan, lease: &Lease, commit: &Commit<'_>) {
    if lease.hold.conversation.is_none() {
        return;
    }
    let id = &lease.hold.name;
    if let Some(state) = commit.conversation {
        let sql = "insert into conversations (id, expires, state) values (?1, ?2, ?3)
            on conflict (id) do update set expires = ?2, state = ?3";
        plan.add(sql, params![id, commit.expires, state]);
    } else {
        // It lasts as long as its run, but one that had expired before the run does not come back.
        let alive_at =
            if commit.builds_on_lists { Timestamp::UNIX_EPOCH } else { Timestamp::now() };
        let sql = "update conversations set expires = ?2 where id = ?1 and expires > ?3";
        plan.add(sql, params![id, commit.expires, alive_at]);
    }
}

fn save_confirmation(plan: &mut Plan, run: &str, commit: &Commit<'_>) {
    let now = Timestamp::now();
    if let Some(id) = commit.use_confirmation {
        let sql = "delete from confirmations where id = ?1 and run = ?2 and expires > ?3";
        plan.require(sql, params![id, run, now], Error::ConfirmationGone);
    } else if commit.status != RunStatus::Paused || commit.open_confirmation.is_some() {
        plan.add("delete from confirmations where run = ?1", params![run]);
    }
    if let Some(NewConfirmation { id, details, for_approvers }) = commit.open_confirmation {
        let sql = "insert into confirmations (id, run, time, expires, details, for_approvers)
            values (?1, ?2, ?3, ?4, ?5, ?6)";
        plan.add(sql, params![id, run, now, commit.expires, details, for_approvers]);
    }
}
