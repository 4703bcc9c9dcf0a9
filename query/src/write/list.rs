//! Where a list's new elements go, and changes by index or by value, which must read the list to
//! learn its elements' paths.
//!
//! Without a condition the read and the write are two requests, as in Cassandra: another write may
//! come between them.

use std::collections::{BTreeMap, BTreeSet};

use quoit_coordinator::Coordinator;
use quoit_model::Consistency;
use quoit_model::data::{
    Direction, Element, Focus, MutationBuilder, Path, ReadRequest, RowTooLarge, Run, RunBuilder,
    merge_runs,
};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::Column;
use quoit_model::value::list_elements;

use super::changes::{Changes, RowChanges};
use super::edit::{Change, Edits, Target};
use super::using::Timestamp;
use crate::Error;
use crate::binding::{Bindings, Datum};

/// At a list's end the elements of later moments come later, and at its front earlier.
#[derive(Clone, Copy)]
pub(super) struct ListPlace {
    pub is_at_front: bool,
    pub moment: Timestamp,
    /// How many elements were given the same moment before these.
    pub taken: usize,
}

impl ListPlace {
    pub fn new(is_at_front: bool, bindings: &Bindings) -> Self {
        Self { is_at_front, moment: bindings.surroundings.next_timestamp(), taken: 0 }
    }

    pub fn paths(self, count: usize) -> impl Iterator<Item = Path> {
        let (moment, first) = match (self.is_at_front, self.moment) {
            (false, moment) => (moment, self.taken),
            (true, (micros, origin)) => ((-micros, origin), u32::MAX as usize - self.taken - count),
        };
        (first..first + count).map(move |number| Path::in_list(moment, number))
    }
}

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

impl<'a> Changes<'a> {
    /// Each list that is changed by index or by value, once for each row.
    pub(super) fn lists_to_read<'c>(
        &'c self,
        partition: &'c Key,
    ) -> impl Iterator<Item = ListToRead<'c, 'a>> {
        let statics = self.static_row.as_deref().map(|it| (it, partition.static_row(), None));
        let slices = if self.reads_lists() { &self.keys.slices[..] } else { &[] };
        let rows = slices.iter().map(|it| (&self.row, it.start(partition), it.spelling.as_deref()));
        statics.into_iter().chain(rows).flat_map(
            move |(RowChanges { edits, .. }, row, spelling)| {
                let lists = BTreeMap::from_iter(edits.lists_to_read().map(|it| (it.id, it)));
                let list = move |column| ListToRead {
                    of: self,
                    edits,
                    row: row.clone(),
                    spelling,
                    column,
                };
                lists.into_values().map(list)
            },
        )
    }

    /// Reads those lists, and adds the changes to them.
    pub(super) async fn add_list_changes(
        &self,
        builder: &mut MutationBuilder,
        partition: &Key,
        consistency: Consistency,
        coordinator: &Coordinator,
    ) -> Result<(), Error> {
        for list in self.lists_to_read(partition) {
            let mut steps = list.steps(&list.read(consistency, coordinator).await?);
            while steps.next(builder)?.is_some() {
                // A list in memory is read without a wait, and other requests must have their turn.
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }
}

pub(super) struct ListToRead<'c, 'a> {
    of: &'c Changes<'a>,
    edits: &'c Edits<'a>,
    pub row: Key,
    spelling: Option<&'c [u8]>,
    column: &'a Column,
}

impl<'a> ListToRead<'_, 'a> {
    fn range(&self) -> KeyRange {
        KeyRange::elements(&self.row, self.column.id)
    }

    async fn read(&self, level: Consistency, coordinator: &Coordinator) -> Result<Run, Error> {
        let request = ReadRequest {
            generation: self.of.table().generation,
            ranges: [self.range()].into(),
            direction: Direction::Forward,
            row_limit: u32::MAX,
            now: self.of.moment.now,
            focus: Focus::new(self.of.table(), []),
        };
        let mut answer = coordinator.read(&request, level).await?;
        if answer.cut.is_some() {
            return Err(Error::too_large(&RowTooLarge(self.row.clone()), self.of.table()));
        }
        Ok(answer.runs.pop().unwrap_or_default())
    }

    /// `stored` holds the list, and may hold more.
    pub fn steps(&self, stored: &Run) -> Steps<'_, 'a> {
        let mut stored = merge_runs([stored], &self.range());
        stored.hide_dropped(self.of.table());
        // As in Cassandra, stored deletions do not hide what the statement itself adds.
        let mut elements = RunBuilder::default();
        stored.entries().filter(|entry| entry.row().is_some()).for_each(|it| elements.push(it));
        let changes = self.edits.of(self.column.id).into_iter();
        Steps { list: self, changes, elements: elements.finish(), previous: None }
    }
}

/// A statement's changes to one list. Each sees it as the earlier ones have left it.
pub(super) struct Steps<'s, 'a> {
    list: &'s ListToRead<'s, 'a>,
    changes: std::vec::IntoIter<&'s Change<'a>>,
    elements: Run,
    previous: Option<Run>,
}

impl Steps<'_, '_> {
    /// Takes the next change, and adds it to `out` if it needed the read. Gives the bytes that it
    /// looked through, or `None` at the end.
    pub fn next(&mut self, out: &mut MutationBuilder) -> Result<Option<usize>, Error> {
        let Some(change) = self.changes.next() else { return Ok(None) };
        if let Some(previous) = &self.previous {
            self.elements = merge_runs([&self.elements, previous], &KeyRange::all());
        }
        let ListToRead { of, ref row, spelling, column, .. } = *self.list;
        let mut builder = MutationBuilder::default();
        let mut step = Target { builder: &mut builder, row, spelling, moment: of.moment };
        match change {
            Change::AfterReading(change) => change.add_to(&mut step, column, &self.elements)?,
            blind => blind.add_to(&mut step, column)?,
        }
        let run = self.previous.insert(builder.finish(of.table().generation).run);
        if matches!(change, Change::AfterReading(_)) {
            out.add(run.clone())?;
        }
        Ok(Some(self.elements.bytes().len()))
    }
}
