//! The file or standard input, as UTF-8.

use std::fmt;
use std::fs::{self, File, Metadata};
use std::io::{self, Cursor, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;

/// How much is read to find the layout.
const HEAD_BYTES: u64 = 1 << 20;

pub type Input = Box<dyn Read + Send>;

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

    pub fn open(&self, bar: &ProgressBar) -> Result<Input> {
        let bytes: Input = match &self.file {
            Some((path, _)) => Box::new(File::open(path).context(format!("cannot read {self}"))?),
            None => Box::new(io::stdin()),
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        // UTF-8 passes as it is, so that a bad byte is an error and not a U+FFFD in the table.
        decoder.encoding(self.encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok(Box::new(decoder.build(bar.wrap_read(bytes))))
    }

    /// A copy of the input's start, and the whole input.
    pub fn open_with_head(&self, bar: &ProgressBar) -> Result<(Vec<u8>, Input)> {
        let (mut head, mut input) = (Vec::new(), self.open(bar)?);
        let read = (&mut input).take(HEAD_BYTES).read_to_end(&mut head);
        // A terminal would wait for a second Ctrl-D.
        if (read.context(format!("cannot read {self}"))? as u64) < HEAD_BYTES {
            input = Box::new(io::empty());
        }
        Ok((head.clone(), Box::new(Cursor::new(head).chain(input))))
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
