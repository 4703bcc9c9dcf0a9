//! Recent writes to all tables, in memory. One job writes; any thread reads.

mod partition;
mod stretch;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};

use parking_lot::{RwLock, RwLockWriteGuard};
use quoit_model::data::Mutation;
use quoit_model::key::{KeyRange, token_of};
use quoit_model::{Generation, Token};
use smallvec::SmallVec;

pub use partition::{Partition, Runs};
use stretch::Stretch;

/// Each shard holds an equal stretch of the ring, so that a reader seldom meets the writer.
const SHARD_BITS: u32 = 8;

/// So many small mutations are inserted together. A larger one would keep too many readers out.
const HANDFUL: usize = 16;
const SMALL_BYTES: usize = 2 << 10;

pub struct Memtable {
    /// The last log segment that has writes in this memtable.
    pub segment: u64,
    shards: Box<[RwLock<Shard>]>,
    memory_bytes: AtomicUsize,
    oldest_timestamp: AtomicI64,
}

type Shard = BTreeMap<Generation, Stretch>;

fn shard_of(token: Token) -> usize {
    (token.to_offset() >> (64 - SHARD_BITS)) as usize
}

impl Memtable {
    pub fn new(segment: u64) -> Self {
        let shards = (0..1 << SHARD_BITS).map(|_| RwLock::default()).collect();
        Self { segment, shards, memory_bytes: 0.into(), oldest_timestamp: i64::MAX.into() }
    }

    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes.load(Ordering::Relaxed)
    }

    /// No cell here is older.
    pub fn oldest_timestamp(&self) -> i64 {
        self.oldest_timestamp.load(Ordering::Relaxed)
    }

    pub fn is_empty(&self) -> bool {
        self.memory_bytes() == 0
    }

    /// Applies one log group, and keeps its mutations' memory rather than copy it. `bytes` is
    /// that, and whatever else is held for the group until the flush.
    pub fn apply(&self, group: Vec<Mutation>, bytes: usize) {
        let rows = group.iter().flat_map(|it| it.run.entries()).filter_map(|entry| entry.row());
        let timestamps = rows.flat_map(|row| row.cells()).map(|cell| cell.stamp.timestamp);
        self.oldest_timestamp.fetch_min(timestamps.min().unwrap_or(i64::MAX), Ordering::Relaxed);

        let is_small = |mutation: &Mutation| mutation.run.bytes().len() <= SMALL_BYTES;
        let (mut rest, mut growth) = (group.into_iter(), 0);
        while rest.len() > 0 {
            let small = rest.as_slice().iter().take(HANDFUL).take_while(|it| is_small(it)).count();
            growth += self.insert(rest.by_ref().take(small.max(1)));
        }
        self.memory_bytes.fetch_add(bytes + growth, Ordering::Relaxed);
    }

    /// Nearly all of an insert's time goes on waiting for memory. The waits of a handful overlap,
    /// provided that no lock is taken or released between them.
    fn insert(&self, handful: impl Iterator<Item = Mutation>) -> usize {
        let mut locked = SmallVec::<[(usize, RwLockWriteGuard<Shard>); HANDFUL]>::new();
        let mut writes = SmallVec::<[(usize, Token, Mutation); HANDFUL]>::new();
        for (token, mutation) in handful.filter_map(|it| Some((it.token()?, it))) {
            let shard = shard_of(token);
            let lock = locked.iter().position(|it| it.0 == shard).unwrap_or_else(|| {
                locked.push((shard, self.shards[shard].write()));
                locked.len() - 1
            });
            writes.push((lock, token, mutation));
        }
        for (lock, token, Mutation { generation, .. }) in &writes {
            std::hint::black_box(locked[*lock].1.get(generation).map(|it| it.get(*token)));
        }
        let insert = |(lock, token, Mutation { generation, run }): (usize, _, _)| {
            locked[lock].1.entry(generation).or_default().insert(token, run)
        };
        writes.drain(..).map(insert).sum()
    }

    /// The tables that have writes here, ascending.
    pub fn generations(&self) -> BTreeSet<Generation> {
        let mut generations = BTreeSet::new();
        self.shards.iter().for_each(|shard| generations.extend(shard.read().keys()));
        generations
    }

    pub fn partition_count(&self, generation: Generation) -> usize {
        let count = |shard: &RwLock<Shard>| shard.read().get(&generation).map_or(0, Stretch::count);
        self.shards.iter().map(count).sum()
    }

    /// A partition as it is now. Later writes do not change the copy.
    pub fn partition(&self, generation: Generation, token: Token) -> Option<Partition> {
        self.shards[shard_of(token)].read().get(&generation)?.get(token).cloned()
    }

    /// The partitions that may have entries in `range`, ascending. Each is as it was at one moment.
    pub fn partitions(
        &self,
        generation: Generation,
        range: &KeyRange,
    ) -> impl Iterator<Item = Partition> + use<'_> {
        let (first, last) = (token_of(&range.start), token_of(&range.end));
        let shards = self.shards.get(shard_of(first)..=shard_of(last)).unwrap_or_default();
        shards.iter().flat_map(move |shard| batches(shard, generation, first..=last)).flatten()
    }
}

fn batches(
    shard: &RwLock<Shard>,
    generation: Generation,
    tokens: RangeInclusive<Token>,
) -> impl Iterator<Item = Vec<Partition>> {
    let (first, last) = tokens.into_inner();
    let mut from = (first <= last).then_some(first);
    std::iter::from_fn(move || {
        let batch;
        (batch, from) = shard.read().get(&generation)?.batch(from?..=last);
        Some(batch)
    })
}
