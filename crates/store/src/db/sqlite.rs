//! SQLite: one connection for short work, and one more for each long read.
//!
//! A short statement runs on the calling thread, as it takes less time than handing it to another.
//! A durable commit moves to a blocking thread.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::types::{Assign, ToSql};
use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::presence::LockFiles;
use super::value::{Columns, Param, Row};
use super::{Mode, PATIENCE};
use crate::error::Fault;

/// The longest pause between two tries for a lock that another process holds.
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// How long emptying the write-ahead log waits for readers, during which nothing is written.
const SCRUB_PATIENCE: Duration = Duration::from_secs(1);

const SETTINGS: &str = "pragma synchronous = normal; pragma secure_delete = on;
    pragma fullfsync = on; pragma temp_store = memory; pragma wal_autocheckpoint = 4000;";

pub(super) struct Sqlite {
    connection: Arc<Mutex<Connection>>,
    /// Held by the one task that is trying to begin a transaction.
    turn: Mutex<()>,
    /// Nothing for a store in memory.
    pub(super) file: Option<File>,
}

pub(super) struct File {
    path: PathBuf,
    pub(super) holders: LockFiles,
}

impl Sqlite {
    pub(super) async fn open(path: PathBuf) -> Result<Self, Fault> {
        blocking(move || {
            let connection = connect(&path)?;
            // Every name for the file must lead to the same lock files.
            let path = path.canonicalize()?;
            Ok(Self::new(connection, Some(File { holders: LockFiles::beside(&path), path })))
        })
        .await
    }

    pub(super) fn in_memory(schema: &str) -> Result<Self, Fault> {
        let connection = Connection::open_in_memory()?;
        connection.execute_batch(schema)?;
        Ok(Self::new(connection, None))
    }

    fn new(connection: Connection, file: Option<File>) -> Self {
        connection.set_prepared_statement_cache_capacity(96);
        Self { connection: Arc::new(Mutex::new(connection)), turn: Mutex::new(()), file }
    }

    /// Waits for as long as another process writes, so the caller must set a deadline.
    pub(super) async fn link(&self, mode: Mode) -> Result<Link, Fault> {
        let _turn = if mode == Mode::Single { None } else { Some(self.turn.lock().await) };
        let mut pause = Duration::from_millis(1);
        loop {
            let connection = Arc::clone(&self.connection).lock_owned().await;
            let link =
                Link { connection, is_durable: mode == Mode::Durable && self.file.is_some() };
            if link.is_durable {
                link.script("pragma synchronous = full")?;
            }
            if mode == Mode::Single {
                return Ok(link);
            }
            match link.with_patience(Duration::ZERO, |link| link.run("begin immediate")) {
                // Readers may use the connection during the pause.
                Err(error) if is_busy(&error) => drop(link),
                begun => return Ok(begun.map(|()| link)?),
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Empties the write-ahead log, which holds old copies of pages.
    /// If a long read is in the way, the next call does it.
    pub(super) async fn scrub(&self) -> Result<(), Fault> {
        let Some(file) = &self.file else { return Ok(()) };
        file.holders.sweep();
        let link = self.link(Mode::Single).await?;
        let checkpoint =
            |link: &Link| link.connection.execute_batch("pragma wal_checkpoint(truncate)");
        blocking(move || Ok(link.with_patience(SCRUB_PATIENCE, checkpoint)?)).await
    }

    /// `secure_delete` zeroes a row where it stands, but not the copies left when pages were split.
    pub(super) async fn purge(&self) -> Result<(), Fault> {
        if self.file.is_none() {
            return Ok(());
        }
        let link = self.link(Mode::Single).await?;
        blocking(move || {
            // The new copy of a large store would not fit in memory.
            let rewritten = link.script("pragma temp_store = file; vacuum");
            link.script("pragma temp_store = memory").and(rewritten)?;
            let sql = "pragma wal_checkpoint(truncate)";
            if link.connection.query_row(sql, [], |row| row.get::<_, bool>(0))? {
                let why = "the rows are erased, but a reader keeps their bytes in the write-ahead log; erase again";
                return Err(Fault::Unavailable(why.into()));
            }
            Ok(())
        })
        .await
    }
}

impl File {
    pub(super) async fn scan<T: Send + 'static>(
        &self,
        sql: &'static str,
        params: &[Param<'_>],
        mut state: T,
        step: fn(&mut T, &mut Row<'_>) -> Result<(), Fault>,
    ) -> Result<T, Fault> {
        let (path, params) =
            (self.path.clone(), params.iter().map(Param::owned).collect::<Vec<_>>());
        blocking(move || {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(path, flags)?;
            connection.busy_timeout(PATIENCE)?;
            // Mapping the file saves a system call and a copy for each page.
            connection.execute_batch("pragma mmap_size = 1000000000")?;
            each(&connection, sql, &params, &mut |row| step(&mut state, row))?;
            Ok(state)
        })
        .await
    }
}

fn connect(path: &Path) -> Result<Connection, Fault> {
    if path.is_dir() {
        return Err(Fault::Unavailable("it is a folder".into()));
    }
    let is_new = !path.exists();
    if let Some(folder) = path.parent().filter(|_| is_new) {
        std::fs::create_dir_all(folder)?;
    }
    let connection =
        Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI)?;
    #[cfg(unix)]
    if is_new {
        // Some file systems have no permissions to set.
        let _ = std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600));
    }
    connection.busy_timeout(PATIENCE)?;
    connection.execute_batch(SETTINGS)?;
    // The mode stays with the file, so a file that may be someone else's is left alone.
    if connection.query_row("pragma page_count", [], |row| row.get::<_, i64>(0))? == 0
        || connection.table_exists(None, "request_keys")?
    {
        use_write_ahead_log(&connection)?;
    }
    Ok(connection)
}

/// SQLite does not wait when two processes make this change at once.
fn use_write_ahead_log(connection: &Connection) -> Result<(), Fault> {
    let start = Instant::now();
    loop {
        match connection.execute_batch("pragma journal_mode = wal") {
            Err(error) if is_busy(&error) && start.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(5));
            }
            // It can still be read.
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::ReadOnly) => return Ok(()),
            changed => return Ok(changed?),
        }
    }
}

/// The use of the connection. Dropping it rolls back what was not committed.
pub(super) struct Link {
    connection: OwnedMutexGuard<Connection>,
    is_durable: bool,
}

impl Link {
    fn run(&self, sql: &str) -> rusqlite::Result<()> {
        self.connection.prepare_cached(sql)?.execute([]).map(drop)
    }

    fn with_patience(
        &self,
        patience: Duration,
        work: impl FnOnce(&Self) -> rusqlite::Result<()>,
    ) -> rusqlite::Result<()> {
        self.connection.busy_timeout(patience)?;
        let done = work(self);
        self.connection.busy_timeout(PATIENCE).and(done)
    }

    pub(super) fn script(&self, sql: &str) -> Result<(), Fault> {
        Ok(self.connection.execute_batch(sql)?)
    }

    pub(super) fn execute_each<'p>(
        &self,
        sql: &str,
        lists: &[impl AsRef<[Param<'p>]>],
    ) -> Result<Vec<u64>, Fault> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let lists = lists.iter().map(|list| params_from_iter(list.as_ref()));
        lists.map(|list| Ok(statement.execute(list)? as u64)).collect()
    }

    pub(super) fn each(
        &self,
        sql: &str,
        params: &[Param<'_>],
        visit: &mut Visit<'_>,
    ) -> Result<(), Fault> {
        each(&self.connection, sql, params, visit)
    }

    pub(super) async fn commit(self) -> Result<(), Fault> {
        if self.is_durable {
            blocking(move || Ok(self.run("commit")?)).await
        } else {
            Ok(self.run("commit")?)
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // If these fail, the next `begin` reports it.
        if !self.connection.is_autocommit() {
            let _ = self.run("rollback");
        }
        if self.is_durable {
            let _ = self.script("pragma synchronous = normal");
        }
    }
}

type Visit<'a> = dyn FnMut(&mut Row<'_>) -> Result<(), Fault> + 'a;

fn each(
    connection: &Connection,
    sql: &str,
    params: &[Param<'_>],
    visit: &mut Visit<'_>,
) -> Result<(), Fault> {
    let mut statement = connection.prepare_cached(sql)?;
    let mut rows = statement.query(params_from_iter(params))?;
    while let Some(row) = rows.next()? {
        visit(&mut Row::new(Columns::Sqlite(row)))?;
    }
    Ok(())
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Fault::Other(error.to_string()))?
}

pub(super) fn kept_locked() -> Fault {
    Fault::Unavailable("another process keeps it locked".into())
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

impl ToSql for Param<'_> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Text(text) => text.to_sql(to),
            Self::Integer(integer) => integer.to_sql(to),
        }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => Self::ReadOnly,
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                Self::Damaged(error.to_string())
            }
            Some(ErrorCode::DatabaseBusy) => kept_locked(),
            Some(ErrorCode::CannotOpen) => {
                Self::Unavailable("it cannot be opened, or its folder is read-only".into())
            }
            Some(ErrorCode::SystemIoFailure) => {
                Self::Other(format!("{error}; its disk may be full"))
            }
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied => Self::ReadOnly,
            _ => Self::Unavailable(error.to_string().to_lowercase()),
        }
    }
}
