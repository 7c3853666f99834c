//! Request keys, which tie a repeated request to its run for ever, unless that run gives the key back.

use crate::db::{Plan, params};
use crate::error::Result;
use crate::{RunStatus, Scope, Store};

/// What a key stands for.
///
/// It is exhaustive, so that no driver can take a used key for a new one by default.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyClaim {
    /// It was unused, and now names the given run.
    New,
    /// It names an earlier run, which may not have saved anything yet.
    Earlier {
        /// That run's id.
        run: String,
    },
    /// It names a run whose working state is gone.
    Expired {
        /// That run's id.
        run: String,
    },
}

impl Store {
    /// Ties a key to a run, unless it names one already. `request` is a digest of the request.
    pub async fn claim_key(
        &self,
        scope: &Scope,
        key: &str,
        run: &str,
        request: &str,
    ) -> Result<KeyClaim> {
        let id = scope.id_of(key);
        let mut session = self.database().transaction().await?;
        let sql = "insert into request_keys (id, run, request) values (?1, ?2, ?3) on conflict do nothing";
        let run = loop {
            if session.execute(sql, params![&id, run, request]).await? == 1 {
                return session.commit().await.map(|()| KeyClaim::New);
            }
            // On PostgreSQL, the key's run may free it between these two statements.
            let sql = "select run from request_keys where id = ?1";
            if let Some(earlier) = session.first(sql, params![&id], |row| row.string()).await? {
                break earlier;
            }
        };
        let sql = "select status, expires from runs where id = ?1";
        Ok(match session.first(sql, params![&run], RunStatus::read).await? {
            Some((RunStatus::Expired, _)) => KeyClaim::Expired { run },
            _ => KeyClaim::Earlier { run },
        })
    }

    /// The digests of the requests whose keys name a run: the one that started it, and any that confirmed it.
    pub async fn requests_of(&self, run: &str) -> Result<Vec<String>> {
        let sql = "select request from request_keys where run = ?1";
        self.database().session().await?.all(sql, params![run], |row| row.string()).await
    }
}

/// Notes which request started a run. The one that claimed the key may never have got so far.
pub(crate) fn set_request(plan: &mut Plan, run: &str, request: &str) {
    let sql = "update request_keys set request = ?2 where run = ?1 and request <> ?2";
    plan.add(sql, params![run, request]);
}

/// Frees a run's key, unless the run has journalled a write.
pub(crate) fn free(plan: &mut Plan, run: &str) {
    // The row stays, under an id that no key has. It makes the run leave a mark when it is erased,
    // so that a request which has just found the run cannot start it again.
    let sql = "update request_keys set id = 'freed ' || run
        where run = ?1 and not exists (select 1 from journal where run = ?1)";
    plan.add(sql, params![run]);
}
