//! Checking one file: lint, load, bindings and golden tests.

use std::path::Path;
use std::sync::Arc;

use remitrun_rules::{Channel, Operators, TestResult, check_bindings};
use serde::Serialize;

use super::{File, FileProblem, Folder, Loaded};

/// What a check found. As JSON it is an element of the format's `files`, with `warnings` added.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// The file, as it was named.
    pub path: String,
    /// The ruleset's id.
    pub id: String,
    /// The ruleset's version.
    pub version: String,
    /// Empty if the file does not load.
    pub checksum: String,
    /// How many rules it has, inherited ones included.
    pub rules: usize,
    /// How many of them the client's manifest holds.
    pub client_rules: usize,
    /// How many parameters it has.
    pub params: usize,
    /// What makes the check fail, tests aside.
    pub problems: Vec<FileProblem>,
    /// The traps that it falls into. They do not make the check fail.
    pub warnings: Vec<FileProblem>,
    /// How many golden tests ran.
    pub tests: usize,
    /// Those that failed.
    pub failures: Vec<TestResult>,
    /// The custom operators that its rules reach and no test can call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_operators: Vec<String>,
    /// Why the file could not be read at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_error: Option<String>,
}

impl Report {
    /// Whether there is no problem and no failed test.
    pub fn passed(&self) -> bool {
        self.problems.is_empty() && self.failures.is_empty()
    }
}

/// Lints and loads a file, checks its bindings and runs its golden tests.
pub fn check(path: &Path) -> Report {
    match File::read(path) {
        Ok(file) => Folder::beside(path).check(&Arc::new(file)),
        Err(problem) => Report {
            path: path.display().to_string(),
            read_error: Some(problem.message.clone()),
            problems: vec![problem],
            ..Report::default()
        },
    }
}

impl Folder {
    pub(super) fn check(&self, file: &Arc<File>) -> Report {
        let named = Report {
            path: file.path.display().to_string(),
            id: file.id().into(),
            version: file.value()["metadata"]["version"].as_str().unwrap_or_default().into(),
            ..Report::default()
        };
        let loaded = match self.compile(file) {
            Ok(loaded) => loaded,
            Err(problems) => return Report { problems, ..named },
        };
        let (ruleset, results) = (&loaded.ruleset, loaded.run_tests());
        let rules = |channel| {
            ruleset.manifest(channel).and_then(|it| it["rules"].as_array()).map_or(0, Vec::len)
        };
        let params = ruleset.manifest(Channel::Server).and_then(|it| it["params"].as_object());
        let missing = ruleset.missing_operators().into_iter();
        Report {
            checksum: ruleset.checksum().into(),
            rules: rules(Channel::Server),
            client_rules: rules(Channel::Client),
            params: params.map_or(0, |params| params.len()),
            problems: [loaded.unportable.clone(), loaded.binding_problems()].concat(),
            warnings: loaded.warnings(),
            tests: results.len(),
            failures: results.into_iter().filter(|result| !result.reasons.is_empty()).collect(),
            missing_operators: missing
                .filter(|it| !Operators::IN_TESTS.provides(it))
                .map(String::from)
                .collect(),
            ..named
        }
    }
}

impl Loaded {
    fn binding_problems(&self) -> Vec<FileProblem> {
        let document = self.file.value();
        let bindings = document["bindings"]["openapi"].as_array().into_iter().flatten();
        let (apis, mut problems) =
            self.file.read_beside(bindings.filter_map(|it| it["document"].as_str()));
        problems.extend(
            check_bindings(document, &apis).iter().map(|problem| self.file.problem(problem)),
        );
        problems
    }
}
