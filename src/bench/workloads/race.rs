//! Clients that compare-and-set the same keys. Each knows only what its own last request showed it.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use anyhow::Result;
use async_trait::async_trait;

use super::Workload;
use crate::bench::check::{Fault, Missed, Operation, Outcome, below};
use crate::bench::data::Data;
use crate::bench::door::{Door, Purpose, Statement, bigint};
use crate::bench::ledger::Ledger;

/// Two successes from one number are caught if they come within this many of each other.
const WINS_KEPT: usize = 4096;

pub struct Race {
    data: Data,
    registers: Mutex<HashMap<i64, Register>>,
    /// The highest number to which each row was raised.
    ledger: Ledger,
    update: Statement,
    read_back: Statement,
}

#[derive(Default)]
struct Register {
    /// What each client that is between two requests last saw.
    beliefs: VecDeque<Option<i64>>,
    wins: VecDeque<i64>,
}

impl Race {
    pub async fn prepare(door: &Door, data: Data) -> Result<Self> {
        let update = "UPDATE registers SET number = ? WHERE key = ? IF number = ?";
        let select = "SELECT number FROM registers WHERE key = ?";
        Ok(Self {
            data,
            registers: Mutex::default(),
            ledger: Ledger::new(data.rows as u64),
            update: door.prepare(Purpose::Change, update).await?,
            read_back: door.prepare(Purpose::ReadBack, select).await?,
        })
    }

    /// Whether it won.
    async fn raise(&self, row: i64) -> Outcome<bool> {
        let key = self.data.first_key + row;
        let believed = self.with(key, |register| register.beliefs.pop_front()).flatten();
        let next = believed.unwrap_or(0) + 1;
        let rows = self.update.run(&(next, key, believed)).await?;
        let (is_applied, found) = (rows.is_applied()?, bigint(rows.cell(1)?));
        self.with(key, |register| {
            register.beliefs.push_back(if is_applied { Some(next) } else { found });
            match is_applied {
                false if found == believed => {
                    Err(Fault::Wrong(format!("key {key} refused its own number")))
                }
                false => Ok(false),
                true if register.wins.contains(&next) => {
                    Err(Fault::Wrong(format!("two clients raised key {key} to {next}")))
                }
                true => {
                    register.wins.truncate(WINS_KEPT);
                    register.wins.push_front(next);
                    self.ledger.raise(row as u64, next as u64);
                    Ok(true)
                }
            }
        })
    }

    fn with<T>(&self, key: i64, work: impl FnOnce(&mut Register) -> T) -> T {
        work(self.registers.lock().expect("no holder panics").entry(key).or_default())
    }
}

#[async_trait]
impl Workload for Race {
    async fn request(&self, number: i64) -> Outcome {
        Ok(Operation::Write.of(self.raise(self.data.row(number)).await?.into()))
    }

    async fn load(&self, row: i64) -> Outcome<()> {
        self.raise(row).await.map(drop)
    }

    fn ledger(&self) -> Option<&Ledger> {
        Some(&self.ledger)
    }

    async fn read_back(&self, cell: u64) -> Outcome<Missed> {
        let key = self.data.first_key + cell as i64;
        let number = bigint(self.read_back.run(&(key,)).await?.cell(0)?).unwrap_or(0);
        Ok(below(self.ledger.floor(cell), number as u64, format_args!("key {key}")))
    }
}
