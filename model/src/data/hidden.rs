//! What `ALTER TABLE ... DROP ... USING TIMESTAMP` takes from a column that is added again.

use super::{Element, Entry, Item, Row, Run, RunBuilder};
use crate::schema::{ColumnId, Table};

impl Run {
    /// Takes out the cells and elements that were dropped from columns which have since returned.
    #[inline]
    pub fn hide_dropped(&mut self, table: &Table) {
        if !table.dropped.is_empty() {
            self.hide(&Vec::from_iter(table.returned_columns()));
        }
    }

    fn hide(&mut self, returned: &[(ColumnId, i64)]) {
        if returned.is_empty() {
            return;
        }
        let is_shown = |column, timestamp| {
            !returned.iter().any(|&(id, dropped_at)| id == column && timestamp <= dropped_at)
        };
        let (mut shown, mut buffer) = (RunBuilder::default(), Vec::new());
        for entry in self.entries() {
            match (Element::of(entry), entry.row()) {
                (Some(element), _) if !is_shown(element.column, element.stamp.timestamp) => {}
                (None, Some(row)) => {
                    let cells = row.cells().filter(|it| is_shown(it.column, it.stamp.timestamp));
                    let row = Row::encode(&mut buffer, cells);
                    if !row.is_empty() {
                        shown.push(Entry { item: Item::Row(row), ..entry });
                    }
                }
                _ => shown.push(entry),
            }
        }
        *self = shown.finish();
    }
}
