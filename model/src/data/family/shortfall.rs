//! Finds where focused answers that differ are too short to be merged.
//!
//! A replica stops at the last qualifier of a page, and at a version that has expired. Another may
//! have deleted some of those qualifiers, or have given that version a longer life.

use super::place::family_of;
use super::trim::is_live;
use super::{Focus, Want};
use crate::data::{Direction, Run, WholeRow};
use crate::key::{Key, KeyRange};

impl Focus {
    /// The first row of `range`, going in `direction`, of which the `merged` `copies` may lack a
    /// version that is wanted.
    pub(in crate::data) fn first_short_row(
        &self,
        (merged, copies): (&Run, &[&Run]),
        (range, direction): (&KeyRange, Direction),
        now: u32,
    ) -> Option<Key> {
        let merged = Vec::from_iter(merged.whole_rows());
        let copies = Vec::from_iter(copies.iter().map(|run| Vec::from_iter(run.whole_rows())));
        let is_short = |row: &&WholeRow| {
            let merged = find(&merged, row.key);
            let is_agreed = copies.iter().all(|rows| find(rows, row.key) == Some(row));
            (!is_agreed && !self.is_widened() && has_expired_version(row, now))
                || self.wants.iter().any(|want| self.ends_page_early(want, row, merged, now))
        };
        let is_in_range = |row: &&WholeRow| *range.start <= *row.key && *row.key < *range.end;
        let short = copies.iter().flatten().filter(is_in_range).filter(is_short).map(|it| it.key);
        match direction {
            Direction::Forward => short.min(),
            Direction::Backward => short.max(),
        }
        .map(Key::from)
    }

    /// Whether a replica filled its page before the merged one was full.
    fn ends_page_early(
        &self,
        want: &Want,
        copy: &WholeRow,
        merged: Option<&WholeRow>,
        now: u32,
    ) -> bool {
        let last_of_page = |row: &WholeRow, qualifiers: u32| {
            let page = Want { qualifiers, versions: 1, ..want.clone() };
            let last = row.versions(self, &page, now).nth(qualifiers.checked_sub(1)? as usize);
            last.map(|version| version.qualifier.into_owned())
        };
        let sent = Some(self.qualifiers_sent(want)).filter(|&count| count < u32::MAX);
        sent.and_then(|count| last_of_page(copy, count)).is_some_and(|reached| {
            merged.and_then(|row| last_of_page(row, want.qualifiers)).is_none_or(|it| it > reached)
        })
    }
}

fn find<'r, 'a>(rows: &'r [WholeRow<'a>], key: &[u8]) -> Option<&'r WholeRow<'a>> {
    rows.binary_search_by_key(&key, |row| row.key).ok().map(|index| &rows[index])
}

fn has_expired_version(row: &WholeRow, now: u32) -> bool {
    row.element_entries().any(|entry| family_of(&entry).is_some() && !is_live(&entry, now))
}
