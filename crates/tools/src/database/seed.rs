//! Seeds: what a database holds at the start of a scenario.

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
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

fn build(path: &Path) -> Result<Vec<u8>, String> {
    let mut connection = match script(path).map_err(|error| error.to_string())? {
        Some(bytes) => run_script(&decode(&bytes)?)?,
        // SQLite reads it, and so takes in what is still in the write-ahead log.
        None => Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
            .map_err(|error| message(&error))?,
    };
    connection.execute_batch("select count(*) from sqlite_schema").map_err(|e| message(&e))?;
    let pages = connection.pragma_query_value(None, "page_count", |row| row.get::<_, i64>(0));
    if pages.map_err(|error| message(&error))? == 0 {
        return Err("it has no tables".to_owned());
    }
    let mut image = connection.serialize(MAIN_DB).map_err(|error| message(&error))?.to_vec();
    // These two bytes ask for a write-ahead log, which a database in memory cannot have.
    if let Some(versions) = image.get_mut(18..20) {
        versions.fill(1);
    }
    Ok(image)
}

/// The bytes of a script, or none for a SQLite file.
fn script(path: &Path) -> std::io::Result<Option<Vec<u8>>> {
    let mut file = std::fs::File::open(path)?.take(MAX_SEED_BYTES);
    if file.get_ref().metadata()?.len() > MAX_SEED_BYTES {
        let text = format!("it is larger than {} MiB", MAX_SEED_BYTES >> 20);
        return Err(std::io::Error::other(text));
    }
    let mut bytes = Vec::new();
    file.by_ref().take(SQLITE_MAGIC.len() as u64).read_to_end(&mut bytes)?;
    if bytes == SQLITE_MAGIC {
        return Ok(None);
    }
    file.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    // With no mark, the first character is ASCII, so its zero byte gives the order away.
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [_, 0, ..] => (UTF_16LE, 0),
        [0, _, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    });
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    match text {
        // SQLite ends a comment only at a line feed, and would take all that follows for it.
        Some(text) if !text.contains(['\n', '\0']) => Ok(text.replace('\r', "\n")),
        Some(text) if !text.contains('\0') => Ok(text.into()),
        None if encoding == UTF_8 && !bytes.contains(&0) => {
            let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            let line = 1 + valid.matches('\n').count();
            Err(format!("line {line} is not valid UTF-8; save it as UTF-8"))
        }
        _ => Err("it is neither a SQLite file nor text in UTF-8".to_owned()),
    }
}

fn run_script(script: &str) -> Result<Connection, String> {
    let mut connection = Connection::open_in_memory().map_err(|error| message(&error))?;
    // As in SQLite's own shell, whose dumps list rows in any order.
    connection.pragma_update(None, "foreign_keys", false).map_err(|error| message(&error))?;
    let pages = (MAX_SEED_BYTES / PAGE_BYTES).cast_signed();
    connection.pragma_update(None, "max_page_count", pages).map_err(|error| message(&error))?;
    // One at a time, to know the line of a fault, and since SQLite copies all the text it is given.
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
            format!("line {line}: {cause}")
        })?;
    }
    if connection.is_autocommit() {
        Ok(connection)
    } else {
        Err("a `begin` has no `commit`".into())
    }
}

fn run_to_end(connection: &mut Connection, sql: &str) -> rusqlite::Result<()> {
    let deadline = Instant::now() + TIME_LIMIT;
    connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || Instant::now() > deadline))?;
    let mut statement = connection.prepare(sql)?;
    let mut rows = statement.raw_query();
    while rows.next()?.is_some() {}
    Ok(())
}
