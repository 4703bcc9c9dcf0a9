//! Which parts of a table's families a read needs. Nothing else of them is read or sent.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Families;
use super::place::{Side, qualifier_path};
use crate::data::element::{AFTER_PATHS, BEFORE_PATHS};
use crate::key::Key;
use crate::schema::{ColumnId, Table};

/// Some versions of some of a family's qualifiers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Want {
    pub(super) column: ColumnId,
    /// The paths from `start` up to `end`.
    pub(super) start: Key,
    pub(super) end: Key,
    /// Only so many of the qualifiers that have a version to show.
    pub(super) qualifiers: u32,
    /// The timestamps from `from` up to `to`.
    pub(super) from: i64,
    pub(super) to: Option<i64>,
    /// Only so many of each qualifier's versions in that time.
    pub(super) versions: u32,
}

impl Want {
    /// The newest version of every qualifier.
    pub fn family(column: ColumnId) -> Self {
        let [start, end] = [BEFORE_PATHS, AFTER_PATHS].map(|path| Key::from(&[path][..]));
        Self { column, start, end, qualifiers: u32::MAX, from: i64::MIN, to: None, versions: 1 }
    }

    pub fn first_of_each(table: &Table) -> impl Iterator<Item = Self> {
        table.families.keys().map(|&id| Self::family(id).page(None, 1))
    }

    pub fn only(self, qualifier: &[u8]) -> Self {
        self.between(Some(qualifier), Some(qualifier))
    }

    /// Both ends are included.
    pub fn between(self, first: Option<&[u8]>, last: Option<&[u8]>) -> Self {
        Self {
            start: first.map_or(self.start, |it| qualifier_path(it, Side::Before)),
            end: last.map_or(self.end, |it| qualifier_path(it, Side::Past)),
            ..self
        }
    }

    /// The first `count` qualifiers past `after` that have a version to show.
    pub fn page(self, after: Option<&[u8]>, count: u32) -> Self {
        let start = after.map_or(self.start, |it| qualifier_path(it, Side::Past));
        Self { start, qualifiers: count, ..self }
    }

    /// The newest `count` versions whose timestamps are from `from` up to, but not including, `to`.
    pub fn versions(self, from: Option<i64>, to: Option<i64>, count: Option<u32>) -> Self {
        Self { from: from.unwrap_or(i64::MIN), to, versions: count.unwrap_or(u32::MAX), ..self }
    }

    pub(super) fn is_too_new(&self, timestamp: i64) -> bool {
        self.to.is_some_and(|to| timestamp >= to)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.start >= self.end
            || self.qualifiers == 0
            || self.versions == 0
            || self.is_too_new(self.from)
    }

    /// Whether it shows some version, if the family has any.
    pub(super) fn is_whole(&self) -> bool {
        (&*self.start, &*self.end, self.from, self.to)
            == (&[BEFORE_PATHS], &[AFTER_PATHS], i64::MIN, None)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Focus {
    /// The asker's rules decide what is trimmed, so that replicas agree.
    pub(super) families: Families,
    /// Ascending. Each collection that is no family is wanted whole.
    pub(super) wants: SmallVec<[Want; 1]>,
    /// How many times the replicas' answers have proved too short to be merged.
    pub(super) widenings: u8,
}

impl Focus {
    /// A table with no family needs none.
    #[inline]
    pub fn new(table: &Table, wants: impl IntoIterator<Item = Want>) -> Option<Arc<Self>> {
        if table.families.is_empty() {
            return None;
        }
        let families = Families::of(table);
        let collections = table
            .columns
            .iter()
            .filter(|column| column.kind.has_elements() && families.rules(column.id).is_none());
        let mut wants: SmallVec<[Want; 1]> =
            wants.into_iter().filter(|want| !want.is_empty()).collect();
        wants.extend(collections.map(|column| Want::family(column.id)));
        wants.sort_by(|a, b| (a.column, &a.start).cmp(&(b.column, &b.start)));
        Some(Arc::new(Self { families, wants, widenings: 0 }))
    }

    /// Takes the first version of each family, which tells for certain whether a row exists.
    pub fn on_existence(table: &Table) -> Option<Arc<Self>> {
        Self::new(table, Want::first_of_each(table))
    }

    /// Whether any version of a family is wanted.
    pub fn reads(&self, family: ColumnId) -> bool {
        self.wants.iter().any(|want| want.column == family)
    }

    /// Has replicas send twice as many qualifiers, and the versions that expired ones hide.
    pub(in crate::data) fn widen(&mut self) {
        self.widenings = self.widenings.saturating_add(1);
    }

    pub(super) fn is_widened(&self) -> bool {
        self.widenings > 0
    }

    /// How many qualifiers each replica sends.
    pub(super) fn qualifiers_sent(&self, want: &Want) -> u32 {
        want.qualifiers.saturating_mul(2u32.saturating_pow(self.widenings.into()))
    }
}
