//! What usage costs: one calculation for live and scripted models.

mod format;
mod names;
mod retirement;
mod table;

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use serde::Serialize;

pub use self::retirement::{End, Retirement};
pub use self::table::PriceTable;
use crate::{Provider, Usage, Usd};

const MILLION: u128 = 1_000_000;
const THOUSAND: u128 = 1_000;

/// A provider's `prices`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pricing {
    /// Those of the published table.
    #[default]
    Published,
    /// Every model is free.
    Free,
    /// The project's own, by model. Other models keep their published prices.
    Given(IndexMap<String, Rates>),
}

/// A project's own prices for one model, per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rates {
    /// For input.
    pub input: Usd,
    /// For output.
    pub output: Usd,
    /// For input read from the cache, if that differs.
    pub cache_read: Option<Usd>,
    /// For input written to the cache, if that differs.
    pub cache_write: Option<Usd>,
}

impl Rates {
    /// Rates that treat cached input as any other.
    pub fn new(input: Usd, output: Usd) -> Self {
        Self { input, output, cache_read: None, cache_write: None }
    }
}

/// The prices of one model, over time.
#[derive(Clone, Debug)]
pub struct Prices {
    schedule: Arc<Schedule>,
    source: Arc<str>,
    context_window: Option<u64>,
}

#[derive(Debug)]
struct Schedule {
    first: Period,
    /// The last of these that applies replaces `first`.
    later: Vec<Period>,
}

/// The rates in force at one moment, per million tokens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rate {
    /// For input.
    pub input: Usd,
    /// For output.
    pub output: Usd,
    /// For input read from the cache.
    pub cache_read: Usd,
    /// For input written to the cache.
    pub cache_write: Usd,
    /// The rates for long requests, shortest first.
    pub tiers: Vec<Tier>,
    /// The day on which these rates began, if they replaced others.
    pub since: Option<Date>,
    /// Where they come from.
    pub source: String,
}

/// The rates for all the tokens of a request whose input is above a size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tier {
    /// That size, cached tokens included.
    pub above: u64,
    /// For input.
    pub input: Usd,
    /// For output.
    pub output: Usd,
    /// For input read from the cache.
    pub cache_read: Usd,
    /// For input written to the cache.
    pub cache_write: Usd,
}

/// One unit's price, which may depend on the size of the input.
#[derive(Clone, Debug, Default)]
struct Scale {
    base: Usd,
    tiers: Vec<(u64, Usd)>,
}

impl Scale {
    fn at(&self, input: u64) -> Usd {
        self.tiers.iter().rfind(|(above, _)| input > *above).map_or(self.base, |(_, rate)| *rate)
    }

    fn dearest_up_to(&self, input: u64) -> Usd {
        let reached = self.tiers.iter().filter(|(above, _)| input > *above);
        reached.map(|(_, rate)| *rate).fold(self.base, Usd::max)
    }
}

#[derive(Clone, Debug, Default)]
struct Period {
    from: Option<Date>,
    daily: Option<(Time, Time)>,
    input: Scale,
    output: Scale,
    cache_read: Scale,
    cache_write: Scale,
    cache_write_1h: Scale,
    audio_input: Scale,
    /// Per thousand, as `request` is.
    web_search: Scale,
    request: Scale,
}

impl Period {
    fn given(rates: &Rates) -> Self {
        let flat =
            |rate: Option<Usd>| Scale { base: rate.unwrap_or(rates.input), tiers: Vec::new() };
        Self {
            input: flat(None),
            output: flat(Some(rates.output)),
            cache_read: flat(rates.cache_read),
            cache_write: flat(rates.cache_write),
            cache_write_1h: flat(rates.cache_write),
            audio_input: flat(None),
            ..Self::default()
        }
    }

    fn applies(&self, at: Timestamp) -> bool {
        let at = Offset::UTC.to_datetime(at);
        let is_in_hours = |(start, end): (Time, Time)| {
            if start <= end {
                (start..end).contains(&at.time())
            } else {
                !(end..start).contains(&at.time())
            }
        };
        self.from.is_none_or(|from| from <= at.date()) && self.daily.is_none_or(is_in_hours)
    }

    fn tier(&self, above: u64, input: u64) -> Tier {
        Tier {
            above,
            input: self.input.at(input),
            output: self.output.at(input),
            cache_read: self.cache_read.at(input),
            cache_write: self.cache_write.at(input),
        }
    }
}

impl Prices {
    /// The prices of `model` at `provider`, if anyone has stated them.
    pub fn lookup(provider: &Provider, model: &str) -> Option<Self> {
        let listing = provider.price_table.listing(provider, model);
        let (first, source) = match &provider.prices {
            Pricing::Free => (Period::default(), "the project (free)"),
            Pricing::Given(models) if let Some(rates) = models.get(model) => {
                (Period::given(rates), "the project")
            }
            Pricing::Given(_) | Pricing::Published => return listing?.prices(),
        };
        Some(Self {
            schedule: Arc::new(Schedule { first, later: Vec::new() }),
            source: source.into(),
            context_window: listing.and_then(|listing| listing.model.context_window),
        })
    }

    /// How many tokens the model can take in one request, if the published table says.
    pub fn context_window(&self) -> Option<u64> {
        self.context_window
    }

    fn period(&self, at: Timestamp) -> &Period {
        let Schedule { first, later } = &*self.schedule;
        later.iter().rfind(|period| period.applies(at)).unwrap_or(first)
    }

    /// What one reply costs.
    pub fn cost(&self, usage: &Usage, at: Timestamp) -> Usd {
        let (period, size) = (self.period(at), usage.total_input());
        let parts = [
            (&period.input, usage.input, MILLION),
            (&period.output, usage.output, MILLION),
            (&period.cache_read, usage.cache_read, MILLION),
            (&period.cache_write, usage.cache_write, MILLION),
            (&period.cache_write_1h, usage.cache_write_1h, MILLION),
            (&period.audio_input, usage.audio_input, MILLION),
            (&period.web_search, usage.web_searches, THOUSAND),
            (&period.request, 1, THOUSAND),
        ];
        parts.into_iter().map(|(scale, count, per)| scale.at(size).of(count, per)).sum()
    }

    /// The most that a request of up to this size can cost, however the provider caches it.
    pub fn worst_cost(&self, usage: &Usage, at: Timestamp) -> Usd {
        let (period, size) = (self.period(at), usage.total_input());
        let input = [&period.input, &period.cache_read, &period.cache_write]
            .into_iter()
            .map(|scale| scale.dearest_up_to(size))
            .fold(Usd::ZERO, Usd::max);
        input.of(size, MILLION)
            + period.output.dearest_up_to(size).of(usage.output, MILLION)
            + period.request.dearest_up_to(size).of(1, THOUSAND)
    }

    /// The rates in force, and where they come from.
    pub fn rate(&self, at: Timestamp) -> Rate {
        let period = self.period(at);
        let scales = [&period.input, &period.output, &period.cache_read, &period.cache_write];
        let sizes: std::collections::BTreeSet<u64> =
            scales.iter().flat_map(|scale| &scale.tiers).map(|(above, _)| *above).collect();
        let Tier { input, output, cache_read, cache_write, .. } = period.tier(0, 0);
        Rate {
            input,
            output,
            cache_read,
            cache_write,
            tiers: sizes.into_iter().map(|above| period.tier(above, above + 1)).collect(),
            since: period.from,
            source: self.source.to_string(),
        }
    }
}
