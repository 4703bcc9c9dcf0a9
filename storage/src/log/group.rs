//! The mutations that one sync makes durable.

use bytes::Bytes;
use quoit_model::Generation;
use quoit_model::data::{Mutation, Run};
use quoit_model::encoding::{Malformed, Reader, put_bytes, put_varint};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{PAGE_BYTES, Salt};

/// A group being filled: room for its header, then its records.
pub struct Group(Vec<u8>);

impl Default for Group {
    fn default() -> Self {
        Self(vec![0; Header::BYTES])
    }
}

impl Group {
    pub fn push(&mut self, mutation: &Mutation) {
        put_varint(&mut self.0, mutation.generation.0);
        put_bytes(&mut self.0, mutation.run.bytes());
    }

    pub fn records(&self) -> &[u8] {
        &self.0[Header::BYTES..]
    }

    /// Copies of its mutations, which share one allocation.
    pub fn mutations(&self) -> Vec<Mutation> {
        let own = |generation, bytes| Ok(Mutation { generation, run: Run::of_own(bytes) });
        split(&Bytes::copy_from_slice(self.records()), own).expect("records that were pushed")
    }

    /// Empties the group. It keeps its memory, unless a burst made that unusually large.
    pub fn clear(&mut self) {
        self.0.truncate(Header::BYTES);
        self.0.shrink_to(1 << 20);
    }

    /// Shows `write` the whole pages that go at `offset`.
    pub(super) fn with_pages<T>(
        &mut self,
        salt: Salt,
        offset: u64,
        synced_before: u64,
        write: impl FnOnce(&[u8]) -> T,
    ) -> T {
        let header = Header {
            length: self.records().len() as u64,
            synced_before,
            checksum: xxh3_64_with_seed(self.records(), salt.0),
        };
        let length = self.0.len();
        self.0[..Header::BYTES].copy_from_slice(&header.encode(salt, offset));
        self.0.resize(length.next_multiple_of(PAGE_BYTES), 0);
        let result = write(&self.0);
        self.0.truncate(length);
        result
    }
}

/// The mutations in records that have been read from a file. They share its memory.
pub fn mutations(records: &Bytes) -> Result<Vec<Mutation>, Malformed> {
    split(records, Mutation::parse)
}

fn split(
    records: &Bytes,
    mutation: impl Fn(Generation, Bytes) -> Result<Mutation, Malformed>,
) -> Result<Vec<Mutation>, Malformed> {
    let (mut reader, mut mutations) = (Reader(records), Vec::new());
    while !reader.is_empty() {
        let generation = Generation(reader.varint()?);
        mutations.push(mutation(generation, records.slice_ref(reader.bytes()?))?);
    }
    Ok(mutations)
}

pub(super) struct Header {
    pub length: u64,
    /// Damage below this offset is not a torn write.
    pub synced_before: u64,
    checksum: u64,
}

impl Header {
    pub const BYTES: usize = 32;

    fn encode(&self, salt: Salt, offset: u64) -> [u8; Self::BYTES] {
        let fields = [self.length, self.synced_before, self.checksum, offset].map(u64::to_le_bytes);
        let mut bytes: [u8; Self::BYTES] = fields.as_flattened().try_into().expect("four fields");
        // The header's own checksum takes the place of the offset, which a reader knows.
        let own_checksum = xxh3_64_with_seed(&bytes, salt.0);
        bytes[Self::BYTES - 8..].copy_from_slice(&own_checksum.to_le_bytes());
        bytes
    }

    /// The header at the start of `bytes`, if one was written at this place of this segment.
    pub fn decode(bytes: &[u8], salt: Salt, offset: u64) -> Option<Self> {
        let mut reader = Reader(bytes);
        let mut field = || reader.u64().ok();
        let header = Self { length: field()?, synced_before: field()?, checksum: field()? };
        bytes.starts_with(&header.encode(salt, offset)).then_some(header)
    }

    pub fn matches(&self, records: &[u8], salt: Salt) -> bool {
        self.checksum == xxh3_64_with_seed(records, salt.0)
    }
}
