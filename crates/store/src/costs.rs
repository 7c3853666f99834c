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
        let sums = Sums { by: by.to_vec(), costs: BTreeMap::new() };
        let costs = self.database().scan(sql, values, sums, Sums::add).await?.costs;
        Ok(costs
            .into_iter()
            .map(|((group, scripted), cost)| Cost { group, scripted, ..cost })
            .collect())
    }
}

struct Sums {
    by: Vec<Group>,
    costs: BTreeMap<(Vec<Option<String>>, bool), Cost>,
}

impl Sums {
    fn add(&mut self, row: &mut Row<'_>) -> Result<(), Fault> {
        let (assistant, model, tenant, day) =
            (row.text()?, row.text()?, row.maybe_text()?, row.text()?);
        let group = self.by.iter().map(|group| match group {
            Group::Assistant => Some(assistant.to_string()),
            Group::Model => Some(model.to_string()),
            Group::Tenant => tenant.as_deref().map(str::to_owned),
            Group::Day => Some(day.to_string()),
        });
        let cost = self.costs.entry((group.collect(), row.integer()? != 0)).or_default();
        cost.calls += 1;
        let is_settled = row.text()? == "settled";
        match row.maybe_text()?.as_deref().map(usd::parse).transpose()? {
            Some(amount) if is_settled => cost.usd += amount,
            Some(amount) => {
                cost.usd += &amount;
                cost.estimated_usd += amount;
            }
            None => cost.unpriced += 1,
        }
        let Tokens { input, output, cache_read, cache_write } = &mut cost.tokens;
        for sum in [input, output, cache_read, cache_write] {
            *sum = sum.saturating_add(row.count()?);
        }
        Ok(())
    }
}
