//! Cuts free text into sentences, and a sentence into clauses.

use std::ops::Range;

use super::vocabulary::{Meaning, Phrase, Role, Vocabulary};
use crate::text::{Text, Token, TokenKind};

/// A longer stretch without a full stop is cut, which bounds the work on each word.
const LONGEST: usize = 120;

/// A sentence, or one line of a list or a table.
pub(super) struct Sentence<'a> {
    pub(super) tokens: &'a [Token<'a>],
    /// The vocabulary's phrases that stand in it, each with its first token.
    pub(super) phrases: Vec<(usize, &'a Phrase)>,
}

/// The byte at which each sentence of a text ends. The last may be unfinished.
pub(crate) fn sentence_ends(text: &str) -> Vec<usize> {
    let text = Text::new(text);
    let tokens = text.tokens();
    ranges(&tokens).filter_map(|range| Some(tokens.get(range)?.last()?.place.end)).collect()
}

pub(super) fn sentences<'a>(
    tokens: &'a [Token<'a>],
    vocabulary: &'a Vocabulary,
) -> Vec<Sentence<'a>> {
    let sentence = |range: Range<usize>| {
        let tokens = &tokens[range];
        let at = |at: usize| vocabulary.at(&tokens[at..]).map(move |phrase| (at, phrase));
        Sentence { tokens, phrases: (0..tokens.len()).flat_map(at).collect() }
    };
    ranges(tokens).map(sentence).collect()
}

fn ranges<'a>(tokens: &'a [Token<'a>]) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut start = 0;
    (1..=tokens.len()).filter_map(move |end| {
        let is_last = tokens
            .get(end)
            .is_none_or(|next| next.begins_line || closes(&tokens[start..end], next));
        (is_last || end - start >= LONGEST).then(|| std::mem::replace(&mut start, end)..end)
    })
}

/// Whether `next` begins a new sentence on the same line.
fn closes(sentence: &[Token<'_>], next: &Token<'_>) -> bool {
    let [.., before, last] = sentence else { return false };
    let is_apart = last.place.end < next.place.start;
    // The point of "e.g." or of "No. 5" ends no sentence, and nor does that of a list's "1."
    let is_short = before.folded.len() <= 2 && !before.is_mark(")") && before.folded != "it";
    let goes_on = next.spelt.starts_with(char::is_lowercase)
        || (is_short
            && before.kind == TokenKind::Word
            && !next.spelt.chars().skip(1).any(char::is_lowercase)
            && next.folded != "i")
        || (sentence.len() == 2 && before.amount().is_some());
    is_apart && (last.is_mark("!?") || (last.is_mark(".") && !goes_on))
}

impl Sentence<'_> {
    /// The phrases with this role that lie within `range`. With a language, only that language's.
    pub(super) fn playing(
        &self,
        role: Role,
        language: Option<usize>,
        range: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> {
        self.phrases.iter().filter_map(move |(at, phrase)| {
            let end = at + phrase.words.len();
            let fits = phrase.meaning == Meaning::Role(role)
                && language.is_none_or(|language| language == phrase.language);
            (fits && range.start <= *at && end <= range.end).then_some(*at..end)
        })
    }

    pub(super) fn has(&self, role: Role, language: usize, range: Range<usize>) -> bool {
        self.playing(role, Some(language), range).next().is_some()
    }

    /// The start of the longest phrase with this role that ends just before `end`.
    pub(super) fn ending_at(&self, role: Role, language: usize, end: usize) -> Option<usize> {
        let found = self.playing(role, Some(language), 0..end).filter(|it| it.end == end);
        found.map(|it| it.start).min()
    }

    /// Whether a token is one of two commas round words such as "as requested".
    pub(super) fn sets_off_success(&self, at: usize, language: usize) -> bool {
        let is_comma = |at: usize| self.tokens.get(at).is_some_and(|it| it.is_mark(","));
        let mut phrases = self.playing(Role::Success, Some(language), 1..self.tokens.len());
        phrases.any(|it| {
            is_comma(it.start - 1) && is_comma(it.end) && [it.start - 1, it.end].contains(&at)
        })
    }

    /// The clause round a token. The commas of a list of ids part no clauses.
    pub(super) fn clause(&self, at: usize, language: usize) -> Range<usize> {
        let parts = |at: &usize| {
            let token = &self.tokens[*at];
            let is_id = |at: usize| self.tokens.get(at).is_some_and(looks_like_id);
            let in_list = token.is_mark(",")
                && is_id(at.wrapping_sub(1))
                && (is_id(at + 1)
                    || (is_id(at + 2) && self.has(Role::Joiner, language, at + 1..at + 2)));
            // A point within a sentence belongs to an abbreviation, and "as requested" may stand in commas.
            let is_inner_point =
                token.is_mark(".") && self.tokens.get(at + 1).is_some_and(|it| !it.is_mark("."));
            let is_question =
                token.is_mark("(") && self.tokens[*at..].iter().any(|it| it.is_mark("?"));
            let is_idle = in_list || is_inner_point || self.sets_off_success(*at, language);
            (token.is_mark(",;:-|.!?…¿¡") && !is_idle)
                || is_question
                || self.has(Role::Break, language, *at..at + 1)
        };
        let start = (0..at).rev().find(parts).map_or(0, |at| at + 1);
        start..(at + 1..self.tokens.len()).find(parts).unwrap_or(self.tokens.len())
    }
}

/// Whether a token could name a record: a code, a word in capitals, or a number of some length.
pub(super) fn looks_like_id(token: &Token<'_>) -> bool {
    match token.kind {
        TokenKind::Word => {
            token.folded.contains(|c: char| c.is_ascii_digit()) || is_in_capitals(token)
        }
        TokenKind::Number(_) => {
            token.is_numbered
                || (token.folded.len() > 2 && token.folded.bytes().all(|it| it.is_ascii_digit()))
        }
        _ => false,
    }
}

pub(super) fn is_in_capitals(token: &Token<'_>) -> bool {
    (5..=12).contains(&token.spelt.len()) && token.spelt.bytes().all(|it| it.is_ascii_uppercase())
}
