//! Ruleset files on disk: their parents, their schemas, their golden tests and drafts of new rules.

mod check;
mod draft;
mod edit;
mod file;
mod gates;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use remitrun_rules::{Problem, Ruleset, Sources, TestResult};
use serde_json::{Map, Value};

pub use check::{Report, check};
pub use draft::{Change, DRAFTER, Draft, drafting_instructions};
use file::File;
pub use file::FileProblem;
pub(crate) use gates::{Gated, doubts};

/// Whether a file's name ends in `.ruleset.yaml`, `.ruleset.yml` or `.ruleset.json`.
pub fn is_ruleset_name(name: &str) -> bool {
    [".ruleset.yaml", ".ruleset.yml", ".ruleset.json"].iter().any(|ending| name.ends_with(ending))
}

/// The ruleset files of a folder, sorted. A missing folder has none.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let is_ruleset = |name: &str| !name.starts_with('.') && is_ruleset_name(name);
    let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let names =
        std::fs::read_dir(listed).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut files: Vec<_> = names
        .filter(|name| is_ruleset(&name.to_string_lossy()))
        .map(|name| folder.join(name))
        .collect();
    files.sort();
    files
}

/// A ruleset file that compiled.
#[derive(Debug)]
pub struct Loaded {
    /// The rules, with all that they inherit.
    pub ruleset: Arc<Ruleset>,
    file: Arc<File>,
    /// What another reader might take otherwise, in the file and its ancestors.
    unportable: Vec<FileProblem>,
    warnings: Vec<FileProblem>,
    /// The entities' `$ref`s, by name, and the files that they point into.
    entities: Map<String, Value>,
    schemas: Map<String, Value>,
}

impl Loaded {
    /// The traps of the format that the file falls into.
    pub fn warnings(&self) -> Vec<FileProblem> {
        self.warnings.clone()
    }

    /// Runs the file's golden tests.
    pub fn run_tests(&self) -> Vec<TestResult> {
        self.ruleset.run_tests(self.file.value())
    }

    /// Runs the file's golden tests, and says where each stands, from the project's `root`.
    pub(crate) fn golden_tests(&self, root: &Path) -> Vec<GoldenTest> {
        let path = &self.file.path;
        let place = |(index, result): (usize, TestResult)| GoldenTest {
            name: result.name,
            ok: result.reasons.is_empty(),
            reasons: result.reasons,
            ruleset: self.ruleset.id().into(),
            file: path.strip_prefix(root).unwrap_or(path).display().to_string(),
            line: self.file.document.position(&format!("/tests/{index}")).map_or(0, |at| at.0),
        };
        self.run_tests().into_iter().enumerate().map(place).collect()
    }

    fn portable(self) -> Result<Self, Vec<FileProblem>> {
        if self.unportable.is_empty() { Ok(self) } else { Err(self.unportable) }
    }
}

/// How one golden test of a project went.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct GoldenTest {
    /// The test's name.
    pub name: String,
    /// Whether it passed.
    pub ok: bool,
    /// How the result differs from what is expected.
    pub reasons: Vec<String>,
    /// The ruleset's id.
    pub ruleset: String,
    /// The ruleset's file, from the project's folder.
    pub file: String,
    /// The line on which the test starts, from 1.
    pub line: usize,
}

/// Compiles one file. Its parents are the rulesets of the same folder.
pub fn load(path: &Path) -> Result<Loaded, Vec<FileProblem>> {
    let file = File::read(path).map_err(|problem| vec![problem])?;
    Folder::beside(path).compile(&Arc::new(file))?.portable()
}

/// Compiles every ruleset of a project's folder, by id, or gives the problems of them all.
pub(crate) fn load_folder(folder: &Path) -> Result<IndexMap<String, Loaded>, Vec<FileProblem>> {
    let folder = Folder::read(folder);
    let (mut rulesets, mut problems) = (IndexMap::new(), folder.unreadable.clone());
    for file in &folder.files {
        match folder.compile(file).and_then(Loaded::portable) {
            Ok(loaded) => {
                for name in loaded.ruleset.missing_operators() {
                    let message =
                        format!("Remit has no operator `{name}`, so its rules would always deny");
                    problems.push(file.problem_at("OPERATOR_MISSING", "/operators", message));
                }
                if rulesets.insert(loaded.ruleset.id().to_owned(), loaded).is_some() {
                    problems.push(file.duplicate());
                }
            }
            Err(found) => problems.extend(found),
        }
    }
    // A parent's problem is met again by each of its children.
    let problems: indexmap::IndexSet<_> = problems.into_iter().collect();
    if problems.is_empty() { Ok(rulesets) } else { Err(problems.into_iter().collect()) }
}

/// The rulesets that may extend one another.
#[derive(Clone, Default)]
struct Folder {
    files: Vec<Arc<File>>,
    unreadable: Vec<FileProblem>,
}

impl Folder {
    fn read(path: &Path) -> Self {
        let mut folder = Self::default();
        for path in files_in(path) {
            match File::read(&path) {
                Ok(file) => folder.files.push(Arc::new(file)),
                Err(problem) => folder.unreadable.push(problem),
            }
        }
        folder
    }

    fn beside(file: &Path) -> Self {
        Self::read(file.parent().unwrap_or(Path::new("")))
    }

    /// The file, then its parent, and so on as far as they are found.
    #[expect(clippy::result_large_err, reason = "a problem ends the loading of a whole file")]
    fn lineage<'a>(&'a self, file: &'a File) -> Result<Vec<&'a File>, FileProblem> {
        let mut lineage = vec![file];
        while let Some(id) = lineage.last().and_then(|last| last.parent_id()) {
            let mut named = self.files.iter().filter(|it| it.id() == id);
            let Some(parent) = named.next().filter(|_| lineage.iter().all(|it| it.id() != id))
            else {
                break;
            };
            if let Some(rival) = named.find(|it| it.value() != parent.value()) {
                return Err(rival.duplicate());
            }
            lineage.push(parent);
        }
        Ok(lineage)
    }

    fn compile(&self, file: &Arc<File>) -> Result<Loaded, Vec<FileProblem>> {
        let lineage = self.lineage(file).map_err(|problem| vec![problem])?;
        let place = |problem: &Problem| {
            let home = lineage.iter().find(|it| Some(it.id()) == problem.document());
            home.unwrap_or(&&**file).problem(problem)
        };
        let unportable: Vec<_> = lineage.iter().flat_map(|it| it.unportable()).collect();
        let declared =
            lineage.iter().rev().filter_map(|it| it.value()["entities"].as_object()).flatten();
        let entities: Map<_, _> =
            declared.map(|(name, it)| (name.clone(), it["schema"]["$ref"].clone())).collect();
        let names =
            entities.values().filter_map(Value::as_str).filter_map(|it| it.split('#').next());
        let (schemas, unreadable_schemas) = file.read_beside(names);
        let registry =
            lineage.iter().skip(1).map(|it| (it.id().to_owned(), it.value().clone())).collect();

        let mut sources = Sources::default();
        (sources.registry, sources.schemas) = (Some(&registry), Some(&schemas));
        match remitrun_rules::compile(file.value(), sources) {
            Ok(compiled) => Ok(Loaded {
                ruleset: Arc::new(compiled.ruleset),
                file: file.clone(),
                unportable,
                warnings: compiled.warnings.iter().map(place).collect(),
                entities,
                schemas,
            }),
            Err(problems) => {
                // A file that could not be read is the likely reason why a parent was not found.
                let orphaned = problems.iter().any(|it| it.code == "EXTENDS_NOT_FOUND");
                // A schema that could not be read was found, whatever the compiler says.
                let all_read = unreadable_schemas.is_empty();
                let own =
                    problems.iter().filter(|it| all_read || it.code != "SCHEMA_REF_UNRESOLVED");
                let causes =
                    self.unreadable.iter().filter(|_| orphaned).cloned().chain(unreadable_schemas);
                Err(unportable.into_iter().chain(causes).chain(own.map(place)).collect())
            }
        }
    }
}
