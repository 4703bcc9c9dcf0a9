//! Finds large partitions in the files' indexes, and reads no rows.
//!
//! A fence that falls inside a partition starts with that partition's key. So the fences name
//! every partition that spans pages, and the pages' offsets say how large it is.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use quoit_model::key::{Key, KeyRange, split_partition, token_of};
use quoit_model::{Generation, Token};

use super::index::Index;
use super::{Access, SsTable};
use crate::Storage;
use crate::error::Result;

/// Summaries show the partitions that span sections. Smaller ones are looked for in so many
/// section pages, of the smallest files.
const SECTIONS_SEARCHED: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LargePartition {
    pub table: Generation,
    pub token: Token,
    /// What [`Key::partition`] gives.
    pub key: Key,
    /// Of the blocks that hold it, in all files.
    pub bytes: u64,
}

impl Storage {
    /// The largest come first. It passes over damaged files, and waits for the disk.
    pub fn large_partitions(&self, tables: &[Generation], count: usize) -> Vec<LargePartition> {
        let version = self.engine.version.load_full();
        let files_of = |table| version.layers(table).iter().flat_map(|layer| &layer.files);
        let files = tables.iter().flat_map(|&table| files_of(table).map(move |it| (table, it)));
        let mut files = Vec::from_iter(files);
        files.sort_by_key(|(_, file)| file.info.size);

        let (mut estimates, mut budget) = (BTreeMap::new(), SECTIONS_SEARCHED);
        for (table, file) in files {
            _ = file.search(&mut budget, |partition, bytes| {
                *estimates.entry((table, Key::from(partition))).or_insert(0) += bytes;
            });
        }
        let mut candidates = Vec::from_iter(estimates);
        candidates.sort_by_key(|(_, bytes)| Reverse(*bytes));
        let measure = |((table, key), _): ((Generation, Key), u64)| {
            let range = KeyRange::under(key.clone());
            let bytes = files_of(table).filter_map(|file| file.measure(&range).ok()).sum();
            LargePartition { table, token: token_of(&key), key, bytes }
        };
        let mut largest = Vec::from_iter(candidates.into_iter().take(count).map(measure));
        largest.sort_by_key(|partition| Reverse(partition.bytes));
        largest
    }
}

impl SsTable {
    /// Tells of each page that starts and ends inside one partition.
    fn search(&self, budget: &mut usize, mut found: impl FnMut(&[u8], u64)) -> Result<()> {
        let mut search = |index: &Index| {
            for page in 1..index.len() {
                if let Some((partition, _)) = split_partition(index.fence(page))
                    && token_of(index.fence(page - 1)) == token_of(partition)
                    && !self.dropped.contains(token_of(partition))
                {
                    found(partition, index.extent(page).end() - index.extent(page - 1).end());
                }
            }
        };
        let summary = self.summary()?;
        let Some(rest) = budget.checked_sub(summary.len()) else {
            search(summary);
            return Ok(());
        };
        *budget = rest;
        for number in 0..summary.len() {
            search(&self.section(summary, number, Access::Sampled)?.blocks);
        }
        Ok(())
    }

    /// From the first block that may hold some of a partition to the last.
    fn measure(&self, partition: &KeyRange) -> Result<u64> {
        let (summary, token) = (self.summary()?, token_of(&partition.start));
        let is_in_reach = self.info.tokens().contains(&token) && !self.dropped.contains(token);
        if !is_in_reach || !self.may_hold(partition, Access::Sampled)? {
            return Ok(0);
        }
        let block_of = |key: &[u8]| -> Result<_> {
            let section = self.section(summary, summary.page_of(key), Access::Sampled)?;
            Ok(section.blocks.extent(section.blocks.page_of(key)))
        };
        Ok(block_of(&partition.end)?.end().saturating_sub(block_of(&partition.start)?.offset))
    }
}
