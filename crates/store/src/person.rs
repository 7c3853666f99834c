//! Erasing all that the store holds about one person.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::db::{Dialect, Param, Row, Session, params};
use crate::error::{Error, Fault, Result};
use crate::lease::Ticket;
use crate::{Scope, Store};

/// The tables whose rows each belong to an `actor` and a `tenant`, and go with them.
const OWNED: [&str; 4] = ["log", "runs", "journal", "notes"];

/// A row is the person's, under the parameters of [`Person::params`].
const THEIRS: &str = "actor = ?1 and (?2 = 1 or tenant is not distinct from ?3)";
const IN_TENANT: &str = "(?2 = 1 or tenant is not distinct from ?3)";

/// The JSON in which the runs of others say who answered their pauses: table, key and column.
const MENTIONING: [[&str; 3]; 3] =
    [["log", "run", "entry"], ["runs", "id", "state"], ["runs", "id", "result"]];

/// What stands there in place of the person's id.
const ERASED: &str = "(erased)";

/// Which tenants' actor is meant, since one id may be another person's in each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tenants {
    /// The only one that has such an actor. It is an error if there are several.
    Sole,
    /// This one. An empty name stands for no tenant.
    Named(String),
    /// Every one.
    All,
}

/// How much was erased.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Erased {
    /// The person's runs.
    pub runs: usize,
    /// Their conversations that were still kept.
    pub conversations: u64,
    /// Their writes in the journal.
    pub writes: usize,
    /// Other people's runs, whose pauses they had answered or whose writes they had resolved.
    pub mentions: usize,
}

struct Person<'a> {
    actor: &'a str,
    tenants: &'a Tenants,
}

/// A text of another person's run, as it is without this person.
struct Mention {
    place: [&'static str; 3],
    run: String,
    tenant: Option<String>,
    json: String,
}

impl Store {
    /// Erases a person's runs, conversations, keys and writes, and takes their name off the rest.
    /// It does all of that or nothing. Sums of cost and quotas stay.
    pub async fn erase_person(&self, actor: &str, tenants: &Tenants) -> Result<Erased> {
        let person = Person { actor, tenants };
        let mut session = self.database().durable_transaction().await?;
        if let Dialect::Postgres = session.dialect() {
            // No worker may take up a run between the check that it is idle and its erasure.
            session.script("lock table leases in exclusive mode").await?;
        }
        let mentions = person.mentions(&mut session).await?;
        if *tenants == Tenants::Sole {
            person.check_one_tenant(&mut session, &mentions).await?;
        }
        let own = person.leases(&mut session).await?;
        self.free_idle(&mut session, &person, own.clone(), &mentions).await?;
        let sql = format!(
            "select distinct run from journal where status in ('sent', 'unknown') and {THEIRS}"
        );
        let unknown = person.texts(&mut session, &sql).await?;
        if !unknown.is_empty() {
            return Err(Error::UnknownWrites(unknown));
        }
        let erased = person.erase(&mut session, &own, &mentions).await?;
        session.commit().await?;
        // Even if nothing was found, so that a second try finishes what a first could not.
        self.database().purge().await?;
        Ok(erased)
    }

    /// Fails if a worker is at a run that is to be changed. One that only seems gone loses its lease.
    async fn free_idle(
        &self,
        session: &mut Session<'_>,
        person: &Person<'_>,
        mut names: BTreeSet<String>,
        mentions: &[Mention],
    ) -> Result<()> {
        for Mention { run, .. } in mentions {
            names.extend(
                session.first("select lease from runs where id = ?1", params![run], text).await?,
            );
        }
        let read = |row: &mut Row<'_>| Ok((row.string()?, Ticket::read(row)?));
        let mut leases =
            session.all("select name, holder, token from leases", params![], read).await?;
        leases.retain(|(name, _)| names.contains(name));
        for (name, ticket) in leases {
            if self.is_held(session, ticket).await? {
                return Err(Error::PersonBusy);
            }
            session.execute("delete from leases where name = ?1", params![&name]).await?;
        }
        // A run that has saved nothing yet shows only in its request to the model.
        let sql = format!(
            "select run from charges where status <> 'summed' and status like 'reserved %' and deadline > ?4 and {THEIRS}"
        );
        let asking = session.first(&sql, &person.params_with(Timestamp::now()), text).await?;
        asking.map_or(Ok(()), |_| Err(Error::PersonBusy))
    }
}

impl Person<'_> {
    fn params(&self) -> Vec<Param<'_>> {
        let tenant = match self.tenants {
            Tenants::Named(name) => Some(name.as_str()),
            Tenants::Sole | Tenants::All => None,
        };
        vec![
            self.actor.into(),
            tenant.is_none().into(),
            tenant.filter(|name| !name.is_empty()).into(),
        ]
    }

    fn params_with<'a>(&'a self, fourth: impl Into<Param<'a>>) -> Vec<Param<'a>> {
        self.params().into_iter().chain([fourth.into()]).collect()
    }

    async fn texts(&self, session: &mut Session<'_>, sql: &str) -> Result<Vec<String>> {
        session.all(sql, &self.params(), text).await
    }

    async fn check_one_tenant(
        &self,
        session: &mut Session<'_>,
        mentions: &[Mention],
    ) -> Result<()> {
        let mut tenants: BTreeSet<_> =
            mentions.iter().map(|it| it.tenant.clone().unwrap_or_default()).collect();
        for table in OWNED.into_iter().chain(["charges"]) {
            let sql = format!("select distinct coalesce(tenant, '') from {table} where {THEIRS}");
            tenants.extend(self.texts(session, &sql).await?);
        }
        if tenants.len() > 1 {
            Err(Error::SeveralTenants(tenants.into_iter().collect()))
        } else {
            Ok(())
        }
    }

    /// The names of their runs' leases, among which are the ids of their conversations.
    async fn leases(&self, session: &mut Session<'_>) -> Result<BTreeSet<String>> {
        let sql = format!(
            "select distinct tenant, actor, assistant, conversation from log where conversation is not null and {THEIRS}"
        );
        let logged = session
            .all(&sql, &self.params(), |row| Ok(Scope::read(row)?.id_of(&row.text()?)))
            .await?;
        let saved = self.texts(session, &format!("select lease from runs where {THEIRS}")).await?;
        Ok(logged.into_iter().chain(saved).collect())
    }

    async fn mentions(&self, session: &mut Session<'_>) -> Result<Vec<Mention>> {
        let values = self.params_with(format!("by\":{}", json!(self.actor)));
        let mut mentions = Vec::new();
        for place @ [table, key, column] in MENTIONING {
            let sql = format!(
                "select {key}, tenant, {column} from {table}
                where actor is distinct from ?1 and {IN_TENANT} and replace({column}, ?4, '') <> {column}"
            );
            let read = |row: &mut Row<'_>| {
                let (run, tenant, json) = (row.string()?, row.maybe_string()?, row.text()?);
                Ok((
                    run,
                    tenant,
                    serde_json::from_str(&json).map_err(|_| Fault::unreadable("a run"))?,
                ))
            };
            for (run, tenant, mut json) in session.all(&sql, &values, read).await? {
                if strike(&mut json, self.actor) {
                    mentions.push(Mention { place, run, tenant, json: json.to_string() });
                }
            }
        }
        Ok(mentions)
    }

    async fn erase(
        &self,
        session: &mut Session<'_>,
        leases: &BTreeSet<String>,
        mentions: &[Mention],
    ) -> Result<Erased> {
        let runs =
            format!("select run from log where {THEIRS} union select id from runs where {THEIRS}");
        let runs = self.texts(session, &runs).await?;
        let writes =
            self.texts(session, &format!("select run from journal where {THEIRS}")).await?;
        let each_run: Vec<[Param<'_>; 1]> = runs.iter().map(|run| [run.into()]).collect();
        session.execute_each("delete from confirmations where run = ?1", &each_run).await?;
        session.execute_each("delete from request_keys where run = ?1", &each_run).await?;
        let each_id: Vec<[Param<'_>; 1]> = leases.iter().map(|id| [id.into()]).collect();
        session
            .execute_each("delete from conversation_items where conversation = ?1", &each_id)
            .await?;
        let conversations =
            session.execute_each("delete from conversations where id = ?1", &each_id).await?;
        for table in OWNED {
            session.execute(&format!("delete from {table} where {THEIRS}"), &self.params()).await?;
        }
        session
            .execute(&format!("update charges set actor = null where {THEIRS}"), &self.params())
            .await?;

        let sql = format!(
            "update journal set resolved_by = '{ERASED}', note = null where resolved_by = ?1 and {IN_TENANT} returning run"
        );
        let mut mentioning: BTreeSet<_> = self.texts(session, &sql).await?.into_iter().collect();
        for Mention { place: [table, key, column], run, json, .. } in mentions {
            session
                .execute(
                    &format!("update {table} set {column} = ?2 where {key} = ?1"),
                    params![run, json],
                )
                .await?;
            mentioning.insert(run.clone());
        }
        Ok(Erased {
            runs: runs.len(),
            conversations: conversations.into_iter().sum(),
            writes: writes.len(),
            mentions: mentioning.len(),
        })
    }
}

fn text(row: &mut Row<'_>) -> Result<String, Fault> {
    row.string()
}

/// Takes an id out of each `approved_by`, and out of each answer together with its justifications.
/// Says whether there was any.
fn strike(value: &mut Value, id: &str) -> bool {
    let mut is_found = false;
    if value["approved_by"] == id {
        (value["approved_by"], is_found) = (ERASED.into(), true);
    }
    if value["by"] == id
        && let Some(Value::Array(resolutions)) = value.get_mut("resolutions")
    {
        for resolution in resolutions.iter_mut().filter_map(Value::as_object_mut) {
            resolution.shift_remove("justification");
        }
        (value["by"], is_found) = (ERASED.into(), true);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| is_found |= strike(item, id)),
        Value::Object(members) => {
            members.values_mut().for_each(|item| is_found |= strike(item, id))
        }
        _ => {}
    }
    is_found
}
