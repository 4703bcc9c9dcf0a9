//! Checks of a file that is to leave this node, or has come from elsewhere.

use std::collections::BTreeSet;

use bytes::Bytes;
use quoit_model::data::{Block, Item, family_of};
use quoit_model::key::{Key, KeyRange, token_of};
use quoit_model::schema::ColumnId;

use super::blocks::ReadAhead;
use super::cut::SPANNING;
use super::page::{self, Seed};
use super::{Access, Contents, Section, SsTable, filter};
use crate::TokenRanges;
use crate::error::Result;

/// A block as it is stored.
struct Stored<'a> {
    section: &'a Section,
    fence: &'a [u8],
    offset: u64,
    page: Bytes,
}

impl SsTable {
    /// Checks the indexes and the checksums of all that `ranges` need. It decompresses no block.
    pub fn check_pages(&self, ranges: &TokenRanges) -> Result<()> {
        self.walk(ranges, |Stored { fence, offset, page, .. }| {
            let checked = page::check(&page, Seed::of_block(fence));
            checked.map(drop).map_err(|cause| self.damage(offset, cause.0))
        })
    }

    /// Checks that every entry is sound, and is where a read would look for it. Returns what the
    /// file truly holds, and the families that it has versions of.
    pub fn check_entries(&self) -> Result<(Contents, BTreeSet<ColumnId>)> {
        let (mut contents, mut families) = (Contents::NONE, BTreeSet::new());
        // The least fence that the next block may have.
        let mut reached = Key::from(&[][..]);
        self.walk(&TokenRanges::all(), |Stored { section, fence, offset, page }| {
            let block = self.decode(page, offset, Seed::of_block(fence), Block::parse)?;
            let require =
                |holds, cause| if holds { Ok(()) } else { Err(self.damage(offset, cause)) };
            let is_in_filter = |token| filter::may_contain(&section.filter, token);
            require(*reached <= *fence, "its blocks overlap")?;
            let mut deleting = None;
            for entry in block.entries() {
                let token = token_of(entry.key);
                let is_in_bounds = fence <= entry.key && token <= self.info.last_token;
                require(is_in_bounds, "an entry is outside its bounds")?;
                require(deleting.is_none_or(|it| it == token), SPANNING)?;
                require(is_in_filter(token), "a filter lacks a token")?;
                if let Item::Boundary { above, .. } = entry.item {
                    require(is_in_filter(filter::deletion_in(token)), "a filter lacks a deletion")?;
                    deleting = above.map(|_| token);
                }
                contents.note(&entry);
                families.extend(family_of(&entry));
            }
            if let Some(last) = block.entries().next_back() {
                // A deletion may end at the next fence, but no row may lie there.
                reached =
                    last.row().map_or(last.key.into(), |_| KeyRange::only(last.key.into()).end);
            }
            Ok(())
        })?;
        Ok((contents, families))
    }

    /// Shows `visit` each block that may have entries in `ranges`.
    fn walk(
        &self,
        ranges: &TokenRanges,
        mut visit: impl FnMut(Stored) -> Result<()>,
    ) -> Result<()> {
        let (summary, mut read_ahead) = (self.read_summary()?, ReadAhead::default());
        let mut last_fence = Vec::new();
        for number in 0..summary.len() {
            let tokens = summary.tokens_in(number, self.info.last_token);
            if !ranges.meets(&tokens) {
                continue;
            }
            let section = &*self.section(&summary, number, Access::Sampled)?;
            for block in 0..section.blocks.len() {
                let (fence, extent) = (section.blocks.fence(block), section.blocks.extent(block));
                if *last_fence >= *fence
                    || !self.info.tokens().contains(&token_of(fence))
                    || (block == 0 && fence != summary.fence(number))
                {
                    return Err(self.damage(extent.offset, "an index is outside its bounds"));
                }
                fence.clone_into(&mut last_fence);
                if ranges.meets(&section.blocks.tokens_in(block, *tokens.end())) {
                    let page = read_ahead.page(self, extent)?;
                    visit(Stored { section, fence, offset: extent.offset, page })?;
                }
            }
        }
        Ok(())
    }
}
