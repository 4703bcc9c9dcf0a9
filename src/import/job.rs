//! What copying and verifying a table share: its readers, its token ranges and its progress.

use std::cell::Cell;
use std::fmt::Display;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Args;
use super::pace::Pace;
use super::read::{Range, Reader};
use super::report::Report;
use super::row::{Key, Row};
use super::side::Side;
use super::table::{Shape, Table};

pub const RANGES: usize = 64;
/// For each range that is being scanned.
pub const ROWS_AT_ONCE: usize = 16;
const MOST_ROWS_NAMED: u64 = 20;
const STEPS_PER_RANGE: u64 = 1 << 16;
/// How often progress is printed, where there is no terminal for a bar.
const LINE_INTERVAL: Duration = Duration::from_secs(10);

pub struct Job<'a> {
    pub table: &'a Table,
    pub source: Reader<'a>,
    pub quoit: Reader<'a>,
    pub quoit_side: &'a Side<'a>,
    pub args: &'a Args,
    pub report: &'a Report,
    pace: &'a Pace,
    bar: ProgressBar,
    steps: [Cell<u64>; RANGES],
    /// How many of the source's rows have been scanned, and how many rows had problems.
    pub rows: Cell<u64>,
    pub problems: Cell<u64>,
}

pub fn range(index: usize) -> Range {
    let bound = |index| i128::from(i64::MIN) + ((index as i128) << 64) / RANGES as i128;
    (bound(index) as i64, bound(index + 1).min(i64::MAX.into()) as i64)
}

impl<'a> Job<'a> {
    pub async fn new(
        table: &'a Table,
        source: &'a Side<'a>,
        quoit_side: &'a Side<'a>,
        args: &'a Args,
        pace: &'a Pace,
        report: &'a Report,
    ) -> Result<Self> {
        let page_size = args.rate.get().min(args.page_size.get().into()) as i32;
        let source = Reader::new(source, table, page_size).await?;
        let mut quoit = Reader::new(quoit_side, table, page_size).await?;
        if table.has_counters() && !args.verify {
            quoit.ask_every_replica();
        }
        for (column, is_stamped) in table.values.iter().zip(&source.is_stamped) {
            if !is_stamped && column.shape != Shape::Counter {
                let what = format!("the write times and TTLs of {column} in {table}");
                report.not_kept(format_args!("{what}, which the source does not tell"));
            }
        }
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% ({eta} left)");
        let bar = ProgressBar::new(RANGES as u64 * STEPS_PER_RANGE)
            .with_style(style.expect("a valid template"))
            .with_finish(ProgressFinish::AndClear);
        let (steps, rows, problems) = ([const { Cell::new(0) }; RANGES], 0.into(), 0.into());
        Ok(Self {
            table,
            source,
            quoit,
            quoit_side,
            args,
            report,
            pace,
            bar,
            steps,
            rows,
            problems,
        })
    }

    /// Stops at the first error.
    pub async fn each_range(&self, work: impl AsyncFn(usize) -> Result<()>) -> Result<()> {
        let (work, at_once) = (&work, usize::from(self.args.concurrency.get()));
        let all =
            stream::iter(0..RANGES).map(Ok).try_for_each_concurrent(at_once, |it| async move {
                work(it).await.map(|()| self.reached(it, range(it).1))
            });
        let mut all = std::pin::pin!(all);
        loop {
            if let Ok(outcome) = tokio::time::timeout(LINE_INTERVAL, &mut all).await {
                self.bar.finish_and_clear();
                return outcome;
            }
            if self.bar.is_hidden() {
                let percent = self.bar.position() * 100 / (RANGES as u64 * STEPS_PER_RANGE);
                self.report.say(format_args!("{}, {percent}%", self.bar.message()));
            }
        }
    }

    /// Counts a page of the source's, and waits for its turn.
    pub async fn admit(&self, range: usize, rows: &[Row]) {
        self.pace.admit(rows.len()).await;
        self.rows.update(|count| count + rows.len() as u64);
        if let Some(last) = rows.last() {
            self.reached(range, last.token);
        }
    }

    fn reached(&self, index: usize, token: i64) {
        let (start, end) = range(index);
        self.steps[index].set(token.abs_diff(start) / (end.abs_diff(start) / STEPS_PER_RANGE));
        self.bar.set_position(self.steps.iter().map(Cell::get).sum());
        let table = crate::client::printable(&self.table.to_string());
        self.bar.set_message(format!("{table}: {} rows so far", self.rows.get()));
    }

    /// The row as the source has it now, and as Quoit does.
    pub async fn both(&self, key: &Key) -> Result<(Option<Row>, Option<Row>)> {
        futures::try_join!(self.source.get(key), self.quoit.get(key))
    }

    pub fn problem(&self, heading: &str, key: &Key, what: impl Display) {
        self.report.count_problem();
        self.problems.update(|count| count + 1);
        if self.problems.get() <= MOST_ROWS_NAMED {
            let (table, key) = (self.table, self.quoit.show(key));
            self.bar
                .suspend(|| self.report.say(format_args!("{heading}: {table} ({key}): {what}")));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ranges_cover_the_ring() {
        assert_eq!((range(0).0, range(RANGES - 1).1), (i64::MIN, i64::MAX));
        assert!((1..RANGES).all(|it| range(it - 1).1 == range(it).0 && range(it).0 < range(it).1));
    }
}
