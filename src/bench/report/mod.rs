//! What a run found, as JSON, as text, and as a page.

mod chart;
mod page;
mod text;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail};
use hdrhistogram::Histogram;
use serde::Serialize;

pub use self::page::Page;
pub use self::text::text;
use super::Args;
use super::door::Protocol;
use super::levels::{Levels, Replication};
use super::tally::Tally;
use super::usage::Usage;
use super::windows::Buckets;
use crate::client::consistency_name;

const VERSION: u32 = 1;
/// A client that has work for this share of the time keeps answers waiting.
const CLIENT_LIMIT: f64 = 0.9;

pub struct Measures {
    pub timed: Tally,
    /// During the timed part.
    pub usage: Usage,
    pub read_back: Tally,
}

/// The field names are those of `--json`.
#[derive(Serialize)]
pub struct Report {
    version: u32,
    workload: String,
    protocol: Protocol,
    consistency: String,
    read_consistency: &'static str,
    write_consistency: &'static str,
    replication: usize,
    /// Whether the levels promise that no read is stale.
    levels_overlap: bool,
    concurrency: u16,
    rate: Option<u32>,
    start_unix_seconds: f64,
    seconds: f64,
    #[serde(flatten)]
    all: Latencies,
    operations: BTreeMap<String, Latencies>,
    requests_per_second: f64,
    rows: u64,
    window_seconds: f64,
    window_requests_per_second: Vec<f64>,
    window_p99_us: Vec<Option<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    window_histograms: Option<Vec<Buckets>>,
    server_cpu_us_per_request: Option<f64>,
    client_cpu_us_per_request: Option<f64>,
    client_busy_share: f64,
    client_was_the_limit: bool,
    overslept_requests: u64,
    late_requests: u64,
    unsent_requests: u64,
    errors: u64,
    first_error: Option<String>,
    refused: u64,
    first_refusal: Option<String>,
    wrong_reads: u64,
    first_wrong_read: Option<String>,
    stale_reads: u64,
    first_stale_read: Option<String>,
    writes_read_back: u64,
    lost_writes: u64,
    first_lost_write: Option<String>,
    read_back_error: Option<String>,
    #[serde(skip)]
    histogram: Histogram<u64>,
}

#[derive(Serialize)]
struct Latencies {
    /// Those that succeeded, here and in every figure made from it.
    requests: u64,
    p50_us: u64,
    p99_us: u64,
    p999_us: u64,
    max_us: u64,
}

impl Latencies {
    fn of(histogram: &Histogram<u64>) -> Self {
        let [p50_us, p99_us, p999_us] =
            [0.5, 0.99, 0.999].map(|it| histogram.value_at_quantile(it));
        Self { requests: histogram.len(), p50_us, p99_us, p999_us, max_us: histogram.max() }
    }
}

impl Report {
    pub fn new(
        args: &Args,
        workload: String,
        levels: Levels,
        replication: Replication,
        Measures { timed, usage, read_back }: Measures,
    ) -> Self {
        let (histogram, seconds) = (timed.latencies(), timed.elapsed.as_secs_f64());
        let requests = histogram.len();
        let for_each = |cpu: Option<Duration>| {
            cpu.filter(|_| requests > 0).map(|cpu| cpu.as_micros() as f64 / requests as f64)
        };
        let operations = timed.operations.iter().filter(|(_, latencies)| !latencies.is_empty());
        let client_busy_share = usage.client_busy.div_duration_f64(timed.elapsed).min(1.0);
        Self {
            version: VERSION,
            workload,
            protocol: args.protocol,
            consistency: levels.to_string(),
            read_consistency: consistency_name(levels.read),
            write_consistency: consistency_name(levels.write),
            replication: replication.factor,
            levels_overlap: replication.overlap(levels),
            concurrency: args.concurrency,
            rate: args.rate,
            start_unix_seconds: timed.started.as_duration().as_secs_f64(),
            seconds,
            all: Latencies::of(&histogram),
            operations: operations.map(|(name, it)| (name.clone(), Latencies::of(it))).collect(),
            requests_per_second: requests as f64 / seconds,
            rows: timed.rows,
            window_seconds: timed.windows.length.as_secs_f64(),
            window_requests_per_second: timed.windows.requests_per_second(),
            window_p99_us: timed.windows.p99_us(),
            window_histograms: timed.windows.buckets(),
            server_cpu_us_per_request: for_each(usage.server_cpu),
            client_cpu_us_per_request: for_each(usage.client_cpu),
            client_busy_share,
            client_was_the_limit: client_busy_share >= CLIENT_LIMIT
                || 100 * timed.overslept > requests,
            overslept_requests: timed.overslept,
            late_requests: timed.late,
            unsent_requests: timed.unsent,
            errors: timed.errors.count,
            first_error: timed.errors.first,
            refused: timed.refusals.count,
            first_refusal: timed.refusals.first,
            wrong_reads: timed.wrong_reads.count,
            first_wrong_read: timed.wrong_reads.first,
            stale_reads: timed.stale_reads.count,
            first_stale_read: timed.stale_reads.first,
            writes_read_back: read_back.succeeded() + read_back.wrong_reads.count,
            lost_writes: read_back.stale_reads.count + read_back.wrong_reads.count,
            first_lost_write: read_back.stale_reads.first.or(read_back.wrong_reads.first),
            read_back_error: read_back.errors.first,
            histogram,
        }
    }

    /// What makes the command fail, the worst first.
    fn failures(&self) -> Vec<String> {
        let broken_promise = self.first_stale_read.as_ref().filter(|_| self.levels_overlap);
        let faults = [
            (self.lost_writes, "acknowledged writes were lost", self.first_lost_write.as_ref()),
            (self.wrong_reads, "reads were wrong", self.first_wrong_read.as_ref()),
            (self.stale_reads, "reads were stale, though the levels overlap", broken_promise),
            (self.errors, "requests failed", self.first_error.as_ref()),
            (self.refused, "requests were refused", self.first_refusal.as_ref()),
        ];
        let line = |(count, what, first): (u64, &str, Option<&String>)| {
            Some(format!("at {}, {count} {what}; the first: {}", self.consistency, first?))
        };
        faults.into_iter().filter_map(line).collect()
    }

    /// What a reader must know, to take the figures rightly.
    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.client_busy_share >= CLIENT_LIMIT {
            warnings.push(format!(
                "the client was the limit: it was busy {:.0}% of the time, so the server can do \
                 more. Give it more --threads, or a machine of its own",
                100.0 * self.client_busy_share
            ));
        } else if self.client_was_the_limit {
            warnings.push(format!(
                "the client was the limit: it woke late for {} requests, and their latency \
                 includes that. Give it a core of its own",
                self.overslept_requests
            ));
        }
        let (late, unsent) = (self.late_requests, self.unsent_requests);
        if 100 * (late + unsent) > self.all.requests {
            warnings.push(format!(
                "the rate was not kept: {late} requests waited for a place in flight, which their \
                 latency includes, and {unsent} were never sent. Either the server fell behind, \
                 or --concurrency is too low"
            ));
        }
        if let Some(error) = &self.read_back_error {
            warnings.push(format!("not all the writes could be read back: {error}"));
        }
        warnings.iter().map(|warning| format!("at {}, {warning}", self.consistency)).collect()
    }
}

pub fn verdict(reports: &[Report], can_load: bool) -> Result<()> {
    let mut failures = Vec::from_iter(reports.iter().flat_map(Report::failures));
    if can_load && reports.iter().any(|report| report.wrong_reads > 0) {
        failures.push(
            "Reads expect rows written with the same --rows, --first-key, --partition-rows and \
             --value-size; --load writes them first, and another --keyspace starts anew."
                .into(),
        );
    }
    if !failures.is_empty() {
        bail!(failures.join("\n"));
    }
    Ok(())
}

/// A line for each run.
pub fn json(reports: &[Report]) -> Result<String> {
    Ok(reports.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?.join("\n"))
}
