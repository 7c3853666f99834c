//! Writing a file, and the folders that lead to it.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use remitrun_project::files::write_atomically;

use crate::error::{Error, Result};

/// Writes a file in one step, over any that is there.
pub(crate) fn replace(path: &Path, text: &str) -> Result<()> {
    // Replacing a device or a link, such as /dev/stdout, would not write to it.
    let is_special = path.symlink_metadata().is_ok_and(|it| !it.is_file());
    in_folder(
        path,
        || if is_special { fs::write(path, text) } else { write_atomically(path, text) },
    )
}

/// Writes a file, unless one is there already.
pub(crate) fn create(path: &Path, text: &str) -> Result<()> {
    in_folder(path, || match fs::File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        file => file?.write_all(text.as_bytes()),
    })
}

fn in_folder(path: &Path, write: impl FnOnce() -> io::Result<()>) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| write()).map_err(|cause| Error::file("write", path, cause))
}
