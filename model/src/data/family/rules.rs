//! What trimming needs to know of a table.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub(super) use crate::schema::Rule;
use crate::schema::{ColumnId, Table};

pub(super) const MICROS_PER_SECOND: i64 = 1_000_000;

type Rules = SmallVec<[Rule; 1]>;

/// The rules of each of a table's families.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Families {
    /// Ascending.
    rules: SmallVec<[(ColumnId, Rules); 2]>,
    /// A family with this id or a higher one was added since.
    next_column: u32,
}

impl Families {
    pub fn of(table: &Table) -> Self {
        Self {
            rules: table
                .families
                .iter()
                .map(|(&id, family)| (id, Rules::from_slice(&family.rules)))
                .collect(),
            next_column: table.next_column_id().0,
        }
    }

    /// Whether a family had this id, and has been dropped.
    pub fn has_dropped(&self, family: ColumnId) -> bool {
        family.0 < self.next_column && self.rules(family).is_none()
    }

    /// Whether newer versions can trim older ones.
    pub fn counts_versions(&self, family: ColumnId) -> bool {
        self.rules(family).is_some_and(|rules| rules.iter().any(Rule::counts))
    }

    /// Whether time alone can trim versions.
    pub fn ages(&self) -> bool {
        self.rules.iter().filter_map(|it| it.1.last()).any(|rule| rule.max_age_seconds.is_some())
    }

    #[inline]
    pub(super) fn rules(&self, family: ColumnId) -> Option<&[Rule]> {
        let index = self.rules.binary_search_by_key(&family, |(id, _)| *id).ok()?;
        Some(&self.rules[index].1)
    }
}

/// The number that a version written now carries.
pub(super) fn current_rule(table: &Table, family: ColumnId) -> u16 {
    table.families.get(&family).map_or(0, |it| it.rules.len().saturating_sub(1) as u16)
}

impl Rule {
    pub(super) fn counts(&self) -> bool {
        self.max_versions.is_some()
    }

    pub(super) fn has_room(&self, kept: u32) -> bool {
        self.max_versions.is_none_or(|most| kept < most)
    }

    pub(super) fn is_young(&self, timestamp: i64, now: u32) -> bool {
        let until = i64::from(self.ended_at.unwrap_or(now));
        let oldest = |age| (until - i64::from(age)) * MICROS_PER_SECOND;
        self.max_age_seconds.is_none_or(|age| timestamp >= oldest(age))
    }
}
