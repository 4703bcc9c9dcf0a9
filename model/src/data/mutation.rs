use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Cell, Deletion, Element, Entry, Item, Row, Run, RunBuilder, Stamp, merge_runs};
use crate::encoding::Malformed;
use crate::key::{Key, KeyRange, split_partition, token_of};
use crate::{Generation, Token};

/// The most that one statement may write to one partition: Cassandra's default, with room to spare
/// for the differences in encoding.
pub const MAX_MUTATION_BYTES: usize = 32 << 20;

/// Most rows fit, and growing a buffer costs more than the rest of encoding one.
const USUAL_BYTES: usize = 512;

/// Changes to one partition, which each replica applies all at once. Applying it twice is harmless.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutation {
    pub generation: Generation,
    pub run: Run,
}

impl Serialize for Mutation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.generation, self.run.bytes()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Mutation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (generation, bytes) = Deserialize::deserialize(deserializer)?;
        Self::parse(generation, bytes).map_err(serde::de::Error::custom)
    }
}

impl Mutation {
    /// Checks bytes that came from a file or a peer.
    pub fn parse(generation: Generation, bytes: Bytes) -> Result<Self, Malformed> {
        let mutation = Self { generation, run: Run::parse(bytes)? };
        let token = mutation.token();
        let belongs = |entry: Entry| {
            split_partition(entry.key).is_some() && Some(token_of(entry.key)) == token
        };
        if !mutation.run.entries().all(belongs) {
            return Err(Malformed("a mutation reaches outside its partition"));
        }
        Ok(mutation)
    }

    /// The partition's token, or `None` if nothing is changed.
    pub fn token(&self) -> Option<Token> {
        self.run.entries().next().map(|entry| token_of(entry.key))
    }

    /// Cuts a run into one mutation for each token.
    pub fn split(generation: Generation, run: &Run) -> Vec<Self> {
        let entries: Vec<_> = run.entries().collect();
        let mutation = |entries: &[Entry]| {
            let mut builder = RunBuilder::default();
            entries.iter().for_each(|&entry| builder.push(entry));
            Self { generation, run: builder.finish() }
        };
        entries.chunk_by(|a, b| token_of(a.key) == token_of(b.key)).map(mutation).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the write is too large: one statement may write {} MiB to a partition", MAX_MUTATION_BYTES >> 20)]
pub struct MutationTooLarge;

/// Collects one partition's changes, in any order. It is quickest if rows and elements ascend.
#[derive(Default)]
pub struct MutationBuilder {
    pieces: smallvec::SmallVec<[Run; 1]>,
    /// The piece that entries go on being added to, for as long as they ascend.
    open: RunBuilder,
    /// Where its last entry starts.
    last_entry: usize,
    size: usize,
    row: Vec<u8>,
    /// What [`Self::put_element_once`] last wrote.
    last_once: Option<Box<(Key, Stamp)>>,
}

impl MutationBuilder {
    /// Writes cells, given in ascending order of column, to the row at `key`.
    pub fn put<'a>(
        &mut self,
        key: &[u8],
        cells: impl IntoIterator<Item = Cell<'a>>,
    ) -> Result<(), MutationTooLarge> {
        self.row.reserve(USUAL_BYTES);
        Row::encode(&mut self.row, cells);
        if self.row.is_empty() { Ok(()) } else { self.append(key) }
    }

    /// Writes an element to the row at `row`.
    pub fn put_element(&mut self, row: &[u8], element: Element) -> Result<(), MutationTooLarge> {
        self.put_element_at(Key::element(row, element.column, element.path), element)
    }

    /// Writes an empty element, unless that is what the last call did.
    pub(super) fn put_element_once(
        &mut self,
        row: &[u8],
        element: Element,
    ) -> Result<(), MutationTooLarge> {
        let key = Key::element(row, element.column, element.path);
        if self.last_once.as_ref().is_some_and(|last| last.0 == key && last.1 == element.stamp) {
            return Ok(());
        }
        self.last_once = Some((key.clone(), element.stamp).into());
        self.put_element_at(key, element)
    }

    fn put_element_at(&mut self, key: Key, element: Element) -> Result<(), MutationTooLarge> {
        self.row.reserve(USUAL_BYTES);
        element.encode(&mut self.row);
        self.append(&key)
    }

    /// Adds the row that has just been encoded.
    #[inline]
    fn append(&mut self, key: &[u8]) -> Result<(), MutationTooLarge> {
        if self.open.entry_at(self.last_entry).is_some_and(|last| key <= last.key) {
            self.pieces.push(std::mem::take(&mut self.open).finish());
        }
        self.last_entry = self.open.size();
        self.open.reserve(key.len() + self.row.len() + 8);
        self.open.push(Entry { key, item: Item::Row(Row(&self.row)) });
        self.row.clear();
        self.grow(self.open.size() - self.last_entry)
    }

    /// Deletes a collection, a row, a range of rows or the partition.
    pub fn delete(&mut self, range: &KeyRange, deletion: Deletion) -> Result<(), MutationTooLarge> {
        if range.is_empty() {
            return Ok(());
        }
        let mut piece = RunBuilder::default();
        piece.cover_from(&range.start, Some(deletion));
        piece.cover_from(&range.end, None);
        self.add(piece.finish())
    }

    /// Adds changes to the same partition that another builder made.
    #[inline]
    pub fn add(&mut self, piece: Run) -> Result<(), MutationTooLarge> {
        let growth = piece.bytes().len();
        self.pieces.push(piece);
        self.grow(growth)
    }

    fn grow(&mut self, bytes: usize) -> Result<(), MutationTooLarge> {
        self.size += bytes;
        if self.size > MAX_MUTATION_BYTES { Err(MutationTooLarge) } else { Ok(()) }
    }

    /// About how large the mutation will be.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn finish(mut self, generation: Generation) -> Mutation {
        if self.open.size() > 0 {
            self.pieces.push(self.open.finish());
        }
        // A merge compares every source for each entry, so many pieces merge a few at a time.
        while self.pieces.len() > 1 {
            let merge = |pieces| merge_runs(pieces, &KeyRange::all());
            self.pieces = self.pieces.chunks(4).map(merge).collect();
        }
        Mutation { generation, run: self.pieces.pop().unwrap_or_default() }
    }
}
