//! Sends requests, as fast as they are answered or at a fixed rate.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::check::{Fault, Operation, Outcome};
use super::progress::Progress;
use super::tally::Tally;
use super::windows::Windows;
use super::workloads::Workload;
use crate::client::{Attempts, Failure};

/// Without a connection requests fail at once, and would starve the task that reconnects.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(1);
/// The runtime's timers round up to a millisecond, and so does its wait for them. That much of a
/// sleeper's lateness is the client's own, and would drown a latency of a tenth of it.
const TIMER_SLACK: Duration = Duration::from_millis(2);
/// How often progress is shown, and a sleeper looks whether it should stop.
const TICK: Duration = Duration::from_millis(250);
/// For each request that is not timed.
const ATTEMPTS: u32 = 4;

#[derive(Clone, Copy)]
pub enum Limit {
    Requests(i64),
    Time(Duration),
}

pub enum Job {
    Load(Arc<dyn Workload>),
    /// With its label.
    Run(Arc<dyn Workload>, String),
    ReadBack(Arc<dyn Workload>, Vec<u64>),
}

/// After the first SIGINT or SIGTERM no more load is offered. The second ends the process.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn on_signals() -> io::Result<Self> {
        let stop = Self::default();
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let (mut signals, stop) = (signal(kind)?, stop.clone());
            tokio::spawn(async move {
                while signals.recv().await.is_some() {
                    if stop.0.swap(true, Ordering::Relaxed) {
                        std::process::exit(1);
                    }
                }
            });
        }
        Ok(stop)
    }

    pub fn is_asked(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub struct Driver {
    /// The most requests in flight.
    pub concurrency: u16,
    pub window: Duration,
    pub keeps_buckets: bool,
    pub is_quiet: bool,
    pub stop: Stop,
}

impl Driver {
    /// `rate` is in requests a second. With none, each is sent when another ends.
    pub async fn drive(&self, job: Job, limit: Limit, rate: Option<u32>) -> Tally {
        let (label, workload, stop) = match &job {
            Job::Load(workload) => ("loading", workload, self.stop.clone()),
            Job::Run(workload, label) => (label.as_str(), workload, self.stop.clone()),
            Job::ReadBack(workload, _) => ("reading back", workload, Stop::default()),
        };
        let mut progress = Progress::new(label, limit, self.is_quiet);
        let tally =
            Tally::new(workload.operations(), Windows::new(self.window, self.keeps_buckets));
        let run = Arc::new(Run {
            job,
            limit,
            rate,
            stop,
            started: Instant::now(),
            next_number: AtomicI64::new(0),
            has_given_up: AtomicBool::new(false),
            tally: Mutex::new(tally),
        });
        let workers: JoinSet<()> = (0..self.concurrency).map(|_| run.clone().work()).collect();
        let mut finished = std::pin::pin!(workers.join_all());
        while timeout(TICK, &mut finished).await.is_err() {
            progress.show(run.started.elapsed(), &run.tally());
        }

        let run = Arc::into_inner(run).expect("the workers have ended");
        let mut tally = run.tally.into_inner().expect("no worker panicked");
        tally.elapsed = run.started.elapsed();
        if let (Limit::Time(duration), Some(rate), false) = (limit, rate, run.stop.is_asked()) {
            // A slow rate's last request may end well before the time does.
            tally.elapsed = tally.elapsed.max(duration);
            let due = duration.saturating_sub(TIMER_SLACK).as_secs_f64() * f64::from(rate);
            tally.unsent = (due as u64).saturating_sub(tally.succeeded() + tally.failed());
        }
        tally.windows.close_until(tally.elapsed);
        tally
    }
}

struct Run {
    job: Job,
    limit: Limit,
    rate: Option<u32>,
    stop: Stop,
    started: Instant,
    next_number: AtomicI64,
    has_given_up: AtomicBool,
    tally: Mutex<Tally>,
}

impl Run {
    async fn work(self: Arc<Self>) {
        while !self.stop.is_asked() && !self.has_given_up.load(Ordering::Relaxed) {
            let number = self.next_number.fetch_add(1, Ordering::Relaxed);
            let mut now = self.started.elapsed();
            let due = self.rate.map_or(now, |rate| Duration::from_secs(number as u64) / rate);
            match self.limit {
                Limit::Requests(requests) if number >= requests => return,
                Limit::Time(duration) if now.max(due) >= duration => return,
                _ if matches!(&self.job, Job::Run(it, _) if it.is_exhausted(number)) => return,
                _ => {}
            }
            // Latency counts from the due time, so a stall is charged to all that it kept waiting.
            let (mut began, is_early) = (due, now < due);
            while now < due {
                sleep((due - now).min(TICK)).await;
                now = self.started.elapsed();
                began = now.min(due + TIMER_SLACK);
                if self.stop.is_asked() {
                    return;
                }
            }
            let outcome = match &self.job {
                Job::Run(workload, _) => workload.request(number).await,
                _ => self.insist(number).await,
            };
            let (has_failed, ended) =
                (matches!(outcome, Err(Fault::Failed(_))), self.started.elapsed());
            {
                let mut tally = self.tally();
                let late = if is_early { &mut tally.overslept } else { &mut tally.late };
                *late += u64::from(now > began + TIMER_SLACK);
                tally.count(outcome, began, ended);
            }
            if has_failed {
                sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }

    /// A request that is not timed is tried again. If it still fails, so would the rest.
    async fn insist(&self, number: i64) -> Outcome {
        let mut attempts = Attempts::up_to(ATTEMPTS);
        loop {
            let outcome = match &self.job {
                Job::ReadBack(workload, cells) => workload.read_back(cells[number as usize]).await,
                Job::Load(workload) | Job::Run(workload, _) => {
                    workload.load(number).await.map(|()| None)
                }
            };
            let Err(Fault::Failed(failure)) = outcome else {
                return outcome.map(|missed| Operation::Read.missing(1, missed));
            };
            if let Err(error) = attempts.after(failure).await {
                self.has_given_up.store(true, Ordering::Relaxed);
                return Err(Failure::Driver(format!("{error:#}")).into());
            }
        }
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().expect("no worker panicked")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STALL: Duration = Duration::from_millis(300);

    /// Stalls on its first request, refuses its second, and fails its third.
    struct Stalling;

    #[async_trait::async_trait]
    impl Workload for Stalling {
        async fn request(&self, number: i64) -> Outcome {
            match number {
                0 => sleep(STALL).await,
                1 => Err(Failure::Refused { class: "Overloaded", message: "full".into() })?,
                2 => Err(Failure::Lost)?,
                _ => {}
            }
            Ok(Operation::Read.of(1))
        }
    }

    #[tokio::test]
    async fn a_stall_is_charged_to_every_request_that_fell_due_in_it() {
        let driver = Driver {
            concurrency: 1,
            window: TICK,
            keeps_buckets: false,
            is_quiet: true,
            stop: Stop::default(),
        };
        let job = Job::Run(Arc::new(Stalling), String::new());
        let tally = driver.drive(job, Limit::Requests(100), Some(1000)).await;
        assert_eq!([tally.succeeded(), tally.refusals.count, tally.errors.count], [98, 1, 1]);
        assert!(tally.late >= 99 && tally.overslept == 0);
        // The last was due 100 ms into the stall.
        assert!(tally.latencies().min() >= 199_000);
    }
}
