//! `remit.lock`: the digest of each version of a stub, so that a version never changes its meaning.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::ErrorKind;
use std::path::Path;

use super::stubs::Loaded;
use crate::files::{self, LoadError, Problem, Reader};

const FILE: &str = "remit.lock";
const HEADER: &str = "# Written by Remit: the digest of each stub at its first use. Keep it in version control.\nremit: 1\nstubs:\n";

/// Digests by `NAME@VERSION`.
struct Lock(BTreeMap<String, String>);

impl Lock {
    fn read(root: &Path) -> Result<Self, LoadError> {
        let mut reader = Reader::default();
        let path = root.join(FILE);
        let node = path.exists().then(|| reader.file(&path, FILE, &["stubs"])).flatten();
        let entries = node
            .as_ref()
            .and_then(|node| node.get("stubs"))
            .map_or(&[][..], |stubs| reader.map(stubs));
        let digests = entries
            .iter()
            .filter_map(|(id, digest)| Some((id.name().to_owned(), reader.text(digest)?)))
            .collect();
        reader.finish(Self(digests))
    }

    /// Whether the stub is recorded. Other content under its version is a problem.
    fn holds(&self, loaded: &Loaded) -> Result<bool, Problem> {
        let id = loaded.stub.id();
        match self.0.get(&id) {
            Some(digest) if *digest != loaded.digest => {
                let problem = loaded
                    .version
                    .problem(format!("the stub `{id}` has changed since `{FILE}` recorded it"));
                Err(problem.help(format!("raise its `version`, or if nothing relies on this one yet, remove its line from `{FILE}`")))
            }
            recorded => Ok(recorded.is_some()),
        }
    }
}

pub(super) fn verify(root: &Path, stubs: &[Loaded]) -> Result<(), LoadError> {
    let lock = Lock::read(root)?;
    let problems: Vec<_> = stubs.iter().filter_map(|loaded| lock.holds(loaded).err()).collect();
    if problems.is_empty() { Ok(()) } else { Err(problems.into()) }
}

pub(super) fn versions(root: &Path, name: &str) -> Result<Vec<u32>, LoadError> {
    let version = |id: &String| id.strip_prefix(name)?.strip_prefix('@')?.parse().ok();
    Ok(Lock::read(root)?.0.keys().filter_map(version).collect())
}

pub(super) fn require(root: &Path, loaded: &Loaded) -> Result<(), LoadError> {
    if Lock::read(root)?.holds(loaded)? {
        return Ok(());
    }
    let problem =
        loaded.version.problem(format!("the stub `{}` is not in `{FILE}`", loaded.stub.id()));
    Err(problem.help(format!("run `remit test` without `--locked`, and commit `{FILE}`")).into())
}

pub(super) fn record(root: &Path, loaded: &Loaded) -> Result<(), LoadError> {
    if Lock::read(root)?.holds(loaded)? {
        return Ok(());
    }
    // Two processes that record at once would each lose the other's line. Not every system can lock a folder.
    let _turn = std::fs::File::open(root).and_then(|folder| folder.lock().map(|()| folder));
    let mut lock = Lock::read(root)?;
    lock.holds(loaded)?;
    lock.0.insert(loaded.stub.id(), loaded.digest.clone());
    let text = lock.0.iter().fold(String::from(HEADER), |mut text, (id, digest)| {
        let _ = writeln!(
            text,
            "  {}: {}",
            serde_json::Value::from(id.as_str()),
            serde_json::Value::from(digest.as_str())
        );
        text
    });
    match files::write_atomically(&root.join(FILE), &text) {
        // Where nothing can be written, the stub cannot be changed either.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied
            ) =>
        {
            tracing::warn!("cannot write {FILE}: {}", files::cause(&error));
            Ok(())
        }
        written => Ok(written.map_err(|error| {
            Problem::new(FILE, format!("cannot write the file: {}", files::cause(&error)))
        })?),
    }
}
