//! Reading and writing Remit's own files, with errors that point at the line.

mod json;
mod reader;
mod text;
mod write;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub use json::parse_json;
pub use reader::{Reader, parse_duration};
pub(crate) use remitrun_base::problem::quoted;
pub use remitrun_base::problem::{LoadError, Problem, advice};
pub use remitrun_base::text::{drives_terminal, spell_out};
pub use remitrun_base::yaml::{Kind, Node, parse_yaml};
pub(crate) use text::cause;
pub use text::{read_text, read_yaml};
pub use write::{to_yaml, write_atomically};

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
