//! Whose a run, a conversation or a key is.

use remitrun_base::digest;
use serde::Serialize;

use crate::db::Row;
use crate::error::Fault;

/// Names of conversations and keys mean something only within one scope.
///
/// It is exhaustive, so that whoever builds one must give every part of what keeps actors apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Scope {
    /// The actor's organisation.
    pub tenant: Option<String>,
    /// The actor's id.
    pub actor: Option<String>,
    /// The assistant's name.
    pub assistant: String,
}

impl Scope {
    /// The id of a name within this scope. A digest, so that names of any length can be indexed.
    pub(crate) fn id_of(&self, name: &str) -> String {
        let mut bytes = Vec::new();
        for part in
            [self.tenant.as_deref(), self.actor.as_deref(), Some(&self.assistant), Some(name)]
        {
            bytes.extend(part.map_or(u64::MAX, |text| text.len() as u64).to_be_bytes());
            bytes.extend(part.unwrap_or_default().bytes());
        }
        digest::hex(bytes)
    }

    /// Reads the next three columns: `tenant, actor, assistant`.
    pub(crate) fn read(row: &mut Row<'_>) -> Result<Self, Fault> {
        Ok(Self {
            tenant: row.maybe_string()?,
            actor: row.maybe_string()?,
            assistant: row.string()?,
        })
    }
}
