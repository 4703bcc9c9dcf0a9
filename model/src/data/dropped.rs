//! The cells and elements that `ALTER TABLE ... DROP` has taken.
//!
//! No later change of the schema brings one back, and taking them out commutes with the merge. So a
//! replica may do it to any copy, as soon as it learns of the drop.

use std::collections::BTreeMap;

use super::{Cell, Element, Entry, Item, Row, Run, RunBuilder};
use crate::schema::{ColumnId, DroppedColumn, Table};
use crate::value::Type;

/// The default has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DroppedCells {
    /// A column with this id or a higher one was added since.
    next_column: u32,
    /// The columns below that which are there or may return, each with the time of any drop
    /// `USING TIMESTAMP`. The others have lost all their cells.
    kept: BTreeMap<ColumnId, Option<i64>>,
}

impl DroppedCells {
    pub fn of(table: &Table) -> Self {
        if table.dropped.is_empty() {
            return Self::default();
        }
        let mut kept = BTreeMap::from_iter(table.columns.iter().map(|it| (it.id, None)));
        let spared = table.dropped.values().filter(|it| spares_cells(it));
        kept.extend(spared.map(|it| (it.id, Some(it.when.timestamp))));
        Self { next_column: table.next_column_id().0, kept }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.next_column == 0
    }

    /// What is left of an entry, if anything. It uses `buffer` only if a row changes.
    #[inline]
    pub fn apply<'a>(&self, entry: Entry<'a>, buffer: &'a mut Vec<u8>) -> Option<Entry<'a>> {
        if self.is_empty() || !self.has_any_of(entry) {
            return Some(entry);
        }
        let cells = entry.row().filter(|row| !row.is_element())?.cells();
        let row = Row::encode(buffer, cells.filter(|cell| !self.has_cell(cell)));
        (!row.is_empty()).then_some(Entry { key: entry.key, item: Item::Row(row) })
    }

    #[inline]
    pub fn remove_from(&self, run: &mut Run) {
        if self.is_empty() || !run.entries().any(|entry| self.has_any_of(entry)) {
            return;
        }
        let (mut rest, mut buffer) = (RunBuilder::default(), Vec::new());
        for entry in run.entries() {
            if let Some(entry) = self.apply(entry, &mut buffer) {
                rest.push(entry);
            }
        }
        *run = rest.finish();
    }

    fn has_any_of(&self, entry: Entry) -> bool {
        match Element::of(entry) {
            Some(element) => self.has(element.column, element.stamp.timestamp),
            None => entry.row().is_some_and(|row| row.cells().any(|cell| self.has_cell(&cell))),
        }
    }

    fn has_cell(&self, cell: &Cell) -> bool {
        self.has(cell.column, cell.stamp.timestamp)
    }

    fn has(&self, column: ColumnId, timestamp: i64) -> bool {
        match self.kept.get(&column) {
            Some(dropped_at) => dropped_at.is_some_and(|it| timestamp <= it),
            None => (ColumnId::FIRST.0..self.next_column).contains(&column.0),
        }
    }
}

/// A counter cannot return.
fn spares_cells(column: &DroppedColumn) -> bool {
    column.when.spares_later_cells && column.kind != Type::Counter
}

impl Run {
    /// Takes out what was dropped from columns that have since returned under their old ids. The
    /// replicas that sent it may not yet know of the drop.
    #[inline]
    pub fn hide_dropped(&mut self, table: &Table) {
        let has_returned =
            |dropped: &DroppedColumn| table.columns.iter().any(|it| it.id == dropped.id);
        if table.dropped.values().filter(|it| spares_cells(it)).any(has_returned) {
            DroppedCells::of(table).remove_from(self);
        }
    }
}
