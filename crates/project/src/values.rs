//! The kinds of value that several sections of a project take.

use std::path::Path;
use std::time::Duration;

use remitrun_base::spelling::nearest;

use crate::files::{self, Node, Problem, Reader, quoted};

/// Refuses, with advice, a name that could not go into file names, URLs and ids.
pub fn check_name(name: &str) -> Result<(), &'static str> {
    let is_allowed = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    if name.len() <= 100 && name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed)
    {
        return Ok(());
    }
    Err(
        "a name has up to 100 letters, digits, `_`, `-` and `.`, and starts with a letter or a digit",
    )
}

pub(super) fn name(reader: &mut Reader, node: &Node) -> Option<String> {
    let name = reader.text(node)?;
    reader.keep(check_name(&name).map_err(|help| node.expected("a name").help(help)))?;
    Some(name)
}

/// Text that is not blank.
pub(super) fn words(reader: &mut Reader, node: &Node) -> Option<String> {
    let text = reader.text(node)?;
    reader.keep(
        (!text.trim().is_empty())
            .then_some(text)
            .ok_or_else(|| node.problem("this cannot be empty")),
    )
}

/// At least one text, where an empty list would let everybody in.
pub(super) fn some_words(reader: &mut Reader, node: &Node, what: &str) -> Vec<String> {
    if node.as_text().is_none() && node.items().is_empty() && !node.is_map() {
        reader.report(
            node.problem(format!("this needs {what}, since an empty list would restrict nobody")),
        );
    }
    reader.one_or_more(node).iter().filter_map(|item| words(reader, item)).collect()
}

/// A duration that is more than nothing.
pub(super) fn span(reader: &mut Reader, node: &Node) -> Option<Duration> {
    let duration = reader.duration(node)?;
    reader.keep(
        (!duration.is_zero())
            .then_some(duration)
            .ok_or_else(|| node.expected("a duration above zero")),
    )
}

/// Reads a text file that `path` names. A fault of the file as a whole is shown at `path`.
pub(super) fn named_file(reader: &mut Reader, path: &Node, root: &Path) -> Option<String> {
    let name = reader.text(path)?;
    reader.keep(files::read_text(&root.join(&name), &name).map_err(|problem| {
        let mut placed = path.problem(problem.message.replace("the file", &quoted(path.written())));
        placed.help = problem.help;
        with_nearest_file(placed, root, &name)
    }))
}

/// Advises the file beside `name` whose own name is nearest, if `name` does not exist.
pub(super) fn with_nearest_file(problem: Problem, root: &Path, name: &str) -> Problem {
    let path = root.join(name);
    let neighbours =
        path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let neighbours: Vec<_> =
        neighbours.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    let wanted = path.file_name().unwrap_or_default().to_string_lossy();
    match nearest(&wanted, neighbours.iter().map(String::as_str)) {
        _ if path.exists() => problem,
        Some(near) => problem
            .help(format!("did you mean `{}`?", Path::new(name).with_file_name(near).display())),
        None => problem.help("paths are relative to `remit.yaml`"),
    }
}

pub(super) fn only_for_writes(key: &Node) -> Problem {
    key.problem(format!("`{}` is only for a write", key.name()))
        .help("give the tool `effect: write`, or leave this out")
}
