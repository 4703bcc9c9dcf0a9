//! The merge: the one way that copies of data combine.
//!
//! It is commutative, associative and idempotent, and it reads no clock and no option. Each cell
//! keeps its winning version, each key its latest deletion, and what that deletion covers is gone.
//!
//! ```text
//! keys      a     b     c     d
//! source 1  x@1   x@1   x@7
//! source 2        [-- deleted @5 --)
//! source 3  y@2         [- deleted @3 ------)
//! merged    y@2   [-- deleted @5 --)[- @3 --)    with x@7 still at c
//! ```

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::block::PlainRows;
use super::source::{Cursor, source_of};
use super::{Block, Deletion, Entry, Item, Row, Run, RunBuilder, Seek};
use crate::key::{Key, KeyRange};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// Takes the item that comes next in this direction.
    #[inline]
    pub fn take<I: DoubleEndedIterator>(self, items: &mut I) -> Option<I::Item> {
        match self {
            Self::Forward => items.next(),
            Self::Backward => items.next_back(),
        }
    }

    /// Turns (lower, higher) into (met first, met last), and back again.
    #[inline]
    pub(super) fn orient<T>(self, lower: T, higher: T) -> (T, T) {
        match self {
            Self::Forward => (lower, higher),
            Self::Backward => (higher, lower),
        }
    }
}

/// After this many rows that a deletion hides, the merge gives a boundary that changes nothing, so
/// that its reader can stop there.
pub(super) const DELETED_ROWS_PER_MARK: u32 = 4096;

/// Merges the part of some sources that lies in one range.
///
/// A source yields blocks that do not overlap, in the direction of travel. Deletions are clipped
/// to the range, so what comes out stands alone as a run.
pub struct Merge<'a, S> {
    range: &'a KeyRange,
    direction: Direction,
    cursors: SmallVec<[Cursor<S>; 2]>,
    started: bool,
    /// The cursors whose current entry went into the last one returned.
    used: SmallVec<[usize; 8]>,
    cover: Option<Deletion>,
    boundary_key: Key,
    row: Vec<u8>,
    spare_row: Vec<u8>,
    deleted_rows: u32,
}

/// Where the next entry is. Naming it first keeps the borrow of it out of the search.
enum Found {
    InCursor(usize),
    MergedRow(usize),
    Boundary { passed: Option<Deletion> },
}

impl<'a, S, E> Merge<'a, S>
where
    S: Iterator<Item = Result<Arc<Block>, E>>,
{
    pub fn new(
        sources: impl IntoIterator<Item = S>,
        range: &'a KeyRange,
        direction: Direction,
    ) -> Self {
        Self {
            range,
            direction,
            cursors: sources.into_iter().filter(|_| !range.is_empty()).map(Cursor::new).collect(),
            started: false,
            used: SmallVec::new(),
            cover: None,
            boundary_key: Key::from(&[][..]),
            row: Vec::new(),
            spare_row: Vec::new(),
            deleted_rows: 0,
        }
    }

    /// The deletion in force just past the last entry returned.
    pub fn cover(&self) -> Option<Deletion> {
        self.cover
    }

    #[inline]
    pub fn next_entry(&mut self) -> Result<Option<Entry<'_>>, E> {
        self.next_unless(None::<fn(&Entry) -> bool>)
    }

    /// Gives nothing, and stays where it is, on coming to an entry of a source that `stops` it.
    #[inline]
    pub(super) fn next_until(
        &mut self,
        stops: impl FnMut(&Entry) -> bool,
    ) -> Result<Option<Entry<'_>>, E> {
        self.next_unless(Some(stops))
    }

    #[inline(always)]
    fn next_unless(
        &mut self,
        stops: Option<impl FnMut(&Entry) -> bool>,
    ) -> Result<Option<Entry<'_>>, E> {
        Ok(self.find_next(stops)?.map(|found| match found {
            Found::InCursor(index) => self.entry_of(index),
            Found::MergedRow(index) => {
                Entry { key: self.entry_of(index).key, item: Item::Row(Row(&self.row)) }
            }
            Found::Boundary { passed } => {
                let (below, above) = self.direction.orient(passed, self.cover);
                Entry { key: &self.boundary_key, item: Item::Boundary { below, above } }
            }
        }))
    }

    /// Passes over rows that follow the last entry and have nothing to merge with, expire or delete
    /// them, and gives them. It stays under both limits.
    #[inline]
    pub(super) fn take_plain_rows(
        &mut self,
        row_limit: usize,
        byte_limit: usize,
    ) -> Option<PlainRows<'_>> {
        let ([cursor], [_], None, Direction::Forward) =
            (&mut self.cursors[..], &self.used[..], self.cover, self.direction)
        else {
            return None;
        };
        let (count, first) =
            (cursor.ahead.len().min(row_limit).checked_sub(1)?, cursor.ahead.start + 1);
        let block = cursor.block.as_ref().filter(|_| count > 0)?;
        let rows =
            block.plain_rows(first..first + count).filter(|it| it.bytes.len() < byte_limit)?;
        cursor.ahead.start += count;
        Some(rows)
    }

    #[inline]
    fn find_next(
        &mut self,
        mut stops: Option<impl FnMut(&Entry) -> bool>,
    ) -> Result<Option<Found>, E> {
        let (near_end, far_end) = self.direction.orient(&self.range.start, &self.range.end);
        if !std::mem::replace(&mut self.started, true) {
            for cursor in &mut self.cursors {
                cursor.start(self.range, self.direction)?;
            }
            if let Some(found) = self.update_cover(Some(near_end)) {
                return Ok(Some(found));
            }
        }
        loop {
            while let Some(index) = self.used.pop() {
                self.cursors[index].advance(self.range, self.direction)?;
            }
            let found = match self.choose_nearest() {
                Some(_)
                    if stops.as_mut().is_some_and(|stops| stops(&self.entry_of(self.used[0]))) =>
                {
                    self.used.clear();
                    return Ok(None);
                }
                Some(true) => self.merge_rows(),
                Some(false) => self.pass_boundaries()?,
                None => {
                    let item = Item::Boundary { below: self.cover, above: None };
                    if self.cover.is_some()
                        && stops.is_some_and(|mut stops| stops(&Entry { key: far_end, item }))
                    {
                        return Ok(None);
                    }
                    self.cursors.clear();
                    return Ok(self.update_cover(Some(far_end)));
                }
            };
            if found.is_some() {
                return Ok(found);
            }
        }
    }

    /// Lists in `used` the cursors at the nearest entry, and says whether that is a row.
    #[inline]
    fn choose_nearest(&mut self) -> Option<bool> {
        if let [only] = &self.cursors[..] {
            return only
                .entry(self.direction)
                .map(|entry| entry.row().is_some())
                .inspect(|_| self.used.push(0));
        }
        let mut nearest: Option<Entry> = None;
        for (index, cursor) in self.cursors.iter().enumerate() {
            let Some(entry) = cursor.entry(self.direction) else { continue };
            if let Some(nearest) = &nearest {
                let (first, second) = self.direction.orient(&entry, nearest);
                match first.order(second) {
                    std::cmp::Ordering::Greater => continue,
                    std::cmp::Ordering::Less => self.used.clear(),
                    std::cmp::Ordering::Equal => {}
                }
            }
            nearest = Some(entry);
            self.used.push(index);
        }
        nearest.map(|entry| entry.row().is_some())
    }

    #[inline]
    fn merge_rows(&mut self) -> Option<Found> {
        let first = self.used[0];
        // The elements of a collection that was set whole all lie under an older deletion.
        let is_spared = |cover: Deletion| {
            let row = self.entry_of(first).row();
            row.is_some_and(|row| row.cells().all(|cell| cell.stamp.timestamp > cover.timestamp))
        };
        if self.used.len() == 1 && self.cover.is_none_or(is_spared) {
            return Some(Found::InCursor(first));
        }
        self.row.clear();
        let rows = self.used.iter().filter_map(|&i| self.cursors[i].entry(self.direction)?.row());
        for row in rows {
            Row::merge(&mut self.spare_row, [Row(&self.row), row], self.cover);
            std::mem::swap(&mut self.row, &mut self.spare_row);
        }
        if !self.row.is_empty() {
            return Some(Found::MergedRow(first));
        }
        self.deleted_rows = (self.deleted_rows + 1) % DELETED_ROWS_PER_MARK;
        (self.deleted_rows == 0).then(|| {
            self.boundary_key = self.entry_of(first).key.into();
            Found::Boundary { passed: self.cover }
        })
    }

    fn pass_boundaries(&mut self) -> Result<Option<Found>, E> {
        self.boundary_key = self.entry_of(self.used[0]).key.into();
        while let Some(index) = self.used.pop() {
            let cursor = &mut self.cursors[index];
            // Where a deletion crosses from one block to the next, a key has two boundaries.
            while let Some(Entry { key, item: Item::Boundary { below, above } }) =
                cursor.entry(self.direction)
                && *key == *self.boundary_key
            {
                (_, cursor.cover) = self.direction.orient(below, above);
                cursor.advance(self.range, self.direction)?;
            }
        }
        Ok(self.update_cover(None))
    }

    /// Takes the latest of the cursors' deletions. If that is a change, there is a boundary at
    /// `key`, or else at the `boundary_key` already set.
    #[inline]
    fn update_cover(&mut self, key: Option<&Key>) -> Option<Found> {
        let latest = self.cursors.iter().filter_map(|cursor| cursor.cover).max();
        let passed = std::mem::replace(&mut self.cover, latest);
        if passed == latest {
            return None;
        }
        if let Some(key) = key {
            self.boundary_key.clone_from(key);
        }
        Some(Found::Boundary { passed })
    }

    #[inline]
    fn entry_of(&self, index: usize) -> Entry<'_> {
        self.cursors[index].entry(self.direction).expect("a cursor that was chosen")
    }
}

impl<S: Seek> Merge<'_, S> {
    /// Passes all that is below `key`, and a boundary at it, in a forward merge that has started.
    /// [`Self::cover`] is then the deletion in force there.
    pub(super) fn skip_to(&mut self, key: &[u8]) -> Result<(), S::Error> {
        if *key >= *self.range.end {
            self.cursors.clear();
        }
        self.used.clear();
        self.cursors.iter_mut().try_for_each(|cursor| cursor.skip_to(key, self.range))?;
        self.update_cover(None);
        Ok(())
    }

    /// Passes what is below `key` in the sources that have nothing but immortal cells.
    pub(super) fn skip_immortal_to(&mut self, key: &[u8]) -> Result<(), S::Error> {
        self.used.retain(|index| !self.cursors[*index].blocks.is_immortal());
        let mut immortal = self.cursors.iter_mut().filter(|cursor| cursor.blocks.is_immortal());
        immortal.try_for_each(|cursor| cursor.skip_to(key, self.range))
    }
}

/// Merges two runs whole. Most often both are just the same row, and then need no cursors.
pub fn merge_pair(older: &Run, newer: &Run) -> Run {
    fn only_row(run: &Run) -> Option<(&[u8], Row<'_>)> {
        let mut entries = run.entries();
        let entry = entries.next().filter(|_| entries.rest().is_empty())?;
        Some((entry.key, entry.row()?))
    }
    let rows = only_row(older).zip(only_row(newer)).filter(|(old, new)| old.0 == new.0);
    let Some(((key, old), (_, new))) = rows else {
        return merge_runs([older, newer], &KeyRange::all());
    };
    let mut buffer = Vec::with_capacity(old.size() + new.size());
    match Row::merge(&mut buffer, [old, new], None) {
        row if row == new => newer.clone(),
        row => {
            let mut merged = RunBuilder::default();
            merged.push(Entry { key, item: Item::Row(row) });
            merged.finish()
        }
    }
}

/// Merges the parts of `runs` that lie in `range`.
pub fn merge_runs<'a>(runs: impl IntoIterator<Item = &'a Run>, range: &KeyRange) -> Run {
    let mut size = 0;
    let sources = runs.into_iter().inspect(|run| size += run.0.len()).map(source_of);
    let mut merge = Merge::new(sources, range, Direction::Forward);
    let mut merged = RunBuilder::with_capacity(size);
    while let Ok(Some(entry)) = merge.next_entry() {
        merged.push(entry);
    }
    merged.finish()
}
