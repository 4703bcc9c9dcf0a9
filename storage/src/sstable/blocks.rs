//! Going through one file's blocks.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use quoit_model::data::{Block, Direction};
use quoit_model::key::KeyRange;
use quoit_platform::Wait;

use super::cut::{SPANNING, filter_tokens};
use super::index::{Extent, Index};
use super::page::Seed;
use super::{Access, Section, SsTable, filter};
use crate::cache::Page;
use crate::error::Result;

const READ_AHEAD_BYTES: u64 = 256 << 10;

/// A position among one file's blocks.
pub struct Blocks<'a> {
    table: &'a SsTable,
    direction: Direction,
    access: Access<'a>,
    /// The sections not yet entered.
    sections: Range<usize>,
    /// The section entered last, and its blocks not yet read.
    current: Option<(Arc<Section>, Range<usize>)>,
    read_ahead: ReadAhead,
}

impl SsTable {
    /// The blocks that may have entries in `range`, in `direction`, less what has been dropped.
    #[inline]
    pub fn blocks<'a>(
        &'a self,
        range: &KeyRange,
        direction: Direction,
        access: Access<'a>,
    ) -> Blocks<'a> {
        // A damaged summary counts as one section that cannot be read.
        let sections = self.summary.as_ref().map_or(0..1, |summary| summary.find(range));
        let read_ahead = ReadAhead::default();
        Blocks { table: self, direction, access, sections, current: None, read_ahead }
    }

    /// Whether its index alone shows that all of a page has been dropped.
    #[inline]
    fn has_dropped(&self, index: &Index, page: usize) -> bool {
        !self.dropped.is_empty()
            && self.dropped.covers(&index.tokens_in(page, self.info.last_token))
    }

    #[inline]
    fn block(
        &self,
        blocks: &Index,
        number: usize,
        access: Access<'_>,
        read_ahead: &mut ReadAhead,
    ) -> Result<Arc<Block>> {
        let extent = blocks.extent(number);
        if let Some(Page::Block(block)) = self.cached(extent, access) {
            return Ok(block);
        }
        let page = match access {
            Access::Streamed => read_ahead.page(self, extent)?,
            access => self.read(extent.offset..extent.end(), access.wait())?,
        };
        let seed = Seed::of_block(blocks.fence(number));
        let block = Arc::new(self.decode(page, extent.offset, seed, Block::parse)?);
        self.remember(extent, access, Page::Block(block.clone()));
        Ok(block)
    }

    /// Reads a block as it is stored, with any entries that have been dropped.
    pub(super) fn read_block(&self, blocks: &Index, number: usize) -> Result<Arc<Block>> {
        self.block(blocks, number, Access::Sampled, &mut ReadAhead::default())
    }

    #[cold]
    fn less_dropped(&self, block: &Block, extent: Extent) -> Result<Option<Arc<Block>>> {
        let run = filter_tokens(block, |token| !self.dropped.contains(token));
        let run = run.ok_or_else(|| self.damage(extent.offset, SPANNING))?;
        Ok((!run.is_empty()).then(|| Arc::new(Block::new(run))))
    }
}

impl Blocks<'_> {
    pub fn is_immortal(&self) -> bool {
        !self.table.info.contents.is_mortal
    }

    /// The next block. `range` is the one that they were asked for with. After an error, it goes
    /// on past the damage.
    #[inline]
    pub fn next_in(&mut self, range: &KeyRange) -> Result<Option<Arc<Block>>> {
        self.next_from(None, range)
    }

    /// Going forward, it first passes over the blocks that end below `key`.
    #[inline]
    pub fn next_from(
        &mut self,
        key: Option<&[u8]>,
        range: &KeyRange,
    ) -> Result<Option<Arc<Block>>> {
        let table = self.table;
        let skip =
            |pages: &mut Range<usize>, page| pages.start = pages.end.min(page).max(pages.start);
        if let Some((key, summary)) = key.zip(table.summary.as_ref().ok()) {
            let section = summary.page_of(key);
            self.current.take_if(|_| section >= self.sections.start);
            skip(&mut self.sections, section);
        }
        loop {
            if let Some((key, (section, blocks))) = key.zip(self.current.as_mut()) {
                skip(blocks, section.blocks.page_of(key));
            }
            while let Some((section, blocks)) = &mut self.current
                && let Some(number) = self.direction.take(blocks)
            {
                if table.has_dropped(&section.blocks, number) {
                    continue;
                }
                let block =
                    table.block(&section.blocks, number, self.access, &mut self.read_ahead)?;
                if table.dropped.is_empty() {
                    return Ok(Some(block));
                }
                if let Some(rest) = table.less_dropped(&block, section.blocks.extent(number))? {
                    return Ok(Some(rest));
                }
            }
            let Some(number) = self.direction.take(&mut self.sections) else { return Ok(None) };
            let summary = table.summary()?;
            if table.has_dropped(summary, number) {
                continue;
            }
            let section = table.section(summary, number, self.access)?;
            if range.single_token().is_none_or(|token| filter::may_contain(&section.filter, token))
            {
                let blocks = section.blocks.find(range);
                self.current = Some((section, blocks));
            }
        }
    }
}

/// A large piece of a file, with its offset.
#[derive(Default)]
pub struct ReadAhead(Option<Box<(u64, Bytes)>>);

impl ReadAhead {
    pub fn page(&mut self, table: &SsTable, extent: Extent) -> Result<Bytes> {
        self.0.take_if(|piece| {
            extent.offset < piece.0 || piece.0 + (piece.1.len() as u64) < extent.end()
        });
        let (start, bytes) = &**match &mut self.0 {
            Some(piece) => piece,
            none => {
                let end = (extent.offset + READ_AHEAD_BYTES).min(table.info.size).max(extent.end());
                let bytes = table.read(extent.offset..end, Wait::Allowed)?;
                none.insert(Box::new((extent.offset, bytes)))
            }
        };
        Ok(bytes.slice((extent.offset - start) as usize..(extent.end() - start) as usize))
    }
}
