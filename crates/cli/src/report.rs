//! Tells the user why a command failed.

use serde_json::json;

use crate::error::{Error, Status};
use crate::options::Global;
use crate::output::{self, bad, bold, text};

impl Error {
    /// Writes the error to standard error, and under `--json` to standard output too.
    pub(crate) fn report(&self, global: &Global) -> Status {
        match self {
            Self::Message { status, message, help } => {
                note!("{} {}", bad("error:"), text(message));
                if let Some(help) = help {
                    note!("{} {}", bold("help:"), text(help));
                }
                if global.json {
                    // The error is on standard error already.
                    let _ = output::json_line(&json!({ "error": message, "help": help }));
                }
                *status
            }
            Self::Load(error) => {
                let problems = error.problems();
                note!("{}", error.render(true));
                if problems.len() > 1 {
                    note!("\n{} problems", problems.len());
                }
                if global.json {
                    let first = problems.first().map(|problem| &problem.message);
                    let _ = output::json_line(&json!({ "error": first, "problems": problems }));
                }
                Status::USAGE
            }
            Self::OutputClosed => Status::PIPE_CLOSED,
        }
    }
}
