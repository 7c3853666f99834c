//! Finds a value standing whole in a text.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use super::amount::{Currency, is_unit};
use super::calendar::{month_named, readings};
use super::fold::{Folded, in_word, is_letter};
use super::lexeme::{Kind, Lexeme, lex};
use super::quote;
use super::scan::{has_digit, split_while, starts_with_digit, word};

/// A search gives up, finding nothing, after this many comparisons for each lexeme of the text.
const EFFORT: usize = 32;
/// The longest value, in bytes, that has a shape.
const LONGEST_SHAPE: usize = 128;

/// A text, cut into lexemes.
#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub(super) folded: Folded,
    pub(super) lexemes: Vec<Lexeme>,
}

impl Text {
    pub(crate) fn new(text: &str) -> Self {
        let folded = Folded::new(text);
        Self { lexemes: lex(&folded), folded }
    }

    /// The text of a string, number or boolean. That of any other value is empty.
    pub(crate) fn of_value(value: &Value) -> Self {
        Self::new(&scalar_text(value).unwrap_or_default())
    }

    /// Whether `value` stands whole in this text, by meaning. An empty value never does.
    pub(crate) fn has(&self, value: &Self) -> bool {
        self.places(value, 0..self.lexemes.len()).next().is_some()
            || value.as_code().is_some_and(|code| self.codes().contains(&code))
    }

    /// The ids that stand joined to a word that says what they are, as in "order-8841", with the two
    /// set apart. `name` holds such words, as `order_id` and `orders.cancel` do.
    pub(crate) fn labelled_ids(&self, name: &str) -> Self {
        let labels: Vec<_> = labels_in(name).collect();
        let apart = self.joined_labels().filter(|(label, _)| labels.contains(label));
        Self::new(&apart.map(|(label, id)| format!("{label} {id};\n")).collect::<String>())
    }

    /// Each word that is made of letters and then an id, with a mark between them or without.
    pub(super) fn joined_labels(&self) -> impl Iterator<Item = (String, &str)> {
        self.lexemes.iter().filter(|lexeme| lexeme.kind == Kind::Word).filter_map(|lexeme| {
            let (label, rest) = split_while(self.spelling(lexeme), is_letter);
            let id = rest.trim_start_matches(['-', '_']);
            (label.len() > 2 && has_digit(id)).then(|| (singular(label), id))
        })
    }

    /// A word that could be taken for `value`: another one with its pattern of letters and digits.
    /// `key` says what the value is, such as `order_id`.
    pub(crate) fn rival_shape(&self, value: &Self, key: &str) -> Option<String> {
        let core = value.core();
        let pattern = &value.folded.text[core.first()?.range.start..core.last()?.range.end];
        if pattern.len() > LONGEST_SHAPE
            || !has_digit(pattern)
            || pattern.contains(char::is_whitespace)
        {
            return None;
        }
        self.lexemes.windows(core.len()).enumerate().find_map(|(at, found)| {
            let range = found.first()?.range.start..found.last()?.range.end;
            let spelling = &self.folded.text[range.clone()];
            let rival = spelling.chars().map(shape).eq(pattern.chars().map(shape))
                && (at..at + found.len()).all(|at| self.could_be_a_name(at, key))
                && !found.iter().zip(core).all(|(a, b)| self.equal(a, value, b));
            rival.then(|| self.folded.spelt(&range).to_owned())
        })
    }

    /// The byte ranges of the original text at which `quote` stands: the first 64.
    pub(crate) fn quote(&self, quote: &str) -> Vec<Range<usize>> {
        quote::find(&self.folded, quote)
    }

    /// Whether `value`, between `before` and `after`, stands in `span` and is whole in the whole text.
    pub(crate) fn has_within(
        &self,
        span: &Range<usize>,
        before: &str,
        value: &Value,
        after: &str,
    ) -> bool {
        let Some(value) = scalar_text(value).filter(|text| !Self::new(text).lexemes.is_empty())
        else {
            return false;
        };
        let form = Self::new(&format!("{before}{value}{after}"));
        // "{value} dollars" is not met by a bare number.
        let priced =
            |lexemes: &[Lexeme]| lexemes.iter().any(|l| matches!(l.kind, Kind::Number(_, Some(_))));
        let needs_currency = !(before.is_empty() && after.is_empty()) && priced(&form.lexemes);
        let origin = |lexeme: &Lexeme| self.folded.origin(&lexeme.range);
        let first = self.lexemes.partition_point(|lexeme| origin(lexeme).end <= span.start);
        let end = self.lexemes.partition_point(|lexeme| origin(lexeme).start < span.end);
        self.places(&form, first..end).filter(|found| !needs_currency || priced(found)).any(
            |found| {
                let inside =
                    |lexeme| origin(lexeme).start >= span.start && origin(lexeme).end <= span.end;
                // A quote may cut "$300" down to "300", but not to "3".
                found.iter().all(inside)
                    || self
                        .folded
                        .original
                        .get(span.clone())
                        .is_some_and(|cut| Self::new(cut).has(&form))
            },
        )
    }

    /// The lexemes, less a closing full stop and the words that only lead up to a date.
    pub(super) fn core(&self) -> &[Lexeme] {
        let core = match self.lexemes.as_slice() {
            [.., Lexeme { kind: Kind::Mark('.'), .. }, _] | [_] => self.lexemes.as_slice(),
            [core @ .., Lexeme { kind: Kind::Mark('.' | '。'), .. }] => core,
            all => all,
        };
        self.past_weekday(core).unwrap_or(core)
    }

    /// Skips the start of "Friday, the 6th of March 2026", if that day is a Friday.
    fn past_weekday<'a>(&self, lexemes: &'a [Lexeme]) -> Option<&'a [Lexeme]> {
        let (at, day) = lexemes.iter().take(4).enumerate().find_map(|(at, lexeme)| {
            if let Kind::Day(day) = lexeme.kind { Some((at, day)) } else { None }
        })?;
        let is_idle = |lexeme| match self.spelling(lexeme) {
            "the" | "," | "." => true,
            name => day.falls_on(name),
        };
        lexemes[..at].iter().all(is_idle).then(|| &lexemes[at..])
    }

    pub(super) fn spelling(&self, lexeme: &Lexeme) -> &str {
        &self.folded.text[lexeme.range.clone()]
    }

    /// Whether a lexeme of this text means the same as one of `other`.
    pub(super) fn equal(&self, ours: &Lexeme, other: &Self, theirs: &Lexeme) -> bool {
        match (&ours.kind, &theirs.kind) {
            (Kind::Word, Kind::Word) => self.spelling(ours) == other.spelling(theirs),
            (Kind::Number(a, of_a), Kind::Number(b, of_b)) => {
                a == b && Currency::agree(*of_a, *of_b)
            }
            (Kind::Day(a), Kind::Day(b)) => {
                (a.month, a.day) == (b.month, b.day) && agree(a.year, b.year)
            }
            (Kind::Clock(a, at_a), Kind::Clock(b, at_b)) => a == b && agree(*at_a, *at_b),
            // "Once" is a number only in a Spanish text, and may be a name there too.
            (Kind::Word, Kind::Number(..)) | (Kind::Number(..), Kind::Word) => {
                self.spelling(ours) == other.spelling(theirs)
            }
            (a, b) => a == b,
        }
    }

    /// Whether `wanted` is a part of `held` that means something alone, such as a date's year.
    fn has_part(&self, held: &Lexeme, value: &Self, wanted: &Lexeme) -> bool {
        match (&held.kind, &wanted.kind) {
            (Kind::Day(day), Kind::Day(part)) => {
                part.day.is_none() && (day.year, day.month) == (part.year, part.month)
            }
            (Kind::Day(day), Kind::Number(year, None)) => {
                day.year.is_some_and(|y| year.to_whole() == Some(y.into()))
            }
            (Kind::Day(day), Kind::Word) => month_named(value.spelling(wanted)) == Some(day.month),
            (Kind::Ordinal(rank), Kind::Number(number, None)) => {
                number.to_whole() == Some(*rank) && starts_with_digit(self.spelling(held))
            }
            (Kind::Number(_, held @ Some(_)), Kind::Word | Kind::Mark(_)) => {
                Currency::named(value.spelling(wanted))
                    .is_some_and(|named| Currency::agree(*held, Some(named)))
            }
            _ => false,
        }
    }

    /// Each run of lexemes among `within` that is `value`, whole.
    pub(super) fn places<'a>(
        &'a self,
        value: &'a Self,
        within: Range<usize>,
    ) -> impl Iterator<Item = &'a [Lexeme]> {
        let mut effort = within.len().saturating_mul(EFFORT);
        let end = within.end;
        within.filter_map(move |start| {
            let length = self.match_at(start..end, value, &mut effort)?;
            Some(&self.lexemes[start..start + length]).filter(|found| self.is_whole(found))
        })
    }

    /// How many lexemes at the start of `within` are `value`.
    fn match_at(&self, within: Range<usize>, value: &Self, effort: &mut usize) -> Option<usize> {
        let (mut wanted, mut at) = (value.core(), within.start);
        while let Some(next) = wanted.first() {
            *effort = effort.checked_sub(1)?;
            let held = self.lexemes.get(at).filter(|_| at < within.end)?;
            // "$30" is found in "costs 30", but not in "30 days".
            let measured = matches!(
                (&held.kind, &next.kind),
                (Kind::Number(_, None), Kind::Number(_, Some(_)))
            ) && self.unit_follows(at);
            let part =
                (at == within.start || wanted.len() == 1) && self.has_part(held, value, next);
            let used = match held.kind {
                _ if (self.equal(held, value, next) && !measured) || part => 1,
                Kind::Word if self.is_joined_from(held, value, wanted) => 2,
                Kind::Mark('*' | '`') if at > within.start => 0,
                _ => return None,
            };
            (wanted, at) = (&wanted[used..], at + 1);
        }
        Some(at - within.start)
    }

    /// Whether `held` is the next two words, hyphenated at a line's end.
    fn is_joined_from(&self, held: &Lexeme, value: &Self, wanted: &[Lexeme]) -> bool {
        let [first, second, ..] = wanted else { return false };
        self.folded.joins.binary_search(&(held.range.start + first.range.len())).is_ok()
            && self.spelling(held).strip_prefix(value.spelling(first))
                == Some(value.spelling(second))
    }

    /// Whether nothing around `found` makes it a piece of something else.
    fn is_whole(&self, found: &[Lexeme]) -> bool {
        const NEGATIONS: [&str; 5] = ["non-", "un-", "not-", "anti-", "ex-"];
        const CLITICS: [&str; 7] = ["s", "t", "d", "m", "re", "ll", "ve"];
        let (Some(first), Some(last)) = (found.first(), found.last()) else { return false };
        let (before, after) =
            (&self.folded.text[..first.range.start], &self.folded.text[last.range.end..]);
        let after_word = |mark| before.strip_suffix(mark).is_some_and(|b| b.ends_with(is_letter));
        let negated =
            NEGATIONS.iter().any(|n| before.strip_suffix(n).is_some_and(|b| !b.ends_with(in_word)))
                || after.strip_prefix('\'').is_some_and(|rest| word(rest).0 == "t");
        let dotted = (first.kind == Kind::Word && after_word('.'))
            || (last.kind == Kind::Word
                && after.strip_prefix('.').is_some_and(|a| a.starts_with(is_letter)));
        let clitic = after_word('\'') && CLITICS.contains(&self.spelling(first));
        let article = found.len() == 1 && self.folded.spelt(&first.range) == "a";
        !(negated || dotted || clitic || article)
    }

    fn unit_follows(&self, at: usize) -> bool {
        self.lexemes
            .get(at + 1)
            .is_some_and(|next| next.kind == Kind::Mark('%') || is_unit(self.spelling(next)))
    }

    /// Whether the word before a lexeme says what it names: "order 2024" is no year.
    fn is_labelled(&self, at: usize, key: &str) -> bool {
        let is_mark = |lexeme: &&Lexeme| matches!(lexeme.kind, Kind::Mark('.' | ':'));
        let before = self.lexemes[..at].iter().rev().take(2).find(|lexeme| !is_mark(lexeme));
        let mut labels = key.split(['_', '-']).chain(["number", "no", "id"]);
        before
            .is_some_and(|word| labels.any(|label| label.eq_ignore_ascii_case(self.spelling(word))))
    }

    /// Whether a lexeme is no date, time, year or amount.
    fn could_be_a_name(&self, at: usize, key: &str) -> bool {
        let lexeme = &self.lexemes[at];
        match &lexeme.kind {
            Kind::Word => readings(self.spelling(lexeme)).is_none(),
            Kind::Mark(_) => true,
            Kind::Number(number, None) => {
                let numbered = self.folded.text[..lexeme.range.start].ends_with('#');
                let year = number.to_whole().is_some_and(|n| (1900..2100).contains(&n))
                    && !self.is_labelled(at, key);
                let digits = self.spelling(lexeme).bytes().all(|b| b.is_ascii_digit());
                digits && (numbered || !(year || self.unit_follows(at)))
            }
            Kind::Number(..) | Kind::Ordinal(_) | Kind::Day(_) | Kind::Clock(..) => false,
        }
    }
}

/// The words of a tool's or an argument's name, as they would stand before an id.
pub(super) fn labels_in(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphabetic()).map(|word| singular(&word.to_lowercase()))
}

fn singular(word: &str) -> String {
    word.strip_suffix('s').unwrap_or(word).to_owned()
}

/// Whether two details are equal, or one is not given.
fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}

fn shape(c: char) -> char {
    match c {
        '0'..='9' => '9',
        _ if is_letter(c) => 'a',
        _ => c,
    }
}

pub(super) fn scalar_text(value: &Value) -> Option<Cow<'_, str>> {
    Some(match value {
        Value::String(text) => text.into(),
        Value::Bool(flag) => flag.to_string().into(),
        Value::Number(number) => remitrun_base::number::plain(number),
        Value::Null | Value::Array(_) | Value::Object(_) => return None,
    })
}
