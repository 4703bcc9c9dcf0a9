//! Reads the file a chunk at a time, and gathers each chunk's rows into batches by partition.

use std::collections::{HashMap, HashSet};
use std::mem;

use anyhow::{Context, Result, ensure};

use super::decode::{Decoder, Rejection, Row};
use super::layout::Layout;
use super::source::{Input, Meter, Source};
use super::window::Window;
use crate::shell::copy::options::Options;
use crate::shell::copy::text::DateOrder;
use crate::shell::csv::{Escape, Reader, Record};

const CHUNK_ROWS: u64 = 8192;
const CHUNK_BYTES: usize = 4 << 20;
const BATCH_BYTES: usize = 48 << 10;

#[derive(Default)]
pub struct Chunk {
    pub first_line: u64,
    /// How many bytes of text there are up to its end.
    pub end: u64,
    /// Each has rows of one partition.
    pub batches: Vec<Vec<Row>>,
    pub rejections: Vec<Rejection>,
    pub note: Option<&'static str>,
}

pub struct Chunks {
    source: Source,
    reader: Reader<Input>,
    record: Record,
    layout: Layout,
    options: Options,
    decoder: Decoder,
    /// The fields whose dates have been searched for their order.
    searched: HashSet<usize>,
    window: Window,
    rejected: u64,
    is_finished: bool,
}

impl Iterator for Chunks {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.is_finished).then(|| self.chunk().inspect_err(|_| self.is_finished = true))
    }
}

impl Chunks {
    pub fn new(source: Source, input: Input, layout: Layout, options: Options) -> Self {
        Self {
            reader: Reader::new(input, layout.dialect.clone()),
            record: Record::default(),
            decoder: Decoder::new(&layout, &options),
            window: Window::new(&source, &options),
            source,
            layout,
            options,
            searched: HashSet::new(),
            rejected: 0,
            is_finished: false,
        }
    }

    fn chunk(&mut self) -> Result<Chunk> {
        let most_rejected = self.options.max_parse_errors;
        ensure!(
            self.rejected <= most_rejected,
            "stopped: more bad rows than MAXPARSEERRORS allows"
        );
        let (mut chunk, mut bytes, mut position) = (Chunk::default(), 0, 0);
        let mut open_batches = HashMap::<u64, (Vec<Row>, usize)>::new();
        let escape = self.reader.dialect.escape;
        for _ in 0..self.options.rows_per_second.map_or(CHUNK_ROWS, |it| CHUNK_ROWS.min(it.into()))
        {
            if bytes >= CHUNK_BYTES || self.rejected > most_rejected || !self.advance()? {
                break;
            }
            if bytes == 0 {
                chunk.first_line = self.record.line;
            }
            bytes += self.reader.source().len();
            let keeps_source = self.options.error_file.is_some();
            let source = if keeps_source { self.reader.source().into() } else { Vec::new() };
            match self.decode()? {
                Ok(row) => {
                    let (batch, size) = open_batches.entry(row.partition).or_default();
                    let is_full = batch.len() == self.options.max_batch_rows.min(u16::MAX.into())
                        || *size + row.size() > BATCH_BYTES;
                    if is_full && mem::take(size) > 0 {
                        chunk.batches.push(mem::take(batch));
                    }
                    *size += row.size();
                    batch.push(row.placed(position, source));
                    position += 1;
                }
                Err(rejection) => {
                    self.rejected += 1;
                    chunk.rejections.push(Rejection { source, ..rejection });
                }
            }
        }
        chunk.end = self.reader.offset();
        chunk.batches.extend(open_batches.into_values().map(|(batch, _)| batch));
        if self.reader.dialect.escape == Escape::Cqlsh && escape != Escape::Cqlsh {
            chunk.note =
                Some("backslashes are read as cqlsh's escapes; ESCAPE = '' would keep them");
        }
        Ok(chunk)
    }

    /// Moves to the next record that is to be loaded, if there is one.
    fn advance(&mut self) -> Result<bool> {
        while self.window.is_open()
            && self.reader.read(&mut self.record).with_context(|| self.source.to_string())?
        {
            if self.layout.has_row(&self.record) && self.window.admit() {
                return Ok(true);
            }
        }
        self.is_finished = true;
        Ok(false)
    }

    fn decode(&mut self) -> Result<Result<Row, Rejection>> {
        loop {
            match self.decoder.decode(&self.record) {
                Err(Rejection { is_ambiguous: true, column: Some((field, _)), .. })
                    if self.source.size().is_some() && self.searched.insert(field) =>
                {
                    self.decoder.set_date_order(field, self.date_order(field)?);
                }
                outcome => return Ok(outcome),
            }
        }
    }

    /// Reads the whole file again, for the one order that a field's dates show.
    fn date_order(&self, field: usize) -> Result<Option<DateOrder>> {
        let input = self.source.open(&Meter::new())?;
        let (mut reader, mut record) =
            (Reader::new(input, self.layout.dialect.clone()), Record::default());
        let mut order = None;
        while reader.read(&mut record)? {
            let cell = record.field(field).filter(|_| record.line >= self.layout.first_line);
            let shown =
                cell.and_then(|it| DateOrder::shown_by(str::from_utf8(it.bytes).ok()?.trim()));
            if shown.is_some_and(|shown| *order.get_or_insert(shown) != shown) {
                return Ok(None);
            }
        }
        Ok(order)
    }
}
