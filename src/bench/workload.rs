//! What one request does, and how its answer is checked.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Context, Result};
use scylla::client::session::Session;
use scylla::response::PagingState;
use scylla::response::query_result::QueryResult;
use scylla::serialize::row::SerializeRow;
use scylla::statement::prepared::PreparedStatement;

use super::data::{Data, SLICE_ROWS, Sample, noise};
use super::kind::Kind;
use super::race::{Race, first_columns};
use crate::client::Failure;

/// A scan's token ranges are cut to hold about this many rows.
const RANGE_ROWS: i64 = 1000;

pub enum Answer {
    Right { rows: u64 },
    Wrong(String),
}

pub struct Workload {
    session: Arc<Session>,
    kind: Kind,
    data: Data,
    /// Slices are read from their last row to their first.
    reversed: bool,
    /// Makes each run draw other keys, so that it does not find the last run's in a cache.
    seed: u64,
    insert: PreparedStatement,
    select: PreparedStatement,
    /// For a scan: how many of the keys each token range holds.
    range_rows: Vec<u64>,
    race: Race,
}

impl Workload {
    pub async fn prepare(
        session: Arc<Session>,
        kind: Kind,
        data: Data,
        reversed: bool,
    ) -> Result<Self> {
        let mut insert = session.prepare(kind.write_statement()).await?;
        insert.set_is_idempotent(kind.has_idempotent_write());
        let mut select = session.prepare(kind.read_statement(reversed)).await?;
        select.set_is_idempotent(true);
        select.set_use_cached_result_metadata(true);
        let range_rows = if kind == Kind::Scan { count_by_range(&insert, data)? } else { vec![] };
        let (seed, race) = (rand::random(), Race::default());
        Ok(Self { session, kind, data, reversed, seed, insert, select, range_rows, race })
    }

    pub fn requests_in_a_pass(&self) -> i64 {
        match self.kind {
            Kind::Slice => self.data.rows / SLICE_ROWS,
            Kind::Scan => self.range_rows.len() as i64,
            _ => self.data.rows,
        }
    }

    pub async fn request(&self, number: i64) -> Result<Answer> {
        let Data { first_key, rows, .. } = self.data;
        let draw = noise(number, self.seed);
        let next_key = first_key + number % rows;
        let any_key = first_key + (draw % rows as u64) as i64;
        match self.kind {
            Kind::Write | Kind::WriteCausal | Kind::WriteFamily => self.write(next_key).await,
            Kind::UpdateCausal => self.update_causal(next_key).await,
            Kind::InsertIf => self.insert_if(next_key).await,
            Kind::CompareAndSet => self.race.run(&self.session, &self.insert, any_key).await,
            Kind::Count => self.count(any_key).await,
            Kind::WriteIndexed => self.write_indexed(next_key).await,
            Kind::Lookup => self.lookup(any_key).await,
            Kind::Mixed if number % 2 == 0 => self.write(any_key).await,
            Kind::Read | Kind::Mixed | Kind::ReadFamily => self.read(any_key).await,
            Kind::ReadCausal => Ok(self.read_causal(any_key).await?.0),
            // No workload writes a negative key.
            Kind::ReadAbsent => self.read_absent(-1 - (draw >> 1) as i64).await,
            Kind::WriteSlices => self.write_sample(number % rows).await,
            Kind::Slice => self.slice(self.data.slice_start(draw)).await,
            Kind::Scan => self.scan(number as usize % self.range_rows.len()).await,
        }
    }

    async fn write(&self, key: i64) -> Result<Answer> {
        self.execute(&self.insert, (self.data.value(key), key)).await?;
        Ok(Answer::Right { rows: 1 })
    }

    async fn execute(
        &self,
        statement: &PreparedStatement,
        values: impl SerializeRow,
    ) -> Result<QueryResult> {
        Ok(self.session.execute_unpaged(statement, values).await.map_err(Failure::from)?)
    }

    async fn insert_if(&self, key: i64) -> Result<Answer> {
        Ok(match first_columns(self.execute(&self.insert, (self.data.value(key), key)).await?)? {
            (true, _) => Answer::Right { rows: 1 },
            _ => Answer::Wrong(format!("key {key} exists: give --fresh, or another --first-key")),
        })
    }

    async fn count(&self, key: i64) -> Result<Answer> {
        self.execute(&self.insert, (key,)).await.map(|_| Answer::Right { rows: 1 })
    }

    async fn write_indexed(&self, key: i64) -> Result<Answer> {
        self.execute(&self.insert, (self.data.value(key), key, Data::label(key))).await?;
        Ok(Answer::Right { rows: 1 })
    }

    async fn lookup(&self, key: i64) -> Result<Answer> {
        self.check_value(key, self.execute(&self.select, (Data::label(key),)).await?)
    }

    /// Also gives the context.
    async fn read_causal(&self, key: i64) -> Result<(Answer, Vec<u8>)> {
        let result = self.execute(&self.select, (key,)).await?.into_rows_result()?;
        let (siblings, context) =
            result.maybe_first_row::<(Vec<&[u8]>, Vec<u8>)>()?.unwrap_or_default();
        let value = self.data.value(key);
        let answer = match !siblings.is_empty() && siblings.iter().all(|sibling| *sibling == value)
        {
            true => Answer::Right { rows: 1 },
            false => Answer::Wrong(format!("key {key} is missing, or has the wrong value")),
        };
        Ok((answer, context))
    }

    async fn update_causal(&self, key: i64) -> Result<Answer> {
        let (answer, context) = self.read_causal(key).await?;
        self.execute(&self.insert, (context, self.data.value(key), key)).await.map(|_| answer)
    }

    async fn read(&self, key: i64) -> Result<Answer> {
        self.check_value(key, self.execute(&self.select, (key,)).await?)
    }

    fn check_value(&self, key: i64, result: QueryResult) -> Result<Answer> {
        Ok(match result.into_rows_result()?.maybe_first_row::<(Option<&[u8]>,)>()? {
            None => Answer::Wrong(format!("key {key} is missing")),
            Some((value,)) if value == Some(&self.data.value(key)) => Answer::Right { rows: 1 },
            Some(_) => Answer::Wrong(format!("key {key} has the wrong value")),
        })
    }

    async fn read_absent(&self, key: i64) -> Result<Answer> {
        Ok(match self.execute(&self.select, (key,)).await?.into_rows_result()?.rows_num() {
            0 => Answer::Right { rows: 0 },
            _ => Answer::Wrong(format!("key {key} was never written, but has a row")),
        })
    }

    async fn write_sample(&self, row: i64) -> Result<Answer> {
        let (key, position) = self.data.place(row);
        let sample = Sample::at(key, position);
        let values = (key, position, sample.reading, sample.label());
        self.execute(&self.insert, values).await?;
        Ok(Answer::Right { rows: 1 })
    }

    async fn slice(&self, first_row: i64) -> Result<Answer> {
        let (key, start) = self.data.place(first_row);
        let values = (key, start, start + SLICE_ROWS);
        let result = self.execute(&self.select, values).await?.into_rows_result()?;
        let rows = result.rows_num() as u64;
        if rows != SLICE_ROWS as u64 {
            return Ok(Answer::Wrong(format!("a slice of partition {key} has {rows} rows")));
        }
        for (row, index) in result.rows::<(i64, Option<f64>, Option<&str>)>()?.zip(0..) {
            let position = start + if self.reversed { SLICE_ROWS - 1 - index } else { index };
            let sample = Sample::at(key, position);
            if row? != (position, Some(sample.reading), Some(sample.label())) {
                return Ok(Answer::Wrong(format!("row {position} of partition {key} is wrong")));
            }
        }
        Ok(Answer::Right { rows })
    }

    async fn scan(&self, range: usize) -> Result<Answer> {
        let ranges = self.range_rows.len();
        let bounds = (range_start(range, ranges), range_start(range + 1, ranges));
        let (mut rows, mut ours) = (0, 0);
        let mut paging = ControlFlow::Continue(PagingState::start());
        while let ControlFlow::Continue(state) = paging {
            let page = self.session.execute_single_page(&self.select, bounds, state).await;
            let (page, next) = page.map_err(Failure::from)?;
            paging = next.into_paging_control_flow();
            for row in page.into_rows_result()?.rows::<(i64, Option<&[u8]>)>()? {
                let (key, value) = row?;
                rows += 1;
                if self.data.holds(key) {
                    ours += 1;
                    if value != Some(&self.data.value(key)) {
                        return Ok(Answer::Wrong(format!("key {key} has the wrong value")));
                    }
                }
            }
        }
        let expected = self.range_rows[range];
        Ok(if ours == expected {
            Answer::Right { rows }
        } else {
            Answer::Wrong(format!("the token range {bounds:?} has {ours} of its {expected} keys"))
        })
    }
}

/// The token just before a range, when the ring is cut into equal ones.
fn range_start(range: usize, ranges: usize) -> i64 {
    let offset = u128::from(u64::MAX) * range as u128 / ranges as u128;
    i64::MIN.wrapping_add_unsigned(offset as u64)
}

fn count_by_range(insert: &PreparedStatement, data: Data) -> Result<Vec<u64>> {
    let ranges = (data.rows / RANGE_ROWS).clamp(1, 1 << 20) as usize;
    let ends: Vec<_> = (1..=ranges).map(|range| range_start(range, ranges)).collect();
    let mut counts = vec![0; ranges];
    for key in data.first_key..data.first_key + data.rows {
        let token = insert.calculate_token(&(None::<&[u8]>, key))?;
        let token = token.context("the server did not name the partition key")?.value();
        counts[ends.partition_point(|&end| end < token)] += 1;
    }
    Ok(counts)
}
