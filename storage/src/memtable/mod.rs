//! Recent writes to all tables, in memory. One job writes; any thread reads.

mod partition;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};

use parking_lot::RwLock;
use quoit_model::data::Mutation;
use quoit_model::key::{KeyRange, token_of};
use quoit_model::{Generation, Token};

pub use partition::{Partition, Runs};

/// Each shard holds an equal stretch of the ring, so that a reader seldom meets the writer.
const SHARD_BITS: u32 = 8;

/// What a partition costs beyond its bytes, in a tree whose nodes are two thirds full.
const PARTITION_OVERHEAD: usize = size_of::<((Generation, Token), Partition)>() * 3 / 2;

pub struct Memtable {
    /// The last log segment that has writes in this memtable.
    pub segment: u64,
    shards: Box<[RwLock<Shard>]>,
    memory_bytes: AtomicUsize,
    oldest_timestamp: AtomicI64,
}

type Shard = BTreeMap<(Generation, Token), Partition>;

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
        let growth: usize = group.into_iter().map(|mutation| self.insert(mutation)).sum();
        self.memory_bytes.fetch_add(bytes + growth, Ordering::Relaxed);
    }

    fn insert(&self, mutation: Mutation) -> usize {
        let Some(token) = mutation.token() else { return 0 };
        let cells =
            mutation.run.entries().filter_map(|entry| entry.row()).flat_map(|row| row.cells());
        let oldest = cells.map(|cell| cell.stamp.timestamp).fold(self.oldest_timestamp(), i64::min);
        if oldest < self.oldest_timestamp() {
            self.oldest_timestamp.store(oldest, Ordering::Relaxed);
        }
        match self.shards[shard_of(token)].write().entry((mutation.generation, token)) {
            Entry::Vacant(entry) => {
                entry.insert(Partition::new(mutation.run));
                PARTITION_OVERHEAD
            }
            Entry::Occupied(mut entry) => entry.get_mut().merge(&mutation.run),
        }
    }

    /// The tables that have writes here, ascending.
    pub fn generations(&self) -> BTreeSet<Generation> {
        let mut generations = BTreeSet::new();
        for shard in &self.shards {
            let (shard, mut from) = (shard.read(), Generation(0));
            while let Some((&(generation, _), _)) = shard.range((from, Token::MIN)..).next() {
                generations.insert(generation);
                from = Generation(generation.0 + 1);
            }
        }
        generations
    }

    /// A partition as it is now. Later writes do not change the copy.
    pub fn partition(&self, generation: Generation, token: Token) -> Option<Partition> {
        self.shards[shard_of(token)].read().get(&(generation, token)).cloned()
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

/// Copies a shard's partitions a few at a time, so as never to hold up the writer for long.
fn batches(
    shard: &RwLock<Shard>,
    generation: Generation,
    tokens: RangeInclusive<Token>,
) -> impl Iterator<Item = Vec<Partition>> {
    let (first, last) = tokens.into_inner();
    let mut from = (first <= last).then_some(first);
    std::iter::from_fn(move || {
        let shard = shard.read();
        let mut rest = shard.range((generation, from?)..=(generation, last));
        let batch = rest.by_ref().take(64).map(|(_, partition)| partition.clone()).collect();
        from = rest.next().map(|(&(_, token), _)| token);
        Some(batch)
    })
}
