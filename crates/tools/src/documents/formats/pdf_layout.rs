//! Makes lines, paragraphs and headings of the glyphs on a PDF's pages.
//!
//! Distances are in ems, the size of the type.

use std::collections::BTreeMap;

use pdf_extract::{MediaBox, OutputDev, OutputError, Transform};

use super::Outline;
use super::flow::RAISED;
use crate::documents::terms::is_unspaced;

/// A wider gap between glyphs is a space.
const SPACE: f64 = 0.15;
/// The same beside a script without spaces, which is set a little apart from digits.
const WIDE_SPACE: f64 = 0.5;
/// A wider gap parts the cells of a table.
const CELL: f64 = 1.5;
/// A longer step down begins a paragraph.
const PARAGRAPH: f64 = 1.6;
/// Type this much larger than the body's is a heading, if there is little of it.
const HEADING: f64 = 1.12;
const LONGEST_HEADING: usize = 200;

struct Glyph {
    /// It may stand for several characters.
    text: String,
    left: f64,
    right: f64,
    y: f64,
    size: f64,
}

/// Where a line stands: the baseline and size of its largest glyph.
#[derive(Clone, Copy, Default)]
struct Place {
    page: u32,
    y: f64,
    size: f64,
}

#[derive(Default)]
pub(super) struct Layout {
    lines: Vec<(Place, String)>,
    /// The line being drawn.
    place: Place,
    glyphs: Vec<Glyph>,
}

impl OutputDev for Layout {
    fn begin_page(
        &mut self,
        page: u32,
        _: &MediaBox,
        _: Option<(f64, f64, f64, f64)>,
    ) -> Result<(), OutputError> {
        self.place.page = page;
        Ok(())
    }

    fn output_character(
        &mut self,
        at: &Transform,
        width: f64,
        spacing: f64,
        font_size: f64,
        text: &str,
    ) -> Result<(), OutputError> {
        // Measured along the baseline, so that a page on its side reads like any other.
        let scale = at.m11.hypot(at.m12);
        let (cos, sin) = (at.m11 / scale, at.m12 / scale);
        let (left, y) = (at.m31 * cos + at.m32 * sin, at.m32 * cos - at.m31 * sin);
        let right = left + (width * font_size + spacing.min(font_size * 0.3)) * scale;
        let size = (font_size * at.m21.hypot(at.m22)).abs();
        if (y - self.place.y).abs() > 0.7 * size.max(self.place.size) {
            self.finish_line();
        }
        if self.glyphs.is_empty() || (size > self.place.size && !text.trim().is_empty()) {
            (self.place.y, self.place.size) = (y, size);
        }
        let text = text.replace(char::is_whitespace, " ").replace(char::is_control, "");
        self.glyphs.push(Glyph { text, left, right, y, size });
        Ok(())
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
        self.finish_line();
        Ok(())
    }

    fn begin_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), OutputError> {
        Ok(())
    }
}

impl Layout {
    fn finish_line(&mut self) {
        let mut glyphs = std::mem::take(&mut self.glyphs);
        let has_leftward = glyphs.iter().any(|glyph| is_leftward(&glyph.text));
        if has_leftward {
            glyphs.sort_by(|a, b| a.left.total_cmp(&b.left));
        }
        let mut pieces = Vec::new();
        for (at, glyph) in glyphs.iter().enumerate() {
            pieces.extend(at.checked_sub(1).and_then(|previous| between(&glyphs[previous], glyph)));
            pieces.push(glyph.text.as_str());
        }
        if has_leftward {
            into_reading_order(&mut pieces);
        }
        let text = pieces.concat().split_whitespace().collect::<Vec<_>>().join(" ");
        if !text.is_empty() {
            self.lines.push((self.place, text));
        }
    }

    pub(super) fn finish(self) -> Outline {
        let mut use_of_size = BTreeMap::<u32, usize>::new();
        for (place, text) in &self.lines {
            *use_of_size.entry(place.half_points()).or_default() += text.len();
        }
        let body = use_of_size
            .iter()
            .max_by_key(|(_, bytes)| **bytes)
            .map_or(0.0, |(size, _)| f64::from(*size));
        let heading_sizes: Vec<_> = use_of_size
            .into_keys()
            .rev()
            .filter(|size| f64::from(*size) > body * HEADING)
            .collect();

        let mut outline = Outline::default();
        for paragraph in self.lines.chunk_by(|(line, _), (next, _)| line.runs_into(next)) {
            let (place, text) = (paragraph[0].0, join(paragraph));
            let rank = heading_sizes.iter().position(|size| *size == place.half_points());
            let level = rank
                .filter(|_| text.chars().count() <= LONGEST_HEADING)
                .map(|rank| rank.min(5) as u8 + 1);
            outline.push(&text, level, Some(place.page));
        }
        outline
    }
}

impl Place {
    fn half_points(&self) -> u32 {
        (self.size * 2.0).round() as u32
    }

    fn runs_into(&self, next: &Self) -> bool {
        self.page == next.page
            && self.half_points() == next.half_points()
            && (self.y - next.y).abs() < PARAGRAPH * self.size
    }
}

/// What the distance between two glyphs of a line stands for.
fn between(first: &Glyph, second: &Glyph) -> Option<&'static str> {
    let (before, after) = (first.text.chars().last()?, second.text.chars().next()?);
    let gap =
        (second.left - first.right).max(first.left - second.right) / first.size.max(second.size);
    let space = if runs_on(before) || runs_on(after) { WIDE_SPACE } else { SPACE };
    let is_raised = |glyph: &Glyph, other: &Glyph| {
        glyph.size < 0.85 * other.size && glyph.y - other.y > 0.15 * other.size
    };
    let opens_footnote = is_raised(first, second) && after.is_alphanumeric();
    // A bullet, or the dot after an item's number, is no cell.
    let is_mark =
        !before.is_ascii() && !before.is_alphanumeric() || matches!(before, '.' | ')' | ' ');
    if gap > CELL && !is_mark {
        Some(" | ")
    } else if gap > space || opens_footnote {
        Some(" ")
    } else {
        (is_raised(second, first) && before.is_alphanumeric() && after.is_ascii_digit())
            .then_some(RAISED)
    }
}

/// Hebrew and Arabic letters.
fn is_leftward(piece: &str) -> bool {
    piece.starts_with(|c: char| {
        c.is_alphabetic() && matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fefc}')
    })
}

/// Reorders the pieces of a line, given from left to right, that holds Hebrew or Arabic.
fn into_reading_order(pieces: &mut [&str]) {
    let is_rightward = |piece: &&str| piece.starts_with(char::is_alphabetic) && !is_leftward(piece);
    let leftward = pieces.iter().filter(|piece| is_leftward(piece)).count();
    if leftward > pieces.iter().copied().filter(is_rightward).count() {
        return turn_round(pieces);
    }
    for run in pieces.split_mut(is_rightward) {
        turn_round(trim(run, is_leftward));
    }
}

/// Numbers and Latin words still read from the left.
fn turn_round(pieces: &mut [&str]) {
    pieces.reverse();
    for run in pieces.split_mut(|piece| is_leftward(piece) || *piece == " | ") {
        let run = trim(run, |piece| piece.starts_with(char::is_alphanumeric));
        if run.iter().any(|piece| piece.starts_with(char::is_alphabetic)) {
            run.reverse();
        } else {
            run.split_mut(|piece| *piece == " ").for_each(<[_]>::reverse);
        }
    }
}

/// The pieces from the first that is wanted to the last.
fn trim<'a, 'b>(pieces: &'a mut [&'b str], is_wanted: impl Fn(&str) -> bool) -> &'a mut [&'b str] {
    let end = pieces.iter().rposition(|piece| is_wanted(piece)).map_or(0, |last| last + 1);
    let start = pieces.iter().position(|piece| is_wanted(piece)).unwrap_or(0);
    &mut pieces[start..end]
}

/// Whether a script puts no spaces between words. Korean does, though it is indexed as if not.
fn runs_on(c: char) -> bool {
    is_unspaced(c) && !('\u{ac00}'..='\u{d7af}').contains(&c)
}

/// Scripts without spaces break lines anywhere, even within a word.
fn join(lines: &[(Place, String)]) -> String {
    lines.iter().fold(String::new(), |mut text, (_, line)| {
        if !(text.ends_with(runs_on) && line.starts_with(runs_on)) {
            text.push('\n');
        }
        text + line
    })
}
