//! Reads the table `pairs` by token range, and checks that each range has all its keys.

use anyhow::{Context, Result};
use async_trait::async_trait;

use super::pairs::Pairs;
use super::{Kind, Workload};
use crate::bench::check::{Fault, Operation, Outcome};
use crate::bench::data::Data;
use crate::bench::door::{Door, Purpose, Rows, Statement, bigint};

/// The token ranges are cut to hold about this many rows.
const RANGE_ROWS: i64 = 1000;

pub struct Scan {
    data: Data,
    pairs: Pairs,
    select: Statement,
    /// How many of the keys each token range holds.
    range_rows: Vec<u64>,
}

impl Scan {
    pub async fn prepare(door: &Door, data: Data) -> Result<Self> {
        let pairs = Pairs::prepare(door, Kind::Write, data).await?;
        let select = "SELECT key, value FROM pairs WHERE token(key) > ? AND token(key) <= ?";
        let select = door.prepare(Purpose::Read, select).await?;
        Ok(Self { data, range_rows: count_by_range(&pairs.write, data).await?, pairs, select })
    }
}

#[async_trait]
impl Workload for Scan {
    async fn request(&self, number: i64) -> Outcome {
        let ranges = self.range_rows.len();
        let range = number as usize % ranges;
        let bounds = (range_start(range, ranges), range_start(range + 1, ranges));
        let keys = self.data.first_key..self.data.first_key + self.data.rows;
        let mut ours = 0;
        let check = |page: &Rows| {
            page.each(|[key, value]| {
                if let Some(key) = bigint(key).filter(|key| keys.contains(key)) {
                    ours += 1;
                    self.pairs.checker.judge(key as u64, 0, value, format_args!("key {key}"))?;
                }
                Ok(())
            })
        };
        let rows = self.select.run_in_pages(&bounds, check).await?;
        let expected = self.range_rows[range];
        let fault = || format!("the token range {bounds:?} has {ours} of its {expected} keys");
        match ours == expected {
            true => Ok(Operation::Scan.of(rows)),
            false if ours < expected && self.data.is_loaded => {
                Ok(Operation::Scan.missing(rows, Some(fault())))
            }
            false => Err(Fault::Wrong(fault())),
        }
    }

    async fn load(&self, row: i64) -> Outcome<()> {
        self.pairs.load(row).await
    }

    fn requests_in_a_pass(&self) -> Option<i64> {
        Some(self.range_rows.len() as i64)
    }
}

/// The token just before a range, when the ring is cut into equal ones.
fn range_start(range: usize, ranges: usize) -> i64 {
    let offset = u128::from(u64::MAX) * range as u128 / ranges as u128;
    i64::MIN.wrapping_add_unsigned(offset as u64)
}

async fn count_by_range(insert: &Statement, data: Data) -> Result<Vec<u64>> {
    let ranges = (data.rows / RANGE_ROWS).clamp(1, 1 << 20) as usize;
    let ends: Vec<_> = (1..=ranges).map(|range| range_start(range, ranges)).collect();
    let mut counts = vec![0; ranges];
    for key in data.first_key..data.first_key + data.rows {
        let token = insert.prepared.calculate_token(&(None::<&[u8]>, key))?;
        let token = token.context("the server did not name the partition key")?.value();
        counts[ends.partition_point(|&end| end < token)] += 1;
        // This thread also handles signals.
        tokio::task::coop::consume_budget().await;
    }
    Ok(counts)
}
