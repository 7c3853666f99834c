//! The sums that a person would do: a total, a difference, a price times a count, a percentage.
//!
//! With enough operands and steps, arithmetic gives any number. So the operands are few and near,
//! and none of them is a date, a time or an id.

use super::known::Known;
use super::totals::Totals;
use crate::text::{Amount, ONE, Token, TokenKind};

/// How many amounts on each side of a figure may be its operands.
const NEAR: usize = 8;
/// How many amounts from earlier messages, and how many records, may be.
const SPOKEN: usize = 8;
const RECORDS: usize = 10;
const CENT: Amount = ONE / 100;

/// The amount of a token that may take part in arithmetic: money, or a number with decimals.
pub(super) fn operand(token: &Token<'_>) -> Option<Amount> {
    match token.kind {
        TokenKind::Money(amount) => amount,
        TokenKind::Number(amount) => amount.filter(|amount| amount % ONE != 0),
        _ => None,
    }
    .map(Amount::abs)
    .filter(|amount| *amount != 0)
}

/// What stands round one figure and has a source.
#[derive(Default)]
pub(super) struct Operands {
    /// In the order of the text.
    pub(super) before: Vec<Amount>,
    pub(super) after: Vec<Amount>,
    /// Small whole numbers, as plain counts.
    pub(super) counts: Vec<Amount>,
    pub(super) percentages: Vec<Amount>,
}

impl Operands {
    pub(super) fn give(&self, wanted: Amount, known: &Known) -> bool {
        let before = &self.before[self.before.len().saturating_sub(NEAR)..];
        let near: Vec<_> = before.iter().chain(self.after.iter().take(NEAR / 2)).copied().collect();
        let spoken: Vec<_> = known.spoken.iter().rev().take(SPOKEN).copied().collect();
        let records = &known.totals[known.totals.len().saturating_sub(RECORDS)..];
        let mut counts = self.counts.clone();
        counts.extend(records.iter().flat_map(|it| &it.counts).filter(|count| **count < 10));
        let is_multiple = |amounts: &[Amount], counts: &[Amount]| {
            amounts.iter().any(|amount| counts.iter().any(|count| amount * count == wanted))
        };
        let is_pair = |these: &[Amount], those: &[Amount]| {
            these.iter().any(|a| those.iter().any(|b| a + b == wanted || (a - b).abs() == wanted))
        };
        let last_few = &before[before.len().saturating_sub(NEAR / 2)..];

        let from_this_text = is_total(wanted, &self.before, &self.after)
            || is_pair(&near, &near)
            || is_multiple(&near, &counts)
            || counts
                .iter()
                .any(|count| wanted % count == 0 && is_total(wanted / count, last_few, &[]))
            || self.counts.iter().any(|count| near.contains(&(wanted * count)));
        let from_earlier_texts = || {
            is_pair(&near, &spoken)
                || spoken.windows(2).any(|pair| is_pair(pair, pair))
                || is_multiple(&spoken, &self.counts)
                || near.iter().chain(&spoken).any(|amount| self.is_share(wanted, *amount))
        };
        let from_a_record = |it: &Totals| {
            it.parts.contains(&wanted)
                || is_multiple(&it.sums, &self.counts)
                || [&it.sums, &it.amounts]
                    .into_iter()
                    .any(|amounts| is_multiple(amounts, &it.counts))
        };
        // Chance seldom hits the cents too, so such a figure may have operands from further away.
        let from_afar = || {
            let amounts = records.iter().flat_map(|it| it.amounts.iter().chain(&it.sums));
            let amounts: Vec<_> = amounts.chain(&near).chain(&spoken).copied().collect();
            is_pair(&amounts, &amounts) || is_multiple(&amounts, &self.counts)
        };
        from_this_text
            || from_earlier_texts()
            || known.sums.contains(&wanted)
            || records.iter().any(from_a_record)
            || (wanted % ONE != 0 && from_afar())
    }

    /// Whether an amount at hand is this one, to the nearest whole.
    pub(super) fn round_to(&self, wanted: Amount, known: &Known) -> bool {
        let records = known.totals.iter().rev().take(RECORDS);
        let held = records.flat_map(|it| it.amounts.iter().chain(&it.sums));
        let mut amounts = held.chain(&self.before).chain(known.spoken.iter().rev().take(SPOKEN));
        wanted % ONE == 0 && amounts.any(|amount| (amount - wanted).abs() < ONE)
    }

    /// Whether it is a percentage of an amount, or that amount with the percentage added or taken off.
    fn is_share(&self, wanted: Amount, amount: Amount) -> bool {
        self.percentages.iter().any(|percentage| {
            let share = amount * percentage / (100 * ONE);
            [share, amount + share, amount - share].iter().any(|it| (it - wanted).abs() < CENT)
        })
    }
}

/// Whether the amounts just before it add up to it, or those just after it.
fn is_total(wanted: Amount, before: &[Amount], after: &[Amount]) -> bool {
    let reaches = |amounts: &mut dyn Iterator<Item = &Amount>| {
        amounts
            .scan(0, |sum, amount| {
                *sum += amount;
                Some(*sum)
            })
            .any(|sum| sum == wanted)
    };
    reaches(&mut before.iter().rev()) || reaches(&mut after.iter())
}
