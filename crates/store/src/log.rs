//! The run log: one entry for each run, with no prompt, answer, argument or tool result.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Store;
use crate::db::{Param, Plan, Row, params};
use crate::error::{Fault, Result};

/// What the log holds of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogEntry {
    /// The run's id.
    pub run: String,
    /// When it ran.
    pub time: Timestamp,
    /// The name of its conversation.
    pub conversation: Option<String>,
    /// The assistant's name.
    pub assistant: String,
    /// The digest of the contract, its tools and its rules.
    pub contract: String,
    /// The model, as `provider/name`.
    pub model: String,
    /// The actor's id.
    pub actor: Option<String>,
    /// The actor's organisation.
    pub tenant: Option<String>,
    /// A digest of the prompt.
    pub prompt_hash: String,
    /// Each call that ran, in order.
    pub tools: Vec<String>,
    /// Each source read, once.
    pub sources: Vec<String>,
    /// Each proposal of the model, in order.
    pub steps: Vec<LogStep>,
    /// How the run ended.
    pub outcome: String,
    /// Why.
    pub reason: Option<String>,
    /// What the run used.
    pub spent: LogSpent,
    /// Further members, under other names than those above. They are never erased.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

impl LogEntry {
    /// The codes of what the rules found: those that blocked, then the others.
    fn findings(&self) -> impl Iterator<Item = &str> {
        let lists = ["findings", "other_findings"].map(|name| self.more.get(name));
        lists.into_iter().flatten().filter_map(Value::as_array).flatten().filter_map(Value::as_str)
    }
}

/// One proposal of the model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogStep {
    /// The tool that it named.
    pub tool: String,
    /// What the referee made of it.
    pub verdict: String,
    /// Why it was rejected.
    pub codes: Vec<String>,
}

impl LogStep {
    /// A proposal to call `tool`, and what came of it.
    pub fn new(tool: String, verdict: String, codes: Vec<String>) -> Self {
        Self { tool, verdict, codes }
    }
}

/// What a run used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogSpent {
    /// Steps, allowed or rejected.
    pub attempts: u32,
    /// Calls that ran.
    pub tool_calls: u32,
    /// Reads that ran.
    pub reads: u32,
    /// Tokens sent to the model.
    pub input_tokens: u64,
    /// Tokens that the model wrote.
    pub output_tokens: u64,
    /// The exact cost as a plain decimal, if it is known.
    pub cost_usd: Option<String>,
    /// Milliseconds, pauses excluded.
    pub ms: u64,
}

/// Which entries to read. Each member that is set must match.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LogFilter {
    /// The assistant's name.
    pub assistant: Option<String>,
    /// The actor's organisation.
    pub tenant: Option<String>,
    /// The actor's id.
    pub actor: Option<String>,
    /// The conversation's name.
    pub conversation: Option<String>,
    /// The model.
    pub model: Option<String>,
    /// The outcome.
    pub outcome: Option<String>,
    /// The reason.
    pub reason: Option<String>,
    /// A code that some step was rejected with, or the code of a finding.
    pub code: Option<String>,
    /// The earliest time.
    pub since: Option<Timestamp>,
    /// The first time that is too late.
    pub until: Option<Timestamp>,
}

/// A query of the log under a [`LogFilter`], which gives the parameters up to `?10`.
macro_rules! select_log {
    ($columns:literal, $rest:literal) => {
        concat!(
            "select ",
            $columns,
            " from log where (coalesce(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) is null
                or (?1 is null or assistant = ?1) and (?2 is null or tenant = ?2)
                and (?3 is null or actor = ?3) and (?4 is null or conversation = ?4)
                and (?5 is null or model = ?5) and (?6 is null or outcome = ?6)
                and (?7 is null or reason = ?7) and (?8 is null or replace(facts, ?8, '') <> facts))
            and (?9 is null or time >= ?9) and (?10 is null or time < ?10) ",
            $rest
        )
    };
}
pub(crate) use select_log;

impl LogFilter {
    pub(crate) fn params(&self) -> Vec<Param<'_>> {
        let Self {
            assistant,
            tenant,
            actor,
            conversation,
            model,
            outcome,
            reason,
            code,
            since,
            until,
        } = self;
        let texts =
            [assistant, tenant, actor, conversation, model, outcome, reason].map(Param::from);
        let others = [code.as_deref().map(spaced).into(), (*since).into(), (*until).into()];
        texts.into_iter().chain(others).collect()
    }
}

/// The column `facts` has a space on each side of each code, so that only whole ones match.
fn spaced(code: &str) -> String {
    format!(" {code} ")
}

/// The order in which runs were first logged, or its reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// As they were logged.
    OldestFirst,
    /// The reverse.
    NewestFirst,
}

/// Some entries of the log.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LogPage {
    /// The entries.
    pub entries: Vec<LogEntry>,
    /// Where the next page starts, if there is one.
    pub next: Option<i64>,
}

const MAX_PAGE: usize = 10_000;

impl Store {
    /// A run's entry.
    pub async fn log_entry(&self, run: &str) -> Result<Option<LogEntry>> {
        let mut session = self.database().session().await?;
        session.first("select entry from log where run = ?1", params![run], read_entry).await
    }

    /// A page of 1 to 10,000 entries. `after` is the last page's `next`.
    pub async fn log(
        &self,
        filter: &LogFilter,
        order: Order,
        after: Option<i64>,
        limit: usize,
    ) -> Result<LogPage> {
        let (sql, start) = match order {
            Order::OldestFirst => (
                select_log!("position, entry", "and position > ?11 order by position limit ?12"),
                0,
            ),
            Order::NewestFirst => (
                select_log!(
                    "position, entry",
                    "and position < ?11 order by position desc limit ?12"
                ),
                i64::MAX,
            ),
        };
        let limit = limit.clamp(1, MAX_PAGE);
        let mut values = filter.params();
        values.extend([after.unwrap_or(start).into(), (limit + 1).into()]);
        let keep = |found: &mut Vec<(i64, LogEntry)>, row: &mut Row<'_>| {
            found.push((row.integer()?, read_entry(row)?));
            Ok(())
        };
        let mut found = self.database().scan(sql, &values, Vec::new(), keep).await?;
        let has_more = found.len() > limit;
        found.truncate(limit);
        let next = found.last().filter(|_| has_more).map(|(position, _)| *position);
        Ok(LogPage { entries: found.into_iter().map(|(_, entry)| entry).collect(), next })
    }
}

fn read_entry(row: &mut Row<'_>) -> Result<LogEntry, Fault> {
    serde_json::from_str(&row.text()?).map_err(|_| Fault::unreadable("an entry of the log"))
}

/// Logs a run, in place of any earlier entry.
pub(crate) fn add(plan: &mut Plan, entry: &LogEntry, location: &str) -> Result<()> {
    let json = serde_json::to_string(entry)
        .map_err(|error| Fault::Other(error.to_string()).at(location))?;
    let codes = entry.steps.iter().flat_map(|step| &step.codes).map(|code| spaced(code));
    let cost = entry.spent.cost_usd.as_deref().unwrap_or_default();
    let mut facts = format!("{},{cost},{},", entry.spent.ms, entry.outcome);
    facts.extend(codes);
    // A filter finds these as it does the codes, and statistics stop at the semicolon.
    facts.extend(entry.findings().map(|code| format!(";{}", spaced(code))));
    let sql = "insert into log
        (time, facts, outcome, run, assistant, tenant, actor, conversation, model, reason, entry)
        values (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
        on conflict (run) do update
        set time = ?1, facts = ?2, outcome = ?3, model = ?9, reason = ?10, entry = ?11";
    let LogEntry {
        time, outcome, run, assistant, tenant, actor, conversation, model, reason, ..
    } = entry;
    plan.add(
        sql,
        params![
            *time,
            facts,
            outcome,
            run,
            assistant,
            tenant,
            actor,
            conversation,
            model,
            reason,
            json
        ],
    );
    Ok(())
}
