//! Cuts a document's text into passages, along its headings, pages and paragraphs.

use std::ops::Range;

use super::formats::{Block, Outline};

/// Paragraphs under one heading are gathered until a passage has about this many characters.
const GATHER: usize = 1200;
/// Only a paragraph, list or table longer than this is cut.
const LONGEST: usize = 4000;
/// Titles and headings are repeated with every passage.
const LONGEST_LABEL: usize = 200;

/// A passage, without what it shares with the rest of its document.
#[derive(Default)]
pub(super) struct Excerpt {
    pub(super) heading: Option<String>,
    pub(super) page: Option<u32>,
    /// In characters.
    pub(super) start: usize,
    pub(super) text: String,
}

/// There is always one passage, so that a document of facts alone can be found and read.
pub(super) fn cut(outline: &Outline, title: Option<&str>) -> Vec<Excerpt> {
    let mut cutter = Cutter { text: &outline.text, title, ..Cutter::default() };
    outline.blocks.iter().for_each(|block| cutter.add(block));
    cutter.close();
    if cutter.done.is_empty() {
        cutter.done.push(Excerpt::default());
    }
    cutter.done
}

/// A title or heading on one line, and not too long.
pub(super) fn label(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(LONGEST_LABEL).collect()
}

#[derive(Default)]
struct Cutter<'a> {
    text: &'a str,
    title: Option<&'a str>,
    /// The headings in force, with their levels.
    trail: Vec<(u8, String)>,
    /// The bytes of the passage being gathered.
    open: Option<Range<usize>>,
    length: usize,
    has_body: bool,
    page: Option<u32>,
    /// One place in the text, in bytes and in characters.
    counted: (usize, usize),
    done: Vec<Excerpt>,
}

impl Cutter<'_> {
    fn add(&mut self, block: &Block) {
        // A heading with nothing of its own stays with the subheading that follows.
        let ends_section =
            |level| self.has_body || self.trail.last().is_some_and(|(open, _)| *open >= level);
        if block.page != self.page
            || block.heading.as_ref().is_some_and(|(level, _)| ends_section(*level))
        {
            self.close();
        }
        self.page = block.page;
        if let Some((level, words)) = &block.heading {
            self.trail.retain(|(open, _)| open < level);
            self.trail.push((*level, label(words)));
        }
        let mut rest = block.range.clone();
        while !rest.is_empty() {
            let piece = rest.start..rest.start + first_piece(&self.text[rest.clone()]);
            let length = self.text[piece.clone()].chars().count();
            // What lies between two blocks, such as a comment, must not come along.
            let is_apart = self
                .open
                .as_ref()
                .is_some_and(|open| !self.text[open.end..piece.start].trim().is_empty());
            if is_apart || (self.has_body && self.length + length > GATHER) {
                self.close();
            }
            self.open.get_or_insert(piece.clone()).end = piece.end;
            self.length += length;
            self.has_body |= block.heading.is_none() || self.length > GATHER;
            rest.start = piece.end;
        }
    }

    fn close(&mut self) {
        (self.length, self.has_body) = (0, false);
        let Some(open) = self.open.take() else { return };
        let text = self.text[open.clone()].trim_start();
        let start = open.end - text.len();
        self.counted = (start, self.counted.1 + self.text[self.counted.0..start].chars().count());
        let mut trail: Vec<_> = self
            .trail
            .iter()
            .map(|(_, words)| words.as_str())
            .filter(|words| !words.is_empty())
            .collect();
        if trail.len() > 1 && trail.first().copied() == self.title {
            trail.remove(0);
        }
        if !text.is_empty() {
            let heading = (!trail.is_empty()).then(|| trail.join(" > "));
            self.done.push(Excerpt {
                heading,
                page: self.page,
                start: self.counted.1,
                text: text.trim_end().to_owned(),
            });
        }
    }
}

/// How many bytes of `text` go into one passage. A cut never falls within a word if it can be helped.
fn first_piece(text: &str) -> usize {
    let offset = |characters| text.char_indices().nth(characters).map(|(at, _)| at);
    let (Some(least), Some(most)) = (offset(GATHER / 2), offset(LONGEST)) else {
        return text.len();
    };
    let window = &text[least..most];
    let breaks: [&[&str]; 4] = [
        &["\n\n", ".\n", ". ", "? ", "! ", "。", "！", "？", "। "],
        &["\n"],
        &[", ", "、", "，"],
        &[" "],
    ];
    let first = |marks: &&[&str]| {
        marks.iter().filter_map(|mark| Some(window.find(mark)? + mark.len())).min()
    };
    breaks.iter().find_map(first).map_or(most, |at| least + at)
}
