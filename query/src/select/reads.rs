//! Decides which ranges of keys a page reads.

use std::ops::RangeInclusive;
use std::sync::Arc;

use quoit_cql_lite::plan::{Bound, Bounds, Select};
use quoit_model::Token;
use quoit_model::data::{Direction, Focus, ReadRequest};
use quoit_model::key::{Key, KeyRange, token_of};
use smallvec::SmallVec;

use super::page::Page;
use super::paging::{self, Bookmark};
use crate::Error;
use crate::binding::Bindings;
use crate::keys::{Keys, Slice};

pub(super) enum Reads {
    /// Of one partition, or a scan.
    One(ReadRequest),
    /// From the bookmark's partition on.
    Several(Box<Keys>),
}

impl Reads {
    #[inline]
    pub fn new(
        page: &Page,
        page_size: Option<u32>,
        bookmark: Option<&Bookmark>,
    ) -> Result<Self, Error> {
        let Page { plan, bindings, .. } = page;
        if plan.partitions.is_empty() {
            return scan(page, bookmark).map(Self::One);
        }
        let mut keys = Keys::to_read(plan, bindings)?;
        if !plan.tokens.is_open() {
            keep_within(&plan.tokens, &mut keys, bindings)?;
        }
        // Each page of sorted rows would have to read them all again.
        let is_paged = page_size.is_some_and(|size| size > 0);
        let has_results =
            plan.grouping.is_some() || !(keys.partitions.is_empty() || keys.slices.is_empty());
        if plan.sort_columns.is_some() && is_paged && has_results {
            return Err(Error::invalid(
                "ORDER BY over several partitions cannot be paged: turn paging off",
            ));
        }
        if let Some(resumed) = bookmark.map(Bookmark::partition) {
            let done = keys.partitions.iter().position(|partition| *partition == resumed);
            keys.partitions.drain(..done.ok_or_else(paging::foreign)?);
        }
        Ok(match &keys.partitions[..] {
            [only] => Self::One(page.requester().partition(only, &keys.slices, bookmark)),
            _ => Self::Several(keys.into()),
        })
    }
}

fn scan(page: &Page, bookmark: Option<&Bookmark>) -> Result<ReadRequest, Error> {
    let tokens = tokens(&page.plan.tokens, page.bindings)?;
    if bookmark.is_some_and(|bookmark| !tokens.contains(&token_of(bookmark.key))) {
        return Err(paging::foreign());
    }
    let range = (!tokens.is_empty()).then(|| KeyRange::tokens(*tokens.start(), *tokens.end()));
    let resumed = bookmark.map(Bookmark::partition);
    Ok(page.requester().request(resumed.as_ref(), range.into_iter(), bookmark))
}

/// What all the requests of a page have in common. Their row limit is set as they are sent.
pub(super) struct Requester<'a> {
    pub plan: &'a Select,
    pub focus: Option<&'a Arc<Focus>>,
    pub now: u32,
}

impl Requester<'_> {
    #[inline]
    pub fn partition(
        &self,
        partition: &Key,
        slices: &[Slice],
        bookmark: Option<&Bookmark>,
    ) -> ReadRequest {
        self.request(Some(partition), slices.iter().map(|slice| slice.range(partition)), bookmark)
    }

    /// Asks for what the bookmark leaves of ascending `ranges`, after the static row of `partition`.
    #[inline]
    pub fn request(
        &self,
        partition: Option<&Key>,
        ranges: impl Iterator<Item = KeyRange>,
        bookmark: Option<&Bookmark>,
    ) -> ReadRequest {
        let Self { plan, focus, now } = *self;
        let direction = if plan.is_reversed { Direction::Backward } else { Direction::Forward };
        let mut ranges: SmallVec<[KeyRange; 1]> = ranges.collect();
        if let Some(bookmark) = bookmark {
            ranges.retain(|range| bookmark.clip(range, direction));
        }
        if direction == Direction::Backward {
            ranges.reverse();
        }
        if let Some(partition) = partition
            && plan.reads_static_row
            && !ranges.is_empty()
            && bookmark.is_none_or(|bookmark| !bookmark.ends_partition())
        {
            ranges.insert(0, KeyRange::under(partition.static_row()));
        }
        let (generation, focus) = (plan.table.generation, focus.cloned());
        ReadRequest { generation, ranges, direction, row_limit: 1, now, focus }
    }
}

/// The tokens that a scan reads. There may be none.
pub(super) fn tokens(bounds: &Bounds, bindings: &Bindings) -> Result<RangeInclusive<Token>, Error> {
    let first = match token_bound(&bounds.lower, bindings)? {
        Some((token, inclusive)) => token.checked_add((!inclusive).into()),
        None => Some(i64::MIN),
    };
    let last = match token_bound(&bounds.upper, bindings)? {
        // The ring ends where it starts.
        Some((i64::MIN, _)) | None => i64::MAX,
        Some((token, inclusive)) => token - i64::from(!inclusive),
    };
    Ok(first.map_or(Token::MAX..=Token::MIN, |first| Token(first)..=Token(last)))
}

/// On partitions that are named, unlike in a scan, a range that ends before it starts wraps
/// around the ring.
fn keep_within(bounds: &Bounds, keys: &mut Keys, bindings: &Bindings) -> Result<(), Error> {
    let (first, takes_first) = token_bound(&bounds.lower, bindings)?.unwrap_or((i64::MIN, true));
    let (last, takes_last) = token_bound(&bounds.upper, bindings)?.unwrap_or((i64::MAX, true));
    keys.partitions.retain(|partition| {
        let Token(token) = token_of(partition);
        let is_above = token > first || takes_first && token == first;
        let is_below = token < last || takes_last && token == last;
        if first > last { is_above || is_below } else { is_above && is_below }
    });
    Ok(())
}

/// The token, and whether it is included.
fn token_bound(bound: &Option<Bound>, bindings: &Bindings) -> Result<Option<(i64, bool)>, Error> {
    let Some(Bound { values, inclusive, .. }) = bound else { return Ok(None) };
    Ok(Some((i64::from_be_bytes(bindings.number(&values[0], "token()")?), *inclusive)))
}
