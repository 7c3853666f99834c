//! What is wrong with a file, and where.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;

use crate::spelling::suggestion;
use crate::text::{drives_terminal, spell_out};

/// How many problems [`LoadError::render`] spells out.
const MAX_RENDERED: usize = 50;
/// How many known names a problem lists when none is near.
const MAX_LISTED: usize = 20;
/// How many characters of a line are kept on each side of the place at fault.
const CONTEXT: usize = 200;
/// Finding a column takes time, and a file on one line may have many problems.
const LAST_SHOWN_COLUMN: usize = 100_000;

/// One fault in one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The file, as the user would name it.
    pub file: String,
    /// The line, from 1.
    pub line: Option<usize>,
    /// The column, from 1, in characters.
    pub column: Option<usize>,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    #[serde(skip)]
    excerpt: Option<Box<Excerpt>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Excerpt {
    text: String,
    marked: Range<usize>,
}

/// For Remit's other crates.
#[doc(hidden)]
impl Problem {
    /// A problem with a file as a whole.
    pub fn new(file: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            file: file.into(),
            line: None,
            column: None,
            message: message.into(),
            help: None,
            excerpt: None,
        }
    }

    /// Adds advice.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Advises the known name that is nearest to `name`, or else lists them.
    #[must_use]
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match advice(name, known) {
            Some(help) => self.help(help),
            None => self,
        }
    }

    /// Leaves the line's text out, because it may hold a secret.
    #[must_use]
    pub fn without_excerpt(mut self) -> Self {
        self.excerpt = None;
        self
    }

    /// Points at a line and column of the file's `text`, both counted from 1.
    #[must_use]
    pub fn at_line(self, text: &str, line: usize, column: usize) -> Self {
        let text = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let start = column.saturating_sub(1);
        let word = text.chars().skip(start).take_while(|c| !c.is_whitespace() && *c != ',').count();
        self.at(line, text, start..start + word)
    }

    /// Points at `columns` of a line, which count characters from 0.
    pub(crate) fn at(mut self, line: usize, text: &str, columns: Range<usize>) -> Self {
        self.line = Some(line);
        self.column = Some(columns.start + 1);
        if columns.start > LAST_SHOWN_COLUMN {
            return self;
        }
        let skipped = columns.start.saturating_sub(CONTEXT);
        // One character for another, so that the columns hold.
        let shown =
            |c| if c != '\t' && drives_terminal(c) { char::REPLACEMENT_CHARACTER } else { c };
        let kept: String = text.chars().skip(skipped).take(2 * CONTEXT).map(shown).collect();
        let offset = |column: usize| {
            kept.char_indices().nth(column - skipped).map_or(kept.len(), |(at, _)| at)
        };
        let marked = offset(columns.start)..offset(columns.end.max(columns.start + 1));
        self.excerpt = (!holds_credential(&kept)).then(|| Box::new(Excerpt { text: kept, marked }));
        self
    }
}

impl Problem {
    /// The problem as a compiler would print an error.
    pub fn render(&self, colour: bool) -> String {
        self.render_as(Level::ERROR, colour)
    }

    /// The problem as a compiler would print a warning.
    pub fn render_warning(&self, colour: bool) -> String {
        self.render_as(Level::WARNING, colour)
    }

    fn render_as(&self, level: Level<'_>, colour: bool) -> String {
        let group = Group::with_title(level.primary_title(spell_out(&self.message, &[])));
        let file = spell_out(&self.file, &[]);
        let group = match (self.line, &self.excerpt) {
            (Some(line), Some(excerpt)) => group.element(
                Snippet::source(&excerpt.text)
                    .path(file)
                    .line_start(line)
                    .annotation(AnnotationKind::Primary.span(excerpt.marked.clone())),
            ),
            (Some(line), None) => {
                group.element(Origin::path(file).line(line).char_column(self.column.unwrap_or(1)))
            }
            (None, _) => group.element(Origin::path(file)),
        };
        let group = group
            .elements(self.help.as_deref().map(|help| Level::HELP.message(spell_out(help, &[]))));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Problem {}

/// Every problem that kept a project or a file from loading.
#[derive(Clone, PartialEq, Eq)]
pub struct LoadError(Vec<Problem>);

impl LoadError {
    /// The problems: file by file, and within a file by line.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }

    /// The problems as a compiler would print them.
    pub fn render(&self, colour: bool) -> String {
        let mut parts: Vec<_> =
            self.0.iter().take(MAX_RENDERED).map(|problem| problem.render(colour)).collect();
        if self.0.len() > MAX_RENDERED {
            parts.push(format!("and {} more", self.0.len() - MAX_RENDERED));
        }
        parts.join("\n\n")
    }
}

impl From<Problem> for LoadError {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl From<Vec<Problem>> for LoadError {
    fn from(mut problems: Vec<Problem>) -> Self {
        // A fault under an anchor is met once for each alias.
        let mut seen = HashSet::new();
        problems
            .retain(|it| seen.insert((it.file.clone(), it.line, it.column, it.message.clone())));
        let mut files: Vec<_> = problems.iter().map(|problem| problem.file.clone()).collect();
        files.dedup();
        problems.sort_by_cached_key(|it| {
            (files.iter().position(|file| *file == it.file), it.line, it.column)
        });
        Self(problems)
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

// A `main` that returns this error prints it with `Debug`.
impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for LoadError {}

/// Names the known name that is nearest, or else lists them.
pub fn advice<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let known: Vec<_> = known.into_iter().collect();
    if let Some(suggestion) = suggestion(name, &known) {
        return Some(suggestion);
    }
    let listed: Vec<_> = known.iter().take(MAX_LISTED).map(|name| format!("`{name}`")).collect();
    let more = if known.len() > MAX_LISTED { ", …" } else { "" };
    (!listed.is_empty()).then(|| format!("known here: {}{more}", listed.join(", ")))
}

/// A user's text in backticks, cut to fit a message.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("`{}…`", text.split_at(end).0),
        None => format!("`{text}`"),
    }
}

/// Load errors end up in CI logs, so a line that seems to spell out a credential is not shown.
fn holds_credential(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let is_literal = |rest: &str| !rest.starts_with(['$', '{']);
    let has_password = line.split("://").skip(1).any(|rest| {
        let user =
            rest.split(['/', ' ', '"']).next().and_then(|authority| authority.rsplit_once('@'));
        user.and_then(|(user, _)| user.split_once(':'))
            .is_some_and(|(_, password)| is_literal(password))
    });
    let marks = ["key=", "token=", "password=", "secret=", "bearer ", " sk-", "\"sk-"];
    has_password || marks.iter().any(|mark| line.split(mark).skip(1).any(is_literal))
}
