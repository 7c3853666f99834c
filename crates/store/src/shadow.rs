//! What the entries that were logged in shadow mode would have stopped, by rule.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::db::Row;
use crate::error::{Fault, Result};
use crate::log::select_log;
use crate::{LogFilter, LogStep, Scope, Store};

/// How many requests are named as examples of a rule.
const EXAMPLES: usize = 3;

/// What enforcing would have done to the requests that were only watched.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Shadowed {
    /// How many requests were judged.
    pub requests: u64,
    /// How many had a step that would have been rejected.
    pub rejected: u64,
    /// How many others would have waited for a person.
    pub awaiting: u64,
    /// How many conversations they were in. A request that names none counts as one.
    pub conversations: usize,
    /// How many of those had a request that would have been rejected or have waited.
    pub touched: usize,
    /// The rules that stood in the way, the commonest first.
    pub rules: Vec<Stop>,
}

/// One rule, and the requests that it would have stopped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stop {
    /// `rejected` or `awaiting`.
    pub verdict: String,
    /// The code of the step or of a finding. A write that lacks only a yes has none.
    pub code: Option<String>,
    /// The tools whose calls it stood in the way of.
    pub tools: BTreeSet<String>,
    /// How many requests.
    pub requests: u64,
    /// How many conversations they were in.
    pub conversations: usize,
    /// The time and the id of the latest few, the latest first.
    pub latest: Vec<(Timestamp, String)>,
}

/// As much of an entry as is needed here.
#[derive(Deserialize)]
struct Entry {
    run: String,
    time: Timestamp,
    steps: Vec<LogStep>,
    #[serde(default)]
    shadow: bool,
    #[serde(default)]
    findings: Vec<String>,
}

/// A verdict and a code.
type Rule = (String, Option<String>);

#[derive(Default)]
struct Tally {
    all: Shadowed,
    /// A number for each conversation.
    numbers: HashMap<(Scope, String), usize>,
    touched: HashSet<usize>,
    rules: BTreeMap<Rule, (Stop, HashSet<usize>)>,
}

impl Store {
    /// Sums up the entries of the filter that were made in shadow mode.
    pub async fn shadowed(&self, filter: &LogFilter) -> Result<Shadowed> {
        let sql = select_log!(
            "tenant, actor, assistant, coalesce(conversation, run), entry",
            "and outcome = 'guarded'"
        );
        let (values, tally) = (filter.params(), Tally::default());
        Ok(self.database().scan(sql, &values, tally, Tally::add).await?.finish())
    }
}

impl Entry {
    /// The rules that stood in the way of its steps, each with those steps' tools.
    fn rules(&self) -> BTreeMap<Rule, Vec<&String>> {
        let by_rules = |step: &LogStep| step.codes.iter().any(|code| code == "rule_denied");
        // The findings are the entry's, not a step's. They belong to a denied call if there is one.
        let has_denial = self.steps.iter().any(by_rules);
        let mut rules = BTreeMap::<_, Vec<_>>::new();
        for step in self.steps.iter().filter(|step| step.verdict != "allowed") {
            let mut codes: Vec<_> = step.codes.iter().map(Some).collect();
            let has_findings = if has_denial { by_rules(step) } else { step.verdict == "awaiting" };
            if has_findings && !self.findings.is_empty() {
                codes.retain(|code| code.is_some_and(|code| code != "rule_denied"));
                codes.extend(self.findings.iter().map(Some));
            } else if codes.is_empty() {
                codes.push(None);
            }
            for code in codes {
                rules.entry((step.verdict.clone(), code.cloned())).or_default().push(&step.tool);
            }
        }
        rules
    }
}

impl Tally {
    fn add(&mut self, row: &mut Row<'_>) -> Result<(), Fault> {
        let conversation = (Scope::read(row)?, row.string()?);
        let entry: Entry = serde_json::from_str(&row.text()?)
            .map_err(|_| Fault::unreadable("an entry of the log"))?;
        if !entry.shadow {
            return Ok(());
        }
        let next = self.numbers.len();
        let number = *self.numbers.entry(conversation).or_insert(next);
        let has = |verdict: &str| entry.steps.iter().any(|step| step.verdict == verdict);
        self.all.requests += 1;
        self.all.rejected += u64::from(has("rejected"));
        self.all.awaiting += u64::from(has("awaiting") && !has("rejected"));
        for (rule, tools) in entry.rules() {
            self.touched.insert(number);
            let (stop, conversations) = self.rules.entry(rule).or_default();
            conversations.insert(number);
            stop.requests += 1;
            stop.tools.extend(tools.into_iter().cloned());
            stop.latest.push((entry.time, entry.run.clone()));
            stop.latest.sort_unstable_by(|a, b| b.cmp(a));
            stop.latest.truncate(EXAMPLES);
        }
        Ok(())
    }

    fn finish(self) -> Shadowed {
        let rules = self.rules.into_iter().map(|((verdict, code), (stop, conversations))| Stop {
            verdict,
            code,
            conversations: conversations.len(),
            ..stop
        });
        let mut rules: Vec<_> = rules.collect();
        rules.sort_by_key(|stop| Reverse(stop.requests));
        let (conversations, touched) = (self.numbers.len(), self.touched.len());
        Shadowed { conversations, touched, rules, ..self.all }
    }
}
