//! Erasing working state when its time is up.

use jiff::Timestamp;

use crate::Store;
use crate::db::params;
use crate::error::Result;

/// Each takes at most `?2` rows that expired by `?1`, and spares what a worker holds.
/// The outer condition repeats the inner, since PostgreSQL checks only it again after a wait.
const ERASURES: [&str; 8] = [
    "delete from quota_totals where expires <= ?1 and id in
        (select id from quota_totals where expires <= ?1 limit ?2)",
    "delete from quota_parts where (idempotency_key, total) in
        (select idempotency_key, total from quota_parts where expires <= ?1 limit ?2)",
    "delete from notes where expires <= ?1 and id in (select id from notes where expires <= ?1 limit ?2)",
    "delete from confirmations where expires <= ?1 and id in
        (select id from confirmations where expires <= ?1 limit ?2)",
    "delete from conversations where expires <= ?1 and id in
        (select id from conversations where expires <= ?1
        and not exists (select 1 from leases where name = conversations.id) limit ?2)",
    "update journal set arguments = null where position in
        (select position from journal where arguments is not null and expires <= ?1 limit ?2)",
    // A run with a key leaves a mark, or a request that had just found it would start it again.
    "update runs set status = 'expired', state = null, result = null where expires <= ?1 and id in
        (select id from runs where status <> 'expired' and expires <= ?1
        and exists (select 1 from request_keys where run = runs.id)
        and not exists (select 1 from leases where name = lease) limit ?2)",
    "delete from runs where expires <= ?1 and id in
        (select id from runs where status <> 'expired' and expires <= ?1
        and not exists (select 1 from request_keys where run = runs.id)
        and not exists (select 1 from leases where name = lease) limit ?2)",
];

/// Runs go on between transactions of this many rows.
const ROWS: u64 = 200;

impl Store {
    /// Erases the runs, conversations, confirmations, quotas and journalled arguments that expired by `now`,
    /// and counts them. End the [abandoned](Self::abandoned) runs first, or they are never logged.
    pub async fn erase_expired(&self, now: Timestamp) -> Result<u64> {
        self.free_abandoned().await?;
        let mut total = 0;
        for sql in ERASURES {
            loop {
                let mut session = self.database().spare_transaction().await?;
                session.lock("erasure")?;
                let erased = session.execute(sql, params![now, ROWS]).await?;
                session.commit().await?;
                total += erased;
                if erased < ROWS {
                    break;
                }
                tokio::task::yield_now().await;
            }
        }
        self.database().scrub().await?;
        Ok(total)
    }
}
