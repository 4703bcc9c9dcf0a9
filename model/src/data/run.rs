//! Sorted entries, encoded.
//!
//! Every run stands alone: its entries strictly ascend, it starts and ends outside any deletion,
//! and each boundary's `below` is the `above` of the one before.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Block, Deletion, Direction, Entry, Item, Row};
use crate::encoding::{Malformed, Reader};
use crate::key::RowKey;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Bytes")]
pub struct Run(pub(super) Bytes);

impl TryFrom<Bytes> for Run {
    type Error = Malformed;

    fn try_from(bytes: Bytes) -> Result<Self, Malformed> {
        Self::parse(bytes)
    }
}

impl Run {
    /// Checks bytes that came from a file or a peer.
    pub fn parse(bytes: Bytes) -> Result<Self, Malformed> {
        check(&bytes, |_, _| {})?;
        Ok(Self(bytes))
    }

    /// For bytes that are those of a run, and have never left memory.
    #[inline]
    pub fn of_own(bytes: Bytes) -> Self {
        debug_assert_eq!(check(&bytes, |_, _| {}), Ok(()));
        Self(bytes)
    }

    #[inline]
    pub fn bytes(&self) -> &Bytes {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has nothing but rows whose cells live for ever.
    #[inline]
    pub fn is_immortal(&self) -> bool {
        self.entries().all(|entry| entry.row().is_some_and(Row::is_immortal))
    }

    /// The entries, ascending. To seek or to go backwards, make a [`Block`].
    #[inline]
    pub fn entries(&self) -> Entries<'_> {
        Entries(Reader(&self.0))
    }
}

#[derive(Clone)]
pub struct Entries<'a>(Reader<'a>);

impl<'a> Entries<'a> {
    #[inline]
    pub(super) fn of(bytes: &'a [u8]) -> Self {
        Self(Reader(bytes))
    }

    /// The entries not yet returned, encoded.
    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        self.0.0
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        Entry::decode(&mut self.0).ok()
    }
}

/// Checks that `bytes` are a run, and shows `visit` each entry with its offset.
#[inline]
pub(super) fn check(bytes: &[u8], mut visit: impl FnMut(usize, &Entry)) -> Result<(), Malformed> {
    let mut reader = Reader(bytes);
    let (mut previous, mut cover) = (None::<Entry>, None);
    while !reader.is_empty() {
        let offset = bytes.len() - reader.0.len();
        let entry = Entry::decode(&mut reader)?;
        if previous.replace(entry).is_some_and(|previous| previous.order(&entry).is_ge()) {
            return Err(Malformed("entries are out of order"));
        }
        match entry.item {
            Item::Row(row) => {
                let key = entry.row_key().ok_or(Malformed("an element has no row"))?;
                RowKey::parse(key).and(row.check())?
            }
            Item::Boundary { below, above } if below == cover => cover = above,
            Item::Boundary { .. } => return Err(Malformed("a deletion's two ends differ")),
        }
        visit(offset, &entry);
    }
    cover.map_or(Ok(()), |_| Err(Malformed("a deletion has no end")))
}

/// Makes runs from ascending entries.
#[derive(Default)]
pub struct RunBuilder {
    bytes: Vec<u8>,
    cover: Option<Deletion>,
    /// Where the last entry starts, if it is a boundary.
    last_boundary: Option<usize>,
}

impl RunBuilder {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub(super) fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes);
    }

    #[inline]
    pub(super) fn entry_at(&self, offset: usize) -> Option<Entry<'_>> {
        Entries::of(self.bytes.get(offset..)?).next()
    }

    /// Whether a deletion is open.
    pub fn is_covered(&self) -> bool {
        self.cover.is_some()
    }

    #[inline]
    pub fn push(&mut self, entry: Entry<'_>) {
        match entry.item {
            Item::Boundary { above, .. } => self.cover_from(entry.key, above),
            Item::Row(_) => {
                self.last_boundary = None;
                entry.encode(&mut self.bytes);
            }
        }
    }

    /// Has `above` cover the keys from `key` on. Boundaries at one key join into one, or none.
    pub fn cover_from(&mut self, key: &[u8], above: Option<Deletion>) {
        if let Some(offset) = self.last_boundary
            && let Some(last) = self.entry_at(offset)
            && let Item::Boundary { below, .. } = last.item
            && last.key == key
        {
            self.cover = below;
            self.last_boundary = None;
            self.bytes.truncate(offset);
        }
        if above != self.cover {
            self.last_boundary = Some(self.bytes.len());
            Entry { key, item: Item::Boundary { below: self.cover, above } }
                .encode(&mut self.bytes);
            self.cover = above;
        }
    }

    /// Ends a run just before `key`, and goes on with the next. A deletion carries over.
    pub fn split_before(&mut self, key: &[u8]) -> Run {
        let cover = self.cover;
        self.cover_from(key, None);
        let next = Self::with_capacity(self.bytes.len());
        let run = std::mem::replace(self, next).finish();
        self.cover_from(key, cover);
        run
    }

    pub fn finish(self) -> Run {
        assert_eq!(self.cover, None, "every deletion has an end");
        Run(self.bytes.into())
    }

    /// Makes a run from entries that were encoded as a merge in `direction` gave them.
    pub(super) fn rebuild(entries: Vec<u8>, direction: Direction) -> Run {
        let mut builder = Self::with_capacity(entries.len());
        let entries = Block::new(Run(entries.into()));
        match direction {
            Direction::Forward => entries.entries().for_each(|entry| builder.push(entry)),
            Direction::Backward => entries.entries().rev().for_each(|entry| builder.push(entry)),
        }
        builder.finish()
    }
}
