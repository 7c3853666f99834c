//! `remit init --from`: a first project for a service that has an OpenAPI file.

use std::io::Read;
use std::path::Path;

use remitrun_harness::openapi::Import;
use remitrun_project::files;
use serde_json::Value;

use super::init::File;
use crate::error::{Error, Result};
use crate::output::{count, line};

/// The most tools that some model APIs take in one request.
const MANY_TOOLS: usize = 128;
/// The members that give a file's version.
const MARKS: [&str; 2] = ["openapi", "swagger"];

/// The project's files. Nothing, if the source is of another kind.
pub(super) fn draft(source: &Path) -> Result<Option<Vec<File>>> {
    let Some(file) = read(source)? else { return Ok(None) };
    let import = Import::new(&file).map_err(|why| Error::file("read", source, why))?;
    for (operation, reason) in &import.left_out {
        note!("`{}` is left out: {}", line(operation), line(reason));
    }
    for (tool, reason) in &import.partial {
        note!("`{tool}` lacks an optional part: {}", line(reason));
    }
    if import.count() == 0 {
        return Err(Error::file("read", source, "it has no operation that can be a tool"));
    }
    note!(
        "{}, and {} left out",
        count(import.count(), "tool"),
        count(import.left_out.len(), "operation")
    );
    if import.count() > MANY_TOOLS {
        note!("some model APIs take only {MANY_TOOLS} tools; keep those that the job needs");
    }
    if !import.variables.is_empty() {
        let names: Vec<_> = import.variables.iter().map(String::as_str).collect();
        note!("before a tool calls the service, set {}", names.join(", "));
    }
    Ok(Some(vec![
        ("remit.yaml", "the tools: each GET is a read, and all else a write", import.project()),
        ("assistants/agent.yaml", "the contract", import.contract()),
        ("tools.json", "their arguments", import.definitions()),
    ]))
}

fn read(source: &Path) -> Result<Option<Value>> {
    // A pipe can be read only once, and is left to the reader of transcripts.
    if !source.is_file() {
        return Ok(None);
    }
    let name = source.to_string_lossy();
    let text = match files::read_text(source, &name) {
        Ok(text) => text,
        Err(problem) if has_mark(&start_of(source)) => {
            return Err(files::LoadError::from(problem).into());
        }
        Err(_) => return Ok(None),
    };
    match files::parse_json::<Value>(text.as_bytes()) {
        Ok(json) => Ok(MARKS.iter().any(|mark| json.get(mark).is_some()).then_some(json)),
        Err(_) if !has_mark(&text) => Ok(None),
        Err(_) => {
            Ok(Some(files::parse_yaml(&name, &text).map_err(files::LoadError::from)?.to_json()))
        }
    }
}

/// Whether a line of YAML or JSON begins with the member that gives the version.
fn has_mark(text: &str) -> bool {
    text.lines().any(|line| {
        let line = line.trim_start_matches([' ', '\t', '{', '"', '\'']);
        let after = MARKS.iter().find_map(|mark| line.strip_prefix(mark));
        after.is_some_and(|after| after.trim_start_matches(['"', '\'', ' ']).starts_with(':'))
    })
}

fn start_of(source: &Path) -> String {
    let mut start = Vec::new();
    let read = std::fs::File::open(source).and_then(|file| file.take(4096).read_to_end(&mut start));
    read.map(|_| String::from_utf8_lossy(&start).into_owned()).unwrap_or_default()
}
