//! The one transaction that advances a run.

use jiff::Timestamp;

use crate::db::{Session, params};
use crate::error::{Error, Result};
use crate::log::LogRow;
use crate::{
    Lease, ListEdit, LogEntry, QuotaPart, RunStatus, Store, WriteStatus, journal, keys, lists, log,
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
        let entry = commit.log.map(|entry| LogRow::new(entry, self.location())).transpose()?;
        let mut session = match commit.journal {
            Some(_) => self.database().durable_transaction().await?,
            None => self.database().transaction().await?,
        };
        lease.hold.fence(&mut session).await?;
        save_run(&mut session, lease, &commit).await?;
        save_conversation(&mut session, lease, &commit).await?;
        save_confirmation(&mut session, lease.run(), &commit).await?;
        if let Some((key, status)) = commit.settle {
            journal::settle(&mut session, lease.run(), key, status).await?;
        }
        if let Some(write) = commit.journal {
            journal::add(&mut session, lease, write, commit.expires).await?;
        }
        if let Some(request) = commit.request {
            keys::set_request(&mut session, lease.run(), request).await?;
        }
        if commit.frees_key {
            keys::free(&mut session, lease.run()).await?;
        }
        log::add(&mut session, entry.as_ref().as_slice()).await?;
        if commit.release {
            lease.hold.delete(&mut session).await?;
        }
        session.commit().await?;
        if commit.release {
            lease.hold.forget();
        }
        Ok(())
    }
}

async fn save_run(session: &mut Session<'_>, lease: &Lease, commit: &Commit<'_>) -> Result<()> {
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
    match session.execute(sql, values).await? {
        0 => Err(Error::ForeignRun(lease.run().to_owned())),
        _ => Ok(()),
    }
}

async fn save_conversation(
    session: &mut Session<'_>,
    lease: &Lease,
    commit: &Commit<'_>,
) -> Result<()> {
    if lease.hold.conversation.is_none() {
        return Ok(());
    }
    let id = &lease.hold.name;
    if let Some(state) = commit.conversation {
        let sql = "insert into conversations (id, expires, state) values (?1, ?2, ?3)
            on conflict (id) do update set expires = ?2, state = ?3";
        session.execute(sql, params![id, commit.expires, state]).await?;
        if !commit.builds_on_lists {
            lists::clear(session, id).await?;
        }
        lists::edit(session, id, commit.lists).await?;
    } else {
        // It lasts as long as its run, but one that had expired before the run does not come back.
        let alive_at =
            if commit.builds_on_lists { Timestamp::UNIX_EPOCH } else { Timestamp::now() };
        let sql = "update conversations set expires = ?2 where id = ?1 and expires > ?3";
        session.execute(sql, params![id, commit.expires, alive_at]).await?;
    }
    Ok(())
}

async fn save_confirmation(
    session: &mut Session<'_>,
    run: &str,
    commit: &Commit<'_>,
) -> Result<()> {
    let now = Timestamp::now();
    if let Some(id) = commit.use_confirmation {
        let sql = "delete from confirmations where id = ?1 and run = ?2 and expires > ?3";
        if session.execute(sql, params![id, run, now]).await? == 0 {
            return Err(Error::ConfirmationGone);
        }
    } else if commit.status != RunStatus::Paused || commit.open_confirmation.is_some() {
        session.execute("delete from confirmations where run = ?1", params![run]).await?;
    }
    if let Some(NewConfirmation { id, details, for_approvers }) = commit.open_confirmation {
        let sql = "insert into confirmations (id, run, time, expires, details, for_approvers)
            values (?1, ?2, ?3, ?4, ?5, ?6)";
        session.execute(sql, params![id, run, now, commit.expires, details, for_approvers]).await?;
    }
    Ok(())
}
