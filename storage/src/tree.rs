//! One table's files.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use quoit_model::Token;
use quoit_model::data::{Block, Direction, Families, Focus, Seek, merge_runs};
use quoit_model::key::{Key, KeyRange, token_of};
use quoit_model::schema::ColumnId;

use crate::TokenRanges;
use crate::error::{Result, StorageError};
use crate::layout::Group;
use crate::output::Written;
use crate::row_cache::Lineage;
use crate::sstable::{Access, Blocks, Contents, SsTable};

/// The layers may overlap in any way: the merge sorts that out. They are kept newest first only
/// because a read can then often stop early.
#[derive(Clone, Default)]
pub struct Tree {
    pub layers: Vec<Layer>,
    /// How much has been flushed to it since the node started.
    pub flushed_bytes: u64,
    /// With these two, the cache of rows knows what of it still holds.
    pub lineage: Arc<Lineage>,
    pub compactions: u64,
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
    /// What its files hold below this token has been compacted, and no longer counts.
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

    /// Adds a file to its group's layer `id`, which it starts if there is none.
    pub fn append(&mut self, id: u64, written: Written) {
        self.insert(id, written);
        self.sort();
    }

    /// The same, but that the layers may be left out of order.
    pub fn insert(&mut self, id: u64, Written { group, families, file }: Written) {
        match self.layers.iter_mut().find(|layer| layer.id == id && layer.group == group) {
            Some(layer) => {
                layer.families.extend(families);
                layer.files.insert(layer.count_below(file.info.first_token), file);
            }
            None => self.layers.push(Layer {
                id,
                group,
                families,
                start: Token::MIN,
                files: vec![file],
            }),
        }
    }

    fn sort(&mut self) {
        self.layers.sort_by_cached_key(|layer| Reverse(layer.contents().newest));
    }

    /// Whether a file could go between those of its group's layer `id`.
    pub fn has_gap(&self, id: u64, group: &Group, file: &SsTable) -> bool {
        let layer = self.layers.iter().find(|layer| layer.id == id && layer.group == *group);
        layer.is_none_or(|layer| {
            let next = layer.files.get(layer.count_below(file.info.first_token));
            layer.start == Token::MIN
                && next.is_none_or(|next| file.info.last_token < next.info.first_token)
        })
    }

    /// Takes in layers from elsewhere. Each goes into the gaps of one that is here, if it can, so
    /// that ranges which arrive one after another need no merging. Large ones are tried first.
    pub fn adopt(&mut self, layers: &[Layer], is_merging: impl Fn(u64) -> bool) {
        self.lineage = Arc::default();
        let mut hosts = ids_by_size(&self.layers);
        hosts.retain(|&id| !is_merging(id));
        for own_id in ids_by_size(layers) {
            let files = layers.iter().filter(|layer| layer.id == own_id);
            let files = files.flat_map(Layer::with_each_file);
            let fits =
                |&id: &u64| files.clone().all(|(it, file)| self.has_gap(id, &it.group, file));
            let host = hosts.iter().copied().find(fits);
            hosts.extend(host.is_none().then_some(own_id));
            for (Layer { group, families, .. }, file) in files {
                let (group, families, file) = (group.clone(), families.clone(), file.clone());
                self.insert(host.unwrap_or(own_id), Written { group, families, file });
            }
        }
        self.sort();
    }

    /// Has every file stop counting in `ranges`, and lets go of those that have nothing else.
    pub fn hide(&mut self, ranges: &TokenRanges) {
        self.lineage = Arc::default();
        for layer in &mut self.layers {
            for file in layer.files.iter_mut().filter(|it| ranges.meets(&it.info.tokens())) {
                let dropped = file.dropped.union(&ranges.within(&file.info.tokens()));
                *file = Arc::new(file.hiding(dropped));
            }
            layer.files.retain(|file| !file.dropped.covers(&file.info.tokens()));
        }
        self.layers.retain(|layer| !layer.files.is_empty());
    }

    /// Takes out the file `number`, if it is here, and puts in its place what `other` makes of it.
    pub fn replace(
        &mut self,
        number: u64,
        mut other: impl FnMut(&SsTable) -> Option<Arc<SsTable>>,
    ) {
        self.lineage = Arc::default();
        for layer in &mut self.layers {
            if let Some(index) = layer.files.iter().position(|file| file.info.number == number) {
                let other = other(&layer.files[index]);
                layer.files.splice(index..=index, other);
            }
        }
        self.layers.retain(|layer| !layer.files.is_empty());
    }

    /// Lets go of all that some layers hold below `token`, or of all of them.
    pub fn release(&mut self, layers: &[u64], below: Option<Token>) {
        self.compactions += 1;
        for layer in self.layers.iter_mut().filter(|layer| layers.contains(&layer.id)) {
            layer.files.retain(|file| below.is_some_and(|token| token <= file.info.last_token));
            layer.start = layer.start.max(below.unwrap_or(Token::MAX));
        }
        self.layers.retain(|layer| !layer.files.is_empty());
    }
}

fn ids_by_size(layers: &[Layer]) -> Vec<u64> {
    let mut sizes = BTreeMap::<u64, u64>::new();
    layers.iter().for_each(|layer| *sizes.entry(layer.id).or_default() += layer.size());
    let mut ids = Vec::from_iter(sizes.keys().copied());
    ids.sort_by_key(|id| Reverse(sizes[id]));
    ids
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

    /// Its files, each with the layer itself.
    pub fn with_each_file(&self) -> impl Iterator<Item = (&Layer, &Arc<SsTable>)> + Clone {
        self.files.iter().map(move |file| (self, file))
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

    /// The part of `ranges` in which one of its files may have entries that count.
    pub fn counted_in(&self, file: &SsTable, ranges: &TokenRanges) -> TokenRanges {
        let tokens = self.start.max(file.info.first_token)..=file.info.last_token;
        ranges.within(&tokens).without(&file.dropped)
    }

    /// How many of its files end below a token.
    #[inline]
    fn count_below(&self, token: Token) -> usize {
        self.files.partition_point(|file| file.info.last_token < token)
    }

    /// The one file that may hold a token.
    #[inline]
    pub fn file_for(&self, token: Token) -> Option<&SsTable> {
        let file = self.files.get(self.count_below(token))?;
        (self.start.max(file.info.first_token) <= token).then_some(file)
    }

    /// The blocks that may have entries in `range`, ascending.
    pub fn scan<'a>(&'a self, range: &KeyRange, access: Access<'a>) -> Scan<'a> {
        let start = Key::token(self.start).max(range.start.clone());
        let range = KeyRange { start, end: range.end.clone() };
        let (first, last) = (token_of(&range.start), token_of(&range.end));
        let files = &self.files[self.count_below(first)..];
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
