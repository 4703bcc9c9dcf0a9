//! One table's partitions in one stretch of the ring.
//!
//! Writes and point reads find a partition by hash, where a tree would have them wait for memory at
//! each level. Only scans and the flush need the tokens in order, so it is they that sort them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use indexmap::IndexMap;
use indexmap::map::Entry;
use parking_lot::Mutex;
use quoit_model::Token;
use quoit_model::data::Run;

use super::Partition;

/// What there is for each partition that the map has room for: an entry, its hash and its slot.
const ROOM_BYTES: usize = size_of::<(Token, Partition, u64)>() + 11;
/// A partition's place in a tree whose nodes are two thirds full.
const ORDER_BYTES: usize = (size_of::<Token>() + size_of::<u32>()) * 3 / 2;

/// Scans copy this many partitions at a time, so as never to hold up the writer for long.
const BATCH: usize = 64;

#[derive(Default)]
pub struct Stretch {
    /// In order of arrival. Clients can choose their tokens, so the hash has a random seed, which
    /// shows in nothing else.
    partitions: IndexMap<Token, Partition, foldhash::fast::RandomState>,
    /// Where those are that had arrived by the last scan.
    order: Mutex<BTreeMap<Token, u32>>,
}

impl Stretch {
    /// Returns how much more memory it takes, the run's own aside.
    pub fn insert(&mut self, token: Token, run: Run) -> usize {
        let room = self.partitions.capacity();
        match self.partitions.entry(token) {
            Entry::Occupied(mut entry) => return entry.get_mut().merge(run),
            Entry::Vacant(entry) => entry.insert(Partition::new(run)),
        };
        let own = if room == 0 { 2 * size_of::<Self>() } else { 0 };
        own + (self.partitions.capacity() - room) * ROOM_BYTES + ORDER_BYTES
    }

    pub fn count(&self) -> usize {
        self.partitions.len()
    }

    #[inline]
    pub fn get(&self, token: Token) -> Option<&Partition> {
        self.partitions.get(&token)
    }

    /// The first few partitions among `tokens`, and the token of the next.
    pub fn batch(&self, tokens: RangeInclusive<Token>) -> (Vec<Partition>, Option<Token>) {
        let mut order = self.order.lock();
        let known = order.len();
        let arrivals = self.partitions[known..].keys().copied().zip(known as u32..);
        if known == 0 {
            *order = arrivals.collect();
        } else {
            order.extend(arrivals);
        }
        let mut rest = order.range(tokens);
        let batch = rest.by_ref().take(BATCH).map(|(_, &at)| self.partitions[at as usize].clone());
        (batch.collect(), rest.next().map(|(&token, _)| token))
    }
}
