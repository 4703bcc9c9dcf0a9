//! Blocks and section pages of SSTables, decoded and ready to search.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::fast::FixedState;
use quick_cache::sync::Cache;
use quoit_model::data::Block;
use serde::{Deserialize, Serialize};

use crate::sstable::Section;

/// The file's number, and the page's offset in it.
type PageId = (u64, u64);

#[derive(Clone)]
pub enum Page {
    Block(Arc<Block>),
    Section(Arc<Section>),
}

/// How many pages requests have had to read from files since the node started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PageReads {
    pub blocks: u64,
    pub sections: u64,
    /// What they take on the disk.
    pub bytes: u64,
}

pub struct PageCache {
    /// With a random hash, what is evicted would differ between two runs of one simulation.
    pages: Cache<PageId, Page, MemoryWeighter, FixedState>,
    blocks_read: AtomicU64,
    sections_read: AtomicU64,
    bytes_read: AtomicU64,
}

impl PageCache {
    pub fn new(bytes: usize) -> Self {
        // The estimate only sets the number of shards and the memory of evicted pages.
        let pages = Cache::with(
            (bytes / 8192).max(1),
            bytes as u64,
            MemoryWeighter,
            FixedState::default(),
            Default::default(),
        );
        Self { pages, blocks_read: 0.into(), sections_read: 0.into(), bytes_read: 0.into() }
    }

    #[inline]
    pub fn get(&self, id: PageId) -> Option<Page> {
        self.pages.get(&id)
    }

    /// Keeps a page that has just been read.
    pub fn insert(&self, id: PageId, page: Page, stored_bytes: u32) {
        let count = match page {
            Page::Block(_) => &self.blocks_read,
            Page::Section(_) => &self.sections_read,
        };
        count.fetch_add(1, Relaxed);
        self.bytes_read.fetch_add(stored_bytes.into(), Relaxed);
        self.pages.insert(id, page);
    }

    pub fn bytes(&self) -> u64 {
        self.pages.weight()
    }

    pub fn reads(&self) -> PageReads {
        PageReads {
            blocks: self.blocks_read.load(Relaxed),
            sections: self.sections_read.load(Relaxed),
            bytes: self.bytes_read.load(Relaxed),
        }
    }
}

#[derive(Clone)]
struct MemoryWeighter;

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
