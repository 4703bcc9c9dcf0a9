//! The file or standard input, as UTF-8.

use std::fmt;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, Cursor, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;

use crate::shell::csv::read_ahead;

/// How much is read to find the layout.
const HEAD_BYTES: usize = 1 << 20;

pub type Input = Box<dyn Read + Send>;

/// Counts what has been read, before and after it becomes UTF-8.
pub struct Meter {
    file: ProgressBar,
    text: ProgressBar,
}

impl Meter {
    pub fn new() -> Self {
        Self { file: ProgressBar::hidden(), text: ProgressBar::hidden() }
    }

    /// About how far into the file this much of its text is.
    pub fn in_file(&self, text_bytes: u64) -> u64 {
        let share = text_bytes as f64 / self.text.position().max(1) as f64;
        (share * self.file.position() as f64) as u64
    }
}

#[derive(Clone)]
pub struct Source {
    /// `None` for standard input.
    file: Option<(PathBuf, Metadata)>,
    encoding: Option<&'static Encoding>,
}

impl Source {
    pub fn new(path: Option<PathBuf>, encoding: Option<&'static Encoding>) -> Result<Self> {
        let file = path.map(|path| -> Result<_> {
            let found = fs::metadata(&path);
            let found = found.with_context(|| format!("cannot read {}", path.display()))?;
            Ok((path, found))
        });
        Ok(Self { file: file.transpose()?, encoding })
    }

    /// `None` for a pipe, which can be read only once.
    pub fn size(&self) -> Option<u64> {
        self.file.as_ref().filter(|(_, found)| found.is_file()).map(|(_, found)| found.len())
    }

    pub fn is_stdin(&self) -> bool {
        self.file.is_none()
    }

    pub fn is(&self, path: &Path) -> bool {
        let both = self.file.as_ref().zip(fs::metadata(path).ok());
        both.is_some_and(|((_, a), b)| (a.dev(), a.ino()) == (b.dev(), b.ino()))
    }

    pub fn open(&self, meter: &Meter) -> Result<Input> {
        let bytes: Input = match &self.file {
            Some((path, _)) => Box::new(File::open(path).context(format!("cannot read {self}"))?),
            None => Box::new(StdinLines),
        };
        let text = DecodeReaderBytesBuilder::new()
            .encoding(self.encoding)
            .bom_override(true)
            .strip_bom(true)
            // Invalid UTF-8 is left as it is, for its row to be rejected and kept in ERRFILE.
            .utf8_passthru(self.encoding.is_none())
            .build(meter.file.wrap_read(bytes));
        Ok(Box::new(meter.text.wrap_read(text)))
    }

    /// A copy of the input's start, and the whole input.
    pub fn open_with_head(&self, meter: &Meter) -> Result<(Vec<u8>, Input)> {
        let (mut head, mut input) = (Vec::new(), self.open(meter)?);
        let read = read_ahead(&mut input, &mut head, HEAD_BYTES, self.is_stdin());
        // A terminal would wait for a second Ctrl-D.
        if read.context(format!("cannot read {self}"))? {
            input = Box::new(io::empty());
        }
        Ok((head.clone(), Box::new(Cursor::new(head).chain(input))))
    }
}

/// Gives no more than a line at a time, so that what follows `\.` stays for the next statement.
struct StdinLines;

impl Read for StdinLines {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut stdin = io::stdin().lock();
        let mut lines = stdin.fill_buf()?.split_inclusive(|&byte| byte == b'\n');
        let length = lines.next().unwrap_or_default().read(out)?;
        stdin.consume(length);
        Ok(length)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some((path, _)) => path.display().fmt(f),
            None => f.write_str("STDIN"),
        }
    }
}
