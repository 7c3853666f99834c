//! `databases`: the real one, and the copy that tests get in its place.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use remitrun_tools::{Database, Dialect, Error, Seed};

use super::values::with_nearest_file;
use crate::files::{Node, Problem, Reader, quoted};

/// One of the project's databases. It has a `url`, a `seed` or both.
pub struct DatabaseSpec {
    place: Place,
    test_url: Option<Database>,
}

enum Place {
    Url(Database, Option<LazySeed>),
    Seed(LazySeed),
}

/// A seed that is built when it is first copied, since a run on `url` never needs it.
struct LazySeed {
    path: PathBuf,
    built: OnceLock<Seed>,
}

impl LazySeed {
    fn read(reader: &mut Reader, node: &Node, root: &Path) -> Option<Self> {
        let name = reader.text(node)?;
        let missing = || {
            with_nearest_file(
                node.problem(format!("there is no file {}", quoted(node.written()))),
                root,
                &name,
            )
        };
        let path = root.join(&name);
        reader
            .keep(path.is_file().then(|| Self { path, built: OnceLock::new() }).ok_or_else(missing))
    }

    fn copy(&self) -> Result<Database, Error> {
        match self.built.get() {
            Some(seed) => seed.copy(),
            None => Seed::read(&self.path).and_then(|seed| self.built.get_or_init(|| seed).copy()),
        }
    }
}

impl DatabaseSpec {
    pub(super) fn read(reader: &mut Reader, key: &Node, node: &Node, root: &Path) -> Option<Self> {
        let before = reader.problem_count();
        reader.keys(node, &["url", "seed", "test_url"]).then_some(())?;
        // `${DATABASE_URL:-}` leaves a laptop on the seed.
        let given = |key| node.get(key).filter(|value| value.as_text() != Some(""));
        let [url, test_url] = ["url", "test_url"].map(|key| {
            let url = given(key)?;
            let opened = Database::open(&reader.text(url)?, root);
            reader.keep(opened.map_err(|error| placed(url, &error)))
        });
        if let Some(test) =
            given("test_url").filter(|test| Some(test.name()) == given("url").map(Node::name))
        {
            reader.report(
                test.problem("`test_url` is the same as `url`")
                    .help("tests write to it, so give them their own database"),
            );
        }
        let seed = given("seed").and_then(|seed| LazySeed::read(reader, seed, root));
        let is_reported =
            |key: &&str| node.get(key).is_some_and(|value| reader.has_reported(value));
        let place = match (url, seed) {
            _ if reader.problem_count() > before => return None,
            (Some(url), seed) => Place::Url(url, seed),
            (None, Some(seed)) => {
                reader.keep(seed.copy().map_err(|error| placed(node.pointer("/seed"), &error)))?;
                Place::Seed(seed)
            }
            // A variable that is not set has left it empty.
            (None, None) if ["url", "seed"].iter().any(is_reported) => return None,
            (None, None) => {
                reader.report(key.problem(format!(
                    "the database {} needs a `url` or a `seed`",
                    quoted(key.name())
                )));
                return None;
            }
        };
        Some(Self { place, test_url })
    }

    /// The database that real runs use: the one at `url`, or else a new copy of the seed.
    pub fn open(&self) -> Result<Database, Error> {
        match &self.place {
            Place::Url(database, _) => Ok(database.clone()),
            Place::Seed(seed) => seed.copy(),
        }
    }

    /// A database that tests may change: a new copy of the seed, or `test_url` where a copy cannot serve.
    pub fn test_copy(&self) -> Option<Result<Database, Error>> {
        match &self.test_url {
            Some(test) if !self.has_private_copy() => Some(Ok(test.clone())),
            _ => self.seed().map(LazySeed::copy),
        }
    }

    /// Whether [`test_copy`](Self::test_copy) gives a new copy each time.
    pub fn has_private_copy(&self) -> bool {
        // A copy is SQLite, and would not run PostgreSQL's statements.
        let is_postgres = |test: &Database| test.dialect() == Dialect::Postgres;
        self.seed().is_some() && !self.test_url.as_ref().is_some_and(is_postgres)
    }

    /// Whether [`test_copy`](Self::test_copy) gives one.
    pub fn has_test_copy(&self) -> bool {
        self.test_url.is_some() || self.seed().is_some()
    }

    /// Whether real runs use a database of its own, not a copy of the seed.
    pub fn has_url(&self) -> bool {
        matches!(self.place, Place::Url(..))
    }

    fn seed(&self) -> Option<&LazySeed> {
        match &self.place {
            Place::Url(_, seed) => seed.as_ref(),
            Place::Seed(seed) => Some(seed),
        }
    }
}

impl fmt::Debug for DatabaseSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DatabaseSpec")
            .field("seed", &self.seed().map(|seed| &seed.path))
            .finish_non_exhaustive()
    }
}

/// A back end's complaint about its set-up, at the node that caused it.
pub(super) fn placed(node: &Node, error: &Error) -> Problem {
    let mut problem = node.problem(error.to_string());
    problem.help = error.help().map(str::to_owned);
    problem
}
