//! Cuts a stream of NDJSON, or one JSON array, into rows. It looks at each byte once.
//!
//! It finds only where a row ends. Whether the row is JSON is for its parser to say.

use bytes::{Buf, Bytes, BytesMut};

use crate::http::call::check_size;
use crate::http::json::BYTE_ORDER_MARK;
use crate::http::problem::{Code, Problem};

/// More than any type has. Beyond it, an array is given up on.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub(super) struct Splitter {
    buffer: BytesMut,
    /// How much of the buffer is known to hold no end of a row.
    scanned: usize,
    /// Blank bytes since the last row. They count toward the next, so that they cannot be endless.
    skipped: usize,
    /// Of the last line or element.
    number: u64,
    format: Format,
    has_ended: bool,
}

#[derive(Default)]
enum Format {
    #[default]
    Start,
    Unknown,
    Lines,
    Array(Nesting),
    AfterArray,
}

#[derive(Default)]
struct Nesting {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Splitter {
    /// Takes more of the stream, or its end.
    pub fn feed(&mut self, chunk: Option<&[u8]>) {
        self.buffer.extend_from_slice(chunk.unwrap_or_default());
        self.has_ended = chunk.is_none();
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub fn held_bytes(&self) -> usize {
        self.buffer.len()
    }

    /// The next row that has come whole, and its line or its place in the array, from 1.
    pub fn next(&mut self) -> Result<Option<(u64, Bytes)>, Problem> {
        if let Format::Start = self.format {
            if self.buffer.len() < BYTE_ORDER_MARK.len() && !self.has_ended {
                return Ok(None);
            }
            self.check_encoding()?;
        }
        if self.scanned == 0 {
            self.skip_to_row();
        }
        let unseen = &self.buffer[self.scanned..];
        let end = match &mut self.format {
            Format::Lines => memchr::memchr(b'\n', unseen)
                .or((self.has_ended && !self.buffer.is_empty()).then_some(unseen.len())),
            Format::Array(nesting) => match nesting.end_of_element(unseen)? {
                None if self.has_ended => return Err(malformed("the array is not closed")),
                end => end,
            },
            Format::AfterArray if !unseen.is_empty() => {
                return Err(malformed("something follows the array"));
            }
            Format::Start | Format::Unknown | Format::AfterArray => None,
        };
        self.scanned += end.unwrap_or(unseen.len());
        check_size((self.skipped + self.scanned) as u64, "a row")?;
        if end.is_none() {
            return Ok(None);
        }

        let row = self.buffer.split_to(self.scanned).freeze();
        // Taken line by line, an indented row would fail, but an object within it might be written.
        if matches!(self.format, Format::Lines) && row.trim_ascii_end() == b"{" {
            return Err(malformed("outside an array, a row must be on one line, as from jq -c"));
        }
        (self.scanned, self.skipped) = (0, 0);
        if let (Ok(b']'), Format::Array(_)) = (self.buffer.try_get_u8(), &self.format) {
            self.format = Format::AfterArray;
            if row.is_empty() && self.number == 0 {
                return self.next();
            }
        }
        self.number += 1;
        Ok(Some((self.number, row)))
    }

    fn check_encoding(&mut self) -> Result<(), Problem> {
        match &self.buffer[..] {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                return Err(malformed("the body is UTF-16, and must be UTF-8"));
            }
            [0x1f, 0x8b, ..] => return Err(malformed("the body is gzip, and must be plain JSON")),
            _ => {}
        }
        if self.buffer.starts_with(BYTE_ORDER_MARK) {
            self.buffer.advance(BYTE_ORDER_MARK.len());
        }
        self.format = Format::Unknown;
        Ok(())
    }

    fn skip_to_row(&mut self) {
        let blank = self.buffer.len() - self.buffer.trim_ascii_start().len();
        if let Format::Unknown | Format::Lines = self.format {
            self.number += memchr::memchr_iter(b'\n', &self.buffer[..blank]).count() as u64;
        }
        self.buffer.advance(blank);
        self.skipped += blank;
        match (&self.format, self.buffer.first()) {
            (Format::Unknown, Some(b'[')) => {
                (self.format, self.number) = (Format::Array(Nesting::default()), 0);
                self.buffer.advance(1);
                self.skip_to_row();
            }
            (Format::Unknown, Some(_)) => self.format = Format::Lines,
            _ => {}
        }
    }
}

impl Nesting {
    /// Where the comma or the bracket is that ends an element.
    fn end_of_element(&mut self, bytes: &[u8]) -> Result<Option<usize>, Problem> {
        for (index, byte) in bytes.iter().enumerate() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => self.is_escaped = *byte == b'\\',
                b',' | b']' if self.depth == 0 => return Ok(Some(index)),
                b'[' | b'{' if self.depth == MAX_DEPTH => {
                    return Err(malformed("the array is nested too deeply"));
                }
                b'[' | b'{' => self.depth += 1,
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        Ok(None)
    }
}

fn malformed(cause: &str) -> Problem {
    Code::Malformed.because(cause)
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    /// Each row as `number:text`, and then any error.
    fn split(text: &str, chunk_bytes: usize) -> Vec<String> {
        let (mut splitter, mut rows) = (Splitter::default(), Vec::new());
        for chunk in text.as_bytes().chunks(chunk_bytes).map(Some).chain([None]) {
            splitter.feed(chunk);
            while let Some(row) = splitter.next().transpose() {
                match row {
                    Ok((number, row)) => rows.push(format!("{number}:{}", row.escape_ascii())),
                    Err(problem) => return [rows, vec![problem.detail]].concat(),
                }
            }
        }
        rows
    }

    #[test]
    fn rows_are_numbered_by_line_or_by_place() {
        assert_eq!(split("\n{}\n \n\nbad\n{ }", 3), ["2:{}", "5:bad", "6:{ }"]);
        assert_eq!(split("\n[ {},\n[1,[]] ,7]\n", 3), ["1:{}", "2:[1,[]] ", "3:7"]);
        assert_eq!(split(r#"["],\"\\",1]"#, 1)[1], "2:1");
        assert_eq!(split("\u{feff}[7]", 1), ["1:7"]);
        assert_eq!(split("[{},]", 1), ["1:{}", "2:"]);
        assert!(split(" [ ] ", 1).is_empty() && split("", 1).is_empty());
    }

    #[test]
    fn a_broken_array_or_an_endless_row_ends_the_stream() {
        assert_eq!(split("[{},{}", 2), ["1:{}", "the array is not closed"]);
        assert_eq!(split("[]{}", 2), ["something follows the array"]);
        assert_eq!(split(&"[".repeat(99), 2), ["the array is nested too deeply"]);
        assert_eq!(split(&"x".repeat(17 << 20), 1 << 20), ["a row may be 16 MiB"]);
        assert_eq!(split(&" ".repeat(17 << 20), 1 << 20), ["a row may be 16 MiB"]);
    }

    #[test]
    fn where_chunks_end_makes_no_difference() {
        let rng = &mut StdRng::seed_from_u64(1);
        for _ in 0..5000 {
            let byte = |_| char::from(*b"[[]{},\"\\\n a".choose(rng).unwrap());
            let text = String::from_iter((0..16).map(byte));
            assert_eq!(split(&text, rng.random_range(1..5)), split(&text, 16), "{text:?}");
        }
    }
}
