//! Finds many values in many texts, each in a time that does not grow with the texts.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use jiff::Timestamp;
use serde_json::Value;

use super::amount::Currency;
use super::calendar::month_named;
use super::lexeme::{Kind, Lexeme};
use super::number::Number;
use super::search::{Text, labels_in, scalar_text};

/// Texts in which a value may stand whole.
///
/// Most values are copied exactly, so a text is cut into lexemes only when a search gets that far.
#[derive(Debug, Default)]
pub(crate) struct Index {
    entries: Vec<Entry>,
    /// The entries that are exactly this text or this instant, or that spell this code.
    whole: HashMap<String, Vec<usize>>,
    /// The entry and the lexeme at which each key stands, by the key's hash.
    places: HashMap<u64, Vec<(usize, usize)>>,
    /// How many entries are in `places`, and how many have their codes in `whole`.
    lexed: usize,
    spelt: usize,
}

type Counts<'a> = &'a mut dyn FnMut(usize) -> bool;

#[derive(Debug)]
struct Entry {
    original: String,
    text: Option<Text>,
    /// The word that stood joined to this id in another entry, as in "order-8841".
    label: Option<String>,
    /// The entry that this one was cut from, or else its own number.
    from: usize,
    is_forgotten: bool,
}

/// What lexemes that mean the same have in common.
#[derive(Hash)]
enum Key<'a> {
    Spelling(&'a str),
    Number(&'a Number),
    Month(u32),
    Day(u32, Option<u32>),
    Clock(u32, u32),
    Mark(char),
    Currency,
}

impl Index {
    /// Adds texts, and gives the numbers by which they can be forgotten.
    pub(crate) fn add<S: Into<String>>(&mut self, texts: impl Iterator<Item = S>) -> Range<usize> {
        let first = self.entries.len();
        for original in texts.map(Into::into) {
            let from = self.entries.len();
            for spelling in instant(&original).into_iter().chain([original.clone()]) {
                self.whole.entry(spelling).or_default().push(from);
            }
            let entry = Entry { original, text: None, label: None, from, is_forgotten: false };
            self.entries.push(entry);
        }
        first..self.entries.len()
    }

    /// Adds strings, numbers and booleans.
    pub(crate) fn add_values<'v>(
        &mut self,
        values: impl Iterator<Item = &'v Value>,
    ) -> Range<usize> {
        self.add(values.filter_map(scalar_text))
    }

    pub(crate) fn forget(&mut self, numbers: Range<usize>) {
        self.entries.get_mut(numbers).into_iter().flatten().for_each(|it| it.is_forgotten = true);
    }

    /// Whether `value` stands whole in one of the texts. `name` says what the value is, so that
    /// "order-8841" holds the `order_id` 8841.
    pub(crate) fn has(&mut self, value: &Value, name: &str) -> bool {
        self.has_among(value, name, &mut |_| true)
    }

    /// The same, among the texts whose numbers `counts` accepts.
    pub(crate) fn has_among(&mut self, value: &Value, name: &str, counts: Counts<'_>) -> bool {
        let Some(spelling) = scalar_text(value) else { return false };
        // A database gives a boolean as 0 or 1.
        let flag = value.as_bool().map(|flag| u8::from(flag).to_string());
        let others = flag.into_iter().chain(instant(&spelling));
        if self.has_whole(&spelling, counts)
            || others.into_iter().any(|other| self.has_whole(&other, counts))
        {
            return true;
        }
        let wanted = Text::new(&spelling);
        self.lex();
        self.has_lexemes(&wanted, name, counts)
            || wanted.as_code().is_some_and(|code| {
                self.spell_codes();
                self.has_whole(&code, counts)
            })
    }

    fn is_live(&self, entry: usize) -> bool {
        !self.entries[self.entries[entry].from].is_forgotten
    }

    fn has_whole(&self, spelling: &str, counts: Counts<'_>) -> bool {
        let entries = self.whole.get(spelling).into_iter().flatten();
        entries.rev().any(|entry| self.is_live(*entry) && counts(self.entries[*entry].from))
    }

    /// Looks only round the places of the value's rarest lexeme.
    fn has_lexemes(&self, wanted: &Text, name: &str, counts: Counts<'_>) -> bool {
        let lists = wanted.core().iter().map(|lexeme| {
            let lists =
                own_keys(wanted, lexeme).into_iter().filter_map(|key| self.places.get(&key));
            lists.collect::<Vec<_>>()
        });
        let rarest = lists.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        // Marks of emphasis may stand between the lexemes of a value.
        let reach = 3 * wanted.core().len() + 2;
        let mut places = rarest.into_iter().flatten().flat_map(|list| list.iter().rev());
        places.any(|&(entry, at)| {
            let Entry { text: Some(text), label, .. } = &self.entries[entry] else { return false };
            let near = at.saturating_sub(reach)..text.lexemes.len().min(at + reach);
            self.is_live(entry)
                && label.as_ref().is_none_or(|label| labels_in(name).any(|it| it == *label))
                && text.places(wanted, near).next().is_some()
                && counts(self.entries[entry].from)
        })
    }

    fn lex(&mut self) {
        while let Some(entry) = self.entries.get(self.lexed) {
            let (number, from, text) = (self.lexed, entry.from, Text::new(&entry.original));
            for (at, lexeme) in text.lexemes.iter().enumerate() {
                for key in own_keys(&text, lexeme).into_iter().chain(keys_of_parts(&text, lexeme)) {
                    self.places.entry(key).or_default().push((number, at));
                }
            }
            let ids = text.joined_labels().filter(|_| from == number).map(|(label, id)| Entry {
                original: id.to_owned(),
                text: None,
                label: Some(label),
                from,
                is_forgotten: false,
            });
            self.entries.extend(ids);
            self.entries[number].text = Some(text);
            self.lexed += 1;
        }
    }

    fn spell_codes(&mut self) {
        for (number, entry) in self.entries.iter().enumerate().skip(self.spelt) {
            let text = entry.text.iter().filter(|_| entry.label.is_none());
            for code in text.flat_map(Text::codes) {
                self.whole.entry(code).or_default().push(number);
            }
        }
        self.spelt = self.entries.len();
    }
}

/// One spelling for an instant, whatever its zone.
fn instant(text: &str) -> Option<String> {
    Some(text.parse::<Timestamp>().ok()?.to_string())
}

fn hashed<'a>(keys: impl IntoIterator<Item = Key<'a>>) -> Vec<u64> {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    keys.into_iter().map(|key| HASHER.hash_one(key)).collect()
}

/// A lexeme that means the same, or that holds this one as a part, has one of these keys.
fn own_keys(text: &Text, lexeme: &Lexeme) -> Vec<u64> {
    let spelling = text.spelling(lexeme);
    let currency = Currency::named(spelling).map(|_| Key::Currency);
    match &lexeme.kind {
        Kind::Word => {
            let month = month_named(spelling).map(Key::Month);
            hashed([Some(Key::Spelling(spelling)), month, currency].into_iter().flatten())
        }
        Kind::Mark(mark) => hashed([Key::Mark(*mark)].into_iter().chain(currency)),
        Kind::Number(number, _) => hashed([Key::Number(number), Key::Spelling(spelling)]),
        Kind::Ordinal(rank) => hashed([Key::Number(&Number::whole(*rank))]),
        Kind::Day(day) => hashed([Key::Day(day.month, day.day)]),
        Kind::Clock(clock, _) => hashed([Key::Clock(clock.hour, clock.minute)]),
    }
}

/// The keys of the parts that mean something alone, such as a date's year.
fn keys_of_parts(text: &Text, lexeme: &Lexeme) -> Vec<u64> {
    match &lexeme.kind {
        Kind::Day(day) => {
            let year = day.year.map(|year| Number::whole(year.into()));
            let month = [Key::Month(day.month), Key::Day(day.month, None)];
            hashed(month.into_iter().chain(year.as_ref().map(Key::Number)))
        }
        Kind::Number(_, Some(_)) => hashed([Key::Currency]),
        // A word that was joined across a line's end may have been two.
        Kind::Word => {
            let Range { start, end } = lexeme.range;
            let later = &text.folded.joins[text.folded.joins.partition_point(|at| *at <= start)..];
            let halves = later.iter().take_while(|at| **at < end).take(2);
            let halves = halves.flat_map(|at| [start..*at, *at..end]);
            hashed(halves.map(|half| Key::Spelling(&text.folded.text[half])))
        }
        _ => Vec::new(),
    }
}
