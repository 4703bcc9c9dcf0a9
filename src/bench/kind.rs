//! The workloads, with their tables and statements.

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// Write the keys in order
    Write,
    /// Read keys at random
    Read,
    /// Read keys that are never written, at random
    ReadAbsent,
    /// Read and write keys at random, half and half
    Mixed,
    /// Write the partitions that `slice` reads, a row a request
    WriteSlices,
    /// Read 100 neighbouring rows of a partition, at random
    Slice,
    /// Read the written keys by token range, about 1,000 a request
    Scan,
    /// Write the keys of a causal table in order, with no context
    WriteCausal,
    /// Read their siblings and context, at random
    ReadCausal,
    /// Read each of them in order, and write it with its context: two statements a request
    UpdateCausal,
    /// Write one qualifier of a family, for the keys in order
    WriteFamily,
    /// Read that qualifier, at random
    ReadFamily,
    /// Write new keys in order, IF NOT EXISTS
    InsertIf,
    /// Raise a number IF it is as last seen, at random keys. Each success counts as a row
    CompareAndSet,
    /// Add to a counter, at random keys
    Count,
    /// Write the keys of an indexed table in order
    WriteIndexed,
    /// Find one of them by its index, at random
    Lookup,
}

use Kind::*;

impl Kind {
    /// The workload that writes what this one reads.
    pub fn loader(self) -> Self {
        match self {
            Write | Read | ReadAbsent | Mixed | Scan => Write,
            WriteSlices | Slice => WriteSlices,
            WriteCausal | ReadCausal | UpdateCausal => WriteCausal,
            WriteFamily | ReadFamily => WriteFamily,
            WriteIndexed | Lookup => WriteIndexed,
            InsertIf | CompareAndSet | Count => self,
        }
    }

    /// Whether a driver may send its write again when the outcome is unknown.
    pub fn has_idempotent_write(self) -> bool {
        matches!(self.loader(), Write | WriteSlices | WriteIndexed)
    }

    /// Its name, and the statements that create it.
    pub fn table(self) -> (&'static str, &'static [&'static str]) {
        macro_rules! table {
            ($name:literal, $rest:literal $(, $index:literal)?) => {
                ($name, &[concat!("CREATE TABLE IF NOT EXISTS quoit_bench.", $name, " ", $rest) $(, $index)?])
            };
        }
        match self {
            Write | Read | ReadAbsent | Mixed | Scan => {
                table!("pairs", "(key bigint PRIMARY KEY, value blob)")
            }
            WriteSlices | Slice => table!(
                "series",
                "(key bigint, position bigint, reading double, label text, PRIMARY KEY (key, position))"
            ),
            WriteCausal | ReadCausal | UpdateCausal => table!(
                "causal",
                "(key bigint PRIMARY KEY, value blob) WITH conflict_resolution = 'causal'"
            ),
            WriteFamily | ReadFamily => table!(
                "families",
                "(key bigint PRIMARY KEY, f family<blob>) WITH FAMILY f = {'max_versions': 3}"
            ),
            InsertIf => table!("claims", "(key bigint PRIMARY KEY, value blob)"),
            CompareAndSet => table!("registers", "(key bigint PRIMARY KEY, number bigint)"),
            Count => table!("counts", "(key bigint PRIMARY KEY, total counter)"),
            WriteIndexed | Lookup => table!(
                "labelled",
                "(key bigint PRIMARY KEY, label text, value blob)",
                "CREATE INDEX IF NOT EXISTS ON quoit_bench.labelled (label)"
            ),
        }
    }

    pub fn write_statement(self) -> &'static str {
        match self {
            Write | Read | ReadAbsent | Mixed | Scan => {
                "INSERT INTO quoit_bench.pairs (value, key) VALUES (?, ?)"
            }
            WriteSlices | Slice => {
                "INSERT INTO quoit_bench.series (key, position, reading, label) VALUES (?, ?, ?, ?)"
            }
            WriteCausal | ReadCausal => "INSERT INTO quoit_bench.causal (value, key) VALUES (?, ?)",
            UpdateCausal => "UPDATE quoit_bench.causal USING CONTEXT ? SET value = ? WHERE key = ?",
            WriteFamily | ReadFamily => {
                "UPDATE quoit_bench.families SET f['value'] = ? WHERE key = ?"
            }
            InsertIf => "INSERT INTO quoit_bench.claims (value, key) VALUES (?, ?) IF NOT EXISTS",
            CompareAndSet => {
                "UPDATE quoit_bench.registers SET number = ? WHERE key = ? IF number = ?"
            }
            Count => "UPDATE quoit_bench.counts SET total = total + 1 WHERE key = ?",
            WriteIndexed | Lookup => {
                "INSERT INTO quoit_bench.labelled (value, key, label) VALUES (?, ?, ?)"
            }
        }
    }

    pub fn read_statement(self, reversed: bool) -> String {
        let slice = "WHERE key = ? AND position >= ? AND position < ?";
        let (columns, rows) = match self {
            Slice if reversed => {
                ("position, reading, label", &*format!("{slice} ORDER BY position DESC"))
            }
            WriteSlices | Slice => ("position, reading, label", slice),
            Scan => ("key, value", "WHERE token(key) > ? AND token(key) <= ?"),
            WriteIndexed | Lookup => ("value", "WHERE label = ?"),
            WriteCausal | ReadCausal | UpdateCausal => {
                ("siblings(value), context()", "WHERE key = ?")
            }
            WriteFamily | ReadFamily => ("f['value']", "WHERE key = ?"),
            Write | Read | ReadAbsent | Mixed | InsertIf => ("value", "WHERE key = ?"),
            CompareAndSet | Count => ("*", "WHERE key = ?"),
        };
        format!("SELECT {columns} FROM quoit_bench.{} {rows}", self.table().0)
    }
}
