//! A conversation's lists, which hold the parts of its state that grow. Each item is a row.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::db::{Param, Session, params};
use crate::error::{Fault, Result};
use crate::{Lease, Scope, Store};

/// How one list differs from what is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListEdit {
    /// The list's name.
    pub name: String,
    /// How many items are stored.
    pub stored: usize,
    /// How many it has now.
    pub length: usize,
    /// The new and the changed items, by ascending position.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<(usize, String)>,
}

impl Store {
    /// These items of a list of the leased conversation. It is an error if any is missing.
    pub async fn list(
        &self,
        lease: &Lease,
        name: &str,
        range: Range<usize>,
    ) -> Result<Vec<String>> {
        self.items(&lease.hold.name, name, range).await
    }

    /// The first items of a list that is only ever added to, which needs no lease to read.
    pub async fn list_start(
        &self,
        scope: &Scope,
        conversation: &str,
        name: &str,
        length: usize,
    ) -> Result<Vec<String>> {
        self.items(&scope.id_of(conversation), name, 0..length).await
    }

    async fn items(&self, id: &str, name: &str, range: Range<usize>) -> Result<Vec<String>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "select item from conversation_items
            where conversation = ?1 and list = ?2 and position >= ?3 and position < ?4 order by position";
        let values = params![id, name, range.start, range.end];
        let items = self.database().session().await?.all(sql, values, |row| row.string()).await?;
        if items.len() != range.len() {
            return Err(Fault::unreadable("a conversation").at(self.location()));
        }
        Ok(items)
    }
}

pub(crate) async fn clear(session: &mut Session<'_>, conversation: &str) -> Result<()> {
    let sql = "delete from conversation_items where conversation = ?1";
    session.execute(sql, params![conversation]).await.map(drop)
}

pub(crate) async fn edit(
    session: &mut Session<'_>,
    conversation: &str,
    edits: &[ListEdit],
) -> Result<()> {
    let mut rows: Vec<[Param<'_>; 4]> = Vec::new();
    for ListEdit { name, stored, length, items } in edits {
        if length < stored {
            let sql = "delete from conversation_items where conversation = ?1 and list = ?2 and position >= ?3";
            session.execute(sql, params![conversation, name, *length]).await?;
        }
        for (position, item) in items {
            rows.push([conversation.into(), name.into(), (*position).into(), item.into()]);
        }
    }
    let sql = "insert into conversation_items (conversation, list, position, item) values (?1, ?2, ?3, ?4)
        on conflict (conversation, list, position) do update set item = ?4";
    session.execute_each(sql, &rows).await.map(drop)
}
