//! One table's files.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use quoit_model::Token;
use quoit_model::data::{Block, Direction, Families, Focus, Seek, merge_runs};
use quoit_model::key::{Key, KeyRange, token_of};
use quoit_model::schema::ColumnId;

use crate::error::{Result, StorageError};
use crate::layout::Group;
use crate::output::Written;
use crate::sstable::{Access, Blocks, Contents, SsTable};

/// The layers may overlap in any way: the merge sorts that out. They are kept newest first only
/// because a read can then often stop early.
#[derive(Clone, Default)]
pub struct Tree {
    pub layers: Vec<Layer>,
    /// How much has been flushed to it since the node started.
    pub flushed_bytes: u64,
}

/// The files of one group that one flush or one compaction wrote. They ascend, and share no token.
#[derive(Clone)]
pub struct Layer {
    /// The number of the first file that was written with it. The other groups' layers from the
    /// same flush or compaction have this id too, and are compacted with it.
    pub id: u64,
    pub group: Group,
    /// Those that it has versions of.
    pub families: BTreeSet<ColumnId>,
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

    /// Adds a file to the end of its group's layer `id`, which it starts if there is none.
    pub fn append(&mut self, id: u64, Written { group, families, file }: Written) {
        match self.layers.iter_mut().find(|layer| layer.id == id && layer.group == group) {
            Some(layer) => {
                layer.families.extend(families);
                layer.files.push(file);
            }
            None => self.layers.push(Layer {
                id,
                group,
                families,
                start: Token::MIN,
                files: vec![file],
            }),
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

    /// Whether a read with this focus has any use for it.
    #[inline]
    pub fn serves(&self, focus: Option<&Focus>) -> bool {
        focus.is_none_or(|focus| {
            self.group == Group::OWN || self.families.iter().any(|&family| focus.reads(family))
        })
    }

    /// Whether anything in it can make a difference to a family's older versions elsewhere.
    pub fn bears_on_older(&self, family: ColumnId, families: &Families) -> bool {
        let has_versions = self.families.contains(&family);
        (has_versions && families.counts_versions(family))
            || ((has_versions || self.group == Group::OWN) && self.contents().is_mortal)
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

impl Scan<'_> {
    fn next_block(&mut self, from: Option<&[u8]>) -> Result<Option<Arc<Block>>> {
        loop {
            if let Some(blocks) = &mut self.current
                && let Some(block) = blocks.next_from(from, &self.range)?
            {
                if block.entries().next().is_none_or(|first| token_of(first.key) >= self.start) {
                    return Ok(Some(block));
                }
                let counted = merge_runs([block.run()], &KeyRange::tokens(self.start, Token::MAX));
                return Ok(Some(Arc::new(Block::new(counted))));
            }
            let Some(file) = self.files.next() else { return Ok(None) };
            self.current = Some(file.blocks(&self.range, Direction::Forward, self.access));
        }
    }
}

impl Iterator for Scan<'_> {
    type Item = Result<Arc<Block>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_block(None).transpose()
    }
}

impl Seek for Scan<'_> {
    type Error = StorageError;

    fn next_from(&mut self, key: &[u8]) -> Option<Self::Item> {
        self.next_block(Some(key)).transpose()
    }

    fn is_immortal(&self) -> bool {
        self.current.as_ref().is_some_and(Blocks::is_immortal)
    }
}
