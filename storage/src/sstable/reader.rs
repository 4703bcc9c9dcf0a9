use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use quoit_model::data::{Block, Direction};
use quoit_model::encoding::{Malformed, Reader};
use quoit_model::key::KeyRange;
use quoit_platform::{File, FileFormat, Wait};

use super::index::{Extent, Index};
use super::{FOOTER_BYTES, FORMAT, FileInfo, filter, page};
use crate::cache::{Page, PageCache};
use crate::directory::{Directory, FileKind};
use crate::error::{AtPath, Result, StorageError};

const READ_AHEAD_BYTES: u64 = 256 << 10;

pub struct SsTable {
    pub info: FileInfo,
    path: PathBuf,
    file: Arc<dyn File>,
    summary: Index,
}

pub struct Section {
    filter: Box<[u8]>,
    blocks: Index,
}

impl Section {
    fn decode(contents: &[u8], offset: u64) -> Result<Self, Malformed> {
        let mut reader = Reader(contents);
        Ok(Self { filter: reader.bytes()?.into(), blocks: Index::decode(reader, offset)? })
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.filter.len() + self.blocks.memory_bytes()
    }
}

#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// For requests: a page at a time, through the cache.
    Cached(&'a PageCache, Wait),
    /// For reading all of a file once: in large pieces, leaving the cache alone.
    Streamed,
}

impl SsTable {
    pub fn open(directory: &Directory, info: FileInfo) -> Result<Self> {
        let path = directory.path_of(FileKind::SsTable, info.number);
        let file = directory.files.open(&path).at(&path)?;
        let mut table = Self { info, path, file, summary: Index::default() };
        let header = table.read(0..FileFormat::HEADER_BYTES as u64, Wait::Allowed)?;
        FORMAT.strip_header(&header).at(&table.path)?;

        let footer_offset = info.size.saturating_sub(FOOTER_BYTES);
        let footer = table.read(footer_offset..info.size, Wait::Allowed)?;
        let offset = Reader(&footer).u64().unwrap_or(0).min(footer_offset);
        let page = table.read(offset..footer_offset, Wait::Allowed)?;
        table.summary =
            table.decode(page, offset, |contents| Index::decode(Reader(&contents), offset))?;
        Ok(table)
    }

    /// The blocks that may have entries in `range`, in `direction`.
    #[inline]
    pub fn blocks<'a>(
        &'a self,
        range: &'a KeyRange,
        direction: Direction,
        access: Access<'a>,
    ) -> Blocks<'a> {
        let sections = self.summary.find(range);
        Blocks { table: self, range, direction, access, sections, current: None, read_ahead: None }
    }

    fn read(&self, range: Range<u64>, wait: Wait) -> Result<Bytes> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.read_at(&mut bytes, range.start, wait).at(&self.path)?;
        Ok(bytes.into())
    }

    fn decode<T>(
        &self,
        page: Bytes,
        offset: u64,
        parse: impl FnOnce(Bytes) -> Result<T, Malformed>,
    ) -> Result<T> {
        let damaged = |cause: Malformed| StorageError::Damaged {
            path: self.path.clone(),
            offset,
            cause: cause.0,
        };
        page::decode(page, offset).and_then(parse).map_err(damaged)
    }
}

pub struct Blocks<'a> {
    table: &'a SsTable,
    range: &'a KeyRange,
    direction: Direction,
    access: Access<'a>,
    /// The sections not yet entered.
    sections: Range<usize>,
    /// The section entered last, and its blocks not yet read.
    current: Option<(Arc<Section>, Range<usize>)>,
    read_ahead: Option<(u64, Bytes)>,
}

impl Blocks<'_> {
    #[inline]
    fn next_block(&mut self) -> Result<Option<Arc<Block>>> {
        loop {
            if let Some((section, blocks)) = &mut self.current
                && let Some(block) = self.direction.take(blocks)
            {
                let extent = section.blocks.extent(block);
                return self.block(extent).map(Some);
            }
            let Some(section) = self.direction.take(&mut self.sections) else { return Ok(None) };
            let section = self.section(self.table.summary.extent(section))?;
            if self
                .range
                .single_token()
                .is_none_or(|token| filter::may_contain(&section.filter, token))
            {
                let blocks = section.blocks.find(self.range);
                self.current = Some((section, blocks));
            }
        }
    }

    #[inline]
    fn block(&mut self, extent: Extent) -> Result<Arc<Block>> {
        if let Some(Page::Block(block)) = self.cached(extent) {
            return Ok(block);
        }
        let block = Arc::new(self.table.decode(self.read(extent)?, extent.offset, Block::parse)?);
        self.remember(extent, Page::Block(block.clone()));
        Ok(block)
    }

    #[inline]
    fn section(&mut self, extent: Extent) -> Result<Arc<Section>> {
        if let Some(Page::Section(section)) = self.cached(extent) {
            return Ok(section);
        }
        let parse = |contents: Bytes| Section::decode(&contents, extent.offset);
        let page = self.table.read(extent.offset..extent.end(), self.wait())?;
        let section = Arc::new(self.table.decode(page, extent.offset, parse)?);
        self.remember(extent, Page::Section(section.clone()));
        Ok(section)
    }

    #[inline]
    fn cached(&self, extent: Extent) -> Option<Page> {
        let Access::Cached(cache, _) = self.access else { return None };
        cache.get(&(self.table.info.number, extent.offset))
    }

    fn remember(&self, extent: Extent, page: Page) {
        if let Access::Cached(cache, _) = self.access {
            cache.insert((self.table.info.number, extent.offset), page);
        }
    }

    fn wait(&self) -> Wait {
        if let Access::Cached(_, wait) = self.access { wait } else { Wait::Allowed }
    }

    fn read(&mut self, extent: Extent) -> Result<Bytes> {
        if let Access::Cached(_, wait) = self.access {
            return self.table.read(extent.offset..extent.end(), wait);
        }
        let holds_it = |(start, bytes): &(u64, Bytes)| {
            *start <= extent.offset && extent.end() <= start + bytes.len() as u64
        };
        let (start, bytes) = match self.read_ahead.take().filter(holds_it) {
            Some(piece) => piece,
            None => {
                let end =
                    (extent.offset + READ_AHEAD_BYTES).min(self.table.info.size).max(extent.end());
                (extent.offset, self.table.read(extent.offset..end, Wait::Allowed)?)
            }
        };
        let page = bytes.slice((extent.offset - start) as usize..(extent.end() - start) as usize);
        self.read_ahead = Some((start, bytes));
        Ok(page)
    }
}

impl Iterator for Blocks<'_> {
    type Item = Result<Arc<Block>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.next_block().transpose()
    }
}
