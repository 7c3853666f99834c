//! Reads JSON that another program wrote.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use crate::number;

/// Reads JSON from outside, as [`tidied`] leaves it.
pub fn from_slice<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(&tidied(json))
}

/// Like [`from_slice`], from text.
pub fn from_str<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    from_slice(json.as_bytes())
}

/// The same JSON with two changes, for a reader that borrows from it.
///
/// Half a surrogate pair becomes U+FFFD. JavaScript and Python write one when they cut a text inside
/// an emoji, and no Rust string can hold it. A fraction is spelt as [`number::parse`] spells it, which
/// keeps its value. Text that is not JSON stays so, for the parser to refuse.
pub fn tidied(json: &[u8]) -> Cow<'_, [u8]> {
    let mut edits = Edits { json, edited: Vec::new(), copied: 0 };
    let mut at = 0;
    while let Some(byte) = json.get(at) {
        at = match byte {
            b'"' => edits.string(at + 1),
            b'-' | b'0'..=b'9' => edits.number(at),
            _ => at + 1,
        };
    }
    if edits.copied == 0 {
        return json.into();
    }
    edits.edited.extend_from_slice(&json[edits.copied..]);
    edits.edited.into()
}

struct Edits<'a> {
    json: &'a [u8],
    /// What stands in place of the first `copied` bytes of `json`.
    edited: Vec<u8>,
    copied: usize,
}

impl Edits<'_> {
    fn replace(&mut self, start: usize, length: usize, text: &str) {
        self.edited.extend_from_slice(&self.json[self.copied..start]);
        self.edited.extend_from_slice(text.as_bytes());
        self.copied = start + length;
    }

    /// Goes through a string from just inside its quote, and gives the place after it.
    fn string(&mut self, mut at: usize) -> usize {
        let json = self.json;
        let is_special = |byte: &u8| matches!(byte, b'"' | b'\\' | 0xED);
        while let Some(skipped) = json.get(at..).and_then(|rest| rest.iter().position(is_special)) {
            at += skipped;
            at += match (&json[at..], escaped_unit(json, at)) {
                ([b'"', ..], _) => return at + 1,
                (_, Some(0xD800..0xDC00))
                    if matches!(escaped_unit(json, at + 6), Some(0xDC00..0xE000)) =>
                {
                    12
                }
                (_, Some(0xD800..0xE000)) => {
                    self.replace(at, 6, r"\ufffd");
                    6
                }
                ([b'\\', ..], _) => 2,
                // A half that was written as bytes, with no escape.
                ([_, 0xA0..=0xBF, 0x80..=0xBF, ..], _) => {
                    self.replace(at, 3, "\u{fffd}");
                    3
                }
                _ => 1,
            };
        }
        json.len()
    }

    /// Goes through a number, and gives the place after it.
    fn number(&mut self, start: usize) -> usize {
        let in_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
        let length = self.json[start..].iter().take_while(in_number).count();
        let written = str::from_utf8(&self.json[start..start + length]).unwrap_or_default();
        if written.contains(['.', 'e', 'E'])
            && let Some(read) = number::parse(written).filter(|read| read.as_str() != written)
            && written.parse::<serde_json::Number>().is_ok()
        {
            // Spaces keep the columns that an error names.
            let padding = " ".repeat(length.saturating_sub(read.as_str().len()));
            self.replace(start, length, &format!("{read}{padding}"));
        }
        start + length
    }
}

/// The UTF-16 unit of a `\uXXXX` that starts here.
fn escaped_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn half_a_pair_is_read_as_the_replacement_character() {
        for (written, read) in [
            (r"a\ud83d", "a\u{fffd}"),
            (r"\uDE00b", "\u{fffd}b"),
            (r"\ud83d\ud83d\ude00\ude00", "\u{fffd}😀\u{fffd}"),
            (r"\ude00\ud83d\n", "\u{fffd}\u{fffd}\n"),
            (r"\ud83d\u0041", "\u{fffd}A"),
            (r#"\\ud83d \" 1.50 한"#, r#"\ud83d " 1.50 한"#),
        ] {
            let value: Value = from_str(&format!(r#"{{"{written}": ["{written}"]}}"#)).unwrap();
            assert_eq!(value, json!({ read: [read] }));
        }
        assert_eq!(from_slice::<String>(b"\"a\xed\xa0\xbd\"").unwrap(), "a\u{fffd}");
    }

    #[test]
    fn numbers_keep_their_values() {
        let json = "[19.90,1E2,5.0,-7,89470000123456789017,1.234567890123456789,true]";
        assert_eq!(
            from_str::<Value>(json).unwrap().to_string(),
            "[19.9,100.0,5.0,-7,89470000123456789017,1.234567890123456789,true]"
        );
    }

    #[test]
    fn what_is_not_json_is_still_refused() {
        for json in ["5.", "01.50", "-.5", "1e", "1.5.0", r#""\"#, r#""\ud83"#, r#""\ud83d"#] {
            assert!(from_str::<Value>(json).is_err(), "{json}");
        }
        assert_eq!(from_str::<Value>("[1.500, x]").unwrap_err().column(), 9);
    }
}
