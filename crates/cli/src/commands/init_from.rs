//! `remit init --from`: a first project for an agent that exists.

use std::path::Path;

use remitrun_harness::audit::Draft;
use remitrun_runtime::internal::files;
use serde_json::Value;

use super::audit::each_conversation;
use super::init::File;
use crate::error::{Error, Result};
use crate::output::line;

/// The project's files, from the definitions of tools or else from transcripts.
pub(super) fn draft(source: &Path) -> Result<Vec<File>> {
    let mut draft = Draft::default();
    if !definitions(source).is_some_and(|json| draft.define(&json)) {
        each_conversation(source, |_, conversation| Ok(draft.observe(conversation)))?;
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
fn definitions(source: &Path) -> Option<Value> {
    // A pipe can be read only once.
    let text = source.is_file().then(|| files::read_text(source, "").ok())??;
    serde_json::from_str(&text).ok().filter(|json: &Value| json.get("messages").is_none())
}
