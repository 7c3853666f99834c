//! Seeds: what a database holds at the start of a scenario.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use remitrun_base::text::{DecodeError, decode_as, unicode_form};
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags};

use super::sqlite::{Sqlite, message};
use super::tokens::statements;
use super::{Database, Dialect, Engine, TIME_LIMIT};
use crate::Error;

const MAX_SEED_BYTES: u64 = 512 << 20;
const PAGE_BYTES: u64 = 4096;
const STEPS_BETWEEN_CHECKS: i32 = 100_000;
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

/// A SQL script or a SQLite file, built once so that copies of it are quick.
#[derive(Clone)]
pub struct Seed {
    image: Arc<[u8]>,
}

impl Seed {
    /// Reads a seed. Its content tells which kind it is.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let image = build(path)
            .map_err(|cause| Error::new(format!("cannot load `{}`: {cause}", path.display())))?;
        Ok(Self { image: image.into() })
    }

    /// A database in memory that shares nothing with the seed or with any other copy.
    pub fn copy(&self) -> Result<Database, Error> {
        Ok(Database::new(Engine::Sqlite(Sqlite::memory(Arc::clone(&self.image)))))
    }
}

impl fmt::Debug for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Seed({} bytes)", self.image.len())
    }
}

/// Why a seed cannot be built.
#[derive(Debug, thiserror::Error)]
enum SeedError {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error("it is larger than {} MiB", MAX_SEED_BYTES >> 20)]
    TooLarge,
    #[error("it is neither a SQLite file nor text in UTF-8")]
    Binary,
    #[error("{0}; save it as UTF-8")]
    Malformed(DecodeError),
    #[error("{}", message(.0))]
    Sqlite(#[from] rusqlite::Error),
    #[error("line {line}: {cause}")]
    Statement { line: usize, cause: String },
    #[error("a `begin` has no `commit`")]
    Uncommitted,
    #[error("it has no tables")]
    Empty,
}

fn build(path: &Path) -> Result<Vec<u8>, SeedError> {
    let mut connection = match script(path)? {
        Some(bytes) => run_script(&text_of(&bytes)?)?,
        // SQLite reads it, and so takes in what is still in the write-ahead log.
        None => Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?,
    };
    connection.execute_batch("select count(*) from sqlite_schema")?;
    if connection.pragma_query_value(None, "page_count", |row| row.get::<_, i64>(0))? == 0 {
        return Err(SeedError::Empty);
    }
    let mut image = connection.serialize(MAIN_DB)?.to_vec();
    // These two bytes ask for a write-ahead log, which a database in memory cannot have.
    if let Some(versions) = image.get_mut(18..20) {
        versions.fill(1);
    }
    Ok(image)
}

/// The bytes of a script, or none for a SQLite file.
fn script(path: &Path) -> Result<Option<Vec<u8>>, SeedError> {
    let mut file = std::fs::File::open(path)?.take(MAX_SEED_BYTES);
    if file.get_ref().metadata()?.len() > MAX_SEED_BYTES {
        return Err(SeedError::TooLarge);
    }
    let mut bytes = Vec::new();
    file.by_ref().take(SQLITE_MAGIC.len() as u64).read_to_end(&mut bytes)?;
    if bytes == SQLITE_MAGIC {
        return Ok(None);
    }
    file.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Line ends stay as they are, since they may be part of the data.
fn text_of(script: &[u8]) -> Result<Cow<'_, str>, SeedError> {
    match decode_as(script, unicode_form(script)) {
        // SQLite ends a comment only at a line feed. With none, the first would swallow the script.
        Ok(text) if !text.contains('\n') => Ok(text.replace('\r', "\n").into()),
        Ok(text) => Ok(text),
        Err(DecodeError::Binary) => Err(SeedError::Binary),
        Err(malformed) => Err(SeedError::Malformed(malformed)),
    }
}

fn run_script(script: &str) -> Result<Connection, SeedError> {
    let mut connection = Connection::open_in_memory()?;
    // A dump lists its rows in any order, so SQLite's own shell leaves foreign keys unchecked too.
    connection.pragma_update(None, "foreign_keys", false)?;
    connection.pragma_update(
        None,
        "max_page_count",
        (MAX_SEED_BYTES / PAGE_BYTES).cast_signed(),
    )?;
    // Statements run one at a time, so that an error has a line and SQLite copies only one of them.
    for tokens in statements(script, Dialect::Sqlite) {
        let (start, end) = (tokens[0].start, tokens[tokens.len() - 1].end());
        run_to_end(&mut connection, &script[start..end]).map_err(|error| {
            let within = match &error {
                rusqlite::Error::SqlInputError { offset, .. } => usize::try_from(*offset).ok(),
                _ => None,
            };
            let before = script.bytes().take(start + within.unwrap_or(0));
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            let cause = match error.sqlite_error_code() {
                Some(ErrorCode::DiskFull) => {
                    format!("the data grows past {} MiB", MAX_SEED_BYTES >> 20)
                }
                Some(ErrorCode::OperationInterrupted) => {
                    format!("the statement takes more than {} seconds", TIME_LIMIT.as_secs())
                }
                _ => message(&error),
            };
            SeedError::Statement { line, cause }
        })?;
    }
    if connection.is_autocommit() { Ok(connection) } else { Err(SeedError::Uncommitted) }
}

fn run_to_end(connection: &mut Connection, sql: &str) -> rusqlite::Result<()> {
    let deadline = Instant::now() + TIME_LIMIT;
    connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || Instant::now() > deadline))?;
    let mut statement = connection.prepare(sql)?;
    let mut rows = statement.raw_query();
    while rows.next()?.is_some() {}
    Ok(())
}
