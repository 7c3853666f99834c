//! The proxy's notes. A client holds its own history, so these hold only what that history does not show.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::db::{Dialect, Param, Row, Session, params};
use crate::error::{Fault, Result};
use crate::{Scope, Store};

/// A thread of more replies than this is not followed further.
const LONGEST_THREAD: u32 = 10_000;

/// A note that is about to be kept.
#[derive(Clone, Debug)]
pub struct NewNote {
    /// Its name within the scope.
    pub name: String,
    /// The name of the note that it follows in a thread.
    pub parent: Option<String>,
    /// When it is erased.
    pub expires: Timestamp,
    /// Its content.
    pub body: String,
    /// Whether it replaces a note of the same name. Otherwise the older one stays.
    pub replaces: bool,
}

/// A note that has been read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Note {
    id: String,
    /// When it is erased.
    pub expires: Timestamp,
    /// Its content.
    pub body: String,
}

/// What came of [`Store::keep_notes`]. It is exhaustive, so that a caller cannot overlook a refusal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kept {
    /// All were kept.
    All,
    /// None was, since the claim has been made already, with this body.
    Claimed(String),
    /// None was, since the note to be used up is gone.
    Gone,
}

impl Store {
    /// For each name, its note, unless that has expired.
    pub async fn notes(&self, scope: &Scope, names: &[String]) -> Result<Vec<Option<Note>>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let ids: Vec<_> = names.iter().map(|name| scope.id_of(name)).collect();
        let mut session = self.database().session().await?;
        let sql = match session.dialect() {
            Dialect::Sqlite => {
                "select id, expires, body from notes where expires > ?2 and id in (select value from json_each(?1))"
            }
            Dialect::Postgres => {
                "select id, expires, body from notes where expires > ?2 and id in (select json_array_elements_text(?1::text::json))"
            }
        };
        let list = serde_json::json!(ids).to_string();
        let found = session.all(sql, params![list, Timestamp::now()], read).await?;
        let found: HashMap<_, _> = found.into_iter().map(|note| (note.id.clone(), note)).collect();
        Ok(ids.iter().map(|id| found.get(id).cloned()).collect())
    }

    /// The note of this name after all that it follows, or none if one of them has expired.
    pub async fn thread(&self, scope: &Scope, name: &str) -> Result<Vec<Note>> {
        let sql = "with recursive thread (id, parent, expires, body, depth) as (
                select id, parent, expires, body, cast(0 as bigint) from notes where id = ?1 and expires > ?2
                union all
                select notes.id, notes.parent, notes.expires, notes.body, depth + 1
                from notes join thread on notes.id = thread.parent where depth < ?3
            )
            select id, expires, body, parent from thread order by depth desc";
        let read = |row: &mut Row<'_>| Ok((read(row)?, row.maybe_string()?));
        let (id, mut session) = (scope.id_of(name), self.database().session().await?);
        let found = session.all(sql, params![id, Timestamp::now(), LONGEST_THREAD], read).await?;
        let is_whole = found.first().is_some_and(|(_, parent)| parent.is_none());
        Ok(found.into_iter().map(|(note, _)| note).filter(|_| is_whole).collect())
    }

    /// Keeps notes that are still in use until a later time.
    pub async fn renew_notes(&self, notes: &[&Note], expires: Timestamp) -> Result<()> {
        if notes.is_empty() {
            return Ok(());
        }
        let rows: Vec<[Param<'_>; 2]> =
            notes.iter().map(|it| [it.id.as_str().into(), expires.into()]).collect();
        let mut session = self.database().transaction().await?;
        session.execute_each("update notes set expires = ?2 where id = ?1", &rows).await?;
        session.commit().await
    }

    /// Keeps notes, all or none. Only one of several workers can make a `claim`, or use up the note `uses`.
    pub async fn keep_notes(
        &self,
        scope: &Scope,
        claim: Option<&NewNote>,
        uses: Option<&str>,
        notes: &[NewNote],
    ) -> Result<Kept> {
        let mut session = match claim {
            Some(_) => self.database().durable_transaction().await?,
            None => self.database().transaction().await?,
        };
        if let Some(claim) = claim
            && insert(&mut session, scope, std::slice::from_ref(claim)).await? == 0
        {
            let (sql, id) = ("select body from notes where id = ?1", scope.id_of(&claim.name));
            let body = session.first(sql, params![id], |row| row.string()).await?;
            return Ok(body.map_or(Kept::Gone, Kept::Claimed));
        }
        if let Some(id) = uses.map(|name| scope.id_of(name))
            && session.execute("delete from notes where id = ?1", params![id]).await? == 0
        {
            return Ok(Kept::Gone);
        }
        insert(&mut session, scope, notes).await?;
        session.commit().await.map(|()| Kept::All)
    }
}

/// Counts the notes that it has written.
async fn insert(session: &mut Session<'_>, scope: &Scope, notes: &[NewNote]) -> Result<u64> {
    let sql = "insert into notes (id, parent, tenant, actor, expires, body) values (?1, ?2, ?3, ?4, ?5, ?6)
        on conflict (id) do update set parent = ?2, expires = ?5, body = ?6 where notes.expires <= ?7";
    let now = Timestamp::now();
    let rows: Vec<[Param<'_>; 7]> = notes
        .iter()
        .map(|note| {
            [
                scope.id_of(&note.name).into(),
                note.parent.as_ref().map(|name| scope.id_of(name)).into(),
                (&scope.tenant).into(),
                (&scope.actor).into(),
                note.expires.into(),
                note.body.as_str().into(),
                if note.replaces { Timestamp::MAX } else { now }.into(),
            ]
        })
        .collect();
    Ok(session.execute_each(sql, &rows).await?.iter().sum())
}

fn read(row: &mut Row<'_>) -> Result<Note, Fault> {
    Ok(Note { id: row.string()?, expires: row.time()?, body: row.string()? })
}
