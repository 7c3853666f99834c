//! Codes that people write in groups, such as a postcode, an IBAN or a phone number.

use super::scan::{has_digit, starts_with_digit};
use super::search::Text;

/// The most bytes and the most groups that a code has. An IBAN has up to nine groups.
const LONGEST: usize = 64;
const MOST_GROUPS: usize = 12;

impl Text {
    /// The text without its spaces, if it is a code. Bare digits are not: "20 30" is two numbers.
    pub(super) fn as_code(&self) -> Option<String> {
        let text = &self.folded.text;
        if text.len() > LONGEST || !has_digit(text) {
            return None;
        }
        let code: String = text.split_whitespace().collect();
        let fits = code.len() >= 5
            && code.strip_prefix('+').unwrap_or(&code).bytes().all(|b| b.is_ascii_alphanumeric());
        let is_number = code.bytes().all(|b| b.is_ascii_digit()) && !code.starts_with('0');
        (fits && !is_number).then_some(code)
    }

    /// Each code that some words in a row spell, where no further group of digits adjoins them.
    pub(super) fn codes(&self) -> Vec<String> {
        let words: Vec<_> = self.folded.text.split_whitespace().collect();
        let mut codes = Vec::new();
        for start in 0..words.len() {
            if words[..start]
                .last()
                .is_some_and(|word| word.ends_with(|c: char| c.is_ascii_digit()))
            {
                continue;
            }
            let mut code = String::new();
            for (at, word) in words.iter().enumerate().skip(start).take(MOST_GROUPS) {
                let group = word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
                if code.len() + group.len() > LONGEST {
                    break;
                }
                code.push_str(group);
                let is_closed = group.len() < word.len();
                let goes_on = words.get(at + 1).is_some_and(|next| starts_with_digit(next));
                if (is_closed || !goes_on) && has_digit(&code) {
                    codes.push(code.clone());
                }
                if is_closed {
                    break;
                }
            }
        }
        codes
    }
}
