//! The workloads that are built in, with their tables and their defaults.

use clap::ValueEnum;

use crate::bench::keys::Distribution;
use crate::bench::keyspace::Schema;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    /// YCSB: half reads, half updates
    A,
    /// YCSB: 95% reads, 5% updates
    B,
    /// YCSB: only reads
    C,
    /// YCSB: 95% reads, mostly of the newest rows, 5% inserts
    D,
    /// YCSB: 95% scans of up to 100 rows, 5% inserts
    E,
    /// YCSB: half reads, half read-modify-writes
    F,
    /// 90% appends to a sensor's partition, 10% reads of its last 10 rows
    TimeSeries,
    /// Half writes of a row in a large partition, half reads of 100 neighbours
    WideRows,
    /// Half increments of a counter, half reads
    Counters,
    /// Raise a number IF it is as last seen. Each success counts as a row
    #[value(alias = "conditional")]
    CompareAndSet,
    /// Half reads of a causal cart, half merges of its siblings with one more item
    Carts,
    /// Half new versions of one of a family's 10 qualifiers, half reads of one
    Families,
    /// Write a key and its value
    Write,
    /// Read one
    Read,
    /// Read a key that is never written
    ReadAbsent,
    /// Read and write, half and half
    Mixed,
    /// Read the written keys by token range, about 1,000 a request
    Scan,
    /// Write a row of the partitions that `slice` reads
    WriteSlices,
    /// Read 100 neighbouring rows of a partition
    Slice,
    /// Write a key of a causal table, with no context
    WriteCausal,
    /// Read its siblings and context
    ReadCausal,
    /// Read them, and write with the context: two statements a request
    UpdateCausal,
    /// Write one qualifier of a family
    WriteFamily,
    /// Read that qualifier
    ReadFamily,
    /// Write a new key, IF NOT EXISTS
    InsertIf,
    /// Add to a counter
    Count,
    /// Write a key of an indexed table
    WriteIndexed,
    /// Find one by its index
    Lookup,
}

use Kind::*;

impl Kind {
    pub fn name(self) -> String {
        self.to_possible_value().expect("no workload is hidden").get_name().to_owned()
    }

    pub fn is_ycsb(self) -> bool {
        matches!(self, A | B | C | D | E | F)
    }

    pub fn only_writes(self) -> bool {
        matches!(self, Write | WriteSlices | WriteCausal | WriteFamily | WriteIndexed | InsertIf)
    }

    pub fn distribution(self) -> Distribution {
        match self {
            D => Distribution::Latest,
            _ if self.is_ycsb() => Distribution::Zipfian,
            _ if self.only_writes() || self == UpdateCausal => Distribution::Sequential,
            _ => Distribution::Uniform,
        }
    }

    /// A scan is left out: its job is to say whether rows that were written earlier are there.
    pub fn reads_loaded_rows(self) -> bool {
        let needs_none = matches!(self, Scan | ReadAbsent | Count | CompareAndSet);
        self.takes("--load") && !self.only_writes() && !needs_none
    }

    pub fn takes(self, flag: &str) -> bool {
        match flag {
            "--distribution" => !matches!(self, Scan | ReadAbsent | InsertIf),
            "--value-size" => {
                !matches!(self, WriteSlices | Slice | Counters | Count | CompareAndSet | Carts)
            }
            "--partition-rows" => matches!(self, TimeSeries | WideRows | WriteSlices | Slice),
            "--load" => !matches!(self, TimeSeries | Counters | Carts | InsertIf),
            _ => true,
        }
    }

    pub fn schema(self) -> Schema {
        let pair = "(key bigint PRIMARY KEY, value blob)";
        let causal = &format!("{pair} WITH conflict_resolution = 'causal'");
        let family = "(key bigint PRIMARY KEY, f family<blob>) WITH FAMILY f = {'max_versions': 3}";
        let (table, rest) = match self {
            A | B | C | D | E | F => (
                "usertable",
                "(y_id text PRIMARY KEY, field0 text, field1 text, field2 text, field3 text, \
                 field4 text, field5 text, field6 text, field7 text, field8 text, field9 text)",
            ),
            TimeSeries => (
                "readings",
                "(sensor bigint, micros bigint, value blob, PRIMARY KEY (sensor, micros)) \
                 WITH CLUSTERING ORDER BY (micros DESC)",
            ),
            WideRows => {
                ("wide", "(key bigint, position bigint, value blob, PRIMARY KEY (key, position))")
            }
            Counters => {
                ("tallies", "(run bigint, key bigint, total counter, PRIMARY KEY ((run, key)))")
            }
            CompareAndSet => ("registers", "(key bigint PRIMARY KEY, number bigint)"),
            Carts => ("carts", causal.as_str()),
            Families => ("qualified", family),
            Write | Read | ReadAbsent | Mixed | Scan => ("pairs", pair),
            WriteSlices | Slice => (
                "series",
                "(key bigint, position bigint, reading double, label text, \
                 PRIMARY KEY (key, position))",
            ),
            WriteCausal | ReadCausal | UpdateCausal => ("causal", causal.as_str()),
            WriteFamily | ReadFamily => ("families", family),
            InsertIf => ("claims", pair),
            Count => ("counts", "(key bigint PRIMARY KEY, total counter)"),
            WriteIndexed | Lookup => {
                ("labelled", "(key bigint PRIMARY KEY, label text, value blob)")
            }
        };
        let mut definitions = vec![format!("CREATE TABLE IF NOT EXISTS {table} {rest}")];
        if let WriteIndexed | Lookup = self {
            definitions.push("CREATE INDEX IF NOT EXISTS ON labelled (label)".into());
        }
        Schema { table: table.into(), definitions }
    }
}
