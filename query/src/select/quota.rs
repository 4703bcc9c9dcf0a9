//! Counts the rows of a result against LIMIT, PER PARTITION LIMIT and the page size.

use quoit_cql_lite::plan::{Grouping, Select, Term};
use quoit_model::key::{Key, split_partition};

use super::paging::{self, Bookmark};
use crate::Error;
use crate::binding::Bindings;

/// A page ends with the row that takes it past this.
const PAGE_BYTES: usize = 4 << 20;
const UNLIMITED: u32 = u32::MAX;

pub(super) struct Quota {
    /// What LIMIT still allows.
    in_result: u32,
    in_page: u32,
    in_partition: u32,
    /// What `in_partition` starts from.
    per_partition: u32,
    /// Set once the page is full, if LIMIT allows another.
    pub paging_state: Option<Vec<u8>>,
}

impl Quota {
    #[inline]
    pub fn new(
        plan: &Select,
        bindings: &Bindings,
        page_size: Option<u32>,
        bookmark: Option<&Bookmark>,
    ) -> Result<Self, Error> {
        let mut in_result = limit(&plan.limit, "LIMIT", bindings)?;
        let mut in_page = page_size.filter(|&size| size > 0).unwrap_or(UNLIMITED);
        let mut per_partition = match plan.is_distinct {
            true => 1,
            false => limit(&plan.partition_limit, "PER PARTITION LIMIT", bindings)?,
        };
        if plan.sort_columns.is_some() {
            // The first rows may all come from any one partition.
            per_partition = per_partition.min(in_result);
        }
        if plan.sort_columns.is_some() || matches!(plan.grouping, Some(Grouping::All)) {
            (in_result, in_page) = (UNLIMITED, UNLIMITED);
            if bookmark.is_some() {
                return Err(paging::foreign());
            }
        }
        let mut in_partition = per_partition;
        if let Some(bookmark) = bookmark {
            in_result = in_result.min(bookmark.limit);
            if per_partition != UNLIMITED && !bookmark.ends_partition() {
                in_partition = in_partition.min(bookmark.partition_limit);
            }
        }
        Ok(Self { in_result, in_page, in_partition, per_partition, paging_state: None })
    }

    #[inline]
    pub fn rows_left(&self) -> u32 {
        self.in_result.min(self.in_page)
    }

    #[inline]
    pub fn left_in_partition(&self) -> u32 {
        self.in_partition
    }

    /// The most rows that one partition gives, if there is such a limit.
    #[inline]
    pub fn per_partition(&self) -> Option<u32> {
        Some(self.per_partition).filter(|&limit| limit != UNLIMITED)
    }

    pub fn end_partition(&mut self) {
        self.in_partition = self.per_partition;
    }

    /// Counts a row that was made of the stored rows up to `key`, and that brings the page to `bytes`.
    #[inline]
    pub fn count(&mut self, plan: &Select, key: &[u8], bytes: usize) {
        let is_paged = self.in_page != UNLIMITED;
        for left in [&mut self.in_result, &mut self.in_page, &mut self.in_partition] {
            *left -= u32::from(*left != UNLIMITED);
        }
        if is_paged && self.in_result > 0 && (self.in_page == 0 || bytes >= PAGE_BYTES) {
            self.end_page(plan, key);
        }
    }

    fn end_page(&mut self, plan: &Select, key: &[u8]) {
        let place = match split_partition(key) {
            Some((partition, _)) if self.in_partition == 0 => Key::from(partition).static_row(),
            _ => key.into(),
        };
        self.paging_state = Some(paging::encode(plan, [self.in_result, self.in_partition], &place));
        self.in_page = 0;
    }
}

/// The value of a limit. An unset one is none.
#[inline]
pub(super) fn limit(term: &Option<Term>, name: &str, bindings: &Bindings) -> Result<u32, Error> {
    let Some(term) = bindings.given(term) else { return Ok(UNLIMITED) };
    positive(bindings.number(term, name)?, name)
}

/// The value of an `int` that counts something.
#[inline]
pub(super) fn positive(int: [u8; 4], name: &str) -> Result<u32, Error> {
    match i32::from_be_bytes(int) {
        limit @ 1.. => Ok(limit as u32),
        limit => Err(Error::Invalid(format!("{name} must be at least 1, not {limit}"))),
    }
}
