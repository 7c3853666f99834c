//! The figures in an answer's text, and the pool they must come from.

use foldhash::{HashMap, HashSet};
use jiff::ZonedDateTime;
use serde_json::Value;

use super::amount::Currency;
use super::calendar::{self, Clock, Day};
use super::lexeme::{Kind, Lexeme};
use super::number::Number;
use super::scan::has_digit;
use super::search::{Text, scalar_text};
use crate::json::descendants;

/// The figures that an answer's text may use.
#[derive(Debug, Default)]
pub(crate) struct Figures {
    numbers: HashMap<Number, Vec<Option<Currency>>>,
    /// Parts of dates, times and ids, and counts. They support no amount of money.
    parts: HashSet<Number>,
    words: HashSet<String>,
    /// Addresses, and words that could be an id although they have no digit.
    names: HashSet<String>,
    /// Ids in capitals, such as a booking's.
    codes: HashSet<String>,
    days: HashSet<Day>,
    /// Days that came with no year, and so may take any year in the pool.
    yearless: HashSet<Day>,
    clocks: HashSet<Clock>,
    /// Short values that have been added. Records repeat theirs, and each is read once.
    added: HashSet<String>,
}

impl Figures {
    pub(crate) fn add_text(&mut self, text: &str) {
        self.add_lexed(&Text::new(text));
    }

    pub(crate) fn add_lexed(&mut self, text: &Text) {
        for lexeme in &text.lexemes {
            match &lexeme.kind {
                Kind::Word => {
                    self.add_word(text.spelling(lexeme), text.folded.spelt(&lexeme.range))
                }
                Kind::Mark(_) => {}
                Kind::Number(number, currency) => {
                    // A balance of -30 may be told as a debt of 30.
                    if number.is_negative() {
                        self.add_number(&number.clone().signed(false), *currency);
                    }
                    self.add_number(number, *currency);
                    self.parts.extend(in_thousands(text.spelling(lexeme)));
                    self.add_ending(text.spelling(lexeme));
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
        let mut pending = vec![(value, "")];
        while let Some((value, name)) = pending.pop() {
            match value {
                Value::Number(number) if number.is_u64() && holds_no_money(name) => {
                    self.add_whole(number.as_u64().unwrap_or_default());
                    self.add_ending(&number.to_string());
                }
                Value::Array(items) => pending.extend(items.iter().map(|item| (item, name))),
                Value::Object(members) => {
                    members.keys().filter(|key| has_digit(key)).for_each(|key| self.add_text(key));
                    // Each number under `seats` is a count, whatever its own name.
                    let inherited = holds_no_money(name).then_some(name);
                    pending.extend(members.iter().map(|(own, it)| (it, inherited.unwrap_or(own))));
                }
                scalar => {
                    let text = scalar_text(scalar).unwrap_or_default();
                    if !self.added.contains(&*text) {
                        self.add_text(&text);
                        self.added.extend((text.len() <= 64).then(|| text.into_owned()));
                    }
                }
            }
        }
    }

    /// Adds a value, and the length of each list in it.
    pub(crate) fn add_record(&mut self, value: &Value) {
        self.add_value(value);
        descendants(value).filter_map(Value::as_array).for_each(|list| self.add_count(list.len()));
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
        let mut seen = HashSet::default();
        let lacking = self.lacking(text).map(|at| &text.lexemes[at]);
        let distinct = lacking.filter(|lexeme| seen.insert(text.spelling(lexeme)));
        distinct.map(|lexeme| text.folded.spelt(&lexeme.range).to_owned()).collect()
    }

    /// The places of those figures among the text's lexemes. A list's numbering is no figure.
    pub(crate) fn lacking(&self, text: &Text) -> impl Iterator<Item = usize> {
        let mut items = 0;
        (0..text.lexemes.len()).filter(move |at| {
            let lexeme = &text.lexemes[*at];
            if !is_figure(text, lexeme) {
                return false;
            }
            let item = numbering(text, lexeme).filter(|item| (1..=items + 1).contains(item));
            items = items.max(item.unwrap_or_default());
            item.is_none() && !self.holds(text, lexeme)
        })
    }

    pub(crate) fn holds_at(&self, text: &Text, at: usize) -> bool {
        text.lexemes.get(at).is_some_and(|lexeme| self.holds(text, lexeme))
    }

    /// Whether an address, or a word that could be an id, has been seen.
    pub(crate) fn names(&self, word: &str) -> bool {
        self.names.contains(word)
    }

    /// Whether one character parts this word from an id in capitals that has been seen.
    pub(crate) fn has_near_code(&self, word: &str) -> bool {
        let others = |at: usize| {
            ('0'..='9')
                .chain('a'..='z')
                .map(move |c| format!("{}{c}{}", &word[..at], &word[at + 1..]))
        };
        word.is_ascii()
            && !self.names(word)
            && (0..word.len()).flat_map(others).any(|other| self.codes.contains(&other))
    }

    fn add_number(&mut self, number: &Number, currency: Option<Currency>) {
        if !self.numbers.get(number).is_some_and(|held| held.contains(&currency)) {
            self.numbers.entry(number.clone()).or_default().push(currency);
        }
    }

    fn add_whole(&mut self, value: u64) {
        self.parts.insert(Number::whole(value));
    }

    /// Adds a word with digits, and the parts of one such as order-8841.
    fn add_word(&mut self, word: &str, spelt: &str) {
        let could_be_id = (5..=12).contains(&word.len());
        if (could_be_id || word.contains('@')) && !self.names.contains(word) {
            self.names.insert(word.to_owned());
        }
        if could_be_id && spelt.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit()) {
            self.codes.insert(word.to_owned());
        }
        if !has_digit(word) {
            return;
        }
        self.words.insert(word.to_owned());
        for part in word.split(['-', '_', '/']).filter(|part| has_digit(part)) {
            if part.starts_with('0') || !part.bytes().all(|b| b.is_ascii_digit()) {
                self.words.insert(part.to_owned());
            } else {
                self.parts.insert(Number::new(part, ""));
            }
        }
        self.add_ending(word);
        // An IBAN is written in groups of four.
        let is_iban =
            (15..=34).contains(&word.len()) && word.bytes().all(|it| it.is_ascii_alphanumeric());
        let groups = word.as_bytes().chunks(4).filter(|_| is_iban);
        self.words.extend(groups.map(|group| String::from_utf8_lossy(group).into_owned()));
        // People write `gift_card_123` as "gift card_123".
        self.words.extend(word.match_indices('_').take(4).map(|(at, _)| word[at + 1..].to_owned()));
        // "16GB" may be told as "16 GB".
        let (figure, unit) = super::scan::digits(word);
        if !figure.is_empty() && !has_digit(unit) {
            self.parts.insert(Number::new(figure, ""));
        }
        readings(word).for_each(|day| self.add_day(day));
    }

    /// People name a card or an account by its last four digits.
    fn add_ending(&mut self, id: &str) {
        let ending = id.get(id.len().saturating_sub(4)..).unwrap_or_default();
        if id.len() > 6 && ending.bytes().all(|it| it.is_ascii_digit()) {
            self.words.insert(ending.to_owned());
        }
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
            Kind::Number(number, currency) => {
                let spelling = text.spelling(lexeme);
                let is_held = |number: &Number| {
                    let mut held = self.numbers.get(number).into_iter().flatten();
                    held.any(|held| Currency::agree(*held, *currency))
                };
                let rest = text.folded.text[lexeme.range.end..].trim_start();
                is_held(number)
                    || (rest.starts_with('%') && is_held(&number.clone().scaled(-2)))
                    || (rest.starts_with('.') && self.holds_short_day(spelling))
                    || in_thousands(spelling).is_some_and(|it| is_held(&it))
                    || (currency.is_none()
                        && (self.parts.contains(number) || self.words.contains(spelling)))
            }
            Kind::Ordinal(rank) => self.holds_whole(*rank),
            Kind::Day(day) => self.holds_day(*day),
            Kind::Clock(clock, _) => self.clocks.contains(clock),
        }
    }

    /// German writes 14 October as "14.10."
    fn holds_short_day(&self, spelling: &str) -> bool {
        let parts = spelling
            .split_once('.')
            .and_then(|(day, month)| day.parse().ok().zip(month.parse().ok()));
        parts.is_some_and(|(day, month)| self.holds_day(Day { year: None, month, day: Some(day) }))
    }

    fn holds_whole(&self, value: u64) -> bool {
        let number = Number::whole(value);
        self.numbers.contains_key(&number) || self.parts.contains(&number)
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

/// Whether a member's name shows that it counts, names or dates something.
pub(crate) fn holds_no_money(name: &str) -> bool {
    const ENDINGS: [&str; 16] = [
        "id", "ids", "number", "zip", "code", "year", "date", "time", "at", "phone", "count",
        "quantity", "qty", "seats", "stock", "age",
    ];
    name.rsplit(['_', '-']).next().is_some_and(|last| ENDINGS.contains(&last))
}

/// "1.200" is twelve hundred in much of the world.
fn in_thousands(spelling: &str) -> Option<Number> {
    let digits = spelling.trim_matches(|c: char| !c.is_ascii_digit());
    let (first, last) = digits.split_once('.')?;
    let is_grouped = (1..=3).contains(&first.len()) && first != "0" && last.len() == 3;
    (is_grouped && !first.contains(',')).then(|| Number::new(&[first, last].concat(), ""))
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
