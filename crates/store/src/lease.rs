//! Leases: one worker at a time for a run and its conversation.
//!
//! A lease is a row that names a holder and a token. It is free when the row is missing or the
//! holder is gone. Being gone is only ever a guess, so safety rests on the token alone: taking a
//! lease replaces it, and each commit checks it.

use std::collections::HashSet;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::db::{Plan, Row, Session, params};
use crate::error::{Error, Fault, Result};
use crate::{Scope, Store, locked};

const FREE: &str = "delete from leases where name = ?1 and holder = ?2 and token = ?3";

/// This worker.
pub(crate) struct Holder {
    pub(crate) id: i64,
    next_token: AtomicI64,
    /// The tokens in use. A row with any other is free for this worker before it is deleted.
    tokens: Mutex<HashSet<i64>>,
}

impl Holder {
    pub(crate) fn new() -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        let id = ((high ^ low) >> 1).cast_signed();
        Self { id, next_token: AtomicI64::new(0), tokens: Mutex::default() }
    }
}

/// Who last took a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket {
    holder: i64,
    token: i64,
}

impl Ticket {
    /// Reads the next two columns, `holder, token`, which an outer join may leave null.
    pub(crate) fn read(row: &mut Row<'_>) -> Result<Option<Self>, Fault> {
        Ok(row
            .maybe_integer()?
            .zip(row.maybe_integer()?)
            .map(|(holder, token)| Self { holder, token }))
    }

    /// The lease's present ticket. Nobody else can take the lease until the transaction ends.
    async fn lock(session: &mut Session<'_>, name: &str) -> Result<Option<Self>> {
        session.lock(name)?;
        let sql = "select holder, token from leases where name = ?1";
        Ok(session.first(sql, params![name], Self::read).await?.flatten())
    }
}

/// The right to advance a run and its conversation. Dropping it frees them.
#[derive(Debug)]
pub struct Lease {
    run: String,
    pub(crate) hold: Arc<Hold>,
}

#[derive(Debug)]
pub(crate) struct Hold {
    store: Store,
    ticket: Ticket,
    /// The conversation's id, or else one made from the run's.
    pub(crate) name: String,
    pub(crate) scope: Scope,
    pub(crate) conversation: Option<String>,
}

impl Lease {
    /// The run's id.
    pub fn run(&self) -> &str {
        &self.run
    }

    /// The same hold, for another run of the conversation, such as one that a new message ends.
    #[must_use]
    pub fn for_run(&self, run: &str) -> Self {
        Self { run: run.to_owned(), hold: Arc::clone(&self.hold) }
    }

    /// Frees the run, and returns once other workers can see that.
    pub async fn release(self) {
        let Hold { store, ticket, name, .. } = &*self.hold;
        // On failure, dropping goes on trying.
        if store.free(name, *ticket).await.is_ok() {
            self.hold.forget();
        }
    }
}

impl Hold {
    /// Makes a plan fail unless the lease is still this worker's. The update changes nothing. It locks
    /// the lease's row, so whoever would take it waits for the commit.
    pub(crate) fn fence(&self, plan: &mut Plan) {
        self.require(
            plan,
            "update leases set token = ?3 where name = ?1 and holder = ?2 and token = ?3",
        );
    }

    /// The same, and the commit frees the lease.
    pub(crate) fn fence_and_free(&self, plan: &mut Plan) {
        self.require(plan, FREE);
    }

    fn require(&self, plan: &mut Plan, sql: &'static str) {
        let Ticket { holder, token } = self.ticket;
        plan.require(sql, params![&self.name, holder, token], Error::LeaseLost);
    }

    /// Stops using the token, and says whether it was in use.
    pub(crate) fn forget(&self) -> bool {
        locked(&self.store.0.holder.tokens).remove(&self.ticket.token)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let (true, Ok(runtime)) = (self.forget(), tokio::runtime::Handle::try_current()) else {
            return;
        };
        let (shared, name, ticket) =
            (Arc::downgrade(&self.store.0), std::mem::take(&mut self.name), self.ticket);
        // While this worker lives, others respect the row, so it must go in the end.
        runtime.spawn(async move {
            while let Some(shared) = shared.upgrade() {
                if Store(shared).free(&name, ticket).await.is_ok() {
                    break;
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        });
    }
}

/// The name of the lease of a run that has no conversation.
pub(crate) fn name_of_run(run: &str) -> String {
    format!("run {run}")
}

impl Store {
    /// Takes a run and its conversation, or gives nothing if another worker has them.
    ///
    /// A run that has a conversation must always be leased with it, and what was saved must be read
    /// afterwards. A write that the last holder left unsettled becomes `unknown`.
    pub async fn lease(
        &self,
        scope: &Scope,
        run: &str,
        conversation: Option<&str>,
    ) -> Result<Option<Lease>> {
        let holder = &self.0.holder;
        self.database().announce(holder.id).await?;
        let name = conversation.map_or_else(|| name_of_run(run), |name| scope.id_of(name));
        let mut session = self.database().transaction().await?;
        let last = Ticket::lock(&mut session, &name).await?;
        if self.is_held(&mut session, last).await? {
            return Ok(None);
        }

        let ticket =
            Ticket { holder: holder.id, token: holder.next_token.fetch_add(1, Ordering::Relaxed) };
        locked(&holder.tokens).insert(ticket.token);
        let conversation = conversation.map(str::to_owned);
        let hold = Hold { store: self.clone(), ticket, name, scope: scope.clone(), conversation };
        let sql = "insert into leases (name, holder, token) values (?1, ?2, ?3)
            on conflict (name) do update set holder = excluded.holder, token = excluded.token";
        session.send(sql, params![&hold.name, ticket.holder, ticket.token])?;
        crate::journal::give_up(&mut session, &hold.name)?;
        session.commit().await?;
        Ok(Some(Lease { run: run.to_owned(), hold: Arc::new(hold) }))
    }

    /// Whether the worker that has this ticket is still at work.
    pub(crate) async fn is_held(
        &self,
        session: &mut Session<'_>,
        ticket: Option<Ticket>,
    ) -> Result<bool> {
        let own = &self.0.holder;
        match ticket {
            None => Ok(false),
            Some(Ticket { holder, token }) if holder == own.id => {
                Ok(locked(&own.tokens).contains(&token))
            }
            Some(Ticket { holder, .. }) => session.is_present(holder).await,
        }
    }

    async fn free(&self, name: &str, ticket: Ticket) -> Result<()> {
        let mut session = self.database().transaction().await?;
        session.send(FREE, params![name, ticket.holder, ticket.token])?;
        session.commit().await
    }

    /// Deletes the leases whose holders are gone.
    pub(crate) async fn free_abandoned(&self) -> Result<()> {
        let mut session = self.database().session().await?;
        let sql = "select name, holder, token from leases";
        let mut abandoned = Vec::new();
        for (name, ticket) in
            session.all(sql, params![], |row| Ok((row.string()?, Ticket::read(row)?))).await?
        {
            if !self.is_held(&mut session, ticket).await? {
                abandoned.extend(ticket.map(|ticket| (name, ticket)));
            }
        }
        drop(session);
        for (name, ticket) in abandoned {
            self.free(&name, ticket).await?;
        }
        Ok(())
    }
}
