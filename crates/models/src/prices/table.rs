//! The published prices. The table is searched as text, so a start costs no parsing.
//!
//! Its first line names the source. Each provider follows after an empty line: `id`, the providers
//! whose models it also sells and the pattern of its address; then a line for each model: name
//! patterns, `id` and periods. In a name pattern `*` is any text at an end, `#` a digit, and a
//! leading `!` excludes.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::{Period, Prices, Scale};
use crate::Provider;

const TABLE: &str = include_str!("../../data/prices.tsv");

struct Seller {
    id: &'static str,
    fallbacks: &'static str,
    address: &'static str,
    models: &'static str,
}

static SELLERS: LazyLock<Vec<Seller>> = LazyLock::new(|| {
    let read = |block: &'static str| {
        let (header, models) = block.split_once('\n')?;
        let mut columns = header.split('\t');
        let (id, fallbacks, address) = (columns.next()?, columns.next()?, columns.next()?);
        Some(Seller { id, fallbacks, address, models })
    };
    TABLE.split("\n\n").skip(1).filter_map(read).collect()
});

/// Every model that has a published price, with its provider.
pub fn published_models() -> impl Iterator<Item = (&'static str, &'static str)> {
    SELLERS.iter().flat_map(|seller| {
        let priced = seller.models.lines().filter(|line| line.split('\t').count() > 2);
        priced.filter_map(|line| Some((seller.id, line.split('\t').nth(1)?)))
    })
}

pub(super) fn lookup(provider: &Provider, model: &str) -> Option<Prices> {
    sold_by(by_address(provider).or_else(|| by_id(&provider.name))?, model)
}

pub(super) fn published(provider: &str, model: &str) -> Option<Prices> {
    sold_by(by_id(provider)?, model)
}

fn sold_by(seller: &'static Seller, model: &str) -> Option<Prices> {
    let model = model.to_lowercase();
    let find = |model: &str| {
        let mut sellers = [seller].into_iter().chain(seller.fallbacks.split(',').filter_map(by_id));
        sellers.find_map(|seller| Some((seller, seller.line_of(model)?)))
    };
    let (seller, line) = find(&model).or_else(|| find(&with_dashed_date(&model)?))?;
    let mut columns = line.split('\t').skip(1);
    let source = format!("{}, `{}/{}`", TABLE.lines().next()?, seller.id, columns.next()?);
    let first = Arc::new(period(columns.next()?)?);
    Some(Prices {
        first,
        later: columns.map(period).collect::<Option<_>>()?,
        source: source.into(),
    })
}

fn by_id(id: &str) -> Option<&'static Seller> {
    SELLERS.iter().find(|seller| seller.id.eq_ignore_ascii_case(id))
}

/// Who is paid depends on the address, whatever the project calls it.
fn by_address(provider: &Provider) -> Option<&'static Seller> {
    let is_built_in = Provider::built_in(&provider.name).is_some_and(|own| own.url == provider.url);
    if is_built_in || !provider.url.is_https() {
        return None;
    }
    let address = provider.url.to_string();
    SELLERS.iter().find(|seller| {
        Regex::new(&format!("^(?:{})", seller.address)).is_ok_and(|regex| regex.is_match(&address))
    })
}

impl Seller {
    fn line_of(&self, model: &str) -> Option<&'static str> {
        self.models.lines().find(|line| {
            let patterns = || line.split('\t').next().unwrap_or_default().split(',');
            patterns().any(|pattern| fits(pattern, model))
                && !patterns().filter_map(|p| p.strip_prefix('!')).any(|p| fits(p, model))
        })
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    let core = pattern.trim_matches('*').as_bytes();
    let Some(spare) = name.len().checked_sub(core.len()) else { return false };
    let earliest = if pattern.ends_with('*') { 0 } else { spare };
    let latest = if pattern.starts_with('*') { spare } else { 0 };
    (earliest..=latest).any(|start| {
        let mut pairs = core.iter().zip(&name.as_bytes()[start..]);
        pairs.all(|(wanted, byte)| wanted == byte || (*wanted == b'#' && byte.is_ascii_digit()))
    })
}

/// `gpt-5-20250807` as `gpt-5-2025-08-07`, the form that the table mostly knows.
fn with_dashed_date(model: &str) -> Option<String> {
    let date = model.split('-').skip(1).find(|part| fits("20######", part))?;
    Some(model.replacen(date, &format!("{}-{}-{}", &date[..4], &date[4..6], &date[6..]), 1))
}

fn period(text: &str) -> Option<Period> {
    let word =
        |name: &str| text.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
    let rate = |names: &[&str]| {
        names.iter().find_map(|name| word(name)).map_or(Some(Scale::default()), scale)
    };
    let hours = |text: &str| {
        let (start, end) = text.split_once('-')?;
        Some((start.parse().ok()?, end.parse().ok()?))
    };
    Some(Period {
        from: word("from").and_then(|date| date.parse().ok()),
        daily: word("daily").and_then(hours),
        input: rate(&["in"])?,
        output: rate(&["out"])?,
        cache_read: rate(&["read", "in"])?,
        cache_write: rate(&["write", "in"])?,
        cache_write_1h: rate(&["write1h", "write", "in"])?,
        audio_input: rate(&["audio", "in"])?,
        web_search: rate(&["search"])?,
        request: rate(&["request"])?,
    })
}

/// Reads `3>200000:6`.
fn scale(text: &str) -> Option<Scale> {
    let mut parts = text.split('>');
    let base = parts.next()?.parse().ok()?;
    let tier = |part: &str| {
        let (above, rate) = part.split_once(':')?;
        Some((above.parse().ok()?, rate.parse().ok()?))
    };
    Some(Scale { base, tiers: parts.map(tier).collect::<Option<_>>()? })
}
