//! The command line.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use clap::value_parser;
use scylla::statement::Consistency;

use super::data::{Data, SLICE_ROWS};
use super::door::Protocol;
use super::keys::{Distribution, Keys};
use super::levels::Levels;
use super::values::VALUE_SIZES;
use super::workloads::{Choice, Kind, WorkloadFile};
use crate::client::{Target, parse_consistency};
use crate::misuse::Misuse;

/// Keeps every key, and every sum of keys, well inside a bigint.
const MOST_KEYS: i64 = 1 << 56;
const SHORTEST_WINDOW: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) target: Target,

    /// What to time
    #[arg(long, value_enum, default_value_t = Kind::Write, help_heading = "Workload")]
    #[arg(ignore_case = true)]
    workload: Kind,
    /// Time the schema and statements in this TOML file
    #[arg(long, conflicts_with = "workload", help_heading = "Workload")]
    file: Option<PathBuf>,
    /// How many rows the workload ranges over
    #[arg(long, default_value_t = 1_000_000, help_heading = "Workload")]
    #[arg(value_parser = value_parser!(i64).range(1..MOST_KEYS))]
    rows: i64,
    /// The first key of those rows; move it on to write new ones
    #[arg(long, default_value_t = 0, help_heading = "Workload")]
    #[arg(value_parser = value_parser!(i64).range(0..MOST_KEYS))]
    first_key: i64,
    /// How each request's row is chosen [default: the workload's own]
    #[arg(long, value_enum, help_heading = "Workload")]
    distribution: Option<Distribution>,
    /// Size of each value, such as 10 or 1MiB [default: 200, or 100 for each of YCSB's fields]
    #[arg(long, value_parser = parse_size, help_heading = "Workload")]
    value_size: Option<usize>,
    /// Rows in each partition, where a partition has several [default: 1000]
    #[arg(long, value_parser = value_parser!(i64).range(1..MOST_KEYS), help_heading = "Workload")]
    partition_rows: Option<i64>,
    /// Read each slice from its last row to its first
    #[arg(long, help_heading = "Workload")]
    reversed: bool,

    /// Consistency level of every request. Each of a list, such as ONE,QUORUM, has a run
    #[arg(long, default_value = "QUORUM", value_name = "LEVELS", help_heading = "Consistency")]
    #[arg(value_delimiter = ',', value_parser = parse_consistency)]
    consistency: Vec<Consistency>,
    /// The same, for reads alone
    #[arg(long, value_name = "LEVELS", help_heading = "Consistency")]
    #[arg(value_delimiter = ',', value_parser = parse_consistency)]
    read_consistency: Vec<Consistency>,
    /// The same, for writes alone
    #[arg(long, value_name = "LEVELS", help_heading = "Consistency")]
    #[arg(value_delimiter = ',', value_parser = parse_consistency)]
    write_consistency: Vec<Consistency>,
    /// After a run, read back up to this many of its writes, to count those that were lost
    #[arg(long, default_value_t = 100_000, value_name = "WRITES", help_heading = "Consistency")]
    pub(super) read_back: usize,

    /// Stop after this many requests [default: enough to cover the rows once]
    #[arg(long, value_parser = value_parser!(i64).range(1..), help_heading = "Load")]
    pub(super) requests: Option<i64>,
    /// Stop after this long, such as 30s or 10m
    #[arg(long, conflicts_with = "requests", value_parser = parse_duration, help_heading = "Load")]
    pub(super) duration: Option<Duration>,
    /// Requests in flight, at most
    #[arg(long, default_value_t = 256, help_heading = "Load")]
    #[arg(value_parser = value_parser!(u16).range(1..=30_000))]
    pub(super) concurrency: u16,
    /// Send this many requests a second [default: as many as are answered]
    #[arg(long, value_parser = value_parser!(u32).range(1..), help_heading = "Load")]
    pub(super) rate: Option<u32>,
    /// Threads of this client
    #[arg(long, default_value_t = 1, help_heading = "Load")]
    #[arg(value_parser = value_parser!(u16).range(1..=256))]
    pub(super) threads: u16,

    /// How the requests travel. Setting up always uses CQL
    #[arg(long, value_enum, default_value_t = Protocol::Cql, help_heading = "Connections")]
    pub(super) protocol: Protocol,
    /// The port on which the hosts serve HTTP
    #[arg(long, default_value_t = 9080, help_heading = "Connections")]
    pub(super) http_port: u16,
    /// CQL connections to each node [default: 1]
    #[arg(long, help_heading = "Connections")]
    pub(super) connections: Option<NonZeroU16>,
    /// Send each statement as text, with its values spelled out
    #[arg(long, help_heading = "Connections")]
    pub(super) unprepared: bool,
    /// Send requests only to the nodes that --host names
    #[arg(long, help_heading = "Connections")]
    pub(super) only_hosts: bool,
    /// Count every failure, even one that the driver would retry
    #[arg(long, help_heading = "Connections")]
    pub(super) no_retries: bool,

    /// The only keyspace that is touched. One that holds another's tables is refused
    #[arg(long, default_value = "quoit_bench", value_parser = parse_name, help_heading = "Keyspace")]
    pub(super) keyspace: String,
    /// Its replication factor [default: the number of nodes, up to 3]
    #[arg(long, value_parser = value_parser!(u16).range(1..), help_heading = "Keyspace")]
    pub(super) replication: Option<u16>,
    /// First write the rows, untimed [default: if the table is new, and the workload reads it]
    #[arg(long, help_heading = "Keyspace")]
    pub(super) load: bool,
    /// First drop the keyspace, if this command made it
    #[arg(long, help_heading = "Keyspace")]
    pub(super) fresh: bool,

    /// Print each run as a line of JSON
    #[arg(long, help_heading = "Output")]
    pub(super) json: bool,
    /// Also write a page with charts
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    pub(super) report: Option<PathBuf>,
    /// Show no progress
    #[arg(long, help_heading = "Output")]
    pub(super) quiet: bool,
    /// Also measure each span of this length [default: a hundredth of --duration, or 250ms]
    #[arg(long, value_parser = parse_window, help_heading = "Output")]
    window: Option<Duration>,
    /// With --json, also give each window's latencies in full
    #[arg(long, requires = "json", help_heading = "Output")]
    pub(super) histograms: bool,
    /// Server processes on this machine, such as 101,102,103: reports their CPU for each request
    #[arg(long, value_delimiter = ',', value_name = "PIDS", help_heading = "Output")]
    pub(super) server_pids: Vec<u32>,
}

impl Args {
    /// The workload, if every flag that was given means something to it.
    pub(super) fn choice(&self) -> Result<Choice> {
        ensure!(
            self.workload == Kind::Slice || !self.reversed,
            Misuse::new("--reversed needs --workload slice")
        );
        let choice = match &self.file {
            Some(path) => Choice::File(
                WorkloadFile::read(path, &self.keyspace)
                    .with_context(|| format!("cannot use {}", path.display()))?,
            ),
            None => Choice::Built(self.workload),
        };
        let flags = [
            ("--distribution", self.distribution.is_some()),
            ("--value-size", self.value_size.is_some()),
            ("--partition-rows", self.partition_rows.is_some()),
            ("--load", self.load),
        ];
        for (flag, is_given) in flags {
            ensure!(
                !is_given || choice.takes(flag),
                Misuse::new(format!("{flag} means nothing to {}", choice.name()))
            );
        }
        let smallest = self.rows.min(self.partition_rows.unwrap_or(i64::MAX));
        ensure!(
            !matches!(self.workload, Kind::Slice | Kind::WideRows) || smallest >= SLICE_ROWS,
            Misuse::new(format!(
                "a slice is {SLICE_ROWS} rows, so --rows and --partition-rows must be at least that"
            ))
        );
        ensure!(
            self.protocol == Protocol::Cql || self.connections.is_none(),
            Misuse::new(
                "over HTTP each request in flight has its own connection: give --concurrency, \
                 and not --connections"
            )
        );
        Ok(choice)
    }

    pub(super) fn levels(&self) -> Result<Vec<Levels>> {
        let [reads, writes] = [&self.read_consistency, &self.write_consistency]
            .map(|own| if own.is_empty() { &self.consistency } else { own });
        Levels::pairs(reads, writes)
    }

    pub(super) fn data(&self, choice: &Choice, is_loaded: bool) -> Data {
        Data {
            first_key: self.first_key,
            rows: self.rows,
            partition_rows: self.partition_rows.unwrap_or(1000),
            value_size: self.value_size.unwrap_or(choice.value_size()),
            is_reversed: self.reversed,
            is_loaded,
            keys: Keys::new(self.distribution.unwrap_or(choice.distribution()), rand::random()),
        }
    }

    pub(super) fn window(&self) -> Duration {
        let part = |duration: Duration| {
            (duration / 100).clamp(Duration::from_millis(100), Duration::from_secs(10))
        };
        self.window.or(self.duration.map(part)).unwrap_or(Duration::from_millis(250))
    }
}

fn parse_duration(text: &str) -> Result<Duration> {
    let duration = text.parse::<jiff::SignedDuration>().ok().filter(|span| span.is_positive());
    Ok(duration.context("expected a time such as 30s or 10m")?.unsigned_abs())
}

fn parse_window(text: &str) -> Result<Duration> {
    let window = parse_duration(text)?;
    ensure!(window >= SHORTEST_WINDOW, "a window is at least {SHORTEST_WINDOW:?}");
    Ok(window)
}

fn parse_size(text: &str) -> Result<usize> {
    let size =
        text.parse::<ByteSize>().map_err(|_| anyhow!("expected a size such as 10 or 1MiB"))?;
    let size = usize::try_from(size.0).ok().filter(|size| VALUE_SIZES.contains(size));
    size.with_context(|| {
        let (least, most) = (VALUE_SIZES.start(), ByteSize(*VALUE_SIZES.end() as u64));
        format!("a value has from {least} bytes, which hold its version, to {most}")
    })
}

fn parse_name(text: &str) -> Result<String> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    ensure!(
        is_plain && (1..=48).contains(&text.len()) && !text.starts_with("system"),
        "expected up to 48 small letters, digits and _, which do not start with \"system\""
    );
    Ok(text.to_owned())
}
