//! Cuts folded text into lexemes: the units that stand whole or not at all.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use super::amount::{self, Currency, Start};
use super::calendar::{self, Clock, Day};
use super::fold::{Folded, LONG_DASH, in_word, is_letter};
use super::foreign::{self, Numerals};
use super::number::{self, Number};
use super::scan::{digits, gap, has_digit, keyword, phrase, split_while, starts_with_digit, word};
use super::spelled;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    /// A word, a code or an address. It means what it spells.
    Word,
    Mark(char),
    Number(Number, Option<Currency>),
    Ordinal(u64),
    Day(Day),
    /// With its offset from UTC in minutes, if it gives one.
    Clock(Clock, Option<i32>),
}

#[derive(Clone, Debug)]
pub(super) struct Lexeme {
    pub(super) kind: Kind,
    /// In the folded text.
    pub(super) range: Range<usize>,
}

pub(super) fn lex(folded: &Folded) -> Vec<Lexeme> {
    let numerals = Numerals::of(&folded.text);
    let lexemes = Vec::with_capacity((folded.text.len() / 4).min(64) + 1);
    let mut lexer = Lexer { folded, numerals, lexemes, no_code_before: 0, no_address_before: 0 };
    let mut rest = folded.text.trim_start();
    while let Some(first) = rest.chars().next() {
        rest = lexer.step(rest, first).trim_start();
    }
    lexer.lexemes
}

struct Lexer<'a> {
    folded: &'a Folded,
    numerals: Numerals,
    lexemes: Vec<Lexeme>,
    // What was scanned in vain is not scanned again, which keeps the time linear.
    no_code_before: usize,
    no_address_before: usize,
}

impl<'a> Lexer<'a> {
    fn offset(&self, rest: &str) -> usize {
        self.folded.text.len() - rest.len()
    }

    fn push(&mut self, kind: Kind, from: &str, rest: &'a str) -> &'a str {
        self.lexemes.push(Lexeme { kind, range: self.offset(from)..self.offset(rest) });
        rest
    }

    fn step(&mut self, text: &'a str, first: char) -> &'a str {
        let before = self.folded.text[..self.offset(text)].chars().next_back().unwrap_or(' ');
        if in_word(first) {
            return self.word_or_figure(text);
        }
        let rest = &text[first.len_utf8()..];
        let is_joined = in_word(before) || ")%-.$€£".contains(before);
        let start = if is_joined { Start::Joined } else { Start::Free };
        if let Some((number, currency, rest)) = amount::read(text, start, self.numerals) {
            return self.push(Kind::Number(number, currency), text, rest);
        }
        let hyphen = first == '-'
            && in_word(before)
            && rest.starts_with(in_word)
            && (is_letter(before) || rest.starts_with(is_letter));
        if hyphen || (first == '#' && !in_word(before) && rest.starts_with(in_word)) {
            return rest;
        }
        // A run of Chinese numerals is one word, so that 三十 is not found in 三百三十.
        let is_numeral =
            |c: char| !c.is_ascii() && "〇零一二三四五六七八九十百千万萬亿億".contains(c);
        let (numerals, after) = split_while(text, is_numeral);
        match first {
            _ if !numerals.is_empty() => self.push(Kind::Word, text, after),
            _ if first.is_alphanumeric() => {
                self.push(Kind::Word, text, rest.trim_start_matches(is_combining_mark))
            }
            LONG_DASH => self.push(Kind::Mark('-'), text, rest),
            _ => self.push(Kind::Mark(first), text, rest),
        }
    }

    fn word_or_figure(&mut self, text: &'a str) -> &'a str {
        if let Some(rest) = self.address(text) {
            return self.push(Kind::Word, text, rest);
        }
        // Most words are plain, and trying each kind of figure on them would be most of the work.
        let (first, _) = word(text);
        if is_plain(first) && !foreign::may_begin_number(first) {
            debug_assert!(!begins_figure(text, self.numerals), "`{text}` begins with a figure");
            let rest = self.code(text).unwrap_or_else(|| after_word(text));
            return self.push(Kind::Word, text, rest);
        }
        if let Some((day, rest)) =
            calendar::day(text).filter(|(day, rest)| !self.is_verb(day, text, rest))
        {
            self.push(Kind::Day(day), text, rest);
            return self.time_of_day(rest).unwrap_or(rest);
        }
        if let Some((clock, offset, rest)) = calendar::clock(text, false) {
            return self.push(Kind::Clock(clock, offset), text, rest);
        }
        if let Some(rest) = self.code(text) {
            return self.push(Kind::Word, text, rest);
        }
        if let Some((value, rest)) = ordinal(text) {
            return self.push(Kind::Ordinal(value), text, rest);
        }
        if let Some((number, rest)) = self.list_item(text) {
            return self.push(Kind::Number(number, None), text, rest);
        }
        if let Some((number, currency, rest)) = amount::read(text, Start::Joined, self.numerals) {
            return self.push(Kind::Number(number, currency), text, rest);
        }
        let per_cent = || phrase(keyword(text, "per")?, &["cent"]);
        match keyword(text, "percent").or_else(per_cent) {
            Some(rest) => self.push(Kind::Mark('%'), text, rest),
            None => self.push(Kind::Word, text, after_word(text)),
        }
    }

    /// Reads an inner item of a list such as 1,2,3, where no comma is a decimal one.
    fn list_item(&self, text: &'a str) -> Option<(Number, &'a str)> {
        let before = self.folded.text[..self.offset(text)].strip_suffix(',')?;
        let (figure, rest) = digits(text);
        let listed = before.ends_with(|c: char| c.is_ascii_digit()) && rest.starts_with(',');
        Some((number::in_digits(figure).filter(|_| listed)?.0, rest))
    }

    /// Whether what looks like a date is the "30 may" of "30 may be returned".
    fn is_verb(&self, day: &Day, text: &str, rest: &str) -> bool {
        day.year.is_none()
            && self.folded.spelt(&(self.offset(text)..self.offset(rest))).ends_with(" may")
            && !matches!(word(gap(rest)).0, "" | "at" | "to" | "and" | "or" | "from" | "until")
    }

    /// Reads the time after a date, and drops what joins the two.
    fn time_of_day(&mut self, text: &'a str) -> Option<&'a str> {
        let iso = text.strip_prefix('t');
        let written = text.strip_prefix(',').unwrap_or(text);
        let start = iso.unwrap_or_else(|| gap(phrase(written, &["at"]).unwrap_or(written)));
        let (clock, offset, rest) = calendar::clock(start, iso.is_some())?;
        Some(self.push(Kind::Clock(clock, offset), start, rest))
    }

    /// Skips an email address or a URL.
    fn address(&mut self, text: &'a str) -> Option<&'a str> {
        if text.starts_with("https://") || text.starts_with("http://") {
            let url = split_while(text, |c| in_word(c) || "-.~:/?#@!$&+,;=%".contains(c)).0;
            return Some(&text[url.trim_end_matches(['.', ',', ';', ':', '!', '?']).len()..]);
        }
        if self.offset(text) < self.no_address_before {
            return None;
        }
        let rest = text.trim_start_matches(|c| in_word(c) || matches!(c, '.' | '+' | '-' | '\''));
        self.no_address_before = self.offset(rest);
        let host = rest.strip_prefix('@').filter(|host| host.starts_with(in_word))?;
        let name = split_while(host, |c| in_word(c) || matches!(c, '.' | '-')).0;
        let name = name.trim_end_matches(['.', '-']);
        name.contains('.').then(|| &host[name.len()..])
    }

    /// Skips a code such as ORD-8841 or 3/4/2026, but not a phrase such as 18-30 or 30-day.
    fn code(&mut self, text: &'a str) -> Option<&'a str> {
        if self.offset(text) < self.no_code_before {
            return None;
        }
        if let Some(rest) = slashed(text) {
            return Some(rest);
        }
        let mut rest = word(text).1;
        while let Some(next) = rest.strip_prefix('-').filter(|next| next.starts_with(in_word)) {
            rest = word(next).1;
        }
        let chain = &text[..text.len() - rest.len()];
        let spelt = self.folded.spelt(&(self.offset(text)..self.offset(rest)));
        if chain.contains('-') && has_digit(chain) && !is_phrase(chain, spelt) {
            return Some(after_word_parts(rest));
        }
        self.no_code_before = self.offset(rest);
        None
    }
}

/// Whether no number, date or time begins with this word.
fn is_plain(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_lowercase())
        && !matches!(
            word,
            "noon" | "midday" | "midnight" | "minus" | "negative" | "per" | "percent"
        )
        && !spelled::may_begin_number(word)
        && calendar::month_named(word).is_none()
        && Currency::named(word).is_none()
}

fn begins_figure(text: &str, numerals: Numerals) -> bool {
    calendar::day(text).is_some()
        || calendar::clock(text, false).is_some()
        || ordinal(text).is_some()
        || amount::read(text, Start::Joined, numerals).is_some()
}

fn ordinal(text: &str) -> Option<(u64, &str)> {
    let (figure, rest) = digits(text);
    match calendar::ordinal_ending(rest) {
        Some(rest) => Some((figure.parse().ok()?, rest)),
        None => spelled::ordinal(text),
    }
}

/// Skips a simple fraction, a number with a suffix, or three or more numbers between slashes.
fn slashed(text: &str) -> Option<&str> {
    let (first, mut rest) = digits(text);
    let (mut count, mut last) = (1, first);
    while let Some(next) =
        rest.strip_prefix('/').filter(|next| !first.is_empty() && starts_with_digit(next))
    {
        (last, rest) = digits(next);
        count += 1;
    }
    let fraction = first.len() == 1 && last.len() == 1 && first < last;
    // 8841/2 is one reference, where 8841/8850 is two.
    let suffixed = count == 2 && first.len() >= 4 && last.len() < first.len();
    (count > 2 || fraction || suffixed).then(|| word(rest).1)
}

/// Whether hyphenated parts are words around one number or a range, each with its own meaning.
fn is_phrase(chain: &str, spelt: &str) -> bool {
    const LEADS: [&str; 9] = ["mid", "early", "late", "pre", "post", "under", "over", "top", "to"];
    // Capitals mark a code such as 8841-AB.
    let is_code = !spelt.contains(char::is_lowercase);
    let (mut figures, mut may_follow, mut start) = (0, true, None);
    chain.split('-').all(|part| {
        let (figure, ending) = digits(part);
        if figure.is_empty() {
            may_follow = LEADS.contains(&part);
            return part.len() > 1
                && !has_digit(part)
                && (!is_code || amount::is_unit(part))
                && (figures > 0 || may_follow);
        }
        figures += 1;
        let known = matches!(ending, "" | "s" | "k" | "am" | "pm" | "st" | "nd" | "rd" | "th");
        let is_range =
            start.replace(figure).is_none_or(|start| !ending.is_empty() || is_range(start, figure));
        may_follow && figures <= 2 && is_range && (known || amount::is_unit(ending))
    })
}

/// Whether people would write these as the ends of a range. 8841-2 and 555-1234 are codes.
fn is_range(start: &str, end: &str) -> bool {
    let (Ok(from), Ok(to)) = (start.parse::<u64>(), end.parse::<u64>()) else { return false };
    let are_years = from >= 1000 && to < 2200;
    let are_hours = from <= 24 && to <= 24;
    are_hours || (from < to && (to < 1000 || to.is_multiple_of(50) || are_years))
}

/// Skips a word, with the signs that end names such as C++, F# and AB-.
fn after_word(text: &str) -> &str {
    let (first, rest) = word(text);
    let (signs, after) = split_while(rest, |c| matches!(c, '+' | '#' | '-'));
    let signed = first.len() <= 2
        && first.starts_with(is_letter)
        && matches!(signs, "+" | "++" | "#" | "-")
        && !after.starts_with(|c: char| c.is_alphanumeric() || "$€£".contains(c));
    match first.ends_with(|c: char| c.is_ascii_digit()) {
        _ if signed => after,
        true => after_word_parts(rest),
        false => rest,
    }
}

/// Skips the further parts of a word such as v1.2.3 or 16:9.
fn after_word_parts(mut rest: &str) -> &str {
    while let Some(next) = rest.strip_prefix(['.', ':', '^']).filter(|next| starts_with_digit(next))
    {
        rest = word(next).1;
    }
    rest
}
