//! Whether each amount, id, date, time and number in free text has a source.

use std::collections::BTreeSet;
use std::ops::Deref;

use super::arithmetic::{Operands, operand};
use super::known::Known;
use super::sentences::{Sentence, is_in_capitals};
use super::vocabulary::Role;
use super::{NO_SOURCE, Reading};
use crate::Code;
use crate::text::{Figures, ONE, Token, TokenKind};
use crate::vet::{Checked, Rejection, Situation};

/// How far on each side of a figure its operands may stand, in tokens.
const REACH: usize = 400;
/// A total may come before its parts, and rest on another total. Each needs one more pass.
const PASSES: usize = 3;
/// How many tokens after "such as" an example may begin, and how far it may run.
const EXAMPLE_LEAD: usize = 3;

/// The figures of a text that have no source, by their places among its tokens.
pub(super) struct Lacking {
    unsupported: BTreeSet<usize>,
    /// These pass, but nothing may rest on them.
    examples: BTreeSet<usize>,
}

impl Situation<'_> {
    /// `present` holds the figures of this run alone: its input, its findings and the time.
    pub(super) fn find_lacking(
        &self,
        reading: &Reading<'_>,
        known: &Known,
        present: &impl Deref<Target = Figures>,
    ) -> Lacking {
        let (text, tokens) = (reading.text, reading.tokens);
        let lacking: BTreeSet<_> =
            known.figures.lacking(text).filter(|it| !present.holds_at(text, *it)).collect();
        let (mut unsupported, mut examples, mut start) = (BTreeSet::new(), BTreeSet::new(), 0);
        for sentence in &reading.sentences {
            for (at, token) in sentence.tokens.iter().enumerate() {
                let is_named = || known.figures.names(token.folded) || present.names(token.folded);
                if lacking.contains(&token.number)
                    || (self.is_id_without_digits(sentence, at, known) && !is_named())
                {
                    let set =
                        if is_example(sentence, at) { &mut examples } else { &mut unsupported };
                    set.insert(start + at);
                }
            }
            start += sentence.tokens.len();
        }
        let mut lacking = Lacking { unsupported, examples };
        let mut worked_out = BTreeSet::new();
        for _ in 0..PASSES {
            let count = lacking.unsupported.len();
            for at in lacking.unsupported.clone() {
                let amount = tokens[at].amount().map(i128::abs);
                if amount.is_some_and(|it| worked_out.contains(&it))
                    || self.is_worked_out(tokens, at, &lacking, known)
                {
                    lacking.unsupported.remove(&at);
                    worked_out.extend(amount);
                }
            }
            if lacking.unsupported.len() == count {
                break;
            }
        }
        lacking
    }

    /// An address is an id. A word in capitals is one after a label, or if one letter parts it from a known id.
    fn is_id_without_digits(&self, sentence: &Sentence<'_>, at: usize, known: &Known) -> bool {
        let token = &sentence.tokens[at];
        if !is_in_capitals(token) {
            return token.kind == TokenKind::Word && token.folded.contains('@');
        }
        let label = sentence.tokens[..at].iter().rev().find(|it| !it.is_mark(":.#("));
        let is_labelled =
            label.is_some_and(|it| self.contract.vocabulary.plays(it.folded, Role::IdLabel));
        let is_shouted = !sentence.tokens.iter().any(|it| it.spelt.contains(char::is_lowercase));
        token.is_numbered
            || (is_labelled && !is_shouted)
            || known.figures.has_near_code(token.folded)
    }

    fn is_worked_out(
        &self,
        tokens: &[Token<'_>],
        at: usize,
        lacking: &Lacking,
        known: &Known,
    ) -> bool {
        let Some(wanted) = tokens[at].amount().map(i128::abs) else { return false };
        let near = at.saturating_sub(REACH)..tokens.len().min(at + REACH);
        let sound = near.filter(|it| *it != at && lacking.has_source(*it));
        let unit = tokens.get(at + 1).filter(|_| matches!(tokens[at].kind, TokenKind::Number(_)));
        if unit.is_some_and(|unit| self.contract.vocabulary.plays(unit.folded, Role::Duration)) {
            let times: Vec<_> = sound.clone().map(|it| tokens[it].kind).collect();
            if is_duration(wanted, &times) {
                return true;
            }
        }
        let is_plain_number = operand(&tokens[at]).is_none();
        let mut operands = Operands::default();
        for place in sound {
            let token = &tokens[place];
            let next = tokens.get(place + 1);
            match (token.kind, token.amount()) {
                (TokenKind::Number(_), Some(amount)) if next.is_some_and(|it| it.is_mark("%")) => {
                    operands.percentages.push(amount)
                }
                (TokenKind::Number(_), Some(amount)) if amount % ONE == 0 && !token.is_numbered => {
                    let is_item = token.begins_line && next.is_some_and(|it| it.is_mark(".)"));
                    if (2 * ONE..100 * ONE).contains(&amount) && !is_item {
                        operands.counts.push(amount / ONE);
                    }
                    if is_plain_number && amount < 1000 * ONE && !is_item {
                        (if place < at { &mut operands.before } else { &mut operands.after })
                            .push(amount);
                    }
                }
                _ => (if place < at { &mut operands.before } else { &mut operands.after })
                    .extend(operand(token)),
            }
        }
        // A long whole number with no currency is an id, and arithmetic gives none.
        let is_id = tokens[at].is_numbered
            || (is_plain_number && wanted >= 1000 * ONE && !tokens[at].folded.contains(','));
        let before = tokens.get(at.wrapping_sub(1));
        let is_rounded =
            before.is_some_and(|it| self.contract.vocabulary.plays(it.folded, Role::About));
        let is_nothing =
            wanted == 0 && is_plain_number && matches!(tokens[at].kind, TokenKind::Number(_));
        is_nothing
            || (!is_id
                && (operands.give(wanted, known)
                    || (is_rounded && operands.round_to(wanted, known))))
    }
}

impl Lacking {
    fn has_source(&self, at: usize) -> bool {
        !self.unsupported.contains(&at) && !self.examples.contains(&at)
    }

    /// The amounts that later texts may repeat or build on.
    pub(super) fn sound_amounts(&self, tokens: &[Token<'_>]) -> String {
        let sound = tokens
            .iter()
            .enumerate()
            .filter(|(at, it)| self.has_source(*at) && operand(it).is_some());
        sound.map(|(_, token)| format!("{}; ", token.spelt)).collect()
    }
}

pub(super) fn check_sourced(reading: &Reading<'_>, lacking: &Lacking) -> Checked {
    let figures = lacking.unsupported.iter().map(|at| reading.tokens[*at].spelt.to_owned());
    let figures: Vec<_> = figures.collect::<indexmap::IndexSet<_>>().into_iter().collect();
    if figures.is_empty() {
        return Ok(());
    }
    let why = format!(
        "{NO_SOURCE} {}. Use their figures, and show the parts of any that you work out.",
        super::quoted(&figures)
    );
    Err(Rejection::of_words(Code::UnsupportedFigure, why, figures))
}

/// Whether words such as "for example" lead up to the token, perhaps over a short list of others.
fn is_example(sentence: &Sentence<'_>, at: usize) -> bool {
    sentence.playing(Role::Example, None, 0..at).any(|lead| {
        let between = &sentence.tokens[lead.end..at];
        let words = between
            .iter()
            .filter(|it| it.kind == TokenKind::Word && !super::sentences::looks_like_id(it));
        // "Would you like $50?" and "it looks like $50 is due" offer no example.
        let is_weak = sentence.tokens[lead.end - 1].folded == "like";
        let is_money = matches!(sentence.tokens[at].kind, TokenKind::Money(_));
        let is_wish = is_weak
            && sentence.tokens[..lead.start]
                .last()
                .is_some_and(|it| matches!(it.folded, "you" | "d" | "would"));
        let lead_words = if is_weak { 0 } else { EXAMPLE_LEAD };
        let is_near = words.count() <= lead_words && !between.iter().any(|it| it.is_mark(")"));
        is_near && !(is_wish || (is_weak && is_money))
    })
}

/// Whether it is the hours, the minutes or the days between two neighbouring times or dates.
fn is_duration(wanted: i128, kinds: &[TokenKind]) -> bool {
    const DAY: i64 = 24 * 60;
    let clocks: Vec<_> = kinds
        .iter()
        .filter_map(|it| if let TokenKind::Clock(at) = it { Some(*at) } else { None })
        .collect();
    let days: Vec<_> = kinds
        .iter()
        .filter_map(|it| if let TokenKind::Day(day) = it { *day } else { None })
        .collect();
    let spans = clocks.iter().enumerate().flat_map(|(at, from)| {
        clocks[at + 1..].iter().take(3).map(move |to| (to - from).rem_euclid(DAY))
    });
    let mut lengths = spans
        .flat_map(|span| [span * 60, span / 60 * 60, span % 60 * 60, span])
        .chain(days.windows(2).map(|it| (it[1] - it[0]).abs() * 60));
    lengths.any(|sixtieths| i128::from(sixtieths) * ONE == wanted * 60)
}
