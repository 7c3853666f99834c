//! One way to run SQL on either database. Statements number their parameters `?1`, `?2` and so on.

mod address;
mod plan;
mod postgres;
mod presence;
mod session;
mod sqlite;
mod value;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::error::{Error, Fault, Result};
pub(crate) use plan::Plan;
use postgres::Postgres;
pub(crate) use session::Session;
use session::{Link, in_time};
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

/// What a session's statements are part of. Each promises more than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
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

    /// A connection for short queries that each stand alone, and change nothing. A task holds one session at a time.
    pub(crate) async fn session(&self) -> Result<Session<'_>> {
        self.begin(Mode::Single).await
    }

    /// A transaction, which is rolled back unless it is committed.
    pub(crate) async fn transaction(&self) -> Result<Session<'_>> {
        self.begin(Mode::Transaction).await
    }

    /// A transaction whose commit waits for the disk.
    pub(crate) async fn durable_transaction(&self) -> Result<Session<'_>> {
        self.begin(Mode::Durable).await
    }

    pub(crate) async fn begin(&self, mode: Mode) -> Result<Session<'_>> {
        self.start(mode, self.patience).await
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
        Ok(Session::new(link, self, deadline))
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

/// What is given each row of a query.
type Visit<'a> = dyn FnMut(&mut Row<'_>) -> Result<(), Fault> + Send + 'a;
