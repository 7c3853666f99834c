//! The ledger, summed in groups.

use std::collections::BTreeMap;

use bigdecimal::BigDecimal;
use jiff::civil::Date;
use serde::Serialize;

use crate::db::{Row, params};
use crate::error::{Fault, Result};
use crate::{Store, Tokens, usd};

/// What to group charges by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Group {
    /// The assistant's name.
    Assistant,
    /// The model.
    Model,
    /// The actor's organisation.
    Tenant,
    /// The date in the project's time zone.
    Day,
}

/// Which charges to sum. Each member that is set must match.
#[derive(Clone, Debug, Default)]
pub struct CostFilter {
    /// The first day.
    pub since: Option<Date>,
    /// The last day.
    pub until: Option<Date>,
    /// The assistant's name.
    pub assistant: Option<String>,
    /// The actor's organisation.
    pub tenant: Option<String>,
    /// The run's id.
    pub run: Option<String>,
}

/// The sum of a group's charges, either the live or the scripted ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cost {
    /// The group's value for each thing that was grouped by.
    pub group: Vec<Option<String>>,
    /// Whether these are the scripted charges.
    pub scripted: bool,
    /// How many requests there were.
    pub calls: u64,
    /// What they used, as far as it is known.
    pub tokens: Tokens,
    /// What they cost.
    #[serde(serialize_with = "usd::serialize")]
    pub usd: BigDecimal,
    /// The part of `usd` that is a worst case, for requests under way or of unknown usage.
    #[serde(serialize_with = "usd::serialize")]
    pub estimated_usd: BigDecimal,
    /// How many requests had no price.
    pub unpriced: u64,
}

impl Store {
    /// Sums the charges of each group, in the groups' order, live before scripted.
    pub async fn costs(&self, by: &[Group], filter: &CostFilter) -> Result<Vec<Cost>> {
        let sql = "select assistant, model, tenant, day, scripted, status, usd,
                input_tokens, output_tokens, cache_read_tokens, cache_write_tokens
            from charges where (?1 is null or day >= ?1) and (?2 is null or day <= ?2)
            and (?3 is null or assistant = ?3) and (?4 is null or tenant = ?4) and (?5 is null or run = ?5)";
        let values =
            params![filter.since, filter.until, &filter.assistant, &filter.tenant, &filter.run];
        let sums = Sums { by: by.to_vec(), key: Default::default(), tallies: BTreeMap::new() };
        let tallies = self.database().scan(sql, values, sums, Sums::add).await?.tallies;
        let costs = tallies.into_iter().map(|((group, scripted), tally)| {
            let estimated_usd = tally.estimated.total();
            let usd = tally.settled.total() + &estimated_usd;
            Cost { group, scripted, usd, estimated_usd, ..tally.cost }
        });
        Ok(costs.collect())
    }
}

/// A group's values, and whether its charges are scripted.
type Key = (Vec<Option<String>>, bool);

struct Sums {
    by: Vec<Group>,
    /// The last row's key. It is written over, so that a row needs no allocation.
    key: Key,
    tallies: BTreeMap<Key, Tally>,
}

impl Sums {
    fn add(&mut self, row: &mut Row<'_>) -> Result<(), Fault> {
        let (assistant, model, tenant, day) =
            (row.text()?, row.text()?, row.maybe_text()?, row.text()?);
        self.key.0.resize(self.by.len(), None);
        for (group, kept) in self.by.iter().zip(&mut self.key.0) {
            let value = match group {
                Group::Assistant => Some(&*assistant),
                Group::Model => Some(&*model),
                Group::Tenant => tenant.as_deref(),
                Group::Day => Some(&*day),
            };
            match value {
                Some(value) => value.clone_into(kept.get_or_insert_default()),
                None => *kept = None,
            }
        }
        self.key.1 = row.integer()? != 0;
        match self.tallies.get_mut(&self.key) {
            Some(tally) => tally.add(row),
            None => self.tallies.entry(self.key.clone()).or_default().add(row),
        }
    }
}

/// A cost in the making.
#[derive(Default)]
struct Tally {
    cost: Cost,
    settled: usd::Sum,
    estimated: usd::Sum,
}

impl Tally {
    fn add(&mut self, row: &mut Row<'_>) -> Result<(), Fault> {
        self.cost.calls += 1;
        let sum = if row.text()? == "settled" { &mut self.settled } else { &mut self.estimated };
        match row.maybe_text()? {
            Some(amount) => sum.add(&amount)?,
            None => self.cost.unpriced += 1,
        }
        let Tokens { input, output, cache_read, cache_write } = &mut self.cost.tokens;
        for sum in [input, output, cache_read, cache_write] {
            *sum = sum.saturating_add(row.count()?);
        }
        Ok(())
    }
}
