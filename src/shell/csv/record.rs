//! Splits one record into its fields.

use super::{Dialect, Escape, cqlsh};

pub const END_MARK: &[u8] = b"\\.";
const NEVER_CLOSED: &str = "a quote is never closed";

#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Where it starts in the file, from 1.
    pub line: u64,
    /// Why its fields cannot be trusted.
    pub flaw: Option<&'static str>,
    /// Inside its fields.
    pub line_breaks: u64,
    /// The fields' contents, end to end.
    bytes: Vec<u8>,
    /// Where each field ends in `bytes`, and whether it was in quotes.
    ends: Vec<(usize, bool)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Field<'a> {
    pub bytes: &'a [u8],
    pub quoted: bool,
}

impl Record {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn field(&self, index: usize) -> Option<Field<'_>> {
        let &(end, quoted) = self.ends.get(index)?;
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous].0);
        Some(Field { bytes: &self.bytes[start..end], quoted })
    }

    pub fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        (0..self.len()).filter_map(|index| self.field(index))
    }

    /// The contents of the fields that are not in quotes.
    pub fn bare_fields(&self) -> impl Iterator<Item = &[u8]> {
        self.fields().filter(|field| !field.quoted).map(|field| field.bytes)
    }

    /// An empty line, or one of delimiters and spaces.
    pub fn is_blank(&self) -> bool {
        self.fields().all(|field| !field.quoted && field.bytes.trim_ascii().is_empty())
    }

    /// Becomes the record that `input` starts with, and returns its length with its line end.
    /// `None` if that cannot be known without more input.
    pub(super) fn split(&mut self, input: &[u8], is_all: bool, dialect: &Dialect) -> Option<usize> {
        self.bytes.clear();
        self.ends.clear();
        (self.flaw, self.line_breaks) = (None, 0);
        let mut rest = input;
        loop {
            rest = self.take_field(rest, dialect);
            let line_end = match rest {
                [] | [b'\r'] if !is_all => return None,
                [] => 0,
                [b'\r', b'\n', ..] => 2,
                [b'\r' | b'\n', ..] => 1,
                [_delimiter, next @ ..] => {
                    rest = next;
                    continue;
                }
            };
            let length = input.len() - rest.len();
            if self.flaw == Some(NEVER_CLOSED) {
                // It has taken all the lines that are left, and the last one's end starts no other.
                let is_break =
                    |pair: &&[u8]| pair[0] == b'\n' || pair[0] == b'\r' && pair[1] != b'\n';
                self.line_breaks = input.windows(2).filter(is_break).count() as u64;
            }
            if dialect.escape == Escape::Cqlsh && !cqlsh::could_write(&input[..length], dialect) {
                self.flaw = Some("cqlsh writes no such backslash or quote; ESCAPE = '' keeps them");
            }
            return Some(length + line_end);
        }
    }

    /// Returns the input from the delimiter or line end that follows the field.
    fn take_field<'a>(&mut self, mut input: &'a [u8], dialect: &Dialect) -> &'a [u8] {
        let start = self.bytes.len();
        let padding = |input: &[u8]| {
            input.iter().take_while(|&&byte| byte == b' ' && byte != dialect.delimiter).count()
        };
        let quoted = input.get(padding(input)) == Some(&dialect.quote);
        if quoted {
            input = self.take_quoted(&input[padding(input) + 1..], dialect);
            input = &input[padding(input)..];
        }
        let length = self.bytes.len();
        let is_end = |byte| byte == dialect.delimiter || byte == b'\n' || byte == b'\r';
        input = self.take_until(input, dialect, is_end);
        if quoted && self.bytes.len() > length {
            self.flaw = Some("text follows a closing quote; a quote inside quotes must be doubled");
        }
        if quoted || dialect.escape_byte().is_some() {
            self.line_breaks +=
                self.bytes[start..].iter().filter(|&&it| it == b'\n').count() as u64;
        }
        if dialect.escape == Escape::Cqlsh {
            cqlsh::unescape(&mut self.bytes, start);
        }
        self.ends.push((self.bytes.len(), quoted));
        input
    }

    fn take_quoted<'a>(&mut self, mut input: &'a [u8], dialect: &Dialect) -> &'a [u8] {
        loop {
            match self.take_until(input, dialect, |byte| byte == dialect.quote) {
                [_, second, rest @ ..] if *second == dialect.quote => {
                    self.bytes.push(dialect.quote);
                    input = rest;
                }
                [_, rest @ ..] => return rest,
                [] => {
                    self.flaw = Some(NEVER_CLOSED);
                    return &[];
                }
            }
        }
    }

    fn take_until<'a>(
        &mut self,
        mut input: &'a [u8],
        dialect: &Dialect,
        is_end: impl Fn(u8) -> bool,
    ) -> &'a [u8] {
        let escape = dialect.escape_byte();
        loop {
            let stop = input.iter().position(|&byte| is_end(byte) || Some(byte) == escape);
            let (plain, rest) = input.split_at(stop.unwrap_or(input.len()));
            self.bytes.extend_from_slice(plain);
            let taken = match *rest {
                [first, ..] if Some(first) != escape => return rest,
                [] => return rest,
                [first, next, ..]
                    if dialect.escape != Escape::Cqlsh
                        || next == first
                        || next == dialect.quote =>
                {
                    2
                }
                _ => 1,
            };
            self.bytes.push(rest[taken - 1]);
            input = &rest[taken..];
        }
    }
}

impl Dialect {
    pub(super) fn is_end_mark(&self, line: &[u8]) -> bool {
        self.has_end_mark && line.trim_ascii_end() == END_MARK
    }

    pub(super) fn escape_byte(&self) -> Option<u8> {
        match self.escape {
            Escape::Undecided | Escape::None => None,
            Escape::With(byte) => Some(byte),
            Escape::Cqlsh => Some(b'\\'),
        }
    }
}
