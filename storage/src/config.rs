use std::collections::BTreeMap;
use std::sync::LazyLock;

use quoit_model::Generation;

use crate::{Layout, Sequence};

/// Sizes, in bytes. A node takes them from [`Config::for_node`]; tests make them tiny.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// A memtable is flushed when it, or its log segment, reaches this. There can be two.
    pub memtable_bytes: usize,
    pub cache_bytes: usize,
    /// Writes are refused while this much is waiting for the log.
    pub queue_bytes: usize,
    pub block_bytes: usize,
    /// An SSTable ends at the first change of token past this.
    pub file_bytes: u64,
    /// Writes are refused once they would leave less free disk than this, beyond what flush and
    /// compaction need.
    pub reserve_bytes: u64,
    /// The most disk that the list of arrivals may take.
    pub arrival_bytes: u64,
}

impl Config {
    /// Uses at most three quarters of `memory`, and leaves the rest for requests in flight.
    pub fn for_node(memory: usize, disk_capacity: u64) -> Self {
        Self {
            // The fixed cap bounds how much log a restart replays.
            memtable_bytes: (memory / 8).min(192 << 20).min(disk_capacity as usize / 32),
            cache_bytes: memory / 8 * 3,
            queue_bytes: (memory / 16).min(128 << 20),
            block_bytes: 4 << 10,
            file_bytes: (disk_capacity / 128).min(64 << 20),
            reserve_bytes: (disk_capacity / 32).min(32 << 20),
            arrival_bytes: disk_capacity / 50,
        }
    }
}

/// What must be kept.
#[derive(Clone, Debug, Default)]
pub struct Retention {
    /// The live tables, each with its purge horizon: tombstones that the cluster accepted before
    /// that time, in Unix seconds, may go. With 0, none do.
    pub horizons: BTreeMap<Generation, u32>,
    /// Of the tables that have families, or have dropped a column.
    pub layouts: BTreeMap<Generation, Layout>,
    /// This and later generations were made after the list was, so they are live too.
    pub next_generation: Generation,
    /// The arrivals from here on are wanted. With `None`, no list of them is kept at all.
    pub arrivals_from: Option<Sequence>,
}

impl Retention {
    pub(crate) fn keeps(&self, generation: Generation) -> bool {
        generation >= self.next_generation || self.horizons.contains_key(&generation)
    }

    pub(crate) fn layout(&self, generation: Generation) -> &Layout {
        static PLAIN: LazyLock<Layout> = LazyLock::new(Layout::default);
        self.layouts.get(&generation).unwrap_or(&PLAIN)
    }

    pub(crate) fn horizon(&self, generation: Generation) -> u32 {
        self.horizons.get(&generation).copied().unwrap_or(0)
    }
}
