//! The figures in an answer's text, and the pool they must come from.

use std::collections::{HashMap, HashSet};

use jiff::ZonedDateTime;
use serde_json::Value;

use super::amount::Currency;
use super::calendar::{self, Clock, Day};
use super::lexeme::{Kind, Lexeme};
use super::number::Number;
use super::scan::has_digit;
use super::search::{Text, scalar_text};

/// The figures that an answer's text may use.
#[derive(Debug, Default)]
pub(crate) struct Figures {
    numbers: HashMap<Number, Vec<Option<Currency>>>,
    words: HashSet<String>,
    days: HashSet<Day>,
    /// Days that came with no year, and so may take any year in the pool.
    yearless: HashSet<Day>,
    clocks: HashSet<Clock>,
}

impl Figures {
    pub(crate) fn add_text(&mut self, text: &str) {
        let text = Text::new(text);
        for lexeme in &text.lexemes {
            match &lexeme.kind {
                Kind::Word => self.add_word(text.spelling(lexeme)),
                Kind::Mark(_) => {}
                Kind::Number(number, currency) => {
                    // A balance of -30 may be told as a debt of 30.
                    self.add_number(number.clone().signed(false), *currency);
                    self.add_number(number.clone(), *currency);
                }
                Kind::Ordinal(rank) => self.add_whole(*rank),
                Kind::Day(day) => self.add_day(*day),
                Kind::Clock(clock, _) => {
                    self.clocks.extend([*clock, Clock::at(clock.hour, clock.minute)]);
                    self.clocks.insert(Clock {
                        nanoseconds: clock.nanoseconds / SECOND * SECOND,
                        ..*clock
                    });
                    for part in [clock.hour, (clock.hour + 11) % 12 + 1, clock.minute] {
                        self.add_whole(part.into());
                    }
                }
            }
        }
    }

    /// Adds every key and scalar in `value`.
    pub(crate) fn add_value(&mut self, value: &Value) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => {
                    members.keys().filter(|key| has_digit(key)).for_each(|key| self.add_text(key));
                    pending.extend(members.values());
                }
                scalar => self.add_text(&scalar_text(scalar).unwrap_or_default()),
            }
        }
    }

    pub(crate) fn add_count(&mut self, count: usize) {
        self.add_whole(count as u64);
    }

    /// Adds the date and the time. The bare hour and minute are left out, or a made-up number
    /// would pass at some times of day and fail at others.
    pub(crate) fn add_now(&mut self, now: &ZonedDateTime) {
        self.add_text(&now.date().to_string());
        let minute =
            Clock::at(now.hour().unsigned_abs().into(), now.minute().unsigned_abs().into());
        let nanoseconds = u64::from(now.second().unsigned_abs()) * SECOND;
        self.clocks.extend([minute, Clock { nanoseconds, ..minute }]);
    }

    /// The figures of `text` that are not in the pool, once each and as spelt.
    pub(crate) fn unsupported(&self, text: &Text) -> Vec<String> {
        let (mut seen, mut items) = (HashSet::new(), 0);
        let mut unsupported = Vec::new();
        for lexeme in text.lexemes.iter().filter(|lexeme| is_figure(text, lexeme)) {
            if let Some(item) =
                numbering(text, lexeme).filter(|item| (1..=items + 1).contains(item))
            {
                items = items.max(item);
            } else if !self.holds(text, lexeme) && seen.insert(text.spelling(lexeme)) {
                unsupported.push(text.folded.spelt(&lexeme.range).to_owned());
            }
        }
        unsupported
    }

    fn add_number(&mut self, number: Number, currency: Option<Currency>) {
        let currencies = self.numbers.entry(number).or_default();
        if !currencies.contains(&currency) {
            currencies.push(currency);
        }
    }

    fn add_whole(&mut self, value: u64) {
        self.add_number(Number::whole(value), None);
    }

    /// Adds a word with digits, and the parts of one such as order-8841.
    fn add_word(&mut self, word: &str) {
        if !has_digit(word) {
            return;
        }
        self.words.insert(word.to_owned());
        for part in word.split(['-', '_', '/']).filter(|part| has_digit(part)) {
            if part.starts_with('0') || !part.bytes().all(|b| b.is_ascii_digit()) {
                self.words.insert(part.to_owned());
            } else {
                self.add_number(Number::new(part, ""), None);
            }
        }
        readings(word).for_each(|day| self.add_day(day));
    }

    fn add_day(&mut self, day: Day) {
        self.days.extend([day, Day { year: None, ..day }, Day { day: None, ..day }]);
        if day.year.is_none() {
            self.yearless.insert(day);
        }
        for part in [day.year, Some(day.month), day.day].into_iter().flatten() {
            self.add_whole(part.into());
        }
    }

    fn holds(&self, text: &Text, lexeme: &Lexeme) -> bool {
        match &lexeme.kind {
            Kind::Word => {
                let word = text.spelling(lexeme);
                // A quantity, as in "2x" or "x2".
                let times = word.strip_suffix('x').or(word.strip_prefix('x'));
                self.words.contains(word)
                    || readings(word).any(|day| self.holds_day(day))
                    || times.and_then(|n| n.parse().ok()).is_some_and(|n| self.holds_whole(n))
            }
            Kind::Mark(_) => true,
            Kind::Number(number, currency) => (self.numbers.get(number).into_iter().flatten())
                .any(|held| Currency::agree(*held, *currency)),
            Kind::Ordinal(rank) => self.holds_whole(*rank),
            Kind::Day(day) => self.holds_day(*day),
            Kind::Clock(clock, _) => self.clocks.contains(clock),
        }
    }

    fn holds_whole(&self, value: u64) -> bool {
        self.numbers.contains_key(&Number::whole(value))
    }

    fn holds_day(&self, day: Day) -> bool {
        self.days.contains(&day)
            || (self.yearless.contains(&Day { year: None, ..day })
                && day.year.is_some_and(|year| self.holds_whole(year.into())))
    }
}

/// How many bytes may part two items of a list within a line.
const NEAR: usize = 400;
const SECOND: u64 = 1_000_000_000;

/// Small numbers in words are mostly not figures: "one moment", "first of all".
fn is_figure(text: &Text, lexeme: &Lexeme) -> bool {
    has_digit(text.spelling(lexeme))
        || match &lexeme.kind {
            Kind::Word | Kind::Mark(_) => false,
            Kind::Number(number, _) => number.to_whole().is_none_or(|value| value > 10),
            Kind::Ordinal(rank) => *rank > 10,
            Kind::Day(_) | Kind::Clock(..) => true,
        }
}

/// The days that a date such as 3/4/2026 can mean.
fn readings(word: &str) -> impl Iterator<Item = Day> {
    let whole = calendar::readings(word).filter(|(_, rest)| rest.is_empty());
    whole.into_iter().flat_map(|(days, _)| days).flatten()
}

/// The number of the list item that `lexeme` begins, if it begins one.
fn numbering(text: &Text, lexeme: &Lexeme) -> Option<u64> {
    let item = text.spelling(lexeme).parse().ok()?;
    let before =
        text.folded.text[..lexeme.range.start].trim_end_matches([' ', '\t', '*', '#', '>', '(']);
    let rest = &text.folded.text[lexeme.range.end..];
    let after = rest.strip_prefix(['.', ')'])?.trim_start_matches('*');
    let begins_item =
        before.is_empty() || before.ends_with('\n') || runs_in_line(&text.folded.text, item, rest);
    (begins_item && after.starts_with([' ', '\t']) && !after.trim_start().is_empty())
        .then_some(item)
}

/// Whether `item`, which `rest` follows, has a neighbour in a list such as "(1) wait, (2) call".
fn runs_in_line(text: &str, item: u64, rest: &str) -> bool {
    let Some(mark) = rest.chars().next().filter(|_| item < 10) else { return false };
    let (earlier, _) = text.split_at(text.len() - rest.len());
    let (beside, neighbour) = if item == 1 { (rest, 2) } else { (earlier, item.saturating_sub(1)) };
    // Only a short stretch is searched, which keeps the time linear.
    let near = match item {
        1 => &beside[..beside.floor_char_boundary(NEAR)],
        _ => &beside[beside.floor_char_boundary(beside.len().saturating_sub(NEAR))..],
    };
    near.match_indices(&format!("{neighbour}{mark} "))
        .any(|(at, _)| at == 0 || near[..at].ends_with([' ', '(', '\n']))
}
