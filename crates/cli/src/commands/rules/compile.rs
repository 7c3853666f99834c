//! `remit rules compile` and `remit rules manifest`.

use std::path::{Path, PathBuf};

use remitrun_project::rulesets::is_ruleset_name;
use remitrun_rules::Channel;
use serde::Serialize;
use serde_json::json;

use super::{Compiled, all_rulesets, channel, load, print};
use crate::error::{Error, Result, Status};
use crate::options::Global;
use crate::output::{self, line};

/// Compile a ruleset to a bundle, which any engine of the format can evaluate
#[derive(clap::Args)]
pub(super) struct CompileArgs {
    /// A ruleset's file, or its id in the project
    #[arg(required_unless_present = "all")]
    ruleset: Option<PathBuf>,
    /// Compile each of the project's rulesets to ID.bundle.json
    #[arg(long, conflicts_with = "ruleset")]
    all: bool,
    /// The file to write, or with --all the folder [default: standard output, or bundles/]
    #[arg(short, long, value_name = "PATH")]
    out: Option<PathBuf>,
}

/// Print one channel's manifest
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("source").required(true)))]
pub(super) struct ManifestArgs {
    /// A ruleset's file, or its id in the project
    #[arg(group = "source")]
    ruleset: Option<PathBuf>,
    #[command(flatten)]
    compiled: Compiled,
    /// `server` or `client` [default: client, or the only one held]
    #[arg(long, value_parser = channel)]
    channel: Option<Channel>,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub(super) fn bundle(args: CompileArgs, global: &Global) -> Result {
    if let Some(path) = &args.ruleset {
        return emit(&load(path, global)?.ruleset.bundle(), args.out.as_deref(), global);
    }
    // Nothing is written unless all of them load.
    let loaded =
        all_rulesets(global)?.iter().map(|path| load(path, global)).collect::<Result<Vec<_>>>()?;
    let folder = args.out.unwrap_or_else(|| "bundles".into());
    for ruleset in loaded.iter().map(|it| &it.ruleset) {
        emit(
            &ruleset.bundle(),
            Some(&folder.join(format!("{}.bundle.json", ruleset.id()))),
            global,
        )?;
    }
    Ok(Status::OK)
}

pub(super) fn manifest(args: ManifestArgs, global: &Global) -> Result {
    let ruleset = args.compiled.read(args.ruleset.as_deref(), global)?;
    let manifest = match args.channel {
        Some(channel) => ruleset.manifest(channel),
        None => ruleset.manifest(Channel::Client).or(ruleset.manifest(Channel::Server)),
    };
    let only = || {
        Error::failed(format!(
            "the file holds only the {} manifest",
            ruleset.default_channel().name()
        ))
    };
    emit(manifest.ok_or_else(only)?, args.out.as_deref(), global)
}

fn emit(value: &impl Serialize, out: Option<&Path>, global: &Global) -> Result {
    let Some(path) = out.filter(|path| *path != Path::new("-")) else {
        return print(value, global);
    };
    let name = path.display().to_string();
    if is_ruleset_name(&name) {
        return Err(Error::file("write", path, "that is the name of a ruleset")
            .help("use a name such as `NAME.bundle.json`"));
    }
    output::file::replace(path, &output::indented(value)?)?;
    if global.json {
        output::json_line(&json!({ "wrote": name }))?
    } else {
        note!("wrote {}", line(&name))
    }
    Ok(Status::OK)
}
