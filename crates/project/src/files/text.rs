//! Reads a file from disk, as text or as YAML.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use remitrun_base::text::decode;

use super::{Node, Problem, parse_yaml};

const MAX_MEBIBYTES: u64 = 16;

/// Reads a text file of at most 16 MiB, as [`decode`] does. Errors call it `name`.
pub fn read_text(path: &Path, name: &str) -> Result<String, Problem> {
    let unreadable = |error| Problem::new(name, format!("cannot read the file: {}", cause(&error)));
    let limit = MAX_MEBIBYTES << 20;
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(unreadable)?;
    file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        return Err(Problem::new(name, format!("the file is larger than {MAX_MEBIBYTES} MiB")));
    }
    decode(&bytes).map_err(|error| Problem::new(name, error.to_string()).help("save it as UTF-8"))
}

/// Reads a YAML or JSON file that holds one document. Errors call it `name`.
pub fn read_yaml(path: &Path, name: &str) -> Result<Node, Problem> {
    parse_yaml(name, &read_text(path, name)?)
}

/// Why a file operation failed, in a few lowercase words.
pub(crate) fn cause(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => "it does not exist".into(),
        ErrorKind::IsADirectory => "it is a folder".into(),
        ErrorKind::NotADirectory => "it is not a folder".into(),
        _ => error.to_string().to_lowercase(),
    }
}
