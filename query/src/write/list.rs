//! Changes to a list by index or by value, which must read it to learn its elements' paths.
//!
//! The read and the write are two requests, as in Cassandra: another write may come between them.

use std::collections::{BTreeMap, BTreeSet};

use quoit_coordinator::Coordinator;
use quoit_model::Consistency;
use quoit_model::data::{
    Direction, Element, MutationBuilder, ReadRequest, RowTooLarge, Run, RunBuilder, merge_runs,
};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::{Column, ColumnId};
use quoit_model::value::list_elements;

use super::changes::{Changes, RowChanges};
use super::edit::{Change, Target};
use crate::Error;
use crate::binding::Datum;

pub(super) enum ListChange<'a> {
    /// Without a value, the list need only have the index.
    At(i32, Option<Datum<'a>>),
    Remove(BTreeSet<Vec<u8>>),
}

impl ListChange<'_> {
    pub fn remove(values: &[u8]) -> Result<Self, Error> {
        let values = list_elements(values).map_err(Error::invalid)?;
        Ok(Self::Remove(values.into_iter().map(Vec::from).collect()))
    }

    fn add_to(&self, target: &mut Target, column: &Column, list: &Run) -> Result<(), Error> {
        let now = target.moment.now;
        let elements = || list.whole_rows().flat_map(|row| row.live_elements(now));
        let mut put = |element: Element, value| target.put(column.id, &element.path.into(), value);
        match self {
            Self::Remove(values) => {
                elements().filter(|it| values.contains(it.value)).try_for_each(|it| put(it, None))
            }
            Self::At(index, value) => {
                let found = usize::try_from(*index).ok().and_then(|index| elements().nth(index));
                let Some(element) = found else {
                    let (name, length) = (&column.name, elements().count());
                    let cause = format!("{name} has no index {index}: its length is {length}");
                    return Err(Error::Invalid(cause));
                };
                value.as_ref().map_or(Ok(()), |value| put(element, value.as_deref()))
            }
        }
    }
}

impl Changes<'_> {
    /// Reads each list that is changed by index or by value, once, and adds those changes.
    pub(super) async fn add_list_changes(
        &self,
        builder: &mut MutationBuilder,
        partition: &Key,
        consistency: Consistency,
        coordinator: &Coordinator,
    ) -> Result<(), Error> {
        let mut rows = Vec::new();
        rows.extend(self.static_row.as_deref().map(|it| (it, partition.static_row(), None)));
        for slice in &self.keys.slices {
            rows.push((&self.row, slice.start(partition), slice.spelling.as_deref()));
        }
        for (RowChanges { edits, .. }, row, spelling) in rows {
            let lists = BTreeMap::from_iter(edits.lists_to_read().map(|it| (it.id, it)));
            for (id, column) in lists {
                let list = self.read(&row, id, consistency, coordinator).await?;
                let target = Target { builder, row: &row, spelling, moment: self.moment };
                self.change_list(list, column, &edits.of(id), target).await?;
            }
        }
        Ok(())
    }

    /// Each change sees the list as the statement's earlier ones have left it.
    async fn change_list(
        &self,
        mut list: Run,
        column: &Column,
        changes: &[&Change<'_>],
        target: Target<'_>,
    ) -> Result<(), Error> {
        let mut previous = None;
        for change in changes {
            if let Some(previous) = &previous {
                list = merge_runs([&list, previous], &KeyRange::all());
            }
            let mut builder = MutationBuilder::default();
            let mut step = Target { builder: &mut builder, ..target };
            match change {
                Change::AfterReading(change) => change.add_to(&mut step, column, &list)?,
                blind => blind.add_to(&mut step, column)?,
            }
            let run = previous.insert(builder.finish(self.table().generation).run);
            if matches!(change, Change::AfterReading(_)) {
                target.builder.add(run.clone())?;
            }
            // A list in memory is read without a wait, and other requests must have their turn.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    async fn read(
        &self,
        row: &Key,
        column: ColumnId,
        consistency: Consistency,
        coordinator: &Coordinator,
    ) -> Result<Run, Error> {
        let request = ReadRequest {
            generation: self.table().generation,
            ranges: [KeyRange::elements(row, column)].into(),
            direction: Direction::Forward,
            row_limit: u32::MAX,
            now: self.moment.now,
        };
        let mut answer = coordinator.read(&request, consistency).await?;
        if answer.cut.is_some() {
            return Err(Error::too_large(&RowTooLarge(row.clone()), self.table()));
        }
        let mut list = answer.runs.pop().unwrap_or_default();
        list.hide_dropped(self.table());
        // As in Cassandra, stored deletions do not hide what the statement itself adds.
        let mut elements = RunBuilder::default();
        list.entries().filter(|entry| entry.row().is_some()).for_each(|it| elements.push(it));
        Ok(elements.finish())
    }
}
