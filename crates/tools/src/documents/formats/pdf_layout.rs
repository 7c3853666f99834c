//! Makes lines, paragraphs and headings of the glyphs on a PDF's pages.
//!
//! Distances are in ems, the size of the type.

use std::collections::BTreeMap;

use pdf_extract::{MediaBox, OutputDev, OutputError, Transform};

use super::{Outline, RAISED};
use crate::documents::terms::is_unspaced;

/// A wider gap between glyphs is a space.
const SPACE: f64 = 0.15;
/// A wider gap parts the cells of a table.
const CELL: f64 = 1.5;
/// A longer step down begins a paragraph.
const PARAGRAPH: f64 = 1.6;
/// Type this much larger than the body's is a heading, if there is little of it.
const HEADING: f64 = 1.12;
const LONGEST_HEADING: usize = 200;

#[derive(Default)]
struct Line {
    page: u32,
    y: f64,
    size: f64,
    /// Where the last glyph began and ended.
    last: (f64, f64),
    /// In the order drawn. One glyph may stand for several characters.
    glyphs: Vec<String>,
    /// How many more steps went to the right than to the left.
    rightward: isize,
}

#[derive(Default)]
pub(super) struct Layout {
    page: u32,
    lines: Vec<Line>,
    was_raised: bool,
}

impl OutputDev for Layout {
    fn begin_page(
        &mut self,
        page: u32,
        _: &MediaBox,
        _: Option<(f64, f64, f64, f64)>,
    ) -> Result<(), OutputError> {
        self.page = page;
        Ok(())
    }

    fn output_character(
        &mut self,
        at: &Transform,
        width: f64,
        spacing: f64,
        font_size: f64,
        glyph: &str,
    ) -> Result<(), OutputError> {
        // Measured along the baseline, so that a page on its side reads like any other.
        let scale = at.m11.hypot(at.m12);
        let (cos, sin) = (at.m11 / scale, at.m12 / scale);
        let (x, y) = (at.m31 * cos + at.m32 * sin, at.m32 * cos - at.m31 * sin);
        let size = (font_size * at.m21.hypot(at.m22)).abs();
        let end = x + (width * font_size + spacing.min(font_size * 0.3)) * scale;
        self.add(glyph, (x, end), y, size);
        Ok(())
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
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
    fn add(&mut self, glyph: &str, (x, end): (f64, f64), y: f64, size: f64) {
        let glyph: String = glyph
            .chars()
            .filter(|c| !c.is_control() || c.is_whitespace())
            .map(|c| if c.is_control() { ' ' } else { c })
            .collect();
        let continues = |line: &&mut Line| {
            line.page == self.page && (line.y - y).abs() < 0.7 * line.size.max(size)
        };
        let Some(line) = self.lines.last_mut().filter(continues) else {
            return self.lines.push(Line {
                page: self.page,
                y,
                size,
                last: (x, end),
                glyphs: vec![glyph],
                rightward: 0,
            });
        };
        let gap = (x - line.last.1).max(line.last.0 - end) / line.size.max(size);
        let previous = line.glyphs.last().and_then(|glyph| glyph.chars().last()).unwrap_or(' ');
        let is_raised = size < 0.85 * line.size && (y - line.y).abs() > 0.15 * line.size;
        let is_digit = |c: char| c.is_ascii_digit();
        // Lists and numbered headings have a wide gap after their first mark.
        if gap > CELL && line.glyphs.len() > 2 {
            line.glyphs.push(" | ".into());
        } else if gap > SPACE && !(is_unspaced(previous) && glyph.starts_with(is_unspaced)) {
            line.glyphs.push(" ".into());
        } else if is_raised && !self.was_raised && is_digit(previous) && glyph.starts_with(is_digit)
        {
            line.glyphs.push(RAISED.into());
        }
        if size > line.size && !glyph.trim().is_empty() {
            (line.size, line.y) = (size, y);
        }
        line.rightward += if x < line.last.0 { -1 } else { 1 };
        (line.last, self.was_raised) = ((x, end), is_raised);
        line.glyphs.push(glyph);
    }

    pub(super) fn finish(mut self) -> Outline {
        self.lines.retain(|line| line.glyphs.iter().any(|glyph| !glyph.trim().is_empty()));
        let mut use_of_size = BTreeMap::<u32, usize>::new();
        for line in &self.lines {
            *use_of_size.entry(line.rounded_size()).or_default() += line.glyphs.len();
        }
        let body = use_of_size
            .iter()
            .max_by_key(|(_, glyphs)| **glyphs)
            .map_or(0.0, |(size, _)| f64::from(*size));
        let heading_sizes: Vec<_> = use_of_size
            .into_keys()
            .rev()
            .filter(|size| f64::from(*size) > body * HEADING)
            .collect();

        let mut outline = Outline::default();
        for paragraph in self.lines.chunk_by(Line::runs_into) {
            let text = join(paragraph.iter().map(Line::text));
            let rank = heading_sizes.iter().position(|size| *size == paragraph[0].rounded_size());
            let level = rank
                .filter(|_| text.chars().count() <= LONGEST_HEADING)
                .map(|rank| rank.min(5) as u8 + 1);
            outline.push(&text, level, Some(paragraph[0].page));
        }
        outline
    }
}

impl Line {
    /// In half points.
    fn rounded_size(&self) -> u32 {
        (self.size * 2.0).round() as u32
    }

    fn runs_into(&self, next: &Self) -> bool {
        self.page == next.page
            && self.rounded_size() == next.rounded_size()
            && (self.y - next.y).abs() < PARAGRAPH * self.size
    }

    fn text(&self) -> String {
        let mut glyphs: Vec<_> = self.glyphs.iter().map(String::as_str).collect();
        let is_leftward = |glyph: &&str| {
            glyph.starts_with(|c: char| {
                c.is_alphabetic() && matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fefc}')
            })
        };
        let leftward = glyphs.iter().copied().filter(is_leftward).count();
        let letters = glyphs.iter().filter(|glyph| glyph.starts_with(char::is_alphabetic)).count();
        // Hebrew and Arabic drawn from the left are turned round, but not the numbers and Latin words in them.
        if self.rightward > 0 && leftward * 2 > letters {
            glyphs.reverse();
            for between in glyphs.split_mut(is_leftward) {
                let is_word = |glyph: &&str| glyph.starts_with(char::is_alphanumeric);
                if let Some((first, last)) =
                    between.iter().position(is_word).zip(between.iter().rposition(is_word))
                {
                    between[first..=last].reverse();
                }
            }
        }
        glyphs.concat().split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// Scripts without spaces break lines anywhere, even within a word.
fn join(lines: impl Iterator<Item = String>) -> String {
    lines.fold(String::new(), |mut text, line| {
        if !(text.ends_with(is_unspaced) && line.starts_with(is_unspaced)) {
            text.push('\n');
        }
        text + &line
    })
}
