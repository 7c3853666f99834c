//! Finds a value that stands whole in one of many texts, in a time that does not grow with them.
//!
//! `text::Index` compares by meaning, and takes a look-alike letter for its twin. This does not.

use std::collections::HashMap;
use std::ops::Range;

use super::links;
use super::spelling::{self, Kind};

/// Marks round a word that are no part of it.
const OPENING: &str = "([{<\"'`*_#«„“‘¿¡";
const CLOSING: &str = ")]}>\"'`*_.,;:!?»“”’…";

/// Texts, each cut into words.
#[derive(Debug, Default)]
pub(super) struct Wording {
    /// With single spaces between their words.
    texts: Vec<String>,
    words: Vec<Word>,
    /// The numbers of the words with each spelling, in lower case.
    by_spelling: HashMap<String, Vec<usize>>,
    /// The latest place of each link.
    links: HashMap<String, Found>,
}

#[derive(Debug)]
struct Word {
    text: usize,
    place: Range<usize>,
    /// Whether it goes on from the word before, as "June" does in "13 June".
    is_joined: bool,
}

/// Where a value stands.
#[derive(Clone, Debug)]
pub(super) struct Found {
    /// The texts are numbered in the order in which they were added.
    pub(super) text: usize,
    pub(super) place: Range<usize>,
}

pub(super) fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Wording {
    /// Adds a [`single_spaced`] text. No value is found in a part of one of the `units`.
    pub(super) fn add(&mut self, text: String, mut units: Vec<Range<usize>>) {
        let number = self.texts.len();
        for place in links::places(&text) {
            let spelling = spelling::of_link(&text[place.clone()]);
            self.links.insert(spelling, Found { text: number, place: place.clone() });
            units.push(place);
        }
        units.sort_by_key(|unit| unit.start);
        let (mut units, mut reach, mut end) = (units.into_iter().peekable(), 0, 0);
        for place in words_of(&text) {
            while let Some(unit) = units.next_if(|unit| unit.start < end) {
                reach = reach.max(unit.end);
            }
            end = place.end;
            let spelling = text[place.clone()].to_ascii_lowercase();
            self.by_spelling.entry(spelling).or_default().push(self.words.len());
            self.words.push(Word { text: number, is_joined: place.start < reach, place });
        }
        self.texts.push(text);
    }

    /// The latest place of a link with this spelling.
    pub(super) fn find_link(&self, spelling: &str) -> Option<Found> {
        self.links.get(spelling).cloned()
    }

    /// The latest place at which the value stands whole.
    pub(super) fn find(&self, value: &str) -> Option<Found> {
        let kind = spelling::kind_of(value);
        if kind == Kind::Link {
            return self.find_link(&spelling::of_link(value));
        }
        let value = single_spaced(value);
        // People leave the `#` out of an order's number.
        let id = value.strip_prefix('#').filter(|id| id.contains(|c: char| c.is_ascii_digit()));
        let value = id.unwrap_or(&value);
        let words = words_of(value);
        let (first, last) = (words.first()?, words.len() - 1);
        let lists =
            words.iter().map(|it| self.by_spelling.get(&value[it.clone()].to_ascii_lowercase()));
        let lists: Vec<_> = lists.collect::<Option<_>>()?;
        let (offset, rarest) = lists.into_iter().enumerate().min_by_key(|(_, list)| list.len())?;
        rarest.iter().rev().find_map(|number| {
            let number = number.checked_sub(offset)?;
            let (word, end) = (&self.words[number], self.words.get(number + last)?);
            let start = word.place.start.checked_sub(first.start)?;
            let place = start..start + value.len();
            let is_whole = !word.is_joined
                && end.text == word.text
                && end.place.end == start + words[last].end
                && self.words.get(number + last + 1).is_none_or(|next| !next.is_joined);
            let written = self.texts[word.text].get(place.clone())?;
            (is_whole && is_same(value, written, kind)).then_some(Found { text: word.text, place })
        })
    }

    /// The value with the words on both sides of it.
    pub(super) fn excerpt(&self, found: &Found) -> String {
        const MARGIN: usize = 120;
        let text = &self.texts[found.text];
        let start = text.floor_char_boundary(found.place.start.saturating_sub(MARGIN));
        let end = text.ceil_char_boundary(found.place.end + MARGIN);
        let cut = |is_cut: bool| if is_cut { "…" } else { "" };
        format!("{}{}{}", cut(start > 0), &text[start..end], cut(end < text.len()))
    }
}

/// Case does not matter in a mail address, in several words such as a street's name, or in the first
/// letter of a plain word. In an id or a password it does.
fn is_same(value: &str, written: &str, kind: Kind) -> bool {
    let is_plain_word =
        value.chars().all(char::is_alphabetic) && value.get(1..) == written.get(1..);
    value == written
        || (value.eq_ignore_ascii_case(written)
            && (kind == Kind::Address || value.contains(' ') || is_plain_word))
}

/// The places of a text's words, without the marks round them.
fn words_of(text: &str) -> Vec<Range<usize>> {
    let (mut words, mut start, mut before) = (Vec::new(), 0, ' ');
    let mut add = |place: Range<usize>| {
        let opened = text[place.clone()].trim_start_matches(|c| OPENING.contains(c));
        let word = opened.trim_end_matches(|c| CLOSING.contains(c));
        let word = word.strip_suffix("'s").or(word.strip_suffix("’s")).unwrap_or(word);
        let start = place.end - opened.len();
        words.extend(Some(start..start + word.len()).filter(|it| !it.is_empty()));
    };
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        let is_in_figure =
            before.is_ascii_digit() && text[end..].starts_with(|c: char| c.is_ascii_digit());
        // Chinese and Japanese put no spaces between words, so each of their signs counts as one.
        let is_sign = matches!(c, '\u{2e80}'..='\u{9fff}' | '\u{ff01}'..='\u{ff0f}' | '\u{ff1a}' | '\u{ff1f}');
        if is_sign || " ;()<>[]\"=|".contains(c) || (",:".contains(c) && !is_in_figure) {
            add(start..at);
            add(at..if is_sign { end } else { at });
            start = end;
        }
        before = c;
    }
    add(start..text.len());
    words
}
