//! One ruleset or schema file, and problems placed in it.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use remitrun_rules::{Document, Problem};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::files;

pub(super) const UNREADABLE: &str = "UNREADABLE";

/// A problem of a ruleset, with the file and place that it is in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct FileProblem {
    /// Such as `PARAM_LOOSENED`.
    pub code: &'static str,
    /// The cause, in one line.
    pub message: String,
    /// The rule that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The file, which may be an ancestor or a schema of the one that was loaded.
    #[serde(serialize_with = "lossily")]
    pub path: PathBuf,
    /// From 1, or 0 if it is not known.
    pub line: usize,
    /// From 1, or 0 if it is not known.
    pub column: usize,
    /// For a problem in a short expression: its text, and under it a line with a caret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    /// What to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

fn lossily<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&path.display())
}

impl FileProblem {
    pub(super) fn new(code: &'static str, path: &Path, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            rule: None,
            path: path.into(),
            line: 0,
            column: 0,
            excerpt: None,
            help: None,
        }
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    fn of(problem: &Problem, path: &Path, (line, column): (usize, usize)) -> Self {
        let Problem { code, message, rule, help, .. } = problem.clone();
        Self { rule, help, line, column, ..Self::new(code, path, message) }
    }

    /// `CODE: rule text`.
    pub fn headline(&self) -> String {
        let rule = self.rule.as_ref().map(|rule| format!("{rule} ")).unwrap_or_default();
        format!("{}: {rule}{}", self.code, self.message)
    }

    /// The lines to show under the headline: the place, the expression and the advice.
    pub fn details(&self) -> Vec<String> {
        let position =
            if self.line > 0 { format!(":{}:{}", self.line, self.column) } else { String::new() };
        let excerpt =
            self.excerpt.iter().flat_map(|it| it.lines()).map(|line| format!(" |  {line}"));
        let help = self.help.iter().map(|help| format!("help: {help}"));
        [format!("--> {}{position}", self.path.display())]
            .into_iter()
            .chain(excerpt)
            .chain(help)
            .collect()
    }
}

impl fmt::Display for FileProblem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\n  {}", self.headline(), self.details().join("\n  "))
    }
}

impl std::error::Error for FileProblem {}

#[derive(Debug)]
pub(super) struct File {
    pub(super) path: PathBuf,
    pub(super) text: String,
    pub(super) document: Document,
}

#[expect(clippy::result_large_err, reason = "a problem ends the reading of a whole file")]
impl File {
    pub(super) fn read(path: &Path) -> Result<Self, FileProblem> {
        let unreadable = |it: files::Problem| FileProblem {
            help: it.help,
            ..FileProblem::new(UNREADABLE, path, it.message)
        };
        let mut text = files::read_text(path, "").map_err(unreadable)?;
        // Decoding drops a byte order mark, which the format counts against a ruleset.
        if path.is_file() && starts_with_mark(path) {
            text.insert(0, '\u{feff}');
        }
        Self::parse(path, text)
    }

    pub(super) fn parse(path: &Path, text: String) -> Result<Self, FileProblem> {
        let read =
            if is_json(path) { Document::from_json(&text) } else { Document::from_yaml(&text) };
        let document =
            read.map_err(|it| FileProblem::of(&it, path, it.position().unwrap_or_default()))?;
        Ok(Self { path: path.into(), text, document })
    }

    pub(super) fn value(&self) -> &Value {
        self.document.value()
    }

    pub(super) fn id(&self) -> &str {
        self.value()["metadata"]["id"].as_str().unwrap_or_default()
    }

    pub(super) fn parent_id(&self) -> Option<&str> {
        self.value()["extends"][0]["ruleset"].as_str()
    }

    pub(super) fn problem(&self, problem: &Problem) -> FileProblem {
        let at = self.document.locate(problem);
        let caret = at.excerpt.as_deref().and_then(|excerpt| self.caret_of(excerpt, at.line));
        let position = caret.unwrap_or((at.line, at.column));
        FileProblem { excerpt: at.excerpt, ..FileProblem::of(problem, &self.path, position) }
    }

    /// The place of an excerpt's caret, if the file spells the expression out just under its key.
    fn caret_of(&self, excerpt: &str, key_line: usize) -> Option<(usize, usize)> {
        let (expression, caret) = excerpt.split_once('\n')?;
        let mut lines = (1..).zip(self.text.lines()).skip(key_line.checked_sub(1)?).take(3);
        lines.find_map(|(number, line)| {
            let before = &line[..line.find(expression)?];
            Some((number, before.chars().count() + caret.len()))
        })
    }

    pub(super) fn problem_at(
        &self,
        code: &'static str,
        pointer: &str,
        message: impl Into<String>,
    ) -> FileProblem {
        let (line, column) = self.document.position(pointer).unwrap_or_default();
        FileProblem { line, column, ..FileProblem::new(code, &self.path, message) }
    }

    pub(super) fn duplicate(&self) -> FileProblem {
        let message = format!("another file of this folder also has the id `{}`", self.id());
        self.problem_at("RULESET_DUPLICATE", "/metadata/id", message)
    }

    pub(super) fn unportable(&self) -> impl Iterator<Item = FileProblem> {
        self.document.unportable().iter().map(|problem| self.problem(problem))
    }

    /// The documents that exist under these names, from this file's folder, and why any is unreadable.
    pub(super) fn read_beside<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
    ) -> (Map<String, Value>, Vec<FileProblem>) {
        let (mut documents, mut problems) = (Map::new(), Vec::new());
        for name in names.collect::<indexmap::IndexSet<_>>() {
            let path =
                self.path.parent().unwrap_or(Path::new("")).join(name.trim_start_matches("./"));
            match path.is_file().then(|| Self::read(&path)) {
                Some(Ok(file)) => _ = documents.insert(name.into(), file.value().clone()),
                Some(Err(problem)) => problems.push(problem),
                None => {}
            }
        }
        (documents, problems)
    }
}

pub(super) fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

fn starts_with_mark(path: &Path) -> bool {
    let mut start = [0; 2];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && matches!(start, [0xef, 0xbb] | [0xff, 0xfe] | [0xfe, 0xff])
}
