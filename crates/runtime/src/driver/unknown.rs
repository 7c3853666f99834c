//! Tells the referee what the journal knows of writes whose fate was unknown.

use remitrun_referee::{Fate, Memory};
use remitrun_store::{JournalFilter, Scope, Store, WriteStatus};
use serde_json::Value;

use super::read_json;
use crate::Error;

/// Settles each unknown write of the memory that someone has resolved since.
pub(super) async fn take_resolved(store: &Store, memory: &mut Memory) -> Result<(), Error> {
    for key in memory.unknown_writes() {
        let mut filter = JournalFilter::default();
        // A write's key is its run's id, a dash and its number.
        filter.run = Some(key.rsplit_once('-').map_or(&*key, |(run, _)| run).to_owned());
        let journal = store.journal(&filter).await?;
        match journal.iter().find(|entry| entry.key == key).map(|entry| entry.status) {
            Some(WriteStatus::Done) => memory.resolve(&key, &Fate::Done(Value::Null)),
            Some(WriteStatus::Failed) => memory.resolve(&key, &Fate::Failed(String::new())),
            _ => {}
        }
    }
    Ok(())
}

/// Adds the unknown writes of a caller's other runs. MCP has no conversations, so without this a new
/// run could send such a write again.
pub(super) async fn take_callers(
    store: &Store,
    scope: &Scope,
    memory: &mut Memory,
) -> Result<(), Error> {
    take_resolved(store, memory).await?;
    for entry in store.journal(&JournalFilter::unknown(None)).await? {
        if let Some(arguments) = entry.arguments.filter(|_| entry.scope == *scope) {
            memory.add_unknown(entry.key, entry.tool, read_json(&entry.run, &arguments)?);
        }
    }
    Ok(())
}
