//! A run cut into equal spans of time, each with the requests that ended in it.

use std::time::Duration;

use hdrhistogram::Histogram;

pub struct Windows {
    pub length: Duration,
    /// Those that ran their full length.
    closed: Vec<Window>,
    /// The latencies of the one that is running.
    open: Histogram<u64>,
    keeps_buckets: bool,
}

struct Window {
    requests: u64,
    p99_us: Option<u64>,
    buckets: Buckets,
}

/// Ascending latencies in microseconds, each with the requests that took up to that long, and
/// longer than the one before.
pub type Buckets = Vec<(u64, u64)>;

/// For microseconds, up to an hour.
pub fn latency_histogram() -> Histogram<u64> {
    Histogram::new_with_max(3_600_000_000, 3).expect("the bounds are valid")
}

impl Windows {
    pub fn new(length: Duration, keeps_buckets: bool) -> Self {
        Self { length, closed: Vec::new(), open: latency_histogram(), keeps_buckets }
    }

    /// `ended` is the time since the start of the run.
    pub fn record(&mut self, ended: Duration, latency: Duration) {
        self.close_until(ended);
        self.open.saturating_record(latency.as_micros() as u64);
    }

    pub fn close_until(&mut self, time: Duration) {
        while self.length * (self.closed.len() as u32 + 1) <= time {
            let requests = self.open.len();
            let p99_us = (requests > 0).then(|| self.open.value_at_quantile(0.99));
            let buckets = if self.keeps_buckets { buckets(&self.open) } else { Vec::new() };
            self.closed.push(Window { requests, p99_us, buckets });
            self.open.reset();
        }
    }

    pub fn requests_per_second(&self) -> Vec<f64> {
        self.closed.iter().map(|it| it.requests as f64 / self.length.as_secs_f64()).collect()
    }

    pub fn p99_us(&self) -> Vec<Option<u64>> {
        self.closed.iter().map(|it| it.p99_us).collect()
    }

    pub fn buckets(&self) -> Option<Vec<Buckets>> {
        self.keeps_buckets.then(|| self.closed.iter().map(|it| it.buckets.clone()).collect())
    }
}

fn buckets(latencies: &Histogram<u64>) -> Buckets {
    let steps = latencies.iter_log(100, 1.05);
    let buckets = steps.map(|step| (step.value_iterated_to(), step.count_since_last_iteration()));
    buckets.filter(|(_, count)| *count > 0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_is_a_window_of_nothing_and_a_partial_window_is_left_out() {
        let mut windows = Windows::new(Duration::from_secs(10), true);
        for (ended, latency) in [(2, 900), (3, 100), (21, 300), (41, 500)] {
            windows.record(Duration::from_secs(ended), Duration::from_micros(latency));
        }
        windows.close_until(Duration::from_secs(45));
        assert_eq!(windows.requests_per_second(), [0.2, 0.0, 0.1, 0.0]);
        assert_eq!(windows.p99_us(), [Some(900), None, Some(300), None]);
        assert!(matches!(windows.buckets().unwrap()[0][..], [(99..=105, 1), (900..=945, 1)]));
    }
}
