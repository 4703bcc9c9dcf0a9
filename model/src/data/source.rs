//! Where a merge gets its entries, and its position in each such place.

use std::convert::Infallible;
use std::iter::Once;
use std::ops::Range;
use std::sync::Arc;

use super::{Block, Deletion, Direction, Entry, Merge, Run};
use crate::key::KeyRange;

/// Blocks that do not overlap, in the direction of travel.
pub trait Seek: Iterator<Item = Result<Arc<Block>, Self::Error>> {
    type Error;

    /// The next block going forward, for a reader that wants nothing below `key`. That lies in the
    /// row that the last block ended in, or just past it.
    fn next_from(&mut self, _key: &[u8]) -> Option<Self::Item> {
        self.next()
    }

    /// Whether the rest of the last block's partition is known to have no tombstone and no TTL.
    fn is_immortal(&self) -> bool {
        false
    }
}

impl<E> Seek for Once<Result<Arc<Block>, E>> {
    type Error = E;
}

/// All the copies of a table that a read merges.
pub trait Sources {
    type Error;

    fn merge<'a>(
        &'a self,
        range: &'a KeyRange,
        direction: Direction,
    ) -> Result<Merge<'a, impl Seek<Error = Self::Error>>, Self::Error>;
}

impl Sources for &[Run] {
    type Error = Infallible;

    fn merge<'a>(
        &'a self,
        range: &'a KeyRange,
        direction: Direction,
    ) -> Result<Merge<'a, impl Seek<Error = Infallible>>, Infallible> {
        Ok(Merge::new(self.iter().map(source_of), range, direction))
    }
}

/// A run in memory, as a source for a merge.
pub(super) fn source_of(run: &Run) -> Once<Result<Arc<Block>, Infallible>> {
    std::iter::once(Ok(Arc::new(Block::new(run.clone()))))
}

/// A position in one source.
pub(super) struct Cursor<S> {
    pub blocks: S,
    pub block: Option<Arc<Block>>,
    /// The entries of `block` that are in range and not yet passed.
    pub ahead: Range<usize>,
    /// The range ends inside `block`.
    is_last: bool,
    pub cover: Option<Deletion>,
}

impl<S, E> Cursor<S>
where
    S: Iterator<Item = Result<Arc<Block>, E>>,
{
    #[inline]
    pub fn new(blocks: S) -> Self {
        Self { blocks, block: None, ahead: 0..0, is_last: false, cover: None }
    }

    #[inline(always)]
    pub fn entry(&self, direction: Direction) -> Option<Entry<'_>> {
        let index = direction.take(&mut self.ahead.clone())?;
        Some(self.block.as_ref()?.entry(index))
    }

    pub fn start(&mut self, range: &KeyRange, direction: Direction) -> Result<(), E> {
        self.load(range, direction, S::next)?;
        let (near_edge, _) = direction.orient(self.ahead.start, self.ahead.end);
        self.cover = self.block.as_ref().and_then(|block| block.cover_below(near_edge));
        Ok(())
    }

    #[inline]
    pub fn advance(&mut self, range: &KeyRange, direction: Direction) -> Result<(), E> {
        direction.take(&mut self.ahead);
        if self.ahead.is_empty() { self.load(range, direction, S::next) } else { Ok(()) }
    }

    /// Moves on to the next block that has entries in the range, or past it.
    fn load(
        &mut self,
        range: &KeyRange,
        direction: Direction,
        next: impl Fn(&mut S) -> Option<S::Item>,
    ) -> Result<(), E> {
        while self.ahead.is_empty() && !self.is_last {
            self.block = next(&mut self.blocks).transpose()?;
            let Some(block) = &self.block else { break };
            self.ahead = block.find(range);
            (_, self.is_last) =
                direction.orient(self.ahead.start > 0, self.ahead.end < block.len());
        }
        Ok(())
    }
}

impl<S: Seek> Cursor<S> {
    /// Passes, going forward, all that is below `key`, and a boundary at it.
    pub fn skip_to(&mut self, key: &[u8], range: &KeyRange) -> Result<(), S::Error> {
        while let Some(block) = self.block.as_ref().filter(|_| !self.ahead.is_empty()) {
            let passed = block.count_passed(self.ahead.clone(), key);
            self.ahead.start += passed;
            let is_there = !self.ahead.is_empty();
            self.load(range, Direction::Forward, |blocks| blocks.next_from(key))?;
            if passed > 0 {
                self.cover = self.block.as_ref().and_then(|it| it.cover_below(self.ahead.start));
            }
            if is_there {
                break;
            }
        }
        Ok(())
    }
}
