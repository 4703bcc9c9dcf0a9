//! The workloads in which a key has one value, in each kind of table.

use anyhow::Result;
use async_trait::async_trait;
use quoit_model::value::list_elements;

use super::Kind::{self, *};
use super::Workload;
use crate::bench::check::{Checker, Fault, Missed, Operation, Outcome};
use crate::bench::data::Data;
use crate::bench::door::{Door, Purpose, Rows, Statement};
use crate::bench::ledger::Ledger;
use crate::bench::values::{Values, next_version};
use crate::client::Failure;

const QUALIFIERS: [&str; 10] = ["q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7", "q8", "q9"];

pub struct Pairs {
    kind: Kind,
    data: Data,
    pub checker: Checker,
    /// Tells this run's values from those of earlier runs, which would hide a lost write.
    version: u64,
    pub write: Statement,
    read: Statement,
    read_back: Statement,
}

impl Pairs {
    pub async fn prepare(door: &Door, kind: Kind, data: Data) -> Result<Self> {
        let table = kind.schema().table;
        let insert = format!("INSERT INTO {table} (value, key) VALUES (?, ?)");
        let (purpose, write) = match kind {
            Mixed => (Purpose::Write, format!("{insert} USING TIMESTAMP ?")),
            InsertIf => (Purpose::Change, format!("{insert} IF NOT EXISTS")),
            WriteCausal | ReadCausal => (Purpose::Change, insert),
            UpdateCausal => (
                Purpose::Change,
                "UPDATE causal USING CONTEXT ? SET value = ? WHERE key = ?".into(),
            ),
            WriteFamily | ReadFamily => {
                (Purpose::Change, "UPDATE families SET f['value'] = ? WHERE key = ?".into())
            }
            Families => (
                Purpose::Write,
                "UPDATE qualified USING TIMESTAMP ? SET f[?] = ? WHERE key = ?".into(),
            ),
            WriteIndexed | Lookup => {
                (Purpose::Write, "INSERT INTO labelled (value, key, label) VALUES (?, ?, ?)".into())
            }
            _ => (Purpose::Write, insert),
        };
        let (columns, by) = match kind {
            WriteCausal | ReadCausal | UpdateCausal => ("siblings(value), context()", "key"),
            WriteFamily | ReadFamily => ("f['value']", "key"),
            Families => ("f[?]", "key"),
            WriteIndexed | Lookup => ("value", "label"),
            _ => ("value", "key"),
        };
        let read = format!("SELECT {columns} FROM {table} WHERE {by} = ?");
        Ok(Self {
            kind,
            data,
            checker: Checker::new(Values::Blobs(data.value_size), data.rows as u64, data.is_loaded),
            version: next_version(),
            write: door.prepare(purpose, &write).await?,
            read: door.prepare(Purpose::Read, &read).await?,
            read_back: door.prepare(Purpose::ReadBack, &read).await?,
        })
    }

    /// `context` is for [`UpdateCausal`].
    async fn write(&self, row: i64, context: Option<&[u8]>) -> Outcome<()> {
        let key = self.data.first_key + row;
        // Only a workload that reads what it overwrites needs to tell its writes apart.
        let version = if let Mixed | Families = self.kind { next_version() } else { self.version };
        let (value, timestamp) = (self.checker.values.make(key as u64, version), version as i64);
        let (family, qualifier) = qualified(key);
        let rows = match self.kind {
            Mixed => self.write.run(&(value, key, timestamp)).await,
            Families => self.write.run(&(timestamp, qualifier, value, family)).await,
            UpdateCausal => self.write.run(&(context, value, key)).await,
            WriteIndexed | Lookup => self.write.run(&(value, key, label(key))).await,
            _ => self.write.run(&(value, key)).await,
        }?;
        if self.kind == InsertIf && !rows.is_applied()? {
            return Err(Fault::Wrong(format!("key {key} exists: give another --first-key")));
        }
        self.checker.ledger.raise(row as u64, version);
        Ok(())
    }

    async fn read(&self, statement: &Statement, row: i64) -> Outcome<(Missed, Rows)> {
        let (key, floor) = (self.data.first_key + row, self.checker.floor(row as u64));
        let (family, qualifier) = qualified(key);
        let rows = match self.kind {
            Families => statement.run(&(qualifier, family)).await,
            WriteIndexed | Lookup => statement.run(&(label(key),)).await,
            _ => statement.run(&(key,)).await,
        }?;
        let judge = |found| self.checker.judge(key as u64, floor, found, format_args!("key {key}"));
        let missed = match (self.kind, rows.cell(0)?) {
            (WriteCausal | ReadCausal | UpdateCausal, Some(list)) => {
                let mut siblings = list_elements(list).map_err(Failure::unreadable)?.into_iter();
                let first = judge(siblings.next())?;
                siblings.try_fold(first, |missed, it| judge(Some(it)).map(|own| missed.and(own)))?
            }
            (_, found) => judge(found)?,
        };
        Ok((missed, rows))
    }

    async fn read_absent(&self, number: i64) -> Outcome {
        // No workload writes a negative key.
        let key = -1 - (self.data.keys.draw(number, 0) >> 1) as i64;
        match self.read.run(&(key,)).await?.count() {
            0 => Ok(Operation::Read.of(0)),
            _ => Err(Fault::Wrong(format!("key {key} was never written, but has a row"))),
        }
    }
}

#[async_trait]
impl Workload for Pairs {
    async fn request(&self, number: i64) -> Outcome {
        let row = self.data.row(number);
        let is_mixed = matches!(self.kind, Mixed | Families);
        if self.kind.only_writes() || is_mixed && self.data.choose(number, 1, 2) == 0 {
            self.write(row, None).await?;
            return Ok(Operation::Write.of(1));
        }
        if self.kind == ReadAbsent {
            return self.read_absent(number).await;
        }
        let (missed, rows) = self.read(&self.read, row).await?;
        if self.kind == UpdateCausal {
            let context = rows.cell(1)?.map(<[u8]>::to_vec);
            drop(rows);
            self.write(row, context.as_deref()).await?;
            return Ok(Operation::ReadModifyWrite.missing(1, missed));
        }
        Ok(Operation::Read.missing(1, missed))
    }

    async fn load(&self, row: i64) -> Outcome<()> {
        self.write(row, None).await
    }

    fn is_exhausted(&self, number: i64) -> bool {
        self.kind == InsertIf && number >= self.data.rows
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.checker.ledger)
    }

    async fn read_back(&self, cell: u64) -> Outcome<Missed> {
        Ok(self.read(&self.read_back, cell as i64).await?.0)
    }
}

/// What an index finds a key by. No two keys share one.
fn label(key: i64) -> String {
    format!("{:016x}", (key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// In [`Families`], neighbouring keys are the qualifiers of one row.
fn qualified(key: i64) -> (i64, &'static str) {
    let count = QUALIFIERS.len() as i64;
    (key / count, QUALIFIERS[(key % count) as usize])
}
