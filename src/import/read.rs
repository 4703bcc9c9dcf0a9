//! Reads one side's rows with their write times and TTLs: by token range, or by key.

use anyhow::{Context, Result};
use bytes::Bytes;
use scylla::deserialize::row::ColumnIterator;
use scylla::response::PagingState;
use scylla::response::query_result::QueryResult;
use scylla::statement::Consistency;
use scylla::statement::prepared::PreparedStatement;

use super::row::{Key, Row, cells, unix_seconds};
use super::side::{Bound, Side, refusal};
use super::table::{Column, Shape, Table, commas};
use crate::client::{decode, show};

pub struct Reader<'a> {
    side: &'a Side<'a>,
    table: &'a Table,
    /// For each of the table's `values`, whether this side tells its write times and TTLs.
    pub is_stamped: Vec<bool>,
    range: PreparedStatement,
    row: PreparedStatement,
    static_row: PreparedStatement,
}

/// The tokens after the first, up to and with the second.
pub type Range = (i64, i64);

pub struct Scan<'a> {
    reader: &'a Reader<'a>,
    range: Range,
    /// `None` after the last page.
    state: Option<PagingState>,
    /// The last one whose static row has been given.
    partition: Option<Key>,
}

impl<'a> Reader<'a> {
    pub async fn new(side: &'a Side<'a>, table: &'a Table, page_size: i32) -> Result<Self> {
        let token = format!("token({})", commas(table.partition_key()));
        let (mut selectors, mut is_stamped) = (vec![token.clone(), commas(&table.key)], Vec::new());
        for column in &table.values {
            let has_stamps = tells_stamps(side, table, column).await?;
            selectors.push(column.to_string());
            selectors.extend(has_stamps.then(|| format!("writetime({column}), ttl({column})")));
            is_stamped.push(has_stamps);
        }
        let select = format!("SELECT {} FROM {table} WHERE", commas(selectors));
        let one = |is_static| format!("{select} {} LIMIT 1", table.restriction(is_static));
        let mut range = side.prepare(&format!("{select} {token} > ? AND {token} <= ?")).await?;
        range.set_page_size(page_size);
        let (row, static_row) = (side.prepare(&one(false)).await?, side.prepare(&one(true)).await?);
        Ok(Self { side, table, is_stamped, range, row, static_row })
    }

    /// Makes [`Self::get`] see even a write that failed after reaching one replica.
    pub fn ask_every_replica(&mut self) {
        self.row.set_consistency(Consistency::All);
        self.static_row.set_consistency(Consistency::All);
    }

    pub fn scan(&'a self, range: Range) -> Scan<'a> {
        Scan { reader: self, range, state: Some(PagingState::start()), partition: None }
    }

    pub async fn get(&self, key: &Key) -> Result<Option<Row>> {
        let statement = if key.is_static { &self.static_row } else { &self.row };
        let values = Vec::from_iter(key.bound());
        let request = async || {
            let now = unix_seconds();
            Ok((self.side.session.execute_unpaged(statement, &values).await?, now))
        };
        let (result, now) = self.side.retry(request).await?;
        Ok(self.rows(result, now)?.into_iter().find(|it| it.key.is_static == key.is_static))
    }

    /// The key as people read it.
    pub fn show(&self, key: &Key) -> String {
        let markers = self.row.get_variable_col_specs();
        let parts = self.table.key.iter().zip(markers.iter()).zip(&key.values);
        commas(parts.map(|((column, marker), value)| {
            format!("{column} = {:.80}", show(Some(&decode(marker.typ(), value))))
        }))
    }

    fn rows(&self, result: QueryResult, read_at: i64) -> Result<Vec<Row>> {
        let (table, mut rows) = (self.table, Vec::new());
        for selected in result.into_rows_result()?.rows::<ColumnIterator>()? {
            let selected = selected?.map(|it| Ok(it?.slice.map(|bytes| bytes.to_bytes())));
            let mut selected = selected.collect::<Result<Vec<Option<Bytes>>>>()?.into_iter();
            let mut next = || selected.next().flatten();
            let token =
                next().and_then(|it| it[..].try_into().ok()).context("a row has no token")?;
            let token = i64::from_be_bytes(token);
            // A partition with only static columns has nulls for its clustering values.
            let key: Vec<_> = table.key.iter().filter_map(|_| next()).collect();
            let (mut statics, mut columns) = (Vec::new(), Vec::new());
            for (column, &is_stamped) in table.values.iter().zip(&self.is_stamped) {
                let parts = [true, is_stamped, is_stamped].map(|it| it.then(&mut next).flatten());
                let cells = cells(&column.shape, parts, read_at).context(column.to_string())?;
                let (own, other) = match column.is_static() {
                    true => (&mut statics, &mut columns),
                    false => (&mut columns, &mut statics),
                };
                own.push(cells);
                other.push(Vec::new());
            }
            if statics.iter().any(|cells| !cells.is_empty()) {
                let values = key.iter().take(table.partition_key().len()).cloned().collect();
                let key = Key { values, is_static: true };
                rows.push(Row { token, key, columns: statics, read_at });
            }
            if key.len() == table.key.len() {
                let key = Key { values: key, is_static: false };
                rows.push(Row { token, key, columns, read_at });
            }
        }
        Ok(rows)
    }
}

impl Scan<'_> {
    pub fn is_done(&self) -> bool {
        self.state.is_none()
    }

    /// A page may be empty and yet not be the last.
    pub async fn next(&mut self) -> Result<Vec<Row>> {
        let Some(state) = &self.state else { return Ok(Vec::new()) };
        let Reader { side, range: statement, .. } = self.reader;
        let request = async || {
            let now = unix_seconds();
            Ok((side.session.execute_single_page(statement, self.range, state.clone()).await?, now))
        };
        let ((result, next), now) = side.retry(request).await?;
        self.state = next.into_paging_control_flow().continue_value();
        let mut rows = self.reader.rows(result, now)?;
        rows.retain(|Row { key, .. }| {
            !key.is_static || self.partition.replace(key.clone()).as_ref() != Some(key)
        });
        Ok(rows)
    }
}

impl Key {
    pub fn bound(&self) -> impl Iterator<Item = Bound> {
        self.values.iter().cloned().map(Some).map(Bound)
    }
}

/// Before version 5, Cassandra refuses to for a collection, or gives one number for many cells.
async fn tells_stamps(side: &Side<'_>, table: &Table, column: &Column) -> Result<bool> {
    use scylla::frame::response::result::ColumnType::Collection;
    if column.shape == Shape::Counter {
        return Ok(false);
    }
    match side.prepare(&format!("SELECT writetime({column}) FROM {table}")).await {
        Ok(probe) => {
            let columns = probe.get_current_result_set_col_specs();
            let is_list = columns.get().iter().any(|it| matches!(it.typ(), Collection { .. }));
            Ok(is_list != (column.shape == Shape::Single))
        }
        Err(error) => refusal(error).map(|_| false),
    }
}
