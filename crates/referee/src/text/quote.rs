//! Finds a quote in a text, whatever the layout did to it.

use std::ops::Range;

use super::fold::{Folded, LONG_DASH, is_letter};

const MOST_FOUND: usize = 64;
/// Bounds the work on a text that has the quote's letters many times but never its words.
const MOST_TRIED: usize = 4096;

/// What stands before a character.
#[derive(Clone, Copy, PartialEq)]
enum Gap {
    None,
    /// It parts two words, or two numbers.
    Parting,
    /// Hyphenation at a line's end, which may or may not part two words.
    Either,
}

/// A text without its spaces, hyphens, emphasis, bullets and the bars between cells.
#[derive(Default)]
struct Squeezed {
    text: String,
    /// For each byte, its folded offset and what stood before it.
    bytes: Vec<(usize, Gap)>,
}

impl Squeezed {
    /// With `margins`, also without the `>` that begins each line of a block quotation.
    fn new(folded: &Folded, margins: bool) -> Self {
        let mut squeezed = Self::default();
        let mut joins = folded.joins.iter().peekable();
        let (mut previous, mut skipped) = (' ', false);
        let mut in_margin = margins;
        for (at, c) in folded.text.char_indices() {
            let c = if c == LONG_DASH { '-' } else { c };
            in_margin = (margins && c == '\n') || (in_margin && matches!(c, '>' | ' '));
            if in_margin || is_layout(c) || (c == '-' && is_letter(previous)) {
                skipped = true;
                continue;
            }
            let alike =
                (is_letter(previous) && is_letter(c)) || (previous.is_numeric() && c.is_numeric());
            let mut gap = if skipped && alike { Gap::Parting } else { Gap::None };
            while joins.next_if(|&&join| join <= at).is_some() {
                gap = Gap::Either;
            }
            // After a word, a hyphen that leans on a number is its sign.
            let before_sign = folded.text[..at].strip_suffix('-');
            let is_signed = before_sign.is_some_and(|before| before.ends_with([' ', '|']));
            if c.is_numeric() && is_letter(previous) && is_signed {
                squeezed.text.push('-');
                squeezed.bytes.push((at - 1, Gap::None));
            }
            squeezed.text.push(c);
            squeezed.bytes.push((at, gap));
            squeezed.bytes.extend((1..c.len_utf8()).map(|byte| (at + byte, Gap::None)));
            (previous, skipped) = (c, false);
        }
        squeezed
    }
}

/// Word processors draw a bullet in a PDF as U+F0B7.
fn is_layout(c: char) -> bool {
    c.is_whitespace() || matches!(c, '*' | '`' | '|' | '•' | '\u{f0b7}')
}

/// The ranges of the original text at which `quote` stands.
pub(super) fn find(folded: &Folded, quote: &str) -> Vec<Range<usize>> {
    let quote = Squeezed::new(&Folded::new(quote), false);
    if quote.text.is_empty() {
        return Vec::new();
    }
    let found = places(folded, &Squeezed::new(folded, false), &quote);
    if found.is_empty() && folded.text.contains("\n>") {
        return places(folded, &Squeezed::new(folded, true), &quote);
    }
    found
}

fn places(folded: &Folded, text: &Squeezed, quote: &Squeezed) -> Vec<Range<usize>> {
    let place = |(start, _)| {
        let bytes: &[(usize, Gap)] = text.bytes.get(start..start + quote.bytes.len())?;
        let same_words = (bytes.iter().zip(&quote.bytes).skip(1))
            .all(|(&(_, a), &(_, b))| a == b || a == Gap::Either || b == Gap::Either);
        same_words.then_some(folded.origin(&(bytes.first()?.0..bytes.last()?.0 + 1)))
    };
    text.text
        .match_indices(&quote.text)
        .take(MOST_TRIED)
        .filter_map(place)
        .take(MOST_FOUND)
        .collect()
}
