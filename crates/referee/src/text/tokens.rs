//! A text's lexemes in the plain form that the checks on free text read.

use std::ops::Range;

use super::lexeme::Kind;
use super::number::in_digits;
use super::search::{Text, scalar_text};

/// An amount as a whole number of ten-thousandths, so that arithmetic on it is exact.
pub(crate) type Amount = i128;
pub(crate) const ONE: Amount = 10_000;

/// A word, a figure or a mark.
#[derive(Clone, Debug)]
pub(crate) struct Token<'t> {
    pub(crate) kind: TokenKind,
    /// Without case or typography.
    pub(crate) folded: &'t str,
    /// As its author spelt it, and where.
    pub(crate) spelt: &'t str,
    pub(crate) place: Range<usize>,
    /// Its place among the text's lexemes, which is how [`super::Figures`] names it.
    pub(crate) number: usize,
    pub(crate) begins_line: bool,
    /// Whether `#` stands before it.
    pub(crate) is_numbered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TokenKind {
    Word,
    Mark(char),
    /// A number with no currency. It has no amount if it is too long or too fine for arithmetic.
    Number(Option<Amount>),
    Money(Option<Amount>),
    Ordinal,
    /// A date, as a count of days. One without a year is taken to be in a leap year.
    Day(Option<i64>),
    /// A time, as minutes after midnight.
    Clock(i64),
}

impl Token<'_> {
    pub(crate) fn amount(&self) -> Option<Amount> {
        match self.kind {
            TokenKind::Number(amount) | TokenKind::Money(amount) => amount,
            _ => None,
        }
    }

    pub(crate) fn day(&self) -> Option<i64> {
        if let TokenKind::Day(day) = self.kind { day } else { None }
    }

    pub(crate) fn is_mark(&self, marks: &str) -> bool {
        matches!(self.kind, TokenKind::Mark(mark) if marks.contains(mark))
    }
}

impl Text {
    /// Leaves out apostrophes, quotation marks and Markdown's emphasis, which part no words.
    pub(crate) fn tokens(&self) -> Vec<Token<'_>> {
        let (mut tokens, mut end) = (Vec::with_capacity(self.lexemes.len()), 0);
        for (number, lexeme) in self.lexemes.iter().enumerate() {
            let kind = match &lexeme.kind {
                Kind::Mark('*' | '`' | '\'' | '"' | '~') => continue,
                Kind::Mark(mark) => TokenKind::Mark(*mark),
                Kind::Word => TokenKind::Word,
                Kind::Number(number, None) => TokenKind::Number(number.to_amount()),
                Kind::Number(number, Some(_)) => TokenKind::Money(number.to_amount()),
                Kind::Ordinal(_) => TokenKind::Ordinal,
                Kind::Day(day) => TokenKind::Day(day.count()),
                Kind::Clock(clock, _) => TokenKind::Clock((clock.hour * 60 + clock.minute).into()),
            };
            let between = &self.folded.text[end..lexeme.range.start];
            tokens.push(Token {
                kind,
                folded: match self.spelling(lexeme) {
                    // The end of "isn't" is not the start of "T-shirt".
                    "t" if between.ends_with('\'') => "'t",
                    word => word.trim_matches('_'),
                },
                spelt: self.folded.spelt(&lexeme.range),
                place: self.folded.origin(&lexeme.range),
                number,
                begins_line: tokens.is_empty() || between.contains('\n'),
                is_numbered: between.ends_with('#'),
            });
            end = lexeme.range.end;
        }
        tokens
    }

    /// The text as it was given.
    pub(crate) fn original(&self) -> &str {
        &self.folded.original
    }
}

/// The folded words of a phrase, as [`Text::tokens`] would give them.
pub(crate) fn words_in(phrase: &str) -> Vec<String> {
    Text::new(phrase).tokens().iter().map(|token| token.folded.to_owned()).collect()
}

/// The amount that a JSON number, or a string that is only a number, stands for.
pub(crate) fn amount_of(value: &serde_json::Value) -> Option<Amount> {
    let spelling = scalar_text(value)?;
    let digits = spelling.trim_start_matches('-');
    let (number, "") = in_digits(digits)? else { return None };
    number.signed(digits.len() < spelling.len()).to_amount()
}
