//! Which of a file's rows SKIPROWS and MAXROWS leave to be loaded.

use std::ops::Range;

use super::source::Source;
use crate::shell::copy::options::Options;

pub struct Window {
    wanted: Range<u64>,
    seen: u64,
    /// Rows that were left on standard input would go to the next statement that reads it.
    reads_to_the_end: bool,
}

impl Window {
    pub fn new(source: &Source, options: &Options) -> Self {
        let wanted = options.skip_rows..options.skip_rows.saturating_add(options.max_rows);
        Self { wanted, seen: 0, reads_to_the_end: source.is_stdin() }
    }

    /// Whether another row is to be read.
    pub fn is_open(&self) -> bool {
        self.seen < self.wanted.end || self.reads_to_the_end
    }

    /// Counts a row, and says whether it is to be loaded.
    pub fn admit(&mut self) -> bool {
        self.seen += 1;
        self.wanted.contains(&(self.seen - 1))
    }
}
