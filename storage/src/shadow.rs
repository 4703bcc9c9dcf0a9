//! Lets a read of one row pass over older files that cannot change its answer.

use quoit_model::data::Row;

use crate::sstable::{Contents, OTHER_COLUMNS, column_bit};

/// The cells of the row that newer sources have given.
pub struct Shadow {
    columns: u64,
    oldest: i64,
}

impl Shadow {
    pub const NONE: Self = Self { columns: 0, oldest: i64::MAX };

    pub fn extend(&mut self, row: Row<'_>) {
        // An older register may hold a sibling that a newer one has not seen.
        for cell in row.cells().filter(|cell| !cell.stamp.life.is_causal()) {
            self.columns |= column_bit(cell.column) & !OTHER_COLUMNS;
            self.oldest = self.oldest.min(cell.stamp.timestamp);
        }
    }

    /// Whether every cell that a file may have of this row loses to one that has been seen.
    pub fn hides(&self, file: &Contents) -> bool {
        self.columns != 0 && file.columns & !self.columns == 0 && file.newest < self.oldest
    }
}
