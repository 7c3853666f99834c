//! Reads each kind of file into text, with its paragraphs, headings and pages marked.

mod docx;
mod encoding;
mod flow;
mod html;
mod pdf;
mod pdf_layout;
mod text;

use std::ops::Range;

use remitrun_base::text::Encoding;
use serde::{Deserialize, Serialize};

pub(super) use self::encoding::decode;
pub use self::pdf::isolate_pdf_reading;
use super::metadata::{Description, front_matter};
use super::{Problem, misplaced};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Markdown,
    Plain,
    Html,
    Pdf,
    Docx,
}

impl Format {
    pub(super) fn of(extension: &str) -> Option<Self> {
        match extension {
            "md" | "markdown" | "mdx" => Some(Self::Markdown),
            "txt" | "text" | "rst" | "adoc" => Some(Self::Plain),
            "html" | "htm" | "xhtml" => Some(Self::Html),
            "pdf" => Some(Self::Pdf),
            "docx" => Some(Self::Docx),
            _ => None,
        }
    }

    /// Reads a file, and adds its front matter to `description`.
    ///
    /// `legacy` is the collection's encoding for text that is neither UTF-8 nor UTF-16.
    pub(super) fn read(
        self,
        file: &str,
        bytes: &[u8],
        legacy: Option<&'static Encoding>,
        description: &mut Description,
    ) -> Result<Outline, Problem> {
        let mut text_and_body = |stated| {
            let text = decode(file, bytes, stated, description)?;
            let (yaml, body) = front_matter(file, &text)?;
            description.add(file, yaml);
            let first_line = 1 + text[..body].matches('\n').count();
            misplaced::report(&text[body..], Some(first_line), description);
            Ok((text, body))
        };
        let outline = match self {
            Self::Markdown => {
                return text_and_body(legacy).map(|(it, body)| text::markdown(it, body));
            }
            Self::Plain => return text_and_body(legacy).map(|(it, body)| text::plain(it, body)),
            Self::Html => {
                let (text, body) = text_and_body(html::declared_encoding(bytes).or(legacy))?;
                html::read(&text[body..])
            }
            Self::Pdf => pdf::read(bytes).map_err(|cause| Problem::new(file, cause))?,
            Self::Docx => docx::read(bytes).map_err(|error| Problem::new(file, error))?,
        };
        // Front matter that was typed into the page shows only in the extracted text.
        misplaced::report(&outline.text, None, description);
        Ok(outline)
    }
}

/// A document's text and structure.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outline {
    pub(super) text: String,
    /// In order, and not overlapping.
    pub(super) blocks: Vec<Block>,
    title: Option<String>,
}

/// A heading, paragraph, list or table.
#[derive(Serialize, Deserialize)]
pub(super) struct Block {
    /// Its bytes in the text.
    pub(super) range: Range<usize>,
    /// For a heading, its level and its words. A title has level 0.
    pub(super) heading: Option<(u8, String)>,
    pub(super) page: Option<u32>,
}

impl Outline {
    /// The title that the file gives, or else the top heading that it opens with.
    pub(super) fn title(&self) -> Option<&str> {
        let opening = || {
            self.blocks
                .first()?
                .heading
                .as_ref()
                .filter(|(level, _)| *level <= 1)
                .map(|(_, words)| words)
        };
        self.title
            .as_ref()
            .or_else(opening)
            .map(|title| title.trim())
            .filter(|title| !title.is_empty())
    }

    /// Appends a paragraph, or a heading of the given level.
    fn push(&mut self, words: &str, level: Option<u8>, page: Option<u32>) {
        let words = words.trim();
        if words.is_empty() {
            return;
        }
        if !self.text.is_empty() {
            self.text.push_str("\n\n");
        }
        let range = self.text.len()..self.text.len() + words.len();
        self.text.push_str(words);
        self.blocks.push(Block {
            range,
            heading: level.map(|level| (level, words.to_owned())),
            page,
        });
    }
}
