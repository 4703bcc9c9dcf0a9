//! Keeps a fixed number of requests in flight, and counts how they end.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use hdrhistogram::Histogram;
use tokio::task::JoinSet;

use super::workload::{Answer, Workload};

/// Without a connection requests fail at once, and would starve the task that reconnects.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(1);
pub const WINDOW: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub enum Limit {
    Requests(i64),
    Time(Duration),
}

#[derive(Clone)]
pub struct Tally {
    pub elapsed: Duration,
    /// In microseconds, of the requests that succeeded.
    pub latencies: Histogram<u64>,
    /// How many requests succeeded in each [`WINDOW`], up to the last in which any did.
    windows: Vec<u64>,
    pub rows: u64,
    pub errors: Faults,
    pub wrong_reads: Faults,
}

#[derive(Clone, Default)]
pub struct Faults {
    pub count: u64,
    pub first: Option<String>,
}

impl Faults {
    fn add(&mut self, fault: impl ToString) {
        self.count += 1;
        self.first.get_or_insert_with(|| fault.to_string());
    }
}

impl Tally {
    fn new() -> Self {
        Self {
            elapsed: Duration::ZERO,
            latencies: Histogram::new_with_max(3_600_000_000, 3).expect("the bounds are valid"),
            windows: Vec::new(),
            rows: 0,
            errors: Faults::default(),
            wrong_reads: Faults::default(),
        }
    }

    /// Requests a second, in each window that ran its full length.
    pub fn window_rates(&self) -> Vec<f64> {
        let count = |window| self.windows.get(window).copied().unwrap_or(0);
        (0..window_at(self.elapsed)).map(|it| count(it) as f64 / WINDOW.as_secs_f64()).collect()
    }

    /// `sent` is the time since the start of the run.
    fn count(&mut self, answer: Result<Answer>, sent: Duration, latency: Duration) {
        match answer {
            Ok(Answer::Right { rows }) => {
                let window = window_at(sent + latency);
                self.windows.resize(self.windows.len().max(window + 1), 0);
                self.windows[window] += 1;
                self.rows += rows;
                self.latencies.saturating_record(latency.as_micros() as u64);
            }
            Ok(Answer::Wrong(fault)) => self.wrong_reads.add(fault),
            Err(error) => self.errors.add(error),
        }
    }
}

fn window_at(time: Duration) -> usize {
    (time.as_secs() / WINDOW.as_secs()) as usize
}

struct Run {
    workload: Workload,
    limit: Limit,
    started: Instant,
    next_number: AtomicI64,
    tally: Mutex<Tally>,
}

pub async fn drive(workload: Workload, limit: Limit, concurrency: u16) -> Tally {
    let tally = Mutex::new(Tally::new());
    let started = Instant::now();
    let run = Arc::new(Run { workload, limit, started, next_number: 0.into(), tally });
    (0..concurrency).map(|_| run.clone().work()).collect::<JoinSet<()>>().join_all().await;
    let tally = run.tally.lock().expect("no worker panicked").clone();
    Tally { elapsed: started.elapsed(), ..tally }
}

impl Run {
    async fn work(self: Arc<Self>) {
        loop {
            let number = self.next_number.fetch_add(1, Ordering::Relaxed);
            let sent = Instant::now();
            match self.limit {
                Limit::Requests(requests) if number >= requests => return,
                Limit::Time(duration) if sent - self.started >= duration => return,
                _ => {}
            }
            let answer = self.workload.request(number).await;
            let failed = answer.is_err();
            self.tally.lock().expect("no worker panicked").count(
                answer,
                sent - self.started,
                sent.elapsed(),
            );
            if failed {
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_is_a_window_of_nothing_and_a_partial_window_is_left_out() {
        let mut tally = Tally { elapsed: Duration::from_secs(45), ..Tally::new() };
        for (sent, latency) in [(1, 1), (2, 1), (9, 12)] {
            let [sent, latency] = [sent, latency].map(Duration::from_secs);
            tally.count(Ok(Answer::Right { rows: 1 }), sent, latency);
        }
        assert_eq!(tally.window_rates(), [0.2, 0.0, 0.1, 0.0]);
    }
}
