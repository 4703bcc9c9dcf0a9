//! Records packed into chunks, of which the oldest goes first, and an index of their places.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::hint::black_box;

use foldhash::fast::RandomState;
use quoit_model::Token;
use quoit_model::encoding::Reader;

use super::places::{Places, Slot};

const HEAD_BYTES: usize = 28;
const LINE_BYTES: usize = 64;
/// How many of a record's lines are fetched before its length is known.
const EARLY_LINES: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id {
    pub lineage: u64,
    pub token: Token,
}

pub struct Record<'a> {
    pub id: Id,
    pub stamp: u64,
    pub rows: &'a [u8],
}

impl<'a> Record<'a> {
    fn size(&self) -> usize {
        HEAD_BYTES + self.rows.len()
    }

    fn encode(&self, out: &mut [u8]) {
        out[..8].copy_from_slice(&self.id.lineage.to_le_bytes());
        out[8..16].copy_from_slice(&self.id.token.0.to_le_bytes());
        out[16..24].copy_from_slice(&self.stamp.to_le_bytes());
        out[24..HEAD_BYTES].copy_from_slice(&(self.rows.len() as u32).to_le_bytes());
        out[HEAD_BYTES..self.size()].copy_from_slice(self.rows);
    }

    #[inline]
    fn decode(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let id = Id { lineage: reader.u64().ok()?, token: Token(reader.u64().ok()? as i64) };
        let (stamp, length) = (reader.u64().ok()?, reader.u32().ok()?);
        Some(Self { id, stamp, rows: reader.take(length as usize).ok()? })
    }
}

pub struct Shard {
    places: Places,
    /// Clients choose tokens, so it is random. What is kept does not depend on it.
    hasher: RandomState,
    log: Log,
}

/// A place counts the bytes of all the chunks that there have been, and wraps.
struct Log {
    chunks: VecDeque<Vec<u8>>,
    first_place: u32,
    chunk_bits: u32,
}

impl Shard {
    /// `chunk_bytes` is a power of two.
    pub fn new(chunk_bytes: usize) -> Self {
        let log = Log { chunks: VecDeque::new(), first_place: 0, chunk_bits: chunk_bytes.ilog2() };
        Self { places: Places::default(), hasher: RandomState::default(), log }
    }

    pub fn chunk_count(&self) -> usize {
        self.log.chunks.len()
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<Record<'_>> {
        self.find(id).map(|(_, record)| record)
    }

    #[inline]
    fn hash_of(&self, id: Id) -> u32 {
        (self.hasher.hash_one(id) as u32).max(1)
    }

    #[inline]
    fn find(&self, id: Id) -> Option<(Slot, Record<'_>)> {
        let slots = self.places.find(self.hash_of(id));
        slots.map(|slot| (slot, self.log.at(slot.place))).find(|(_, record)| record.id == id)
    }

    pub fn remove(&mut self, id: Id) {
        if let Some((slot, _)) = self.find(id) {
            self.places.remove(slot);
        }
    }

    /// Takes the place of any record with its id. Afterwards there are at most `max_chunks`.
    pub fn insert(&mut self, record: Record, max_chunks: usize) {
        self.keep_newest(max_chunks);
        if let Some((slot, old)) = self.find(record.id) {
            if old.size() == record.size() {
                let (chunk, offset) = self.log.locate(slot.place);
                return record.encode(&mut self.log.chunks[chunk][offset..]);
            }
            self.places.remove(slot);
        }
        let chunk_bytes = self.log.chunk_bytes();
        if max_chunks == 0 || record.size() > chunk_bytes {
            return;
        }
        if self.log.chunks.back().is_none_or(|last| last.len() + record.size() > chunk_bytes) {
            self.keep_newest(max_chunks.min(u32::MAX as usize / chunk_bytes) - 1);
            self.log.chunks.push_back(Vec::with_capacity(chunk_bytes));
        }
        let place = self.log.append(&record);
        self.places.insert(Slot { hash: self.hash_of(record.id), place });
    }

    fn keep_newest(&mut self, chunks: usize) {
        while self.chunk_count() > chunks {
            let (oldest, mut offset) = (self.log.chunks.pop_front().unwrap_or_default(), 0);
            while let Some(record) = Record::decode(&oldest[offset..]) {
                let place = self.log.first_place + offset as u32;
                self.places.remove(Slot { hash: self.hash_of(record.id), place });
                offset += record.size();
            }
            self.log.first_place = self.log.first_place.wrapping_add(self.log.chunk_bytes() as u32);
        }
    }
}

impl Log {
    fn chunk_bytes(&self) -> usize {
        1 << self.chunk_bits
    }

    /// A chunk, and an offset in it.
    #[inline]
    fn locate(&self, place: u32) -> (usize, usize) {
        let distance = place.wrapping_sub(self.first_place) as usize;
        (distance >> self.chunk_bits, distance & (self.chunk_bytes() - 1))
    }

    #[inline]
    fn at(&self, place: u32) -> Record<'_> {
        let (chunk, offset) = self.locate(place);
        let bytes = &self.chunks[chunk][offset..];
        // These loads overlap, so that the record is waited for once, and not its head first.
        for line in 1..EARLY_LINES {
            black_box(bytes.get(line * LINE_BYTES).copied());
        }
        Record::decode(bytes).expect("the place of a record")
    }

    /// The last chunk has room for it.
    fn append(&mut self, record: &Record) -> u32 {
        let number = self.chunks.len() - 1;
        let (offset, chunk) = (self.chunks[number].len(), &mut self.chunks[number]);
        chunk.resize(offset + record.size(), 0);
        record.encode(&mut chunk[offset..]);
        self.first_place.wrapping_add(((number << self.chunk_bits) + offset) as u32)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_shard_gives_the_last_record_or_none_and_stays_within_its_chunks() {
        let (random, mut shard) = (&mut StdRng::seed_from_u64(0), Shard::new(256));
        shard.log.first_place = 0u32.wrapping_sub(256 * 100);
        let (mut latest, mut hits) = (BTreeMap::new(), 0);
        for stamp in 0..20_000 {
            let key = (random.random_range(0..2), random.random_range(0..20));
            let id = Id { lineage: key.0, token: Token(key.1) };
            if let Some(record) = shard.get(id) {
                assert_eq!(Some(&(record.stamp, record.rows.to_vec())), latest.get(&key));
                hits += 1;
            }
            if random.random_ratio(1, 10) {
                shard.remove(id);
                latest.remove(&key);
                continue;
            }
            let rows = vec![stamp as u8; [1, 1, 9, 100][random.random_range(0..4)]];
            let max_chunks = if stamp % 500 == 0 { random.random_range(0..3) } else { 8 };
            shard.insert(Record { id, stamp, rows: &rows }, max_chunks);
            assert!(shard.chunk_count() <= max_chunks);
            assert_eq!(shard.get(id).is_some(), max_chunks > 0);
            latest.insert(key, (stamp, rows));
        }
        assert!(hits > 5000, "{hits}");
    }
}
