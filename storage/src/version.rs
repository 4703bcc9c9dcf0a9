//! All of a node's data at one moment. A change makes a new version; readers keep theirs.

use std::sync::Arc;

use imbl::OrdMap;
use quoit_model::data::{Answer, Block, Direction, ReadRequest, Run};
use quoit_model::key::KeyRange;
use quoit_model::{Generation, Token};
use smallvec::SmallVec;

use crate::error::Result;
use crate::memtable::{Memtable, Partition, Runs};
use crate::shadow::Shadow;
use crate::sstable::{Access, Blocks};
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

    pub fn memtable_bytes(&self) -> u64 {
        self.memtables().map(|memtable| memtable.memory_bytes() as u64).sum()
    }

    pub fn layers(&self, generation: Generation) -> &[Layer] {
        self.trees.get(&generation).map_or(&[], |tree| &tree.layers)
    }

    pub fn flushed_bytes(&self, generation: Generation) -> u64 {
        self.trees.get(&generation).map_or(0, |tree| tree.flushed_bytes)
    }

    /// Every source of a table's entries in `range`, to be merged forward.
    pub fn scan<'a>(
        &'a self,
        generation: Generation,
        range: &'a KeyRange,
        access: Access<'a>,
    ) -> impl Iterator<Item = Box<dyn Iterator<Item = Result<Arc<Block>>> + 'a>> {
        let memtables =
            self.memtables().map(move |it| boxed(it.scan(generation, range).map(block_of)));
        let layers = self.layers(generation).iter();
        memtables.chain(layers.map(move |layer| boxed(layer.scan(range, access))))
    }

    pub fn read(
        &self,
        request: &ReadRequest,
        clock: impl Fn() -> u32,
        access: Access<'_>,
    ) -> Result<Answer> {
        let (generation, layers) = (request.generation, self.layers(request.generation));
        let Some(token) = request.single_token() else {
            return request.answer(&clock, |range| Ok(self.scan(generation, range, access)));
        };
        // All ranges read one copy of the partition, so that they see the same writes.
        let copies: SmallVec<[Partition; 2]> =
            self.memtables().filter_map(|it| it.partition(generation, token)).collect();
        request.answer(&clock, |range| {
            partition_sources(&copies, layers, (token, range, request.direction), access)
        })
    }
}

/// The sources that have any part of `range`, but for those that newer ones make pointless.
#[inline]
fn partition_sources<'a>(
    copies: &[Partition],
    layers: &'a [Layer],
    (token, range, direction): (Token, &'a KeyRange, Direction),
    access: Access<'a>,
) -> Result<SmallVec<[Source<'a>; 2]>> {
    let mut sources: SmallVec<[Source; 2]> = SmallVec::new();
    for copy in copies {
        sources.extend(Source::open(Rest::Memtable(copy.clone().runs(range, direction)))?);
    }
    let (mut shadow, mut shadowing) = (Shadow::NONE, 0);
    for file in layers.iter().filter_map(|layer| layer.file_for(token)) {
        for source in &sources[std::mem::replace(&mut shadowing, sources.len())..] {
            source
                .first
                .iter()
                .filter_map(|block| block.only_row(range))
                .for_each(|row| shadow.extend(row));
        }
        let contents = &file.info.contents;
        if contents.is_clear_of(range)
            || (shadow.hides(contents) && !file.may_delete(range, access)?)
        {
            continue;
        }
        sources.extend(Source::open(Rest::File(file.blocks(range, direction, access), range))?);
    }
    Ok(sources)
}

struct Source<'a> {
    first: Option<Arc<Block>>,
    rest: Rest<'a>,
}

enum Rest<'a> {
    Memtable(Runs<'a>),
    File(Blocks<'a>, &'a KeyRange),
}

impl<'a> Source<'a> {
    /// Reads the first block, if there is one.
    #[inline]
    fn open(rest: Rest<'a>) -> Result<Option<Self>> {
        let mut source = Self { first: None, rest };
        source.first = source.next().transpose()?;
        Ok(source.first.is_some().then_some(source))
    }
}

impl Iterator for Source<'_> {
    type Item = Result<Arc<Block>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.first.take().map(Ok).or_else(|| match &mut self.rest {
            Rest::Memtable(runs) => runs.next().map(block_of),
            Rest::File(blocks, range) => blocks.next_in(range).transpose(),
        })
    }
}

fn block_of(run: Run) -> Result<Arc<Block>> {
    Ok(Arc::new(Block::new(run)))
}

fn boxed<'a, T>(items: impl Iterator<Item = T> + 'a) -> Box<dyn Iterator<Item = T> + 'a> {
    Box::new(items)
}
