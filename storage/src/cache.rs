//! Blocks and section pages of SSTables, decoded and ready to search.

use std::sync::Arc;

use foldhash::fast::FixedState;
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use quoit_model::data::Block;
use serde::{Deserialize, Serialize};
use thread_local::ThreadLocal;

use crate::sstable::Section;

/// The file's number, and the page's offset in it.
type PageId = (u64, u64);

#[derive(Clone)]
pub enum Page {
    Block(Arc<Block>),
    Section(Arc<Section>),
}

/// How many pages requests have had to read from files since the node started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PageReads {
    pub blocks: u64,
    pub sections: u64,
    /// What they take on the disk.
    pub bytes: u64,
}

pub struct PageCache {
    /// With a random hash, what is evicted would differ between two runs of one simulation.
    pages: Cache<PageId, Page, MemoryWeighter, FixedState>,
    capacity: u64,
    /// How much of that the cache of rows has.
    lent: Mutex<i64>,
    reads: ThreadLocal<OwnReads>,
}

/// One thread's, in a cache line of their own.
#[derive(Default)]
#[repr(align(128))]
struct OwnReads(Mutex<PageReads>);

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
        Self { pages, capacity: bytes as u64, lent: 0.into(), reads: ThreadLocal::new() }
    }

    /// Gives up some of its memory, or takes some back.
    pub fn lend(&self, bytes: i64) {
        let mut lent = self.lent.lock();
        *lent += bytes;
        self.pages.set_capacity(self.capacity.saturating_add_signed(-*lent));
    }

    #[inline]
    pub fn get(&self, id: PageId) -> Option<Page> {
        self.pages.get(&id)
    }

    /// Keeps a page that has just been read.
    pub fn insert(&self, id: PageId, page: Page, stored_bytes: u32) {
        let mut reads = self.reads.get_or_default().0.lock();
        match page {
            Page::Block(_) => reads.blocks += 1,
            Page::Section(_) => reads.sections += 1,
        }
        reads.bytes += u64::from(stored_bytes);
        drop(reads);
        self.pages.insert(id, page);
    }

    /// With what it has lent.
    pub fn bytes(&self) -> u64 {
        self.pages.weight().saturating_add_signed(*self.lent.lock())
    }

    pub fn reads(&self) -> PageReads {
        let each = self.reads.iter().map(|own| *own.0.lock());
        each.fold(PageReads::default(), |sum, own| PageReads {
            blocks: sum.blocks + own.blocks,
            sections: sum.sections + own.sections,
            bytes: sum.bytes + own.bytes,
        })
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
