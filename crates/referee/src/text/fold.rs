//! Folds away case and typography, and remembers where each byte came from.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// What every space that binds, as in a grouped number, folds to.
pub(super) const BINDING_SPACE: char = '\u{a0}';
/// What long dashes fold to. They are never a minus sign or a hyphen.
pub(super) const LONG_DASH: char = '—';
const SOFT_HYPHEN: char = '\u{ad}';

/// A text and its folded form.
#[derive(Clone, Debug)]
pub(super) struct Folded {
    pub(super) original: String,
    pub(super) text: String,
    /// The original offset of each folded byte; empty where the two agree.
    origins: Vec<usize>,
    /// Folded offsets, ascending, at which a word hyphenated at a line's end was joined.
    pub(super) joins: Vec<usize>,
}

impl Folded {
    pub(super) fn new(original: &str) -> Self {
        let mut folded = Self {
            original: original.to_owned(),
            text: String::new(),
            origins: Vec::new(),
            joins: Vec::new(),
        };
        if original.is_ascii() && !(original.contains('\n') && original.contains('-')) {
            folded.text = original.to_ascii_lowercase();
            return folded;
        }
        let (mut resume, mut previous) = (0, ' ');
        for (at, c) in original.char_indices() {
            if at < resume {
                continue;
            }
            if matches!(c, '-' | '‐' | SOFT_HYPHEN)
                && is_letter(previous)
                && let Some(rest) = word_on_next_line(&original[at + c.len_utf8()..])
            {
                folded.joins.push(folded.text.len());
                resume = original.len() - rest.len();
                continue;
            }
            // A letter and the marks after it are composed first, so that every spelling of it folds alike.
            let after = at + c.len_utf8();
            resume = original.len() - original[after..].trim_start_matches(joins_a_letter).len();
            if resume == after {
                folded.push(c, previous);
            } else {
                original[at..resume].nfc().for_each(|part| folded.push(part, previous));
            }
            folded.origins.resize(folded.text.len(), at);
            previous = c;
        }
        folded
    }

    fn push(&mut self, c: char, previous: char) {
        let text = &mut self.text;
        match c {
            _ if c.is_ascii() => text.push(c.to_ascii_lowercase()),
            _ if is_invisible(c) => {}
            '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}' => text.push(BINDING_SPACE),
            '´' => text.push('\''),
            '″' => text.push('"'),
            'İ' => text.push('i'),
            'ß' | 'ẞ' => text.push_str("ss"),
            // Decomposed, 6½ would begin with 61, and a Korean syllable would fall into letters.
            '¼'..='¾' | '⅐'..='⅞' | '가'..='힣' => text.push(c),
            // In Chinese and Japanese this comma parts numbers; it does not group digits.
            '，' => text.push_str(", "),
            _ => {
                // Nor is 10² the number 102.
                if previous.is_ascii_digit() && c.is_numeric() && !is_full_size_digit(c) {
                    text.push('^');
                }
                decompose_compatible(c, |part| text.extend(part.to_lowercase().map(plain)));
            }
        }
    }

    /// The range of the original that a folded range came from.
    pub(super) fn origin(&self, range: &Range<usize>) -> Range<usize> {
        let last = self.origins.get(range.end.saturating_sub(1));
        let (Some(&start), Some(&last)) = (self.origins.get(range.start), last) else {
            return range.clone();
        };
        let mut rest = self.original[last..].chars();
        rest.next();
        start..self.original.len() - rest.as_str().trim_start_matches(joins_a_letter).len()
    }

    /// A folded range as its author spelt it.
    pub(super) fn spelt(&self, range: &Range<usize>) -> &str {
        self.original.get(self.origin(range)).unwrap_or_default()
    }
}

/// Whether `c` is an accent, or a vowel or a final consonant of a Korean syllable.
fn joins_a_letter(c: char) -> bool {
    !c.is_ascii() && (is_combining_mark(c) || matches!(c, '\u{1161}'..='\u{11c2}'))
}

fn word_on_next_line(rest: &str) -> Option<&str> {
    let line = rest.trim_start_matches([' ', '\t', '\r']).strip_prefix('\n')?;
    Some(line.trim_start_matches([' ', '\t'])).filter(|line| line.starts_with(is_letter))
}

/// A word of Remit's own data, in the form in which it is found in a folded text.
pub(super) fn fold(word: &str) -> String {
    Folded::new(word).text
}

fn is_invisible(c: char) -> bool {
    matches!(c, SOFT_HYPHEN | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202c}' | '\u{2060}'
        | '\u{2066}'..='\u{2069}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
}

fn plain(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '‛' | '′' | 'ʼ' | '‹' | '›' => '\'',
        '“' | '”' | '„' | '‟' | '«' | '»' => '"',
        '‐' | '‒' | '–' | '−' => '-',
        '―' => LONG_DASH,
        '⁄' => '/',
        'ς' => 'σ',
        '\u{66b}' => '.',
        '\u{66c}' => ',',
        _ => foreign_digit(c).unwrap_or(c),
    }
}

fn is_full_size_digit(c: char) -> bool {
    matches!(c, '０'..='９') || foreign_digit(c).is_some()
}

fn foreign_digit(c: char) -> Option<char> {
    const ZEROS: [u32; 20] = [
        0x660, 0x6f0, 0x7c0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66, 0xde6,
        0xe50, 0xed0, 0xf20, 0x1040, 0x1090, 0x17e0, 0x1810,
    ];
    let zero = ZEROS.iter().take_while(|&&zero| zero <= u32::from(c)).last()?;
    char::from_digit(u32::from(c) - zero, 10)
}

/// Whether `c` is of a script in which spaces do not part the words.
fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0xe00..=0x109f | 0x1780..=0x17ff | 0x3005..=0x30ff | 0x3400..=0x9fff
        | 0xac00..=0xd7a3 | 0xf900..=0xfaff | 0x20000..=0x3ffff)
}

/// Whether `c` goes on with a word in a script that has spaces.
#[inline]
pub(super) fn in_word(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_alphanumeric() || c == '_' } else { in_foreign_word(c) }
}

fn in_foreign_word(c: char) -> bool {
    !is_unspaced(c) && (c.is_alphanumeric() || is_combining_mark(c))
}

pub(super) fn is_letter(c: char) -> bool {
    in_word(c) && c != '_' && !c.is_numeric()
}
