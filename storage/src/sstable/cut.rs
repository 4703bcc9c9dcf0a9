//! The file that some token ranges of an SSTable would make, worked out without writing it.
//!
//! No block or section depends on where it lies. So nearly all of the new file is stretches of the
//! old one, which are not even read here. Only a block that a range ends in is decoded.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use bytes::Bytes;
use quoit_model::Token;
use quoit_model::data::{Block, Run, RunBuilder};
use quoit_model::key::{Key, token_of};
use quoit_model::schema::Compression;
use quoit_platform::Wait;

use super::index::{Extent, Index};
use super::page::{PageEncoder, Seed};
use super::{Access, FORMAT, FileId, FileInfo, HEADER_BYTES, Section, SsTable};
use crate::TokenRanges;
use crate::error::{AtPath, Result};

pub struct Cutting {
    pub source: Arc<SsTable>,
    /// Its number, and what it says of the contents, are the source's.
    pub info: FileInfo,
    /// Each with its offset in the new file.
    parts: Vec<(u64, Part)>,
}

enum Part {
    Copied(Range<u64>),
    New(Bytes),
}

impl Cutting {
    pub fn whole(source: Arc<SsTable>) -> Self {
        Self { info: source.info, parts: vec![(0, Part::Copied(0..source.info.size))], source }
    }

    /// There is none if `source` has nothing in `ranges`. Unless it is whole, it is named `id`.
    pub fn of(
        source: &Arc<SsTable>,
        ranges: &TokenRanges,
        compression: Option<Compression>,
        id: FileId,
    ) -> Result<Option<Self>> {
        let tokens = source.info.tokens();
        if !ranges.meets(&tokens) || ranges.covers(&tokens) {
            return Ok(ranges.meets(&tokens).then(|| Self::whole(source.clone())));
        }
        let mut cutter = Cutter {
            source,
            ranges,
            encoder: PageEncoder::new(compression).at(&source.path)?,
            parts: Vec::new(),
            size: 0,
            summary: Index::default(),
            last_token: Token::MIN,
            is_whole: true,
        };
        cutter.add(FORMAT.header());
        let summary = source.summary()?;
        for section in 0..summary.len() {
            cutter.take_section(summary, section)?;
        }
        Ok(cutter.finish(id))
    }

    pub fn is_whole(&self) -> bool {
        self.info.id == self.source.info.id
    }

    /// Up to `length` bytes of the new file. What is copied is not checked.
    pub fn read(&self, offset: u64, length: usize) -> Result<Bytes> {
        let mut bytes = vec![0; self.info.size.saturating_sub(offset).min(length as u64) as usize];
        let first = self.parts.partition_point(|(start, _)| *start <= offset) - 1;
        let (mut rest, mut position) = (&mut bytes[..], offset);
        for (start, part) in &self.parts[first..] {
            if rest.is_empty() {
                break;
            }
            let passed = position - start;
            let count = (part.size() - passed).min(rest.len() as u64) as usize;
            let (piece, after) = rest.split_at_mut(count);
            match part {
                Part::Copied(range) => {
                    self.source.fill(piece, range.start + passed, Wait::Allowed)?
                }
                Part::New(new) => piece.copy_from_slice(&new[passed as usize..][..count]),
            }
            (rest, position) = (after, position + count as u64);
        }
        Ok(bytes.into())
    }
}

impl Part {
    fn size(&self) -> u64 {
        match self {
            Self::Copied(range) => range.end - range.start,
            Self::New(bytes) => bytes.len() as u64,
        }
    }
}

struct Cutter<'a> {
    source: &'a Arc<SsTable>,
    ranges: &'a TokenRanges,
    encoder: PageEncoder,
    parts: Vec<(u64, Part)>,
    size: u64,
    summary: Index,
    last_token: Token,
    /// Whether nothing has been left out so far.
    is_whole: bool,
}

impl Cutter<'_> {
    fn take_section(&mut self, summary: &Index, number: usize) -> Result<()> {
        let tokens = summary.tokens_in(number, self.source.info.last_token);
        if !self.ranges.meets(&tokens) {
            self.is_whole = false;
            return Ok(());
        }
        if self.ranges.covers(&tokens) {
            let before = number.checked_sub(1).map(|before| summary.extent(before).end());
            let page = summary.extent(number);
            self.copy(before.unwrap_or(HEADER_BYTES).min(page.offset)..page.offset);
            let extent = self.copy_page(page);
            self.summary.push(summary.fence(number), extent);
            self.last_token = *tokens.end();
            return Ok(());
        }
        let section = self.source.section(summary, number, Access::Sampled)?;
        let mut kept = Index::default();
        for block in 0..section.blocks.len() {
            let tokens = section.blocks.tokens_in(block, *tokens.end());
            self.take_block(&section.blocks, block, tokens, &mut kept)?;
        }
        if kept.len() > 0 {
            // The old filter only lets a few more tokens through than a new one would.
            let contents = Section::encode(&section.filter, &kept);
            let extent = self.add_page(&contents, Seed::of_section(kept.fence(0)));
            self.summary.push(kept.fence(0), extent);
        }
        Ok(())
    }

    fn take_block(
        &mut self,
        blocks: &Index,
        number: usize,
        tokens: RangeInclusive<Token>,
        kept: &mut Index,
    ) -> Result<()> {
        let mut last_token = *tokens.end();
        if !self.ranges.meets(&tokens) {
            self.is_whole = false;
            return Ok(());
        }
        if !self.ranges.covers(&tokens) {
            let block = self.source.read_block(blocks, number)?;
            if !block.entries().all(|entry| self.ranges.contains(token_of(entry.key))) {
                self.is_whole = false;
                return self.take_entries(&block, blocks, number, kept);
            }
            last_token = block.entries().next_back().map_or(*tokens.start(), |it| token_of(it.key));
        }
        kept.push(blocks.fence(number), self.copy_page(blocks.extent(number)));
        self.last_token = last_token;
        Ok(())
    }

    fn take_entries(
        &mut self,
        block: &Block,
        blocks: &Index,
        number: usize,
        kept: &mut Index,
    ) -> Result<()> {
        let run = filter_tokens(block, |token| self.ranges.contains(token));
        let run = run.ok_or_else(|| self.source.damage(blocks.extent(number).offset, SPANNING))?;
        let Some((first, last)) = run.entries().next().zip(run.entries().last()) else {
            return Ok(());
        };
        let fence = Key::token(token_of(first.key)).max(blocks.fence(number).into());
        kept.push(&fence, self.add_page(run.bytes(), Seed::of_block(&fence)));
        self.last_token = token_of(last.key);
        Ok(())
    }

    fn finish(mut self, id: FileId) -> Option<Cutting> {
        if self.is_whole || self.summary.len() == 0 {
            return self.is_whole.then(|| Cutting::whole(self.source.clone()));
        }
        let mut contents = Vec::new();
        self.summary.encode(0, &mut contents);
        let summary = self.add_page(&contents, Seed::of_summary(self.size));
        self.add(summary.offset.to_le_bytes().into());
        let (first_token, last_token) = (token_of(self.summary.fence(0)), self.last_token);
        let info = FileInfo { id, size: self.size, first_token, last_token, ..self.source.info };
        Some(Cutting { source: self.source.clone(), info, parts: self.parts })
    }

    fn copy(&mut self, range: Range<u64>) {
        let offset = self.size;
        self.size += range.end - range.start;
        match self.parts.last_mut() {
            Some((_, Part::Copied(last))) if last.end == range.start => last.end = range.end,
            _ => self.parts.push((offset, Part::Copied(range))),
        }
    }

    fn copy_page(&mut self, page: Extent) -> Extent {
        let offset = self.size;
        self.copy(page.offset..page.end());
        Extent { offset, ..page }
    }

    fn add(&mut self, bytes: Vec<u8>) {
        let offset = self.size;
        self.size += bytes.len() as u64;
        self.parts.push((offset, Part::New(bytes.into())));
    }

    fn add_page(&mut self, contents: &[u8], seed: Seed) -> Extent {
        let mut page = Vec::new();
        self.encoder.encode(contents, seed, &mut page);
        let extent = Extent { offset: self.size, length: page.len() as u32 };
        self.add(page);
        extent
    }
}

pub const SPANNING: &str = "a deletion spans two tokens";

/// The entries of some tokens. Each deletion lies within one token, or else there is no such run.
pub fn filter_tokens(block: &Block, is_kept: impl Fn(Token) -> bool) -> Option<Run> {
    let mut run = RunBuilder::default();
    block.entries().filter(|entry| is_kept(token_of(entry.key))).for_each(|entry| run.push(entry));
    (!run.is_covered()).then(|| run.finish())
}
