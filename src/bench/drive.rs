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
            rows: 0,
            errors: Faults::default(),
            wrong_reads: Faults::default(),
        }
    }

    fn count(&mut self, answer: Result<Answer>, latency: Duration) {
        match answer {
            Ok(Answer::Right { rows }) => {
                self.rows += rows;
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
            self.tally.lock().expect("no worker panicked").count(answer, sent.elapsed());
            if failed {
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }
}
