//! PostgreSQL: a pool of connections that rides out a restart of the server.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, PoolError, Runtime};
use futures_util::{TryStreamExt, stream::FuturesOrdered};
use remitrun_connect::pooler;
use remitrun_connect::postgres::cause;
use tokio::sync::OnceCell;
use tokio_postgres::Statement;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};

use super::address::Address;
use super::presence::Heartbeat;
use super::value::{Columns, Param, Row};
use super::{Mode, Visit};
use crate::error::Fault;

/// How long a server that was there is given to come back.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(100);

pub(super) struct Postgres {
    pool: Pool,
    address: Address,
    heartbeat: OnceCell<Heartbeat>,
}

impl Postgres {
    pub(super) async fn open(address: Address) -> Result<Self, Fault> {
        let pool = Pool::builder(Manager::new(address.config.clone(), address.tls.clone()))
            .max_size(address.pool_size)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(PATIENCE))
            .post_create(set_up(address.clone()))
            .build()
            .map_err(|error| Fault::Other(error.to_string()))?;
        let postgres = Self { pool, address, heartbeat: OnceCell::new() };
        // A wrong address is reported at once.
        let first = tokio::time::timeout(super::PATIENCE, connection(&postgres.pool)).await;
        drop(first.map_err(|_| no_answer())??);
        Ok(postgres)
    }

    pub(super) async fn link(&self, mode: Mode) -> Result<Box<Link>, Fault> {
        let client = Some(patiently(|| connection(&self.pool)).await?);
        let (pool, in_transaction) = (self.pool.clone(), mode != Mode::Single);
        Ok(Box::new(Link { pool, client, in_transaction, is_used: false }))
    }

    pub(super) async fn announce(&self, holder: i64) -> Result<(), Fault> {
        let start = || patiently(|| Heartbeat::start(self.address.clone(), holder));
        self.heartbeat.get_or_try_init(start).await.map(drop)
    }
}

async fn connection(pool: &Pool) -> Result<Object, Fault> {
    pool.get().await.map_err(|error| match error {
        PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)) => {
            Fault::Unavailable(cause(&error))
        }
        PoolError::PostCreateHook(HookError::Message(why)) => Fault::Unavailable(why.into()),
        _ => no_answer(),
    })
}

/// Gives each new connection its settings. The first also shows whether sessions are Remit's own.
fn set_up(address: Address) -> Hook {
    let shared = Arc::new((address, OnceCell::new()));
    Hook::async_fn(move |client, _| {
        let shared = Arc::clone(&shared);
        Box::pin(async move {
            let (address, checked) = &*shared;
            let check = || pooler::check(client, &address.config, address.tls.clone());
            let checked = checked.get_or_try_init(check).await;
            checked.map_err(|error| HookError::message(error.to_string()))?;
            client.batch_execute(&address.settings).await.map_err(HookError::Backend)
        })
    })
}

async fn patiently<T, F: Future<Output = Result<T, Fault>>>(
    attempt: impl Fn() -> F,
) -> Result<T, Fault> {
    let start = Instant::now();
    loop {
        match attempt().await {
            Err(Fault::Unavailable(_)) if start.elapsed() < PATIENCE => {}
            done => return done,
        }
        tokio::time::sleep(RETRY).await;
    }
}

/// The use of one connection. Dropping it rolls back what was not committed.
pub(super) struct Link {
    pool: Pool,
    client: Option<Object>,
    in_transaction: bool,
    /// Whether anything has been sent. A transaction's `begin` goes with its first statements.
    is_used: bool,
}

/// A statement and its parameters.
type Bound<'a> = (&'a str, &'a [Param<'a>]);

impl Link {
    fn client(&self) -> Result<&Object, Fault> {
        self.client.as_ref().ok_or_else(no_answer)
    }

    async fn prepare(&self, sql: &str, params: &[Param<'_>]) -> Result<Statement, Fault> {
        let type_of = |param: &Param<'_>| match param {
            Param::Text(_) => Type::TEXT,
            Param::Integer(_) => Type::INT8,
        };
        let types: Vec<_> = params.iter().map(type_of).collect();
        Ok(self.client()?.prepare_typed_cached(&sql.replace('?', "$"), &types).await?)
    }

    pub(super) async fn script(&mut self, sql: &str) -> Result<(), Fault> {
        if !self.is_used {
            // A script is never sent twice, so an empty statement goes first and finds out a dead connection.
            self.exchange(&[("", &[])], 1, &mut |_| Ok(()), &mut Vec::new()).await?;
        }
        Ok(self.client()?.batch_execute(sql).await?)
    }

    /// Runs statements in one round trip, and adds the count of each to `counts`. The rows of the
    /// first `unread` statements are not visited.
    ///
    /// A connection may have died in the pool. So a link's first statements are sent again on another,
    /// which is safe because they are not committed yet or, outside a transaction, only read.
    pub(super) async fn exchange(
        &mut self,
        statements: &[Bound<'_>],
        unread: usize,
        visit: &mut Visit<'_>,
        counts: &mut Vec<u64>,
    ) -> Result<(), Fault> {
        let (start, is_first) = (Instant::now(), !std::mem::replace(&mut self.is_used, true));
        let begin = (is_first && self.in_transaction).then_some(("begin", &[][..]));
        let statements: Vec<_> = begin.into_iter().chain(statements.iter().copied()).collect();
        let (skipped, mut has_visited) = (usize::from(begin.is_some()), false);
        loop {
            let mut take = |place: usize, row: &mut Row<'_>| {
                has_visited |= place >= skipped + unread;
                if has_visited { visit(row) } else { Ok(()) }
            };
            let mut changed = Vec::new();
            match self.pipeline(&statements, &mut take, &mut changed).await {
                Err(Fault::Unavailable(_))
                    if is_first && !has_visited && start.elapsed() < PATIENCE => {}
                ended => {
                    counts.extend(changed.into_iter().skip(skipped));
                    return ended;
                }
            }
            drop(self.client.take().map(Object::take));
            tokio::time::sleep(RETRY).await;
            self.client = Some(patiently(|| connection(&self.pool)).await?);
        }
    }

    async fn pipeline(
        &self,
        statements: &[Bound<'_>],
        visit: &mut (dyn FnMut(usize, &mut Row<'_>) -> Result<(), Fault> + Send),
        counts: &mut Vec<u64>,
    ) -> Result<(), Fault> {
        let mut prepared = Vec::new();
        for (sql, params) in statements {
            prepared.push(self.prepare(sql, params).await?);
        }
        let (client, mut pipeline) = (self.client()?, FuturesOrdered::new());
        for (statement, (_, params)) in prepared.iter().zip(statements) {
            pipeline.push_back(client.query_raw(statement, bind(params)));
        }
        while let Some(rows) = pipeline.try_next().await? {
            let mut rows = std::pin::pin!(rows);
            while let Some(row) = rows.try_next().await? {
                visit(counts.len(), &mut Row::new(Columns::Postgres(&row)))?;
            }
            counts.push(rows.rows_affected().unwrap_or_default());
        }
        Ok(())
    }

    pub(super) async fn commit(mut self: Box<Self>) -> Result<(), Fault> {
        self.script("commit").await?;
        self.in_transaction = false;
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let has_begun = self.in_transaction && self.is_used;
        let Some(client) = self.client.take().filter(|_| has_begun) else { return };
        // The connection goes back to the pool only once it is clean. Closing it rolls back too.
        let mut unclean = Unclean(Some(client));
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { unclean.roll_back().await });
        }
    }
}

/// A connection in a transaction that nobody will commit.
struct Unclean(Option<Object>);

impl Unclean {
    async fn roll_back(&mut self) {
        if let Some(client) = &self.0
            && client.batch_execute("rollback").await.is_ok()
        {
            self.0 = None;
        }
    }
}

impl Drop for Unclean {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

fn bind<'a>(params: &'a [Param<'_>]) -> Vec<Box<dyn ToSql + Send + Sync + 'a>> {
    let bind = |param: &'a Param<'_>| -> Box<dyn ToSql + Send + Sync + 'a> {
        match param {
            Param::Text(text) => Box::new(text.as_deref().map(escape)),
            Param::Integer(integer) => Box::new(*integer),
        }
    };
    params.iter().map(bind).collect()
}

/// PostgreSQL's text cannot hold U+0000, so U+0001 introduces a stand-in for either.
fn escape(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| byte > 1) {
        return text.into();
    }
    text.replace('\u{1}', "\u{1}1").replace('\0', "\u{1}0").into()
}

pub(super) fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\u{1}') {
        return text.into();
    }
    text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}").into()
}

pub(super) fn no_answer() -> Fault {
    Fault::Unavailable("the server does not answer in time".into())
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        // Classes 08 and 57 are a lost connection and a server that stops, starts or gives up.
        let is_passing =
            |state: &SqlState| ["08", "57"].iter().any(|class| state.code().starts_with(class));
        match error.code() {
            Some(&SqlState::DISK_FULL) => Self::Full,
            Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => Self::ReadOnly,
            Some(state) if !is_passing(state) => Self::Other(cause(&error)),
            _ => Self::Unavailable(cause(&error)),
        }
    }
}
