//! The rows of small partitions that have been read whole, merged from all of their files.
//!
//! A read finds them with one probe, where each layer would take a filter, an index and a block.
//! It still merges the memtables in, so writes need not know of the cache. A record has at least
//! what the files have, and nothing that was not written:
//!
//! | When | Then |
//! |---|---|
//! | A memtable is flushed | It is first merged into the records |
//! | A read comes too late for that, with an older version | Its rows are not kept |
//! | A table is compacted | Its records go, but for those in which nothing can die |
//! | Its files change in any other way | It starts a new [`Lineage`], which has no records |

mod places;
mod shard;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::RwLock;
use quoit_model::Token;
use quoit_model::data::{Direction, Life, Run, merge_pair, merge_runs};
use quoit_model::key::{Key, KeyRange, split_partition, token_of};

use crate::engine::Engine;
use crate::memtable::{Memtable, Partition};
use crate::tree::Tree;
use crate::version::Version;
use shard::{Id, Record, Shard};

const MAX_RECORD_BYTES: usize = 4 << 10;
/// With few chunks, the lists of them stay in the processor's cache.
const MAX_CHUNK_BYTES: usize = 256 << 10;
/// The stamp of a record that outlasts compactions. Any other has its tree's count of them.
const IMMORTAL: u64 = u64::MAX;

/// A table's files, for as long as only flushes and compactions change them.
pub struct Lineage {
    /// Only ever tested for equality, so a simulation does not depend on it.
    id: u64,
    /// Spares the flushes of a table that nobody reads.
    has_records: AtomicBool,
}

impl Default for Lineage {
    fn default() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Relaxed), has_records: false.into() }
    }
}

/// It borrows its memory from the cache of pages, as it grows.
pub struct RowCache {
    shards: Box<[Aligned]>,
    cache_bytes: u64,
    chunk_bytes: usize,
}

#[repr(align(128))]
struct Aligned(RwLock<Shard>);

impl RowCache {
    pub fn new(cache_bytes: usize) -> Self {
        // More memory makes both for more shards and for larger ones.
        let count = (cache_bytes / MAX_CHUNK_BYTES).isqrt().max(1);
        let count = 1 << count.ilog2();
        let chunk_bytes = 1 << (cache_bytes / count / 16).clamp(1, MAX_CHUNK_BYTES).ilog2();
        let shards = (0..count).map(|_| Aligned(Shard::new(chunk_bytes).into())).collect();
        Self { shards, cache_bytes: cache_bytes as u64, chunk_bytes }
    }

    /// By a token's low bits, since a node may own little of the ring.
    #[inline]
    fn shard(&self, token: Token) -> &RwLock<Shard> {
        &self.shards[token.0 as usize & (self.shards.len() - 1)].0
    }

    fn max_record_bytes(&self) -> usize {
        MAX_RECORD_BYTES.min(self.chunk_bytes / 8)
    }

    /// A chunk, with its part of the index.
    fn chunk_cost(&self) -> usize {
        self.chunk_bytes + self.chunk_bytes / 3
    }

    /// Records get half of the memory that the files' filters and indexes would leave.
    fn chunks_in_a_shard(&self, version: &Version) -> usize {
        let bytes = self.cache_bytes.saturating_sub(version.file_bytes / 32) / 2;
        bytes as usize / self.shards.len() / self.chunk_cost()
    }

    /// `range` is all of a partition's rows.
    #[inline]
    pub fn get(&self, tree: &Tree, range: &KeyRange) -> Option<Run> {
        let token = token_of(&range.start);
        let rows = tree.rows_in(&self.shard(token).read(), token)?;
        // Another partition may have the same token.
        rows.entries().next()?.key.starts_with(&range.start).then_some(rows)
    }
}

impl Tree {
    #[inline]
    fn id_of(&self, token: Token) -> Id {
        Id { lineage: self.lineage.id, token }
    }

    #[inline]
    fn rows_in(&self, shard: &Shard, token: Token) -> Option<Run> {
        let Record { stamp, rows, .. } = shard.get(self.id_of(token))?;
        (stamp == IMMORTAL || stamp == self.compactions).then(|| Run::of_own(rows.to_vec().into()))
    }

    fn record_of<'a>(&self, token: Token, rows: &'a Run) -> Record<'a> {
        let stamp = if rows.is_immortal() { IMMORTAL } else { self.compactions };
        Record { id: self.id_of(token), stamp, rows: rows.bytes() }
    }
}

impl Engine {
    /// `rows` are what a read found in `version`, to which `tree` belongs.
    pub fn offer_rows(&self, version: &Version, tree: &Tree, token: Token, rows: &Run) {
        // An answer leaves out values that a read with an earlier clock would want.
        let mut cells = rows.entries().filter_map(|it| it.row()).flat_map(|row| row.cells());
        if !(1..=self.rows.max_record_bytes()).contains(&rows.bytes().len())
            || cells.any(|cell| matches!(cell.stamp.life, Life::Expired { .. }))
        {
            return;
        }
        if !tree.lineage.has_records.load(SeqCst) {
            tree.lineage.has_records.store(true, SeqCst);
        }
        self.change_shard(token, |shard| {
            // Later writes went to the active memtable. While it is that, its flush is yet to come.
            if Arc::ptr_eq(&version.active, &self.version.load().active) {
                shard.insert(tree.record_of(token, rows), self.rows.chunks_in_a_shard(version));
            }
        });
    }

    /// Merges the frozen memtable into the records. That must be done before readers lose it.
    pub fn refresh_rows(&self, frozen: &Memtable) {
        let (version, everything) = (self.version.load_full(), KeyRange::all());
        for generation in frozen.generations() {
            let tree = version.trees.get(&generation);
            let Some(tree) = tree.filter(|it| it.lineage.has_records.load(SeqCst)) else {
                continue;
            };
            for written in frozen.partitions(generation, &everything) {
                let mut runs = written.clone().runs(&everything, Direction::Forward);
                let token = runs.find_map(|run| Some(token_of(run.entries().next()?.key)));
                let Some(token) = token else { continue };
                self.change_shard(token, |shard| {
                    let Some(rows) = tree.rows_in(shard, token) else { return };
                    match merged(rows, written, self.rows.max_record_bytes()) {
                        Some(rows) => shard.insert(
                            tree.record_of(token, &rows),
                            self.rows.chunks_in_a_shard(&version),
                        ),
                        None => shard.remove(tree.id_of(token)),
                    }
                });
            }
        }
    }

    fn change_shard(&self, token: Token, change: impl FnOnce(&mut Shard)) {
        let mut shard = self.rows.shard(token).write();
        let before = shard.chunk_count();
        change(&mut shard);
        let growth = shard.chunk_count() as i64 - before as i64;
        drop(shard);
        if growth != 0 {
            self.cache.lend(growth * self.rows.chunk_cost() as i64);
        }
    }
}

/// A record's rows with some writes to their token, unless that is too large.
fn merged(rows: Run, written: Partition, max_bytes: usize) -> Option<Run> {
    let (partition, _) = split_partition(rows.entries().next()?.key)?;
    let range = KeyRange::under(Key::from(partition).rows());
    let mut runs = written.runs(&range, Direction::Forward);
    runs.try_fold(rows, |rows, run| {
        let merged = match run.entries().all(|entry| entry.key.starts_with(&range.start)) {
            _ if run.bytes().len() > max_bytes => return None,
            true => merge_pair(&rows, &run),
            false => merge_runs([&rows, &run], &range),
        };
        (merged.bytes().len() <= max_bytes).then_some(merged)
    })
}
