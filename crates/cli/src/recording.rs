//! `--record`, for the commands that have it.

use remitrun_harness::record::{self, Recording};
use remitrun_runtime::Project;

use crate::error::{Error, Result};
use crate::output::{line, warn};

#[derive(clap::Args)]
pub(crate) struct RecordOptions {
    /// Save what the live model does as a new stub version, with scenarios [default: of the project's only stub]
    #[arg(long, value_name = "STUB", require_equals = true)]
    record: Option<Option<String>>,
}

impl RecordOptions {
    /// Refuses what could not be saved, before a model call is bought.
    pub(crate) fn check(&self, project: &Project, is_live: bool) -> Result<()> {
        let Some(name) = &self.record else { return Ok(()) };
        if !is_live {
            return Err(Error::usage("`--record` needs a live model").help("add `--live`"));
        }
        Ok(record::next_version(project, name.as_deref()).map(drop)?)
    }

    pub(crate) async fn save(&self, project: &Project, recordings: Vec<Recording>) -> Result<()> {
        let Some(name) = &self.record else { return Ok(()) };
        let Some(saved) = record::save(project, name.as_deref(), recordings).await? else {
            note!("{} the model gave no reply, so nothing is recorded", warn("warning:"));
            return Ok(());
        };
        note!("recorded the stub {} in {}", line(&saved.stub), saved.files.join(" and "));
        for difference in &saved.differences {
            note!("{} a replay differs: {}", warn("warning:"), line(difference));
        }
        Ok(())
    }
}
