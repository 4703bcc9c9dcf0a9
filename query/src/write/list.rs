//! Changes to a list by index or by value, which must read it to learn its elements' paths.
//!
//! The read and the write are two requests, as in Cassandra: another write may come between them.

use std::collections::BTreeSet;

use quoit_coordinator::Coordinator;
use quoit_model::Consistency;
use quoit_model::data::{Direction, Element, MutationBuilder, ReadRequest, RowTooLarge, Run};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::Column;
use quoit_model::value::list_elements;

use super::Changes;
use super::edit::Target;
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

    fn add_to(&self, target: &mut Target, column: &Column, list: &[Element]) -> Result<(), Error> {
        let mut put = |element: &Element, value| target.put(column.id, &element.path.into(), value);
        match self {
            Self::Remove(values) => {
                list.iter().filter(|it| values.contains(it.value)).try_for_each(|it| put(it, None))
            }
            Self::At(index, value) => {
                let Some(element) = usize::try_from(*index).ok().and_then(|it| list.get(it)) else {
                    let (name, length) = (&column.name, list.len());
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
        (consistency, coordinator): (Consistency, &Coordinator),
    ) -> Result<(), Error> {
        let mut rows = Vec::new();
        rows.extend(self.static_row.as_deref().map(|it| (it, partition.static_row(), None)));
        for slice in &self.keys.slices {
            rows.push((&self.row, slice.start(partition), slice.spelling.as_deref()));
        }
        let moment = self.moment;
        for (changes, row, spelling) in rows {
            let changes = &changes.edits.after_reading;
            let lists: BTreeSet<_> = changes.iter().map(|(column, _)| column.id).collect();
            for id in lists {
                let mut run =
                    self.read(KeyRange::elements(&row, id), consistency, coordinator).await?;
                run.hide_dropped(self.table());
                let list: Vec<_> =
                    run.whole_rows().flat_map(|row| row.live_elements(moment.now)).collect();
                let mut target = Target { builder, row: &row, spelling, moment };
                for (column, change) in changes.iter().filter(|(column, _)| column.id == id) {
                    change.add_to(&mut target, column, &list)?;
                }
            }
        }
        Ok(())
    }

    async fn read(
        &self,
        elements: KeyRange,
        consistency: Consistency,
        coordinator: &Coordinator,
    ) -> Result<Run, Error> {
        let request = ReadRequest {
            generation: self.table().generation,
            ranges: [elements].into(),
            direction: Direction::Forward,
            row_limit: u32::MAX,
            now: self.moment.now,
        };
        let mut answer = coordinator.read(&request, consistency).await?;
        match answer.cut {
            None => Ok(answer.runs.pop().unwrap_or_default()),
            Some(_) => Err(Error::invalid(RowTooLarge)),
        }
    }
}
