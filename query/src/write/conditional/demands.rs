//! The rows that a conditional write reads, and what it asks of each.

use std::collections::BTreeMap;

use quoit_cql_lite::plan::{Condition, Effect, Write};
use quoit_model::data::{Answer, Direction, Focus, ReadRequest, Run};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::{Role, Table};

use super::check::Check;
use super::effort::Effort;
use crate::Error;
use crate::binding::Bindings;
use crate::select::{StoredRow, stored_rows};
use crate::write::Changes;

pub(super) struct Demands<'a> {
    table: &'a Table,
    pub partition: Key,
    /// Each is one range of the read, and so one run of its answer.
    by_row: BTreeMap<Key, Demand<'a>>,
}

#[derive(Default)]
enum Demand<'a> {
    /// The row is read to be shown, or for its lists.
    #[default]
    Nothing,
    Exists(bool),
    Columns(Vec<Check<'a>>),
}

impl<'a> Demands<'a> {
    pub fn new(table: &'a Table, partition: Key) -> Self {
        Self { table, partition, by_row: BTreeMap::new() }
    }

    pub fn add(
        &mut self,
        write: &'a Write,
        changes: &Changes,
        bindings: &'a Bindings,
    ) -> Result<(), Error> {
        for list in changes.lists_to_read(&self.partition) {
            self.by_row.entry(list.row).or_default();
        }
        let Some(condition) = &write.condition else { return Ok(()) };
        let static_row = self.partition.static_row();
        if changes_static_row(write) {
            self.by_row.entry(static_row.clone()).or_default();
        }
        let row = match &changes.keys.slices[..] {
            [slice] if names_rows(write) => slice.start(&self.partition),
            _ => static_row.clone(),
        };
        let Condition::Columns(conditions) = condition else {
            return self.demand(row, Demand::Exists(matches!(condition, Condition::Exists)));
        };
        for condition in conditions {
            let is_static = self.table.columns[condition.column].role == Role::Static;
            let check = Check::new(condition, self.table, bindings)?;
            let row = if is_static { &static_row } else { &row };
            self.demand(row.clone(), Demand::Columns(vec![check]))?;
        }
        Ok(())
    }

    fn demand(&mut self, row: Key, demand: Demand<'a>) -> Result<(), Error> {
        match (self.by_row.entry(row).or_default(), demand) {
            (earlier @ Demand::Nothing, demand) => *earlier = demand,
            (Demand::Exists(earlier), Demand::Exists(must)) if *earlier == must => {}
            (Demand::Columns(earlier), Demand::Columns(checks)) => earlier.extend(checks),
            _ => {
                return Err(Error::invalid(
                    "a row may have only one kind of condition: IF EXISTS, IF NOT EXISTS, or IF \
                     on columns",
                ));
            }
        }
        Ok(())
    }

    pub fn request(&self, now: u32) -> ReadRequest {
        ReadRequest {
            generation: self.table.generation,
            ranges: self.by_row.keys().cloned().map(KeyRange::under).collect(),
            direction: Direction::Forward,
            row_limit: u32::MAX,
            now,
            focus: Focus::on_existence(self.table),
        }
    }

    /// Whether every condition holds.
    pub fn hold(
        &self,
        read: &ReadRequest,
        answer: &Answer,
        effort: &mut Effort,
    ) -> Result<bool, Error> {
        for (_, demand, run) in self.with_conditions(answer) {
            let row = live_row(self.table, read, run)?;
            let checks = match demand {
                Demand::Exists(must) if *must != row.is_some() => return Ok(false),
                Demand::Columns(checks) => &checks[..],
                _ => &[],
            };
            for check in checks {
                let value = row.as_ref().and_then(|row| row.values[check.column].as_deref());
                effort.spend(value.map_or(0, <[u8]>::len))?;
                if !check.holds(value)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn with_conditions<'s>(
        &'s self,
        answer: &'s Answer,
    ) -> impl Iterator<Item = (&'s Key, &'s Demand<'a>, &'s Run)> {
        let all =
            self.by_row.iter().zip(&answer.runs).map(|((key, demand), run)| (key, demand, run));
        all.filter(|(_, demand, _)| !matches!(demand, Demand::Nothing))
    }

    /// What was read of the rows that have conditions, but for the static row.
    pub fn tested<'s>(&'s self, answer: &'s Answer) -> impl Iterator<Item = &'s Run> {
        let static_row = self.partition.static_row();
        self.with_conditions(answer).filter(move |it| *it.0 != static_row).map(|it| it.2)
    }
}

/// What was read of a row, if it was asked for.
pub(super) fn run_of<'r>(row: &Key, read: &ReadRequest, answer: &'r Answer) -> Option<&'r Run> {
    answer.runs.get(read.ranges.binary_search_by(|range| range.start.cmp(row)).ok()?)
}

/// The one row that a run may hold, unless it is dead.
pub(super) fn live_row(
    table: &Table,
    read: &ReadRequest,
    run: &Run,
) -> Result<Option<StoredRow>, Error> {
    if run.is_empty() {
        return Ok(None);
    }
    Ok(stored_rows(table, read, Answer { runs: [run.clone()].into(), cut: None })?.pop())
}

/// Whether it names more than a partition, or its table has no more to name.
pub(super) fn names_rows(write: &Write) -> bool {
    let is_json = matches!(write.effect, Effect::InsertJson { .. });
    is_json || !write.rows.is_all() || write.table.clustering().is_empty()
}

pub(super) fn changes_static_row(write: &Write) -> bool {
    match &write.effect {
        Effect::Put { static_row, .. } => !static_row.is_empty(),
        Effect::InsertJson { .. } => write.table.columns.iter().any(|it| it.role == Role::Static),
        _ => false,
    }
}
