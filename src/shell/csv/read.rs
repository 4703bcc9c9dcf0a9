use std::io::{self, Read};

use anyhow::{Context, Result, ensure};

use super::record::END_MARK;
use super::{Dialect, Escape, Record, cqlsh};

/// A request holds up to 32 MiB, and a blob takes twice its size as text.
const MAX_RECORD_BYTES: usize = 64 << 20;
const READ_BYTES: usize = 256 << 10;
/// How far past the first backslash a record may show what backslashes are.
const SURVEY_BYTES: usize = 8 << 20;

pub struct Reader<R> {
    pub dialect: Dialect,
    input: R,
    buffer: Vec<u8>,
    /// Where the last record is in `buffer`.
    start: usize,
    end: usize,
    is_exhausted: bool,
    line: u64,
    offset: u64,
}

impl<R: Read> Reader<R> {
    pub fn new(input: R, dialect: Dialect) -> Self {
        Self {
            dialect,
            input,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            is_exhausted: false,
            line: 1,
            offset: 0,
        }
    }

    /// Returns whether there was another record.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        self.start = self.end;
        loop {
            let unread = &self.buffer[self.start..];
            if unread.is_empty() && self.is_exhausted {
                return Ok(false);
            }
            let length = record.split(unread, self.is_exhausted, &self.dialect);
            let source = &unread[..length.unwrap_or(unread.len())];
            if length.is_some() && self.dialect.is_end_mark(source) {
                return Ok(false);
            }
            if self.dialect.escape == Escape::Undecided {
                if source.contains(&self.dialect.quote)
                    && length.is_some()
                    && !source.contains(&b'\\')
                    && !cqlsh::could_write(source, &self.dialect)
                {
                    self.dialect.escape = Escape::None;
                } else if source.contains(&b'\\') {
                    self.dialect.escape = self.survey()?;
                    continue;
                }
            }
            let Some(length) = length else {
                self.fill()?;
                continue;
            };
            self.end = self.start + length;
            self.offset += length as u64;
            record.line = self.line;
            self.line += 1 + record.line_breaks;
            return Ok(true);
        }
    }

    /// The last record, as the file has it.
    pub fn source(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// How many bytes the records so far have had.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    fn survey(&mut self) -> Result<Escape> {
        while self.buffer.len() - self.start < SURVEY_BYTES
            && !self.is_exhausted
            && !(self.dialect.has_end_mark && ends_with_mark(&self.buffer))
        {
            self.fill()?;
        }
        let found = cqlsh::escape_of(&self.buffer[self.start..], self.is_exhausted, &self.dialect);
        found.with_context(|| {
            format!(
                "the backslashes on line {} may be text or cqlsh's escapes; say which with \
                 ESCAPE = '' or ESCAPE = 'cqlsh'",
                self.line
            )
        })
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
        self.is_exhausted =
            read_ahead(&mut self.input, &mut self.buffer, wanted, self.dialect.has_end_mark)?;
        Ok(())
    }
}

/// Appends `wanted` bytes or a few more, but does not wait for what follows an end mark. Returns
/// whether the input is exhausted.
pub fn read_ahead(
    input: &mut impl Read,
    buffer: &mut Vec<u8>,
    wanted: usize,
    has_end_mark: bool,
) -> io::Result<bool> {
    let (goal, mut piece) = (buffer.len() + wanted, [0; 32 << 10]);
    while buffer.len() < goal {
        match input.read(&mut piece) {
            Ok(0) => return Ok(true),
            Ok(length) => buffer.extend_from_slice(&piece[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        }
        if has_end_mark && ends_with_mark(buffer) {
            break;
        }
    }
    Ok(false)
}

fn ends_with_mark(text: &[u8]) -> bool {
    let Some(text) = text.strip_suffix(b"\n") else { return false };
    let last_line = text.rsplit(|&byte| byte == b'\n').next();
    last_line.is_some_and(|line| line.trim_ascii_end() == END_MARK)
}
