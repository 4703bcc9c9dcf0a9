use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use quoit_model::Token;
use quoit_model::data::{Entry, Run, RunBuilder};
use quoit_model::key::token_of;
use quoit_model::schema::Compression;
use quoit_platform::File;

use super::index::{Extent, Index};
use super::page::{PageEncoder, Seed};
use super::{Contents, FORMAT, FileId, FileInfo, Section, filter};
use crate::directory::{Directory, FileKind};
use crate::error::{AtPath, Result};

/// A section ends at this many blocks, or sooner if it has this many tokens: either way, its page
/// takes a few KiB.
const SECTION_BLOCKS: usize = 128;
const SECTION_TOKENS: usize = 4096;
/// Larger blocks compress better, but a read of one row decompresses all of its block.
const MAX_BLOCK_GROWTH: f64 = 4.0;
const WRITE_BYTES: usize = 512 << 10;
/// Syncing as it goes keeps the log's syncs from queueing behind a whole file.
pub const SYNC_BYTES: u64 = 2 << 20;

/// Writes one SSTable from ascending entries. Dropping it unfinished removes the file.
pub struct SsTableWriter {
    output: PageFile,
    /// How large a block should be on the disk.
    stored_block_bytes: usize,
    /// What that comes to before compression, going by the last one.
    block_bytes: usize,
    block: RunBuilder,
    block_fence: Vec<u8>,
    last_key: Vec<u8>,
    section: Index,
    section_tokens: Vec<Token>,
    /// The tokens of the section that have deletions.
    section_deletions: Vec<Token>,
    summary: Index,
    contents: Contents,
}

impl SsTableWriter {
    pub fn create(
        directory: &Directory,
        number: u64,
        block_bytes: usize,
        compression: Option<Compression>,
    ) -> Result<Self> {
        let path = directory.path_of(FileKind::SsTable, number);
        let output = PageFile {
            encoder: PageEncoder::new(compression).at(&path)?,
            file: directory.files.create(&path).at(&path)?,
            directory: directory.clone(),
            number,
            path,
            buffer: FORMAT.header(),
            written: 0,
            synced: 0,
            is_complete: false,
        };
        Ok(Self {
            output,
            stored_block_bytes: block_bytes,
            block_bytes,
            block: RunBuilder::default(),
            block_fence: Vec::new(),
            last_key: Vec::new(),
            section: Index::default(),
            section_tokens: Vec::new(),
            section_deletions: Vec::new(),
            summary: Index::default(),
            contents: Contents::NONE,
        })
    }

    pub fn size(&self) -> u64 {
        self.output.offset()
    }

    #[inline]
    pub fn push(&mut self, entry: Entry<'_>) -> Result<()> {
        if self.last_key.is_empty() {
            self.block_fence = fence_between(&[], entry.key).to_vec();
        } else if self.block.size() >= self.block_bytes && self.last_key != entry.key {
            let fence = fence_between(&self.last_key, entry.key);
            let block = self.block.split_before(fence);
            self.end_block(&block)?;
            fence.clone_into(&mut self.block_fence);
            if self.section.len() >= SECTION_BLOCKS || self.section_tokens.len() >= SECTION_TOKENS {
                self.end_section()?;
            }
        }
        let token = token_of(entry.key);
        if self.section_tokens.last() != Some(&token) {
            self.section_tokens.push(token);
        }
        let deletion = filter::deletion_in(token);
        if (entry.row().is_none() || self.block.is_covered())
            && self.section_deletions.last() != Some(&deletion)
        {
            self.section_deletions.push(deletion);
        }
        self.contents.note(&entry);
        self.block.push(entry);
        entry.key.clone_into(&mut self.last_key);
        Ok(())
    }

    /// Completes a file that has at least one entry, and syncs its contents.
    pub fn finish(mut self, id: FileId) -> Result<FileInfo> {
        let block = std::mem::take(&mut self.block).finish();
        self.end_block(&block)?;
        self.end_section()?;
        let mut contents = Vec::new();
        self.summary.encode(0, &mut contents);
        let summary = self.output.page(&contents, Seed::of_summary(self.size()))?;
        self.output.buffer.extend_from_slice(&summary.offset.to_le_bytes());
        self.output.write()?;
        self.output.sync()?;
        self.output.is_complete = true;
        Ok(FileInfo {
            number: self.output.number,
            id,
            size: self.size(),
            first_token: token_of(self.summary.fence(0)),
            last_token: token_of(&self.last_key),
            contents: self.contents,
        })
    }

    fn end_block(&mut self, block: &Run) -> Result<()> {
        let extent = self.output.page(block.bytes(), Seed::of_block(&self.block_fence))?;
        self.section.push(&self.block_fence, extent);
        let (stored, ratio) =
            (self.stored_block_bytes, block.bytes().len() as f64 / f64::from(extent.length));
        self.block_bytes = (stored as f64 * ratio.clamp(1.0, MAX_BLOCK_GROWTH)) as usize;
        Ok(())
    }

    fn end_section(&mut self) -> Result<()> {
        self.section_tokens.append(&mut self.section_deletions);
        let contents = Section::encode(&filter::build(&self.section_tokens), &self.section);
        let fence = self.section.fence(0);
        self.summary.push(fence, self.output.page(&contents, Seed::of_section(fence))?);
        self.section = Index::default();
        self.section_tokens.clear();
        Ok(())
    }
}

/// The shortest start of `key`, with all of its token, that is greater than `previous`.
fn fence_between<'a>(previous: &[u8], key: &'a [u8]) -> &'a [u8] {
    let shared = previous.iter().zip(key).take_while(|(a, b)| a == b).count();
    &key[..(shared + 1).max(size_of::<Token>()).min(key.len())]
}

/// The file under a writer, to which pages are appended.
struct PageFile {
    directory: Directory,
    number: u64,
    path: PathBuf,
    file: Arc<dyn File>,
    encoder: PageEncoder,
    buffer: Vec<u8>,
    written: u64,
    synced: u64,
    is_complete: bool,
}

impl PageFile {
    fn offset(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    fn page(&mut self, contents: &[u8], seed: Seed) -> Result<Extent> {
        let offset = self.offset();
        self.encoder.encode(contents, seed, &mut self.buffer);
        let length = u32::try_from(self.offset() - offset)
            .map_err(|_| io::Error::other("a row is over 4 GiB"));
        let extent = Extent { offset, length: length.at(&self.path)? };
        if self.buffer.len() >= WRITE_BYTES {
            self.write()?;
        }
        if self.written - self.synced >= SYNC_BYTES {
            self.sync()?;
        }
        Ok(extent)
    }

    fn write(&mut self) -> Result<()> {
        self.file.write_at(&self.buffer, self.written).at(&self.path)?;
        self.written = self.offset();
        self.buffer.clear();
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.synced = self.written;
        self.file.sync().at(&self.path)
    }
}

impl Drop for PageFile {
    fn drop(&mut self) {
        if !self.is_complete {
            self.directory.discard(FileKind::SsTable, self.number);
        }
    }
}
