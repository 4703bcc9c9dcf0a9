//! What storage knows of a table's definition: where its families go, and what it has dropped.

use std::collections::BTreeMap;

use quoit_model::data::{DroppedCells, Families};
use quoit_model::schema::{ColumnId, Compression, Table};
use serde::{Deserialize, Serialize};

use crate::tree::Layer;

/// Files that are kept apart from a table's others. They hold nothing but versions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    name: Option<String>,
    pub compression: Option<Compression>,
}

impl Group {
    /// The table's own files, which every read takes. All deletions of a span are there.
    pub const OWN: Self = Self { name: None, compression: None };
}

/// What storage needs to know of a table's columns.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub(crate) families: Families,
    /// Left out of all that is read, compared, flushed or compacted.
    pub(crate) dropped: DroppedCells,
    groups: BTreeMap<ColumnId, Group>,
}

impl Layout {
    pub fn of(table: &Table) -> Self {
        let groups = table.families.iter().map(|(&id, family)| {
            (id, Group { name: family.locality_group.clone(), compression: family.compression })
        });
        Self {
            families: Families::of(table),
            dropped: DroppedCells::of(table),
            groups: groups.collect(),
        }
    }

    /// It is `None` for a family that has been dropped, or is too new to be known.
    pub(crate) fn group_of(&self, family: ColumnId) -> Option<&Group> {
        self.groups.get(&family)
    }

    /// Whether a layer has versions that now belong in other files.
    pub(crate) fn has_moved_from(&self, layer: &Layer) -> bool {
        layer.families.iter().filter_map(|&it| self.group_of(it)).any(|it| *it != layer.group)
    }
}
