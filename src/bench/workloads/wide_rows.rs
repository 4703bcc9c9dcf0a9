//! Large partitions whose rows are overwritten while others read them in slices.

use anyhow::Result;
use async_trait::async_trait;

use super::Workload;
use crate::bench::check::{Checker, Fault, Missed, Operation, Outcome};
use crate::bench::data::{Data, SLICE_ROWS};
use crate::bench::door::{Door, Purpose, Rows, Statement, bigint};
use crate::bench::ledger::Ledger;
use crate::bench::values::{Values, next_version, noise};

pub struct WideRows {
    data: Data,
    checker: Checker,
    insert: Statement,
    select: Statement,
    read_back: Statement,
}

impl WideRows {
    pub async fn prepare(door: &Door, data: Data) -> Result<Self> {
        let insert = "INSERT INTO wide (key, position, value) VALUES (?, ?, ?) USING TIMESTAMP ?";
        let select =
            "SELECT position, value FROM wide WHERE key = ? AND position >= ? AND position < ?";
        Ok(Self {
            data,
            checker: Checker::new(Values::Blobs(data.value_size), data.rows as u64, data.is_loaded),
            insert: door.prepare(Purpose::Write, insert).await?,
            select: door.prepare(Purpose::Read, select).await?,
            read_back: door.prepare(Purpose::ReadBack, select).await?,
        })
    }

    async fn read(&self, select: &Statement, first_row: i64, length: i64) -> Outcome<Missed> {
        let (key, start) = self.data.place(first_row);
        let floors =
            Vec::from_iter((0..length).map(|it| self.checker.floor((first_row + it) as u64)));
        let (mut next, end, mut missed) = (start, start + length, None);
        // Judges the rows up to this position as missing, and then the one that is there.
        let mut advance = |position: i64, value: Option<&[u8]>| -> Outcome<()> {
            for at in next..end.min(position + 1) {
                let (name, floor) = (noise(key as u64, at as u64), floors[(at - start) as usize]);
                let what = format_args!("row {at} of partition {key}");
                let found = value.filter(|_| at == position);
                missed = self.checker.judge(name, floor, found, what)?.or(missed.take());
            }
            if position < next {
                return Err(Fault::Wrong(format!("partition {key} has a row out of place")));
            }
            next = position + 1;
            Ok(())
        };
        let check = |page: &Rows| {
            page.each(|[at, value]| advance(bigint(at).filter(|&at| at < end).unwrap_or(-1), value))
        };
        select.run_in_pages(&(key, start, end), check).await?;
        advance(end, None)?;
        Ok(missed)
    }
}

#[async_trait]
impl Workload for WideRows {
    async fn request(&self, number: i64) -> Outcome {
        if self.data.choose(number, 1, 2) == 0 {
            return self.load(self.data.row(number)).await.map(|()| Operation::Write.of(1));
        }
        let missed = self.read(&self.select, self.data.slice_start(number), SLICE_ROWS).await?;
        Ok(Operation::Read.missing(SLICE_ROWS as u64, missed))
    }

    async fn load(&self, row: i64) -> Outcome<()> {
        let ((key, position), version) = (self.data.place(row), next_version());
        let value = self.checker.values.make(noise(key as u64, position as u64), version);
        self.insert.run(&(key, position, value, version as i64)).await?;
        self.checker.ledger.raise(row as u64, version);
        Ok(())
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.checker.ledger)
    }

    async fn read_back(&self, cell: u64) -> Outcome<Missed> {
        self.read(&self.read_back, cell as i64, 1).await
    }
}
