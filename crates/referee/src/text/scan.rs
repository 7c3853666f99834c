//! Small steps over folded text. Each takes the rest of the text and returns what is left of it.

use super::fold::{BINDING_SPACE, in_word};

pub(super) fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()))
}

pub(super) fn word(text: &str) -> (&str, &str) {
    let ascii = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric()).count();
    match text.as_bytes().get(ascii) {
        Some(b'_' | 0x80..) => split_while(text, in_word),
        _ => text.split_at(ascii),
    }
}

pub(super) fn digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

pub(super) fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

pub(super) fn has_digit(text: &str) -> bool {
    text.chars().any(char::is_numeric)
}

/// Skips the space inside a phrase, which may wrap once but does not cross a blank line or a tab.
pub(super) fn gap(text: &str) -> &str {
    let blank = [' ', '\r', BINDING_SPACE];
    let rest = text.trim_start_matches(blank);
    rest.strip_prefix('\n').map_or(rest, |line| line.trim_start_matches(blank))
}

/// Skips a hyphen or a gap.
pub(super) fn link(text: &str) -> &str {
    text.strip_prefix('-').unwrap_or_else(|| gap(text))
}

/// Skips `expected`, if it stands there as a whole word.
pub(super) fn keyword<'a>(text: &'a str, expected: &str) -> Option<&'a str> {
    text.strip_prefix(expected).filter(|rest| !rest.starts_with(in_word))
}

/// Skips several words in a row.
pub(super) fn phrase<'a>(text: &'a str, words: &[&str]) -> Option<&'a str> {
    words.iter().try_fold(text, |rest, expected| keyword(link(rest), expected))
}

/// Whether a figure ends here, and does not go on as a word, a decimal or a time.
pub(super) fn ends_figure(rest: &str) -> bool {
    !rest.starts_with(in_word) && !rest.strip_prefix(['.', ',', ':']).is_some_and(starts_with_digit)
}
