//! `remit eval`.

use std::num::NonZeroU16;
use std::path::PathBuf;

use futures_util::{StreamExt, TryStreamExt, stream};
use remitrun_harness::live::Eval;
use remitrun_harness::record::Recording;

use crate::error::Result;
use crate::live_check::{LiveOptions, progress};
use crate::options::{self, Global};
use crate::recording::RecordOptions;

const NAME: &str = "remit eval";

/// Score the real model's queries by the records that they give
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The eval file, from here or from the project's folder
    file: PathBuf,
    #[command(flatten)]
    live: LiveOptions,
    /// How often each case is asked
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU16,
    /// How many cases run at once
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZeroU16,
    #[command(flatten)]
    record: RecordOptions,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    let in_project =
        Some(project.root().join(&args.file)).filter(|file| !args.file.exists() && file.exists());
    let mut eval = Eval::load(&project, in_project.as_ref().unwrap_or(&args.file))?;
    let contract = options::assistant(&project, &eval.assistant)?;
    if let Some(status) =
        args.live.did_not_run(NAME, &project, &[contract], eval.database.as_deref(), global)?
    {
        return Ok(status);
    }
    args.record.check(&project, true)?;
    eval.prepare(&project).await?;
    let runtime = args.live.runtime(&project).await?;

    let repeat = usize::from(args.repeat.get());
    let bar = progress(eval.cases() * repeat);
    let (eval, runtime, progress) = (&eval, &runtime, &bar);
    let trials = stream::iter(0..eval.cases() * repeat).map(|index| async move {
        let mut recording = Recording::default();
        let trial = eval.run(runtime, index / repeat, &mut recording).await;
        progress.inc(1);
        trial.map(|trial| (trial, recording))
    });
    let ran = trials.buffered(args.jobs.get().into()).try_collect().await;
    bar.finish_and_clear();
    let (trials, recordings): (Vec<_>, Vec<_>) = ran?;
    let status = args.live.report(NAME, &trials, repeat, global)?;
    args.record.save(&project, recordings).await?;
    Ok(status)
}
