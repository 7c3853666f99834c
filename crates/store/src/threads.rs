//! The run log by conversation.

use jiff::Timestamp;
use serde::Serialize;

use crate::db::Row;
use crate::error::{Fault, Result};
use crate::log::select_log;
use crate::{LogFilter, Scope, Store};

/// The entries that one conversation has in the log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Thread {
    /// Whose conversation it is.
    #[serde(flatten)]
    pub scope: Scope,
    /// Its name.
    pub conversation: String,
    /// How many entries it has.
    pub entries: i64,
    /// How many of them have a step with a code.
    pub with_codes: i64,
    /// When the first was made.
    pub first: Timestamp,
    /// When the last was made.
    pub last: Timestamp,
    /// The id of one of its runs.
    pub run: String,
    /// Where the next page starts, if this is the last of its page.
    pub position: i64,
}

impl Store {
    /// Conversations, those that went on latest first. `after` is the `position` of the one before.
    pub async fn threads(
        &self,
        filter: &LogFilter,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Vec<Thread>> {
        // In `facts`, only a code puts a space after a comma.
        let sql = select_log!(
            "tenant, actor, assistant, conversation, count(*),
                count(case when facts like '%, %' then 1 end),
                min(time), max(time), max(run), max(position)",
            "and conversation is not null group by conversation, tenant, actor, assistant
                having max(position) < ?11 order by max(position) desc limit ?12"
        );
        let mut values = filter.params();
        values.extend([after.unwrap_or(i64::MAX).into(), limit.into()]);
        self.database().scan(sql, &values, Vec::new(), keep).await
    }
}

fn keep(threads: &mut Vec<Thread>, row: &mut Row<'_>) -> Result<(), Fault> {
    threads.push(Thread {
        scope: Scope::read(row)?,
        conversation: row.string()?,
        entries: row.integer()?,
        with_codes: row.integer()?,
        first: row.time()?,
        last: row.time()?,
        run: row.string()?,
        position: row.integer()?,
    });
    Ok(())
}
