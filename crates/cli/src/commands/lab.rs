//! `remit lab`.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use remitrun_server::{Example, Lab};
use serde_json::json;

use crate::error::{Error, Result, Status};
use crate::options::Global;
use crate::output::{self, bold, dim};

/// Play the model yourself and look at every run, in a web page on loopback
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The port to listen on; 0 picks a free one [default: 7364, or a free one if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Open a throw-away copy of the campus example, in place of a project
    #[arg(long, conflicts_with = "project")]
    example: bool,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
}

const PORT: u16 = 7364;

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let example = args.example.then(Example::unpack).transpose()?;
    if example.is_none() && !global.has_project() {
        let error = Error::usage("there is no `remit.yaml` here or in a folder above");
        return Err(
            error.help("`remit lab --example` needs no project, and `remit init DIR` writes one")
        );
    }
    let lab = match &example {
        Some(example) => Lab::of_example(example).await?,
        None => Lab::open(global.load()?).await?,
    };
    let listening = match args.port {
        Some(port) => lab.bind(port),
        None => lab.bind(PORT).or_else(|_| lab.bind(0)),
    };
    let listening =
        listening.map_err(|error| Error::usage(error).help("`--port 0` picks a free one"))?;
    let url = format!("http://{}/", listening.address());
    if global.json {
        output::json_line(&json!({ "url": url }))?;
    } else {
        out!("The lab is at {}  {}", bold(&url), dim("(Ctrl-C stops it)"))?;
    }
    if !args.no_open && !global.json && std::io::stdout().is_terminal() {
        open_browser(&url);
    }
    listening.serve(async { _ = tokio::signal::ctrl_c().await }).await;
    Ok(Status::OK)
}

/// The address has been printed, so it does not matter if no browser opens.
fn open_browser(url: &str) {
    let has_display =
        || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    let opener = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ if has_display() => "xdg-open",
        _ => return,
    };
    let mut command = Command::new(opener);
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    std::thread::spawn(move || command.status());
}
