//! The stage after the merge that lets go of what no reader can need.

use super::{Cell, Deletion, Entry, Item, Life, Row};
use crate::schema::ColumnId;

/// What may be let go of, in one partition.
#[derive(Clone, Copy, Debug)]
pub struct Reclaim {
    /// Values that expired by then go. Their cells stay, to cover older versions.
    pub expired_by: u32,
    /// The purge horizon: every replica has the tombstones that the cluster accepted before it.
    pub horizon: u32,
    /// No cell of this partition that is outside the merge has an earlier timestamp.
    pub oldest_elsewhere: i64,
}

impl Reclaim {
    fn purges(&self, timestamp: i64, dead_since: u32) -> bool {
        dead_since < self.horizon && timestamp < self.oldest_elsewhere
    }

    fn purges_cell(&self, cell: &Cell) -> bool {
        match cell.stamp.life {
            Life::Deleted { accepted_at: at } | Life::Expired { at, .. } => {
                self.purges(cell.stamp.timestamp, at)
            }
            // What it replaced may sit elsewhere in a register of any age.
            Life::Causal { accepted_at, has_siblings: false } => {
                self.purges(i64::MAX - 1, accepted_at)
            }
            Life::Forever | Life::Expiring { .. } | Life::Causal { .. } => false,
        }
    }

    /// What is left of an entry of a merge, if anything. It uses `buffer` only if a row changes.
    #[inline]
    pub fn apply<'a>(&self, entry: Entry<'a>, buffer: &'a mut Vec<u8>) -> Option<Entry<'a>> {
        let item = match entry.item {
            Item::Boundary { below, above } => {
                let is_kept = |it: &Deletion| !self.purges(it.timestamp, it.accepted_at);
                let (below, above) = (below.filter(is_kept), above.filter(is_kept));
                (below != above).then_some(Item::Boundary { below, above })?
            }
            Item::Row(row) if row.is_immortal() => entry.item,
            Item::Row(row) => {
                let cells = row.cells().map(|cell| cell.expire(self.expired_by));
                let cells = cells.filter(|cell| !self.purges_cell(cell));
                let is_needed = |cell: Cell| {
                    cell.column != ColumnId::KEY_SPELLING || self.oldest_elsewhere != i64::MAX
                };
                cells.clone().any(is_needed).then(|| Item::Row(Row::encode(buffer, cells)))?
            }
        };
        Some(Entry { item, ..entry })
    }
}
