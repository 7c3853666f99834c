//! The projects that the tour walks through. They are built in, so the tour works anywhere.

use std::fs;
use std::sync::Arc;

use remitrun_runtime::{Error, Project};
use tempfile::TempDir;

macro_rules! embed {
    ($project:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!($project, "/", $name)))),*]
    };
}

/// Each file's path and text.
type Files = &'static [(&'static str, &'static str)];

const MAIL: Files = embed!["mail": "remit.yaml", "office.sql", "assistants/mail.yaml"];

const CAMPUS: Files = embed!["campus":
    "remit.yaml",
    "rooms.sql",
    "assistants/campus.yaml",
    "notices/art.md",
    "notices/chess-board.md",
    "notices/chess-newsletter.md",
    "notices/library-2024.md",
    "notices/library-weekdays.md",
    "notices/robotics.md",
];

/// The campus project, in a temporary folder that goes when this does.
#[derive(Debug)]
pub struct Example {
    project: Arc<Project>,
    _folder: TempDir,
}

impl Example {
    /// Writes the project out and loads it.
    pub fn unpack() -> Result<Self, Error> {
        Self::of("campus", CAMPUS)
    }

    /// The project in which the tour shows checked words and origins.
    pub(super) fn mail() -> Result<Self, Error> {
        Self::of("mail", MAIL)
    }

    fn of(name: &str, files: Files) -> Result<Self, Error> {
        let folder = write(name, files)
            .map_err(|error| Error::SetUp(format!("cannot write the example: {error}")))?;
        let project = Project::load(folder.path().join(name))?;
        Ok(Self { project: Arc::new(project), _folder: folder })
    }

    /// The project.
    pub fn project(&self) -> Arc<Project> {
        self.project.clone()
    }
}

fn write(project: &str, files: Files) -> std::io::Result<TempDir> {
    let folder = tempfile::tempdir()?;
    for (name, content) in files {
        let path = folder.path().join(project).join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(path, content)?;
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A package can hold only its own folder, so the example is copied into it.
    #[test]
    fn it_is_the_campus_example_without_its_tests() {
        let original = remitrun_testkit::root().join("examples/campus");
        for (name, content) in CAMPUS {
            assert_eq!(fs::read_to_string(original.join(name)).unwrap(), *content, "{name}");
        }
        for folder in ["assistants", "notices"] {
            let copied = CAMPUS.iter().filter(|(name, _)| name.starts_with(folder)).count();
            assert_eq!(fs::read_dir(original.join(folder)).unwrap().count(), copied, "{folder}");
        }
    }
}
