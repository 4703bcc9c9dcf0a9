//! What a load tells its user: progress, rejected rows and a summary.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::{HumanCount, ProgressBar};

use super::decode::Rejection;
use super::source::{Meter, Source};
use crate::shell::copy::options::Options;
use crate::shell::copy::replacement::Replacement;
use crate::shell::copy::table::Table;
use crate::shell::copy::{progress_bar, rows, rows_in};

/// ERRFILE is UTF-8, and this says so to a load that names another encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Report {
    name: String,
    table: String,
    bar: ProgressBar,
    meter: Meter,
    errors: Option<Replacement>,
    /// Goes before the first line of `errors`.
    mark: &'static str,
    pub loaded: u64,
    rejected: u64,
    rejected_lines: u64,
}

impl Report {
    pub fn new(source: &Source, meter: Meter, table: &Table, options: &Options) -> Result<Self> {
        Ok(Self {
            name: source.to_string(),
            table: table.name.to_string(),
            errors: options.error_file.as_deref().map(Replacement::create).transpose()?,
            bar: progress_bar(source.size()),
            meter,
            mark: if options.encoding.is_some() { BYTE_ORDER_MARK } else { "" },
            loaded: 0,
            rejected: 0,
            rejected_lines: 0,
        })
    }

    pub fn elapsed(&self) -> Duration {
        self.bar.elapsed()
    }

    /// More rows were loaded, and the text is dealt with up to the byte `end`.
    pub fn advance(&mut self, loaded: u64, end: u64) {
        self.loaded += loaded;
        self.bar.set_position(self.meter.in_file(end));
        self.bar.set_message(rows(self.loaded));
    }

    /// A load goes on when nobody reads its messages any more.
    pub fn say(&self, message: &str) {
        _ = self.bar.suspend(|| io::stderr().write_all(format!("{message}\n").as_bytes()));
    }

    pub fn keep(&mut self, line: &[u8]) -> Result<()> {
        let Some(file) = self.errors.as_mut().filter(|_| !line.is_empty()) else { return Ok(()) };
        file.write(std::mem::take(&mut self.mark).as_bytes())?;
        file.write(line)
    }

    pub fn reject(&mut self, rejection: &Rejection) -> Result<()> {
        self.rejected += 1;
        self.rejected_lines += 1 + rejection.line_breaks;
        self.say(&format!("{}, {rejection}", self.name));
        self.keep(&rejection.source)
    }

    pub fn finish(mut self, outcome: Result<()>) -> Result<()> {
        let kept = self.errors.take().map_or(Ok(()), Replacement::finish);
        let shown = self.sum_up();
        outcome.and(kept)?;
        let rejected = format!("rejected {} of {}", rows(self.rejected), self.name);
        if self.rejected_lines > self.rejected {
            bail!("{rejected}; {} lines were not loaded", HumanCount(self.rejected_lines));
        } else if self.rejected > 0 {
            bail!(rejected);
        }
        Ok(shown?)
    }

    fn sum_up(&self) -> io::Result<()> {
        self.bar.finish_and_clear();
        writeln!(
            io::stdout(),
            "Loaded {} into {}.",
            rows_in(self.loaded, self.elapsed()),
            self.table
        )
    }
}

/// Ctrl-C drops a load without finishing it.
impl Drop for Report {
    fn drop(&mut self) {
        if !self.bar.is_finished() {
            _ = self.sum_up();
        }
    }
}
