//! Statements on PostgreSQL.

use std::path::Path;
use std::pin::pin;
use std::sync::OnceLock;

use deadpool_postgres::{Object, Pool, PoolError};
use futures_util::{StreamExt, TryStreamExt, stream};
use remitrun_connect::pooler;
use remitrun_connect::postgres::{self, Url};
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::timeout_at;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::Type;
use tokio_postgres::{Row, Statement};

use super::postgres_url::pool;
use super::postgres_values::{Binary, Parameter, decode};
use super::rows::Allowance;
use super::{Job, Kind, MAX_QUERY_VALUE_BYTES, NO_CHANGE, READ_ONLY, Rows, TIMED_OUT};
use crate::call::{Effect, excerpt};
use crate::{Error, Failure};

/// The tables and views on the search path that the role may read, with their keys and comments.
pub(super) const SCHEMA: &str = "
    select format(E'%screate %s %s (\\n  %s\\n)',
      '/* ' || obj_description(c.oid, 'pg_class') || E' */\\n',
      case when c.relkind in ('v', 'm') then 'view' else 'table' end,
      c.oid::regclass,
      array_to_string(
        array(
          select concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
            case when attnotnull then 'not null' end,
            (select '/* one of ' || string_agg(quote_literal(enumlabel), ', ' order by enumsortorder)
               || ' */' from pg_enum where enumtypid = atttypid),
            '/* ' || col_description(c.oid, attnum) || ' */')
          from pg_attribute
          where attrelid = c.oid and attnum > 0 and not attisdropped
            and has_column_privilege(c.oid, attnum, 'select')
          order by attnum)
        || array(
          select pg_get_constraintdef(oid) from pg_constraint
          where conrelid = c.oid and contype in ('p', 'f', 'c') order by contype desc, conname),
        E',\\n  '))
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition
      and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
      and pg_table_is_visible(c.oid) and has_any_column_privilege(c.oid, 'select')
    order by c.relname";

/// How many values are on their way to the server at once, to be turned into JSON.
const CONVERSIONS_AT_ONCE: usize = 256;

const ROW_TOO_BIG: &str = "a row of the result is too big";

pub(super) struct Postgres {
    url: Url,
    /// Made on first use, so that a project loads where its certificates are missing.
    pool: OnceLock<Result<Pool, Error>>,
    /// Set once it is known that no pooler shares the sessions.
    has_own_sessions: OnceCell<()>,
}

/// A connection that goes back to the pool only once it is known to be outside a transaction.
struct Loan(Option<Object>);

impl Drop for Loan {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

impl Postgres {
    pub(super) fn new(url: &str, root: &Path) -> Result<Self, Error> {
        Ok(Self {
            url: Url::parse(url, root)?,
            pool: OnceLock::new(),
            has_own_sessions: OnceCell::new(),
        })
    }

    pub(super) async fn run(&self, job: &Job) -> Result<Rows, Failure> {
        let mut loan = Loan(None);
        let begun = timeout_at(job.deadline, self.begin(job, &mut loan)).await;
        let late = || Failure::Failed("the database did not answer within the time limit".into());
        let statement = begun.map_err(|_| late())??;
        let finished = timeout_at(job.deadline, finish(job, &statement, &mut loan)).await;
        finished.unwrap_or_else(|_| Err(Failure::lost(job.effect(), TIMED_OUT)))
    }

    async fn check_sessions(&self, client: &Object) -> Result<(), Failure> {
        let tls = self.url.tls().map_err(Error::from)?;
        let checked = pooler::check(client, self.url.config(), tls).await;
        checked.map_err(|error| Failure::Failed(format!("cannot use the database: {error}")))
    }

    /// Everything up to sending the statement, which is safe to do again on another connection.
    async fn begin(&self, job: &Job, loan: &mut Loan) -> Result<Statement, Failure> {
        let pool = self.pool.get_or_init(|| pool(&self.url)).as_ref().map_err(Error::clone)?;
        // After a restart of the server, every idle connection may be dead.
        let mut spare = pool.status().available;
        loop {
            let client = loan.0.insert(pool.get().await.map_err(no_connection)?);
            self.has_own_sessions.get_or_try_init(|| self.check_sessions(client)).await?;
            match begin(client, job, self.url.schema()).await {
                Ok(statement) => return Ok(statement),
                Err(error) if is_lost(&error) && spare > 0 => spare -= 1,
                Err(error) => {
                    if client.batch_execute("rollback").await.is_ok() {
                        loan.0 = None;
                    }
                    return Err(failure(&error, Effect::Read));
                }
            }
            *loan = Loan(None);
        }
    }
}

async fn begin(
    client: &Object,
    job: &Job,
    schema: Option<&str>,
) -> Result<Statement, tokio_postgres::Error> {
    let access = if job.is_write() { "" } else { "read only" };
    let limit = job.time_left().as_millis() + 1;
    // PgBouncer refuses settings that come with the login, so each transaction makes its own.
    let path = schema.map(|name| format!("; set local search_path = '{name}'")).unwrap_or_default();
    let begin = format!("begin {access}; set local statement_timeout = {limit}{path}");
    let text = &job.statement.text;
    let mut types = job.statement.types.get().cloned().unwrap_or_default();
    types.resize(job.values.len(), Type::UNKNOWN);
    loop {
        client.batch_execute(&begin).await?;
        if job.kind == Kind::Query {
            return prepare_query(client, text).await;
        }
        let error = match client.prepare_typed_cached(text, &types).await {
            Ok(statement) => {
                job.statement.types.get_or_init(|| types);
                return Ok(statement);
            }
            Err(error) => error,
        };
        // In `:name is null` any type will do, but the server wants to be told one.
        match untyped_parameter(&error).and_then(|index| types.get_mut(index)) {
            Some(untyped) if *untyped == Type::UNKNOWN => *untyped = Type::TEXT,
            _ => return Err(error),
        }
        client.batch_execute("rollback").await?;
    }
}

/// A row is received whole, and can be a gigabyte, so the server is made to stop a large one.
async fn prepare_query(client: &Object, text: &str) -> Result<Statement, tokio_postgres::Error> {
    // By itself first, so that the model hears of its own mistakes and not of the wrapping.
    let bare = client.prepare(text).await?;
    let bounded = format!(
        "select * from (select * from ({text}) q offset 0) q where (case
           when octet_length(row(q.*)::text) > {MAX_QUERY_VALUE_BYTES} then '{ROW_TOO_BIG}'
           else 'true' end)::boolean"
    );
    client.batch_execute("savepoint bare").await?;
    match client.prepare(&bounded).await {
        // Only a statement that writes cannot be a subquery, and the transaction will refuse that.
        Err(error) if is_not_a_subquery(&error) => {
            client.batch_execute("rollback to bare").await.map(|()| bare)
        }
        prepared => prepared,
    }
}

fn is_not_a_subquery(error: &tokio_postgres::Error) -> bool {
    matches!(error.code(), Some(&SqlState::SYNTAX_ERROR | &SqlState::FEATURE_NOT_SUPPORTED))
}

fn untyped_parameter(error: &tokio_postgres::Error) -> Option<usize> {
    let error = error.as_db_error().filter(|e| *e.code() == SqlState::INDETERMINATE_DATATYPE)?;
    let (_, rest) = error.message().split_once('$')?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()?.checked_sub(1)
}

async fn finish(job: &Job, statement: &Statement, loan: &mut Loan) -> Result<Rows, Failure> {
    let Some(client) = &loan.0 else { return Err(Failure::Failed("no connection".into())) };
    // On a failure the connection is closed. That rolls back, stops the rest of a result that is
    // too large, and forgets prepared statements that a change of schema has made stale.
    let (rows, changed) = execute(client, statement, job).await?;
    let unchanged = job.kind == (Kind::Write { must_change: true }) && changed == 0;
    let end = match job.kind {
        Kind::Write { .. } if !unchanged => "commit",
        // These locks are all that a rollback would leave of the model's statement.
        Kind::Query => "rollback; select pg_advisory_unlock_all()",
        _ => "rollback",
    };
    client.batch_execute(end).await.map_err(|error| failure(&error, job.effect()))?;
    loan.0 = None;
    if unchanged { Err(Failure::Failed(NO_CHANGE.to_owned())) } else { Ok(rows) }
}

/// The rows of a statement, and how many it changed.
async fn execute(
    client: &Object,
    statement: &Statement,
    job: &Job,
) -> Result<(Rows, u64), Failure> {
    let failed = |error| failure(&error, job.effect());
    let columns: Vec<_> = statement.columns().iter().map(|c| c.name().to_owned()).collect();
    let mut allowance = Allowance::new(&columns);
    let parameters: Vec<_> = job.values.iter().map(Parameter).collect();
    let mut found = pin!(client.query_raw(statement, parameters).await.map_err(failed)?);
    let mut values = Vec::new();
    let mut undecoded = Vec::new();
    while let Some(row) = found.try_next().await.map_err(failed)? {
        allowance.count_row()?;
        allowance.count_bytes(row.raw_size_bytes())?;
        values.push(decode_row(&row, values.len(), &mut undecoded).map_err(failed)?);
    }
    let mut converted = stream::iter(undecoded)
        .map(|cell| async move { convert(client, &cell).await.map(|value| (cell, value)) })
        .buffered(CONVERSIONS_AT_ONCE)
        .boxed();
    while let Some((cell, value)) = converted.try_next().await.map_err(failed)? {
        values[cell.row][cell.column] = value;
    }
    Ok((Rows::new(columns, values), found.rows_affected().unwrap_or(0)))
}

/// A value of a type that only the server can read.
struct Cell {
    row: usize,
    column: usize,
    kind: Type,
    bytes: Vec<u8>,
}

fn decode_row(
    row: &Row,
    index: usize,
    undecoded: &mut Vec<Cell>,
) -> Result<Vec<Value>, tokio_postgres::Error> {
    let value = |(column, about): (usize, &tokio_postgres::Column)| {
        let Some(Binary(bytes)) = row.try_get(column)? else { return Ok(Value::Null) };
        Ok(decode(about.type_(), bytes).unwrap_or_else(|| {
            undecoded.push(Cell {
                row: index,
                column,
                kind: about.type_().clone(),
                bytes: bytes.into(),
            });
            Value::Null
        }))
    };
    row.columns().iter().enumerate().map(value).collect()
}

async fn convert(client: &Object, cell: &Cell) -> Result<Value, tokio_postgres::Error> {
    let kind = std::slice::from_ref(&cell.kind);
    let to_json = client.prepare_typed_cached("select pg_catalog.to_json($1)", kind).await?;
    client.query_one(&to_json, &[&Binary(&cell.bytes)]).await?.try_get(0)
}

fn is_lost(error: &tokio_postgres::Error) -> bool {
    match error.as_db_error() {
        Some(error) => error.parsed_severity() != Some(Severity::Error),
        None => {
            let source = std::error::Error::source(error);
            error.is_closed() || source.is_some_and(|source| source.is::<std::io::Error>())
        }
    }
}

/// `effect` is that of what has been sent so far.
fn failure(error: &tokio_postgres::Error, effect: Effect) -> Failure {
    if is_lost(error) {
        return Failure::lost(effect, format!("the connection was lost: {}", cause(error)));
    }
    match error.code() {
        Some(&SqlState::QUERY_CANCELED) => Failure::lost(effect, TIMED_OUT),
        Some(&SqlState::READ_ONLY_SQL_TRANSACTION) if effect == Effect::Read => {
            Failure::Failed(READ_ONLY.into())
        }
        _ if cause(error).contains(ROW_TOO_BIG) => Failure::Failed(ROW_TOO_BIG.into()),
        _ => Failure::Failed(cause(error)),
    }
}

fn cause(error: &tokio_postgres::Error) -> String {
    excerpt(&postgres::cause(error))
}

fn no_connection(error: PoolError) -> Failure {
    let cause = match &error {
        PoolError::Backend(error) => cause(error),
        other => other.to_string(),
    };
    Failure::Failed(format!("cannot connect to the database: {cause}"))
}
