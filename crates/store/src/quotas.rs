//! Quotas: a total for each period, and each write's part of it.

use jiff::Timestamp;
use remitrun_base::Usd;

use crate::Store;
use crate::db::{Session, params};
use crate::error::Result;
use crate::ledger::read_amount;

/// Whoever changes a total holds this lock.
const LOCK: &str = "quotas";

/// What one write takes of one quota.
#[derive(Clone, Debug)]
pub struct QuotaPart {
    /// The id of the total that it adds to. It must not name a person, since it is never erased early.
    pub total: String,
    /// What it adds.
    pub amount: Usd,
    /// The most that the total may come to.
    pub max: Usd,
    /// When the total is no longer needed.
    pub expires: Timestamp,
}

/// Counts writes that another program will send. Nothing stays counted unless it is committed.
pub struct QuotaCount<'a>(Session<'a>);

impl QuotaCount<'_> {
    /// Counts a write once, however often its key comes. Gives the first part that has no room, if
    /// there is one, and then counts none.
    pub async fn add(&mut self, key: &str, parts: &[QuotaPart]) -> Result<Option<usize>> {
        take(&mut self.0, key, parts).await
    }

    /// The first part that has no room, of a write that is not to be counted yet.
    pub async fn look(&mut self, key: &str, parts: &[QuotaPart]) -> Result<Option<usize>> {
        if is_counted(&mut self.0, key).await? {
            return Ok(None);
        }
        without_room(&mut self.0, parts).await
    }

    /// Keeps what was counted.
    pub async fn commit(self) -> Result<()> {
        self.0.commit().await
    }
}

impl Store {
    /// Begins to count writes that are not journalled.
    pub async fn count_quotas(&self) -> Result<QuotaCount<'_>> {
        self.database().durable_transaction().await.map(QuotaCount)
    }

    /// The first of these parts that has no room just now.
    pub async fn quota_without_room(&self, parts: &[QuotaPart]) -> Result<Option<usize>> {
        without_room(&mut self.database().session().await?, parts).await
    }
}

/// Counts a write, unless it is counted already, or gives the first part that has no room.
pub(crate) async fn take(
    session: &mut Session<'_>,
    key: &str,
    parts: &[QuotaPart],
) -> Result<Option<usize>> {
    if parts.is_empty() {
        return Ok(None);
    }
    session.lock(LOCK)?;
    if is_counted(session, key).await? {
        return Ok(None);
    }
    if let Some(part) = without_room(session, parts).await? {
        return Ok(Some(part));
    }
    for QuotaPart { total, amount, expires, .. } in parts {
        let sql = "insert into quota_parts (idempotency_key, total, amount, expires)
            values (?1, ?2, ?3, ?4) on conflict do nothing";
        // Two quotas that differ only in their limits share a total.
        if session.execute(sql, params![key, total, *amount, *expires]).await? == 1 {
            let sql = "insert into quota_totals (id, used, expires) values (?1, ?2, ?3)
                on conflict (id) do update set used = ?2, expires = ?3";
            let used = used(session, total).await? + *amount;
            session.execute(sql, params![total, used, *expires]).await?;
        }
    }
    Ok(None)
}

/// Gives back what a write took, now that it is known to have failed.
pub(crate) async fn give_back(session: &mut Session<'_>, key: &str) -> Result<()> {
    let sql = "delete from quota_parts where idempotency_key = ?1 returning total, amount";
    let parts =
        session.all(sql, params![key], |row| Ok((row.string()?, read_amount(row)?))).await?;
    for (total, amount) in parts {
        session.lock(LOCK)?;
        let used = used(session, &total).await?.saturating_sub(amount);
        session
            .execute("update quota_totals set used = ?2 where id = ?1", params![&total, used])
            .await?;
    }
    Ok(())
}

async fn is_counted(session: &mut Session<'_>, key: &str) -> Result<bool> {
    let sql = "select total from quota_parts where idempotency_key = ?1";
    Ok(session.first(sql, params![key], |row| row.string()).await?.is_some())
}

async fn without_room(session: &mut Session<'_>, parts: &[QuotaPart]) -> Result<Option<usize>> {
    for (index, part) in parts.iter().enumerate() {
        if used(session, &part.total).await? + part.amount > part.max {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

async fn used(session: &mut Session<'_>, total: &str) -> Result<Usd> {
    let sql = "select used from quota_totals where id = ?1";
    Ok(session.first(sql, params![total], read_amount).await?.unwrap_or_default())
}
