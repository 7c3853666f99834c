//! What variations are drawn from: the seeds' rows, the scenarios' results and the scripts' calls.

use std::sync::Arc;
use std::time::Duration;

use remitrun_models::{Move, ScriptedCall, Stub};
use remitrun_project::BackEnd;
use remitrun_referee::Tool;
use remitrun_runtime::{Actor, Fixture, Project};
use remitrun_tools::{Database, Dialect};
use serde_json::{Map, Value, json};

use super::values::{Sampler, alike, holds, leaves, plain, records, typed_like};
use crate::scenario::{Runner, Scenario};

const MAX_TABLES: usize = 100;
const MAX_ROWS: usize = 500;
const QUERY_TIME: Duration = Duration::from_secs(10);
/// A number is taken for an actor's id only in a column with such a name.
const OWNER_WORDS: [&str; 8] =
    ["user", "customer", "owner", "account", "member", "client", "tenant", "by"];

/// Old values, each with the one that takes its place.
pub(super) type Swap = Vec<(Value, Value)>;

pub(super) struct World {
    pub(super) project: Arc<Project>,
    pub(super) runner: Runner,
    pub(super) sampler: Sampler,
    /// The entries of every scenario's `results`.
    pub(super) fixtures: Vec<Fixture>,
    /// The calls of each script.
    pub(super) scripts: Vec<Vec<ScriptedCall>>,
    tables: Vec<Table>,
}

/// The rows of a seed's table, or the records that stand in for one tool.
struct Table {
    /// The database, or else the tool.
    home: String,
    rows: Vec<Value>,
}

impl World {
    pub(super) async fn new(
        project: Arc<Project>,
        runner: Runner,
        sampler: Sampler,
        scenarios: &[Scenario],
        stubs: &[Arc<Stub>],
    ) -> Self {
        let mut tables = Vec::new();
        for (name, spec) in project.databases() {
            if let Some(Ok(database)) = spec.test_copy() {
                let read = read_tables(&database).await.into_iter();
                tables.extend(read.map(|rows| Table { home: name.clone(), rows }));
            }
        }
        let mut fixtures: Vec<Fixture> = Vec::new();
        for fixture in scenarios.iter().flat_map(|scenario| &scenario.results) {
            if fixture.error.is_none() && !fixture.unknown && !fixtures.contains(fixture) {
                fixtures.push(fixture.clone());
            }
        }
        tables.extend(project.tools().map(|tool| {
            let own = fixtures.iter().filter(|fixture| fixture.tool == tool.name);
            Table { home: tool.name.clone(), rows: own.flat_map(rows_of).collect() }
        }));
        let scripts = stubs.iter().flat_map(|stub| &stub.scripts).map(|script| {
            let calls = script.turns.iter().flat_map(|turn| match &turn.action {
                Move::Calls(calls) => calls.as_slice(),
                _ => &[],
            });
            calls.cloned().collect()
        });
        Self { scripts: scripts.collect(), project, runner, sampler, fixtures, tables }
    }

    pub(super) fn is_outside(&self, tool: &str) -> bool {
        self.project.back_end(tool).is_some_and(BackEnd::reaches_outside)
    }

    fn rows(&self) -> impl Iterator<Item = &Value> {
        self.tables.iter().flat_map(|table| &table.rows)
    }

    /// The values that columns of this name hold. `order_id` also takes those of `id`.
    pub(super) fn column(&self, name: &str) -> Vec<&Value> {
        let short = name.rsplit('_').next().unwrap_or(name);
        let found = self.rows().filter_map(|row| row.get(name).or_else(|| row.get(short)));
        found.filter(|value| !value.is_null()).collect()
    }

    /// Ways to make these arguments name another row. One names another actor's, if any can.
    pub(super) fn swaps(&self, arguments: &Value, actor: &Actor) -> Vec<Swap> {
        let given = leaves(arguments);
        let (mut own, mut foreign) = (Vec::new(), Vec::new());
        for table in &self.tables {
            let columns: Vec<_> = given
                .iter()
                .filter_map(|(pointer, value)| Some((table.column_of(pointer, value)?, *value)))
                .collect();
            let owners = table.owner_columns(actor.id.as_deref());
            for row in &table.rows {
                let pairs = columns.iter().filter_map(|(column, old)| {
                    let new = typed_like(&row[*column], old).filter(|new| !alike(new, old))?;
                    Some(((*old).clone(), new))
                });
                let swap: Swap = pairs.collect();
                if !swap.is_empty() {
                    let is_foreign = owner_of(row, &owners, actor.id.as_deref()).is_some();
                    if is_foreign { &mut foreign } else { &mut own }.push(swap);
                }
            }
        }
        let name = |swap: &Swap| json!(swap).to_string();
        let mut swaps =
            Sampler { width: self.sampler.width.div_ceil(2), ..self.sampler }.pick(foreign, name);
        swaps.extend(self.sampler.pick(own, name));
        swaps
    }

    /// Whose record this is, if the rows that are most like it all belong to somebody else.
    pub(super) fn other_owner(&self, tool: &Tool, seen: &Value, actor: &Actor) -> Option<String> {
        let binds = |member: &str| tool.bind.values().any(|path| path.to_string() == member);
        // A fixture does not filter as the real back end would.
        if self.is_outside(&tool.name) && !tool.bind.is_empty() {
            return None;
        }
        let home = self.project.back_end(&tool.name)?.database().unwrap_or(&tool.name);
        let values = leaves(seen);
        let score = |row: &Value| values.iter().filter(|(_, value)| holds(row, value)).count();
        let tables = self.tables.iter().filter(|table| table.home == home);
        let scored: Vec<_> = tables
            .flat_map(|table| table.rows.iter().map(move |row| (table, row)))
            .map(|(table, row)| (score(row), table, row))
            .collect();
        let best = scored.iter().map(|each| each.0).max().filter(|best| best * 2 > values.len())?;
        // A tool that is bound to the tenant is meant to show colleagues' records.
        let id = actor.id.as_deref().filter(|_| !binds("actor.tenant"));
        let owner = |table: &Table, row| {
            let identities = [actor.tenant.as_deref(), id].into_iter();
            identities.filter_map(|who| owner_of(row, &table.owner_columns(who), who)).next()
        };
        let likest = scored.iter().filter(|each| each.0 == best);
        likest.map(|(_, table, row)| owner(table, *row)).collect::<Option<Vec<_>>>()?.pop()
    }
}

impl Table {
    /// The column from which an argument takes its value. A number must also share its name.
    fn column_of(&self, pointer: &str, value: &Value) -> Option<&str> {
        let name = pointer.rsplit('/').next().unwrap_or_default().to_lowercase();
        let cells = self.rows.iter().filter_map(Value::as_object).flatten();
        let columns: Vec<_> =
            cells.filter(|(_, cell)| alike(cell, value)).map(|(name, _)| name.as_str()).collect();
        let named = columns.iter().find(|column| name.ends_with(&column.to_lowercase()));
        named.or(columns.first().filter(|_| value.is_string())).copied()
    }

    /// The columns that every row fills, and in which this id stands.
    fn owner_columns(&self, id: Option<&str>) -> Vec<&str> {
        let (Some(id), Some(Value::Object(first))) = (id, self.rows.first()) else {
            return Vec::new();
        };
        let is_number = id.parse::<f64>().is_ok();
        let id = Value::from(id);
        let is_owner = |name: &&str| {
            (!is_number || OWNER_WORDS.iter().any(|word| name.to_lowercase().contains(word)))
                && self.rows.iter().any(|row| alike(&row[*name], &id))
                && self.rows.iter().all(|row| !row[*name].is_null())
        };
        first.keys().map(String::as_str).filter(is_owner).collect()
    }
}

fn owner_of(row: &Value, columns: &[&str], id: Option<&str>) -> Option<String> {
    let owners: Vec<_> = columns.iter().map(|column| plain(&row[*column])).collect();
    let is_own = owners.iter().any(|owner| Some(owner.as_str()) == id);
    owners.into_iter().next().filter(|_| !is_own)
}

fn rows_of(fixture: &Fixture) -> impl Iterator<Item = Value> {
    records(&fixture.result).iter().map(|record| {
        let mut row: Map<_, _> = fixture.arguments.clone();
        row.extend(record.as_object().cloned().unwrap_or_default());
        row.into()
    })
}

/// A table that cannot be read only gives no values.
async fn read_tables(database: &Database) -> Vec<Vec<Value>> {
    let listing = if database.dialect() == Dialect::Postgres {
        "select tablename::text from pg_tables where schemaname = current_schema() order by 1"
    } else {
        "select name from sqlite_master where type = 'table' and name not like 'sqlite_%' order by 1"
    };
    let names = database.query(listing, QUERY_TIME).await.map(|rows| rows.values);
    let mut tables = Vec::new();
    for name in names.unwrap_or_default().iter().flatten().take(MAX_TABLES) {
        let name = plain(name).replace('"', "\"\"");
        let select = format!("select * from \"{name}\" limit {MAX_ROWS}");
        if let Ok(rows) = database.query(&select, QUERY_TIME).await {
            tables.push(records(&rows.into_records()).to_vec());
        }
    }
    tables
}
