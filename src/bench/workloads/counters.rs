//! Counters. One holds at least the increments that were acknowledged, and at most those sent.

use anyhow::Result;
use async_trait::async_trait;

use super::Workload;
use crate::bench::check::{Fault, Missed, Operation, Outcome, below};
use crate::bench::data::Data;
use crate::bench::door::{Door, Purpose, Statement, bigint};
use crate::bench::ledger::Ledger;

pub struct Counters {
    data: Data,
    sent: Ledger,
    acknowledged: Ledger,
    add: Statement,
    select: Statement,
    read_back: Statement,
}

impl Counters {
    pub async fn prepare(door: &Door, data: Data) -> Result<Self> {
        let add = "UPDATE tallies SET total = total + 1 WHERE run = ? AND key = ?";
        let select = "SELECT total FROM tallies WHERE run = ? AND key = ?";
        Ok(Self {
            data,
            sent: Ledger::new(data.rows as u64),
            acknowledged: Ledger::new(data.rows as u64),
            add: door.prepare(Purpose::Change, add).await?,
            select: door.prepare(Purpose::Read, select).await?,
            read_back: door.prepare(Purpose::ReadBack, select).await?,
        })
    }

    /// Each run has counters of its own, so that it knows that they start at 0.
    fn key(&self, row: u64) -> (i64, i64) {
        (self.data.keys.seed as i64, self.data.first_key + row as i64)
    }

    async fn read(&self, select: &Statement, row: u64) -> Outcome<Missed> {
        let (key, floor) = (self.key(row), self.acknowledged.floor(row));
        let total = bigint(select.run(&key).await?.cell(0)?).unwrap_or(0) as u64;
        let (key, sent) = (key.1, self.sent.floor(row));
        if total > sent && !self.sent.may_forget() {
            return Err(Fault::Wrong(format!("counter {key} is {total} after {sent} increments")));
        }
        Ok(below(floor, total, format_args!("counter {key}")))
    }
}

#[async_trait]
impl Workload for Counters {
    async fn request(&self, number: i64) -> Outcome {
        let row = self.data.row(number) as u64;
        if self.data.choose(number, 1, 2) == 0 {
            return Ok(Operation::Read.missing(1, self.read(&self.select, row).await?));
        }
        self.sent.add_one(row);
        self.add.run(&self.key(row)).await?;
        self.acknowledged.add_one(row);
        Ok(Operation::Write.of(1))
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.acknowledged)
    }

    async fn read_back(&self, cell: u64) -> Outcome<Missed> {
        self.read(&self.read_back, cell).await
    }
}

/// Only adds, to counters that outlast the run. Their totals are unknown, so nothing is checked.
pub struct Count {
    data: Data,
    add: Statement,
}

impl Count {
    pub async fn prepare(door: &Door, data: Data) -> Result<Self> {
        let add = "UPDATE counts SET total = total + 1 WHERE key = ?";
        Ok(Self { data, add: door.prepare(Purpose::Change, add).await? })
    }
}

#[async_trait]
impl Workload for Count {
    async fn request(&self, number: i64) -> Outcome {
        self.load(self.data.row(number)).await.map(|()| Operation::Write.of(1))
    }

    async fn load(&self, row: i64) -> Outcome<()> {
        self.add.run(&(self.data.first_key + row,)).await?;
        Ok(())
    }
}
