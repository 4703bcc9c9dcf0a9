//! Gathers one range's part of an answer, until the row in which the budget ends.

use std::cell::LazyCell;
use std::sync::Arc;

use super::budget::{Budget, is_past};
use super::{Block, Deletion, Direction, Entry, Item, Merge, ReadRequest, Run, RunBuilder};
use crate::key::{Key, KeyRange};

pub(super) struct Collector<'a, F> {
    request: &'a ReadRequest,
    range: &'a KeyRange,
    budget: &'a mut Budget,
    /// Values that had expired by then are left out.
    expired_by: LazyCell<u32, F>,
    bytes: Vec<u8>,
    expired_row: Vec<u8>,
    cut: Option<Key>,
    /// The deletion in force past the last entry.
    open: Option<Deletion>,
    has_boundaries: bool,
}

impl<'a, F: Fn() -> u32> Collector<'a, F> {
    #[inline]
    pub fn new(
        request: &'a ReadRequest,
        range: &'a KeyRange,
        budget: &'a mut Budget,
        expired_by: F,
    ) -> Self {
        budget.start_run();
        Self {
            request,
            range,
            budget,
            expired_by: LazyCell::new(expired_by),
            // A focused row has at least two entries, and growing costs more than a read of it.
            bytes: Vec::with_capacity(if request.focus.is_some() { 512 } else { 0 }),
            expired_row: Vec::new(),
            cut: None,
            open: None,
            has_boundaries: false,
        }
    }

    pub fn rows_left(&self) -> usize {
        self.budget.rows()
    }

    /// Whether it takes nothing below `key`, going backwards.
    pub fn is_cut_from(&self, key: &Key) -> bool {
        self.cut.as_ref().is_some_and(|cut| cut >= key)
    }

    #[inline]
    pub fn take_all<S, E>(&mut self, merge: &mut Merge<S>) -> Result<(), E>
    where
        S: Iterator<Item = Result<Arc<Block>, E>>,
    {
        while merge.next_entry()?.is_some_and(|entry| self.push(entry)) {
            if !self.budget.is_spent()
                && let Some(rows) = merge.take_plain_rows(self.budget.rows(), self.budget.bytes())
            {
                self.budget.append_plain(rows, &mut self.bytes);
            }
        }
        Ok(())
    }

    /// Takes the next entry, unless it belongs to the next answer.
    #[inline(always)]
    pub fn push(&mut self, entry: Entry) -> bool {
        let (direction, mut entry) = (self.request.direction, entry);
        if self.cut.as_ref().is_some_and(|cut| is_past(&entry, cut, direction)) {
            return false;
        }
        match &mut entry.item {
            Item::Row(row) if row.is_immortal() => {}
            Item::Row(row) => *row = row.expire(*self.expired_by, &mut self.expired_row),
            Item::Boundary { below, above } => {
                (_, self.open) = direction.orient(*below, *above);
                self.has_boundaries = true;
            }
        }
        self.budget.append(&entry, self.request.now, &mut self.bytes);
        if self.budget.is_spent() {
            // A cut at the near end would leave the next request where this one started.
            let (near_end, _) = direction.orient(&self.range.start, &self.range.end);
            self.cut = Some(self.budget.cut_past(&entry, direction)).filter(|key| key != near_end);
        }
        true
    }

    /// Ends at `key`, inside a row that is too large, with one entry of it to show for that.
    pub fn end_inside_row(&mut self, entry: Option<Entry>, key: Key) {
        if entry.is_none_or(|entry| self.push(entry)) {
            self.cut = Some(entry.map_or(key, |entry| entry.key.into()));
        }
    }

    /// The run, and where it stops if that is short of the range's end.
    #[inline]
    pub fn finish(mut self) -> (Run, Option<Key>) {
        let direction = self.request.direction;
        if let (Some(key), Some(_)) = (&self.cut, self.open) {
            let (below, above) = direction.orient(self.open, None);
            Entry { key, item: Item::Boundary { below, above } }.encode(&mut self.bytes);
        }
        let may_repeat_key =
            self.open.is_some() || (self.has_boundaries && self.request.focus.is_some());
        let run = match direction {
            Direction::Forward if !may_repeat_key => Run(self.bytes.into()),
            direction => RunBuilder::rebuild(self.bytes, direction),
        };
        (run, self.cut.filter(|key| self.range.start < *key && *key < self.range.end))
    }
}
