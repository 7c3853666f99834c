//! The run log over time: outcomes, rejection codes, cost and latency.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use remitrun_base::Usd;
use serde::Serialize;

use crate::db::Row;
use crate::error::{Fault, Result};
use crate::log::select_log;
use crate::{LogFilter, Store};

/// What some runs came to, in all and over time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// All of them.
    pub total: Summary,
    /// Each period that has any, by its start, oldest first.
    pub periods: Vec<(Timestamp, Summary)>,
}

/// What some runs came to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// How many there were.
    pub runs: u64,
    /// How many had each outcome.
    pub outcomes: BTreeMap<String, u64>,
    /// How many steps were rejected with each code.
    pub codes: BTreeMap<String, u64>,
    /// The sum of the costs that are known.
    pub cost_usd: Usd,
    /// How many have no known cost.
    pub unpriced: u64,
    /// The median time, by nearest rank.
    pub p50_ms: u64,
    /// The time that 95% of them kept within.
    pub p95_ms: u64,
    /// The longest time.
    pub max_ms: u64,
}

impl Store {
    /// Sums up the log in periods of `step`, counted from the filter's `since` or else from 1970.
    pub async fn statistics(&self, filter: &LogFilter, step: Duration) -> Result<Statistics> {
        let periods = Periods {
            origin: filter.since.unwrap_or_default().as_microsecond(),
            step: step.as_micros().clamp(1, 1 << 60) as i64,
            tallies: BTreeMap::new(),
        };
        // Summed here, as SQLite has neither exact decimals nor a quick way to group so many rows.
        let sql = select_log!("time, facts", "");
        let periods = self.database().scan(sql, &filter.params(), periods, Periods::add).await?;
        let mut total = Tally::default();
        let periods = periods.tallies.into_iter().map(|(start, tally)| {
            total.absorb(&tally);
            (Timestamp::from_microsecond(start).unwrap_or(Timestamp::MIN), tally.finish())
        });
        Ok(Statistics { periods: periods.collect(), total: total.finish() })
    }
}

/// Tallies by the start of their period. All times are in microseconds.
struct Periods {
    origin: i64,
    step: i64,
    tallies: BTreeMap<i64, Tally>,
}

impl Periods {
    fn add(&mut self, row: &mut Row<'_>) -> Result<(), Fault> {
        let time = row.time()?.as_microsecond();
        let start = time - (time - self.origin).rem_euclid(self.step);
        let facts = row.text()?;
        let mut facts = facts.splitn(4, ',');
        let [ms, cost, outcome, codes] = [(); 4].map(|()| facts.next().unwrap_or_default());
        let tally = self.tallies.entry(start).or_default();
        tally.times.push(ms.parse().map_err(|_| Fault::unreadable("an entry of the log"))?);
        count(&mut tally.summary.outcomes, outcome, 1);
        let codes = codes.split_once(';').map_or(codes, |(codes, _findings)| codes);
        for code in codes.split_ascii_whitespace() {
            count(&mut tally.summary.codes, code, 1);
        }
        match cost {
            "" => tally.summary.unpriced += 1,
            _ => tally.cost += cost.parse().map_err(|_| Fault::unreadable("an amount"))?,
        }
        Ok(())
    }
}

/// A summary in the making.
#[derive(Default)]
struct Tally {
    summary: Summary,
    cost: Usd,
    times: Vec<u64>,
}

impl Tally {
    fn absorb(&mut self, other: &Self) {
        let (all, part) = (&mut self.summary, &other.summary);
        part.outcomes.iter().for_each(|(outcome, runs)| count(&mut all.outcomes, outcome, *runs));
        part.codes.iter().for_each(|(code, steps)| count(&mut all.codes, code, *steps));
        all.cost_usd += other.cost;
        all.unpriced += part.unpriced;
        self.times.extend(&other.times);
    }

    fn finish(mut self) -> Summary {
        self.times.sort_unstable();
        let [p50_ms, p95_ms, max_ms] = [50, 95, 100].map(|percent| {
            let rank = (self.times.len() * percent).div_ceil(100);
            self.times.get(rank.saturating_sub(1)).copied().unwrap_or(0)
        });
        self.summary.cost_usd += self.cost;
        Summary { runs: self.times.len() as u64, p50_ms, p95_ms, max_ms, ..self.summary }
    }
}

fn count(counts: &mut BTreeMap<String, u64>, name: &str, more: u64) {
    match counts.get_mut(name) {
        Some(count) => *count += more,
        None => drop(counts.insert(name.to_owned(), more)),
    }
}
