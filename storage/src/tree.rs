//! One table's files.

use std::cmp::Reverse;
use std::sync::Arc;

use quoit_model::Token;
use quoit_model::data::{Block, Direction, merge_runs};
use quoit_model::key::{Key, KeyRange, token_of};

use crate::error::Result;
use crate::sstable::{Access, Blocks, Contents, SsTable};

/// The layers may overlap in any way: the merge sorts that out. They are kept newest first only
/// because a read can then often stop early.
#[derive(Clone, Default)]
pub struct Tree {
    pub layers: Vec<Layer>,
    /// How much has been flushed to it since the node started.
    pub flushed_bytes: u64,
}

/// The files that one flush or one compaction wrote. They ascend, and share no token.
#[derive(Clone)]
pub struct Layer {
    /// The number of the first file that it ever had.
    pub id: u64,
    /// What its first file holds below this token has been compacted, and no longer counts.
    pub start: Token,
    pub files: Vec<Arc<SsTable>>,
}

impl Tree {
    pub fn files(&self) -> impl Iterator<Item = &Arc<SsTable>> {
        self.layers.iter().flat_map(|layer| &layer.files)
    }

    pub fn size(&self) -> u64 {
        self.layers.iter().map(Layer::size).sum()
    }

    /// Adds a file to the end of the layer `id`, which it starts if there is none.
    pub fn append(&mut self, id: u64, file: Arc<SsTable>) {
        match self.layers.iter_mut().find(|layer| layer.id == id) {
            Some(layer) => layer.files.push(file),
            None => self.layers.push(Layer { id, start: Token::MIN, files: vec![file] }),
        }
        self.layers.sort_by_cached_key(|layer| Reverse(layer.contents().newest));
    }

    /// Takes out the file `number`, if it is here, and moves `other` into its place.
    pub fn replace(&mut self, number: u64, other: &mut Option<Arc<SsTable>>) {
        for layer in &mut self.layers {
            if let Some(index) = layer.files.iter().position(|file| file.info.number == number) {
                layer.files.splice(index..=index, other.take());
            }
        }
        self.layers.retain(|layer| !layer.files.is_empty());
    }

    /// Lets go of all that some layers hold below `token`, or of all of them.
    pub fn release(&mut self, layers: &[u64], below: Option<Token>) {
        for layer in self.layers.iter_mut().filter(|layer| layers.contains(&layer.id)) {
            layer.files.retain(|file| below.is_some_and(|token| token <= file.info.last_token));
            layer.start = layer.start.max(below.unwrap_or(Token::MAX));
        }
        self.layers.retain(|layer| !layer.files.is_empty());
    }
}

impl Layer {
    pub fn size(&self) -> u64 {
        self.files.iter().map(|file| file.info.size).sum()
    }

    pub fn contents(&self) -> Contents {
        self.files.iter().map(|file| file.info.contents).fold(Contents::NONE, Contents::with)
    }

    pub fn is_damaged(&self) -> bool {
        self.files.iter().any(|file| file.is_damaged())
    }

    /// The one file that may hold a token.
    #[inline]
    pub fn file_for(&self, token: Token) -> Option<&SsTable> {
        let file =
            self.files.get(self.files.partition_point(|file| file.info.last_token < token))?;
        (self.start.max(file.info.first_token) <= token).then_some(file)
    }

    /// The blocks that may have entries in `range`, ascending.
    pub fn scan<'a>(&'a self, range: &KeyRange, access: Access<'a>) -> Scan<'a> {
        let start = Key::token(self.start).max(range.start.clone());
        let range = KeyRange { start, end: range.end.clone() };
        let (first, last) = (token_of(&range.start), token_of(&range.end));
        let files = &self.files[self.files.partition_point(|file| file.info.last_token < first)..];
        let files = &files[..files.partition_point(|file| file.info.first_token <= last)];
        Scan { files: files.iter(), range, access, start: self.start, current: None }
    }
}

/// The free disk that merging some layers takes: an input file goes only once it is wholly passed.
pub fn room_to_merge<'a>(layers: impl Iterator<Item = &'a Layer> + Clone) -> u64 {
    let largest =
        layers.clone().filter_map(|layer| layer.files.iter().map(|file| file.info.size).max());
    (largest.clone().sum::<u64>() + largest.max().unwrap_or(0)).min(layers.map(Layer::size).sum())
}

pub struct Scan<'a> {
    files: std::slice::Iter<'a, Arc<SsTable>>,
    range: KeyRange,
    access: Access<'a>,
    start: Token,
    current: Option<Blocks<'a>>,
}

impl Iterator for Scan<'_> {
    type Item = Result<Arc<Block>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.current.as_mut().and_then(|blocks| blocks.next_in(&self.range).transpose()) {
                Some(Ok(block))
                    if block.entries().next().is_some_and(|it| token_of(it.key) < self.start) =>
                {
                    let counted =
                        merge_runs([block.run()], &KeyRange::tokens(self.start, Token::MAX));
                    return Some(Ok(Arc::new(Block::new(counted))));
                }
                Some(block) => return Some(block),
                None => {
                    self.current = Some(self.files.next()?.blocks(
                        &self.range,
                        Direction::Forward,
                        self.access,
                    ))
                }
            }
        }
    }
}
