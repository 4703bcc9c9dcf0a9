//! What one request does, and how its answer is checked.

mod carts;
mod counters;
mod file;
mod kind;
mod pairs;
mod race;
mod scan;
mod slices;
mod time_series;
mod wide_rows;
mod ycsb;

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;

pub use self::file::WorkloadFile;
pub use self::kind::Kind;
use super::check::{Missed, Operation, Outcome};
use super::data::Data;
use super::door::Door;
use super::keys::{Distribution, Keys};
use super::keyspace::Schema;
use super::ledger::Ledger;

/// One run's statements, with what it has written so far.
#[async_trait]
pub trait Workload: Send + Sync {
    /// Requests are numbered from 0.
    async fn request(&self, number: i64) -> Outcome;

    /// Writes a row that requests expect to find, if they expect any.
    async fn load(&self, _row: i64) -> Outcome<()> {
        Ok(())
    }

    /// The writes that can be read back.
    fn ledger(&self) -> Option<&Ledger> {
        None
    }

    /// Of a cell in the ledger. What this misses is lost.
    async fn read_back(&self, _cell: u64) -> Outcome<Missed> {
        unreachable!("a workload with a ledger reads its cells back")
    }

    fn operations(&self) -> Vec<String> {
        Operation::NAMES.map(String::from).into()
    }

    /// Whether it has run out of requests before this one.
    fn is_exhausted(&self, _number: i64) -> bool {
        false
    }

    /// How many requests cover the rows once, unless it takes one for each.
    fn requests_in_a_pass(&self) -> Option<i64> {
        None
    }
}

/// The workload that the command line names.
pub enum Choice {
    Built(Kind),
    File(WorkloadFile),
}

impl Choice {
    pub fn name(&self) -> String {
        match self {
            Self::Built(kind) => kind.name(),
            Self::File(file) => file.name.clone(),
        }
    }

    pub fn schema(&self) -> Schema {
        match self {
            Self::Built(kind) => kind.schema(),
            Self::File(file) => file.schema(),
        }
    }

    /// Whether one of the flags that shape a workload has any effect on this one.
    pub fn takes(&self, flag: &str) -> bool {
        match self {
            Self::Built(kind) => kind.takes(flag),
            Self::File(file) => flag != "--load" || file.has_load(),
        }
    }

    pub fn reads_loaded_rows(&self) -> bool {
        match self {
            Self::Built(kind) => kind.reads_loaded_rows(),
            Self::File(file) => file.has_load(),
        }
    }

    pub fn distribution(&self) -> Distribution {
        match self {
            Self::Built(kind) => kind.distribution(),
            Self::File(_) => Distribution::Uniform,
        }
    }

    pub fn value_size(&self) -> usize {
        if matches!(self, Self::Built(kind) if kind.is_ycsb()) { 100 } else { 200 }
    }

    /// Each run of several draws afresh, and one that needs new keys is given them.
    pub fn data_of(&self, round: i64, data: Data) -> Data {
        let passed = if let Self::Built(Kind::InsertIf) = self { round * data.rows } else { 0 };
        let keys = Keys::new(data.keys.distribution, rand::random());
        Data { first_key: data.first_key + passed, keys, ..data }
    }

    pub async fn prepare(&self, door: &Door, data: Data) -> Result<Arc<dyn Workload>> {
        use Kind::*;
        let kind = match self {
            Self::Built(kind) => *kind,
            Self::File(file) => return Ok(Arc::new(file.prepare(door, data).await?)),
        };
        Ok(match kind {
            A | B | C | D | E | F => Arc::new(ycsb::Ycsb::prepare(door, kind, data).await?),
            TimeSeries => Arc::new(time_series::TimeSeries::prepare(door, data).await?),
            WideRows => Arc::new(wide_rows::WideRows::prepare(door, data).await?),
            Counters => Arc::new(counters::Counters::prepare(door, data).await?),
            Count => Arc::new(counters::Count::prepare(door, data).await?),
            CompareAndSet => Arc::new(race::Race::prepare(door, data).await?),
            Carts => Arc::new(carts::Carts::prepare(door, data).await?),
            Scan => Arc::new(scan::Scan::prepare(door, data).await?),
            WriteSlices | Slice => Arc::new(slices::Slices::prepare(door, kind, data).await?),
            Write | Read | ReadAbsent | Mixed | WriteCausal | ReadCausal | UpdateCausal
            | Families | WriteFamily | ReadFamily | InsertIf | WriteIndexed | Lookup => {
                Arc::new(pairs::Pairs::prepare(door, kind, data).await?)
            }
        })
    }
}
