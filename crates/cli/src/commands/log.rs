//! `remit log`.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use jiff::Timestamp;
use remitrun_project::files::to_yaml;
use remitrun_runtime::{Project, Records};
use remitrun_store::{LogEntry, LogFilter, Order, Scope, Store};

use crate::error::{Error, Result, Status};
use crate::options::{self, Global};
use crate::output::{self, Table, bad, bold, clip, count, dim, line};
use crate::show;

/// Show the run log, oldest first. It holds no message, answer, argument or result
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show this run alone, in full
    run: Option<String>,
    /// Show the contract, tools and rules that this run had, as the store keeps them
    #[arg(long, requires = "run")]
    contract: bool,
    /// Write the conversations that are still retained, words and all, as lines for `remit audit`
    #[arg(long, conflicts_with = "run")]
    transcripts: bool,
    /// Only the latest runs [default: 50, or all under --json]
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<NonZeroUsize>,
    /// Only this assistant's runs
    #[arg(long, value_name = "NAME")]
    assistant: Option<String>,
    /// Only this actor's runs
    #[arg(long, value_name = "ID")]
    actor: Option<String>,
    /// Only this tenant's runs
    #[arg(long, value_name = "ID")]
    tenant: Option<String>,
    /// Only this conversation's runs
    #[arg(long, value_name = "NAME")]
    conversation: Option<String>,
    /// Only runs that ended so, such as handed-off
    #[arg(long, value_parser = outcome)]
    outcome: Option<String>,
    /// Only runs with a step rejected for this code, such as unsupported
    #[arg(long)]
    code: Option<String>,
    /// Only runs from this time on
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    since: Option<Timestamp>,
    /// Only runs before this time
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    until: Option<Timestamp>,
}

/// How many entries are read from the store at a time.
const PAGE: usize = 500;
/// How many entries a table shows, unless asked.
const SHOWN: usize = 50;

fn outcome(word: &str) -> serde_json::Result<String> {
    if word == remitrun_runtime::GUARDED {
        return Ok(word.to_owned());
    }
    serde_json::from_value::<remitrun_runtime::Outcome>(word.into()).map(|_| word.to_owned())
}

pub(crate) async fn run(args: Args, global: &Global) -> Result {
    let project = global.load()?;
    let records = Records::open(project.clone()).await?;
    let store = records.store().clone();
    let Args {
        run,
        contract,
        transcripts,
        last,
        assistant,
        actor,
        tenant,
        conversation,
        outcome,
        code,
        since,
        until,
    } = args;
    let mut filter = LogFilter::default();
    filter.assistant = assistant;
    filter.actor = actor;
    filter.tenant = tenant;
    filter.conversation = conversation;
    filter.outcome = outcome;
    filter.code = code;
    filter.since = since;
    filter.until = until;
    if let Some(run) = run {
        let missing = || {
            Error::usage(format!("the log has no run `{run}`")).help("`remit log` lists the latest")
        };
        let entry = store.log_entry(&run).await?.ok_or_else(missing)?;
        if contract {
            show_contract(&store, &entry.contract, global).await?;
        } else if global.json {
            output::json_line(&entry)?;
        } else {
            out!("{}", details(&entry))?;
        }
    } else if transcripts {
        write_transcripts(&records, &filter, last).await?;
    } else if global.json && last.is_none() {
        write_all(&store, &filter).await?;
    } else {
        let (entries, more) = latest(&store, &filter, last.map_or(SHOWN, usize::from)).await?;
        if global.json {
            entries.iter().try_for_each(output::json_line)?;
        } else if entries.is_empty() {
            out!("No runs.")?;
        } else {
            out!("{}", table(&project, &entries))?;
            if more && last.is_none() {
                note!("{}", dim("there are earlier runs; --last N shows more"));
            }
        }
    }
    Ok(Status::OK)
}

async fn show_contract(store: &Store, digest: &str, global: &Global) -> Result<()> {
    let missing =
        || Error::failed(format!("the contract `{digest}` has not run live, so it is not kept"));
    let kept = store.contract(digest).await?.ok_or_else(missing)?;
    let content: serde_json::Value = serde_json::from_str(&kept.content).map_err(Error::failed)?;
    if global.json {
        output::json_line(&content)?;
    } else {
        out!("{}", output::text(to_yaml(&content).trim_end()))?;
    }
    Ok(())
}

async fn write_all(store: &Store, filter: &LogFilter) -> Result<()> {
    let mut after = None;
    loop {
        let page = store.log(filter, Order::OldestFirst, after, PAGE).await?;
        page.entries.iter().try_for_each(output::json_line)?;
        after = page.next;
        if after.is_none() {
            return Ok(());
        }
    }
}

/// Writes each conversation that has a run under the filter, once.
async fn write_transcripts(
    records: &Records,
    filter: &LogFilter,
    last: Option<NonZeroUsize>,
) -> Result<()> {
    let (store, mut after) = (records.store(), None);
    let (mut written, mut unkept) = (HashSet::new(), 0_usize);
    loop {
        let entries = match last {
            Some(last) => latest(store, filter, last.into()).await?.0,
            None => {
                let page = store.log(filter, Order::OldestFirst, after, PAGE).await?;
                after = page.next;
                page.entries
            }
        };
        for LogEntry { tenant, actor, assistant, conversation, .. } in entries {
            let key = (Scope { tenant, actor, assistant }, conversation);
            let transcript = match &key {
                _ if written.contains(&key) => continue,
                (scope, Some(name)) => records.transcript(scope, name).await?,
                (_, None) => None,
            };
            match transcript {
                Some(transcript) => {
                    output::json_line(&transcript)?;
                    written.insert(key);
                }
                None => unkept += 1,
            }
        }
        if after.is_none() {
            break;
        }
    }
    if unkept > 0 {
        note!(
            "{} left out: only a named conversation is kept, for its `retention`",
            count(unkept, "run")
        );
    }
    Ok(())
}

/// The latest entries, oldest first, and whether there are more.
async fn latest(store: &Store, filter: &LogFilter, wanted: usize) -> Result<(Vec<LogEntry>, bool)> {
    let (mut entries, mut after) = (Vec::new(), None);
    loop {
        let page =
            store.log(filter, Order::NewestFirst, after, PAGE.min(wanted - entries.len())).await?;
        entries.extend(page.entries);
        after = page.next;
        if after.is_none() || entries.len() >= wanted {
            entries.reverse();
            return Ok((entries, after.is_some()));
        }
    }
}

fn table(project: &Project, entries: &[LogEntry]) -> Table {
    let mut table =
        Table::new(["time", "run", "assistant", "actor", "outcome", "steps", "rejected", "cost"])
            .right([5, 6]);
    for entry in entries {
        let rejected = entry.steps.iter().filter(|step| step.verdict == "rejected").count();
        table.row([
            entry.time.to_zoned_datetime(project.timezone().clone()).strftime("%F %T").to_string(),
            dim(line(&entry.run)),
            clip(&entry.assistant, 40),
            clip(entry.actor.as_deref().unwrap_or("-"), 40),
            show::outcome_with(&entry.outcome, &entry.reason),
            entry.steps.len().to_string(),
            rejected.to_string(),
            cost(entry),
        ]);
    }
    table
}

fn cost(entry: &LogEntry) -> String {
    show::usd(entry.spent.cost_usd.as_ref(), entry.more.get("stub").and_then(|stub| stub.as_str()))
}

fn details(entry: &LogEntry) -> Table {
    let spent = &entry.spent;
    let mut table = Table::default();
    let mut row = |name: &str, value: String| table.row([bold(name), value]);
    row("Outcome", show::outcome_with(&entry.outcome, &entry.reason));
    let plain = [
        ("Run", Some(entry.run.clone())),
        ("Time", Some(format!("{:.3}", entry.time))),
        ("Assistant", Some(entry.assistant.clone())),
        ("Contract", Some(entry.contract.clone())),
        ("Model", Some(entry.model.clone())),
        ("Actor", entry.actor.clone()),
        ("Tenant", entry.tenant.clone()),
        ("Conversation", entry.conversation.clone()),
        ("Approved by", entry.more.get("approved_by").and_then(|by| Some(by.as_str()?.to_owned()))),
        ("Sources", Some(entry.sources.join(", "))),
    ];
    for (name, value) in plain {
        value
            .iter()
            .filter(|value| !value.is_empty())
            .for_each(|value| row(name, line(value).into()));
    }
    for (step, number) in entry.steps.iter().zip(1..) {
        let verdict = if step.codes.is_empty() {
            dim(line(&step.verdict))
        } else {
            bad(line(&step.codes.join(", ")))
        };
        row(
            if number == 1 { "Steps" } else { "" },
            format!("{} {} {verdict}", dim(number), line(&step.tool)),
        );
    }
    let calls = count(spent.tool_calls, "tool call");
    row(
        "Cost",
        format!(
            "{} · {calls} · {} tokens in, {} out · {} ms",
            cost(entry),
            spent.input_tokens,
            spent.output_tokens,
            spent.ms
        ),
    );
    table
}
