//! Which page holds which keys: the same for a section's blocks and for a file's sections.

use std::ops::{Range, RangeInclusive};

use quoit_model::Token;
use quoit_model::encoding::{Malformed, Reader, put_bytes, put_varint};
use quoit_model::key::{KeyRange, token_of};

const SCANNED_TOKENS: usize = 256;
const TOKENS_IN_A_LINE: usize = 8;

/// Where a page is in its file.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub offset: u64,
    pub length: u32,
}

impl Extent {
    pub fn end(self) -> u64 {
        self.offset + u64::from(self.length)
    }
}

/// Each page holds the keys from its fence up to the next page's.
#[derive(Clone, Default)]
pub struct Index {
    /// The fences' tokens, which settle most comparisons, kept apart to be searched quickly.
    tokens: Vec<Token>,
    pages: Vec<IndexedPage>,
    fences: Vec<u8>,
}

#[derive(Clone)]
struct IndexedPage {
    extent: Extent,
    fence: Range<u32>,
}

impl Index {
    pub fn push(&mut self, fence: &[u8], extent: Extent) {
        let start = self.fences.len() as u32;
        self.fences.extend_from_slice(fence);
        self.tokens.push(token_of(fence));
        self.pages.push(IndexedPage { extent, fence: start..self.fences.len() as u32 });
    }

    pub fn len(&self) -> usize {
        self.pages.len()
    }

    pub fn extent(&self, page: usize) -> Extent {
        self.pages[page].extent
    }

    /// The page that `offset` lies in or before, or else the last.
    pub fn page_at(&self, offset: u64) -> usize {
        self.pages.partition_point(|page| page.extent.end() <= offset).min(self.len() - 1)
    }

    /// The tokens that a page may have, if no page has any past `last`.
    pub fn tokens_in(&self, page: usize, last: Token) -> RangeInclusive<Token> {
        self.tokens[page]..=self.tokens.get(page + 1).copied().unwrap_or(last)
    }

    pub fn fence(&self, page: usize) -> &[u8] {
        self.fence_of(&self.pages[page])
    }

    fn fence_of(&self, page: &IndexedPage) -> &[u8] {
        &self.fences[page.fence.start as usize..page.fence.end as usize]
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&self.tokens[..]) + size_of_val(&self.pages[..]) + self.fences.len()
    }

    /// The pages that may have keys in `range`.
    #[inline]
    pub fn find(&self, range: &KeyRange) -> Range<usize> {
        let (first, last) = (token_of(&range.start), token_of(&range.end));
        let below = self.count_tokens_below(first);
        let start = self.count_fences(below, first, |fence| *fence <= *range.start);
        let below = if last == first { below } else { self.count_tokens_below(last) };
        start.saturating_sub(1)..self.count_fences(below, last, |fence| *fence < *range.end)
    }

    /// The page that would hold `key`, or else the first.
    pub fn page_of(&self, key: &[u8]) -> usize {
        self.pages.partition_point(|page| self.fence_of(page) <= key).saturating_sub(1)
    }

    /// A section's index is seldom in the processor's cache. A binary search would wait for one
    /// line after another, whereas these loads all overlap.
    #[inline]
    fn count_tokens_below(&self, token: Token) -> usize {
        if self.tokens.len() > SCANNED_TOKENS {
            return self.tokens.partition_point(|&other| other < token);
        }
        let lines = self.tokens.chunks_exact(TOKENS_IN_A_LINE);
        let passed =
            lines.filter(|line| line[TOKENS_IN_A_LINE - 1] < token).count() * TOKENS_IN_A_LINE;
        passed
            + self.tokens[passed..]
                .iter()
                .take(TOKENS_IN_A_LINE)
                .filter(|&&other| other < token)
                .count()
    }

    /// The fences that count: all `below` the token, and some of those that have it.
    #[inline]
    fn count_fences(&self, below: usize, token: Token, counts: impl Fn(&[u8]) -> bool) -> usize {
        if self.tokens.get(below) != Some(&token) {
            return below;
        }
        let tied = self.tokens[below..].partition_point(|&other| other == token);
        below + self.pages[below..][..tied].partition_point(|page| counts(self.fence_of(page)))
    }

    /// Offsets count from `start`.
    pub fn encode(&self, start: u64, out: &mut Vec<u8>) {
        let mut previous_end = start;
        for page in &self.pages {
            put_bytes(out, self.fence_of(page));
            put_varint(out, page.extent.offset - previous_end);
            put_varint(out, page.extent.length.into());
            previous_end = page.extent.end();
        }
    }

    /// Reads an index of pages that all lie `within` some offsets.
    pub fn decode(mut reader: Reader<'_>, within: Range<u64>) -> Result<Self, Malformed> {
        let (mut index, mut previous_end) = (Self::default(), within.start);
        while !reader.is_empty() {
            let fence = reader.bytes()?;
            let offset = previous_end.saturating_add(reader.varint()?);
            let length = reader.varint32()?;
            previous_end = offset.saturating_add(length.into());
            if previous_end > within.end {
                return Err(Malformed("an index points past itself"));
            }
            index.push(fence, Extent { offset, length });
        }
        if index.pages.is_empty() {
            return Err(Malformed("an index is empty"));
        }
        index.tokens.shrink_to_fit();
        index.pages.shrink_to_fit();
        index.fences.shrink_to_fit();
        Ok(index)
    }
}
