//! `remit rules`: business rules, as plain files or in a project.

mod check;
mod compile;
mod draft;
mod engine;
mod evaluate;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use remitrun_project::rulesets;
use remitrun_rules::{self, Channel, Engine, MAX_INPUT_BYTES, Operators, Ruleset};
use remitrun_runtime::Project;
use rulesets::{FileProblem, Loaded};
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Error, Result, Status};
use crate::options::Global;
use crate::output::{self, line};

/// Check, compile, evaluate and draft business rules
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(visible_alias = "test")]
    Check(check::Args),
    Compile(compile::CompileArgs),
    Manifest(compile::ManifestArgs),
    Evaluate(evaluate::Args),
    Engine(engine::Args),
    /// Print the three strict tool definitions and the `rule_draft` response format
    Tools,
    Draft(draft::DraftArgs),
    Accept(draft::AcceptArgs),
    /// Print the versions of the format that this engine reads
    Version,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    match args.command {
        Command::Check(args) => check::run(args, global),
        Command::Compile(args) => compile::bundle(args, global),
        Command::Manifest(args) => compile::manifest(args, global),
        Command::Evaluate(args) => evaluate::run(args, global),
        Command::Engine(args) => engine::run(args),
        Command::Tools => print(
            &json!({ "tools": remitrun_rules::tool_definitions(), "response_format": remitrun_rules::rule_draft_format() }),
            global,
        ),
        Command::Draft(args) => draft::draft(args, global).await,
        Command::Accept(args) => draft::accept(args, global),
        Command::Version => print(&Engine::version(Operators::REMIT), global),
    }
}

/// Where the rules come from.
#[derive(clap::Args)]
struct Compiled {
    /// A bundle, as `compile` writes it
    #[arg(long, value_name = "FILE", group = "source")]
    bundle: Option<PathBuf>,
    /// One manifest, as `manifest` writes it
    #[arg(long, value_name = "FILE", group = "source")]
    manifest: Option<PathBuf>,
}

impl Compiled {
    /// The rules of the bundle or manifest, or else of the ruleset file.
    fn read(&self, ruleset: Option<&Path>, global: &Global) -> Result<Ruleset> {
        let (path, read) = match (&self.bundle, &self.manifest, ruleset) {
            (Some(path), ..) => (&**path, Ruleset::from_bundle(&read_json(path)?)),
            (_, Some(path), _) => (&**path, Ruleset::from_manifest(&read_json(path)?)),
            (.., Some(path)) => (
                path,
                Ruleset::from_bundle(&load(path, global)?.ruleset.bundle().unwrap_or_default()),
            ),
            _ => return Err(Error::usage("name a ruleset, a `--bundle` or a `--manifest`")),
        };
        read.map_err(|problem| {
            Error::failed(format!("cannot load `{}`: {problem}", path.display()))
        })
    }
}

fn channel(name: &str) -> std::result::Result<Channel, &'static str> {
    Channel::named(name).ok_or("expected `server` or `client`")
}

/// The project's rulesets, or with no project those of the working folder.
fn all_rulesets(global: &Global) -> Result<Vec<PathBuf>> {
    let here = std::env::current_dir()?;
    let folder = match &global.project {
        Some(project) => project.join("rules"),
        None => Project::locate(&here).map_or_else(|_| here.clone(), |root| root.join("rules")),
    };
    rulesets_of(folder.strip_prefix(&here).unwrap_or(&folder))
}

/// The rulesets of a folder, or else of its `rules/`.
fn rulesets_of(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = [folder, &folder.join("rules")].map(rulesets::files_in).into_iter();
    found.find(|files| !files.is_empty()).ok_or_else(|| {
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        Error::usage(format!("`{}` has no `*.ruleset.yaml` file", folder.display()))
            .help("name the file to use")
    })
}

/// Compiles the ruleset with this path or, if no such file exists, with this id in the project.
fn load(ruleset: &Path, global: &Global) -> Result<Loaded> {
    let others =
        if ruleset.exists() { Vec::new() } else { all_rulesets(global).unwrap_or_default() };
    let mut faults = Vec::new();
    for path in others {
        match rulesets::load(&path) {
            Ok(loaded) if ruleset == Path::new(loaded.ruleset.id()) => return Ok(loaded),
            Ok(_) => {}
            Err(problems) => faults.extend(problems),
        }
    }
    rulesets::load(ruleset).map_err(|problems| {
        // The id may be that of a ruleset which does not load.
        let problems = if faults.is_empty() { problems } else { faults };
        let problems: Vec<_> = problems.iter().map(|problem| describe(problem, "")).collect();
        Error::failed(format!("cannot load `{}`\n{}", ruleset.display(), problems.join("\n")))
    })
}

/// A problem as indented lines.
fn describe(problem: &FileProblem, label: &str) -> String {
    let details = problem.details().into_iter().map(|detail| format!("\n    {}", line(&detail)));
    format!("  {label}{}{}", line(&problem.headline()), details.collect::<String>())
}

/// Reads a JSON file, or for `-` standard input.
fn read_json(path: &Path) -> Result<Value> {
    let is_input = path == Path::new("-");
    let name = if is_input { "standard input".into() } else { format!("`{}`", path.display()) };
    let unreadable = |why: String| Error::failed(format!("cannot read {name}: {why}"));
    let source: io::Result<Box<dyn Read>> = if is_input {
        Ok(Box::new(io::stdin()))
    } else {
        std::fs::File::open(path).map(|file| Box::new(file) as _)
    };
    let mut bytes = Vec::new();
    let read =
        source.and_then(|source| source.take(MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| unreadable(error.kind().to_string()))? > MAX_INPUT_BYTES {
        return Err(unreadable(format!("it is larger than {} MiB", MAX_INPUT_BYTES >> 20)));
    }
    let text =
        remitrun_base::text::decode(&bytes).map_err(|error| unreadable(error.to_string()))?;
    remitrun_rules::parse_json(&text).map_err(unreadable)
}

fn print(value: &impl Serialize, global: &Global) -> Result {
    output::json(value, global.json)?;
    Ok(Status::OK)
}
