//! What is said on standard error while documents are indexed.

use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use remitrun_runtime::{LoadError, Project};
use remitrun_tools::documents::Collection;

use crate::output::{line, warn};

/// Quicker work shows no bar.
const QUIET: Duration = Duration::from_millis(200);
const MAX_WARNINGS: usize = 10;

/// Loads a project, with a progress bar on a terminal if its documents take a while.
pub(crate) fn load(root: &Path) -> Result<Project, LoadError> {
    let style = ProgressStyle::with_template("indexing {msg} {wide_bar} {pos}/{len} files");
    let bar =
        ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let began = Instant::now();
    let project = Project::load_watched(root, &|collection, progress| {
        if began.elapsed() > QUIET {
            bar.set_message(collection.to_owned());
            bar.update(|state| {
                state.set_len(progress.total as u64);
                state.set_pos(progress.done as u64);
            });
        }
    });
    bar.finish_and_clear();
    project
}

/// Names the files that no search will find.
pub(crate) fn warn_of_left_out(name: &str, collection: &Collection) {
    for problem in collection.problems().iter().take(MAX_WARNINGS) {
        note!("{} left out of `{name}`: {}", warn("warning:"), line(&problem.to_string()));
    }
    if let Some(more @ 1..) = collection.problems().len().checked_sub(MAX_WARNINGS) {
        note!("{} and {more} more; `remit docs check` lists them", warn("warning:"));
    }
}
