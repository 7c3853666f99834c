//! Brings an index up to date with its folder, reading only the files that changed.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::Path;

use remitrun_base::digest;
use remitrun_base::text::Encoding;
use rusqlite::Result;
use serde_json::Value;

use super::folder::{self, Found};
use super::formats;
use super::index::{Entry, Index, Posting};
use super::metadata::Description;
use super::passages::{self, Excerpt};
use super::{Metadata, Problem, Progress, terms};

type Opened = (Index, Vec<Entry>);

/// An index of `files`, kept at `path` if that can be written.
pub(super) fn refresh(
    folder: &Path,
    files: &[Found],
    path: Option<&Path>,
    legacy: Option<&'static Encoding>,
    progress: &dyn Fn(Progress),
) -> Result<Opened> {
    let job = Job { folder, files, legacy, progress };
    let kept = match path.and_then(Index::open) {
        Some(kept) if job.is_done(&kept.1) => return Ok(kept),
        kept => kept,
    };
    if let Some(saved) = path.and_then(|path| job.save(path)) {
        return Ok(saved);
    }
    let index = job.build_or_rebuild(None, kept.as_ref())?;
    let entries = index.entries()?;
    Ok((index, entries))
}

struct Job<'a> {
    folder: &'a Path,
    files: &'a [Found],
    legacy: Option<&'static Encoding>,
    progress: &'a dyn Fn(Progress),
}

fn is_unchanged(found: &Found, entry: &Entry) -> bool {
    found.file == entry.file && found.stamp.is_some() && found.stamp == entry.stamp
}

impl Job<'_> {
    fn is_done(&self, entries: &[Entry]) -> bool {
        self.files.len() == entries.len()
            && self.files.iter().zip(entries).all(|(found, entry)| is_unchanged(found, entry))
    }

    fn save(&self, path: &Path) -> Option<Opened> {
        fs::create_dir_all(path.parent()?).ok()?;
        let lock = File::create(path.with_added_extension("lock")).ok()?;
        lock.lock().ok()?;
        // Whoever held the lock may have done the work.
        let kept = match Index::open(path) {
            Some(kept) if self.is_done(&kept.1) => return Some(kept),
            kept => kept,
        };
        let draft = path.with_added_extension("draft");
        let is_built = self.build_or_rebuild(Some(&draft), kept.as_ref()).is_ok();
        drop(kept);
        let publish = || {
            File::options()
                .write(true)
                .open(&draft)?
                .sync_all()
                .and_then(|()| fs::rename(&draft, path))
        };
        if is_built && publish().is_ok() {
            return Index::open(path);
        }
        let _ = fs::remove_file(&draft);
        None
    }

    /// Damage may show only once the old index is used.
    fn build_or_rebuild(&self, path: Option<&Path>, base: Option<&Opened>) -> Result<Index> {
        self.build(path, base)
            .or_else(|error| if base.is_some() { self.build(path, None) } else { Err(error) })
    }

    fn build(&self, path: Option<&Path>, base: Option<&Opened>) -> Result<Index> {
        if let Some(path) = path {
            // A process that was killed leaves its draft behind.
            let _ = fs::remove_file(path);
        }
        let old = base.map_or(&[][..], |(_, entries)| entries);
        let mut writer = Writer::new(Index::draft(path, base.map(|(index, _)| index))?, old);
        let mut old: HashMap<_, _> = old.iter().map(|entry| (entry.file.as_str(), entry)).collect();
        let paired = self.files.iter().map(|found| (found, old.remove(found.file.as_str())));
        let changed: Vec<_> = paired
            .filter(|(found, old)| !old.is_some_and(|old| is_unchanged(found, old)))
            .collect();

        for gone in old.into_values() {
            writer.remove(gone)?;
        }
        for (at, (found, old)) in changed.iter().enumerate() {
            (self.progress)(Progress { done: at, total: changed.len() });
            let content = Content::read(self.folder, found, self.legacy);
            match old {
                Some(old) if !old.digest.is_empty() && old.digest == content.digest => {
                    writer.index.restamp(&found.file, found.stamp.as_deref())?;
                    continue;
                }
                Some(old) => writer.remove(old)?,
                None => {}
            }
            let (entry, excerpts) = content.parse(found);
            writer.add(entry, &excerpts)?;
        }
        let index = writer.finish()?;
        if !changed.is_empty() {
            (self.progress)(Progress { done: changed.len(), total: changed.len() });
        }
        Ok(index)
    }
}

/// The bytes of a document and of its metadata files.
struct Content {
    document: Result<Vec<u8>, Problem>,
    sidecars: Vec<Result<Vec<u8>, Problem>>,
    legacy: Option<&'static Encoding>,
    /// Their hex digests in a row, then the name of `legacy`. Empty if one could not be read.
    digest: Vec<u8>,
}

impl Content {
    fn read(folder: &Path, found: &Found, legacy: Option<&'static Encoding>) -> Self {
        let document = folder::read(folder, &found.file);
        let sidecars: Vec<_> =
            found.sidecars.iter().map(|sidecar| folder::read(folder, sidecar)).collect();
        let digests: Option<Vec<_>> = [&document]
            .into_iter()
            .chain(&sidecars)
            .map(|bytes| bytes.as_ref().ok().map(digest::hex))
            .collect();
        let digest = digests.map(|all| all.concat() + legacy.map_or("", Encoding::name));
        Self { document, sidecars, legacy, digest: digest.unwrap_or_default().into() }
    }

    fn parse(self, found: &Found) -> (Entry, Vec<Excerpt>) {
        let own = self.digest.get(..64).map(String::from_utf8_lossy).unwrap_or_default();
        let mut description = Description::new(&found.file, format!("sha256:{own}"));
        for (file, bytes) in found.sidecars.iter().zip(self.sidecars) {
            match bytes
                .and_then(|bytes| formats::decode(file, &bytes, self.legacy, &mut description))
            {
                Ok(yaml) => description.add(file, &yaml),
                Err(problem) => description.fail(problem),
            }
        }
        let outline = self.document.and_then(|bytes| {
            found.format.read(&found.file, &bytes, self.legacy, &mut description)
        });
        let outline = outline.map_err(|problem| description.fail(problem)).unwrap_or_default();

        let Description { mut metadata, problem, notes, .. } = description;
        metadata.title = metadata.title.as_deref().or(outline.title()).map(passages::label);
        let mut excerpts = passages::cut(&outline, metadata.title.as_deref());
        let mut entry =
            Entry { file: found.file.clone(), metadata: Some(metadata), notes, ..Entry::default() };
        // A file that the system would not give us may be there next time, looking the same.
        if !self.digest.is_empty() {
            (entry.stamp, entry.digest) = (found.stamp.clone(), self.digest);
        }
        if let Some(problem) = problem {
            entry.leave_out(problem);
            excerpts.clear();
        }
        (entry, excerpts)
    }
}

/// Gathers the changes to each term's postings, and writes them once at the end.
struct Writer {
    index: Index,
    /// The numbers in use before. They are free again in the next update.
    taken: HashSet<u32>,
    next: u32,
    removed: HashSet<u32>,
    /// Each word's term, as a place in `added`, and whether the word is common. Stemming is slow.
    words: HashMap<String, (usize, bool)>,
    terms: HashMap<String, usize>,
    added: Vec<Vec<u8>>,
}

impl Writer {
    fn new(index: Index, old: &[Entry]) -> Self {
        let taken =
            old.iter().flat_map(|entry| &entry.passages).map(|posting| posting.passage).collect();
        Self {
            index,
            taken,
            next: 0,
            removed: HashSet::new(),
            words: HashMap::new(),
            terms: HashMap::new(),
            added: Vec::new(),
        }
    }

    fn add(&mut self, mut entry: Entry, excerpts: &[Excerpt]) -> Result<()> {
        let context = entry.metadata.as_ref().map(context).unwrap_or_default();
        for excerpt in excerpts {
            while self.taken.contains(&self.next) {
                self.next += 1;
            }
            let passage = self.next;
            self.next += 1;
            let (mut terms, length) = self.terms_of(&context, excerpt);
            terms.sort_unstable();
            for same in terms.chunk_by(|a, b| a == b) {
                let count = same.len().try_into().unwrap_or(u16::MAX);
                self.added[same[0]].extend(Posting { passage, count }.encode());
            }
            entry.passages.push(Posting { passage, count: length });
            self.index.put_passage(passage, excerpt)?;
        }
        self.index.put_entry(&entry)
    }

    fn remove(&mut self, entry: &Entry) -> Result<()> {
        let context = entry.metadata.as_ref().map(context).unwrap_or_default();
        for &Posting { passage, .. } in &entry.passages {
            // Meeting its terms is enough to have their postings rewritten.
            self.terms_of(&context, &self.index.passage(passage)?);
            self.removed.insert(passage);
            self.index.remove_passage(passage)?;
        }
        self.index.remove_entry(&entry.file)
    }

    /// The terms of a passage, and how many of them are not common.
    fn terms_of(&mut self, context: &str, excerpt: &Excerpt) -> (Vec<usize>, u16) {
        let (mut terms, mut length) = (Vec::new(), 0_u16);
        for text in [context, excerpt.heading.as_deref().unwrap_or_default(), &excerpt.text] {
            terms::words(text, |word| {
                let (term, is_common) =
                    self.words.get(word).copied().unwrap_or_else(|| self.meet(word));
                terms.push(term);
                length = length.saturating_add((!is_common).into());
            });
        }
        (terms, length)
    }

    fn meet(&mut self, word: &str) -> (usize, bool) {
        let term = *self.terms.entry(terms::stem(word)).or_insert(self.added.len());
        self.added.resize_with(self.terms.len(), Vec::new);
        let known = (term, terms::is_common(word));
        self.words.insert(word.to_owned(), known);
        known
    }

    fn finish(mut self) -> Result<Index> {
        let mut terms: Vec<_> = self.terms.into_iter().collect();
        terms.sort_unstable();
        for (term, at) in terms {
            let mut postings = std::mem::take(&mut self.added[at]);
            if !self.taken.is_empty() {
                let old = self.index.postings(&term)?;
                postings.extend(
                    Posting::decode(&old)
                        .filter(|old| !self.removed.contains(&old.passage))
                        .flat_map(Posting::encode),
                );
            }
            self.index.put_postings(&term, &postings)?;
        }
        self.index.commit()?;
        Ok(self.index)
    }
}

/// The words by which every passage of a document is found: its title or else its file's name, its subject and its facts.
fn context(metadata: &Metadata) -> String {
    const LONGEST: usize = 1000;
    let mut words =
        metadata.title.as_deref().unwrap_or(folder::split_extension(&metadata.file).0).to_owned();
    let facts =
        metadata.facts.iter().flat_map(|(key, value)| [Value::from(key.as_str()), value.clone()]);
    for value in metadata.about.values().cloned().chain(facts) {
        words.push_str(&format!(" {value}"));
    }
    words.truncate(words.floor_char_boundary(LONGEST));
    words
}
