//! `remit schema`.

use std::path::PathBuf;

use clap::ValueEnum;
use serde_json::json;

use crate::error::{Result, Status};
use crate::options::Global;
use crate::output::{self, count, line};
use crate::schemas::Kind;

/// Print the JSON Schema of a kind of file, for an editor
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The kind of file
    #[arg(required_unless_present = "out", conflicts_with = "out")]
    kind: Option<Kind>,
    /// Write them all into this folder, as remit-KIND.schema.json, over older ones
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    if let Some(kind) = args.kind {
        output::json(&kind.schema()?, global.json)?;
    }
    if let Some(folder) = args.out {
        let mut files = Vec::new();
        for kind in Kind::value_variants() {
            let file = kind.file_name();
            output::file::replace(&folder.join(&file), &output::indented(&kind.schema()?)?)?;
            files.push(file);
        }
        let folder = folder.to_string_lossy();
        if global.json {
            output::json_line(&json!({ "folder": folder, "files": files }))?;
        } else {
            out!("Wrote {} in {}", count(files.len(), "schema"), line(&folder))?;
        }
    }
    Ok(Status::OK)
}
