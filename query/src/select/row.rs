//! A stored row, seen as its table's columns.

use std::ops::Range;

use quoit_model::data::{Life, Row, Stamp};
use quoit_model::encoding::{Malformed, Reader};
use quoit_model::key::RowKey;
use quoit_model::schema::{Column, ColumnId, Role, Table};
use quoit_model::value::{Components, split_partition_key, take_sortable};
use smallvec::SmallVec;

use crate::keys::order_of;

/// A row's clustering values, decoded. It is kept for the next row, which then allocates nothing.
#[derive(Default)]
pub(super) struct Clustering {
    bytes: Vec<u8>,
    spans: Vec<Range<usize>>,
}

pub(crate) struct RowView<'a> {
    table: &'a Table,
    partition_key: Components<'a>,
    clustering: &'a Clustering,
    /// The row, and its partition's static row.
    rows: [Option<Row<'a>>; 2],
    /// Of the live cells of both, in order of id.
    values: SmallVec<[(ColumnId, &'a [u8]); 8]>,
    now: u32,
}

impl<'a> RowView<'a> {
    /// Shows `visit` the view. It is too large to be returned without a cost.
    #[inline]
    pub(super) fn with<T>(
        table: &'a Table,
        key: RowKey<'a>,
        rows: [Option<Row<'a>>; 2],
        now: u32,
        clustering: &'a mut Clustering,
        visit: impl FnOnce(&RowView) -> T,
    ) -> Result<T, Malformed> {
        clustering.decode(table, key.clustering.unwrap_or_default(), rows[0])?;
        let mut view = Self {
            table,
            partition_key: Components::new(),
            clustering,
            rows,
            values: SmallVec::new(),
            now,
        };
        match table.partition_key().len() {
            1 => view.partition_key.push(key.partition_key),
            columns => view.partition_key = split_partition_key(key.partition_key, columns)?,
        }
        for row in rows.iter().flatten() {
            for cell in row.cells() {
                if cell.is_live(now) {
                    view.values.push((cell.column, cell.value));
                }
            }
        }
        if rows[1].is_some() {
            view.values.sort_unstable_by_key(|(column, _)| *column);
        }
        Ok(visit(&view))
    }

    #[inline(always)]
    pub fn value(&self, column: usize) -> Option<&'a [u8]> {
        let Column { id, role, .. } = &self.table.columns[column];
        match role {
            Role::PartitionKey => Some(self.partition_key[column]),
            Role::Clustering(_) => {
                let span = self.clustering.spans.get(column - self.partition_key.len())?;
                Some(&self.clustering.bytes[span.clone()])
            }
            Role::Static | Role::Regular => {
                let index = self.values.binary_search_by_key(id, |(column, _)| *column).ok()?;
                Some(self.values[index].1)
            }
        }
    }

    pub fn write_time(&self, column: usize) -> Option<i64> {
        Some(self.stamp(column)?.timestamp)
    }

    /// The seconds that a value has left.
    pub fn ttl(&self, column: usize) -> Option<u32> {
        match self.stamp(column)?.life {
            Life::Expiring { at, .. } => Some(at - self.now),
            _ => None,
        }
    }

    fn stamp(&self, column: usize) -> Option<Stamp> {
        let mut cells = self.rows.iter().flatten().flat_map(|row| row.cells());
        let cell = cells.find(|cell| cell.column == self.table.columns[column].id)?;
        cell.is_live(self.now).then_some(cell.stamp)
    }
}

impl Clustering {
    #[inline]
    fn decode(
        &mut self,
        table: &Table,
        sortable: &[u8],
        row: Option<Row>,
    ) -> Result<(), Malformed> {
        self.bytes.clear();
        self.spans.clear();
        if sortable.is_empty() {
            return Ok(());
        }
        let mut cells = row.filter(|row| !row.is_immortal()).into_iter().flat_map(Row::cells);
        let spelling = cells.find(|cell| cell.column == ColumnId::KEY_SPELLING);
        let mut reader = Reader(spelling.map_or(sortable, |cell| cell.value));
        for column in table.clustering() {
            let start = self.bytes.len();
            match spelling {
                Some(_) => self.bytes.extend_from_slice(reader.bytes()?),
                None => {
                    take_sortable(&mut reader, &column.kind, order_of(column), &mut self.bytes)?
                }
            }
            self.spans.push(start..self.bytes.len());
        }
        Ok(())
    }
}
