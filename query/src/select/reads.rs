//! Decides which ranges of keys a page reads.

use std::ops::RangeInclusive;

use quoit_cql_lite::plan::{Bound, Bounds};
use quoit_model::Token;
use quoit_model::data::{Direction, ReadRequest};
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
        bindings: &Bindings,
        bookmark: Option<&Bookmark>,
    ) -> Result<Self, Error> {
        let plan = page.plan;
        if plan.partitions.is_empty() {
            return scan(page, bindings, bookmark).map(Self::One);
        }
        let mut keys = Keys::to_read(plan, bindings)?;
        if !plan.tokens.is_open() {
            let tokens = tokens(&plan.tokens, bindings)?;
            keys.partitions.retain(|partition| tokens.contains(&token_of(partition)));
        }
        if let Some(resumed) = bookmark.map(Bookmark::partition) {
            let done = keys.partitions.iter().position(|partition| *partition == resumed);
            keys.partitions.drain(..done.ok_or_else(paging::foreign)?);
        }
        Ok(match &keys.partitions[..] {
            [only] => Self::One(partition_request(page, only, &keys.slices, bookmark)),
            _ => Self::Several(keys.into()),
        })
    }
}

fn scan(
    page: &Page,
    bindings: &Bindings,
    bookmark: Option<&Bookmark>,
) -> Result<ReadRequest, Error> {
    let tokens = tokens(&page.plan.tokens, bindings)?;
    if bookmark.is_some_and(|bookmark| !tokens.contains(&token_of(bookmark.key))) {
        return Err(paging::foreign());
    }
    let range = (!tokens.is_empty()).then(|| KeyRange::tokens(*tokens.start(), *tokens.end()));
    Ok(request(page, bookmark.map(Bookmark::partition).as_ref(), range.into_iter(), bookmark))
}

#[inline]
pub(super) fn partition_request(
    page: &Page,
    partition: &Key,
    slices: &[Slice],
    bookmark: Option<&Bookmark>,
) -> ReadRequest {
    request(page, Some(partition), slices.iter().map(|slice| slice.range(partition)), bookmark)
}

/// Asks for what the bookmark leaves of ascending `ranges`, after the static row of `partition`.
#[inline]
fn request(
    page: &Page,
    partition: Option<&Key>,
    ranges: impl Iterator<Item = KeyRange>,
    bookmark: Option<&Bookmark>,
) -> ReadRequest {
    let direction = if page.plan.is_reversed { Direction::Backward } else { Direction::Forward };
    let mut ranges: SmallVec<[KeyRange; 1]> = ranges.collect();
    if let Some(bookmark) = bookmark {
        ranges.retain(|range| bookmark.clip(range, direction));
    }
    if direction == Direction::Backward {
        ranges.reverse();
    }
    if let Some(partition) = partition
        && page.plan.reads_static_row
        && !ranges.is_empty()
        && bookmark.is_none_or(|bookmark| !bookmark.ends_partition())
    {
        ranges.insert(0, KeyRange::under(partition.static_row()));
    }
    let generation = page.plan.table.generation;
    ReadRequest { generation, ranges, direction, row_limit: page.rows_wanted(), now: page.now }
}

/// The tokens that the statement allows. There may be none.
fn tokens(bounds: &Bounds, bindings: &Bindings) -> Result<RangeInclusive<Token>, Error> {
    let token =
        |bound: &Bound| bindings.number(&bound.values[0], "token()").map(i64::from_be_bytes);
    let first = match &bounds.lower {
        Some(bound) => token(bound)?.checked_add((!bound.inclusive).into()),
        None => Some(i64::MIN),
    };
    let last = match &bounds.upper {
        Some(bound) => match token(bound)? {
            // The ring ends where it starts.
            i64::MIN => i64::MAX,
            token => token - i64::from(!bound.inclusive),
        },
        None => i64::MAX,
    };
    Ok(first.map_or(Token::MAX..=Token::MIN, |first| Token(first)..=Token(last)))
}
