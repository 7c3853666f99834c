//! A folder of documents, read into passages and indexed for search.
//!
//! This module reports what each document says about itself. Whether it is current is the
//! referee's decision. Every call blocks.

mod folder;
mod formats;
mod index;
mod metadata;
mod misplaced;
mod passages;
mod rank;
mod terms;
mod update;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use remitrun_base::text::Encoding;
use serde::{Deserialize, Serialize};

pub use self::formats::isolate_pdf_reading;
use self::index::{Entry, Index};
pub use self::metadata::Metadata;
use self::rank::Ranker;

/// A stretch of a document's text.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Passage {
    /// The id of its document.
    pub source: String,
    /// The title of its document.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The headings that it stands under, outermost first, joined by ` > `.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    /// Its page in a PDF, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// The offset of its first character in the document's text.
    pub start: usize,
    /// The offset just past its last character.
    pub end: usize,
    /// Its words.
    pub text: String,
    /// How well it matches the query, in a search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

/// What is wrong with a file, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// Its path within the collection.
    pub file: String,
    /// The line at fault, from 1.
    pub line: Option<usize>,
    /// The cause.
    pub message: String,
}

impl Problem {
    fn new(file: &str, message: impl fmt::Display) -> Self {
        Self { file: file.to_owned(), line: None, message: message.to_string() }
    }

    fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

/// A doubt about a file that is served all the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// What kind of doubt it is.
    pub doubt: Doubt,
    /// The place, and what to do about it.
    pub problem: Problem,
}

/// Why a file may not have been read as its author meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doubt {
    /// It is in a legacy encoding, and nothing says which.
    GuessedEncoding,
    /// It has metadata in a place where none is read.
    MisplacedMetadata,
}

/// How far indexing has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The files read so far.
    pub done: usize,
    /// The files that are new or changed.
    pub total: usize,
}

/// A collection could not be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// Its folder could not be listed.
    #[error("cannot read the folder `{}`: {cause}", path.display())]
    Folder {
        /// The folder.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// No index could be built, not even in memory.
    #[error(transparent)]
    Index(#[from] SearchError),
}

/// The index could not be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the index of documents: {0}")]
pub struct SearchError(String);

impl SearchError {
    fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

/// The documents of a folder, as they were when it was opened.
#[derive(Debug)]
pub struct Collection {
    index: Mutex<Index>,
    documents: Vec<Metadata>,
    by_id: HashMap<String, usize>,
    problems: Vec<Problem>,
    notes: Vec<Note>,
    ranker: Ranker,
}

impl Collection {
    /// Reads the files that have changed since `index` was written, and brings it up to date.
    ///
    /// With no `index`, or one that cannot be written, the changes are held in memory. Text that is
    /// neither UTF-8 nor UTF-16 is read in the `legacy` encoding, or else in one that is guessed.
    pub fn open(
        folder: &Path,
        index: Option<&Path>,
        legacy: Option<&'static Encoding>,
        progress: &dyn Fn(Progress),
    ) -> Result<Self, OpenError> {
        let mut listing = folder::list(folder)
            .map_err(|cause| OpenError::Folder { path: folder.to_owned(), cause })?;
        // Under another encoding the same bytes are other text, so the file counts as changed.
        for stamp in listing.files.iter_mut().filter_map(|found| found.stamp.as_mut()) {
            stamp.extend(legacy.map_or("", Encoding::name).bytes());
        }
        let (index, mut entries) = update::refresh(folder, &listing.files, index, legacy, progress)
            .map_err(SearchError::new)?;
        leave_out_shared_ids(&mut entries);

        let (mut problems, mut notes) = (listing.problems, Vec::new());
        let (mut documents, mut ranker) = (Vec::with_capacity(entries.len()), Ranker::default());
        for entry in entries {
            problems.extend(entry.problem);
            notes.extend(entry.notes);
            if let Some(metadata) = entry.metadata {
                documents.push(metadata);
                ranker.add_document(&entry.passages);
            }
        }
        problems.sort_by(|a, b| a.file.cmp(&b.file));
        let by_id =
            documents.iter().enumerate().map(|(at, document)| (document.id.clone(), at)).collect();
        Ok(Self { index: Mutex::new(index), documents, by_id, problems, notes, ranker })
    }

    /// The documents, in the order of their files.
    ///
    /// A file that was left out is listed only if it supersedes another, so that a fault in it
    /// does not bring the other back. It then counts as archived, and has no passages.
    pub fn documents(&self) -> &[Metadata] {
        &self.documents
    }

    /// The files that were left out.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// The doubts about files that were not left out.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The `limit` passages that match `query` best, among the documents whose id `keep` accepts.
    pub fn search(
        &self,
        query: &str,
        limit: usize,
        keep: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Passage>, SearchError> {
        let matches = rank::look_up(&self.index(), query).map_err(SearchError::new)?;
        let hits = self.ranker.rank(&matches).filter(|hit| keep(&self.documents[hit.document].id));
        hits.take(limit)
            .map(|hit| self.passage(hit.document, hit.passage, Some(hit.score)))
            .collect()
    }

    /// The passages of one document, in order. There are none if no document has this id.
    pub fn read(&self, id: &str) -> Result<Vec<Passage>, SearchError> {
        let Some(&document) = self.by_id.get(id) else { return Ok(Vec::new()) };
        self.ranker
            .passages_of(document)
            .map(|passage| self.passage(document, passage, None))
            .collect()
    }

    fn passage(
        &self,
        document: usize,
        number: u32,
        score: Option<f64>,
    ) -> Result<Passage, SearchError> {
        let passages::Excerpt { heading, page, start, text } =
            self.index().passage(number).map_err(SearchError::new)?;
        let Metadata { id, title, .. } = &self.documents[document];
        let end = start + text.chars().count();
        Ok(Passage {
            source: id.clone(),
            title: title.clone(),
            heading,
            page,
            start,
            end,
            text,
            score,
        })
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A claim names its source by id, so an id that two files share may stand for neither.
fn leave_out_shared_ids(entries: &mut [Entry]) {
    let mut first = HashMap::with_capacity(entries.len());
    let mut clashes = Vec::new();
    for (at, entry) in entries.iter().enumerate() {
        let Some(metadata) = &entry.metadata else { continue };
        let earlier = *first.entry(metadata.id.as_str()).or_insert(at);
        if earlier != at {
            clashes.push((metadata.id.clone(), earlier, at));
        }
    }
    for (id, earlier, later) in clashes {
        let replaced = entries[later].metadata.take().map(|metadata| metadata.supersedes);
        if let Some(metadata) = &mut entries[earlier].metadata {
            metadata.supersedes.extend(replaced.unwrap_or_default());
        }
        for (at, other) in [(earlier, later), (later, earlier)] {
            let message = format!(
                "`{}` also has the id `{id}`; give one of them another `id`",
                entries[other].file
            );
            let problem = Problem::new(&entries[at].file, message);
            entries[at].leave_out(problem);
        }
    }
}
