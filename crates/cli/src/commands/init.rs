//! `remit init`.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::json;

use crate::error::{Error, Result, Status};
use crate::options::Global;
use crate::output::{self, bold, dim, line};
use crate::schemas::Kind;

/// The folder of a new project's JSON Schemas.
const SCHEMAS: &str = "schemas";

/// Write a small working project, with scripts and scenarios
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder, which is made if need be. No file in it is overwritten
    #[arg(value_name = "DIR", default_value = ".", required_unless_present = "from")]
    folder: PathBuf,
    /// Start from an agent's transcripts as JSON lines, its tools as JSON, or a service's OpenAPI 3 file
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Write only the files that a tutorial starts from
    #[arg(long, value_name = "NAME", conflicts_with = "from")]
    tutorial: Option<Tutorial>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tutorial {
    /// Guard the agent that you have
    Agent,
    /// Build an assistant on your own API
    Library,
}

/// A file's name, purpose and content.
pub(super) type File = (&'static str, &'static str, String);

macro_rules! template {
    ($folder:literal, $($file:literal: $about:literal,)*) => {
        &[$(($file, $about, include_str!(concat!("../../", $folder, "/", $file)))),*]
    };
}

/// Each file's name, purpose and content.
type Template = &'static [(&'static str, &'static str, &'static str)];

const SHOP: Template = template! {
    "template",
    "remit.yaml": "the tools and what stands behind them",
    "assistants/support.yaml": "the contract",
    "stubs/support-answers.yaml": "scripts that stand in for the model",
    "scenarios/support.yaml": "the tests",
    "shop.sql": "sample orders",
    "help/returns.md": "a help page",
    "help/returns-2023.md": "an archived one",
};

const AGENT: Template = template! {
    "tutorials/agent",
    "agent.py": "an agent that knows nothing of Remit",
    "functions.json": "its tools",
    "stubs/careless.yaml": "scripts that stand in for the model",
};

const LIBRARY: Template = template! {
    "tutorials/library",
    "service.py": "a library's HTTP service",
    "openapi.yaml": "its operations",
};

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let folder = &args.folder;
    if let Some(tutorial) = args.tutorial {
        return start_tutorial(tutorial, folder, global);
    }
    let service = args.from.as_deref().map(super::init_openapi::draft).transpose()?.flatten();
    let is_service = service.is_some();
    let files: Vec<File> = match (service, &args.from) {
        (Some(files), _) => files,
        (None, Some(source)) => super::init_from::draft(source)?,
        (None, None) => {
            SHOP.iter().map(|&(file, about, content)| (file, about, content.to_owned())).collect()
        }
    };
    check_free(folder, files.iter().map(|(file, ..)| *file))?;
    for (file, _, content) in &files {
        output::file::create(&folder.join(file), &(schema_line(file) + content))?;
    }
    let mut written: Vec<_> = files.iter().map(|(file, ..)| (*file).to_owned()).collect();
    for kind in Kind::value_variants() {
        let file = format!("{SCHEMAS}/{}", kind.file_name());
        output::file::create(&folder.join(&file), &output::indented(&kind.schema()?)?)?;
        written.push(file);
    }
    output::file::create(&folder.join(".gitignore"), ".remit/\n")?;

    let name = folder.to_string_lossy();
    if global.json {
        output::json_line(&json!({ "project": name, "files": written }))?;
        return Ok(Status::OK);
    }
    let mut table = output::Table::default().indent(2);
    files.iter().for_each(|(file, about, _)| table.row([(*file).to_owned(), dim(about)]));
    table.row([format!("{SCHEMAS}/"), dim("JSON Schemas of these files, for your editor")]);
    out!(
        "Wrote a project in {}\n\n{table}\n\nIn that folder, with no key and no cost:\n",
        bold(line(&name))
    )?;
    match args.from {
        Some(_) if is_service => out!("  remit check")?,
        Some(_) => out!("  remit check\n  remit audit agent TRANSCRIPTS")?,
        None => out!("  remit run support \"Where is order 1001?\" --actor c-1\n  remit test")?,
    }
    Ok(Status::OK)
}

fn start_tutorial(tutorial: Tutorial, folder: &Path, global: &Global) -> Result {
    let files = match tutorial {
        Tutorial::Agent => AGENT,
        Tutorial::Library => LIBRARY,
    };
    let names: Vec<&str> = files.iter().map(|(file, ..)| *file).collect();
    check_free(folder, names.iter().copied())?;
    let mut table = output::Table::default().indent(2);
    for &(file, about, content) in files {
        output::file::create(&folder.join(file), content)?;
        table.row([file.to_owned(), dim(about)]);
    }
    let name = folder.to_string_lossy();
    if global.json {
        output::json_line(&json!({ "project": name, "files": names }))?;
    } else {
        out!("Wrote the tutorial's files in {}\n\n{table}", bold(line(&name)))?;
    }
    Ok(Status::OK)
}

fn check_free<'a>(folder: &Path, files: impl Iterator<Item = &'a str>) -> Result<()> {
    let taken = files.map(|file| folder.join(file)).find(|path| path.symlink_metadata().is_ok());
    taken.map_or(Ok(()), |taken| {
        Err(Error::usage(format!("`{}` exists already", taken.display())).help("name a new folder"))
    })
}

/// The comment by which an editor finds a file's schema. Empty for a file that has none.
fn schema_line(file: &str) -> String {
    let Some(kind) = Kind::of(file) else { return String::new() };
    let up = if file.contains('/') { ".." } else { "." };
    format!("# yaml-language-server: $schema={up}/{SCHEMAS}/{}\n", kind.file_name())
}
