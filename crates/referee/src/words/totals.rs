//! What a record adds up to, as a person who read it would work it out.

use indexmap::IndexMap;
use serde_json::Value;

use crate::json::descendants;
use crate::text::{Amount, ONE, amount_of, holds_no_money};

/// A record with more than this many amounts is a catalogue, and nobody adds those up in their head.
const MOST: usize = 24;

#[derive(Debug, Default)]
pub(super) struct Totals {
    /// The sum of each member over the rows of a list.
    pub(super) sums: Vec<Amount>,
    /// The sums of neighbouring rows of a short list.
    pub(super) parts: Vec<Amount>,
    /// The record's own amounts.
    pub(super) amounts: Vec<Amount>,
    /// The lengths of its lists, such as its passengers.
    pub(super) counts: Vec<Amount>,
}

impl Totals {
    pub(super) fn of(record: &Value) -> Option<Self> {
        let mut totals = Self::default();
        for value in descendants(record) {
            let rows: Vec<_> = match value {
                Value::Array(rows) => rows.iter().collect(),
                // A map of records by their ids is a list too.
                Value::Object(rows) if rows.values().all(Value::is_object) => {
                    rows.values().collect()
                }
                _ => {
                    totals
                        .amounts
                        .extend(amounts_in(value, 0).into_iter().map(|(_, amount)| amount));
                    continue;
                }
            };
            if !(2..=MOST).contains(&rows.len()) {
                continue;
            }
            totals.counts.push(rows.len() as Amount);
            let mut columns: IndexMap<String, Vec<Amount>> = IndexMap::new();
            for (name, amount) in rows.into_iter().flat_map(|row| amounts_in(row, 1)) {
                columns.entry(name).or_default().push(amount);
            }
            for column in columns.values().filter(|column| column.len() > 1) {
                totals.sums.push(column.iter().sum::<Amount>().abs());
                // The legs out and the legs back, or the like.
                let pairs = column.windows(2).filter(|_| column.len() <= 4);
                totals.parts.extend(pairs.map(|pair| pair[0] + pair[1]));
            }
        }
        if totals.amounts.len() > MOST {
            totals.amounts.clear();
        }
        totals.sums.truncate(MOST);
        totals.counts.truncate(MOST);
        (!totals.sums.is_empty() || !totals.amounts.is_empty()).then_some(totals)
    }
}

/// The amounts among an object's members, by their paths, down to `depth` objects further in.
fn amounts_in(value: &Value, depth: usize) -> Vec<(String, Amount)> {
    let mut found = Vec::new();
    let members = value.as_object().into_iter().flatten();
    for (name, member) in members.filter(|(name, _)| !holds_no_money(name)) {
        let is_decimal = |text: &str| text.contains('.') && text.len() < 16;
        if member.is_object() && depth > 0 {
            let inner = amounts_in(member, depth - 1).into_iter();
            found.extend(inner.map(|(inner, amount)| (format!("{name}.{inner}"), amount)));
        } else if member.is_number() || member.as_str().is_some_and(is_decimal) {
            let amount = amount_of(member).filter(|it| it.abs() < 10_000_000 * ONE);
            found.extend(amount.map(|amount| (name.clone(), amount)));
        }
    }
    found
}
