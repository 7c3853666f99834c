//! One use of the database: statements that each stand alone, or a transaction.

use tokio::time::{Instant, timeout_at};

use super::sqlite::Sqlite;
use super::{Database, Dialect, Engine, Param, Plan, Row, Visit, params, postgres, sqlite};
use crate::error::{Fault, Result};

/// Boxed, or the size of PostgreSQL's futures would be copied about by every run.
pub(super) fn in_time<T>(
    deadline: Instant,
    work: impl Future<Output = Result<T, Fault>>,
) -> impl Future<Output = Result<T, Fault>> {
    let timed = Box::pin(timeout_at(deadline, work));
    async { timed.await.unwrap_or_else(|_| Err(postgres::no_answer())) }
}

pub(crate) struct Session<'a> {
    link: Link,
    database: &'a Database,
    /// When a statement that waits for PostgreSQL is given up. A commit never is.
    deadline: Instant,
    /// What PostgreSQL has yet to be sent. It goes ahead of the next statement that is waited for.
    unsent: Plan,
}

pub(super) enum Link {
    Sqlite(sqlite::Link),
    Postgres(Box<postgres::Link>),
}

impl<'a> Session<'a> {
    pub(super) fn new(link: Link, database: &'a Database, deadline: Instant) -> Self {
        Self { link, database, deadline, unsent: Plan::default() }
    }

    pub(crate) fn location(&self) -> &str {
        self.database.location()
    }

    pub(crate) fn dialect(&self) -> Dialect {
        match self.link {
            Link::Sqlite(_) => Dialect::Sqlite,
            Link::Postgres(_) => Dialect::Postgres,
        }
    }

    /// Runs a statement of a transaction without waiting for it. A later call may report its error.
    pub(crate) fn send(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<()> {
        match &self.link {
            Link::Sqlite(link) => {
                link.execute_each(sql, &[params]).map_err(|fault| self.database.error(fault))?;
            }
            Link::Postgres(_) => self.unsent.add(sql, params),
        }
        Ok(())
    }

    /// The same for each statement of a plan.
    pub(crate) fn send_all(&mut self, plan: &Plan) -> Result<()> {
        match &self.link {
            Link::Sqlite(link) => {
                for planned in &plan.0 {
                    let changed = link.execute_each(&planned.sql, &[&planned.params]);
                    let changed = changed.map_err(|fault| self.database.error(fault))?;
                    planned.check(changed.iter().sum())?;
                }
            }
            Link::Postgres(_) => self.unsent.0.extend(plan.joined()),
        }
        Ok(())
    }

    /// Waits for the statements that nobody has waited for.
    pub(crate) async fn flush(&mut self) -> Result<()> {
        if !self.unsent.0.is_empty() {
            self.exchange("", &[], &mut |_| Ok(())).await?;
        }
        Ok(())
    }

    /// One round trip to PostgreSQL: what is unsent, and then `sql` once for each list.
    async fn exchange(
        &mut self,
        sql: &str,
        lists: &[&[Param<'_>]],
        visit: &mut Visit<'_>,
    ) -> Result<Vec<u64>> {
        let Link::Postgres(link) = &mut self.link else { return Ok(Vec::new()) };
        let (unsent, mut counts) = (std::mem::take(&mut self.unsent).0, Vec::new());
        let ahead = unsent.iter().map(|planned| (&*planned.sql, planned.params.as_slice()));
        let statements: Vec<_> = ahead.chain(lists.iter().map(|list| (sql, *list))).collect();
        let exchange = link.exchange(&statements, unsent.len(), visit, &mut counts);
        let exchanged = in_time(self.deadline, exchange).await;
        // A requirement that is not met may be the cause of a later statement's error.
        unsent.iter().zip(&counts).try_for_each(|(planned, changed)| planned.check(*changed))?;
        exchanged.map_err(|fault| self.database.error(fault))?;
        Ok(counts.split_off(unsent.len()))
    }

    /// Runs a statement, and counts the rows that it changed.
    pub(crate) async fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64> {
        Ok(self.execute_each(sql, &[params]).await?.iter().sum())
    }

    /// Runs a statement once for each list of parameters, in one round trip, and gives each count.
    pub(crate) async fn execute_each<'p, P>(&mut self, sql: &str, lists: &[P]) -> Result<Vec<u64>>
    where
        P: AsRef<[Param<'p>]> + Sync,
    {
        match &self.link {
            _ if lists.is_empty() => Ok(Vec::new()),
            Link::Sqlite(link) => {
                link.execute_each(sql, lists).map_err(|fault| self.database.error(fault))
            }
            Link::Postgres(_) => {
                let lists: Vec<_> = lists.iter().map(AsRef::as_ref).collect();
                self.exchange(sql, &lists, &mut |_| Ok(())).await
            }
        }
    }

    /// The same for a statement that gives one integer, such as the id of a new row.
    pub(crate) async fn integer_of_each<'p, P>(
        &mut self,
        sql: &str,
        lists: &[P],
    ) -> Result<Vec<i64>>
    where
        P: AsRef<[Param<'p>]> + Sync,
    {
        let (lists, mut found) = (Vec::from_iter(lists.iter().map(AsRef::as_ref)), Vec::new());
        self.visit_each(sql, &lists, &mut |row| row.integer().map(|it| found.push(it))).await?;
        Ok(found)
    }

    pub(super) async fn each(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
        mut visit: impl FnMut(&mut Row<'_>) -> Result<(), Fault> + Send,
    ) -> Result<()> {
        self.visit_each(sql, &[params], &mut visit).await
    }

    /// Runs a query once for each list of parameters, and visits the rows of all.
    async fn visit_each(
        &mut self,
        sql: &str,
        lists: &[&[Param<'_>]],
        visit: &mut Visit<'_>,
    ) -> Result<()> {
        match &self.link {
            _ if lists.is_empty() => Ok(()),
            Link::Sqlite(link) => {
                let visited = lists.iter().try_for_each(|list| link.each(sql, list, visit));
                visited.map_err(|fault| self.database.error(fault))
            }
            Link::Postgres(_) => self.exchange(sql, lists, visit).await.map(drop),
        }
    }

    pub(crate) async fn all<T: Send>(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
        read: fn(&mut Row<'_>) -> Result<T, Fault>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.each(sql, params, |row| read(row).map(|item| found.push(item))).await?;
        Ok(found)
    }

    pub(crate) async fn first<T: Send>(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
        read: fn(&mut Row<'_>) -> Result<T, Fault>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, read).await?.into_iter().next())
    }

    /// Runs statements that have no parameters.
    pub(crate) async fn script(&mut self, sql: &str) -> Result<()> {
        self.flush().await?;
        let ran = match &mut self.link {
            Link::Sqlite(link) => link.script(sql),
            Link::Postgres(link) => link.script(sql).await,
        };
        ran.map_err(|fault| self.database.error(fault))
    }

    /// Keeps out other transactions that lock this name. SQLite has only one at a time anyway.
    pub(crate) fn lock(&mut self, name: &str) -> Result<()> {
        if let Link::Postgres(_) = self.link {
            let sql = "select pg_advisory_xact_lock(hashtext(current_setting('search_path')), hashtext(?1))";
            self.send(sql, params![name])?;
        }
        Ok(())
    }

    /// Creates PostgreSQL's schema, unless someone with more rights has.
    pub(crate) async fn create_schema(&mut self) -> Result<()> {
        if let Link::Sqlite(_) = self.link {
            return Ok(());
        }
        let sql = "select 'create schema ' || quote_ident(name)
            from current_setting('search_path') as name
            where not exists (select from pg_namespace where nspname = name)";
        match self.first(sql, params![], |row| row.string()).await? {
            Some(create) => self.script(&create).await,
            None => Ok(()),
        }
    }

    /// Whether another worker, which once announced itself, is still there.
    pub(crate) async fn is_present(&mut self, holder: i64) -> Result<bool> {
        match &self.database.engine {
            Engine::Sqlite(Sqlite { file: None, .. }) => Ok(false),
            Engine::Sqlite(Sqlite { file: Some(file), .. }) => {
                file.holders.is_present(holder).map_err(|fault| self.database.error(fault))
            }
            Engine::Postgres(_) => {
                // A server that has just started has no locks, so workers get time to take theirs again.
                let sql = "select 1::bigint where not pg_try_advisory_xact_lock_shared(?1)
                    or pg_postmaster_start_time() > clock_timestamp() - interval '5 seconds'";
                Ok(self.first(sql, params![holder], |row| row.integer()).await?.is_some())
            }
        }
    }

    pub(crate) async fn commit(mut self) -> Result<()> {
        self.flush().await?;
        let committed = match self.link {
            Link::Sqlite(link) => link.commit().await,
            Link::Postgres(link) => link.commit().await,
        };
        committed.map_err(|fault| self.database.error(fault))
    }
}
