//! The forms that a result can take.

use scylla::value::CqlValue;
use unicode_width::UnicodeWidthStr;

use super::copy::Style;
use super::csv::Dialect;
use crate::client::{Column, Table, json, json_object, printable, show};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

/// Turns one result into text, a page at a time.
pub struct Printer {
    form: Form,
    names: Vec<String>,
    /// `None` before the first page.
    count: Option<usize>,
}

enum Form {
    Table(Table),
    Expanded,
    Json,
    Csv,
}

impl Printer {
    pub fn new(format: Format, expanded: bool, columns: Vec<Column>) -> Self {
        let names = columns.iter().map(|column| column.name.clone()).collect();
        let form = match format {
            Format::Table if expanded => Form::Expanded,
            Format::Table => Form::Table(Table::new(columns)),
            Format::Json => Form::Json,
            Format::Csv => Form::Csv,
        };
        Self { form, names, count: None }
    }

    pub fn rows(&mut self, rows: &[Vec<Option<CqlValue>>]) -> String {
        let (is_first, before) = (self.count.is_none(), self.count.unwrap_or(0));
        self.count = Some(before + rows.len());
        let numbered = (before + 1..).zip(rows);
        let mut text = String::new();
        match &mut self.form {
            Form::Table(table) => {
                let lines = rows.iter().flat_map(|row| lines_of_row(&self.names, row));
                text = table.lay_out(&Vec::from_iter(lines));
            }
            Form::Expanded => text.extend(numbered.map(|(n, row)| expanded(n, &self.names, row))),
            Form::Json => {
                for (number, row) in numbered {
                    let members = self.names.iter().zip(row.iter().map(|it| json(it.as_ref())));
                    text += if number == 1 { "[\n  " } else { ",\n  " };
                    text += &json_object(members);
                }
            }
            Form::Csv => {
                let dialect = Dialect::default();
                if is_first {
                    dialect.write(&mut text, self.names.iter().map(Some), &[]);
                }
                let style = Style::default();
                for row in rows {
                    let cells = row.iter().map(|cell| cell.as_ref().map(|it| style.write(it)));
                    dialect.write(&mut text, cells, &[]);
                }
            }
        }
        text
    }

    pub fn end(self) -> String {
        match (self.form, self.count.unwrap_or(0)) {
            (Form::Table(_) | Form::Expanded, count) => format!("{}\n\n", row_count(count)),
            (Form::Json, 0) => "[]\n".into(),
            (Form::Json, _) => "\n]\n".into(),
            (Form::Csv, _) => String::new(),
        }
    }
}

/// Siblings get a line each.
fn lines_of_cell(name: &str, cell: Option<&CqlValue>) -> Vec<String> {
    match cell {
        Some(CqlValue::List(siblings)) if name.starts_with("siblings(") => match &siblings[..] {
            [only] => vec![show(Some(only))],
            _ => {
                let line = |(number, value)| {
                    format!("{number} of {}: {}", siblings.len(), show(Some(value)))
                };
                (1..).zip(siblings).map(line).collect()
            }
        },
        _ => vec![show(cell)],
    }
}

fn lines_of_row(names: &[String], row: &[Option<CqlValue>]) -> Vec<Vec<String>> {
    let cells =
        names.iter().zip(row).map(|(name, cell)| lines_of_cell(name, cell.as_ref()).into_iter());
    let mut cells = Vec::from_iter(cells);
    let height = cells.iter().map(ExactSizeIterator::len).max().unwrap_or(0);
    (0..height)
        .map(|_| cells.iter_mut().map(|lines| lines.next().unwrap_or_default()).collect())
        .collect()
}

fn expanded(number: usize, names: &[String], row: &[Option<CqlValue>]) -> String {
    let names = Vec::from_iter(names.iter().map(|name| printable(name)));
    let widest = names.iter().map(|name| name.width()).max().unwrap_or(0);
    let mut text = format!("@ Row {number}\n");
    for (name, cell) in names.iter().zip(row) {
        let padding = " ".repeat(widest - name.width());
        for line in lines_of_cell(name, cell.as_ref()) {
            text += &format!(" {name}{padding} | {}\n", printable(&line));
        }
    }
    text + "\n"
}

pub fn row_count(rows: usize) -> String {
    format!("({rows} {})", if rows == 1 { "row" } else { "rows" })
}
