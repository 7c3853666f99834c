//! Ranks passages by BM25.
//!
//! SQLite's FTS5 was tried in place of this ranker and its postings. Its k1 and b are fixed, and with
//! them it put the right passage first less often. Its searches of a large collection were also about
//! a hundred times slower. `docs/documents.md` gives the figures.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use super::index::{Index, Posting};
use super::terms;

// The values usual for passages, which differ less in length than whole documents do.
const K1: f32 = 0.9;
const B: f32 = 0.4;
/// What a word counts for when only a near spelling of it was found.
const NEAR_WEIGHT: f32 = 0.5;
const LONGEST_QUERY: usize = 2000;
const NO_PLACE: u32 = u32::MAX;

/// The passages that hold one term of a query.
pub(super) struct Match {
    postings: Vec<u8>,
    weight: f32,
}

pub(super) fn look_up(index: &Index, query: &str) -> rusqlite::Result<Vec<Match>> {
    let (mut telling, mut common) = (BTreeSet::new(), BTreeSet::new());
    terms::words(&query[..query.floor_char_boundary(LONGEST_QUERY)], |word| {
        if terms::is_common(word) { &mut common } else { &mut telling }.insert(terms::stem(word));
    });
    let mut matches = Vec::new();
    for term in if telling.is_empty() { common } else { telling } {
        let postings = index.postings(&term)?;
        if !postings.is_empty() {
            matches.push(Match { postings, weight: 1.0 });
        } else if let Some(near) = nearest(index, &term)? {
            matches.push(Match { postings: index.postings(&near)?, weight: NEAR_WEIGHT });
        }
    }
    Ok(matches)
}

/// For a word that no passage holds: one that is a slip of the hand, or an ending, away from it.
fn nearest(index: &Index, term: &str) -> rusqlite::Result<Option<String>> {
    const SHORTEST: usize = 5;
    let length = term.chars().count();
    if length < SHORTEST || !term.chars().all(char::is_alphabetic) {
        return Ok(None);
    }
    let distance = |known: &str| {
        let apart = known.chars().count().abs_diff(length);
        let is_ending =
            known.starts_with(term) || (term.starts_with(known) && length - apart >= SHORTEST);
        match apart {
            0 | 1 if strsim::osa_distance(term, known) == 1 => Some(1),
            2 | 3 if is_ending => Some(apart),
            _ => None,
        }
    };
    let candidates = index.terms_beginning(&term.chars().take(2).collect::<String>())?;
    Ok(candidates
        .into_iter()
        .filter_map(|known| Some((distance(&known)?, known)))
        .min()
        .map(|(_, known)| known))
}

pub(super) struct Hit {
    pub(super) document: usize,
    pub(super) passage: u32,
    pub(super) score: f64,
}

/// The passages of a collection, in the order of their documents.
///
/// That order settles ties, so results do not depend on the history of the index.
#[derive(Debug, Default)]
pub(super) struct Ranker {
    /// Each passage's number and length.
    passages: Vec<Posting>,
    /// For each document, where its passages end.
    ends: Vec<usize>,
    /// For each number, the passage's place in `passages`.
    places: Vec<u32>,
    total_length: u64,
}

impl Ranker {
    pub(super) fn add_document(&mut self, passages: &[Posting]) {
        for posting in passages {
            let number = posting.passage as usize;
            self.places.resize(self.places.len().max(number + 1), NO_PLACE);
            self.places[number] = self.passages.len() as u32;
            self.passages.push(*posting);
            self.total_length += u64::from(posting.count);
        }
        self.ends.push(self.passages.len());
    }

    pub(super) fn passages_of(&self, document: usize) -> impl Iterator<Item = u32> {
        let start = document.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        self.passages[start..self.ends[document]].iter().map(|posting| posting.passage)
    }

    /// Every passage that matches, best first. Only those taken are sorted.
    pub(super) fn rank(&self, matches: &[Match]) -> impl Iterator<Item = Hit> {
        let scored =
            self.scores(matches).into_iter().zip(0_u32..).filter(|(score, _)| *score > 0.0);
        // Positive floats are ordered as their bits are.
        let mut heap: BinaryHeap<_> =
            scored.map(|(score, place)| (score.to_bits(), Reverse(place))).collect();
        std::iter::from_fn(move || heap.pop()).map(|(score, Reverse(place))| Hit {
            document: self.ends.partition_point(|end| *end <= place as usize),
            passage: self.passages[place as usize].passage,
            score: (f64::from(f32::from_bits(score)) * 1e4).ceil() / 1e4,
        })
    }

    fn scores(&self, matches: &[Match]) -> Vec<f32> {
        let total = self.passages.len() as f32;
        let per_term = K1 * B * total / self.total_length.max(1) as f32;
        let mut scores = vec![0.0; self.passages.len()];
        for Match { postings, weight } in matches {
            let holders = (Posting::decode(postings).count() as f32).min(total);
            let rarity = weight * ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
            for Posting { passage, count } in Posting::decode(postings) {
                let place = self.places.get(passage as usize).copied().unwrap_or(NO_PLACE) as usize;
                let Some(score) = scores.get_mut(place) else { continue };
                let (count, length) = (f32::from(count), f32::from(self.passages[place].count));
                *score +=
                    rarity * count * (K1 + 1.0) / (count + K1 * (1.0 - B) + per_term * length);
            }
        }
        scores
    }
}
