//! The result of a conditional write: `[applied]`, and if it was not, the rows that were in its way.
//!
//! Applications read these by position, so columns, rows and nulls are exactly Cassandra's. It
//! shows what it happened to fetch: static columns only if a condition or a conditional statement
//! names one, and for conditions on static columns alone, the partition's first row.

use std::sync::Arc;

use quoit_coordinator::Coordinator;
use quoit_cql_lite::ColumnSpec;
use quoit_cql_lite::plan::{Condition, Write};
use quoit_model::Consistency;
use quoit_model::data::{Answer, ReadRequest, WholeRow};
use quoit_model::key::KeyRange;
use quoit_model::schema::{Column, ColumnId, Role, Table};
use quoit_model::value::Type;

use super::demands::{Demands, changes_static_row, live_row, names_rows, run_of};
use crate::outcome::put_value;
use crate::select::StoredRow;
use crate::{Columns, Error, Rows};

/// Each row repeats the static values.
const MAX_RESULT_BYTES: usize = 64 << 20;
const ROWS_PER_READ: u32 = 16;

/// A result that has only `[applied]`.
pub(super) fn verdict(table: &Table, is_applied: bool) -> Rows {
    let mut values = Vec::new();
    put_value(&mut values, Some(&[is_applied.into()]));
    Rows { columns: columns(table, &[]), count: 1, values, paging_state: None }
}

fn columns(table: &Table, shown: &[usize]) -> Arc<Columns> {
    let spec = |name: &str, kind: &Type| ColumnSpec { name: name.into(), kind: kind.clone() };
    let others =
        shown.iter().map(|&index| &table.columns[index]).map(|it| spec(&it.name, &it.kind));
    let specs = [spec("[applied]", &Type::Boolean)].into_iter().chain(others).collect();
    Columns::new(&table.keyspace, &table.name, specs).into()
}

pub(super) struct Report<'a> {
    table: &'a Table,
    shown: Vec<usize>,
    /// For each of the table's columns. The others count as null.
    is_fetched: Vec<bool>,
}

impl<'a> Report<'a> {
    pub fn new(writes: impl Iterator<Item = &'a Write>, table: &'a Table, is_batch: bool) -> Self {
        let role = |index: usize| table.columns[index].role;
        let (mut tested, mut is_tested) = (Vec::new(), vec![false; table.columns.len()]);
        let (mut shows_all, mut fetches_regular, mut fetches_static) = (false, false, false);
        for write in writes {
            fetches_regular |= names_rows(write);
            fetches_static |= write.condition.is_some() && changes_static_row(write);
            match &write.condition {
                None => {}
                Some(Condition::Exists | Condition::NotExists) => shows_all = true,
                Some(Condition::Columns(conditions)) => {
                    let mut own = Vec::from_iter(conditions.iter().map(|it| it.column));
                    own.sort_by_key(|&index| role(index) == Role::Static);
                    own.retain(|&index| !std::mem::replace(&mut is_tested[index], true));
                    tested.append(&mut own);
                }
            }
        }
        let is_fetched = |(column, is_tested): (&Column, bool)| match column.role {
            Role::Regular => is_tested || fetches_regular,
            Role::Static => is_tested || fetches_static,
            Role::PartitionKey | Role::Clustering(_) => true,
        };
        let key = 0..table.partition_key().len() + table.clustering().len();
        let mut shown = match (shows_all, is_batch) {
            (true, _) => Vec::from_iter(0..table.columns.len()),
            (false, true) => key.chain(tested).collect(),
            (false, false) => tested,
        };
        // A family may hold more than any result can, and is not read whole.
        shown.retain(|&index| !table.is_family(table.columns[index].id));
        Self {
            table,
            shown,
            is_fetched: table.columns.iter().zip(is_tested).map(is_fetched).collect(),
        }
    }

    /// The result of a write whose conditions failed on `answer`.
    pub async fn of(
        &self,
        demands: &Demands<'_>,
        read: &ReadRequest,
        answer: &Answer,
        serial: Consistency,
        coordinator: &Coordinator,
    ) -> Result<Rows, Error> {
        let live = |run| live_row(self.table, read, run);
        let statics =
            run_of(&demands.partition.static_row(), read, answer).map(live).transpose()?;
        let statics = statics.flatten().filter(|row| {
            let mut own = (0..row.values.len()).filter(|&index| self.is_static(index));
            own.any(|index| self.is_fetched[index] && row.values[index].is_some())
        });
        let tested: Vec<_> = demands.tested(answer).map(live).collect::<Result<_, _>>()?;
        let is_complete = statics.is_some() && self.shown.iter().all(|&it| self.is_static(it));
        let found = if tested.is_empty() && !is_complete {
            let ranges = [KeyRange::under(demands.partition.rows())].into();
            let request = ReadRequest { ranges, row_limit: ROWS_PER_READ, ..read.clone() };
            Vec::from_iter(self.first_row(request, serial, coordinator).await?)
        } else {
            tested.into_iter().flatten().collect()
        };
        match (&found[..], &statics) {
            ([], None) => Ok(verdict(self.table, false)),
            ([], Some(only)) => self.show(std::slice::from_ref(only), Some(only)),
            _ => self.show(&found, statics.as_ref()),
        }
    }

    fn is_static(&self, column: usize) -> bool {
        self.table.columns[column].role == Role::Static
    }

    /// No condition depends on this row, and finding it may take long. So it is no part of the round.
    async fn first_row(
        &self,
        mut request: ReadRequest,
        serial: Consistency,
        coordinator: &Coordinator,
    ) -> Result<Option<StoredRow>, Error> {
        let is_local = serial == Consistency::LocalSerial;
        let level = if is_local { Consistency::LocalQuorum } else { Consistency::Quorum };
        let (table, now) = (self.table, request.now);
        let mut columns = table.columns.iter().zip(&self.is_fetched);
        let fetches_regular =
            columns.any(|(it, is_fetched)| it.role == Role::Regular && *is_fetched);
        let is_marked = |row: &WholeRow| {
            row.cells().any(|cell| cell.column == ColumnId::ROW_MARKER && cell.is_live(now))
        };
        loop {
            let answer = coordinator.read(&request, level).await?;
            answer.check_rows_are_whole().map_err(|row| Error::too_large(&row, table))?;
            let stored = answer.runs.iter().flat_map(|run| run.whole_rows());
            for row in stored.filter(|row| fetches_regular || is_marked(row)) {
                if let Some(row) = live_row(table, &request, &row.to_run())? {
                    return Ok(Some(row));
                }
            }
            if !request.advance(&answer) {
                return Ok(None);
            }
            request.row_limit = request.row_limit.saturating_mul(2);
            tokio::task::yield_now().await;
        }
    }

    fn show(&self, rows: &[StoredRow], statics: Option<&StoredRow>) -> Result<Rows, Error> {
        let mut values = Vec::new();
        for row in rows {
            put_value(&mut values, Some(&[false.into()]));
            for &index in &self.shown {
                let holder = if self.is_static(index) { statics } else { Some(row) };
                let holder = holder.filter(|_| self.is_fetched[index]);
                put_value(&mut values, holder.and_then(|row| row.values[index].as_deref()));
            }
            if values.len() > MAX_RESULT_BYTES {
                return Err(Error::Invalid(format!(
                    "the write was not applied, and the rows that show why take more than {} MiB",
                    MAX_RESULT_BYTES >> 20
                )));
            }
        }
        let (columns, count) = (columns(self.table, &self.shown), rows.len() as u32);
        Ok(Rows { columns, count, values, paging_state: None })
    }
}
