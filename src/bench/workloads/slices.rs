//! Partitions of small rows that never change, read 100 neighbours at a time.

use anyhow::Result;
use async_trait::async_trait;

use super::{Kind, Workload};
use crate::bench::check::{Fault, Missed, Operation, Outcome};
use crate::bench::data::{Data, SLICE_ROWS};
use crate::bench::door::{Door, Purpose, Statement, bigint};
use crate::bench::ledger::Ledger;
use crate::bench::values::{ORIGINAL, noise};

pub struct Slices {
    kind: Kind,
    data: Data,
    ledger: Ledger,
    insert: Statement,
    select: Statement,
    read_back: Statement,
}

impl Slices {
    pub async fn prepare(door: &Door, kind: Kind, data: Data) -> Result<Self> {
        let insert = "INSERT INTO series (key, position, reading, label) VALUES (?, ?, ?, ?)";
        let select = format!(
            "SELECT position, reading, label FROM series \
             WHERE key = ? AND position >= ? AND position < ?{}",
            if data.is_reversed { " ORDER BY position DESC" } else { "" }
        );
        Ok(Self {
            kind,
            data,
            ledger: Ledger::new(data.rows as u64),
            insert: door.prepare(Purpose::Write, insert).await?,
            select: door.prepare(Purpose::Read, &select).await?,
            read_back: door.prepare(Purpose::ReadBack, &select).await?,
        })
    }

    /// Gives what is missing of the rows.
    async fn read(&self, select: &Statement, first_row: i64, length: i64) -> Outcome<Missed> {
        let (key, start) = self.data.place(first_row);
        let rows = select.run(&(key, start, start + length)).await?;
        if rows.count() != length as u64 {
            return Ok(Some(format!("partition {key} has {} of {length} rows", rows.count())));
        }
        let (mut expected, step) =
            if self.data.is_reversed { (start + length - 1, -1) } else { (start, 1) };
        rows.each(|[position, reading, label]| {
            let sample = Sample::at(key, expected);
            if bigint(position) != Some(expected)
                || reading != Some(&sample.reading.to_be_bytes())
                || label != Some(&sample.label)
            {
                return Err(Fault::Wrong(format!("row {expected} of partition {key} is wrong")));
            }
            expected += step;
            Ok(())
        })?;
        Ok(None)
    }
}

#[async_trait]
impl Workload for Slices {
    async fn request(&self, number: i64) -> Outcome {
        if self.kind == Kind::WriteSlices {
            return self.load(self.data.row(number)).await.map(|()| Operation::Write.of(1));
        }
        match self.read(&self.select, self.data.slice_start(number), SLICE_ROWS).await? {
            Some(missing) if !self.data.is_loaded => Err(Fault::Wrong(missing)),
            missed => Ok(Operation::Read.missing(SLICE_ROWS as u64, missed)),
        }
    }

    async fn load(&self, row: i64) -> Outcome<()> {
        let (key, position) = self.data.place(row);
        let sample = Sample::at(key, position);
        let label = str::from_utf8(&sample.label).expect("a label is ASCII");
        self.insert.run(&(key, position, sample.reading, label)).await?;
        self.ledger.raise(row as u64, ORIGINAL);
        Ok(())
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.ledger)
    }

    async fn read_back(&self, cell: u64) -> Outcome<Missed> {
        self.read(&self.read_back, cell as i64, 1).await
    }

    fn requests_in_a_pass(&self) -> Option<i64> {
        (self.kind == Kind::Slice).then_some(self.data.rows / SLICE_ROWS)
    }
}

/// What a row holds beside its key.
struct Sample {
    reading: f64,
    label: [u8; 10],
}

impl Sample {
    fn at(partition: i64, position: i64) -> Self {
        let bits = noise(partition as u64, position as u64);
        let label = std::array::from_fn(|index| b'a' + (bits >> (6 * index) & 63) as u8 % 26);
        Self { reading: (bits >> 11) as f64 / (1u64 << 43) as f64, label }
    }
}
