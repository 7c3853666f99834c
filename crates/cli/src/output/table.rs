//! Aligned columns.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::dim;

/// Rows whose cells may be coloured. Others' text goes through [`super::line`] first.
#[derive(Default)]
pub(crate) struct Table {
    rows: Vec<Vec<String>>,
    right: Vec<usize>,
    indent: usize,
}

impl Table {
    /// A table with headings. [`Table::default`] has none.
    pub(crate) fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        Self { rows: vec![headings.into_iter().map(dim).collect()], ..Self::default() }
    }

    /// Aligns these columns, counted from 0, to the right.
    pub(crate) fn right(self, columns: impl IntoIterator<Item = usize>) -> Self {
        Self { right: columns.into_iter().collect(), ..self }
    }

    pub(crate) fn indent(self, indent: usize) -> Self {
        Self { indent, ..self }
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    fn widths(&self) -> Vec<usize> {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let cells = |column| self.rows.iter().filter_map(move |row| row.get(column));
        (0..columns)
            .map(|column| cells(column).map(|cell| width(cell)).max().unwrap_or(0))
            .collect()
    }
}

fn width(cell: &str) -> usize {
    anstream::adapter::strip_str(cell).map(UnicodeWidthStr::width).sum()
}

/// The lines, with no line break after the last.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths = self.widths();
        for (number, row) in self.rows.iter().enumerate() {
            let mut line = " ".repeat(self.indent);
            for (column, (cell, room)) in row.iter().zip(&widths).enumerate() {
                let gap = " ".repeat(room - width(cell));
                let parts = if self.right.contains(&column) { [&gap, cell] } else { [cell, &gap] };
                line.extend(parts.map(String::as_str));
                line.push_str("  ");
            }
            write!(f, "{}{}", if number == 0 { "" } else { "\n" }, line.trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::good;

    #[test]
    fn columns_align_whatever_the_colour_or_script() {
        let mut table = Table::new(["name", "n"]).right([1]);
        table.row([good("日本語"), "100".into()]);
        let plain = anstream::adapter::strip_str(&table.to_string()).to_string();
        assert_eq!(plain, "name      n\n日本語  100");
    }
}
