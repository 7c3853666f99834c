//! Which models have ended, or are to end.

use jiff::civil::Date;

use crate::Provider;

/// Each line holds a seller, a model, its end and its successor.
const RETIREMENTS: &str = include_str!("../../data/retirements.tsv");

/// What a provider has said of a model's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retirement {
    /// When it comes.
    pub end: End,
    /// The model that the provider recommends in its place.
    pub successor: Option<&'static str>,
}

/// When a model ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// On this day.
    On(Date),
    /// It has ended, on a day that is not known.
    Past,
    /// It is deprecated, and no day is known.
    Announced,
}

impl Retirement {
    /// The end of `model` at `provider`, if one is known. A reseller such as Azure keeps a schedule
    /// of its own, so the maker's dates do not apply to it.
    pub fn lookup(provider: &Provider, model: &str) -> Option<Self> {
        let table = &provider.price_table;
        let key = format!("{}\t{model}\t", table.seller_of(provider)).to_lowercase();
        let Some(line) = RETIREMENTS.lines().find_map(|line| line.strip_prefix(&key)) else {
            let is_deprecated = table.listing(provider, model)?.model.deprecated?;
            return is_deprecated.then_some(Self { end: End::Announced, successor: None });
        };
        let (end, successor) = line.split_once('\t')?;
        let end = match end {
            "past" => End::Past,
            other => other.parse().map_or(End::Announced, End::On),
        };
        Some(Self { end, successor: Some(successor).filter(|name| *name != "-") })
    }
}
