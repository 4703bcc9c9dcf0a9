use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use quoit_model::Token;
use quoit_model::data::{Block, Direction};
use quoit_model::encoding::{Malformed, Reader, put_bytes, put_varint};
use quoit_model::key::{KeyRange, token_of};
use quoit_platform::{File, FormatError, Wait, is_bad_sector};

use super::index::{Extent, Index};
use super::page::{self, Seed};
use super::{FOOTER_BYTES, FORMAT, FileInfo, HEADER_BYTES, filter};
use crate::TokenRanges;
use crate::cache::{Page, PageCache};
use crate::directory::{Directory, FileKind};
use crate::error::{AtPath, Result, StorageError};

#[derive(Clone)]
pub struct SsTable {
    pub info: FileInfo,
    pub path: PathBuf,
    /// What it holds here no longer counts, and will be cut out. No read sees it.
    pub dropped: TokenRanges,
    file: Arc<dyn File>,
    /// A file whose summary is damaged fails the reads that need it, rather than the whole node.
    pub(super) summary: Result<Index>,
    is_damaged: Arc<AtomicBool>,
}

pub struct Section {
    pub(super) filter: Box<[u8]>,
    pub(super) blocks: Index,
}

impl Section {
    /// The contents of the page that follows `blocks`. Their offsets count back from it.
    pub(super) fn encode(filter: &[u8], blocks: &Index) -> Vec<u8> {
        let (mut contents, start) = (Vec::new(), blocks.extent(0).offset);
        put_bytes(&mut contents, filter);
        put_varint(&mut contents, blocks.extent(blocks.len() - 1).end() - start);
        blocks.encode(start, &mut contents);
        contents
    }

    fn parse(contents: &[u8], offset: u64) -> Result<Self, Malformed> {
        let mut reader = Reader(contents);
        let filter = reader.bytes()?.into();
        let start = offset.checked_sub(reader.varint()?);
        let start = start.ok_or(Malformed("a section starts before its file"))?;
        Ok(Self { filter, blocks: Index::decode(reader, start..offset)? })
    }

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
        let mut table = Self {
            info,
            path,
            dropped: TokenRanges::default(),
            file,
            summary: Ok(Index::default()),
            is_damaged: Arc::default(),
        };
        table.summary = match table.read_summary() {
            Err(error @ StorageError::Damaged { .. }) => Err(error),
            summary => Ok(summary?),
        };
        Ok(table)
    }

    /// The same file, with other ranges dropped.
    pub fn hiding(&self, dropped: TokenRanges) -> Self {
        Self { dropped, ..self.clone() }
    }

    pub(super) fn read_summary(&self) -> Result<Index> {
        let header = self.read(0..HEADER_BYTES, Wait::Allowed)?;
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
        let parse = |contents: Bytes| Index::decode(Reader(&contents), 0..offset);
        self.decode(page, offset, Seed::of_summary(offset), parse)
    }

    /// Whether a read has met damage in it.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.load(Ordering::Relaxed)
    }

    /// About how much of it lies in `ranges`.
    pub fn bytes_in(&self, ranges: &TokenRanges) -> u64 {
        let Ok(summary) = &self.summary else { return 0 };
        let (mut start, mut bytes) = (0, 0.0);
        for section in (0..summary.len()).take_while(|_| !ranges.is_empty()) {
            let end = summary.extent(section).end();
            let share = ranges.share_of(&summary.tokens_in(section, self.info.last_token));
            bytes += (end - std::mem::replace(&mut start, end)) as f64 * share;
        }
        bytes as u64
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
            if filter::may_contain(&self.section(summary, section, access)?.filter, token) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The block at or near an offset.
    pub fn block_at(&self, offset: u64) -> Result<Arc<Block>> {
        let summary = self.summary()?;
        let section = self.section(summary, summary.page_at(offset), Access::Sampled)?;
        self.read_block(&section.blocks, section.blocks.page_at(offset))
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
    pub(super) fn summary(&self) -> Result<&Index> {
        self.summary.as_ref().map_err(StorageError::clone)
    }

    #[inline]
    pub(super) fn section(
        &self,
        summary: &Index,
        number: usize,
        access: Access<'_>,
    ) -> Result<Arc<Section>> {
        let extent = summary.extent(number);
        if let Some(Page::Section(section)) = self.cached(extent, access) {
            return Ok(section);
        }
        let parse = |contents: Bytes| Section::parse(&contents, extent.offset);
        let seed = Seed::of_section(summary.fence(number));
        let page = self.read(extent.offset..extent.end(), access.wait())?;
        let section = Arc::new(self.decode(page, extent.offset, seed, parse)?);
        self.remember(extent, access, Page::Section(section.clone()));
        Ok(section)
    }

    #[inline]
    pub(super) fn cached(&self, extent: Extent, access: Access<'_>) -> Option<Page> {
        let Access::Cached(cache, _) = access else { return None };
        cache.get((self.info.number, extent.offset))
    }

    pub(super) fn remember(&self, extent: Extent, access: Access<'_>, page: Page) {
        if let Access::Cached(cache, _) = access {
            cache.insert((self.info.number, extent.offset), page, extent.length);
        }
    }

    pub(super) fn read(&self, range: Range<u64>, wait: Wait) -> Result<Bytes> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.fill(&mut bytes, range.start, wait).map(|()| bytes.into())
    }

    pub(super) fn fill(&self, bytes: &mut [u8], offset: u64, wait: Wait) -> Result<()> {
        match self.file.read_at(bytes, offset, wait) {
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
                Err(self.damage(offset, "the file has been cut short"))
            }
            Err(error) if is_bad_sector(&error) => {
                Err(self.damage(offset, "the disk cannot read it"))
            }
            outcome => outcome.at(&self.path),
        }
    }

    pub(super) fn decode<T>(
        &self,
        page: Bytes,
        offset: u64,
        seed: Seed,
        parse: impl FnOnce(Bytes) -> Result<T, Malformed>,
    ) -> Result<T> {
        page::decode(page, seed).and_then(parse).map_err(|cause| self.damage(offset, cause.0))
    }

    pub(super) fn damage(&self, offset: u64, cause: &'static str) -> StorageError {
        let error = StorageError::Damaged { path: self.path.clone(), offset, cause };
        if !self.is_damaged.swap(true, Ordering::Relaxed) {
            tracing::error!("{error}");
        }
        error
    }
}

impl Access<'_> {
    pub(super) fn wait(self) -> Wait {
        if let Self::Cached(_, wait) = self { wait } else { Wait::Allowed }
    }
}
