//! One table's files.

use std::sync::Arc;

use quoit_model::data::{Block, Direction};
use quoit_model::key::{KeyRange, token_of};

use crate::error::Result;
use crate::sstable::{Access, Blocks, SsTable};

/// The layers may overlap in any way, and their order means nothing: the merge sorts that out.
#[derive(Clone, Default)]
pub struct Tree {
    pub layers: Vec<Layer>,
}

/// The files that one flush or one compaction wrote. They ascend, and share no token.
#[derive(Clone)]
pub struct Layer {
    /// The number of the first file that it ever had.
    pub id: u64,
    pub files: Vec<Arc<SsTable>>,
}

impl Tree {
    pub fn files(&self) -> impl Iterator<Item = &Arc<SsTable>> {
        self.layers.iter().flat_map(|layer| &layer.files)
    }

    /// Adds a file to the end of the layer `id`, which it starts if there is none.
    pub fn append(&mut self, id: u64, file: Arc<SsTable>) {
        match self.layers.iter_mut().find(|layer| layer.id == id) {
            Some(layer) => layer.files.push(file),
            None => self.layers.push(Layer { id, files: vec![file] }),
        }
    }
}

impl Layer {
    pub fn size(&self) -> u64 {
        self.files.iter().map(|file| file.info.size).sum()
    }

    /// The blocks that may have entries in `range`, in `direction`.
    #[inline]
    pub fn blocks<'a>(
        &'a self,
        range: &'a KeyRange,
        direction: Direction,
        access: Access<'a>,
    ) -> LayerBlocks<'a> {
        let (first, last) = (token_of(&range.start), token_of(&range.end));
        let files = &self.files[self.files.partition_point(|file| file.info.last_token < first)..];
        let files = &files[..files.partition_point(|file| file.info.first_token <= last)];
        LayerBlocks { files: files.iter(), range, direction, access, current: None }
    }
}

pub struct LayerBlocks<'a> {
    files: std::slice::Iter<'a, Arc<SsTable>>,
    range: &'a KeyRange,
    direction: Direction,
    access: Access<'a>,
    current: Option<Blocks<'a>>,
}

impl Iterator for LayerBlocks<'_> {
    type Item = Result<Arc<Block>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(block) = self.current.as_mut().and_then(Blocks::next) {
                return Some(block);
            }
            let file = self.direction.take(&mut self.files)?;
            self.current = Some(file.blocks(self.range, self.direction, self.access));
        }
    }
}
