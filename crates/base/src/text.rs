//! Turns the bytes of a file into text, and makes text safe to show in a terminal.

use std::borrow::Cow;

pub use encoding_rs::Encoding;
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

/// Why some bytes are not text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// They break the rules of their encoding.
    #[error("line {line} is not valid {encoding}")]
    Malformed {
        /// The first line at fault, from 1.
        line: usize,
        /// The name of the encoding.
        encoding: &'static str,
    },
    /// They hold the character zero, which no text does.
    #[error("the file is not text, or is UTF-32: it holds zero bytes")]
    Binary,
}

/// The text of a file in UTF-8 or UTF-16, with a line feed for every line end.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    decode_as(bytes, unicode_form(bytes)).map(|text| with_line_feeds(&text))
}

/// The text of a file in this encoding, or in the one that its byte order mark names.
pub fn decode_as<'a>(
    bytes: &'a [u8],
    unmarked: &'static Encoding,
) -> Result<Cow<'a, str>, DecodeError> {
    match unmarked.decode(bytes) {
        (text, ..) if text.contains('\0') => Err(DecodeError::Binary),
        (text, encoding, true) => {
            let sound = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            let line = 1 + sound.matches('\n').count();
            Err(DecodeError::Malformed { line, encoding: encoding.name() })
        }
        (text, ..) => Ok(text),
    }
}

/// Whether a file that begins like this is in UTF-8 or UTF-16, by the rule of YAML 1.2, section 5.2:
/// it has a byte order mark, or its first character is ASCII, half of which is zero in UTF-16.
pub fn unicode_form(start: &[u8]) -> &'static Encoding {
    match start {
        [0xff, 0xfe, ..] | [_, 0, ..] => UTF_16LE,
        [0xfe, 0xff, ..] | [0, _, ..] => UTF_16BE,
        _ => UTF_8,
    }
}

/// The text with a line feed for every line end, and without a byte order mark that was saved twice.
pub fn with_line_feeds(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}

/// Whether a terminal would obey the character, or reorder the line for it.
pub fn drives_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Others' text with an escape for each character that [drives a terminal](drives_terminal) and is not `kept`.
pub fn spell_out<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let harmful = |c: char| drives_terminal(c) && !kept.contains(&c);
    if !text.contains(harmful) {
        return text.into();
    }
    let mut spelt = String::with_capacity(text.len());
    for c in text.chars() {
        if harmful(c) { spelt.extend(c.escape_default()) } else { spelt.push(c) }
    }
    spelt.into()
}
