//! Writes rows to Quoit, each cell with its own timestamp and TTL.
//!
//! Nothing here deletes a whole collection: the application's own deletions, which Quoit has too,
//! decide which of the copied elements show.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use bytes::Bytes;
use quoit_model::value::{quote_name, serialize_list, serialize_map};
use scylla::statement::Consistency;
use scylla::statement::batch::{Batch, BatchType};
use scylla::statement::prepared::PreparedStatement;

use super::row::{Cell, Key, NEVER, Row, Stamp, unix_seconds};
use super::side::{Bound, Side};
use super::table::{Column, Shape, Table, commas};
use crate::client::Failure;

/// For a cell whose timestamp is hidden: whatever the application writes or deletes beats it.
pub const LONG_AGO: i64 = 1;
/// Quoit keeps a deletion for an hour at least. A row that is written well within an hour of being
/// read therefore meets any deletion that came after the read.
const FRESH_SECONDS: i64 = 15 * 60;
const STATEMENTS_PER_BATCH: usize = 512;

type Write<'a> = (&'a PreparedStatement, Vec<Bound>);

pub struct Writer<'a> {
    quoit: &'a Side<'a>,
    table: &'a Table,
    made_by_update: bool,
    /// Makes a row exist by itself.
    insert: Option<PreparedStatement>,
    /// Of regular columns, and of static ones. Each has a marker for every column or field.
    updates: [Option<PreparedStatement>; 2],
    /// By column: removes values from a list, or deletes a counter.
    removals: BTreeMap<usize, PreparedStatement>,
    /// Where each column's markers begin in its update.
    markers: Vec<usize>,
    marker_counts: [usize; 2],
}

/// What a copy of a list takes the place of: these values, unless they were written later.
#[derive(Default)]
pub struct Replaced {
    pub values: BTreeSet<Bytes>,
    pub up_to: Option<i64>,
}

impl Replaced {
    pub fn include(&mut self, cells: &[Cell]) {
        self.values.extend(cells.iter().map(|it| it.value.clone()));
        let times = cells.iter().map(|it| it.stamp.map_or(LONG_AGO, |it| it.written));
        self.up_to = self.up_to.max(times.max());
    }
}

impl<'a> Writer<'a> {
    pub async fn new(quoit: &'a Side<'a>, table: &'a Table, made_by_update: bool) -> Result<Self> {
        let (mut assignments, mut markers) = ([Vec::new(), Vec::new()], Vec::new());
        let mut removals = BTreeMap::new();
        for (index, column) in table.values.iter().enumerate() {
            let own = &mut assignments[usize::from(column.is_static())];
            markers.push(own.len());
            own.extend(assignments_to(column));
            let key = table.restriction(column.is_static());
            let removal = match column.shape {
                Shape::Counter => format!("DELETE {column} FROM {table} WHERE {key}"),
                Shape::List => {
                    format!("UPDATE {table} USING TIMESTAMP ? SET {column} -= ? WHERE {key}")
                }
                _ => continue,
            };
            removals.insert(index, quoit.prepare(&removal).await?);
        }
        let using = if table.has_counters() { "" } else { "USING TIMESTAMP ? AND TTL ?" };
        let (mut insert, mut updates) = (None, [None, None]);
        for (kind, own) in assignments.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            let (own, key) = (commas(own), table.restriction(kind == 1));
            let cql = format!("UPDATE {table} {using} SET {own} WHERE {key}");
            updates[kind] = Some(quoit.prepare(&cql).await?);
        }
        if !table.has_counters() {
            let (key, values) = (commas(&table.key), commas(table.key.iter().map(|_| '?')));
            let cql = format!("INSERT INTO {table} ({key}) VALUES ({values}) {using}");
            insert = Some(quoit.prepare(&cql).await?);
        }
        let marker_counts = assignments.map(|it| it.len());
        Ok(Self { quoit, table, made_by_update, insert, updates, removals, markers, marker_counts })
    }

    /// Of a table without counters.
    pub async fn row(&self, row: &Row) -> Result<()> {
        self.send(row.read_at, |now| {
            let mut writes = Vec::from_iter(self.existence(row, now));
            let mut groups = BTreeMap::new();
            for (index, (column, cells)) in self.table.values.iter().zip(&row.columns).enumerate() {
                if column.shape == Shape::List {
                    let mut replaced = Replaced::default();
                    replaced.include(cells);
                    writes.extend(self.list_writes(&row.key, index, cells, &replaced, now));
                    continue;
                }
                let mut cells = Vec::from_iter(cells);
                cells.sort_by_key(|it| it.stamp);
                for alike in cells.chunk_by(|a, b| a.stamp == b.stamp) {
                    let values =
                        groups.entry(alike[0].stamp).or_insert_with(|| self.unset(&row.key));
                    bind(&column.shape, alike, &mut values[self.markers[index]..]);
                }
            }
            let update = |(stamp, values)| self.update(&row.key, stamp, values, now);
            writes.extend(groups.into_iter().filter_map(update));
            writes
        })
        .await
    }

    pub async fn list(
        &self,
        (key, column): (&Key, usize),
        cells: &[Cell],
        replaced: &Replaced,
        read_at: i64,
    ) -> Result<()> {
        self.send(read_at, |now| self.list_writes(key, column, cells, replaced, now)).await
    }

    /// Adds to a counter, or without an amount deletes it. This is never sent twice: after a
    /// failure that may pass, only a read can tell whether it counted.
    pub async fn counter(&self, (key, column): (&Key, usize), amount: Option<i64>) -> Result<()> {
        let (statement, mut values) = match amount {
            None => (&self.removals[&column], Vec::new()),
            Some(amount) => {
                let mut values = self.unset(key);
                values[self.markers[column]] = Bound::to(amount.to_be_bytes());
                (self.update_of(key), values)
            }
        };
        values.extend(key.bound());
        let request = async { Ok(self.quoit.session.execute_unpaged(statement, values).await?) };
        match self.quoit.once(request).await {
            Err(failure) if !failure.may_pass() => Err(failure.into()),
            _ => Ok(()),
        }
    }

    /// No query shows whether, when or for how long an INSERT made a row exist. The best guess is
    /// that it also wrote the row's oldest cell.
    fn existence(&self, row: &Row, now: i64) -> Option<Write<'_>> {
        let cells = || row.columns.iter().flatten();
        if row.key.is_static || self.made_by_update && cells().next().is_some() {
            return None;
        }
        let oldest = cells().filter_map(|it| it.stamp).min_by_key(|it| (it.written, !it.expires));
        Some((self.insert.as_ref()?, row.key.bound().chain(self.using(oldest, now)?).collect()))
    }

    /// The removal sees the list as it was before the batch, and deletes by position, so it spares
    /// the copy. That is prepended, last elements first, to come before whatever was appended since.
    fn list_writes(
        &self,
        key: &Key,
        column: usize,
        cells: &[Cell],
        replaced: &Replaced,
        now: i64,
    ) -> Vec<Write<'_>> {
        let removal = replaced.up_to.map(|time| {
            let what = [Bound::to(time.to_be_bytes()), Bound::to(serialize_list(&replaced.values))];
            (&self.removals[&column], what.into_iter().chain(key.bound()).collect())
        });
        let copies = cells.chunk_by(|a, b| a.stamp == b.stamp).rev().filter_map(|alike| {
            let mut values = self.unset(key);
            bind(&Shape::List, &Vec::from_iter(alike), &mut values[self.markers[column]..]);
            self.update(key, alike[0].stamp, values, now)
        });
        removal.into_iter().chain(copies).collect()
    }

    fn unset(&self, key: &Key) -> Vec<Bound> {
        vec![Bound::default(); self.marker_counts[usize::from(key.is_static)]]
    }

    fn update_of(&self, key: &Key) -> &PreparedStatement {
        self.updates[usize::from(key.is_static)].as_ref().expect("the row has a column")
    }

    fn update(
        &self,
        key: &Key,
        stamp: Option<Stamp>,
        values: Vec<Bound>,
        now: i64,
    ) -> Option<Write<'_>> {
        let values = self.using(stamp, now)?.into_iter().chain(values).chain(key.bound());
        Some((self.update_of(key), values.collect()))
    }

    /// The timestamp and the TTL, unless that has run out.
    fn using(&self, stamp: Option<Stamp>, now: i64) -> Option<[Bound; 2]> {
        let (written, ttl) = match stamp {
            None => (LONG_AGO, self.table.default_ttl),
            Some(Stamp { written, expires: NEVER }) => (written, 0),
            Some(Stamp { written, expires }) => {
                (written, u32::try_from(expires - now).ok().filter(|left| *left > 0)?)
            }
        };
        Some([Bound::to(written.to_be_bytes()), Bound::to(ttl.to_be_bytes())])
    }

    /// Each attempt works its TTLs out anew.
    async fn send<'s>(
        &'s self,
        read_at: i64,
        writes: impl Fn(i64) -> Vec<Write<'s>>,
    ) -> Result<()> {
        let attempt = async || {
            let now = unix_seconds();
            if now - read_at > FRESH_SECONDS {
                return Ok::<_, Failure>(false);
            }
            for some in writes(now).chunks(STATEMENTS_PER_BATCH) {
                let mut batch = Batch::new(BatchType::Unlogged);
                batch.set_consistency(Consistency::Quorum);
                some.iter().for_each(|&(statement, _)| batch.append_statement(statement.clone()));
                let values = Vec::from_iter(some.iter().map(|(_, values)| values));
                self.quoit.session.batch(&batch, values).await?;
            }
            Ok(true)
        };
        let was_fresh = self.quoit.retry(attempt).await?;
        ensure!(was_fresh, "a row was read too long ago to be sure that it has not been deleted");
        Ok(())
    }
}

fn assignments_to(column: &Column) -> Vec<String> {
    match &column.shape {
        Shape::Single => vec![format!("{column} = ?")],
        Shape::List => vec![format!("{column} = ? + {column}")],
        Shape::Counter | Shape::Set | Shape::Map => vec![format!("{column} += ?")],
        Shape::Fields(names) => {
            names.iter().map(|field| format!("{column}.{} = ?", quote_name(field))).collect()
        }
    }
}

/// Gives cells to the markers of their column's assignments.
fn bind(shape: &Shape, cells: &[&Cell], markers: &mut [Bound]) {
    match shape {
        Shape::List | Shape::Set => {
            markers[0] = Bound::to(serialize_list(cells.iter().map(|it| &it.value)))
        }
        Shape::Map => {
            markers[0] = Bound::to(serialize_map(cells.iter().map(|it| (&it.key, &it.value))))
        }
        _ => cells.iter().for_each(|it| markers[it.position] = Bound(Some(it.value.clone()))),
    }
}
