//! Sensors that append readings, and dashboards that ask for the newest.

use anyhow::Result;
use async_trait::async_trait;

use super::Workload;
use crate::bench::check::{Checker, Fault, Missed, Operation, Outcome, below};
use crate::bench::data::Data;
use crate::bench::door::{Door, Purpose, Statement, bigint};
use crate::bench::ledger::Ledger;
use crate::bench::values::{Values, next_version};

pub struct TimeSeries {
    data: Data,
    sensors: i64,
    /// Its cells are the requests that appended, and a reading's version is its time.
    appended: Checker,
    /// Of each sensor.
    newest: Ledger,
    insert: Statement,
    select: Statement,
    read_back: Statement,
}

impl TimeSeries {
    pub async fn prepare(door: &Door, data: Data) -> Result<Self> {
        let insert = "INSERT INTO readings (sensor, micros, value) VALUES (?, ?, ?)";
        let select = "SELECT micros, value FROM readings WHERE sensor = ? LIMIT 10";
        let read_back = "SELECT value FROM readings WHERE sensor = ? AND micros = ?";
        let sensors = (data.rows / data.partition_rows).max(1);
        Ok(Self {
            data,
            sensors,
            appended: Checker::new(Values::Blobs(data.value_size), u64::MAX, false),
            newest: Ledger::new(sensors as u64),
            insert: door.prepare(Purpose::Write, insert).await?,
            select: door.prepare(Purpose::Read, select).await?,
            read_back: door.prepare(Purpose::ReadBack, read_back).await?,
        })
    }

    fn sensor(&self, number: i64) -> i64 {
        self.data.first_key + self.data.keys.pick(number, self.sensors)
    }

    async fn append(&self, number: i64, sensor: i64) -> Outcome {
        let time = next_version();
        let value = self.appended.values.make(sensor as u64, time);
        self.insert.run(&(sensor, time as i64, value)).await?;
        self.newest.raise(sensor as u64, time);
        self.appended.ledger.raise(number as u64, time);
        Ok(Operation::Insert.of(1))
    }

    async fn read_newest(&self, sensor: i64) -> Outcome {
        let floor = self.newest.floor(sensor as u64);
        let rows = self.select.run(&(sensor,)).await?;
        let mut later = u64::MAX;
        rows.each(|[time, value]| {
            let version = value.and_then(|it| self.appended.values.version_of(sensor as u64, it));
            let time =
                bigint(time).map(|it| it as u64).filter(|&it| Some(it) == version && it < later);
            later =
                time.ok_or_else(|| Fault::Wrong(format!("sensor {sensor} has a wrong reading")))?;
            Ok(())
        })?;
        let newest = bigint(rows.cell(0)?).unwrap_or(0) as u64;
        let missed = below(floor, newest, format_args!("the last reading of sensor {sensor}"));
        Ok(Operation::Read.missing(rows.count(), missed))
    }
}

#[async_trait]
impl Workload for TimeSeries {
    async fn request(&self, number: i64) -> Outcome {
        match self.data.choose(number, 1, 10) {
            0 => self.read_newest(self.sensor(number)).await,
            _ => self.append(number, self.sensor(number)).await,
        }
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.appended.ledger)
    }

    async fn read_back(&self, cell: u64) -> Outcome<Missed> {
        let (sensor, time) = (self.sensor(cell as i64), self.appended.floor(cell));
        let rows = self.read_back.run(&(sensor, time as i64)).await?;
        let what = format_args!("reading {time} of sensor {sensor}");
        self.appended.judge(sensor as u64, time, rows.cell(0)?, what)
    }
}
