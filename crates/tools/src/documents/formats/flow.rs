//! Builds an outline from marked-up text, for HTML and DOCX alike.

use super::Outline;

/// A table is one block, a row to a line, with ` | ` between cells.
#[derive(Default)]
pub(super) struct Flow {
    pub(super) outline: Outline,
    pub(super) words: String,
    pub(super) level: Option<u8>,
    /// How many tables are open.
    pub(super) tables: usize,
    row_has_cell: bool,
    pub(super) is_raised: bool,
}

/// Stands before raised digits: a footnote's mark or a power is no part of the word or number before it.
pub(super) const RAISED: &str = "^";

impl Flow {
    pub(super) fn push(&mut self, c: char) {
        if std::mem::take(&mut self.is_raised)
            && c.is_ascii_digit()
            && self.words.ends_with(char::is_alphanumeric)
        {
            self.words.push_str(RAISED);
        }
        self.words.push(c);
    }

    pub(super) fn space(&mut self) {
        if !self.words.is_empty() && !self.words.ends_with([' ', '\n']) {
            self.words.push(' ');
        }
    }

    pub(super) fn end_line(&mut self) {
        self.words.truncate(self.words.trim_end_matches([' ', '\n']).len());
        self.words.push('\n');
    }

    /// Within a table, paragraphs run on.
    pub(super) fn end_paragraph(&mut self) {
        if self.tables > 0 {
            self.level = None;
            return self.space();
        }
        self.outline.push(&std::mem::take(&mut self.words), self.level.take(), None);
    }

    pub(super) fn begin_table(&mut self) {
        self.end_paragraph();
        self.tables += 1;
    }

    pub(super) fn end_table(&mut self) {
        self.tables = self.tables.saturating_sub(1);
        self.end_paragraph();
    }

    pub(super) fn begin_row(&mut self) {
        self.end_line();
        self.row_has_cell = false;
    }

    pub(super) fn begin_cell(&mut self) {
        if std::mem::replace(&mut self.row_has_cell, true) {
            self.space();
            self.words.push_str("| ");
        }
    }

    pub(super) fn finish(mut self) -> Outline {
        self.tables = 0;
        self.end_paragraph();
        self.outline
    }
}
