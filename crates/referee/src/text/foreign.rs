//! Months and numbers in German, French and Spanish words.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use super::fold::{fold, in_word};
use super::number::Number;
use super::scan::{link, word};
use crate::locale::{CLDR, Language};

const LANGUAGES: [&str; 3] = ["de", "fr", "es"];

/// Common words that show a text's language: English, then each of [`LANGUAGES`].
const SIGNS: [&[&str]; 4] = [
    &["the", "and", "is", "you", "your", "to", "of", "for", "my", "it", "with", "have", "please"],
    &["der", "das", "und", "ist", "sie", "ich", "ihre", "nicht", "mit", "wir", "bitte", "meine"],
    &["le", "et", "est", "vous", "votre", "je", "pas", "pour", "avec", "nous", "une", "au", "du"],
    &["el", "y", "los", "las", "su", "para", "con", "por", "del", "una", "usted", "mi", "son"],
];

/// These are ordinary words in another language, so each is a number only in a text of its own.
const FALSE_FRIENDS: [&str; 12] = [
    "once", "elf", "seize", "cent", "quince", "sept", "mil", "null", "dos", "tres", "mille", "cien",
];

/// These are mostly articles or counts of nothing in particular, unless they are part of a longer number.
const ARTICLES: [&str; 9] = ["ein", "eine", "einem", "einen", "einer", "eines", "un", "une", "una"];

/// A number in words has no more words than this.
const MOST_WORDS: usize = 16;

/// One language's words, folded.
struct Words {
    months: HashMap<String, u64>,
    short_months: HashMap<String, u64>,
    cardinals: HashMap<String, u64>,
    ordinals: HashMap<String, u64>,
    /// The length of the longest cardinal.
    longest: usize,
}

static WORDS: LazyLock<[Words; 3]> = LazyLock::new(|| {
    let none = Language::default();
    LANGUAGES.map(|code| {
        let language = CLDR.languages.get(code).unwrap_or(&none);
        let folded = |words: &BTreeMap<String, u64>| -> HashMap<String, u64> {
            // People who type in a hurry leave accents out, or write "ae" for "ä".
            let spellings = |word: String| {
                let bare = word.replace(|c: char| !c.is_ascii(), "");
                [word.replace('\u{308}', "e"), bare, word]
            };
            let each = words.iter().map(|(word, value)| (spellings(fold(word)), *value));
            each.flat_map(|(spellings, value)| spellings.map(|word| (word, value))).collect()
        };
        let cardinals = folded(&language.cardinals);
        Words {
            months: folded(&language.months),
            short_months: folded(&language.short_months),
            ordinals: folded(&language.ordinals),
            longest: cardinals.keys().map(String::len).max().unwrap_or_default(),
            cardinals,
        }
    })
});

/// The first bytes of every number word, which spares most words the full search.
static STARTS: LazyLock<HashSet<&'static [u8]>> = LazyLock::new(|| {
    let words = WORDS.iter().flat_map(|words| words.cardinals.keys().chain(words.ordinals.keys()));
    words.map(|word| start_of(word)).collect()
});

fn start_of(word: &str) -> &[u8] {
    word.as_bytes().get(..3).unwrap_or(word.as_bytes())
}

pub(super) fn may_begin_number(word: &str) -> bool {
    STARTS.contains(start_of(word))
}

pub(super) fn month(name: &str) -> Option<u32> {
    WORDS.iter().find_map(|words| words.months.get(name)).map(|month| *month as u32)
}

/// A short name counts only after a day, since "ago" and "set" are English words too.
pub(super) fn short_month(name: &str) -> Option<u32> {
    let is_safe = name != "set";
    WORDS.iter().find_map(|it| it.short_months.get(name).filter(|_| is_safe)).map(|it| *it as u32)
}

pub(super) fn is_german_month(name: &str) -> bool {
    let [german, ..] = &*WORDS;
    german.months.contains_key(name) || german.short_months.contains_key(name)
}

/// The power of ten of a word such as "Millionen", after a number in digits.
pub(super) fn scale(name: &str) -> Option<u32> {
    let value = WORDS.iter().find_map(|words| words.cardinals.get(name))?;
    (*value >= 1_000_000).then(|| value.ilog10())
}

/// Reads the day of "vierzehnten Oktober" or "catorce de octubre", if a month in that language follows.
pub(super) fn day_in_words(text: &str) -> Option<(u32, &str)> {
    WORDS.iter().filter(|_| may_begin_number(word(text).0)).find_map(|words| {
        let (first, rest) = word(text);
        let ordinal = words.ordinals.get(first).map(|day| (*day, rest));
        let (day, rest) = ordinal.or_else(|| words.cardinal(text))?;
        let next = word(link(link(rest).strip_prefix("de ").unwrap_or(rest))).0;
        words.months.contains_key(next).then_some((day.try_into().ok()?, rest))
    })
}

/// Whose number words are read in one text.
#[derive(Clone, Copy)]
pub(super) enum Numerals {
    English,
    /// Those of one of [`LANGUAGES`], by its place there.
    Foreign(usize),
    /// The text is too short to show its language.
    Any,
}

impl Numerals {
    /// Goes by the common words at the start of a folded text.
    pub(super) fn of(text: &str) -> Self {
        let mut counts = [0; 4];
        for word in text.split(|c| !in_word(c)).take(200).filter(|it| (1..=6).contains(&it.len())) {
            for (count, signs) in counts.iter_mut().zip(SIGNS) {
                *count += usize::from(signs.contains(&word));
            }
        }
        // On a tie the earliest wins, which is English.
        match (0..counts.len()).rev().max_by_key(|language| counts[*language]) {
            _ if counts == [0; 4] => Self::Any,
            None | Some(0) => Self::English,
            Some(language) => Self::Foreign(language - 1),
        }
    }

    pub(super) fn cardinal(self, text: &str) -> Option<(Number, &str)> {
        let languages = match self {
            Self::Foreign(language) => WORDS.get(language..=language)?,
            Self::Any if may_begin_number(word(text).0) => &WORDS[..],
            Self::Any | Self::English => return None,
        };
        let found = languages.iter().filter_map(|words| words.cardinal(text));
        let (value, rest) = found.min_by_key(|(_, rest)| rest.len())?;
        let spelling = &text[..text.len() - rest.len()];
        let is_doubtful = match self {
            // French and English agree on "six", and only English goes on with "hundred".
            Self::Any => FALSE_FRIENDS.contains(&spelling) || spelling.starts_with("six"),
            _ => false,
        };
        let is_scale = scale(spelling).is_some();
        (!is_doubtful && !is_scale && !ARTICLES.contains(&spelling))
            .then(|| (Number::whole(value), rest))
    }
}

impl Words {
    /// Reads pieces such as "zwei", "hundert" and "tausend", whether or not spaces part them.
    fn cardinal<'a>(&self, text: &'a str) -> Option<(u64, &'a str)> {
        let (mut joined, mut ends, mut rest) = (String::new(), Vec::new(), text);
        while let (next, after) = word(rest)
            && (1..=128).contains(&next.len())
            && ends.len() < MOST_WORDS
        {
            joined.push_str(next);
            ends.push((joined.len(), after));
            rest = link(after);
        }
        // `room` is what the next piece must stay below, and `last_scale` the same for the next scale.
        let (mut total, mut group, mut room, mut last_scale) = (0, 0, 1000, u64::MAX);
        let (mut at, mut found) = (0, None);
        while let Some((length, value)) = self.piece(&joined[at..]) {
            if value >= 1000 && value < last_scale {
                (total, group) = (total + group.max(1) * value, 0);
                (room, last_scale) = (1000, value);
            } else if value < room {
                group += value;
                room = if value >= 100 { 100 } else { 0 };
            } else {
                break;
            }
            at += length;
            let end = ends.iter().find(|(end, _)| *end == at);
            found = end.map(|(_, rest)| (total + group, *rest)).or(found);
        }
        found.or_else(|| {
            // The longest piece may have run on into the next word, as "un" does in "un enfant".
            let (first, rest) = word(text);
            Some((*self.cardinals.get(first)?, rest))
        })
    }

    fn piece(&self, text: &str) -> Option<(usize, u64)> {
        let mut lengths = (2..=self.longest.min(text.len())).rev();
        lengths.find_map(|length| Some((length, *self.cardinals.get(text.get(..length)?)?)))
    }
}
