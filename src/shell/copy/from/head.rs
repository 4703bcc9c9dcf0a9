//! A file's first lines, as one delimiter splits them.

use anyhow::{Result, bail};

use super::decode::Decoder;
use super::layout::Layout;
use crate::shell::copy::options::Options;
use crate::shell::csv::{Dialect, Escape, Reader, Record};

/// How far down a header may be.
const HEAD_RECORDS: usize = 30;

pub struct Reading {
    /// That of a file without a header.
    pub layout: Layout,
    /// Those that are not blank.
    pub lines: Vec<Line>,
}

pub struct Line {
    pub record: Record,
    pub source: Vec<u8>,
    /// Whether it could be loaded, in a file without a header.
    pub is_row: bool,
}

impl Line {
    pub fn names(&self) -> Vec<String> {
        self.record.fields().map(|it| String::from_utf8_lossy(it.bytes).trim().into()).collect()
    }
}

impl Reading {
    pub fn new(head: &[u8], layout: Layout, options: &Options) -> Result<Self> {
        let mut decoder = Decoder::new(&layout, options);
        let mut read = |dialect| -> Result<_> {
            let (mut reader, mut record) = (Reader::new(head, dialect), Record::default());
            let mut lines = Vec::new();
            while lines.len() < HEAD_RECORDS && reader.read(&mut record)? {
                if !record.is_blank() {
                    let is_row = decoder.decode(&record).err().is_none_or(|it| it.is_ambiguous);
                    lines.push(Line {
                        record: record.clone(),
                        source: reader.source().into(),
                        is_row,
                    });
                }
            }
            Ok(lines)
        };
        // If the head does not show what its backslashes are, the rest of the file still may.
        let lines = read(layout.dialect.clone())
            .or_else(|_| read(Dialect { escape: Escape::None, ..layout.dialect.clone() }))?;
        Ok(Self { layout, lines })
    }

    /// The reading of a file in which no header shows the delimiter.
    pub fn choose(readings: &[Self]) -> Result<&Self> {
        let most = readings.iter().map(|it| it.rows().count()).max().unwrap_or(0);
        let likely =
            readings.iter().filter(|it| it.layout.slots.len() > 1 && it.rows().count() * 2 > most);
        let left = likely.clone().filter(|it| !likely.clone().any(|other| other.quotes_away(it)));
        match Vec::from_iter(left)[..] {
            [only] => Ok(only),
            [one, other, ..] => bail!(
                "both {:?} and {:?} split the first lines into rows; say which with DELIMITER",
                char::from(one.delimiter()),
                char::from(other.delimiter())
            ),
            [] => Ok(readings
                .iter()
                .rev()
                .max_by_key(|it| it.fitting())
                .expect("there is a delimiter")),
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = &Record> {
        self.lines.iter().filter(|line| line.is_row).map(|line| &line.record)
    }

    /// Whether its quotes and line ends are those that COPY TO would give these columns.
    pub fn is_like_an_export(&self, columns: &[String]) -> bool {
        let needs_quotes = |text: &[u8]| self.layout.dialect.needs_quotes(text, columns);
        self.lines.iter().filter(|line| line.record.flaw.is_none()).all(|line| {
            !matches!(line.source[..], [.., b'\r'] | [.., b'\r', b'\n'])
                && line.record.fields().all(|field| !field.quoted || needs_quotes(field.bytes))
        })
    }

    fn delimiter(&self) -> u8 {
        self.layout.dialect.delimiter
    }

    fn fitting(&self) -> usize {
        self.lines.iter().filter(|line| line.record.len() == self.layout.slots.len()).count()
    }

    /// Whether the rival's delimiter is only ever inside this reading's quotes.
    fn quotes_away(&self, rival: &Self) -> bool {
        let mut bare = self.lines.iter().flat_map(|line| line.record.bare_fields());
        self.delimiter() != rival.delimiter() && !bare.any(|it| it.contains(&rival.delimiter()))
    }
}
