//! Whether the store can take a run now. A store that can only be read cannot.

use std::sync::atomic::Ordering;

use jiff::Timestamp;
use uuid::Uuid;

use crate::db::params;
use crate::error::Result;
use crate::{Store, migrate};

/// More than an ordinary run writes. A nearly full disk may take a small row, and still fail every run.
const ROOM_BYTES: usize = 256 << 10;

impl Store {
    /// Checks that the store answers, and that it can be written. After a failure it must also show
    /// that it has room again.
    pub async fn ping(&self) -> Result<()> {
        // Anyone may ask for this, so only one check at a time competes with the runs.
        let _turn = self.0.ping.lock().await;
        let database = self.database();
        migrate::version(&mut database.session().await?).await?;
        let bytes = if database.has_failed.load(Ordering::Relaxed) { ROOM_BYTES } else { 0 };
        // Random, or PostgreSQL would compress it.
        let random = || Uuid::new_v4().simple().to_string();
        let (id, mut filler) = (random(), String::new());
        while filler.len() < bytes {
            filler += &random();
        }
        let mut session = database.transaction().await?;
        let sql = "insert into conversations (id, expires, state) values (?1, ?2, ?3)";
        session.execute(sql, params![&id, Timestamp::UNIX_EPOCH, filler]).await?;
        session.execute("delete from conversations where id = ?1", params![&id]).await?;
        session.commit().await?;
        if bytes > 0 {
            database.has_failed.store(false, Ordering::Relaxed);
        }
        Ok(())
    }
}
