use std::io::Read;

use anyhow::{Result, ensure};

use super::{Dialect, Escape, Record, cqlsh};

/// A request holds up to 32 MiB, and a blob takes twice its size as text.
const MAX_RECORD_BYTES: usize = 64 << 20;
const READ_BYTES: usize = 256 << 10;

pub struct Reader<R> {
    pub dialect: Dialect,
    input: R,
    buffer: Vec<u8>,
    /// Where the last record is in `buffer`.
    start: usize,
    end: usize,
    is_exhausted: bool,
    line: u64,
}

impl<R: Read> Reader<R> {
    pub fn new(input: R, dialect: Dialect) -> Self {
        Self { dialect, input, buffer: Vec::new(), start: 0, end: 0, is_exhausted: false, line: 1 }
    }

    /// Returns whether there was another record.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        self.start = self.end;
        loop {
            let unread = &self.buffer[self.start..];
            if unread.is_empty() && self.is_exhausted {
                return Ok(false);
            }
            let Some(length) = record.split(unread, self.is_exhausted, &self.dialect) else {
                self.fill()?;
                continue;
            };
            let source = &unread[..length];
            if self.dialect.escape == Escape::Undecided && source.contains(&b'\\') {
                let is_cqlsh = cqlsh::is_author(source, record, self.dialect.quote);
                self.dialect.escape = if is_cqlsh { Escape::Cqlsh } else { Escape::None };
                continue;
            }
            self.end = self.start + length;
            record.line = self.line;
            self.line += 1 + record.line_breaks;
            return Ok(true);
        }
    }

    /// The last record, as the file has it.
    pub fn source(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    fn fill(&mut self) -> Result<()> {
        self.buffer.drain(..self.start);
        (self.start, self.end) = (0, 0);
        ensure!(
            self.buffer.len() < MAX_RECORD_BYTES,
            "the row on line {} is longer than 64 MiB; is a quote left open?",
            self.line
        );
        // Doubling keeps the work linear, though a long record is split again after each read.
        let wanted = self.buffer.len().max(READ_BYTES).min(MAX_RECORD_BYTES - self.buffer.len());
        let got = (&mut self.input).take(wanted as u64).read_to_end(&mut self.buffer)?;
        self.is_exhausted = got < wanted;
        Ok(())
    }
}
