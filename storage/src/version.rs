//! All of a node's data at one moment. A change makes a new version; readers keep theirs.

use std::sync::Arc;

use imbl::OrdMap;
use quoit_model::Generation;
use quoit_model::data::{Answer, Block, ReadRequest, Run};
use smallvec::SmallVec;

use crate::error::Result;
use crate::memtable::{Memtable, Partition, Runs};
use crate::sstable::Access;
use crate::tree::{LayerBlocks, Tree};

pub type Trees = OrdMap<Generation, Arc<Tree>>;

#[derive(Clone)]
pub struct Version {
    pub active: Arc<Memtable>,
    /// The memtable that is being flushed.
    pub frozen: Option<Arc<Memtable>>,
    pub trees: Trees,
}

impl Version {
    pub fn read(&self, request: &ReadRequest, access: Access<'_>) -> Result<Answer> {
        let (generation, direction) = (request.generation, request.direction);
        let layers = self.trees.get(&generation).map_or(&[][..], |tree| &tree.layers);
        let memtables =
            || [&self.active].into_iter().chain(&self.frozen).filter(|it| !it.is_empty());

        // All ranges of one partition read one copy of it, so that they see the same writes.
        let token = request.single_token();
        let partitions: SmallVec<[Partition; 2]> =
            memtables().filter_map(|memtable| memtable.partition(generation, token?)).collect();

        request.answer(|range| {
            let copies = partitions
                .iter()
                .map(move |it| Source::Partition(it.clone().runs(range, direction)));
            let scans = memtables().filter(move |_| token.is_none());
            let scans = scans.map(move |it| Source::Scan(Box::new(it.scan(generation, range))));
            let files =
                layers.iter().map(move |it| Source::Layer(it.blocks(range, direction, access)));
            copies.chain(scans).chain(files)
        })
    }
}

enum Source<'a> {
    Partition(Runs<'a>),
    Scan(Box<dyn Iterator<Item = Run> + 'a>),
    Layer(LayerBlocks<'a>),
}

impl Iterator for Source<'_> {
    type Item = Result<Arc<Block>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let run = match self {
            Self::Partition(runs) => runs.next(),
            Self::Scan(runs) => runs.next(),
            Self::Layer(blocks) => return blocks.next(),
        };
        Some(Ok(Arc::new(Block::new(run?))))
    }
}
