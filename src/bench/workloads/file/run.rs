//! A file's statements, prepared and run.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use scylla::cluster::metadata::ColumnKind;
use scylla::frame::response::result::{ColumnSpec, ColumnType};
use scylla::serialize::value::SerializeValue;
use scylla::serialize::writers::CellWriter;

use super::generator::{Generator, SMALL, Turn};
use super::{Entry, RowCount, WorkloadFile};
use crate::bench::check::{Answer, Fault, Outcome};
use crate::bench::data::Data;
use crate::bench::door::{Batch, Door, Purpose, Rows, Statement};
use crate::bench::workloads::Workload;
use crate::client::{Failure, is_select, printable};

/// Stands for the request's number, where no marker can: in the name of a table.
pub const NUMBER: &str = "${number}";

pub struct FileWorkload {
    door: Door,
    data: Data,
    loads: Vec<Operation>,
    operations: Vec<Operation>,
    /// The running sums of their weights.
    weights: Vec<u64>,
}

struct Operation {
    name: String,
    steps: Vec<Step>,
    rows: Option<RowCount>,
}

enum Step {
    /// With the columns that are checked: the index, name and type of each, and its value.
    Statement(Statement, Vec<Generator>, Vec<(usize, ColumnSpec<'static>, Generator)>),
    /// With its size.
    Batch(Batch, Vec<Generator>, i64),
    Numbered(Purpose, String),
}

impl WorkloadFile {
    pub async fn prepare(&self, door: &Door, data: Data) -> Result<FileWorkload> {
        door.session().refresh_metadata().await?;
        let mut maker = Maker { file: self, door, data, used: BTreeSet::new() };
        let (mut loads, mut operations, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for entry in &self.load {
            loads.push(maker.operation(entry, "the load".into()).await?);
        }
        for (index, entry) in self.run.iter().enumerate() {
            let name = entry.name.as_deref().map_or(format!("run {}", index + 1), printable);
            ensure!(
                operations.iter().all(|it: &Operation| it.name != name),
                "two are named {name}"
            );
            operations.push(maker.operation(entry, name).await?);
            weights.push(weights.last().unwrap_or(&0) + u64::from(entry.weight.unwrap_or(1)));
        }
        let entries = self.load.iter().chain(&self.run);
        for name in self.values.keys().chain(entries.flat_map(|entry| entry.values.keys())) {
            let known = &maker.used;
            ensure!(known.contains(name), "values names {name:?}, but the markers are {known:?}");
        }
        Ok(FileWorkload { door: door.clone(), data, loads, operations, weights })
    }
}

struct Maker<'a> {
    file: &'a WorkloadFile,
    door: &'a Door,
    data: Data,
    /// The names that were given values.
    used: BTreeSet<String>,
}

impl Maker<'_> {
    async fn operation(&mut self, entry: &Entry, name: String) -> Result<Operation> {
        let mut steps = Vec::new();
        for (index, cql) in entry.statements().iter().enumerate() {
            let check = if index + 1 == entry.statements().len() { &entry.check[..] } else { &[] };
            steps.push(self.step(entry, cql, check).await.with_context(|| format!("for {name}"))?);
        }
        Ok(Operation { name, steps, rows: entry.rows })
    }

    async fn step(&mut self, entry: &Entry, cql: &str, check: &[String]) -> Result<Step> {
        let purpose = if is_select(cql) { Purpose::Read } else { Purpose::Change };
        if cql.contains(NUMBER) {
            ensure!(
                entry.batch.is_none() && check.is_empty() && entry.prepared != Some(true),
                "a statement with {NUMBER} cannot be prepared, batched or checked"
            );
            return Ok(Step::Numbered(purpose, cql.to_owned()));
        }
        let door = if entry.prepared == Some(false) { &self.door.unprepared() } else { self.door };
        let statement = door.prepare(purpose, cql).await?;
        let markers = statement.markers().iter().map(|marker| self.generator(entry, marker));
        let markers = markers.collect::<Result<_>>()?;
        if let Some(batch) = entry.batch {
            let whole = Batch::of(statement, batch.kind, batch.size.into()).await?;
            return Ok(Step::Batch(whole, markers, batch.size.into()));
        }
        let (columns, mut checks) =
            (statement.prepared.get_current_result_set_col_specs(), Vec::new());
        for name in check {
            let found = columns.get().get_by_name(name);
            let (index, column) =
                found.with_context(|| format!("no column {name:?} is selected"))?;
            let generator = self.generator(entry, column)?;
            ensure!(
                matches!(column.typ(), ColumnType::Native(_)) && generator.is_repeatable(),
                "{name:?} cannot be checked: only a scalar whose value follows from its row can"
            );
            checks.push((index, column.clone(), generator));
        }
        Ok(Step::Statement(statement, markers, checks))
    }

    fn generator(&mut self, entry: &Entry, marker: &ColumnSpec<'static>) -> Result<Generator> {
        let (name, table) = (marker.name(), marker.table_spec());
        self.used.insert(name.to_owned());
        let state = self.door.session().get_cluster_state();
        let table =
            state.get_keyspace(table.ks_name()).and_then(|it| it.tables.get(table.table_name()));
        let is_payload = table.and_then(|table| table.columns.get(name)).is_some_and(|column| {
            matches!(column.kind, ColumnKind::Regular | ColumnKind::Static)
                && matches!(column.typ, ColumnType::Native(_))
        });
        let size = if is_payload { self.data.value_size } else { SMALL };
        let recipe = entry.values.get(name).or(self.file.values.get(name)).copied();
        Generator::new(name, marker.typ(), recipe, size).with_context(|| format!("for {name:?}"))
    }
}

impl FileWorkload {
    /// Gives the rows of its last statement.
    async fn perform(&self, operation: &Operation, turn: Turn) -> Outcome<u64> {
        let mut rows = 0;
        for step in &operation.steps {
            rows = self.take(step, turn).await?;
        }
        let [least, most] = match operation.rows {
            None => return Ok(rows),
            Some(RowCount::Exactly(count)) => [count; 2],
            Some(RowCount::Between(bounds)) => bounds,
        };
        if !(least..=most).contains(&rows) {
            let (name, key) = (&operation.name, self.data.first_key + turn.row);
            return Err(Fault::Wrong(format!("{name} gave {rows} rows for row {key}")));
        }
        Ok(rows)
    }

    async fn take(&self, step: &Step, turn: Turn) -> Outcome<u64> {
        let values = |markers: &[Generator], turn| {
            Vec::from_iter(markers.iter().map(|marker| marker.value(&self.data, turn)))
        };
        match step {
            Step::Statement(statement, markers, checks) => {
                let mut unchecked = &checks[..];
                let check = |page: &Rows| match page.count() {
                    0 => Ok(()),
                    _ => self.check(page, std::mem::take(&mut unchecked), turn),
                };
                let rows = statement.run_in_pages(&values(markers, turn), check).await?;
                if !unchecked.is_empty() {
                    let key = self.data.first_key + turn.row;
                    return Err(Fault::Wrong(format!("row {key} is missing")));
                }
                Ok(rows)
            }
            Step::Batch(batch, markers, size) => {
                let part = |index| Turn {
                    row: (turn.row + index) % self.data.rows,
                    number: turn.number.wrapping_add(index << 40),
                };
                batch.run((0..*size).map(|index| values(markers, part(index))).collect()).await?;
                Ok(0)
            }
            Step::Numbered(purpose, cql) => {
                let cql = cql.replace(NUMBER, &turn.number.to_string());
                Ok(self.door.run_text(*purpose, cql, None).await?.0.count())
            }
        }
    }

    fn check(
        &self,
        rows: &Rows,
        checks: &[(usize, ColumnSpec, Generator)],
        turn: Turn,
    ) -> Outcome<()> {
        for (index, column, generator) in checks {
            let (value, mut expected) = (generator.value(&self.data, turn), Vec::new());
            let writer = CellWriter::new_without_size(&mut expected);
            value.serialize(column.typ(), writer).map_err(Failure::unreadable)?;
            if rows.cell(*index)? != Some(&expected) {
                let (name, key) = (printable(column.name()), self.data.first_key + turn.row);
                return Err(Fault::Wrong(format!("row {key} has the wrong {name}")));
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Workload for FileWorkload {
    async fn request(&self, number: i64) -> Outcome {
        let lot = self.data.choose(number, 1, self.weights[self.weights.len() - 1]);
        let operation = self.weights.partition_point(|&sum| sum <= lot);
        let turn = Turn { row: self.data.row(number), number };
        let rows = self.perform(&self.operations[operation], turn).await?;
        Ok(Answer { operation, rows, missed: None })
    }

    async fn load(&self, row: i64) -> Outcome<()> {
        for load in &self.loads {
            self.perform(load, Turn { row, number: row }).await?;
        }
        Ok(())
    }

    fn operations(&self) -> Vec<String> {
        self.operations.iter().map(|operation| operation.name.clone()).collect()
    }
}
