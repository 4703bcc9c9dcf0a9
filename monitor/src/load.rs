//! This node's throughput and latency over the last few seconds.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::Operation;
use crate::counts::Totals;
use crate::histogram::Histogram;

const WINDOW_SECONDS: usize = 5;
/// The name of all operations on data together.
const ALL: &str = "all";

#[derive(Debug, Serialize, Deserialize)]
pub struct Load {
    pub operation: String,
    /// These two count from the node's start.
    pub requests: u64,
    pub errors: u64,
    pub per_second: f64,
    pub errors_per_second: f64,
    pub p50_ms: Option<f64>,
    pub p99_ms: Option<f64>,
}

/// Each operation's latencies and errors.
type Snapshot = BTreeMap<&'static str, (Histogram, u64)>;

/// A snapshot for each second, oldest first.
#[derive(Default)]
pub(crate) struct History(VecDeque<(Instant, Snapshot)>);

impl History {
    pub fn push(&mut self, totals: &Totals) {
        if self.0.len() == WINDOW_SECONDS {
            self.0.pop_front();
        }
        self.0.push_back((Instant::now(), snapshot(totals)));
    }

    /// `totals` are no older than any that were pushed.
    pub fn loads(&self, totals: &Totals) -> Vec<Load> {
        let Some((then, earlier)) = self.0.front() else { return Vec::new() };
        let seconds = then.elapsed().as_secs_f64().max(1.0);
        let load = |(operation, (latencies, errors)): (&str, (Histogram, u64))| {
            let recent = latencies.since(&earlier[operation].0);
            Load {
                operation: operation.into(),
                requests: latencies.count(),
                errors,
                per_second: recent.count() as f64 / seconds,
                errors_per_second: (errors - earlier[operation].1) as f64 / seconds,
                p50_ms: recent.quantile(0.5),
                p99_ms: recent.quantile(0.99),
            }
        };
        snapshot(totals).into_iter().map(load).collect()
    }
}

fn snapshot(totals: &Totals) -> Snapshot {
    let sum = |counts: &dyn Fn(Operation) -> bool| {
        let mut latencies = Histogram::default();
        let parts = totals.latencies.iter().filter(|(kind, _)| counts(kind.0));
        parts.for_each(|(_, part)| latencies.merge(part));
        (latencies, totals.faults.iter().filter(|(kind, _)| counts(kind.0)).map(|it| it.1).sum())
    };
    let each = Operation::ALL.iter().map(|&one| (one.name(), sum(&|it| it == one)));
    each.chain([(ALL, sum(&Operation::is_on_data))]).collect()
}
