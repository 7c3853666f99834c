//! `remit init`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::error::{Error, Result, Status};
use crate::options::Global;
use crate::output::{self, bold, dim, line};

/// Write a small working project, with scripts and scenarios
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder, which is made if need be. No file in it is overwritten
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

macro_rules! template {
    ($($file:literal: $about:literal,)*) => {
        [$(($file, $about, include_str!(concat!("../../template/", $file)))),*]
    };
}

/// Each file's name, purpose and content.
const FILES: [(&str, &str, &str); 7] = template! {
    "remit.yaml": "the tools and what stands behind them",
    "assistants/support.yaml": "the contract",
    "stubs/support-answers.yaml": "scripts that stand in for the model",
    "scenarios/support.yaml": "the tests",
    "shop.sql": "sample orders",
    "help/returns.md": "a help page",
    "help/returns-2023.md": "an archived one",
};

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let folder = &args.folder;
    if let Some(taken) = FILES
        .iter()
        .map(|(file, ..)| folder.join(file))
        .find(|path| path.symlink_metadata().is_ok())
    {
        return Err(
            Error::usage(format!("`{}` exists already", taken.display())).help("name a new folder")
        );
    }
    for (file, _, content) in FILES {
        let path = folder.join(file);
        create(&path, content).map_err(|cause| Error::file("write", &path, cause))?;
    }
    let ignore = folder.join(".gitignore");
    match create(&ignore, ".remit/\n") {
        Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
            return Err(Error::file("write", &ignore, cause));
        }
        _ => {}
    }

    let name = folder.to_string_lossy();
    if global.json {
        output::json_line(&json!({ "project": name, "files": FILES.map(|(file, ..)| file) }))?;
        return Ok(Status::OK);
    }
    let mut table = output::Table::default().indent(2);
    FILES.iter().for_each(|(file, about, _)| table.row([(*file).to_owned(), dim(about)]));
    out!(
        "Wrote a project in {}\n\n{table}\n\nIn that folder, with no key and no cost:\n",
        bold(line(&name))
    )?;
    out!("  remit run support \"Where is order 1001?\" --actor c-1\n  remit test")?;
    Ok(Status::OK)
}

fn create(path: &Path, content: &str) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::File::create_new(path)?.write_all(content.as_bytes())
}
