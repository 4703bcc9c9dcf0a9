//! A stored row, seen as its table's columns.

use quoit_model::data::{Cell, Life, Row};
use quoit_model::encoding::{Malformed, Reader};
use quoit_model::key::RowKey;
use quoit_model::schema::{ColumnId, Table};
use quoit_model::value::{Components, split_partition_key, take_sortable};
use smallvec::SmallVec;

use crate::keys::order_of;

pub(crate) struct RowView<'a> {
    table: &'a Table,
    /// The values of the primary key, or only of the partition key if there is no row.
    key: Components<'a>,
    /// The live ones, static ones included, in order of id.
    cells: SmallVec<[Cell<'a>; 8]>,
    now: u32,
}

impl<'a> RowView<'a> {
    /// `rows` are the row and its partition's static row. Clustering values are decoded into `scratch`.
    #[inline]
    pub(super) fn new(
        table: &'a Table,
        key: RowKey<'a>,
        rows: [Option<Row<'a>>; 2],
        now: u32,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Self, Malformed> {
        let partition_key = split_partition_key(key.partition_key, table.partition_key().len())?;
        let mut view = Self { table, key: partition_key, cells: SmallVec::new(), now };
        for row in rows.into_iter().flatten() {
            view.cells.extend(row.cells().filter(|cell| cell.is_live(now)));
        }
        if rows[1].is_some() {
            view.cells.sort_unstable_by_key(|cell| cell.column);
        }
        if let Some(clustering) = key.clustering.filter(|clustering| !clustering.is_empty()) {
            view.add_clustering(clustering, scratch)?;
        }
        Ok(view)
    }

    fn add_clustering(
        &mut self,
        clustering: &[u8],
        scratch: &'a mut Vec<u8>,
    ) -> Result<(), Malformed> {
        if let Some(spelling) = self.cell(ColumnId::KEY_SPELLING) {
            let mut reader = Reader(spelling.value);
            return self
                .table
                .clustering()
                .iter()
                .try_for_each(|_| reader.bytes().map(|value| self.key.push(value)));
        }
        let (mut reader, mut lengths) = (Reader(clustering), SmallVec::<[usize; 4]>::new());
        scratch.clear();
        for column in self.table.clustering() {
            let start = scratch.len();
            take_sortable(&mut reader, &column.kind, order_of(column), scratch)?;
            lengths.push(scratch.len() - start);
        }
        let mut values = Reader(scratch);
        lengths
            .into_iter()
            .try_for_each(|length| values.take(length).map(|value| self.key.push(value)))
    }

    #[inline]
    fn cell(&self, id: ColumnId) -> Option<Cell<'a>> {
        self.cells.binary_search_by_key(&id, |cell| cell.column).ok().map(|index| self.cells[index])
    }

    #[inline]
    pub fn value(&self, column: usize) -> Option<&'a [u8]> {
        self.key
            .get(column)
            .copied()
            .or_else(|| Some(self.cell(self.table.columns[column].id)?.value))
    }

    pub fn write_time(&self, column: usize) -> Option<i64> {
        Some(self.cell(self.table.columns[column].id)?.stamp.timestamp)
    }

    /// The seconds that a value has left.
    pub fn ttl(&self, column: usize) -> Option<u32> {
        match self.cell(self.table.columns[column].id)?.stamp.life {
            Life::Expiring { at, .. } => Some(at - self.now),
            _ => None,
        }
    }
}
