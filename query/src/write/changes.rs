//! A write with all its values worked out, so that every row gets the same ones.

use quoit_coordinator::{Ballot, check_indexed_values};
use quoit_cql_lite::plan::{Assignments, Effect, Write};
use quoit_model::data::{Cell, Life, Mutation, MutationBuilder, Stamp};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::{ColumnId, Table};
use smallvec::SmallVec;

use super::edit::{Edits, Target};
use super::family::FamilyChange;
use super::json;
use super::using::{Moment, Timestamp};
use crate::Error;
use crate::binding::{Bindings, Datum};
use crate::keys::Keys;

pub(crate) struct Changes<'a> {
    plan: &'a Write,
    pub keys: Keys,
    pub(super) moment: Moment,
    pub(super) row: RowChanges<'a>,
    pub(super) static_row: Option<Box<RowChanges<'a>>>,
}

#[derive(Default)]
pub(super) struct RowChanges<'a> {
    /// In order of id.
    pub cells: SmallVec<[(ColumnId, Datum<'a>); 8]>,
    pub edits: Edits<'a>,
}

impl<'a> Changes<'a> {
    #[inline]
    pub fn new(
        plan: &'a Write,
        bindings: &'a Bindings,
        default_timestamp: Option<Timestamp>,
    ) -> Result<Self, Error> {
        let (table, moment) = (&*plan.table, Moment::new(plan, bindings, default_timestamp)?);
        if let Effect::InsertJson { text, omitted_are_unset } = &plan.effect {
            let (keys, row, static_row) = json::insert(table, text, *omitted_are_unset, bindings)?;
            return Ok(Self { plan, keys, moment, row, static_row: Some(static_row.into()) });
        }
        let keys = Keys::new(table, &plan.partitions, &plan.rows, bindings)?;
        let mut changes = Self { plan, keys, moment, row: RowChanges::default(), static_row: None };
        if let Effect::Put { row, static_row } = &plan.effect {
            changes.row.evaluate(row, table, bindings)?;
            if !static_row.is_empty() {
                changes.static_row.get_or_insert_default().evaluate(static_row, table, bindings)?;
            }
        }
        Ok(changes)
    }

    pub(super) fn table(&self) -> &'a Table {
        &self.plan.table
    }

    /// Whether [`Self::add_list_changes`] has anything to add.
    #[inline]
    pub(super) fn reads_lists(&self) -> bool {
        self.both().any(|row| row.edits.lists_to_read().next().is_some())
    }

    #[inline]
    fn both(&self) -> impl Iterator<Item = &RowChanges<'a>> {
        [&self.row].into_iter().chain(self.static_row.as_deref())
    }

    #[inline]
    pub fn mutation(&self, partition: &Key) -> Result<Mutation, Error> {
        let mut builder = MutationBuilder::default();
        self.add_to(&mut builder, partition)?;
        finish(builder, self.table())
    }

    /// Takes all times from the ballot of a conditional write, so that writes take effect in the
    /// order of their ballots, whatever the clocks say. `list_places` counts those of a batch.
    pub(super) fn restamp(&mut self, ballot: Ballot, list_places: &mut usize) -> Result<(), Error> {
        // As in Cassandra, deleting a range or a partition spares what the same batch writes there.
        let spares_batch = match self.plan.effect {
            Effect::DeleteRows => self.plan.rows.width() < self.table().clustering().len(),
            Effect::DeletePartitions => true,
            _ => false,
        };
        self.moment.restamp(ballot.timestamp - i64::from(spares_batch), ballot);
        let mut rows = [&mut self.row].into_iter().chain(self.static_row.as_deref_mut());
        rows.try_for_each(|row| row.edits.move_to((ballot.timestamp, ballot.origin), list_places))
    }

    /// Adds all that needs no read.
    #[inline]
    pub(super) fn add_to(
        &self,
        builder: &mut MutationBuilder,
        partition: &Key,
    ) -> Result<(), Error> {
        let moment = self.moment;
        match self.plan.effect {
            Effect::DeletePartitions => {
                builder.delete(&KeyRange::under(partition.clone()), moment.deletion())?
            }
            Effect::DeleteRows => {
                for slice in &self.keys.slices {
                    builder.delete(&slice.range(partition), moment.deletion())?;
                }
            }
            Effect::Increment { .. } => unreachable!("increments are updates"),
            Effect::Put { .. } | Effect::InsertJson { .. } => {
                if let Some(static_row) = &self.static_row {
                    let row = &partition.static_row();
                    static_row.add_to(&mut Target { builder, row, spelling: None, moment })?;
                }
                for slice in &self.keys.slices {
                    let (row, spelling) = (&slice.start(partition), slice.spelling.as_deref());
                    self.row.add_to(&mut Target { builder, row, spelling, moment })?;
                }
            }
        }
        Ok(())
    }
}

#[inline]
pub(super) fn finish(builder: MutationBuilder, table: &Table) -> Result<Mutation, Error> {
    let mutation = builder.finish(table.generation);
    if !table.indexes.is_empty() {
        check_indexed_values(table, &mutation.run)?;
    }
    Ok(mutation)
}

impl<'a> RowChanges<'a> {
    #[inline]
    fn evaluate(
        &mut self,
        assignments: &'a Assignments,
        table: &'a Table,
        bindings: &'a Bindings,
    ) -> Result<(), Error> {
        for (column, term) in &assignments.cells {
            if !bindings.is_unset(term) {
                self.cells.push((*column, bindings.evaluate(term, None)?));
            }
        }
        for (index, edit) in &assignments.edits {
            let column = &table.columns[*index];
            match table.is_family(column.id) {
                true => self.edits.change_family(
                    table,
                    column,
                    FamilyChange::new(edit, column, bindings)?,
                ),
                false => self.edits.evaluate(edit, column, bindings)?,
            }
        }
        self.edits.check_count()
    }

    #[inline]
    fn add_to(&self, target: &mut Target) -> Result<(), Error> {
        let moment = target.moment;
        let cells = self.cells.iter().map(|(column, value)| {
            let (stamp, value) = moment.stamped(value.as_deref());
            Cell { column: *column, stamp, value }
        });
        match target.spelling.filter(|_| self.cells.iter().any(|(_, value)| value.is_some())) {
            None => target.builder.put(target.row, cells)?,
            Some(value) => {
                // It must outlast every cell of the row, whatever their TTLs.
                let stamp = Stamp { life: Life::Forever, ..moment.stamp };
                let spelling = Cell { column: ColumnId::KEY_SPELLING, stamp, value };
                let mut cells: Vec<_> = cells.chain([spelling]).collect();
                cells.sort_unstable_by_key(|cell| cell.column);
                target.builder.put(target.row, cells)?;
            }
        }
        self.edits.add_to(target)
    }
}
