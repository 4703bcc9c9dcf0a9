//! Makes Quoit's lists and counters equal to the source's.
//!
//! Each side gives a list's elements positions of its own, and an increment has no identity, so no
//! write can be sure of not repeating or undoing one of the application's. Instead a row is changed
//! by what a read shows it to need, and read again once the writes in flight have landed. Nothing
//! depends on what an earlier attempt, or an earlier process, may have done.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::job::Job;
use super::row::{Cell, Key, NEVER, Row, Stamp, cells_of, difference, unix_seconds};
use super::table::Shape;
use super::write::{Replaced, Writer};

/// A copied row that has yet to be seen equal.
pub struct Watched {
    pub key: Key,
    /// The source's row at the last look.
    last: Option<Row>,
    was_equal: bool,
    /// By column, all that the source has been seen to hold. Nothing else is ever removed.
    seen: BTreeMap<usize, Replaced>,
}

impl Watched {
    /// `None` if the row has no list or counter.
    pub fn new(job: &Job, row: Row) -> Option<Self> {
        let mut it = Self { key: row.key.clone(), last: None, was_equal: false, seen: [].into() };
        it.remember(job, Some(row));
        (!it.seen.is_empty()).then_some(it)
    }

    fn remember(&mut self, job: &Job, row: Option<Row>) {
        for (index, column) in job.table.values.iter().enumerate() {
            let cells = cells_of(row.as_ref(), index);
            if matches!(column.shape, Shape::List | Shape::Counter) && !cells.is_empty() {
                self.seen.entry(index).or_default().include(cells);
            }
        }
        self.last = row;
    }

    /// Reads both sides, and mends Quoit's. Tells whether the row needs no more looks.
    pub async fn look(&mut self, job: &Job<'_>, writer: &Writer<'_>) -> Result<bool> {
        let read_at = unix_seconds();
        let (source, quoit) = job.both(&self.key).await?;
        let is_like = |other: Option<&Row>, column: usize| {
            difference(cells_of(source.as_ref(), column), cells_of(other, column)).is_none()
        };
        let was_still = self.seen.keys().all(|&it| is_like(self.last.as_ref(), it));
        self.remember(job, source.clone());

        let mut is_equal = true;
        for (&column, seen) in self.seen.iter_mut().filter(|it| !is_like(quoit.as_ref(), *it.0)) {
            is_equal = false;
            let place = (&self.key, column);
            let [theirs, ours] = [&source, &quoit].map(|row| cells_of(row.as_ref(), column));
            if job.table.has_counters() {
                writer.counter(place, shortfall(theirs, ours)?).await?;
            } else if job.source.is_stamped[column] {
                writer.list(place, theirs, seen, read_at).await?;
            } else {
                let theirs = dated_like(theirs, ours);
                seen.up_to =
                    seen.up_to.max(ours.iter().filter_map(|it| Some(it.stamp?.written)).max());
                writer.list(place, &theirs, seen, read_at).await?;
            }
        }
        // On a busy row, a write in flight could hide a mistake from one look.
        let was_equal = std::mem::replace(&mut self.was_equal, is_equal);
        Ok(is_equal && (was_still || was_equal))
    }
}

/// The first copy of a row of counters: it adds only what Quoit lacks.
pub async fn add_totals(job: &Job<'_>, writer: &Writer<'_>, row: &Row) -> Result<()> {
    let ours = job.quoit.get(&row.key).await?;
    for (column, theirs) in row.columns.iter().enumerate() {
        let ours = cells_of(ours.as_ref(), column);
        if !theirs.is_empty() && difference(theirs, ours).is_some() {
            writer.counter((&row.key, column), shortfall(theirs, ours)?).await?;
        }
    }
    Ok(())
}

/// `None` if the source has no such counter.
fn shortfall(theirs: &[Cell], ours: &[Cell]) -> Result<Option<i64>> {
    let total = |cells: &[Cell]| {
        let bytes = cells.first().map(|it| it.value[..].try_into().context("a malformed counter"));
        bytes.transpose().map(|it| it.map(i64::from_be_bytes))
    };
    let ours = total(ours)?.unwrap_or(0);
    Ok(total(theirs)?.map(|theirs| theirs.wrapping_sub(ours)))
}

/// Where the source hides a list's timestamps, its copy must be as new as the elements that it
/// replaces, or the deletion that came with those would hide it.
fn dated_like(theirs: &[Cell], ours: &[Cell]) -> Vec<Cell> {
    let stamps = || ours.iter().filter_map(|it| it.stamp);
    let expires = stamps().map(|it| it.expires).max().unwrap_or(NEVER);
    let stamp = stamps().max().map(|newest| Stamp { expires, ..newest });
    theirs.iter().map(|cell| Cell { stamp, ..cell.clone() }).collect()
}
