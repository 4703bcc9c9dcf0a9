//! Which of a qualifier's versions a replica must send for one want, so that the merge of any
//! replicas' answers holds all that it shows.

use super::place::VersionPlace;
use super::rules::Rule;
use super::{Focus, Want};
use crate::key::Key;

/// What matters about a kept version, whichever want it is for.
#[derive(Clone, Copy)]
pub(super) struct Sight {
    pub is_live: bool,
    /// Whether it may hide or trim older versions, which may be on another replica.
    pub affects_older: bool,
    /// Whether newer versions on another replica may trim it and yet leave older ones.
    pub is_counted_by_ended_rule: bool,
}

/// How far one want has got in one row.
pub(super) struct Progress<'a> {
    pub want: &'a Want,
    pub end: Key,
    pub qualifiers_left: u32,
    /// How many versions of a qualifier hold all that are wanted, though a timestamp may come once
    /// under each rule.
    slots: u32,
    pub slots_left: u32,
    /// Whether it is yet to be seen if the qualifier shows anything.
    is_undecided: bool,
}

impl<'a> Progress<'a> {
    pub fn new(focus: &Focus, want: &'a Want, row: &[u8]) -> Self {
        let rules = focus.families.rules(want.column).map_or(1, <[Rule]>::len) as u32;
        Self {
            want,
            end: Key::element(row, want.column, &want.end),
            qualifiers_left: focus.qualifiers_sent(want),
            slots: want.versions.saturating_sub(1).saturating_mul(rules).saturating_add(1),
            slots_left: 0,
            is_undecided: false,
        }
    }

    pub fn start_qualifier(&mut self) {
        (self.slots_left, self.is_undecided) = (self.slots, true);
    }

    /// Whether it needs this version.
    pub fn take(&mut self, version: VersionPlace, sight: Sight) -> bool {
        if version.timestamp < self.want.from {
            self.slots_left = 0;
        }
        self.is_undecided &= sight.is_live;
        if self.slots_left == 0 || self.want.is_too_new(version.timestamp) {
            return self.slots_left > 0 && sight.affects_older;
        }
        let is_first = std::mem::take(&mut self.is_undecided);
        self.qualifiers_left = self.qualifiers_left.saturating_sub(is_first.into());
        self.slots_left -= u32::from(self.want.to.is_none() || !sight.is_counted_by_ended_rule);
        true
    }
}
