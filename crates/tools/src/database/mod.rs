//! The `sql` and `query` back ends, on SQLite and PostgreSQL.

mod memory;
mod postgres;
mod postgres_url;
mod postgres_values;
mod rows;
mod seed;
mod sql;
mod sqlite;
mod tokens;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::Instant;

pub use rows::Rows;
pub use seed::Seed;
pub use sql::Sql;

use crate::call::Effect;
use crate::{Error, Failure};
use postgres::Postgres;
use sql::Statement;
use sqlite::Sqlite;

/// The longest that any statement runs.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// The largest value (SQLite) or row (PostgreSQL) that the model's statement may give.
const MAX_QUERY_VALUE_BYTES: i32 = 1 << 20;

/// The most of a schema that a model is told.
const MAX_SCHEMA_BYTES: usize = 64 << 10;

const TIMED_OUT: &str = "the statement did not finish within the time limit";
const READ_ONLY: &str = "the statement changes the database, and this tool may only read";
const NO_CHANGE: &str = "the statement changed no row";

/// The SQL that a database speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// SQLite.
    Sqlite,
    /// PostgreSQL.
    Postgres,
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
        })
    }
}

/// A database that tools use. Clones share its connections, which are made on first use.
#[derive(Clone)]
pub struct Database(Arc<Shared>);

struct Shared {
    engine: Engine,
    schema: OnceCell<String>,
}

enum Engine {
    Sqlite(Sqlite),
    Postgres(Box<Postgres>),
}

/// One execution of a statement.
#[derive(Clone)]
struct Job {
    statement: Arc<Statement>,
    /// One for each of the statement's parameters.
    values: Vec<Value>,
    kind: Kind,
    deadline: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A statement that the model wrote.
    Query,
    Read,
    Write {
        must_change: bool,
    },
}

impl Job {
    fn is_write(&self) -> bool {
        matches!(self.kind, Kind::Write { .. })
    }

    fn effect(&self) -> Effect {
        if self.is_write() { Effect::Write } else { Effect::Read }
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

impl Database {
    /// The database at `sqlite:PATH`, relative to `root`, or at `postgres://…`.
    pub fn open(url: &str, root: &Path) -> Result<Self, Error> {
        if let Some(path) = url.strip_prefix("sqlite:") {
            let path = path.strip_prefix("//").unwrap_or(path);
            if matches!(path, "" | ":memory:") {
                return Err(Error::new("the database URL names no file")
                    .with_help("for a database in memory, give a `seed` and no `url`"));
            }
            Ok(Self::new(Engine::Sqlite(Sqlite::file(root.join(path)))))
        } else if url.starts_with("postgres://") || url.starts_with("postgresql://") {
            Ok(Self::new(Engine::Postgres(Box::new(Postgres::new(url, root)?))))
        } else {
            Err(Error::new("the database URL is neither SQLite's nor PostgreSQL's")
                .with_help("write `sqlite:PATH` or `postgres://USER:PASSWORD@HOST/NAME`"))
        }
    }

    /// A private copy of a SQL script or a SQLite file. For many copies, keep a [`Seed`].
    pub fn copy_of(seed: &Path) -> Result<Self, Error> {
        Seed::read(seed)?.copy()
    }

    fn new(engine: Engine) -> Self {
        Self(Arc::new(Shared { engine, schema: OnceCell::new() }))
    }

    /// The SQL that this database speaks.
    pub fn dialect(&self) -> Dialect {
        match self.0.engine {
            Engine::Sqlite(_) => Dialect::Sqlite,
            Engine::Postgres(_) => Dialect::Postgres,
        }
    }

    /// The dialect, tables and views, as text for a model. It is read once.
    pub async fn schema(&self) -> Result<String, Error> {
        self.0.schema.get_or_try_init(|| self.read_schema()).await.cloned()
    }

    async fn read_schema(&self) -> Result<String, Error> {
        let listing = match self.dialect() {
            Dialect::Sqlite => sqlite::SCHEMA,
            Dialect::Postgres => postgres::SCHEMA,
        };
        let rows = (self.query(listing, TIME_LIMIT).await)
            .map_err(|failure| Error::new(format!("cannot read the schema: {failure}")))?;
        let mut schema = format!("-- {}\n", self.dialect());
        for (told, table) in rows.values.iter().flatten().filter_map(Value::as_str).enumerate() {
            if schema.len() + table.len() > MAX_SCHEMA_BYTES {
                schema += &format!("-- and {} more tables\n", rows.values.len() - told);
                break;
            }
            schema.extend([table, ";\n"]);
        }
        Ok(schema)
    }

    /// Runs one statement that the model wrote, read-only.
    pub async fn query(&self, sql: &str, time_left: Duration) -> Result<Rows, Failure> {
        let statement = Arc::new(Statement::query(sql, self.dialect())?);
        memory::watched(self.run(statement, Vec::new(), Kind::Query, time_left)).await
    }

    async fn run(
        &self,
        statement: Arc<Statement>,
        values: Vec<Value>,
        kind: Kind,
        time_left: Duration,
    ) -> Result<Rows, Failure> {
        let deadline = Instant::now() + time_left.min(TIME_LIMIT);
        let job = Job { statement, values, kind, deadline };
        match &self.0.engine {
            Engine::Sqlite(sqlite) => sqlite.run(job).await,
            // Boxed, or every call on SQLite would carry this much larger future about.
            Engine::Postgres(postgres) => Box::pin(postgres.run(&job)).await,
        }
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Database({})", self.dialect())
    }
}
