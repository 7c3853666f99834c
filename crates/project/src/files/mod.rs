//! Reading and writing Remit's own files, with errors that point at the line.

mod de;
mod json;
mod node;
mod problem;
mod reader;
mod text;
mod write;
mod yaml;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub use json::parse_json;
pub use node::{Kind, Node};
pub(crate) use problem::quoted;
pub use problem::{LoadError, Problem, advice};
pub use reader::{Reader, parse_duration};
pub(crate) use text::cause;
pub use text::{drives_terminal, read_text, spell_out};
pub use write::{to_yaml, write_atomically};
pub use yaml::{parse_yaml, read_yaml};

/// How many folders deep [`list`] looks, which also ends a loop of links.
const MAX_FOLDER_DEPTH: usize = 8;

/// The `.yaml`, `.yml` and `.json` files under `root/folder`, sorted, each with its name from `root`.
///
/// A folder that does not exist has none. Hidden files, such as an editor's, are left out.
pub fn list(root: &Path, folder: &str) -> Result<Vec<(PathBuf, String)>, Problem> {
    let mut found = Vec::new();
    collect(&root.join(folder), folder, 0, &mut found)?;
    found.sort();
    Ok(found)
}

fn collect(
    folder: &Path,
    name: &str,
    depth: usize,
    found: &mut Vec<(PathBuf, String)>,
) -> Result<(), Problem> {
    let unreadable =
        |error| Problem::new(name, format!("cannot list the folder: {}", cause(&error)));
    if depth > MAX_FOLDER_DEPTH {
        return Err(Problem::new(
            name,
            format!("folders are nested more than {MAX_FOLDER_DEPTH} deep"),
        ));
    }
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        entries => entries.map_err(unreadable)?,
    };
    for entry in entries {
        let entry = entry.map_err(unreadable)?;
        let file = entry.file_name().to_string_lossy().into_owned();
        if file.starts_with('.') {
            continue;
        }
        let (path, name) = (entry.path(), format!("{name}/{file}"));
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if ["yaml", "yml", "json"].iter().any(|known| extension == *known) {
            found.push((path, name));
        } else if path.is_dir() {
            collect(&path, &name, depth + 1, found)?;
        }
    }
    Ok(())
}
