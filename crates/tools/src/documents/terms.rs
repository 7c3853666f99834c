//! Turns text in any script into the terms that are indexed and searched for.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A longer word is a checksum or an embedded picture.
const LONGEST_WORD: usize = 96;

/// Whether a word says too little to search for, unless the query has no other.
pub(super) fn is_common(word: &str) -> bool {
    const COMMON: &[&str] = &[
        "a", "an", "and", "are", "as", "at", "be", "been", "but", "by", "can", "could", "did",
        "do", "does", "for", "from", "had", "has", "have", "how", "i", "if", "in", "into", "is",
        "it", "me", "my", "no", "not", "of", "on", "or", "our", "s", "should", "such", "that",
        "the", "their", "then", "there", "these", "they", "this", "to", "was", "we", "were",
        "what", "when", "where", "which", "who", "whom", "whose", "why", "will", "with", "would",
        "you", "your",
    ];
    word.len() <= 6 && COMMON.binary_search(&word).is_ok()
}

/// The term for a word. Its script chooses the stemmer.
pub(super) fn stem(word: &str) -> String {
    let algorithm = match word.chars().next() {
        Some('a'..='z') => Algorithm::English,
        Some('\u{400}'..='\u{4ff}') => Algorithm::Russian,
        Some('\u{600}'..='\u{6ff}') => Algorithm::Arabic,
        _ => return word.to_owned(),
    };
    Stemmer::create(algorithm).stem(word).into_owned()
}

/// Calls `each` with every word of `text`, in lower case and without accents.
///
/// Scripts without spaces give each pair of neighbouring characters, and each Chinese character alone.
pub(super) fn words(text: &str, mut each: impl FnMut(&str)) {
    let text = fold(text);
    let mut rest = text.as_str();
    while let Some(start) = rest.find(char::is_alphanumeric) {
        rest = &rest[start..];
        let unspaced = rest.starts_with(is_unspaced);
        let (word, after) = split_word(rest, unspaced);
        if unspaced {
            pairs(word, &mut each);
        } else if word.len() <= LONGEST_WORD {
            each(word);
            // A footnote's number, or an amount, may lean on the word after it.
            let letters = word.trim_start_matches(|c: char| c.is_ascii_digit());
            if letters.len() < word.len()
                && letters.len() > 3
                && letters.chars().all(char::is_alphabetic)
            {
                each(&word[..word.len() - letters.len()]);
                each(letters);
            }
            // A hyphen at the end of a line may have cut one word in two.
            if let Some(next) = after.strip_prefix("-\n") {
                let (second, _) = split_word(next.trim_start(), false);
                if (1..=LONGEST_WORD).contains(&second.len()) {
                    each(&format!("{word}{second}"));
                }
            }
        }
        rest = after;
    }
}

fn split_word(text: &str, unspaced: bool) -> (&str, &str) {
    let continues = |c: char| match c {
        _ if c.is_ascii() => c.is_ascii_alphanumeric() && !unspaced,
        _ => is_combining_mark(c) || (c.is_alphanumeric() && is_unspaced(c) == unspaced),
    };
    text.split_at(text.find(|c| !continues(c)).unwrap_or(text.len()))
}

fn pairs(run: &str, each: &mut impl FnMut(&str)) {
    let mut previous = None;
    for (at, c) in run.char_indices() {
        let end = at + c.len_utf8();
        if is_han(c) || c.len_utf8() == run.len() {
            each(&run[at..end]);
        }
        if let Some(start) = previous.replace(at) {
            each(&run[start..end]);
        }
    }
}

fn is_han(c: char) -> bool {
    matches!(c, '\u{3005}'..='\u{3007}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Chinese, Japanese, Thai, Lao, Tibetan, Burmese and Khmer; and Korean, whose words carry their particles.
pub(super) fn is_unspaced(c: char) -> bool {
    is_han(c)
        || matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}')
}

fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Accents, Hebrew and Arabic vowel signs, and characters that do not print.
    let is_optional = |c: &char| {
        matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5bd}' | '\u{640}' | '\u{64b}'..='\u{655}')
            || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
    };
    let mut folded = String::with_capacity(text.len());
    let mut previous = ' ';
    // The Cyrillic short i is a letter of its own, which the stemmer needs.
    let mut keep = |c: &char| {
        std::mem::replace(&mut previous, *c) == 'и' && *c == '\u{306}' || !is_optional(c)
    };
    for c in
        text.replace("\u{ad}\n", "").nfkd().flat_map(char::to_lowercase).filter(&mut keep).nfc()
    {
        match c {
            'ß' => folded.push_str("ss"),
            'ς' => folded.push('σ'),
            'ı' => folded.push('i'),
            '\u{2010}' => folded.push('-'),
            _ => folded.push(c),
        }
    }
    folded
}
