//! The write journal: each write is in it before it is sent.

use jiff::Timestamp;
use serde::Serialize;

use crate::db::{Plan, Row, Session, params};
use crate::error::{Error, Fault, Result};
use crate::lease::Ticket;
use crate::{Lease, NewWrite, Scope, Store, quotas};

/// What became of a journalled write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WriteStatus {
    /// A living worker is sending it.
    Sent,
    /// It took effect.
    Done,
    /// It did not.
    Failed,
    /// Nobody knows.
    Unknown,
}

impl WriteStatus {
    /// The word for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Sent => "sent",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        }
    }

    fn read(row: &mut Row<'_>) -> Result<Self, Fault> {
        let (word, all) = (row.text()?, [Self::Sent, Self::Done, Self::Failed, Self::Unknown]);
        all.into_iter()
            .find(|status| status.as_str() == word)
            .ok_or_else(|| Fault::unreadable("a write's status"))
    }
}

/// A write in the journal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct JournalEntry {
    /// Its `Idempotency-Key`.
    pub key: String,
    /// Its run's id.
    pub run: String,
    /// Whose run it was.
    #[serde(flatten)]
    pub scope: Scope,
    /// The tool's name.
    pub tool: String,
    /// Its arguments as JSON, until they expire.
    pub arguments: Option<String>,
    /// What became of it.
    pub status: WriteStatus,
    /// When it was journalled.
    pub time: Timestamp,
    /// Set if the status is a person's finding.
    pub resolved: Option<Resolved>,
}

/// The record of a person's finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resolved {
    /// When it was recorded.
    pub time: Timestamp,
    /// Who found out.
    pub by: Option<String>,
    /// What they wrote.
    pub note: Option<String>,
}

/// What a person found out about an unknown write.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Resolution {
    /// Whether it took effect.
    pub done: bool,
    /// Who found out.
    pub by: Option<String>,
    /// Anything worth keeping. It does not expire.
    pub note: Option<String>,
}

impl Resolution {
    /// A finding that the write took effect, or did not.
    pub fn new(done: bool, by: Option<String>, note: Option<String>) -> Self {
        Self { done, by, note }
    }
}

/// Which writes to list.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JournalFilter {
    /// Only this run's.
    pub run: Option<String>,
    /// Only those that are unknown.
    pub unknown: bool,
    /// At most so many.
    pub limit: Option<usize>,
}

impl JournalFilter {
    /// The writes whose fate is unknown: one run's, or all.
    pub fn unknown(run: Option<String>) -> Self {
        Self { run, unknown: true, limit: None }
    }
}

macro_rules! select_writes {
    ($condition:literal) => {
        concat!(
            "select idempotency_key, run, tenant, actor, assistant, tool,
                case when expires > ?1 then arguments end, status, time, resolved, resolved_by, note,
                holder, token
            from journal left join leases on name = lease and status = 'sent'
            where ",
            $condition,
            " order by position desc limit ?3"
        )
    };
}

fn read(found: &mut Vec<(JournalEntry, Option<Ticket>)>, row: &mut Row<'_>) -> Result<(), Fault> {
    let entry = JournalEntry {
        key: row.string()?,
        run: row.string()?,
        scope: Scope::read(row)?,
        tool: row.string()?,
        arguments: row.maybe_string()?,
        status: WriteStatus::read(row)?,
        time: row.time()?,
        resolved: {
            let (time, by, note) = (row.maybe_time()?, row.maybe_string()?, row.maybe_string()?);
            time.map(|time| Resolved { time, by, note })
        },
    };
    found.push((entry, Ticket::read(row)?));
    Ok(())
}

impl Store {
    /// Journalled writes, newest first. One whose worker died while sending it is `unknown`.
    pub async fn journal(&self, filter: &JournalFilter) -> Result<Vec<JournalEntry>> {
        let sql = match (&filter.run, filter.unknown) {
            (Some(_), _) => select_writes!("run = ?2"),
            (None, true) => select_writes!("status in ('sent', 'unknown')"),
            (None, false) => select_writes!("true"),
        };
        let limit = filter.limit.unwrap_or(usize::MAX);
        let values =
            params![Timestamp::now(), &filter.run, if filter.unknown { usize::MAX } else { limit }];
        let found = self.database().scan(sql, values, Vec::new(), read).await?;

        let mut session = self.database().session().await?;
        let mut entries = Vec::new();
        for (mut entry, ticket) in found {
            if entry.status == WriteStatus::Sent && !self.is_held(&mut session, ticket).await? {
                // Its worker may have settled it and left since the scan.
                let sql =
                    "select status from journal where idempotency_key = ?1 and status <> 'sent'";
                let settled = session.first(sql, params![&entry.key], WriteStatus::read).await?;
                entry.status = settled.unwrap_or(WriteStatus::Unknown);
            }
            if entries.len() < limit && (!filter.unknown || entry.status == WriteStatus::Unknown) {
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    /// Records a tool's answer to a write, for a worker that has lost the run's lease.
    pub async fn settle_write(&self, run: &str, key: &str, status: WriteStatus) -> Result<()> {
        let mut session = self.database().transaction().await?;
        settle(&mut session, run, key, status).await?;
        session.commit().await
    }

    /// Records what became of a run's unknown writes, and gives them. A finding is recorded once.
    pub async fn resolve(&self, run: &str, resolution: &Resolution) -> Result<Vec<JournalEntry>> {
        let filter = JournalFilter::unknown(Some(run.to_owned()));
        let unknown = self.journal(&filter).await?;
        let status = if resolution.done { WriteStatus::Done } else { WriteStatus::Failed };
        let record = Resolved {
            time: Timestamp::now(),
            by: resolution.by.clone(),
            note: resolution.note.clone(),
        };
        let sql = "update journal set status = ?2, resolved = ?3, resolved_by = ?4, note = ?5
            where idempotency_key = ?1 and status in ('sent', 'unknown')";
        let mut session = self.database().durable_transaction().await?;
        let mut resolved = Vec::new();
        for entry in unknown {
            let values =
                params![entry.key.clone(), status.as_str(), record.time, &record.by, &record.note];
            if session.execute(sql, values).await? == 1 {
                resolved.push(JournalEntry { status, resolved: Some(record.clone()), ..entry });
            }
        }
        for entry in resolved.iter().filter(|_| !resolution.done) {
            quotas::give_back(&mut session, &entry.key).await?;
        }
        session.commit().await?;
        Ok(resolved)
    }
}

pub(crate) fn add(plan: &mut Plan, lease: &Lease, write: NewWrite<'_>, expires: Timestamp) {
    let sql = "insert into journal
        (idempotency_key, run, lease, tenant, actor, assistant, tool, status, time, expires, arguments)
        values (?1, ?2, ?3, ?4, ?5, ?6, ?7, 'sent', ?8, ?9, ?10) on conflict do nothing";
    let Scope { tenant, actor, assistant } = &lease.hold.scope;
    let (NewWrite { key, tool, arguments, .. }, now) = (write, Timestamp::now());
    let values = params![
        key,
        lease.run(),
        &lease.hold.name,
        tenant,
        actor,
        assistant,
        tool,
        now,
        expires,
        arguments
    ];
    plan.require(sql, values, Error::AlreadyJournalled(key.to_owned()));
}

const SETTLE: &str = "update journal set status = ?3
    where idempotency_key = ?1 and run = ?2 and status in ('sent', 'unknown')";

/// As [`settle`], for a write that has not failed and so gives nothing back to a quota.
pub(crate) fn plan_to_settle(plan: &mut Plan, run: &str, key: &str, status: WriteStatus) {
    plan.add(SETTLE, params![key, run, status.as_str()]);
}

/// Records what became of a write, unless that is known already.
pub(crate) async fn settle(
    session: &mut Session<'_>,
    run: &str,
    key: &str,
    status: WriteStatus,
) -> Result<()> {
    let is_news = session.execute(SETTLE, params![key, run, status.as_str()]).await? == 1;
    if is_news && status == WriteStatus::Failed {
        quotas::give_back(session, key).await?;
    }
    Ok(())
}

/// Marks as unknown what an earlier holder of the lease was sending.
pub(crate) fn give_up(session: &mut Session<'_>, lease: &str) -> Result<()> {
    let sql =
        "update journal set status = 'unknown' where lease = ?1 and status in ('sent', 'unknown')";
    session.send(sql, params![lease])
}
