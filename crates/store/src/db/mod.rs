//! One way to run SQL on either database. Statements number their parameters `?1`, `?2` and so on.

mod address;
mod postgres;
mod presence;
mod sqlite;
mod value;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::error::{Error, Fault, Result};
use postgres::Postgres;
use sqlite::Sqlite;
pub(crate) use value::{Param, Row, params};

/// How long one use of the store may wait for others, in all.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Database {
    engine: Engine,
    location: String,
    pub(crate) patience: Duration,
    /// Whether a statement has failed in a way that a lack of room could explain.
    pub(crate) has_failed: AtomicBool,
}

enum Engine {
    Sqlite(Sqlite),
    Postgres(Box<Postgres>),
}

#[derive(Clone, Copy)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

/// What a session's statements are part of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Each statement stands alone.
    Single,
    /// One transaction, which survives the death of the process.
    Transaction,
    /// One transaction, which also survives a power cut.
    Durable,
}

impl Database {
    pub(crate) async fn open(url: &str, root: &Path) -> Result<Self> {
        match url.split_once(':') {
            Some(("sqlite", path)) => {
                let path = path.strip_prefix("//").unwrap_or(path);
                if path.is_empty() || path == ":memory:" {
                    return Err(Error::Url("names no file"));
                }
                let path = root.join(path);
                let location = path.display().to_string();
                let sqlite = Sqlite::open(path).await.map_err(|fault| fault.at(&location))?;
                Ok(Self::new(Engine::Sqlite(sqlite), location))
            }
            Some(("postgres" | "postgresql", _)) => {
                let address = address::Address::parse(url, root)?;
                let location = address.location.clone();
                let postgres =
                    Postgres::open(address).await.map_err(|fault| fault.at(&location))?;
                Ok(Self::new(Engine::Postgres(Box::new(postgres)), location))
            }
            // The text is not repeated, since it may hold a password.
            _ => Err(Error::Url("starts with neither `sqlite:` nor `postgres://`")),
        }
    }

    fn new(engine: Engine, location: String) -> Self {
        Self { engine, location, patience: PATIENCE, has_failed: AtomicBool::new(false) }
    }

    pub(crate) fn in_memory(schema: &str) -> Result<Self> {
        let location = "temporary".to_owned();
        let sqlite = Sqlite::in_memory(schema).map_err(|fault| fault.at(&location))?;
        Ok(Self::new(Engine::Sqlite(sqlite), location))
    }

    pub(crate) fn location(&self) -> &str {
        &self.location
    }

    /// A connection for short statements that each stand alone. A task holds one session at a time.
    pub(crate) async fn session(&self) -> Result<Session<'_>> {
        self.start(Mode::Single, self.patience).await
    }

    /// A transaction, which is rolled back unless it is committed.
    pub(crate) async fn transaction(&self) -> Result<Session<'_>> {
        self.start(Mode::Transaction, self.patience).await
    }

    /// A transaction whose commit waits for the disk.
    pub(crate) async fn durable_transaction(&self) -> Result<Session<'_>> {
        self.start(Mode::Durable, self.patience).await
    }

    /// A transaction for work that can be done later, so it waits only briefly to begin.
    pub(crate) async fn spare_transaction(&self) -> Result<Session<'_>> {
        const BRIEFLY: Duration = Duration::from_secs(1);
        match self.engine {
            Engine::Sqlite(_) => self.start(Mode::Transaction, BRIEFLY).await,
            Engine::Postgres(_) => self.transaction().await,
        }
    }

    async fn start(&self, mode: Mode, patience: Duration) -> Result<Session<'_>> {
        let deadline = Instant::now() + patience;
        let link = match &self.engine {
            Engine::Sqlite(sqlite) => {
                let link = timeout_at(deadline, sqlite.link(mode)).await;
                link.map_err(|_| self.late())?.map(Link::Sqlite)
            }
            Engine::Postgres(postgres) => {
                in_time(deadline, postgres.link(mode)).await.map(Link::Postgres)
            }
        };
        let link = link.map_err(|fault| self.error(fault))?;
        Ok(Session { link, database: self, deadline })
    }

    fn error(&self, fault: Fault) -> Error {
        if matches!(fault, Fault::Full | Fault::Other(_)) {
            self.has_failed.store(true, Ordering::Relaxed);
        }
        fault.at(&self.location)
    }

    /// The error for one who has waited too long.
    pub(crate) fn late(&self) -> Error {
        let fault = match self.engine {
            Engine::Sqlite(_) => sqlite::kept_locked(),
            Engine::Postgres(_) => postgres::no_answer(),
        };
        fault.at(&self.location)
    }

    /// Folds the rows of a query that may be long, without holding up writers.
    pub(crate) async fn scan<T: Send + 'static>(
        &self,
        sql: &'static str,
        params: &[Param<'_>],
        mut state: T,
        step: fn(&mut T, &mut Row<'_>) -> Result<(), Fault>,
    ) -> Result<T> {
        if let Engine::Sqlite(Sqlite { file: Some(file), .. }) = &self.engine {
            let scanned = file.scan(sql, params, state, step).await;
            return scanned.map_err(|fault| self.error(fault));
        }
        self.session().await?.each(sql, params, |row| step(&mut state, row)).await?;
        Ok(state)
    }

    /// Lets other workers see that this holder lives, for as long as the database is open.
    pub(crate) async fn announce(&self, holder: i64) -> Result<()> {
        let announced = match &self.engine {
            Engine::Sqlite(Sqlite { file: None, .. }) => Ok(()),
            Engine::Sqlite(Sqlite { file: Some(file), .. }) => file.holders.announce(holder),
            Engine::Postgres(postgres) => Box::pin(postgres.announce(holder)).await,
        };
        announced.map_err(|fault| self.error(fault))
    }

    /// Writes SQLite's files anew, so that no byte of a deleted row is left in them.
    pub(crate) async fn purge(&self) -> Result<()> {
        match &self.engine {
            Engine::Sqlite(sqlite) => sqlite.purge().await.map_err(|fault| self.error(fault)),
            Engine::Postgres(_) => Ok(()),
        }
    }

    /// Removes what deleted rows and dead holders have left in the store's files.
    pub(crate) async fn scrub(&self) -> Result<()> {
        match &self.engine {
            Engine::Sqlite(sqlite) => sqlite.scrub().await.map_err(|fault| self.error(fault)),
            Engine::Postgres(_) => Ok(()),
        }
    }
}

/// Boxed, or the size of PostgreSQL's futures would be copied about by every run.
fn in_time<T>(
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
}

enum Link {
    Sqlite(sqlite::Link),
    Postgres(Box<postgres::Link>),
}

impl Session<'_> {
    pub(crate) fn location(&self) -> &str {
        self.database.location()
    }

    pub(crate) fn dialect(&self) -> Dialect {
        match self.link {
            Link::Sqlite(_) => Dialect::Sqlite,
            Link::Postgres(_) => Dialect::Postgres,
        }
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
        let changed = match &mut self.link {
            _ if lists.is_empty() => Ok(Vec::new()),
            Link::Sqlite(link) => link.execute_each(sql, lists),
            Link::Postgres(link) => {
                let lists: Vec<_> = lists.iter().map(AsRef::as_ref).collect();
                in_time(self.deadline, link.execute_each(sql, &lists)).await
            }
        };
        changed.map_err(|fault| self.database.error(fault))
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
        let found = match &mut self.link {
            _ if lists.is_empty() => Ok(Vec::new()),
            Link::Sqlite(link) => link.integer_of_each(sql, lists),
            Link::Postgres(link) => {
                let lists: Vec<_> = lists.iter().map(AsRef::as_ref).collect();
                in_time(self.deadline, link.integer_of_each(sql, &lists)).await
            }
        };
        found.map_err(|fault| self.database.error(fault))
    }

    async fn each(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
        mut visit: impl FnMut(&mut Row<'_>) -> Result<(), Fault> + Send,
    ) -> Result<()> {
        let visited = match &mut self.link {
            Link::Sqlite(link) => link.each(sql, params, &mut visit),
            Link::Postgres(link) => {
                in_time(self.deadline, link.each(sql, params, &mut visit)).await
            }
        };
        visited.map_err(|fault| self.database.error(fault))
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
        let ran = match &mut self.link {
            Link::Sqlite(link) => link.script(sql),
            Link::Postgres(link) => link.script(sql).await,
        };
        ran.map_err(|fault| self.database.error(fault))
    }

    /// Keeps out other transactions that lock this name. SQLite has only one at a time anyway.
    pub(crate) async fn lock(&mut self, name: &str) -> Result<()> {
        if let Link::Postgres(_) = self.link {
            let sql = "select pg_advisory_xact_lock(hashtext(current_setting('search_path')), hashtext(?1))";
            self.execute(sql, params![name]).await?;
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

    pub(crate) async fn commit(self) -> Result<()> {
        let committed = match self.link {
            Link::Sqlite(link) => link.commit().await,
            Link::Postgres(link) => link.commit().await,
        };
        committed.map_err(|fault| self.database.error(fault))
    }
}
