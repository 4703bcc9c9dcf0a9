//! `quoit bench`: a load tester for any CQL server, which checks everything that it reads.

mod cpu;
mod data;
mod drive;
mod kind;
mod race;
mod report;
mod setup;
mod windows;
mod workload;

use std::future::pending;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use scylla::statement::Consistency;

use self::cpu::ServerCpu;
use self::data::{Data, SLICE_ROWS};
use self::drive::{Limit, Pace, drive};
use self::kind::Kind;
use self::report::Report;
use self::windows::Windows;
use self::workload::Workload;
use crate::client::{Target, parse_consistency};

/// Keeps every key, and every sum of keys, well inside a bigint.
const MOST_KEYS: i64 = 1 << 60;
const SHORTEST_WINDOW: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// What to time
    #[arg(long, value_enum, default_value_t = Kind::Write)]
    workload: Kind,
    /// How many rows the workload ranges over
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(i64).range(1..MOST_KEYS))]
    rows: i64,
    /// The first key of those rows; move it on to write new ones
    #[arg(long, default_value_t = 0, value_parser = value_parser!(i64).range(0..MOST_KEYS))]
    first_key: i64,
    /// Rows in each partition, for write-slices and slice
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(i64).range(SLICE_ROWS..MOST_KEYS))]
    partition_rows: i64,
    /// Read each slice from its last row to its first
    #[arg(long)]
    reversed: bool,
    /// Stop after this many requests [default: enough to cover the rows once]
    #[arg(long, value_parser = value_parser!(i64).range(1..))]
    requests: Option<i64>,
    /// Stop after this long, such as 30s or 10m
    #[arg(long, conflicts_with = "requests", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// Requests in flight
    #[arg(long, default_value_t = 256, value_parser = value_parser!(u16).range(1..=30_000))]
    concurrency: u16,
    /// Send this many requests a second [default: as many as are answered]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// Also measure throughput and p99 in each span of this length
    #[arg(long, default_value = "10s", value_parser = parse_window)]
    window: Duration,
    /// With --json, also give each window's latencies in full
    #[arg(long, requires = "json")]
    histograms: bool,
    /// Send requests only to the nodes that --host names
    #[arg(long)]
    only_hosts: bool,
    /// Count every failure, even one that the driver would retry
    #[arg(long)]
    no_retries: bool,
    /// Consistency level of every request
    #[arg(long, default_value = "QUORUM", value_parser = parse_consistency)]
    consistency: Consistency,
    /// Replication factor of the keyspace quoit_bench [default: the number of nodes, up to 3]
    #[arg(long, value_parser = value_parser!(u16).range(1..))]
    replication: Option<u16>,
    /// Bytes in each value
    #[arg(long, default_value_t = 200, value_parser = value_parser!(u32).range(..=1 << 24))]
    value_size: u32,
    /// First write the rows that the workload needs, untimed
    #[arg(long)]
    load: bool,
    /// First drop the keyspace quoit_bench
    #[arg(long)]
    fresh: bool,
    /// Server processes on this machine, such as 101,102,103: reports their CPU for each request
    #[arg(long, value_delimiter = ',', value_name = "PIDS")]
    server_pids: Vec<u32>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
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

pub fn run(args: Args) -> Result<()> {
    // One thread: the client often shares its cores with the server that it measures.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let report = runtime.block_on(measure(&args))?;
    let text = if args.json { serde_json::to_string(&report)? } else { report.to_string() };
    let printed = writeln!(io::stdout(), "{text}");
    report.verdict()?;
    Ok(printed?)
}

async fn measure(args: &Args) -> Result<Report> {
    let data = Data {
        first_key: args.first_key,
        rows: args.rows,
        partition_rows: args.partition_rows,
        value_size: args.value_size as usize,
    };
    ensure!(
        args.workload != Kind::Slice || data.rows >= SLICE_ROWS,
        "a slice is {SLICE_ROWS} rows, so --rows must be at least that"
    );
    ensure!(args.workload == Kind::Slice || !args.reversed, "--reversed needs --workload slice");
    let server = ServerCpu::watch(&args.server_pids)?;
    let session = setup::connect(args).await?;
    let pace = Pace { concurrency: args.concurrency, rate: args.rate };
    let windows = || Windows::new(args.window, args.histograms);

    if args.load {
        let loader =
            Workload::prepare(session.clone(), args.workload.loader(), data, false).await?;
        let flat_out = Pace { rate: None, ..pace };
        let tally =
            drive(loader, Limit::Requests(data.rows), flat_out, windows(), pending::<()>()).await;
        Report::new(args, tally, None).verdict().context("cannot load the rows")?;
    }

    let workload = Workload::prepare(session, args.workload, data, args.reversed).await?;
    let limit = match args.duration {
        Some(duration) => Limit::Time(duration),
        None => Limit::Requests(args.requests.unwrap_or(workload.requests_in_a_pass())),
    };
    let cpu_before = server.used();
    let tally = drive(workload, limit, pace, windows(), tokio::signal::ctrl_c()).await;
    let cpu = server.used().zip(cpu_before).map(|(after, before)| after.saturating_sub(before));
    Ok(Report::new(args, tally, cpu))
}
