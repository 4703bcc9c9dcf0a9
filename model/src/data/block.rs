use std::hint::black_box;
use std::ops::Range;

use bytes::Bytes;
use smallvec::SmallVec;

use super::{Deletion, Entry, Item, Row, Run, run};
use crate::encoding::{Malformed, Reader};
use crate::key::{KeyRange, is_static_row};

const SLOTS_IN_A_LINE: usize = 8;
const FETCHED_LINES: usize = 64;

/// A run with the place of each entry, so that it can be searched, and read either way.
#[derive(Debug)]
pub struct Block {
    run: Run,
    slots: SmallVec<[Slot; 20]>,
    /// How many leading bytes of all the keys the slots pass over, as they are the same.
    shared: u32,
    has_boundaries: bool,
    /// Whether every entry is an immortal row, and none is static.
    is_plain: bool,
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    /// Four bytes of the entry's key, after those that are shared. With these, most of a search
    /// never touches the entries.
    head: u32,
    offset: u32,
}

/// Immortal rows that follow one another, as they are encoded.
pub(super) struct PlainRows<'a> {
    pub count: usize,
    pub bytes: &'a [u8],
    /// Where in the bytes the last one starts.
    pub last: usize,
}

fn head_of(key: &[u8]) -> u32 {
    let padded = || std::array::from_fn(|index| key.get(index).copied().unwrap_or(0));
    u32::from_be_bytes(key.first_chunk().copied().unwrap_or_else(padded))
}

impl Block {
    pub fn new(run: Run) -> Self {
        let mut block = Self::empty();
        let mut reader = Reader(&run.0);
        let mut offset = 0;
        while let Ok(entry) = Entry::decode(&mut reader) {
            block.note(offset, &entry);
            offset = run.0.len() - reader.0.len();
        }
        Self { run, ..block }
    }

    /// Checks bytes that came from a file.
    pub fn parse(bytes: Bytes) -> Result<Self, Malformed> {
        let mut block = Self::empty();
        run::check(&bytes, |offset, entry| block.note(offset, entry))?;
        block.run = Run(bytes);
        block.pass_over_shared_bytes();
        Ok(block)
    }

    fn empty() -> Self {
        Self {
            run: Run::default(),
            slots: SmallVec::new(),
            shared: 0,
            has_boundaries: false,
            is_plain: true,
        }
    }

    /// In a block of one partition, the tokens tell no entry from another.
    fn pass_over_shared_bytes(&mut self) {
        let Some(last) = self.len().checked_sub(1) else { return };
        let pairs = self.entry(0).key.iter().zip(self.entry(last).key);
        let shared = pairs.take_while(|(first, last)| first == last).count();
        if shared >= size_of::<u32>() {
            self.shared = shared as u32;
            for index in 0..self.len() {
                self.slots[index].head = head_of(&self.entry(index).key[shared..]);
            }
        }
    }

    #[inline]
    fn note(&mut self, offset: usize, entry: &Entry) {
        self.slots.push(Slot { head: head_of(entry.key), offset: offset as u32 });
        self.has_boundaries |= entry.row().is_none();
        self.is_plain &= entry.row().is_some_and(Row::is_immortal) && !is_static_row(entry.key);
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.run.0.len() + self.slots.capacity() * size_of::<Slot>()
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> {
        (0..self.len()).map(|index| self.entry(index))
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The plain cells of the row that `range` is, if it is one whole row, and they are here.
    #[inline]
    pub fn only_row(&self, range: &KeyRange) -> Option<Row<'_>> {
        let is_under_start = range.end.split_last() == Some((&u8::MAX, &range.start[..]));
        // Only a row's own elements have its key as a prefix.
        is_under_start.then(|| self.row_at_start(range))?
    }

    /// The entry whose key is the start of `range`, unless that is a boundary.
    #[inline]
    pub fn row_at_start(&self, range: &KeyRange) -> Option<Row<'_>> {
        let first = self.entry(self.find(range).next()?);
        first.row().filter(|_| *first.key == *range.start)
    }

    /// The entry that lies this far through the bytes, from 0 to 1.
    pub fn entry_at_fraction(&self, fraction: f64) -> Option<Entry<'_>> {
        let offset = (self.run.0.len() as f64 * fraction) as u32;
        Some(self.entry(self.slots.partition_point(|slot| slot.offset <= offset).checked_sub(1)?))
    }

    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    pub(super) fn entry(&self, index: usize) -> Entry<'_> {
        self.entry_in(self.slots[index])
    }

    #[inline(always)]
    fn entry_in(&self, slot: Slot) -> Entry<'_> {
        Entry::decode(&mut Reader(&self.run.0[slot.offset as usize..])).expect("a checked run")
    }

    /// One or more entries, if all of the block's are plain rows.
    pub(super) fn plain_rows(&self, entries: Range<usize>) -> Option<PlainRows<'_>> {
        let offset =
            |index| self.slots.get(index).map_or(self.run.0.len(), |it: &Slot| it.offset as usize);
        self.is_plain.then(|| PlainRows {
            count: entries.len(),
            bytes: &self.run.0[offset(entries.start)..offset(entries.end)],
            last: offset(entries.end - 1) - offset(entries.start),
        })
    }

    /// The entries inside `range`. A boundary at its very start is not inside: it only says what
    /// covers the start.
    #[inline]
    pub(super) fn find(&self, range: &KeyRange) -> Range<usize> {
        // A search would wait for one line of slots after another, whereas these loads overlap.
        for slot in self.slots.iter().step_by(SLOTS_IN_A_LINE).take(FETCHED_LINES) {
            black_box(slot.head);
        }
        let first = self.count_passed(0..self.len(), &range.start);
        first..first + self.count_before(&self.slots[first..], &range.end, |_| false)
    }

    /// How many of these entries a range that starts at `key` leaves behind.
    #[inline]
    pub(super) fn count_passed(&self, entries: Range<usize>, key: &[u8]) -> usize {
        self.count_before(&self.slots[entries], key, |entry| entry.row().is_none())
    }

    #[inline]
    fn count_before(
        &self,
        slots: &[Slot],
        key: &[u8],
        counts_if_equal: impl Fn(&Entry) -> bool,
    ) -> usize {
        let shared = match self.shared as usize {
            0 => &[],
            length => &self.entry(0).key[..length],
        };
        let Some(head) = key.strip_prefix(shared).map(head_of) else {
            return if key < shared { 0 } else { slots.len() };
        };
        let is_before = |&slot: &Slot| {
            if slot.head != head {
                return slot.head < head;
            }
            let entry = self.entry_in(slot);
            let order = entry.key.cmp(key);
            order.is_lt() || (order.is_eq() && counts_if_equal(&entry))
        };
        // A range that spans several blocks ends in only two of them.
        match slots {
            [first, ..] if !is_before(first) => 0,
            [.., last] if is_before(last) => slots.len(),
            _ => slots.partition_point(is_before),
        }
    }

    /// The deletion in force just below the entry at `index`.
    pub(super) fn cover_below(&self, index: usize) -> Option<Deletion> {
        if !self.has_boundaries {
            return None;
        }
        let below = |index| match self.entry(index).item {
            Item::Boundary { below, .. } => Some(below),
            Item::Row(_) => None,
        };
        (index..self.len()).find_map(below).flatten()
    }
}
