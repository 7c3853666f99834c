//! The index: one SQLite file of documents, their passages, and the passages that hold each term.
//!
//! A file in use is never changed. An update is made in a copy, which then takes its place, so a
//! process keeps the collection that it opened whatever others do.

use std::path::Path;

use rusqlite::types::Type;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Result, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::passages::Excerpt;
use super::{Metadata, Note, Problem};

/// Raise this whenever the same files would give other passages or terms. Indexes are then built anew.
const VERSION: u32 = 2;

const SCHEMA: &str = "
    create table files (file text primary key, stamp blob, digest blob not null, metadata text, problem text, passages blob not null, notes text) without rowid;
    create table passages (number integer primary key, heading text, page integer, start integer not null, text text not null);
    create table terms (term text not null unique, postings blob not null);";

/// What the index holds on one file.
#[derive(Debug, Default)]
pub(super) struct Entry {
    pub(super) file: String,
    pub(super) stamp: Option<Vec<u8>>,
    /// Covers the metadata files too. Empty if the file must be read again, whatever it holds.
    pub(super) digest: Vec<u8>,
    pub(super) metadata: Option<Metadata>,
    pub(super) problem: Option<Problem>,
    pub(super) notes: Vec<Note>,
    /// Each passage's number, with its length in terms.
    pub(super) passages: Vec<Posting>,
}

impl Entry {
    /// Withdraws the document, but not its word that it replaces others.
    pub(super) fn leave_out(&mut self, problem: Problem) {
        self.problem.get_or_insert(problem);
        self.passages.clear();
        self.notes.clear();
        let replacing = self.metadata.take().filter(|metadata| !metadata.supersedes.is_empty());
        self.metadata = replacing.map(|metadata| Metadata { archived: true, ..metadata });
    }
}

/// A passage, and a count of terms in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Posting {
    pub(super) passage: u32,
    pub(super) count: u16,
}

impl Posting {
    const BYTES: usize = 6;

    pub(super) fn encode(self) -> [u8; Self::BYTES] {
        let ([a, b, c, d], [e, f]) = (self.passage.to_le_bytes(), self.count.to_le_bytes());
        [a, b, c, d, e, f]
    }

    pub(super) fn decode(bytes: &[u8]) -> impl Iterator<Item = Self> {
        let (postings, _) = bytes.as_chunks::<{ Self::BYTES }>();
        postings.iter().map(|&[a, b, c, d, e, f]| Self {
            passage: u32::from_le_bytes([a, b, c, d]),
            count: u16::from_le_bytes([e, f]),
        })
    }
}

#[derive(Debug)]
pub(super) struct Index(Connection);

impl Index {
    /// The index at `path` and its entries, unless it is missing, damaged or of another version.
    pub(super) fn open(path: &Path) -> Option<(Self, Vec<Entry>)> {
        let connection =
            Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
        // The file never changes, so SQLite need not look for a change before each statement.
        connection.execute_batch("pragma locking_mode = exclusive").ok()?;
        let version =
            connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).ok()?;
        let index = (version == VERSION).then_some(Self(connection))?;
        // The terms are written last, so this also finds a file that was cut short.
        index.0.query_row("select max(rowid), max(term) from terms", [], |_| Ok(())).ok()?;
        let entries = index.entries().ok()?;
        Some((index, entries))
    }

    /// Begins an index at `path` or in memory: a copy of `base`, or an empty one.
    pub(super) fn draft(path: Option<&Path>, base: Option<&Self>) -> Result<Self> {
        let mut connection = path.map_or_else(Connection::open_in_memory, Connection::open)?;
        // A draft that fails is thrown away, so it needs no journal.
        connection.execute_batch("pragma journal_mode = off; pragma synchronous = off")?;
        if let Some(base) = base {
            rusqlite::backup::Backup::new(&base.0, &mut connection)?.step(-1)?;
        } else {
            connection.execute_batch(SCHEMA)?;
            connection.pragma_update(None, "user_version", VERSION)?;
        }
        connection.execute_batch("begin")?;
        Ok(Self(connection))
    }

    pub(super) fn commit(&self) -> Result<()> {
        self.0.execute_batch("commit")
    }

    /// Sorted by file.
    pub(super) fn entries(&self) -> Result<Vec<Entry>> {
        let mut select = self.0.prepare(
            "select file, stamp, digest, metadata, problem, passages, notes from files order by file",
        )?;
        let entries = select.query_map([], |row| {
            Ok(Entry {
                file: row.get(0)?,
                stamp: row.get(1)?,
                digest: row.get(2)?,
                metadata: from_json(row, 3)?,
                problem: from_json(row, 4)?,
                notes: from_json(row, 6)?.unwrap_or_default(),
                passages: Posting::decode(row.get_ref(5)?.as_blob()?).collect(),
            })
        })?;
        entries.collect()
    }

    pub(super) fn put_entry(&self, entry: &Entry) -> Result<()> {
        let passages: Vec<u8> =
            entry.passages.iter().flat_map(|passage| passage.encode()).collect();
        let values = params![
            entry.file,
            entry.stamp,
            entry.digest,
            to_json(entry.metadata.as_ref())?,
            to_json(entry.problem.as_ref())?,
            passages,
            to_json(Some(&entry.notes))?
        ];
        self.execute("insert or replace into files values (?, ?, ?, ?, ?, ?, ?)", values)
    }

    pub(super) fn restamp(&self, file: &str, stamp: Option<&[u8]>) -> Result<()> {
        self.execute("update files set stamp = ? where file = ?", params![stamp, file])
    }

    pub(super) fn remove_entry(&self, file: &str) -> Result<()> {
        self.execute("delete from files where file = ?", [file])
    }

    pub(super) fn passage(&self, number: u32) -> Result<Excerpt> {
        let mut select = self
            .0
            .prepare_cached("select heading, page, start, text from passages where number = ?")?;
        select.query_row([number], |row| {
            Ok(Excerpt {
                heading: row.get(0)?,
                page: row.get(1)?,
                start: row.get::<_, u32>(2)? as usize,
                text: row.get(3)?,
            })
        })
    }

    pub(super) fn put_passage(&self, number: u32, excerpt: &Excerpt) -> Result<()> {
        let values =
            params![number, excerpt.heading, excerpt.page, excerpt.start as i64, excerpt.text];
        self.execute("insert into passages values (?, ?, ?, ?, ?)", values)
    }

    pub(super) fn remove_passage(&self, number: u32) -> Result<()> {
        self.execute("delete from passages where number = ?", [number])
    }

    /// The encoded postings of a term, in no order.
    pub(super) fn postings(&self, term: &str) -> Result<Vec<u8>> {
        let mut select = self.0.prepare_cached("select postings from terms where term = ?")?;
        Ok(select.query_row([term], |row| row.get(0)).optional()?.unwrap_or_default())
    }

    pub(super) fn put_postings(&self, term: &str, postings: &[u8]) -> Result<()> {
        if postings.is_empty() {
            self.execute("delete from terms where term = ?", [term])
        } else {
            self.execute("insert or replace into terms values (?, ?)", params![term, postings])
        }
    }

    pub(super) fn terms_beginning(&self, prefix: &str) -> Result<Vec<String>> {
        let mut select = self.0.prepare_cached(
            "select term from terms where term >= ?1 and term < ?1 || char(1114111) order by term",
        )?;
        select.query_map([prefix], |row| row.get(0))?.collect()
    }

    fn execute(&self, statement: &str, values: impl rusqlite::Params) -> Result<()> {
        self.0.prepare_cached(statement)?.execute(values).map(drop)
    }
}

fn to_json(value: Option<&impl Serialize>) -> Result<Option<String>> {
    value
        .map(serde_json::to_string)
        .transpose()
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<Option<T>> {
    let parsed = row.get_ref(column)?.as_str_or_null()?.map(serde_json::from_str).transpose();
    parsed.map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
    })
}
