//! From a record's text to a row's bytes.

use std::fmt;

use anyhow::{Context, Result, anyhow, bail};
use encoding_rs::Encoding;
use quoit_cql_lite::identifier;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::layout::Layout;
use crate::client::printable;
use crate::shell::copy::options::Options;
use crate::shell::copy::table::{Column, Role};
use crate::shell::copy::text::{Ambiguous, DateOrder, Parser};
use crate::shell::csv::{Dialect, Field, Record};

const NULL: [u8; 4] = (-1i32).to_be_bytes();
const EXCERPT_CHARS: usize = 60;

pub struct Row {
    pub line: u64,
    pub line_breaks: u64,
    /// Each column's value after its length, as in the native protocol.
    cells: Vec<u8>,
    /// A hash of the partition key. A collision costs only speed.
    pub partition: u64,
    /// It is all there is of a partition that has static values and no rows.
    pub is_static: bool,
    /// Among the rows of its chunk, from 0.
    pub position: i64,
    /// As the file has it, if there is an ERRFILE.
    pub source: Vec<u8>,
}

impl Row {
    pub fn placed(self, position: i64, source: Vec<u8>) -> Self {
        Self { position, source, ..self }
    }

    pub fn size(&self) -> usize {
        self.cells.len()
    }

    pub fn cells(&self) -> impl Iterator<Item = Option<&[u8]>> {
        let mut rest = self.cells.as_slice();
        std::iter::from_fn(move || {
            let length;
            (length, rest) = rest.split_first_chunk()?;
            let length = usize::try_from(i32::from_be_bytes(*length));
            Some(length.ok().and_then(|length| rest.split_off(..length)))
        })
    }
}

#[derive(Default)]
pub struct Rejection {
    pub line: u64,
    pub line_breaks: u64,
    /// The field's index, and its column's name.
    pub column: Option<(usize, String)>,
    pub cause: String,
    /// It would be read if the order of its day and month were known.
    pub is_ambiguous: bool,
    pub source: Vec<u8>,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.line)?;
        if let Some((index, name)) = &self.column {
            write!(f, ", column {} ({})", index + 1, printable(&identifier(name)))?;
        }
        write!(f, ": {}", printable(&self.cause))
    }
}

pub struct Decoder {
    slots: Vec<Option<(Column, Parser)>>,
    dialect: Dialect,
    is_padded: bool,
    encoding: Option<&'static Encoding>,
    names: Vec<String>,
    cells: Vec<u8>,
}

impl Decoder {
    pub fn new(layout: &Layout, options: &Options) -> Self {
        let with_parser = |column: Column| {
            let null = layout.dialect.null.clone();
            let parser = Parser::new(column.kind.clone(), options.style.clone(), null);
            (column, parser)
        };
        Self {
            slots: layout.slots.iter().map(|slot| slot.clone().map(with_parser)).collect(),
            dialect: layout.dialect.clone(),
            is_padded: layout.is_padded,
            encoding: options.encoding,
            names: layout.columns().map(|column| column.name.clone()).collect(),
            cells: Vec::new(),
        }
    }

    pub fn set_date_order(&mut self, field: usize, order: Option<DateOrder>) {
        if let Some((_, parser)) = &mut self.slots[field] {
            parser.date_order = order;
        }
    }

    /// Fails if a fraction has a comma that no option explains.
    pub fn check_decimal_marks(&self, record: &Record) -> Result<()> {
        if self.check_shape(record).is_err() {
            return Ok(());
        }
        for (slot, field) in self.slots.iter().zip(record.fields()) {
            if let Some((column, parser)) = slot
                && field.bytes.contains(&b',')
                && let Ok(text) = str::from_utf8(field.bytes)
                && parser.needs_decimal_comma(text.trim())
            {
                bail!(
                    "on line {}, {} has a number with a comma, so one such as 1.234 could be \
                     misread; say DECIMALSEP = ',' (with THOUSANDSSEP = '.' if points group \
                     digits), or DECIMALSEP = '.' (with THOUSANDSSEP = ',' if commas do)",
                    record.line,
                    printable(&identifier(&column.name))
                );
            }
        }
        Ok(())
    }

    pub fn decode(&mut self, record: &Record) -> Result<Row, Rejection> {
        let Record { line, line_breaks, .. } = *record;
        self.check_shape(record).map_err(|error| {
            let cause = match line_breaks {
                0 => error.to_string(),
                _ => format!(
                    "{error} (the row runs on to line {}, so {} lines are not loaded)",
                    line + line_breaks,
                    line_breaks + 1
                ),
            };
            Rejection { line, line_breaks, cause, ..Rejection::default() }
        })?;
        let reject = |index, column: &Column, error: anyhow::Error| Rejection {
            line,
            line_breaks,
            column: Some((index, column.name.clone())),
            cause: format!("{error:#}"),
            is_ambiguous: error.is::<Ambiguous>(),
            source: Vec::new(),
        };
        // Where every field is in quotes whether it needs them or not, they tell nothing.
        let quotes_tell = record.fields().any(|field| !field.quoted)
            || record.fields().all(|field| self.dialect.needs_quotes(field.bytes, &self.names));

        let mut cells = std::mem::take(&mut self.cells);
        cells.clear();
        let (mut partition, mut null_key) = (0, None);
        let (mut has_static, mut has_row) = (false, false);
        for (index, (slot, mut field)) in self.slots.iter().zip(record.fields()).enumerate() {
            let Some((column, parser)) = slot else { continue };
            field.quoted &= quotes_tell;
            let start = cells.len();
            let is_set =
                self.cell(parser, field, &mut cells).map_err(|e| reject(index, column, e))?;
            match (column.role, is_set) {
                (Role::Partition, true) => {
                    partition = xxh3_64_with_seed(&cells[start..], partition)
                }
                (Role::Partition, false) => return Err(reject(index, column, key_is_null())),
                (Role::Clustering, false) => _ = null_key.get_or_insert((index, column)),
                (Role::Static, true) => has_static = true,
                (Role::Clustering | Role::Regular, true) => has_row = true,
                (Role::Static | Role::Regular, false) => {}
            }
        }
        if let Some((index, column)) = null_key.filter(|_| has_row || !has_static) {
            return Err(reject(index, column, key_is_null()));
        }
        let (is_static, source) = (null_key.is_some(), Vec::new());
        let row = Row {
            line,
            line_breaks,
            cells: cells.clone(),
            partition,
            is_static,
            position: 0,
            source,
        };
        self.cells = cells;
        Ok(row)
    }

    fn check_shape(&self, record: &Record) -> Result<()> {
        if let Some(flaw) = record.flaw {
            bail!(flaw);
        }
        let (found, wanted) = (record.len(), self.slots.len());
        let mut surplus = (wanted..found).filter_map(|index| record.field(index));
        if found < wanted || surplus.any(|field| !field.bytes.is_empty()) {
            bail!("expected {wanted} fields, found {found}");
        }
        Ok(())
    }

    /// Appends a cell, and returns whether it is not null.
    fn cell(&self, parser: &Parser, field: Field, out: &mut Vec<u8>) -> Result<bool> {
        // A decoder puts U+FFFD for what its encoding lacks.
        let is_sound =
            |text: &&str| self.encoding.is_none() || !text.contains(char::REPLACEMENT_CHARACTER);
        let mut text = str::from_utf8(field.bytes).ok().filter(is_sound).with_context(|| {
            let encoding = self.encoding.map_or("UTF-8", Encoding::name);
            format!(
                "it is not {encoding}; name the file's encoding, as in ENCODING = 'windows-1252'"
            )
        })?;
        if self.is_padded && !field.quoted {
            text = text.strip_prefix(' ').unwrap_or(text);
        }
        let mut is_null = !field.quoted && text == self.dialect.null;
        if !parser.is_text() {
            text = text.trim();
            is_null |= text.is_empty();
        }
        let start = out.len();
        out.extend(NULL);
        if is_null {
            return Ok(false);
        }
        if let Err(error) = parser.read(text, out) {
            if text == self.dialect.null {
                out.truncate(start + NULL.len());
                return Ok(false);
            }
            return Err(explain(text, error));
        }
        let length = (out.len() - start - NULL.len()) as i32;
        out[start..][..NULL.len()].copy_from_slice(&length.to_be_bytes());
        Ok(true)
    }
}

fn key_is_null() -> anyhow::Error {
    anyhow!("a key cannot be null")
}

fn explain(text: &str, error: anyhow::Error) -> anyhow::Error {
    let markers = ["NA", "N/A", "#N/A", "NULL", "None", "\\N", "-"];
    if markers.iter().any(|marker| marker.eq_ignore_ascii_case(text)) {
        return anyhow!("if {text} stands for null, add the option NULL = '{text}'");
    }
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => error.context(format!("\"{}...\"", &text[..end])),
        None => error.context(format!("\"{text}\"")),
    }
}
