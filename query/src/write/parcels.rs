//! What some statements write, gathered by partition and table.

use std::collections::BTreeMap;

use quoit_coordinator::Coordinator;
use quoit_model::data::{Change, Item, MAX_MUTATION_BYTES, MutationBuilder, Run, Update};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::Table;
use quoit_model::{Consistency, Generation};

use super::changes::{self, Changes};
use super::send::Parcel;
use super::updates::Updates;
use crate::Error;

#[derive(Default)]
pub(super) struct Parcels<'a> {
    drafts: BTreeMap<(Key, Generation), Draft<'a>>,
    pub size: usize,
}

struct Draft<'a> {
    table: &'a Table,
    builder: MutationBuilder,
    changes: Vec<Change>,
}

impl<'a> Parcels<'a> {
    pub async fn add_changes(
        &mut self,
        changes: &Changes<'a>,
        consistency: Consistency,
        coordinator: &Coordinator,
    ) -> Result<(), Error> {
        for partition in &changes.keys.partitions {
            let builder = &mut self.draft(changes.table(), partition).builder;
            let before = builder.size();
            changes.add_to(builder, partition)?;
            if changes.reads_lists() {
                Box::pin(changes.add_list_changes(builder, partition, consistency, coordinator))
                    .await?;
            }
            let growth = builder.size() - before;
            self.grow(growth)?;
        }
        Ok(())
    }

    pub fn add_updates(&mut self, updates: &Updates<'a>) -> Result<(), Error> {
        for partition in &updates.keys.partitions {
            let changes = &mut self.draft(updates.table, partition).changes;
            let growth = updates.add_to(changes, partition)?;
            self.grow(growth)?;
        }
        Ok(())
    }

    fn draft(&mut self, table: &'a Table, partition: &Key) -> &mut Draft<'a> {
        let new = || Draft { table, builder: MutationBuilder::default(), changes: Vec::new() };
        self.drafts.entry((partition.clone(), table.generation)).or_insert_with(new)
    }

    fn grow(&mut self, bytes: usize) -> Result<(), Error> {
        self.size += bytes;
        if self.size > MAX_MUTATION_BYTES {
            return Err(Error::Invalid(format!(
                "the write is too large: a batch, or a statement that reads before it writes, may \
                 write {} MiB in all",
                MAX_MUTATION_BYTES >> 20
            )));
        }
        Ok(())
    }

    /// That of each partition.
    pub fn tables(&self) -> impl ExactSizeIterator<Item = &'a Table> {
        self.drafts.values().map(|draft| draft.table)
    }

    /// Whether they have more than one partition key.
    pub fn is_spread(&self) -> bool {
        let mut keys = self.drafts.keys().map(|(partition, _)| partition);
        keys.next().zip(keys.next_back()).is_some_and(|(first, last)| first != last)
    }

    /// Leaves out those that change nothing.
    pub fn finish(self) -> Result<Vec<Parcel>, Error> {
        let mut parcels = Vec::with_capacity(self.drafts.len());
        for Draft { table, builder, mut changes } in self.drafts.into_values() {
            let mutation = changes::finish(builder, table)?;
            if !mutation.run.is_empty() {
                drop_deleted(&mut changes, &mutation.run);
                parcels.push(Parcel::Mutation(mutation));
            }
            if !changes.is_empty() {
                parcels.push(Parcel::Update(Update { generation: table.generation, changes }));
            }
        }
        Ok(parcels)
    }
}

/// A batch's deletes beat its increments. The two travel apart, so that is settled here.
fn drop_deleted(increments: &mut Vec<Change>, deletes: &Run) {
    if increments.is_empty() {
        return;
    }
    let boundaries = Vec::from_iter(deletes.entries());
    increments.retain(|Change { row, column, .. }| {
        let counter = KeyRange::elements(row, *column).start;
        let below = &boundaries[..boundaries.partition_point(|it| *it.key <= *counter)];
        !below.last().is_some_and(|it| matches!(it.item, Item::Boundary { above: Some(_), .. }))
    });
}
