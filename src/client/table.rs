//! Aligned tables, laid out a page at a time.

use unicode_width::UnicodeWidthStr;

use super::printable;

/// A longer value sticks out of its column, so that one large blob does not pad every other row.
const WIDEST_COLUMN: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Align {
    Left,
    Right,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    align: Align,
}

impl Column {
    pub fn new(name: &str, align: Align) -> Self {
        Self { name: name.to_owned(), align }
    }
}

pub struct Table {
    columns: Vec<Column>,
    /// Empty until the heading has been laid out.
    widths: Vec<usize>,
}

impl Table {
    pub fn new(columns: Vec<Column>) -> Self {
        Self { columns, widths: Vec::new() }
    }

    /// The lines for some more rows. The heading comes first, and again if a column has to widen.
    pub fn lay_out(&mut self, rows: &[Vec<String>]) -> String {
        let heading: Vec<_> = self.columns.iter().map(|column| printable(&column.name)).collect();
        let rows: Vec<Vec<_>> =
            rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();

        let mut widths = self.widths.clone();
        widths.resize(heading.len(), 0);
        for row in rows.iter().chain([&heading]) {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.width().min(WIDEST_COLUMN).max(*width);
            }
        }

        let mut text = String::new();
        if widths != self.widths {
            if !self.widths.is_empty() {
                text.push('\n');
            }
            self.widths = widths;
            text += &self.line(&heading);
            let rules: Vec<_> = self.widths.iter().map(|width| "-".repeat(width + 2)).collect();
            text += &rules.join("+");
            text.push('\n');
        }
        text.extend(rows.iter().map(|row| self.line(row)));
        text
    }

    fn line(&self, cells: &[String]) -> String {
        let padded =
            cells.iter().zip(&self.columns).zip(&self.widths).map(|((cell, column), width)| {
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                match column.align {
                    Align::Left => format!(" {cell}{padding} "),
                    Align::Right => format!(" {padding}{cell} "),
                }
            });
        format!("{}\n", padded.collect::<Vec<_>>().join("|").trim_end_matches(' '))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table() -> Table {
        Table::new(vec![Column::new("name", Align::Left), Column::new("n", Align::Right)])
    }

    fn row(name: &str, number: &str) -> Vec<String> {
        vec![name.into(), number.into()]
    }

    #[test]
    fn aligns_by_width_on_the_screen() {
        let text = table().lay_out(&[row("日本語", "1"), row("e\u{301}", "22")]);
        assert_eq!(text, " name   |  n\n--------+----\n 日本語 |  1\n e\u{301}      | 22\n");
    }

    #[test]
    fn escapes_what_would_command_a_terminal() {
        let text = table().lay_out(&[row("\x1b[2J\n\u{9b}\u{202e}", "1")]);
        assert_eq!(text.lines().last(), Some(r" \u{1b}[2J\n\u{9b}\u{202e} | 1"));
    }

    #[test]
    fn repeats_the_heading_only_when_a_column_widens() {
        let mut table = table();
        table.lay_out(&[row("a", "10")]);
        assert_eq!(table.lay_out(&[row("b", "2")]), " b    |  2\n");
        assert_eq!(table.lay_out(&[row("c", "300")]), "\n name |   n\n------+-----\n c    | 300\n");
    }
}
