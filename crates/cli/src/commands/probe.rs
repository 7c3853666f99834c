//! `remit probe`.

use std::num::NonZeroUsize;
use std::path::Path;

use remitrun_harness::probe::{self, Hole, Options, Report};

use crate::error::{Error, Result, Status};
use crate::options::{self, Global};
use crate::output::{self, bad, bold, count, dim, good, line, text, warn};
use crate::show::indent;

/// Hunt for holes in the contracts, by replaying the scenarios with a model that misbehaves
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Probe only this assistant
    #[arg(long, value_name = "NAME")]
    assistant: Option<String>,
    /// Chooses among the values, where there are more than --width
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many other records, documents or values to try in each place [default: 6]
    #[arg(long, value_name = "N")]
    width: Option<NonZeroUsize>,
    /// Write each hole to scenarios/probe/ and stubs/probe/, as a test that fails until it is closed
    #[arg(long)]
    save: bool,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    project.verify_lock()?;
    if let Some(name) = &args.assistant {
        options::assistant(&project, name)?;
    }
    let mut options = Options::default();
    (options.seed, options.assistant) = (args.seed, args.assistant);
    options.width = args.width.map_or(options.width, usize::from);
    let report = probe::probe(&project, &options).await?;
    // A search of nothing must not pass for a clean one.
    if report.scenarios == 0 {
        return Err(
            Error::usage("there is no scenario to vary").help("write one in `scenarios/NAME.yaml`")
        );
    }
    if args.save {
        report.holes.iter().try_for_each(|hole| save(project.root(), hole))?;
    }
    if global.json {
        output::json_line(&report)?;
    } else {
        print(&report, args.save)?;
    }
    Ok(Status::ok_if(report.holes.is_empty()))
}

/// The stub goes first, since the scenario would not load without it.
fn files(hole: &Hole) -> [(String, &str); 2] {
    [
        (format!("stubs/{}", hole.file), hole.script.as_str()),
        (format!("scenarios/{}", hole.file), hole.scenario.as_str()),
    ]
}

/// A file that is there already may have been edited, and stays.
fn save(root: &Path, hole: &Hole) -> Result<()> {
    files(hole).iter().try_for_each(|(name, text)| output::file::create(&root.join(name), text))
}

fn print(report: &Report, saved: bool) -> Result<()> {
    for hole in &report.holes {
        out!("{} in {}: {}", bad("hole"), bold(line(&hole.assistant)), line(&hole.what))?;
        out!("  from  {}", line(&hole.found_in))?;
        out!("  key   {}", bold(hole.key))?;
        out!("  mend  {}\n", line(&hole.advice))?;
        for (name, content) in files(hole) {
            if saved {
                out!("  saved {name}")?;
            } else {
                out!("  {}\n{}\n", dim(format!("# {name}")), indent(&text(content), 2))?;
            }
        }
    }
    for name in &report.failing {
        note!("{} the scenario `{}` fails as it stands", warn("warning:"), line(name));
    }
    for name in &report.unprobed {
        note!("{} `{}` has no scenario, so it was not probed", warn("warning:"), line(name));
    }
    let holes = match report.holes.len() {
        0 => good("no hole"),
        holes => bad(count(holes, "hole")),
    };
    out!(
        "{holes} in {} of {}",
        count(report.tried, "variation"),
        count(report.scenarios, "scenario")
    )?;
    Ok(())
}
