//! The six core workloads of the Yahoo! Cloud Serving Benchmark, with the table and the statements
//! of its Cassandra binding. A row has ten fields. A read takes them all, and an update sets one.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use async_trait::async_trait;
use scylla::value::CqlValue;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Kind, Workload};
use crate::bench::check::{Checker, Fault, Missed, Operation, Outcome};
use crate::bench::data::Data;
use crate::bench::door::{Cell, Door, Purpose, Rows, Statement};
use crate::bench::keys::fnv;
use crate::bench::ledger::Ledger;
use crate::bench::values::{Values, next_version};

const FIELDS: usize = 10;
const LONGEST_SCAN: u64 = 100;

pub struct Ycsb {
    kind: Kind,
    data: Data,
    /// Each field of each row is a cell.
    checker: Checker,
    inserted: Mutex<Inserted>,
    insert: Statement,
    /// One for each field.
    updates: Vec<Statement>,
    select: Statement,
    scan: Statement,
    read_back: Statement,
}

/// Inserts end in any order, and a row may be read once its own and all earlier ones have.
struct Inserted {
    next_row: i64,
    readable_rows: i64,
    ended_early: BTreeSet<i64>,
}

impl Ycsb {
    pub async fn prepare(door: &Door, kind: Kind, data: Data) -> Result<Self> {
        let names = Vec::from_iter((0..FIELDS).map(|field| format!("field{field}")));
        let (fields, markers) = (names.join(", "), "?, ".repeat(FIELDS));
        let insert =
            format!("INSERT INTO usertable ({fields}, y_id) VALUES ({markers}?) USING TIMESTAMP ?");
        let select = format!("SELECT {fields} FROM usertable WHERE y_id = ?");
        let scan =
            format!("SELECT y_id, {fields} FROM usertable WHERE token(y_id) >= token(?) LIMIT ?");
        let mut updates = Vec::new();
        for name in names {
            let update =
                format!("UPDATE usertable USING TIMESTAMP ? SET {name} = ? WHERE y_id = ?");
            updates.push(door.prepare(Purpose::Write, &update).await?);
        }
        let inserted = Inserted {
            next_row: data.rows,
            readable_rows: data.rows,
            ended_early: BTreeSet::new(),
        };
        Ok(Self {
            kind,
            data,
            checker: Checker::new(
                Values::Texts(data.value_size),
                cell(data.rows, 0),
                data.is_loaded,
            ),
            inserted: Mutex::new(inserted),
            insert: door.prepare(Purpose::Write, &insert).await?,
            updates,
            select: door.prepare(Purpose::Read, &select).await?,
            scan: door.prepare(Purpose::Read, &scan).await?,
            read_back: door.prepare(Purpose::ReadBack, &select).await?,
        })
    }

    fn operation(&self, number: i64) -> Operation {
        let (percent, usual, other) = match self.kind {
            Kind::A => (50, Operation::Read, Operation::Write),
            Kind::B => (95, Operation::Read, Operation::Write),
            Kind::D => (95, Operation::Read, Operation::Insert),
            Kind::E => (95, Operation::Scan, Operation::Insert),
            Kind::F => (50, Operation::Read, Operation::ReadModifyWrite),
            _ => return Operation::Read,
        };
        if self.data.choose(number, 1, 100) < percent { usual } else { other }
    }

    fn row(&self, number: i64) -> i64 {
        if !matches!(self.kind, Kind::D | Kind::E) {
            return self.data.row(number);
        }
        // YCSB leaves room for twice the inserts that it expects: here, those of one pass.
        let span = self.data.rows + self.data.rows / 10;
        self.data.keys.pick_while_growing(number, self.inserted().readable_rows, span)
    }

    fn key(&self, row: i64) -> String {
        format!("user{}", fnv(self.data.first_key + row))
    }

    fn value(&self, key: &str, field: usize, version: u64) -> String {
        let value = self.checker.values.make(name(key.as_bytes(), field), version);
        String::from_utf8(value).expect("a text is ASCII")
    }

    fn floors(&self, row: i64) -> [u64; FIELDS] {
        std::array::from_fn(|field| self.checker.floor(cell(row, field)))
    }

    fn judge(&self, key: &[u8], floors: [u64; FIELDS], fields: &[Cell]) -> Outcome<Missed> {
        let (mut missed, shown) = (None, key.escape_ascii());
        for (field, (floor, found)) in floors.into_iter().zip(fields).enumerate() {
            let what = format_args!("field{field} of {shown}");
            missed = self.checker.judge(name(key, field), floor, *found, what)?.or(missed);
        }
        Ok(missed)
    }

    /// A row whose insert failed may be there or not. One that is there is whole, as it was written.
    fn judge_absence(&self, row: i64, floors: [u64; FIELDS]) -> Outcome<Missed> {
        match floors.into_iter().max() {
            Some(0) if row >= self.data.rows => Ok(None),
            floor => self.checker.judge(0, floor.unwrap_or(0), None, self.key(row)),
        }
    }

    async fn read(&self, select: &Statement, row: i64) -> Outcome<Missed> {
        let (key, floors) = (self.key(row), self.floors(row));
        let rows = select.run(&(&key,)).await?;
        if rows.count() == 0 {
            return self.judge_absence(row, floors);
        }
        let mut missed = None;
        rows.each::<FIELDS>(|fields| {
            self.judge(key.as_bytes(), floors, &fields).map(|it| missed = it)
        })?;
        Ok(missed)
    }

    /// The row that it starts at is checked in full. Of the others, only the values are.
    async fn scan(&self, number: i64, row: i64) -> Outcome {
        let (key, floors) = (self.key(row), self.floors(row));
        let length = 1 + self.data.choose(number, 2, LONGEST_SCAN);
        let mut own = None;
        let check = |page: &Rows| {
            page.each::<{ FIELDS + 1 }>(|[found, fields @ ..]| {
                match found.unwrap_or_default() {
                    found if found == key.as_bytes() => {
                        own = Some(self.judge(found, floors, &fields)?)
                    }
                    found => drop(self.judge(found, [0; FIELDS], &fields)?),
                }
                Ok(())
            })
        };
        let rows = self.scan.run_in_pages(&(&key, length as i32), check).await?;
        if rows > length {
            return Err(Fault::Wrong(format!("a scan of {length} rows from {key} gave {rows}")));
        }
        Ok(Operation::Scan.missing(rows, own.map_or_else(|| self.judge_absence(row, floors), Ok)?))
    }

    async fn update(&self, number: i64, row: i64) -> Outcome<()> {
        let field = self.data.choose(number, 2, FIELDS as u64) as usize;
        let (key, version) = (self.key(row), next_version());
        self.updates[field].run(&(version as i64, self.value(&key, field, version), &key)).await?;
        self.checker.ledger.raise(cell(row, field), version);
        Ok(())
    }

    async fn insert_next(&self) -> Outcome<()> {
        let row = {
            let mut inserted = self.inserted();
            inserted.next_row += 1;
            inserted.next_row - 1
        };
        let outcome = self.load(row).await;
        let Inserted { readable_rows, ended_early, .. } = &mut *self.inserted();
        ended_early.insert(row);
        while ended_early.remove(readable_rows) {
            *readable_rows += 1;
        }
        outcome
    }

    fn inserted(&self) -> MutexGuard<'_, Inserted> {
        self.inserted.lock().expect("no holder panics")
    }
}

#[async_trait]
impl Workload for Ycsb {
    async fn request(&self, number: i64) -> Outcome {
        let (operation, row) = (self.operation(number), self.row(number));
        let missed = match operation {
            Operation::Scan => return self.scan(number, row).await,
            Operation::Insert => self.insert_next().await.map(|()| None)?,
            Operation::Write => None,
            Operation::Read | Operation::ReadModifyWrite => self.read(&self.select, row).await?,
        };
        if let Operation::Write | Operation::ReadModifyWrite = operation {
            self.update(number, row).await?;
        }
        Ok(operation.missing(1, missed))
    }

    async fn load(&self, row: i64) -> Outcome<()> {
        let (key, version) = (self.key(row), next_version());
        let mut values = Vec::with_capacity(FIELDS + 2);
        values.extend((0..FIELDS).map(|field| CqlValue::Text(self.value(&key, field, version))));
        values.extend([CqlValue::Text(key), CqlValue::BigInt(version as i64)]);
        self.insert.run(&values).await?;
        (0..FIELDS).for_each(|field| self.checker.ledger.raise(cell(row, field), version));
        Ok(())
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.checker.ledger)
    }

    async fn read_back(&self, cell: u64) -> Outcome<Missed> {
        let (key, field) = (self.key((cell / FIELDS as u64) as i64), cell as usize % FIELDS);
        let rows = self.read_back.run(&(&key,)).await?;
        let (name, floor) = (name(key.as_bytes(), field), self.checker.floor(cell));
        self.checker.judge(name, floor, rows.cell(field)?, format_args!("field{field} of {key}"))
    }

    fn operations(&self) -> Vec<String> {
        Operation::NAMES.map(|name| if name == "write" { "update" } else { name }.to_owned()).into()
    }
}

fn cell(row: i64, field: usize) -> u64 {
    row as u64 * FIELDS as u64 + field as u64
}

/// It follows from the key, since a scan cannot tell which rows it has found.
fn name(key: &[u8], field: usize) -> u64 {
    xxh3_64_with_seed(key, field as u64)
}
