//! All of a node's data at one moment. A change makes a new version; readers keep theirs.

use std::sync::Arc;

use imbl::OrdMap;
use quoit_model::{Generation, Token};
use smallvec::SmallVec;

use crate::memtable::{Memtable, Partition};
use crate::tree::{Layer, Tree, room_to_merge};

pub type Trees = OrdMap<Generation, Arc<Tree>>;

#[derive(Clone)]
pub struct Version {
    pub active: Arc<Memtable>,
    /// The memtable that is being flushed.
    pub frozen: Option<Arc<Memtable>>,
    pub trees: Trees,
    /// The size of all the trees' files.
    pub file_bytes: u64,
    /// The most free disk that compacting any one tree could take.
    pub compaction_room: u64,
}

impl Version {
    pub fn set_trees(&mut self, trees: Trees) {
        self.file_bytes = trees.values().map(|tree| tree.size()).sum();
        self.compaction_room =
            trees.values().map(|tree| room_to_merge(tree.layers.iter())).max().unwrap_or(0);
        self.trees = trees;
    }

    /// Newest first.
    pub fn memtables(&self) -> impl Iterator<Item = &Arc<Memtable>> {
        [&self.active].into_iter().chain(&self.frozen).filter(|memtable| !memtable.is_empty())
    }

    /// What the memtables have of a partition, as it is now.
    #[inline]
    pub fn copies(&self, generation: Generation, token: Token) -> SmallVec<[Partition; 2]> {
        let mut copies = SmallVec::new();
        for copy in self.memtables().filter_map(|it| it.partition(generation, token)) {
            copies.push(copy);
        }
        copies
    }

    pub fn memtable_bytes(&self) -> u64 {
        self.memtables().map(|memtable| memtable.memory_bytes() as u64).sum()
    }

    pub fn layers(&self, generation: Generation) -> &[Layer] {
        self.trees.get(&generation).map_or(&[], |tree| &tree.layers)
    }

    pub fn flushed_bytes(&self, generation: Generation) -> u64 {
        self.trees.get(&generation).map_or(0, |tree| tree.flushed_bytes)
    }
}
