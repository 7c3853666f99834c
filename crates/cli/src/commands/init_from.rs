//! `remit init --from`: a first project for an agent that exists.

use std::path::Path;

use remitrun_harness::audit::Draft;
use remitrun_project::files;
use serde_json::Value;

use super::audit::each_conversation;
use super::init::File;
use crate::error::{Error, Result};
use crate::output::line;

/// The project's files, from the definitions of tools or else from transcripts.
pub(super) fn draft(source: &Path) -> Result<Vec<File>> {
    let mut draft = Draft::default();
    if !definitions(source)?.is_some_and(|json| draft.define(&json)) {
        each_conversation(source, |_, conversation| {
            draft.observe(conversation);
            Ok(Ok(()))
        })?;
    }
    for name in draft.left_out() {
        note!("`{}` is left out: no tool of this project can have that name", line(name));
    }
    if draft.tools().len() == 0 {
        return Err(Error::file("read", source, "it names no tool"));
    }
    Ok(vec![
        ("remit.yaml", "the tools, each a write until you say otherwise", draft.project()),
        ("assistants/agent.yaml", "the contract", draft.contract()),
        ("tools.json", "their arguments", draft.definitions()),
    ])
}

/// The whole file as JSON, unless it is a conversation or several.
fn definitions(source: &Path) -> Result<Option<Value>> {
    // A pipe can be read only once.
    let Some(Ok(text)) = source.is_file().then(|| files::read_text(source, "")) else {
        return Ok(None);
    };
    let is_one_value = matches!(text.trim_start().lines().next().map(str::trim), Some("{" | "["));
    match files::parse_json::<Value>(text.as_bytes()) {
        Err(cause) if is_one_value => {
            Err(Error::file("read", source, format!("it is not JSON: {cause}")))
        }
        json => Ok(json.ok().filter(|json| json.get("messages").is_none())),
    }
}
