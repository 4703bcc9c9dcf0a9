use std::collections::BTreeSet;

use quoit_model::Generation;

/// Sizes, in bytes. A node takes them from [`Config::for_memory`]; tests make them tiny.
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
}

impl Config {
    /// Uses about three quarters of `memory`, and leaves the rest for requests in flight.
    pub fn for_memory(memory: usize) -> Self {
        Self {
            // The cap bounds how much log a restart replays.
            memtable_bytes: (memory / 8).min(192 << 20),
            cache_bytes: memory / 8 * 3,
            queue_bytes: (memory / 16).min(128 << 20),
            block_bytes: 4 << 10,
            file_bytes: 64 << 20,
        }
    }
}

/// The tables whose data is wanted.
#[derive(Clone, Debug, Default)]
pub struct LiveTables {
    pub generations: BTreeSet<Generation>,
    /// This and later generations were made after the list was, so they are wanted too.
    pub next_generation: Generation,
}

impl LiveTables {
    pub(crate) fn contains(&self, generation: Generation) -> bool {
        generation >= self.next_generation || self.generations.contains(&generation)
    }
}
