//! Which pauses and unknown writes the webhook has yet to be told of.
//!
//! There is no queue. Each row says when it is next due, so nothing is lost with a worker, and
//! nothing is told of a pause that has been answered or a person who has been erased.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::db::{Row, params};
use crate::error::Result;
use crate::{JournalEntry, JournalFilter, Pending, Store};

/// Something that is due to be told.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Notice {
    /// What it is about.
    pub subject: Subject,
    /// How often it has been tried before.
    pub tries: u32,
}

/// What waits for a person.
#[derive(Clone, Debug)]
pub enum Subject {
    /// A run has paused.
    Pause(Pending),
    /// Nobody knows what became of a write.
    UnknownWrite(JournalEntry),
}

impl Notice {
    /// Its row: the table, the column that names it, and its value there.
    fn row(&self) -> (&'static str, &'static str, &str) {
        match &self.subject {
            Subject::Pause(pause) => ("confirmations", "id", &pause.id),
            Subject::UnknownWrite(write) => ("journal", "idempotency_key", &write.key),
        }
    }
}

impl Store {
    /// The notices that are due, at most so many of each kind.
    pub async fn due_notices(&self, limit: usize) -> Result<Vec<Notice>> {
        let (now, mut session) = (Timestamp::now(), self.database().session().await?);
        let read = |row: &mut Row<'_>| Ok((row.string()?, row.count::<u32>()?));
        let sql = "select id, notice_tries from confirmations
            where notice_due <= ?1 and expires > ?1 order by notice_due limit ?2";
        let pauses = session.all(sql, params![now, limit], read).await?;
        let sql = "select idempotency_key, notice_tries from journal
            where status in ('sent', 'unknown') and notice_due <= ?1";
        let writes: HashMap<_, _> =
            session.all(sql, params![now], read).await?.into_iter().collect();
        drop(session);

        let mut notices = Vec::new();
        if !writes.is_empty() {
            let unknown = self.journal(&JournalFilter::unknown(None)).await?.into_iter();
            let due = unknown.filter_map(|write| {
                Some(Notice {
                    tries: *writes.get(&write.key)?,
                    subject: Subject::UnknownWrite(write),
                })
            });
            notices.extend(due.take(limit));
        }
        for (id, tries) in pauses {
            let pause = self.confirmation(&id).await?;
            notices.extend(pause.map(|pause| Notice { subject: Subject::Pause(pause), tries }));
        }
        Ok(notices)
    }

    /// Takes this try of a notice until a given time. False if another worker has taken it.
    pub async fn claim_notice(&self, notice: &Notice, until: Timestamp) -> Result<bool> {
        self.move_notice(notice, notice.tries, until).await
    }

    /// Says when a claimed notice is to be tried again, or with no time that it has been delivered.
    pub async fn settle_notice(&self, notice: &Notice, again: Option<Timestamp>) -> Result<()> {
        self.move_notice(notice, notice.tries + 1, again.unwrap_or(Timestamp::MAX)).await.map(drop)
    }

    async fn move_notice(&self, notice: &Notice, tries: u32, due: Timestamp) -> Result<bool> {
        let (table, key, id) = notice.row();
        let sql = format!(
            "update {table} set notice_tries = ?3, notice_due = ?4 where {key} = ?1 and notice_tries = ?2"
        );
        let mut session = self.database().transaction().await?;
        let changed = session.execute(&sql, params![id, tries, notice.tries + 1, due]).await?;
        session.commit().await.map(|()| changed == 1)
    }
}
