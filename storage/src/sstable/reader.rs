use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use quoit_model::Token;
use quoit_model::data::{Block, Direction};
use quoit_model::encoding::{Malformed, Reader};
use quoit_model::key::{KeyRange, token_of};
use quoit_platform::{File, FileFormat, FormatError, Wait, is_bad_sector};

use super::index::{Extent, Index};
use super::{FOOTER_BYTES, FORMAT, FileInfo, filter, page};
use crate::cache::{Page, PageCache};
use crate::directory::{Directory, FileKind};
use crate::error::{AtPath, Result, StorageError};

const READ_AHEAD_BYTES: u64 = 256 << 10;

pub struct SsTable {
    pub info: FileInfo,
    pub path: PathBuf,
    file: Arc<dyn File>,
    /// A file whose summary is damaged fails the reads that need it, rather than the whole node.
    summary: Result<Index>,
    is_damaged: AtomicBool,
}

pub struct Section {
    filter: Box<[u8]>,
    blocks: Index,
}

impl Section {
    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.filter.len() + self.blocks.memory_bytes()
    }
}

#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// For requests: a page at a time, through the cache.
    Cached(&'a PageCache, Wait),
    /// A page at a time, leaving the cache alone.
    Sampled,
    /// For reading forward through a whole file: in large pieces, leaving the cache alone.
    Streamed,
}

impl SsTable {
    pub fn open(directory: &Directory, info: FileInfo) -> Result<Self> {
        let path = directory.path_of(FileKind::SsTable, info.number);
        let file = directory.open(&path)?;
        let mut table =
            Self { info, path, file, summary: Ok(Index::default()), is_damaged: false.into() };
        table.summary = match table.read_summary() {
            Err(error @ StorageError::Damaged { .. }) => Err(error),
            summary => Ok(summary?),
        };
        Ok(table)
    }

    fn read_summary(&self) -> Result<Index> {
        let header = self.read(0..FileFormat::HEADER_BYTES as u64, Wait::Allowed)?;
        match FORMAT.strip_header(&header) {
            Err(FormatError::Foreign(_)) => {
                Err(self.damage(0, "it does not start as an SSTable does"))
            }
            outcome => outcome.at(&self.path),
        }?;
        let footer_offset = self.info.size.saturating_sub(FOOTER_BYTES);
        let footer = self.read(footer_offset..self.info.size, Wait::Allowed)?;
        let offset = Reader(&footer).u64().unwrap_or(0).min(footer_offset);
        let page = self.read(offset..footer_offset, Wait::Allowed)?;
        self.decode(page, offset, |contents| Index::decode(Reader(&contents), offset))
    }

    /// Whether a read has met damage in it.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Ordering::Relaxed)
    }

    /// The blocks that may have entries in `range`, in `direction`.
    #[inline]
    pub fn blocks<'a>(
        &'a self,
        range: &KeyRange,
        direction: Direction,
        access: Access<'a>,
    ) -> Blocks<'a> {
        // A damaged summary counts as one section that cannot be read.
        let sections = self.summary.as_ref().map_or(0..1, |summary| summary.find(range));
        Blocks { table: self, direction, access, sections, current: None, read_ahead: None }
    }

    /// Whether it may have entries in `range`, which lies in one token.
    pub fn may_hold(&self, range: &KeyRange, access: Access<'_>) -> Result<bool> {
        self.filters_pass(range, token_of(&range.start), access)
    }

    /// Whether it may delete any of `range`, which lies in one token.
    pub fn may_delete(&self, range: &KeyRange, access: Access<'_>) -> Result<bool> {
        let deletion = filter::deletion_in(token_of(&range.start));
        Ok(self.info.contents.is_mortal && self.filters_pass(range, deletion, access)?)
    }

    fn filters_pass(&self, range: &KeyRange, token: Token, access: Access<'_>) -> Result<bool> {
        let summary = self.summary()?;
        for section in summary.find(range) {
            if filter::may_contain(&self.section(summary.extent(section), access)?.filter, token) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The block at or near an offset.
    pub fn block_at(&self, offset: u64) -> Result<Arc<Block>> {
        let extent =
            self.section(self.summary()?.page_at(offset), Access::Sampled)?.blocks.page_at(offset);
        self.decode(
            self.read(extent.offset..extent.end(), Wait::Allowed)?,
            extent.offset,
            Block::parse,
        )
        .map(Arc::new)
    }

    /// Reads and checks every page.
    pub fn verify(&self) -> Result<()> {
        self.read_summary()?;
        let everything = KeyRange::all();
        let mut blocks = self.blocks(&everything, Direction::Forward, Access::Streamed);
        while blocks.next_in(&everything)?.is_some() {}
        Ok(())
    }

    #[inline]
    fn summary(&self) -> Result<&Index> {
        self.summary.as_ref().map_err(StorageError::clone)
    }

    #[inline]
    fn section(&self, extent: Extent, access: Access<'_>) -> Result<Arc<Section>> {
        if let Some(Page::Section(section)) = self.cached(extent, access) {
            return Ok(section);
        }
        let parse = |contents: Bytes| {
            let mut reader = Reader(&contents);
            Ok(Section {
                filter: reader.bytes()?.into(),
                blocks: Index::decode(reader, extent.offset)?,
            })
        };
        let page = self.read(extent.offset..extent.end(), access.wait())?;
        let section = Arc::new(self.decode(page, extent.offset, parse)?);
        self.remember(extent, access, Page::Section(section.clone()));
        Ok(section)
    }

    #[inline]
    fn cached(&self, extent: Extent, access: Access<'_>) -> Option<Page> {
        let Access::Cached(cache, _) = access else { return None };
        cache.get((self.info.number, extent.offset))
    }

    fn remember(&self, extent: Extent, access: Access<'_>, page: Page) {
        if let Access::Cached(cache, _) = access {
            cache.insert((self.info.number, extent.offset), page, extent.length);
        }
    }

    fn read(&self, range: Range<u64>, wait: Wait) -> Result<Bytes> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        match self.file.read_at(&mut bytes, range.start, wait) {
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
                Err(self.damage(range.start, "the file has been cut short"))
            }
            Err(error) if is_bad_sector(&error) => {
                Err(self.damage(range.start, "the disk cannot read it"))
            }
            outcome => outcome.at(&self.path).map(|()| bytes.into()),
        }
    }

    fn decode<T>(
        &self,
        page: Bytes,
        offset: u64,
        parse: impl FnOnce(Bytes) -> Result<T, Malformed>,
    ) -> Result<T> {
        page::decode(page, offset).and_then(parse).map_err(|cause| self.damage(offset, cause.0))
    }

    fn damage(&self, offset: u64, cause: &'static str) -> StorageError {
        let error = StorageError::Damaged { path: self.path.clone(), offset, cause };
        if !self.is_damaged.swap(true, Ordering::Relaxed) {
            tracing::error!("{error}");
        }
        error
    }
}

impl Access<'_> {
    fn wait(self) -> Wait {
        if let Self::Cached(_, wait) = self { wait } else { Wait::Allowed }
    }
}

/// A position among one file's blocks.
pub struct Blocks<'a> {
    table: &'a SsTable,
    direction: Direction,
    access: Access<'a>,
    /// The sections not yet entered.
    sections: Range<usize>,
    /// The section entered last, and its blocks not yet read.
    current: Option<(Arc<Section>, Range<usize>)>,
    read_ahead: Option<Box<(u64, Bytes)>>,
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
        let skip =
            |pages: &mut Range<usize>, page| pages.start = pages.end.min(page).max(pages.start);
        if let Some((key, summary)) = key.zip(self.table.summary.as_ref().ok()) {
            let section = summary.page_of(key);
            self.current.take_if(|_| section >= self.sections.start);
            skip(&mut self.sections, section);
        }
        loop {
            if let Some((key, (section, blocks))) = key.zip(self.current.as_mut()) {
                skip(blocks, section.blocks.page_of(key));
            }
            if let Some((section, blocks)) = &mut self.current
                && let Some(block) = self.direction.take(blocks)
            {
                let extent = section.blocks.extent(block);
                return self.block(extent).map(Some);
            }
            let Some(section) = self.direction.take(&mut self.sections) else { return Ok(None) };
            let section = self.table.section(self.table.summary()?.extent(section), self.access)?;
            if range.single_token().is_none_or(|token| filter::may_contain(&section.filter, token))
            {
                let blocks = section.blocks.find(range);
                self.current = Some((section, blocks));
            }
        }
    }

    #[inline]
    fn block(&mut self, extent: Extent) -> Result<Arc<Block>> {
        if let Some(Page::Block(block)) = self.table.cached(extent, self.access) {
            return Ok(block);
        }
        let page = match self.access {
            Access::Streamed => self.read_ahead(extent)?,
            access => self.table.read(extent.offset..extent.end(), access.wait())?,
        };
        let block = Arc::new(self.table.decode(page, extent.offset, Block::parse)?);
        self.table.remember(extent, self.access, Page::Block(block.clone()));
        Ok(block)
    }

    fn read_ahead(&mut self, extent: Extent) -> Result<Bytes> {
        self.read_ahead.take_if(|piece| piece.0 + (piece.1.len() as u64) < extent.end());
        let (start, bytes) = &**match &mut self.read_ahead {
            Some(piece) => piece,
            none => {
                let end =
                    (extent.offset + READ_AHEAD_BYTES).min(self.table.info.size).max(extent.end());
                none.insert(Box::new((
                    extent.offset,
                    self.table.read(extent.offset..end, Wait::Allowed)?,
                )))
            }
        };
        Ok(bytes.slice((extent.offset - start) as usize..(extent.end() - start) as usize))
    }
}
