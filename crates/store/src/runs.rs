//! Reading working state: runs, conversations and confirmations.
//!
//! What is past its time reads as gone, whether or not it has been erased yet.

use jiff::Timestamp;

use crate::db::{Row, params};
use crate::error::{Fault, Result};
use crate::lease::Ticket;
use crate::{Scope, Store};

/// Where a saved run stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunStatus {
    /// A worker is at it, or was when it died.
    #[default]
    Running,
    /// It waits for a person or for the application.
    Paused,
    /// It has ended.
    Finished,
    /// Its working state is gone.
    Expired,
}

impl RunStatus {
    /// The word for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Finished => "finished",
            Self::Expired => "expired",
        }
    }

    /// Reads the next two columns, `status, expires`.
    pub(crate) fn read(row: &mut Row<'_>) -> Result<(Self, Timestamp), Fault> {
        let (word, expires) = (row.text()?, row.time()?);
        let all = [Self::Running, Self::Paused, Self::Finished, Self::Expired];
        let status = all.into_iter().find(|status| status.as_str() == word);
        match status.ok_or_else(|| Fault::unreadable("a run's status"))? {
            // An unfinished run must still be ended and logged.
            Self::Paused | Self::Finished if expires <= Timestamp::now() => {
                Ok((Self::Expired, expires))
            }
            status => Ok((status, expires)),
        }
    }
}

/// A run, as it was last committed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SavedRun {
    /// The run's id.
    pub id: String,
    /// Whose it is.
    pub scope: Scope,
    /// The name of its conversation.
    pub conversation: Option<String>,
    /// Where it stands.
    pub status: RunStatus,
    /// Its state.
    pub state: Option<String>,
    /// Its result, with particulars that are not for its user.
    pub result: Option<String>,
    /// When its state and result are erased.
    pub expires: Timestamp,
}

macro_rules! select_runs {
    ($rest:literal) => {
        concat!("select id, tenant, actor, assistant, conversation, status, expires, state, result from runs ", $rest)
    };
}

impl SavedRun {
    fn read(row: &mut Row<'_>) -> Result<Self, Fault> {
        let (id, scope, conversation) = (row.string()?, Scope::read(row)?, row.maybe_string()?);
        let (status, expires) = RunStatus::read(row)?;
        let (state, result) = match status {
            RunStatus::Expired => (None, None),
            _ => (row.maybe_string()?, row.maybe_string()?),
        };
        Ok(Self { id, scope, conversation, status, state, result, expires })
    }
}

/// What is saved of a conversation. A new one has nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conversation {
    /// Its state.
    pub state: Option<String>,
    /// Its run that is unfinished or paused, and does not stand aside.
    pub open: Option<SavedRun>,
}

/// A confirmation that can still be answered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pending {
    /// The confirmation's id.
    pub id: String,
    /// The paused run's id.
    pub run: String,
    /// Whose run it is.
    pub scope: Scope,
    /// The name of the run's conversation.
    pub conversation: Option<String>,
    /// What the person is shown, as JSON.
    pub details: String,
    /// When the run paused.
    pub time: Timestamp,
    /// When it can no longer be answered.
    pub expires: Timestamp,
}

macro_rules! select_pending {
    ($rest:literal) => {
        concat!(
            "select c.id, run, tenant, actor, assistant, conversation, details, time, c.expires
            from confirmations c join runs on runs.id = run where c.expires > ?1 ",
            $rest
        )
    };
}

/// Who asks for the confirmations that they may answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Asker<'a> {
    /// Their organisation.
    pub tenant: Option<&'a str>,
    /// Their id.
    pub actor: Option<&'a str>,
    /// Whether they have any role.
    pub has_roles: bool,
}

impl Pending {
    fn keep(all: &mut Vec<Self>, row: &mut Row<'_>) -> Result<(), Fault> {
        Self::read(row).map(|one| all.push(one))
    }

    fn read(row: &mut Row<'_>) -> Result<Self, Fault> {
        Ok(Self {
            id: row.string()?,
            run: row.string()?,
            scope: Scope::read(row)?,
            conversation: row.maybe_string()?,
            details: row.string()?,
            time: row.time()?,
            expires: row.time()?,
        })
    }
}

impl Store {
    /// A run, whoever's it is. The caller compares its scope.
    pub async fn run(&self, id: &str) -> Result<Option<SavedRun>> {
        let mut session = self.database().session().await?;
        session.first(select_runs!("where id = ?1"), params![id], SavedRun::read).await
    }

    /// The conversation that has this name within the scope.
    pub async fn conversation(&self, scope: &Scope, name: &str) -> Result<Conversation> {
        let id = scope.id_of(name);
        let mut session = self.database().session().await?;
        let sql = "select state from conversations where id = ?1 and expires > ?2";
        let state = session.first(sql, params![&id, Timestamp::now()], |row| row.string()).await?;
        let sql = select_runs!(
            "where lease = ?1 and status in ('running', 'paused') and aside = 0 order by expires"
        );
        let runs = session.all(sql, params![&id], SavedRun::read).await?;
        Ok(Conversation {
            state,
            open: runs.into_iter().find(|run| run.status != RunStatus::Expired),
        })
    }

    /// A confirmation, unless it is unknown, used or expired. The caller compares its scope.
    pub async fn confirmation(&self, id: &str) -> Result<Option<Pending>> {
        let mut session = self.database().session().await?;
        session
            .first(select_pending!("and c.id = ?2"), params![Timestamp::now(), id], Pending::read)
            .await
    }

    /// The confirmations that can still be answered, newest first.
    pub async fn pending(&self, limit: usize) -> Result<Vec<Pending>> {
        let sql = select_pending!("order by time desc limit ?2");
        self.database().scan(sql, params![Timestamp::now(), limit], Vec::new(), Pending::keep).await
    }

    /// The confirmations that may be for this actor, oldest first: their own and, if they have
    /// roles, those of their tenant that wait for an approver. With no actor, everybody's own.
    pub async fn pending_for(&self, who: Option<Asker<'_>>, limit: usize) -> Result<Vec<Pending>> {
        let sql = select_pending!(
            "and (?3 = 0 and for_approvers = 0 or ?3 = 1 and tenant is not distinct from ?4
                and (for_approvers = 0 and actor is not distinct from ?5 or for_approvers = 1 and ?6 = 1))
            order by time limit ?2"
        );
        let Asker { tenant, actor, has_roles } = who.unwrap_or_default();
        let values = params![Timestamp::now(), limit, who.is_some(), tenant, actor, has_roles];
        self.database().scan(sql, values, Vec::new(), Pending::keep).await
    }

    /// Unfinished runs whose holder is gone, oldest first.
    pub async fn abandoned(&self, limit: usize) -> Result<Vec<SavedRun>> {
        let mut session = self.database().session().await?;
        // SQLite uses a partial index only where the query repeats its condition.
        let sql = "select id, holder, token from runs left join leases on name = lease
            where status in ('running', 'paused') and status = 'running' order by expires";
        let running =
            session.all(sql, params![], |row| Ok((row.string()?, Ticket::read(row)?))).await?;
        let mut found = Vec::new();
        for (id, ticket) in running {
            if found.len() < limit && !self.is_held(&mut session, ticket).await? {
                let sql = select_runs!("where id = ?1 and status = 'running'");
                found.extend(session.first(sql, params![id], SavedRun::read).await?);
            }
        }
        Ok(found)
    }
}
