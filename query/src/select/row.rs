//! A stored row, seen as its table's columns.

use std::ops::Range;
use std::sync::Arc;

use quoit_cql_lite::plan::{Measure, Term};
use quoit_model::data::{Life, Register, Run, Stamp, Want, WholeRow, assemble, counter_total};
use quoit_model::encoding::{Malformed, Reader};
use quoit_model::key::RowKey;
use quoit_model::schema::{Column, ColumnId, Role, Table};
use quoit_model::value::{Components, Type, split_partition_key, take_sortable};
use smallvec::SmallVec;

use super::lens::Lens;
use super::{causal, family};
use crate::Error;
use crate::functions::Source;
use crate::keys::order_of;

const SCANNED_COLUMNS: usize = 16;

pub(super) struct RowView<'a> {
    lens: &'a Lens<'a>,
    /// The lens's, and one step nearer.
    columns: &'a [Column],
    pub key: RowKey<'a>,
    /// The static row, if the partition has no other.
    pub stored: WholeRow<'a>,
    pub statics: Option<&'a Arc<Statics>>,
    partition_key: Components<'a>,
    decoded: &'a Decoder,
    /// Of the live columns, in order of id.
    values: SmallVec<[(ColumnId, &'a [u8]); 8]>,
    /// Whether any column has several siblings.
    pub has_rivals: bool,
}

impl Source for RowView<'_> {
    #[inline(always)]
    fn value(&self, column: usize) -> Option<&[u8]> {
        let Column { id, role, .. } = &self.columns[column];
        if *role == Role::Regular {
            return find(&self.values, *id).copied();
        }
        match role {
            Role::PartitionKey => Some(self.partition_key[column]),
            Role::Clustering(_) => {
                let span = self.decoded.spans.get(column - self.partition_key.len())?;
                Some(&self.decoded.clustering[span.clone()])
            }
            _ => find(&self.statics?.values, *id).map(Vec::as_slice),
        }
    }

    fn stamps(&self, column: usize, measure: Measure) -> Vec<Option<i64>> {
        let Column { id, role, kind, .. } = &self.columns[column];
        let row = match (role, self.statics) {
            (Role::Static, Some(statics)) => statics.row(),
            _ => self.stored,
        };
        let measured = |stamp: Stamp| match (measure, stamp.life) {
            (Measure::WriteTime, _) => Some(stamp.timestamp),
            (Measure::Ttl, Life::Expiring { at, .. }) => Some((at - self.lens.now).into()),
            (Measure::Ttl, _) => None,
        };
        if self.lens.table.options.is_causal {
            let timestamp = causal::newest_timestamp(&row, *id);
            return vec![timestamp.filter(|_| measure == Measure::WriteTime)];
        }
        if self.lens.table.is_family(*id) {
            let newest = Want::family(*id);
            return self.lens.versions(row, &newest).map(|it| measured(it.stamp)).collect();
        }
        if !kind.is_multi_cell() {
            let cell = row.cells().find(|cell| cell.column == *id && cell.is_live(self.lens.now));
            return vec![cell.and_then(|cell| measured(cell.stamp))];
        }
        let mut stamps = Vec::new();
        for element in row.live_elements_of(*id, self.lens.now) {
            if let (Type::User { .. }, Ok(position)) = (kind, element.field()) {
                stamps.resize(position, None);
            }
            stamps.push(measured(element.stamp));
        }
        stamps
    }

    fn history(&self, term: &Term) -> Option<Vec<u8>> {
        let (plan, wanted) = self.lens.select?;
        match *term {
            Term::Siblings(column) => causal::siblings(&self.stored, self.columns[column].id),
            Term::Context => Some(causal::context(&self.stored, plan)),
            Term::Family(part) => {
                let versions = self.lens.versions(self.stored, &wanted.wants[part]);
                family::value(&plan.families[part], versions)
            }
            _ => None,
        }
    }
}

impl<'a> RowView<'a> {
    fn take_newest_siblings(&mut self) {
        for cell in self.stored.cells().filter(|cell| cell.column >= ColumnId::FIRST) {
            if let Some([newest, rivals @ ..]) = Register::of(cell).as_ref().map(|it| &*it.siblings)
            {
                self.values.push((cell.column, newest.value));
                self.has_rivals |= !rivals.is_empty();
            }
        }
    }

    /// The sortable form of the first clustering values. A static row has none.
    pub fn clustering_prefix(&self, columns: usize) -> Result<&'a [u8], Malformed> {
        let Some(clustering) = self.key.clustering else { return Ok(&[]) };
        let (mut rest, mut value) = (Reader(clustering), Vec::new());
        for column in &self.lens.table.clustering()[..columns] {
            take_sortable(&mut rest, &column.kind, order_of(column), &mut value)?;
        }
        Ok(&clustering[..clustering.len() - rest.0.len()])
    }
}

#[inline(always)]
fn find<T>(values: &[(ColumnId, T)], id: ColumnId) -> Option<&T> {
    // Every row of a result takes the same branches here, so they cost less than halving does.
    if values.len() <= SCANNED_COLUMNS {
        return values.iter().find(|(column, _)| *column == id).map(|(_, value)| value);
    }
    values.binary_search_by_key(&id, |(column, _)| *column).ok().map(|index| &values[index].1)
}

/// A row that outlives the answer that it came in.
pub(super) struct KeptRow(Run);

impl KeptRow {
    pub fn new(row: WholeRow) -> Self {
        Self(row.to_run())
    }

    pub fn get(&self) -> WholeRow<'_> {
        self.0.whole_rows().next().expect("a live row has an entry")
    }
}

/// A partition's static row, decoded once for all its rows.
pub(super) struct Statics {
    stored: KeptRow,
    /// In order of id.
    values: Vec<(ColumnId, Vec<u8>)>,
}

impl Statics {
    pub fn new(lens: &Lens, row: WholeRow) -> Result<Self, Malformed> {
        let cells = row.cells().filter(|cell| cell.is_live(lens.now));
        let mut values: Vec<_> = cells.map(|cell| (cell.column, cell.value.into())).collect();
        assemble_collections(lens, row, &mut values)?;
        values.sort_unstable_by_key(|(column, _)| *column);
        Ok(Self { stored: KeptRow::new(row), values })
    }

    pub fn row(&self) -> WholeRow<'_> {
        self.stored.get()
    }
}

/// Adds the value of each column that the plan reads and the row has elements of.
fn assemble_collections(
    lens: &Lens,
    row: WholeRow,
    values: &mut Vec<(ColumnId, Vec<u8>)>,
) -> Result<(), Malformed> {
    let mut elements = row.live_elements(lens.now).peekable();
    for &index in lens.assembled {
        let Column { id, kind, .. } = &lens.table.columns[index];
        while elements.next_if(|element| element.column < *id).is_some() {}
        let own = std::iter::from_fn(|| elements.next_if(|element| element.column == *id));
        let value = match kind {
            Type::Counter => counter_total(own).map(|total| total.to_be_bytes().into()),
            _ if lens.table.is_family(*id) => {
                family::newest(lens.versions(row, &Want::family(*id)))
            }
            _ => assemble(kind, own)?,
        };
        values.extend(value.map(|value| (*id, value)));
    }
    Ok(())
}

/// Holds what a row does not store as wire bytes. Kept for the next row, it allocates nothing more.
#[derive(Default)]
pub(super) struct Decoder {
    clustering: Vec<u8>,
    spans: Vec<Range<usize>>,
}

impl Decoder {
    /// Shows `visit` the view. It is too large to be returned without a cost.
    #[inline]
    pub fn show(
        &mut self,
        lens: &Lens,
        key: RowKey,
        stored: WholeRow,
        statics: Option<&Arc<Statics>>,
        visit: impl FnOnce(&RowView) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Lens { table, now, .. } = *lens;
        self.decode_clustering(table, key.clustering.unwrap_or_default(), stored)?;
        let mut collections = Vec::new();
        let mut view = RowView {
            lens,
            columns: &table.columns,
            key,
            stored,
            statics,
            partition_key: Components::new(),
            decoded: self,
            values: SmallVec::new(),
            has_rivals: false,
        };
        match table.partition_key().len() {
            1 => view.partition_key.push(key.partition_key),
            columns => view.partition_key = split_partition_key(key.partition_key, columns)?,
        }
        if table.options.is_causal {
            view.take_newest_siblings();
        } else {
            for cell in stored.cells() {
                if cell.is_live(now) {
                    view.values.push((cell.column, cell.value));
                }
            }
        }
        if stored.has_elements() && key.clustering.is_some() {
            assemble_collections(lens, stored, &mut collections)?;
            view.values.extend(collections.iter().map(|(column, value)| (*column, &value[..])));
            view.values.sort_unstable_by_key(|(column, _)| *column);
        }
        visit(&view)
    }

    #[inline]
    fn decode_clustering(
        &mut self,
        table: &Table,
        sortable: &[u8],
        row: WholeRow,
    ) -> Result<(), Malformed> {
        self.clustering.clear();
        self.spans.clear();
        if sortable.is_empty() {
            return Ok(());
        }
        let spelling = row.spelling();
        let mut reader = Reader(spelling.unwrap_or(sortable));
        for column in table.clustering() {
            let (start, out) = (self.clustering.len(), &mut self.clustering);
            match spelling {
                Some(_) => out.extend_from_slice(reader.bytes()?),
                None => take_sortable(&mut reader, &column.kind, order_of(column), out)?,
            }
            self.spans.push(start..out.len());
        }
        Ok(())
    }
}
