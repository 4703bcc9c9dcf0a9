//! Finds, from a file's first lines, its delimiter, its header and each field's column.

use anyhow::{Result, bail, ensure};
use quoit_cql_lite::{did_you_mean, identifier};

use super::head::{Line, Reading};
use crate::shell::copy::options::Options;
use crate::shell::copy::table::{Column, Table, list};
use crate::shell::csv::{DELIMITERS, Dialect, Record, spells};

#[derive(Clone)]
pub struct Layout {
    pub dialect: Dialect,
    /// The column of each field, or `None` if it is skipped.
    pub slots: Vec<Option<Column>>,
    /// Rows start on this line.
    pub first_line: u64,
    /// Whether a space follows each delimiter, and so is no part of a text.
    pub is_padded: bool,
    /// As the file has it.
    pub header: Vec<u8>,
    /// What was left out, for the user to know.
    pub notes: Vec<String>,
}

impl Layout {
    /// `listed` are the columns that the statement names, if it does.
    pub fn find(head: &[u8], table: &Table, listed: &[String], options: &Options) -> Result<Self> {
        let search = Search::new(table, listed, options)?;
        let given = [options.dialect.delimiter];
        let delimiters: &[u8] = if options.has_delimiter { &given } else { &DELIMITERS };
        let read = |&delimiter: &u8| Reading::new(head, search.by_position(delimiter), options);
        let readings: Vec<_> = delimiters.iter().map(read).collect::<Result<_>>()?;
        for reading @ Reading { layout, lines } in &readings {
            let is_header =
                |line: &Line| search.is_header(line) && !search.is_quoted_row(line, reading);
            if options.header != Some(false)
                && let Some(at) = lines.iter().position(is_header)
            {
                if options.header.is_none() {
                    search.check_header(&lines[at], reading, &readings)?;
                }
                return search.by_header(layout.clone(), &lines[at], &lines[..at]);
            }
        }
        let Reading { layout, lines } = Reading::choose(&readings)?;
        search.check_skipped(&[])?;
        let mut layout = layout.clone();
        if options.header == Some(true) {
            return search.past_foreign_header(layout, lines.first());
        }
        if options.header.is_none()
            && let Some(row) = lines.iter().find(|line| search.is_header(line))
        {
            layout.notes.push(format!(
                "line {} names the columns, but is loaded, as COPY TO quotes a row in this way; \
                 HEADER = true would skip it",
                row.record.line
            ));
        }
        Ok(layout)
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column> + Clone {
        self.slots.iter().flatten()
    }

    pub fn has_row(&self, record: &Record) -> bool {
        record.line >= self.first_line && !record.is_blank()
    }

    fn start_after(&mut self, header: &Line) {
        self.first_line = header.record.line + header.record.line_breaks + 1;
        self.header = header.source.clone();
    }
}

struct Search<'a> {
    table: &'a Table,
    options: &'a Options,
    listed: &'a [String],
    is_listed: bool,
    /// Of a file without a header.
    slots: Vec<Option<Column>>,
}

impl<'a> Search<'a> {
    fn new(table: &'a Table, listed: &'a [String], options: &'a Options) -> Result<Self> {
        let all = Vec::from_iter(table.columns.iter().map(|column| column.name.clone()));
        let mut slots = Vec::new();
        for name in if listed.is_empty() { &all } else { listed } {
            let is_skipped = options.skip_columns.iter().any(|it| spells(it, name));
            slots.push(if is_skipped { None } else { Some(table.column(name)?.clone()) });
        }
        let search = Self { table, options, listed, is_listed: !listed.is_empty(), slots };
        for column in &table.columns {
            let times = search.wanted().filter(|it| it.name == column.name).count();
            let name = identifier(&column.name);
            ensure!(times <= 1, "the column {name} is listed twice");
            ensure!(times == 1 || !column.is_key(), "the key column {name} cannot be left out");
        }
        Ok(search)
    }

    fn wanted(&self) -> impl Iterator<Item = &Column> + Clone {
        self.slots.iter().flatten()
    }

    fn by_position(&self, delimiter: u8) -> Layout {
        Layout {
            dialect: Dialect { delimiter, ..self.options.dialect.clone() },
            slots: self.slots.clone(),
            first_line: 1,
            is_padded: false,
            header: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// `header` has the names that SKIPCOLS may use beside those of the table and the statement.
    fn check_skipped(&self, header: &[String]) -> Result<()> {
        let known = self.table.columns.iter().map(|it| &it.name).chain(self.listed).chain(header);
        for name in self.options.skip_columns.iter().filter(|name| !name.is_empty()) {
            ensure!(
                known.clone().any(|it| spells(name, it)),
                "SKIPCOLS names {name:?}, which is no column or field{}",
                did_you_mean(name, known)
            );
        }
        Ok(())
    }

    fn column(&self, name: &str) -> Option<&Column> {
        let exact = self.table.columns.iter().find(|column| column.name == name);
        let column = exact.or_else(|| self.wanted().find(|it| spells(name, &it.name)))?;
        self.wanted().find(|it| it.name == column.name)
    }

    fn is_header(&self, line: &Line) -> bool {
        let names = line.names();
        let named = Vec::from_iter(names.iter().filter_map(|name| self.column(name)));
        let lacks = |key: &Column| named.iter().all(|column| column.name != key.name);
        let has_key = !self.wanted().filter(|column| column.is_key()).any(lacks);
        let is_mostly_names = named.len() * 2 > names.len();
        if self.options.header == Some(true) || !line.is_row {
            return has_key || is_mostly_names && self.options.header.is_some();
        }
        has_key && is_mostly_names
    }

    /// COPY TO quotes a value that spells a column's name, and never does so in a header. That
    /// tells nothing in a file from a program that quotes what it need not.
    fn is_quoted_row(&self, line: &Line, reading: &Reading) -> bool {
        let columns = Vec::from_iter(self.table.columns.iter().map(|it| it.name.clone()));
        let mut fields = line.record.fields().zip(line.names());
        self.options.header.is_none()
            && line.is_row
            && fields.any(|(field, name)| field.quoted && self.column(&name).is_some())
            && reading.is_like_an_export(&columns)
    }

    /// Refuses a header that nobody announced, if rows could be lost by believing in it.
    fn check_header(&self, header: &Line, reading: &Reading, readings: &[Reading]) -> Result<()> {
        let (names, line) = (header.names(), header.record.line);
        let advice = "say HEADER = true or HEADER = false";
        if let Some(row) = readings.iter().flat_map(Reading::rows).find(|row| row.line <= line) {
            bail!("line {line} could be a header, but line {} could be a row; {advice}", row.line);
        }
        let named = names.iter().filter(|name| self.column(name).is_some()).count();
        let is_like_a_row = names.len() == self.slots.len()
            && named * 2 <= names.len()
            && named < self.wanted().count()
            && reading.rows().next().is_some();
        ensure!(!is_like_a_row, "line {line} could be a header or a bad row; {advice}");
        Ok(())
    }

    fn by_header(&self, mut layout: Layout, header: &Line, above: &[Line]) -> Result<Layout> {
        let (names, line) = (header.names(), header.record.line);
        layout.start_after(header);
        layout.slots = names.iter().map(|name| self.column(name).cloned()).collect();
        let mut later = header.record.fields().skip(1);
        layout.is_padded = names.len() > 1 && later.all(|field| field.bytes.starts_with(b" "));

        let times = |wanted: &Column| layout.columns().filter(|it| it.name == wanted.name).count();
        if let Some(twice) = self.wanted().find(|column| times(column) > 1) {
            bail!("the header on line {line} names {} twice", identifier(&twice.name));
        }
        let absent = Vec::from_iter(self.wanted().filter(|column| times(column) == 0));
        let lacks = format!("the header on line {line} lacks {}", list(absent.iter().copied()));
        if absent.iter().any(|column| self.is_listed || column.is_key()) {
            self.check_skipped(&[])?;
            return self
                .past_foreign_header(self.by_position(layout.dialect.delimiter), Some(header))
                .or_else(|_| bail!("{lacks}"));
        }

        self.check_skipped(&names)?;
        if !above.is_empty() {
            layout.notes.push(format!("the header is on line {line}; what is above is skipped"));
        }
        if !absent.is_empty() {
            layout.notes.push(format!("{lacks}, which will not be written"));
        }
        let is_skipped = |name: &str| self.options.skip_columns.iter().any(|it| spells(it, name));
        for name in names.iter().filter(|name| self.column(name).is_none()) {
            if !(name.is_empty() || self.is_listed || is_skipped(name)) {
                let guess = did_you_mean(name, absent.iter().map(|column| &column.name));
                layout.notes.push(format!("{name:?} is not a column, and is skipped{guess}"));
            }
        }
        Ok(layout)
    }

    /// A header in other words is passed over, if the statement lists a column for each field and
    /// the header contradicts none of them.
    fn past_foreign_header(&self, mut layout: Layout, header: Option<&Line>) -> Result<Layout> {
        let Some(header) = header else { bail!("the file is empty, so it has no header") };
        let names = header.names();
        let agrees = names.iter().zip(&self.slots).all(|(name, slot)| {
            self.column(name)
                .is_none_or(|named| slot.as_ref().is_some_and(|it| it.name == named.name))
        });
        ensure!(
            self.is_listed && names.len() == self.slots.len() && agrees,
            "no line near the top names the key columns ({}); if the header has other names, \
             list a column for each of its fields, as in COPY t (a, b) FROM",
            list(self.wanted().filter(|column| column.is_key()))
        );
        layout.start_after(header);
        let line = header.record.line;
        layout
            .notes
            .push(format!("line {line} has other names; fields go to the columns as listed"));
        Ok(layout)
    }
}
