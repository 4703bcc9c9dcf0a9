//! Blocks and section pages of SSTables, decoded and ready to search.

use std::sync::Arc;

use quick_cache::sync::Cache;
use quoit_model::data::Block;

use crate::sstable::Section;

/// The file's number, and the page's offset in it.
type PageId = (u64, u64);

#[derive(Clone)]
pub enum Page {
    Block(Arc<Block>),
    Section(Arc<Section>),
}

pub type PageCache = Cache<PageId, Page, MemoryWeighter>;

pub fn page_cache(bytes: usize) -> PageCache {
    // The estimate only sets the number of shards and the memory of evicted pages.
    Cache::with_weighter((bytes / 8192).max(1), bytes as u64, MemoryWeighter)
}

#[derive(Clone)]
pub struct MemoryWeighter;

impl quick_cache::Weighter<PageId, Page> for MemoryWeighter {
    fn weight(&self, _: &PageId, page: &Page) -> u64 {
        let memory = match page {
            Page::Block(block) => block.memory_bytes(),
            Page::Section(section) => section.memory_bytes(),
        };
        // The allocator rounds sizes up, and the cache has its own entry.
        (memory + memory / 4 + 96) as u64
    }
}
