use std::fmt;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::ValueEnum;
use serde::Serialize;

use super::Args;
use super::drive::Tally;
use super::windows::Buckets;
use crate::client::consistency_name;

/// The field names are those of `--json`.
#[derive(Serialize)]
pub struct Report {
    workload: String,
    consistency: &'static str,
    concurrency: u16,
    start_unix_seconds: f64,
    seconds: f64,
    /// Those that succeeded, here and in every figure made from it.
    requests: u64,
    requests_per_second: f64,
    window_seconds: f64,
    window_requests_per_second: Vec<f64>,
    window_p99_us: Vec<Option<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    window_histograms: Option<Vec<Buckets>>,
    rows: u64,
    p50_us: u64,
    p99_us: u64,
    p999_us: u64,
    max_us: u64,
    server_cpu_us_per_request: Option<f64>,
    errors: u64,
    first_error: Option<String>,
    wrong_reads: u64,
    first_wrong_read: Option<String>,
}

impl Report {
    pub fn new(args: &Args, tally: Tally, server_cpu: Option<Duration>) -> Self {
        let workload = args.workload.to_possible_value().expect("no workload is hidden");
        let (requests, seconds) = (tally.latencies.len(), tally.elapsed.as_secs_f64());
        Self {
            workload: workload.get_name().to_owned(),
            consistency: consistency_name(args.consistency),
            concurrency: args.concurrency,
            start_unix_seconds: tally.started.as_duration().as_secs_f64(),
            seconds,
            requests,
            requests_per_second: requests as f64 / seconds,
            window_seconds: tally.windows.length.as_secs_f64(),
            window_requests_per_second: tally.windows.requests_per_second(),
            window_p99_us: tally.windows.p99_us(),
            window_histograms: tally.windows.buckets(),
            rows: tally.rows,
            p50_us: tally.latencies.value_at_quantile(0.5),
            p99_us: tally.latencies.value_at_quantile(0.99),
            p999_us: tally.latencies.value_at_quantile(0.999),
            max_us: tally.latencies.max(),
            server_cpu_us_per_request: server_cpu
                .filter(|_| requests > 0)
                .map(|cpu| cpu.as_micros() as f64 / requests as f64),
            errors: tally.errors.count,
            first_error: tally.errors.first,
            wrong_reads: tally.wrong_reads.count,
            first_wrong_read: tally.wrong_reads.first,
        }
    }

    pub fn verdict(&self) -> Result<()> {
        if let Some(first) = &self.first_wrong_read {
            bail!(
                "{} reads were wrong; the first: {first}\nReads expect rows written with the same \
                 --rows, --first-key, --partition-rows and --value-size; --load writes them first.",
                self.wrong_reads
            );
        }
        if let Some(first) = &self.first_error {
            bail!("{} requests failed; the first: {first}", self.errors);
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { workload, consistency, concurrency, requests, seconds, .. } = self;
        writeln!(f, "workload     {workload} at {consistency}, {concurrency} in flight")?;
        writeln!(f, "succeeded    {requests} requests in {seconds:.2} s")?;
        write!(f, "throughput   {:.0} requests/s", self.requests_per_second)?;
        if self.rows != self.requests {
            write!(f, ", {:.0} rows/s", self.rows as f64 / seconds)?;
        }
        if let Some(slowest) = self.window_requests_per_second.iter().copied().reduce(f64::min) {
            write!(f, "\nslowest {} s {slowest:.0} requests/s", self.window_seconds)?;
        }
        let [p50, p99, p999, max] =
            [self.p50_us, self.p99_us, self.p999_us, self.max_us].map(|us| us as f64 / 1000.0);
        writeln!(f, "\nlatency, ms  p50 {p50:.2}, p99 {p99:.2}, p99.9 {p999:.2}, max {max:.2}")?;
        if let Some(cpu) = self.server_cpu_us_per_request {
            writeln!(f, "server CPU   {cpu:.2} µs a request")?;
        }
        write!(f, "errors       {}\nwrong reads  {}", self.errors, self.wrong_reads)
    }
}
