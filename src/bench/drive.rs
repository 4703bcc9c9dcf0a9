//! Sends requests, as fast as they are answered or at a fixed rate, and counts how they end.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use hdrhistogram::Histogram;
use jiff::Timestamp;
use tokio::task::JoinSet;

use super::windows::{Windows, latency_histogram};
use super::workload::{Answer, Workload};

/// Without a connection requests fail at once, and would starve the task that reconnects.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub enum Limit {
    Requests(i64),
    Time(Duration),
}

#[derive(Clone, Copy)]
pub struct Pace {
    /// The most requests in flight.
    pub concurrency: u16,
    /// Requests a second. With none, each is sent when another ends.
    pub rate: Option<u32>,
}

#[derive(Clone)]
pub struct Tally {
    pub started: Timestamp,
    pub elapsed: Duration,
    /// In microseconds, of the requests that succeeded.
    pub latencies: Histogram<u64>,
    pub windows: Windows,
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
    fn new(windows: Windows) -> Self {
        Self {
            started: Timestamp::now(),
            elapsed: Duration::ZERO,
            latencies: latency_histogram(),
            windows,
            rows: 0,
            errors: Faults::default(),
            wrong_reads: Faults::default(),
        }
    }

    /// Both times count from the start of the run.
    fn count(&mut self, answer: Result<Answer>, sent: Duration, ended: Duration) {
        match answer {
            Ok(Answer::Right { rows }) => {
                let latency = ended.saturating_sub(sent);
                self.rows += rows;
                self.windows.record(ended, latency);
                self.latencies.saturating_record(latency.as_micros() as u64);
            }
            Ok(Answer::Wrong(fault)) => self.wrong_reads.add(fault),
            Err(error) => self.errors.add(error),
        }
    }
}

struct Run {
    workload: Workload,
    limit: Limit,
    rate: Option<u32>,
    started: Instant,
    next_number: AtomicI64,
    is_interrupted: AtomicBool,
    tally: Mutex<Tally>,
}

/// Once `interruption` ends, no more requests begin.
pub async fn drive(
    workload: Workload,
    limit: Limit,
    pace: Pace,
    windows: Windows,
    interruption: impl Future,
) -> Tally {
    let Pace { concurrency, rate } = pace;
    let (tally, (next_number, is_interrupted)) = (Tally::new(windows).into(), Default::default());
    let started = Instant::now();
    let run = Arc::new(Run { workload, limit, rate, started, next_number, is_interrupted, tally });
    let workers: JoinSet<()> = (0..concurrency).map(|_| run.clone().work()).collect();
    let mut finished = std::pin::pin!(workers.join_all());
    tokio::select! {
        _ = &mut finished => {}
        _ = interruption => {
            run.is_interrupted.store(true, Ordering::Relaxed);
            finished.await;
        }
    }
    let mut tally = run.tally.lock().expect("no worker panicked").clone();
    tally.elapsed = started.elapsed();
    tally.windows.close_until(tally.elapsed);
    tally
}

impl Run {
    async fn work(self: Arc<Self>) {
        while !self.is_interrupted.load(Ordering::Relaxed) {
            let number = self.next_number.fetch_add(1, Ordering::Relaxed);
            let now = self.started.elapsed();
            let due = self.rate.map_or(now, |rate| Duration::from_secs(number as u64) / rate);
            match self.limit {
                Limit::Requests(requests) if number >= requests => return,
                Limit::Time(duration) if now.max(due) >= duration => return,
                _ => {}
            }
            // The server is charged for a request that had to wait for a free worker, but not for
            // a timer that fires late.
            let sent = if due > now {
                tokio::time::sleep(due - now).await;
                self.started.elapsed()
            } else {
                due
            };
            let answer = self.workload.request(number).await;
            let (failed, ended) = (answer.is_err(), self.started.elapsed());
            self.tally.lock().expect("no worker panicked").count(answer, sent, ended);
            if failed {
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }
}
