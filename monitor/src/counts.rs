//! What has been asked of this node since it started.
//!
//! Each thread counts for itself, under a lock that only a reader of the totals ever contends for.
//! Only the first request of a kind allocates.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use parking_lot::Mutex;
use thread_local::ThreadLocal;
use xxhash_rust::xxh3::xxh3_64;

use crate::histogram::Histogram;
use crate::kinds::Level;
use crate::{Ending, Fault, Operation};

/// In each second, a thread samples so many requests, then half of the next so many, then a third.
const SAMPLED_IN_FULL: u64 = 64;

#[derive(Default)]
pub(crate) struct Totals {
    pub latencies: BTreeMap<(Operation, Level), Box<Histogram>>,
    pub faults: BTreeMap<(Operation, Fault), u64>,
}

/// Statements, by their table's id.
pub(crate) type TableCounts = BTreeMap<(u128, Operation), u64>;

/// Aligned so that no two threads share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Shard {
    totals: Totals,
    tables: TableCounts,
    requests: u64,
    requests_this_second: u64,
}

#[derive(Default)]
pub(crate) struct Shards(ThreadLocal<Mutex<Shard>>);

impl Shards {
    /// If the request is to be a sample, it returns how many it stands for.
    #[inline]
    pub fn count(
        &self,
        ending: &Ending,
        elapsed: Duration,
        tables: impl Iterator<Item = u128>,
    ) -> Option<u64> {
        let (shard, operation) = (&mut *self.0.get_or_default().lock(), ending.operation);
        let kind = (operation, Level::of(ending.consistency));
        shard.totals.latencies.entry(kind).or_default().add(elapsed);
        if let Some(fault) = ending.fault {
            *shard.totals.faults.entry((operation, fault)).or_default() += 1;
        }
        if !operation.is_on_data() {
            return None;
        }
        tables.for_each(|table| *shard.tables.entry((table, operation)).or_default() += 1);

        let stride = 1 + shard.requests_this_second / SAMPLED_IN_FULL;
        shard.requests_this_second += 1;
        shard.requests += 1;
        // A hash, since a client's requests may come in a cycle.
        xxh3_64(&shard.requests.to_le_bytes()).checked_mul(stride).map(|_| stride)
    }

    pub fn count_faults(&self, operation: Operation, fault: Fault, count: u64) {
        *self.0.get_or_default().lock().totals.faults.entry((operation, fault)).or_default() +=
            count;
    }

    /// Forgets the tables that are gone.
    pub fn start_second(&self, tables: &BTreeSet<u128>) {
        for mut shard in self.0.iter().map(Mutex::lock) {
            shard.requests_this_second = 0;
            shard.tables.retain(|(table, _), _| tables.contains(table));
        }
    }

    pub fn totals(&self) -> Totals {
        let mut sum = Totals::default();
        for shard in self.0.iter().map(Mutex::lock) {
            add_up(&mut sum.faults, &shard.totals.faults);
            for (kind, histogram) in &shard.totals.latencies {
                sum.latencies.entry(*kind).or_default().merge(histogram);
            }
        }
        sum
    }

    pub fn tables(&self) -> TableCounts {
        let mut sum = TableCounts::new();
        self.0.iter().for_each(|shard| add_up(&mut sum, &shard.lock().tables));
        sum
    }
}

fn add_up<K: Copy + Ord>(sum: &mut BTreeMap<K, u64>, part: &BTreeMap<K, u64>) {
    part.iter().for_each(|(key, count)| *sum.entry(*key).or_default() += count);
}

#[cfg(test)]
mod tests {
    use quoit_model::Consistency;

    use super::*;

    fn read(shards: &Shards, table: u128) -> Option<u64> {
        let (operation, consistency) = (Operation::Read, Consistency::One);
        let client = [127, 0, 0, 1].into();
        let ending = Ending { operation, consistency, client, role: None, fault: None };
        shards.count(&ending, Duration::ZERO, [table].into_iter())
    }

    #[test]
    fn threads_add_up_and_dropped_tables_go() {
        let shards = &Shards::default();
        std::thread::scope(|scope| {
            for table in [1, 1, 2] {
                scope.spawn(move || (0..100).for_each(|_| _ = read(shards, table)));
            }
        });
        assert_eq!(shards.totals().latencies.values().map(|it| it.count()).sum::<u64>(), 300);
        shards.start_second(&[1].into());
        assert_eq!(shards.tables(), [((1, Operation::Read), 200)].into());
    }

    #[test]
    fn a_few_samples_stand_for_many_requests() {
        let (shards, mut samples) = (Shards::default(), Vec::new());
        for _ in 0..5 {
            shards.start_second(&[1].into());
            samples.extend((0..50_000).filter_map(|_| read(&shards, 1)));
        }
        assert!(samples.len() < 5 * 600, "{}", samples.len());
        assert!((200_000..300_000).contains(&samples.iter().sum::<u64>()));
    }
}
