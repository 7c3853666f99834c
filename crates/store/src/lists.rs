//! A conversation's lists, which hold the parts of its state that grow. Each item is a row.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::db::{Param, Plan, Row, params};
use crate::error::{Fault, Result};
use crate::{Lease, Scope, Store};

/// How many items one statement writes.
const ITEMS_AT_ONCE: usize = 24;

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
    /// These items of each of the leased conversation's lists. It is an error if any is missing.
    pub async fn lists(
        &self,
        lease: &Lease,
        wanted: &[(&str, Range<usize>)],
    ) -> Result<Vec<Vec<String>>> {
        self.items(&lease.hold.name, wanted).await
    }

    /// The first items of a list that is only ever added to, which needs no lease to read.
    pub async fn list_start(
        &self,
        scope: &Scope,
        conversation: &str,
        name: &str,
        length: usize,
    ) -> Result<Vec<String>> {
        let mut lists = self.items(&scope.id_of(conversation), &[(name, 0..length)]).await?;
        Ok(lists.pop().unwrap_or_default())
    }

    async fn items(&self, id: &str, wanted: &[(&str, Range<usize>)]) -> Result<Vec<Vec<String>>> {
        let mut lists = vec![Vec::new(); wanted.len()];
        if wanted.iter().all(|(_, range)| range.is_empty()) {
            return Ok(lists);
        }
        let (mut selects, mut values) = (Vec::new(), vec![Param::from(id)]);
        for (place, (name, range)) in wanted.iter().enumerate() {
            let [list, start, end] = [1, 2, 3].map(|number| values.len() + number);
            selects.push(format!(
                "select cast({place} as bigint), position, item from conversation_items
                where conversation = ?1 and list = ?{list} and position >= ?{start} and position < ?{end}"
            ));
            values.extend([(*name).into(), range.start.into(), range.end.into()]);
        }
        let sql = selects.join(" union all ");
        let read = |row: &mut Row<'_>| Ok((row.count::<usize>()?, row.integer()?, row.string()?));
        let mut rows = self.database().session().await?.all(&sql, &values, read).await?;
        rows.sort_by_key(|(place, position, _)| (*place, *position));
        rows.into_iter().for_each(|(place, _, item)| lists[place].push(item));
        if lists.iter().zip(wanted).any(|(items, (_, range))| items.len() != range.len()) {
            return Err(Fault::unreadable("a conversation").at(self.location()));
        }
        Ok(lists)
    }
}

pub(crate) fn clear(plan: &mut Plan, conversation: &str) {
    plan.add("delete from conversation_items where conversation = ?1", params![conversation]);
}

pub(crate) fn edit(plan: &mut Plan, conversation: &str, edits: &[ListEdit]) {
    let mut rows: Vec<[Param<'_>; 3]> = Vec::new();
    for ListEdit { name, stored, length, items } in edits {
        if length < stored {
            let sql = "delete from conversation_items where conversation = ?1 and list = ?2 and position >= ?3";
            plan.add(sql, params![conversation, name, *length]);
        }
        rows.extend(items.iter().map(|(at, item)| [name.into(), (*at).into(), item.into()]));
    }
    for rows in rows.chunks(ITEMS_AT_ONCE) {
        let row = |at: usize| format!("(?1, ?{}, ?{}, ?{})", 3 * at + 2, 3 * at + 3, 3 * at + 4);
        let sql = format!(
            "insert into conversation_items (conversation, list, position, item) values {}
            on conflict (conversation, list, position) do update set item = excluded.item",
            (0..rows.len()).map(row).collect::<Vec<_>>().join(", ")
        );
        plan.add(sql, &[&[conversation.into()], rows.as_flattened()].concat());
    }
}
