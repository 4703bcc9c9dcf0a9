//! The memtables and files that a read merges.

use std::sync::Arc;

use quoit_model::data::{Block, Direction, Focus, Merge, Run, Seek, Sources};
use quoit_model::key::KeyRange;
use quoit_model::{Generation, Token};
use smallvec::SmallVec;

use crate::error::{Result, StorageError};
use crate::memtable::{Partition, Runs};
use crate::shadow::Shadow;
use crate::sstable::{Access, Blocks};
use crate::tree::{Layer, Scan};
use crate::version::Version;

/// For reading any of a table's partitions, forward.
pub struct TableSources<'a> {
    pub version: &'a Version,
    pub generation: Generation,
    pub focus: Option<&'a Focus>,
    pub access: Access<'a>,
}

impl TableSources<'_> {
    /// The memtables, and the layers that are `wanted`.
    pub fn scan<'a>(
        &'a self,
        range: &'a KeyRange,
        wanted: impl Fn(&Layer) -> bool,
    ) -> impl Iterator<Item = Scanned<'a>> {
        let memtables = self.version.memtables().map(move |memtable| Scanned::Memtable {
            partitions: Box::new(memtable.partitions(self.generation, range)),
            range,
            current: None,
        });
        let layers = self.version.layers(self.generation).iter().filter(move |it| wanted(it));
        memtables
            .chain(layers.map(|layer| Scanned::Layer(Box::new(layer.scan(range, self.access)))))
    }
}

impl Sources for TableSources<'_> {
    type Error = StorageError;

    fn merge<'a>(
        &'a self,
        range: &'a KeyRange,
        direction: Direction,
    ) -> Result<Merge<'a, impl Seek<Error = StorageError>>> {
        Ok(Merge::new(self.scan(range, |layer| layer.serves(self.focus)), range, direction))
    }
}

pub enum Scanned<'a> {
    Memtable {
        partitions: Box<dyn Iterator<Item = Partition> + 'a>,
        range: &'a KeyRange,
        current: Option<Runs<'a>>,
    },
    Layer(Box<Scan<'a>>),
}

impl Iterator for Scanned<'_> {
    type Item = Result<Arc<Block>>;

    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Memtable { partitions, range, current } => loop {
                if let Some(run) = current.as_mut().and_then(Runs::next) {
                    return Some(block_of(run));
                }
                *current = Some(partitions.next()?.runs(range, Direction::Forward));
            },
            Self::Layer(scan) => scan.next(),
        }
    }
}

impl Seek for Scanned<'_> {
    type Error = StorageError;

    fn next_from(&mut self, key: &[u8]) -> Option<Self::Item> {
        match self {
            Self::Memtable { current, .. } => {
                let run = current.as_mut().and_then(|runs| runs.next_from(key));
                run.map(block_of).or_else(|| self.next())
            }
            Self::Layer(scan) => scan.next_from(key),
        }
    }

    fn is_immortal(&self) -> bool {
        matches!(self, Self::Layer(scan) if scan.is_immortal())
    }
}

/// For reading ranges of one token.
pub struct PartitionSources<'a> {
    /// All ranges read one copy from each memtable, so that they see the same writes.
    pub copies: SmallVec<[Partition; 2]>,
    pub layers: &'a [Layer],
    pub token: Token,
    pub focus: Option<&'a Focus>,
    pub access: Access<'a>,
}

impl Sources for PartitionSources<'_> {
    type Error = StorageError;

    /// Takes the sources that have any part of `range`, but for those that newer ones make pointless.
    #[inline]
    fn merge<'a>(
        &'a self,
        range: &'a KeyRange,
        direction: Direction,
    ) -> Result<Merge<'a, impl Seek<Error = StorageError>>> {
        let mut sources: SmallVec<[Source; 2]> = SmallVec::new();
        for copy in &self.copies {
            sources.extend(Source::open(Rest::Memtable(copy.clone().runs(range, direction)))?);
        }
        let (mut shadow, mut shadowing) = (Shadow::NONE, 0);
        let layers = self.layers.iter().filter(|layer| layer.serves(self.focus));
        for file in layers.filter_map(|layer| layer.file_for(self.token)) {
            for source in &sources[std::mem::replace(&mut shadowing, sources.len())..] {
                let rows = source.first.iter().filter_map(|block| block.only_row(range));
                rows.for_each(|row| shadow.extend(row));
            }
            let contents = &file.info.contents;
            if contents.is_clear_of(range)
                || (shadow.hides(contents) && !file.may_delete(range, self.access)?)
            {
                continue;
            }
            let blocks = file.blocks(range, direction, self.access);
            sources.extend(Source::open(Rest::File(blocks, range))?);
        }
        Ok(Merge::new(sources, range, direction))
    }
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

impl Seek for Source<'_> {
    type Error = StorageError;

    fn next_from(&mut self, key: &[u8]) -> Option<Self::Item> {
        match &mut self.rest {
            Rest::Memtable(runs) => runs.next_from(key).map(block_of),
            Rest::File(blocks, range) => blocks.next_from(Some(key), range).transpose(),
        }
    }

    fn is_immortal(&self) -> bool {
        matches!(&self.rest, Rest::File(blocks, _) if blocks.is_immortal())
    }
}

fn block_of(run: Run) -> Result<Arc<Block>> {
    Ok(Arc::new(Block::new(run)))
}
