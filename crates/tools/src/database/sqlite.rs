//! Statements on SQLite.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::select_all;
use remitrun_base::number;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Null, ValueRef};
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags};
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, timeout_at};

use super::rows::{Allowance, blob, float};
use super::sql::Statement;
use super::{Job, Kind, NO_CHANGE, READ_ONLY, Rows, TIMED_OUT, memory};
use crate::call::{Effect, excerpt, plain};
use crate::{Error, Failure};

/// The definitions of tables and views, without those that SQLite keeps for itself.
pub(super) const SCHEMA: &str = r"
    select sql from sqlite_schema t
    where type in ('table', 'view') and name not like 'sqlite\_%' escape '\'
      and not exists (
        select 1 from sqlite_schema v where v.sql like 'create virtual table%'
          and t.sql like 'create table ''%' and substr(t.name, 1, length(v.name) + 1) = v.name || '_')
    order by rowid";

/// How many reads of one file can run at once.
const READERS: usize = 8;

/// Most statements take less time than a hand-over to another thread, so they get this long here.
const QUICK: Duration = Duration::from_millis(1);

/// Few enough that a statement which has been given up takes little more memory before it stops.
const STEPS_BETWEEN_CHECKS: i32 = 200;
const MAX_VALUE_BYTES: i32 = 16 << 20;

type Slot = Arc<Mutex<Option<Connection>>>;

pub(super) struct Sqlite {
    origin: Origin,
    readers: Vec<Slot>,
    writer: Slot,
}

#[derive(Clone)]
enum Origin {
    File(Arc<PathBuf>),
    Image(Arc<[u8]>),
}

/// Why a statement gave no rows. It has been rolled back.
enum Stop {
    /// It ran out of time, or was still waiting for a lock.
    Late(Failure),
    Other(Failure),
}

impl Sqlite {
    pub(super) fn file(path: PathBuf) -> Self {
        let readers = std::iter::repeat_with(Slot::default).take(READERS).collect();
        Self { origin: Origin::File(Arc::new(path)), readers, writer: Slot::default() }
    }

    /// A database in memory is its one connection.
    pub(super) fn memory(image: Arc<[u8]>) -> Self {
        let writer = Slot::default();
        Self { origin: Origin::Image(image), readers: vec![Arc::clone(&writer)], writer }
    }

    /// Prepares the statement, and gives the names of its columns.
    pub(super) fn check(
        &self,
        statement: &Statement,
        effect: Effect,
    ) -> Result<Vec<String>, Error> {
        let mut free = self.readers.iter().find_map(|slot| slot.try_lock().ok());
        let mut spare = None;
        let connection =
            self.origin.connect(free.as_deref_mut().unwrap_or(&mut spare), Effect::Read)?;
        let prepared = (connection.prepare_cached(&statement.text)).map_err(|error| {
            Error::new(format!("the statement is not valid: {}", message(&error)))
        })?;
        if effect == Effect::Read && !prepared.readonly() {
            return Err(Error::new(READ_ONLY).with_help("give the tool `effect: write`"));
        }
        Ok(prepared.column_names().map(str::to_owned).collect())
    }

    pub(super) async fn run(&self, job: Job) -> Result<Rows, Failure> {
        let mut slot = self.acquire(&job).await?;
        let effect = job.effect();
        // One step of the model's SQL can take long, and a write to a file waits for the disk.
        let in_memory = matches!(self.origin, Origin::Image(_));
        if job.kind == Kind::Read || (job.is_write() && in_memory) {
            let connection = self.origin.connect(&mut slot, effect)?;
            let until = job.deadline.min(Instant::now() + QUICK);
            match attempt(connection, &job, Duration::ZERO, move || Instant::now() >= until) {
                Ok(rows) => return Ok(rows),
                Err(Stop::Other(failure)) => return Err(failure),
                Err(Stop::Late(_)) => {}
            }
        }
        let origin = self.origin.clone();
        let waiting = Arc::new(());
        let waiter = Arc::downgrade(&waiting);
        let task = tokio::task::spawn_blocking(move || {
            let connection = origin.connect(&mut slot, effect)?;
            let deadline = job.deadline;
            let give_up = move || Instant::now() >= deadline || Weak::strong_count(&waiter) == 0;
            attempt(connection, &job, job.time_left(), give_up)
                .map_err(|(Stop::Late(failure) | Stop::Other(failure))| failure)
        });
        task.await.unwrap_or_else(|_| Err(Failure::lost(effect, "the statement was abandoned")))
    }

    async fn acquire(&self, job: &Job) -> Result<OwnedMutexGuard<Option<Connection>>, Failure> {
        let slots = if job.is_write() { std::slice::from_ref(&self.writer) } else { &self.readers };
        if let Some(free) = slots.iter().find_map(|slot| Arc::clone(slot).try_lock_owned().ok()) {
            return Ok(free);
        }
        let first_free = select_all(slots.iter().map(|s| Box::pin(Arc::clone(s).lock_owned())));
        match timeout_at(job.deadline, first_free).await {
            Ok((slot, ..)) => Ok(slot),
            Err(_) => Err(Failure::Failed("the database stayed busy".to_owned())),
        }
    }
}

impl Origin {
    fn connect<'a>(
        &self,
        slot: &'a mut Option<Connection>,
        effect: Effect,
    ) -> Result<&'a mut Connection, Error> {
        let connection = match slot.take() {
            Some(connection) => connection,
            None => self.open(effect).map_err(|error| match self {
                Self::File(path) if !path.exists() => {
                    Error::new(format!("the database `{}` does not exist", path.display()))
                }
                _ => Error::new(format!("cannot open the database: {}", message(&error))),
            })?,
        };
        Ok(slot.insert(connection))
    }

    fn open(&self, effect: Effect) -> rusqlite::Result<Connection> {
        let mut connection = match self {
            Self::File(path) => {
                // Even a reader may have to roll back what a crashed writer left behind.
                let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
                let connection = Connection::open_with_flags(&**path, flags)?;
                connection.pragma_update(None, "query_only", effect == Effect::Read)?;
                connection
            }
            Self::Image(image) => {
                let mut connection = Connection::open_in_memory()?;
                connection.deserialize_read_exact(MAIN_DB, &image[..], image.len(), false)?;
                connection
            }
        };
        connection.set_prepared_statement_cache_capacity(128);
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
        connection.authorizer(Some(authorize))?;
        Ok(connection)
    }
}

fn authorize(context: AuthContext<'_>) -> Authorization {
    match context.action {
        // The full-text and R-tree modules ask for these themselves.
        AuthAction::Pragma { pragma_name: "data_version" | "page_size", pragma_value: None } => {
            Authorization::Allow
        }
        // Remit sets this round a query. No tool's statement can be a `pragma`.
        AuthAction::Pragma { pragma_name: "cache_size", .. } => Authorization::Allow,
        AuthAction::Pragma { .. }
        | AuthAction::Attach { .. }
        | AuthAction::Detach { .. }
        | AuthAction::Function { function_name: "load_extension" | "fts3_tokenizer" } => {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    }
}

/// Runs a job until it ends or `give_up` says so. A write is done whole or not at all.
fn attempt(
    connection: &mut Connection,
    job: &Job,
    lock_wait: Duration,
    give_up: impl FnMut() -> bool + Send + 'static,
) -> Result<Rows, Stop> {
    let stop = |error| stop(&error, job.effect());
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES).map_err(stop)?;
    connection.busy_timeout(lock_wait).map_err(stop)?;
    if job.is_write() {
        control(connection, "begin immediate").map_err(stop)?;
    }
    let changes = connection.total_changes();
    let mut result = (connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(give_up)))
        .map_err(stop)
        .and_then(|()| match job.kind {
            Kind::Query => {
                memory::confined(connection, &job.statement.text, || execute(connection, job))
                    .map_err(stop)?
            }
            _ => execute(connection, job),
        });
    // Neither a commit nor a rollback may be interrupted.
    let _ = connection.progress_handler(0, None::<fn() -> bool>);
    if let Kind::Write { must_change } = job.kind {
        result = result.and_then(|rows| {
            if must_change && connection.total_changes() == changes {
                return Err(Stop::Other(Failure::Failed(NO_CHANGE.to_owned())));
            }
            control(connection, "commit").map(|_| rows).map_err(stop)
        });
        if !connection.is_autocommit() {
            let failed = |error| Stop::Other(Failure::Unknown(message(&error)));
            control(connection, "rollback").map_err(failed)?;
        }
    }
    result
}

fn control(connection: &Connection, sql: &str) -> rusqlite::Result<usize> {
    connection.prepare_cached(sql)?.raw_execute()
}

fn execute(connection: &Connection, job: &Job) -> Result<Rows, Stop> {
    let stop = |error| stop(&error, job.effect());
    let mut statement = connection.prepare_cached(&job.statement.text).map_err(stop)?;
    let refuse = |text: &str| Err(Stop::Other(Failure::Failed(text.to_owned())));
    if !job.is_write() && !statement.readonly() {
        return refuse(READ_ONLY);
    }
    if statement.parameter_count() != job.values.len() {
        return refuse("the statement has a parameter with no value");
    }
    for (index, value) in (1..).zip(&job.values) {
        bind(&mut statement, index, value).map_err(stop)?;
    }
    let mut found = statement.raw_query();
    let mut rows = Rows::default();
    let mut layout = None;
    while let Some(row) = found.next().map_err(stop)? {
        // Read only now: the first step prepares the statement again if the schema has changed.
        let (shapes, allowance) = layout.get_or_insert_with(|| {
            let columns: Vec<_> = row.as_ref().columns().collect();
            rows.columns = columns.iter().map(|column| column.name().to_owned()).collect();
            let declared =
                columns.iter().map(|c| c.decl_type().filter(|_| job.kind != Kind::Query));
            (declared.map(Shape::of).collect::<Vec<_>>(), Allowance::new(&rows.columns))
        });
        allowance.count_row().map_err(Stop::Other)?;
        let mut values = Vec::with_capacity(shapes.len());
        for (index, shape) in shapes.iter().enumerate() {
            let value = row.get_ref(index).map_err(stop)?;
            if let ValueRef::Text(bytes) | ValueRef::Blob(bytes) = value {
                allowance.count_bytes(bytes.len()).map_err(Stop::Other)?;
            }
            values.push(shape.json(value));
        }
        rows.values.push(values);
    }
    drop(found);
    if layout.is_none() {
        rows.columns = statement.column_names().map(str::to_owned).collect();
    }
    if job.kind == Kind::Query {
        statement.discard();
    }
    Ok(rows)
}

fn bind(to: &mut rusqlite::Statement<'_>, index: usize, value: &Value) -> rusqlite::Result<()> {
    match value {
        Value::Null => to.raw_bind_parameter(index, Null),
        Value::Bool(flag) => to.raw_bind_parameter(index, flag),
        Value::Number(number) => to.raw_bind_parameter(index, exactly(number)?),
        _ => to.raw_bind_parameter(index, &*plain(value)),
    }
}

/// A number as SQLite can hold it with no digit lost.
fn exactly(given: &serde_json::Number) -> rusqlite::Result<rusqlite::types::Value> {
    let digits = number::plain(given);
    let real = number::as_double(given).filter(|_| given.is_f64());
    match (digits.parse::<i64>(), real) {
        (Ok(whole), _) if real.is_none_or(|real| real as i64 != whole) => Ok(whole.into()),
        (_, Some(real)) => Ok(real.into()),
        // SQLite ranks text above every number, which is true only of a huge positive one.
        _ if digits.bytes().all(|byte| byte.is_ascii_digit()) => Ok(digits.into_owned().into()),
        _ => {
            let why = format!("SQLite would round the number {digits:.40}; give fewer digits");
            Err(rusqlite::Error::ToSqlConversionFailure(why.into()))
        }
    }
}

/// What a column's declared type says of values that SQLite has no type for.
enum Shape {
    Boolean,
    Json,
    Plain,
}

impl Shape {
    fn of(declared: Option<&str>) -> Self {
        let is = |name: &str| declared.is_some_and(|declared| declared.eq_ignore_ascii_case(name));
        if is("boolean") || is("bool") {
            Self::Boolean
        } else if is("json") || is("jsonb") {
            Self::Json
        } else {
            Self::Plain
        }
    }

    fn json(&self, value: ValueRef<'_>) -> Value {
        let text = |bytes| Value::from(String::from_utf8_lossy(bytes));
        match (self, value) {
            (Self::Boolean, ValueRef::Integer(flag @ (0 | 1))) => (flag == 1).into(),
            (Self::Json, ValueRef::Text(bytes)) => {
                remitrun_base::json::from_slice(bytes).unwrap_or_else(|_| text(bytes))
            }
            (_, ValueRef::Null) => Value::Null,
            (_, ValueRef::Integer(integer)) => integer.into(),
            (_, ValueRef::Real(real)) => float(real),
            (_, ValueRef::Text(bytes)) => text(bytes),
            (_, ValueRef::Blob(bytes)) => blob(bytes),
        }
    }
}

fn stop(error: &rusqlite::Error, effect: Effect) -> Stop {
    match error.sqlite_error_code() {
        Some(ErrorCode::OperationInterrupted) => Stop::Late(Failure::lost(effect, TIMED_OUT)),
        Some(ErrorCode::DatabaseBusy) => Stop::Late(Failure::Failed(message(error))),
        Some(ErrorCode::SystemIoFailure) => Stop::Other(Failure::lost(effect, message(error))),
        _ => Stop::Other(Failure::Failed(message(error))),
    }
}

/// SQLite's own words, without the copy of the statement that the library adds.
pub(super) fn message(error: &rusqlite::Error) -> String {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => excerpt(msg),
        other => excerpt(&other.to_string()),
    }
}
