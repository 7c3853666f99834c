//! Codes that people write in groups, such as a postcode, an IBAN or a phone number.

use super::scan::{has_digit, starts_with_digit};
use super::search::Text;

impl Text {
    /// The text without its spaces, if it is a code. Bare digits are not: "20 30" is two numbers.
    pub(super) fn as_code(&self) -> Option<String> {
        let text = &self.folded.text;
        if text.len() > 64 || !has_digit(text) {
            return None;
        }
        let code: String = text.split_whitespace().collect();
        let fits = code.len() >= 5
            && code.strip_prefix('+').unwrap_or(&code).bytes().all(|b| b.is_ascii_alphanumeric());
        let is_number = code.bytes().all(|b| b.is_ascii_digit()) && !code.starts_with('0');
        (fits && !is_number).then_some(code)
    }

    /// Whether some words in a row spell `code`, and no further group of digits adjoins them.
    pub(super) fn has_code(&self, code: &str) -> bool {
        let words: Vec<_> = self.folded.text.split_whitespace().collect();
        let follows_group = |at: usize| words[..at].last().is_some_and(|word| ends_in_digit(word));
        (0..words.len()).any(|at| !follows_group(at) && spell(&words[at..], code))
    }
}

fn ends_in_digit(word: &str) -> bool {
    word.ends_with(|c: char| c.is_ascii_digit())
}

fn spell(mut words: &[&str], mut code: &str) -> bool {
    while let [word, later @ ..] = words {
        if let Some(closing) = word.strip_prefix(code) {
            return match closing {
                "" => !later.first().is_some_and(|next| starts_with_digit(next)),
                _ => closing.chars().all(|c| ".,;:!?)".contains(c)),
            };
        }
        let Some(rest) = code.strip_prefix(word) else { break };
        (words, code) = (later, rest);
    }
    false
}
