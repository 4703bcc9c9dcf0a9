//! Turns replicas' answers into the rows of one page.

use std::sync::Arc;

use quoit_cql_lite::plan::Select;
use quoit_model::data::{Answer, Block, Direction, Entry, ReadRequest, Row, Run, RunBuilder};
use quoit_model::key::{Key, RowKey};

use super::RowView;
use super::filter::Filter;
use super::output::Output;
use super::paging::{self, Bookmark};
use super::row::Clustering;
use crate::binding::Bindings;
use crate::{Columns, Error, Rows};

/// A page ends with the row that takes it past this.
const PAGE_BYTES: usize = 4 << 20;
const UNLIMITED: u32 = u32::MAX;

pub(super) struct Page<'a> {
    pub plan: &'a Select,
    pub now: u32,
    bindings: &'a Bindings<'a>,
    filters: Vec<Filter<'a>>,
    output: Output,
    /// LIMIT, less the rows of earlier pages.
    limit: u32,
    size: Option<u32>,
    /// Rows taken for this page or, when they are to be sorted, from this partition.
    taken: u32,
    /// Set once the page is full, if LIMIT allows another.
    paging_state: Option<Vec<u8>>,
    /// Followed only for static columns and DISTINCT.
    partition: Option<Box<Partition>>,
    clustering: Clustering,
}

struct Partition {
    key: Key,
    /// Empty unless it is live.
    static_row: Run,
    has_rows: bool,
}

impl<'a> Page<'a> {
    #[inline]
    pub fn new(
        plan: &'a Select,
        bindings: &'a Bindings<'a>,
        size: Option<u32>,
        bookmark: Option<&Bookmark>,
    ) -> Result<Self, Error> {
        let (mut limit, mut size) = (limit(plan, bindings)?, size.filter(|&size| size > 0));
        let output = Output::new(plan);
        if output.is_sorted() && size.is_some_and(|size| size < limit) {
            return Err(Error::invalid(
                "ORDER BY over several partitions cannot be paged: turn paging off, or give a LIMIT within one page",
            ));
        }
        if output.is_aggregate() {
            limit = UNLIMITED;
        }
        if output.is_aggregate() || output.is_sorted() {
            size = None;
        }
        let mut partition = None;
        if let Some(bookmark) = bookmark {
            if output.is_aggregate() || output.is_sorted() {
                return Err(paging::foreign());
            }
            limit = limit.min(bookmark.limit);
            if !bookmark.ends_partition() {
                let (key, static_row) = (bookmark.partition(), Run::default());
                partition = Some(Box::new(Partition { key, static_row, has_rows: true }));
            }
        }
        let (now, filters) =
            (bindings.surroundings.unix_seconds(), Filter::all_of(plan, bindings)?);
        Ok(Self {
            plan,
            now,
            bindings,
            filters,
            output,
            limit,
            size,
            taken: 0,
            paging_state: None,
            partition,
            clustering: Clustering::default(),
        })
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.paging_state.is_some() || self.taken == self.limit
    }

    pub fn bytes(&self) -> usize {
        self.output.bytes()
    }

    #[inline]
    pub fn rows_left(&self) -> u32 {
        self.limit.min(self.size.unwrap_or(UNLIMITED)) - self.taken
    }

    /// How many live rows are worth asking one request for.
    #[inline]
    pub fn rows_wanted(&self) -> u32 {
        if self.plan.is_distinct && !self.plan.partitions.is_empty() { 1 } else { self.rows_left() }
    }

    /// Takes an answer, and leaves in `request` what is still to be read. Says whether anything is.
    #[inline]
    pub fn take(&mut self, request: &mut ReadRequest, answer: Answer) -> Result<bool, Error> {
        for run in &answer.runs {
            self.output.reserve(run.bytes().len());
            match request.direction {
                Direction::Forward => self.take_entries(run.entries())?,
                Direction::Backward => {
                    self.take_entries(Block::new(run.clone()).entries().rev())?
                }
            }
        }
        if self.is_full() {
            request.ranges.clear();
        } else if request.advance(&answer)
            && let Some(partition) = self.partition.as_ref().filter(|partition| partition.has_rows)
            && self.plan.is_distinct
        {
            request.ranges.retain(|range| {
                range.start = range.start.clone().max(partition.key.after());
                !range.is_empty() && request.direction == Direction::Forward
            });
        }
        Ok(!request.ranges.is_empty())
    }

    #[inline]
    fn take_entries<'e>(&mut self, entries: impl Iterator<Item = Entry<'e>>) -> Result<(), Error> {
        for entry in entries {
            if self.is_full() {
                break;
            }
            let Some(row) = entry.row().filter(|row| row.is_live(self.now)) else { continue };
            let key = RowKey::parse(entry.key)?;
            if self.plan.reads_static_row || self.plan.is_distinct {
                self.take_in_partition(entry, key, row)?;
            } else if key.clustering.is_some() {
                self.emit(entry.key, key, [Some(row), None])?;
            }
        }
        Ok(())
    }

    fn take_in_partition(&mut self, entry: Entry, key: RowKey, row: Row) -> Result<(), Error> {
        if self.partition.as_ref().is_some_and(|partition| *partition.key != *key.partition) {
            self.end_partition()?;
        }
        let mut partition = self.partition.take().unwrap_or_else(|| {
            Box::new(Partition {
                key: key.partition.into(),
                static_row: Run::default(),
                has_rows: false,
            })
        });
        if key.clustering.is_none() {
            let mut copy = RunBuilder::default();
            copy.push(entry);
            partition.static_row = copy.finish();
        } else if !std::mem::replace(&mut partition.has_rows, true) || !self.plan.is_distinct {
            let place =
                if self.plan.is_distinct { &partition.key.static_row()[..] } else { entry.key };
            let static_row = partition.static_row.entries().next().and_then(|entry| entry.row());
            self.emit(place, key, [Some(row), static_row])?;
        }
        self.partition = Some(partition);
        Ok(())
    }

    /// A partition with static values and no rows shows as one row.
    fn end_partition(&mut self) -> Result<(), Error> {
        if let Some(partition) = self.partition.take().filter(|partition| !partition.has_rows)
            && let Some(entry) = partition.static_row.entries().next()
            && self.plan.shows_bare_partitions
        {
            self.emit(entry.key, RowKey::parse(entry.key)?, [None, entry.row()])?;
        }
        Ok(())
    }

    /// Ends a scan, or the reading of one partition.
    #[inline]
    pub fn end_ranges(&mut self) -> Result<(), Error> {
        if self.partition.is_some() {
            self.end_partition()?;
        }
        if self.output.is_sorted() {
            self.output.keep_first(self.limit, self.plan.is_reversed);
            self.taken = 0;
        }
        Ok(())
    }

    /// Adds a row if it passes the filters. The next page would start after `place`.
    #[inline]
    fn emit(&mut self, place: &[u8], key: RowKey, rows: [Option<Row>; 2]) -> Result<(), Error> {
        if self.is_full() {
            return Ok(());
        }
        let take = |row: &RowView| match self.filters.iter().all(|filter| filter.passes(row)) {
            true => self.output.push(self.plan, self.bindings, key, row).map(|()| true),
            false => Ok(false),
        };
        if !RowView::with(&self.plan.table, key, rows, self.now, &mut self.clustering, take)?? {
            return Ok(());
        }
        self.taken += u32::from(!self.output.is_aggregate());
        if self.taken < self.limit
            && self.size.is_some_and(|size| self.taken == size || self.output.bytes() >= PAGE_BYTES)
        {
            let limit = if self.limit == UNLIMITED { UNLIMITED } else { self.limit - self.taken };
            self.paging_state = Some(paging::encode(limit, place));
        }
        Ok(())
    }

    #[inline]
    pub fn finish(self, columns: Arc<Columns>) -> Result<Rows, Error> {
        let (count, values) = self.output.finish(self.plan, self.bindings)?;
        Ok(Rows { columns, count, values, paging_state: self.paging_state })
    }
}

#[inline]
fn limit(plan: &Select, bindings: &Bindings) -> Result<u32, Error> {
    let Some(term) = bindings.given(&plan.limit) else { return Ok(UNLIMITED) };
    match i32::from_be_bytes(bindings.number(term, "LIMIT")?) {
        limit @ 1.. => Ok(limit as u32),
        limit => Err(Error::Invalid(format!("LIMIT must be at least 1, not {limit}"))),
    }
}
