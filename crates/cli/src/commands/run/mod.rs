//! `remit run`.

mod batch;

use std::num::NonZeroU16;
use std::path::PathBuf;

use remitrun_harness::record::Recording;

use crate::error::Result;
use crate::input::Lines;
use crate::options::{self, Global, ModelOptions, RequestOptions};
use crate::recording::RecordOptions;
use crate::show;

/// Send an assistant one message, or a file of requests
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The assistant's name
    #[arg(required_unless_present = "batch")]
    assistant: Option<String>,
    /// The user's words
    #[arg(required_unless_present = "batch")]
    message: Option<String>,
    #[command(flatten)]
    request: RequestOptions,
    /// A request that repeats a key gets that run's result, or resumes it
    #[arg(long)]
    key: Option<String>,
    #[command(flatten)]
    models: ModelOptions,
    #[command(flatten)]
    record: RecordOptions,
    /// Read requests as JSON lines (`-` is standard input), and write results as JSON lines, in order
    #[arg(long, value_name = "FILE", conflicts_with_all = ["assistant", "message", "key", "record"])]
    #[arg(conflicts_with_all = RequestOptions::ALL)]
    batch: Option<PathBuf>,
    /// How many requests of a batch run at once
    #[arg(long, short, value_name = "N", default_value = "1", conflicts_with = "assistant")]
    jobs: NonZeroU16,
}

impl Args {
    pub(crate) fn is_one_at_a_time(&self) -> bool {
        self.jobs == NonZeroU16::MIN
    }
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    if let Some(file) = &args.batch {
        let lines = Lines::open(file)?;
        return batch::run(args.models.runtime(&project).await?, lines, args.jobs).await;
    }
    let contract = options::assistant(&project, &args.assistant.unwrap_or_default())?;
    let mut request = args.request.request(contract, &args.message.unwrap_or_default())?;
    request.key = args.key;
    args.record.check(&project, args.models.wants_live())?;
    let runtime = args.models.runtime(&project).await?;
    let mut recording = Recording::default();
    let status = show::print(&recording.run(&runtime, request, &|_| {}).await?, global)?;
    args.record.save(&project, vec![recording]).await?;
    Ok(status)
}
