//! Lists the documents of a folder, each with the metadata files beside it.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::Problem;
use super::formats::Format;

const MAX_DEPTH: usize = 32;
const MAX_FILE_MIB: u64 = 64;
/// Documents that someone would expect to be searched. Pictures and the like are passed over.
const UNREADABLE: &[&str] = &[
    "doc", "odt", "rtf", "pages", "epub", "ppt", "pptx", "odp", "xls", "xlsx", "ods", "csv", "tsv",
    "docm", "eml", "msg", "mht", "mhtml",
];

/// A document on disk.
pub(super) struct Found {
    /// Its path within the collection, with forward slashes.
    pub(super) file: String,
    pub(super) format: Format,
    /// The paths of its metadata files.
    pub(super) sidecars: Vec<String>,
    /// Changes whenever the document or a metadata file does. `None` if that cannot be promised.
    pub(super) stamp: Option<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Listing {
    /// Sorted by path.
    pub(super) files: Vec<Found>,
    pub(super) problems: Vec<Problem>,
    visited: HashSet<PathBuf>,
}

pub(super) fn list(folder: &Path) -> io::Result<Listing> {
    let mut listing = Listing::default();
    listing.walk(folder, "", 0)?;
    listing.files.sort_by(|a, b| a.file.cmp(&b.file));
    Ok(listing)
}

/// The bytes of a file of the collection.
pub(super) fn read(folder: &Path, file: &str) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    File::open(folder.join(file))
        .and_then(|opened| opened.take((MAX_FILE_MIB << 20) + 1).read_to_end(&mut bytes))
        .map_err(|cause| unreadable(file, &cause))?;
    if bytes.len() as u64 > MAX_FILE_MIB << 20 {
        return Err(Problem::new(file, format!("the file is larger than {MAX_FILE_MIB} MiB")));
    }
    Ok(bytes)
}

/// A path without its extension, and the extension.
pub(super) fn split_extension(file: &str) -> (&str, &str) {
    file.rsplit_once('.').unwrap_or((file, ""))
}

fn unreadable(file: &str, cause: &io::Error) -> Problem {
    Problem::new(file, format!("cannot be read: {}", cause.to_string().to_lowercase()))
}

impl Listing {
    fn walk(&mut self, folder: &Path, prefix: &str, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH {
            return Err(io::Error::other(format!("it lies more than {MAX_DEPTH} folders deep")));
        }
        // Links may lead in a circle.
        if !self.visited.insert(folder.canonicalize()?) {
            return Ok(());
        }
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name();
            let file = format!("{prefix}{}", name.to_string_lossy());
            // Word keeps a `~$` file beside a document that is open.
            if [".", "~$"].iter().any(|hidden| file[prefix.len()..].starts_with(hidden)) {
                continue;
            }
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            match if is_link { fs::metadata(entry.path()) } else { entry.metadata() } {
                _ if name.to_str().is_none() => {
                    self.problems.push(Problem::new(&file, "its name is not UTF-8"))
                }
                Ok(status) if status.is_dir() => folders.push((is_link, file, entry.path())),
                Ok(status) if status.is_file() => files.push((file, stamp(&status))),
                Ok(_) => {}
                // Listed all the same: reading it then gives the cause, and stops its document too.
                Err(_) => files.push((file, None)),
            }
        }
        self.pair(files);
        folders.sort();
        for (_, name, path) in folders {
            if let Err(cause) = self.walk(&path, &format!("{name}/"), depth + 1) {
                self.problems.push(unreadable(&name, &cause));
            }
        }
        Ok(())
    }

    /// Gives each document of one folder its metadata files: `a.pdf.yaml` or `a.yaml` for `a.pdf`.
    fn pair(&mut self, files: Vec<(String, Option<Vec<u8>>)>) {
        let mut sidecars = BTreeMap::<String, Vec<_>>::new();
        let first = self.files.len();
        for (file, stamp) in files {
            let (stem, extension) = split_extension(&file);
            let extension = extension.to_ascii_lowercase();
            if let Some(format) = Format::of(&extension) {
                self.files.push(Found { file, format, sidecars: Vec::new(), stamp });
            } else if extension == "yaml" || extension == "yml" {
                sidecars.entry(stem.to_owned()).or_default().push((file, stamp));
            } else if UNREADABLE.contains(&extension.as_str()) {
                let message =
                    format!("`.{extension}` files cannot be read; save it as PDF or DOCX");
                self.problems.push(Problem::new(&file, message));
            }
        }
        sidecars.values_mut().for_each(|beside| beside.sort());
        let mut used = HashSet::new();
        for found in &mut self.files[first..] {
            let stems = [split_extension(&found.file).0, &found.file];
            for (sidecar, stamp) in stems.iter().filter_map(|stem| sidecars.get(*stem)).flatten() {
                used.insert(sidecar);
                found.sidecars.push(sidecar.clone());
                found.stamp = found
                    .stamp
                    .take()
                    .zip(stamp.as_ref())
                    .map(|(ours, theirs)| [&ours[..], theirs].concat());
            }
        }
        for (sidecar, _) in
            sidecars.values().flatten().filter(|(sidecar, _)| !used.contains(sidecar))
        {
            self.problems.push(Problem::new(
                sidecar,
                "no document beside it has this name, so it describes nothing",
            ));
        }
    }
}

/// A file written a moment ago has no stamp: it could change again within the same tick of the clock.
fn stamp(status: &fs::Metadata) -> Option<Vec<u8>> {
    let modified = status.modified().ok()?;
    let since_epoch = modified.duration_since(UNIX_EPOCH).ok()?;
    let tick = if since_epoch.subsec_nanos() == 0 {
        Duration::from_secs(2)
    } else {
        Duration::from_millis(20)
    };
    if SystemTime::now().duration_since(modified).is_ok_and(|age| age < tick) {
        return None;
    }
    let parts = [status.len(), since_epoch.as_nanos() as u64, inode_change(status)];
    Some(parts.iter().flat_map(|part| part.to_le_bytes()).collect())
}

/// Unlike the time of modification, no program can set this back.
#[cfg(unix)]
fn inode_change(status: &fs::Metadata) -> u64 {
    use std::os::unix::fs::MetadataExt;
    status.ctime().wrapping_mul(1_000_000_000).wrapping_add(status.ctime_nsec()) as u64
}

#[cfg(not(unix))]
fn inode_change(_: &fs::Metadata) -> u64 {
    0
}
