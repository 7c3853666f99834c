//! The ledger, summed in groups.

use std::collections::BTreeMap;

use jiff::civil::Date;
use remitrun_base::Usd;
use serde::Serialize;
use serde_json::json;

use crate::db::{Row, Session, params};
use crate::error::{Fault, Result};
use crate::{Charge, Store, Tokens};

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
    /// The actor's id. To group by it, each charge is read, and not only each day's sums.
    Actor,
    /// The date in the project's time zone.
    Day,
}

/// Which charges to sum. Each member that is set must match.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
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
    pub usd: Usd,
    /// The part of `usd` that is a worst case, for requests under way or of unknown usage.
    pub estimated_usd: Usd,
    /// How many requests had no price.
    pub unpriced: u64,
}

/// A query of the rows that a [`CostFilter`] admits, in the columns that [`Sums::add`] reads.
macro_rules! select_costs {
    ($columns:literal, $table:literal, $condition:literal) => {
        concat!(
            "select assistant, model, tenant, day, ",
            $columns,
            ", input_tokens, output_tokens, cache_read_tokens, cache_write_tokens from ",
            $table,
            " where (?1 is null or day >= ?1) and (?2 is null or day <= ?2)
            and (?3 is null or assistant = ?3) and (?4 is null or tenant = ?4) and ",
            $condition
        )
    };
    ($table:literal where $condition:literal) => {
        select_costs!(
            "actor, scripted, status, usd, cast(1 as bigint), cast(case when usd is null then 1 else 0 end as bigint)",
            $table,
            $condition
        )
    };
}

impl Store {
    /// Sums the charges of each group, in the groups' order, live before scripted.
    pub async fn costs(&self, by: &[Group], filter: &CostFilter) -> Result<Vec<Cost>> {
        let sql = match filter.run {
            Some(_) => select_costs!("charges" where "run = ?5"),
            None if by.contains(&Group::Actor) => select_costs!("charges" where "?5 is null"),
            None => concat!(
                select_costs!(
                    "cast(null as text), scripted, 'summed', usd, calls, unpriced",
                    "charge_sums",
                    "?5 is null"
                ),
                " union all ",
                select_costs!("charges" where "status <> 'summed'")
            ),
        };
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
        let (assistant, model, tenant, day, actor) =
            (row.text()?, row.text()?, row.maybe_text()?, row.text()?, row.maybe_text()?);
        let group = self.by.iter().map(|group| match group {
            Group::Assistant => Some(assistant.to_string()),
            Group::Model => Some(model.to_string()),
            Group::Tenant => tenant.as_deref().map(str::to_owned),
            Group::Actor => actor.as_deref().map(str::to_owned),
            Group::Day => Some(day.to_string()),
        });
        let cost = self.costs.entry((group.collect(), row.integer()? != 0)).or_default();
        let is_settled = matches!(&*row.text()?, "summed" | "settled");
        let more = Cost::read(row)?;
        if !is_settled {
            cost.estimated_usd += more.usd;
        }
        cost.absorb(&more);
        Ok(())
    }
}

impl Cost {
    fn read(row: &mut Row<'_>) -> Result<Self, Fault> {
        Ok(Self {
            usd: row.maybe_usd()?.unwrap_or_default(),
            calls: row.count()?,
            unpriced: row.count()?,
            tokens: Tokens::read(row)?,
            ..Self::default()
        })
    }

    fn absorb(&mut self, other: &Self) {
        self.usd += other.usd;
        self.calls += other.calls;
        self.unpriced += other.unpriced;
        let (ours, theirs) = (&mut self.tokens, other.tokens);
        ours.input = ours.input.saturating_add(theirs.input);
        ours.output = ours.output.saturating_add(theirs.output);
        ours.cache_read = ours.cache_read.saturating_add(theirs.cache_read);
        ours.cache_write = ours.cache_write.saturating_add(theirs.cache_write);
    }
}

/// Counts settled charges into the table `charge_sums`. The caller holds the ledger's lock.
pub(crate) async fn add_to_sums(session: &mut Session<'_>, charges: &[Charge]) -> Result<()> {
    let mut sums = BTreeMap::<_, Cost>::new();
    for Charge { assistant, model, tenant, day, scripted, tokens, usd, .. } in charges {
        let (unpriced, usd) = (usd.is_none().into(), usd.unwrap_or_default());
        let one = Cost { calls: 1, unpriced, usd, tokens: *tokens, ..Cost::default() };
        sums.entry((assistant, model, tenant, *day, *scripted)).or_default().absorb(&one);
    }
    for (key, mut sum) in sums {
        let id = json!(key).to_string();
        let sql = "select usd, calls, unpriced, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens
            from charge_sums where id = ?1";
        if let Some(before) = session.first(sql, params![&id], Cost::read).await? {
            sum.absorb(&before);
        }
        let sql = "insert into charge_sums values (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
            on conflict (id) do update set usd = ?7, calls = ?8, unpriced = ?9,
            input_tokens = ?10, output_tokens = ?11, cache_read_tokens = ?12, cache_write_tokens = ?13";
        let (assistant, model, tenant, day, scripted) = key;
        let Cost {
            usd,
            calls,
            unpriced,
            tokens: Tokens { input, output, cache_read, cache_write },
            ..
        } = sum;
        let values = params![
            &id,
            assistant,
            model,
            tenant,
            day,
            scripted,
            usd,
            calls,
            unpriced,
            input,
            output,
            cache_read,
            cache_write
        ];
        session.send(sql, values)?;
    }
    Ok(())
}
