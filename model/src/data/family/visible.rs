//! What a query sees of a row's families, once the replicas' answers are merged.

use std::borrow::Cow;

use super::place::Place;
use super::{Focus, Trim, Want};
use crate::data::{Element, Stamp, WholeRow};
use crate::schema::Table;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version<'a> {
    pub qualifier: Cow<'a, [u8]>,
    pub stamp: Stamp,
    pub value: &'a [u8],
}

impl<'a> WholeRow<'a> {
    /// The versions that `want` shows at `now`, by qualifier and then newest first. They are right
    /// as far as `focus`, with which the row was read, asked for them.
    pub fn versions<'f>(
        &self,
        focus: &'f Focus,
        want: &'f Want,
        now: u32,
    ) -> impl Iterator<Item = Version<'a>> + use<'a, 'f> {
        let mut trim = Trim::new(&focus.families, now);
        let (mut qualifiers, mut versions, mut last_timestamp) = (0, 0, None);
        let mut entries = self.element_entries();
        std::iter::from_fn(move || {
            loop {
                let entry = entries.next()?;
                let Some(place) = Place::of(&entry).filter(|it| it.family == want.column) else {
                    continue;
                };
                let Some(version) = place.version.filter(|it| *it.path >= *want.start) else {
                    continue;
                };
                if trim.is_new(&version) {
                    if *version.path >= *want.end || qualifiers == want.qualifiers {
                        return None;
                    }
                    (versions, last_timestamp) = (0, None);
                }
                if !trim.admit(&entry, &place) {
                    continue;
                }
                let Element { stamp, value, .. } = Element::of(entry)?;
                let timestamp = version.timestamp;
                // One timestamp may have been written under two rules. The later comes first.
                let is_repeat = last_timestamp.replace(timestamp) == Some(timestamp);
                if !stamp.is_live(now) || timestamp < want.from || versions == want.versions {
                    trim.close();
                } else if !is_repeat && !want.is_too_new(timestamp) {
                    qualifiers += u32::from(versions == 0);
                    versions += 1;
                    return Some(Version { qualifier: version.qualifier(), stamp, value });
                }
            }
        })
    }

    /// Whether a query at `now` sees this row, which was read with `focus`. A family that was read
    /// whole counts by its versions. Any other counts by its presence too, which outlasts the
    /// versions that are deleted with their qualifier, or hidden by a newer one's expiry.
    #[inline]
    pub fn is_live_in(&self, focus: Option<&Focus>, now: u32, table: &Table) -> bool {
        let Some(focus) = focus else { return self.is_live(now, table) };
        let is_whole = |id| focus.wants.iter().any(|want| want.column == id && want.is_whole());
        self.is_live_with(now, table, |family| !is_whole(family)) || self.shows_version(focus, now)
    }

    /// As [`Self::is_live_in`], but no presence counts.
    pub fn is_surely_live_in(&self, focus: &Focus, now: u32, table: &Table) -> bool {
        self.shows_version(focus, now) || self.is_live_with(now, table, |_| false)
    }

    fn shows_version(&self, focus: &Focus, now: u32) -> bool {
        focus.wants.iter().any(|want| self.versions(focus, want, now).next().is_some())
    }
}
