//! A platform that lives inside one tokio runtime, and follows from a seed.
//!
//! On a current-thread runtime with paused time, one seed gives one history.

mod disk;
mod processor;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};
use tokio::time::{Instant, sleep};

use crate::{Background, Clock, Job, Lane, Platform, Priority, Random};
pub use disk::Disk;
use processor::Processor;

/// The start of 2027, where simulated clocks begin.
const START_MICROS: i64 = 1_798_761_600_000_000;

/// A simulated computer. Dropping it ends its jobs and tasks wherever they are, as a crash would.
pub struct Machine {
    pub disk: Disk,
    hardware: Arc<Hardware>,
    processor: Arc<Processor>,
}

impl Machine {
    pub fn new(seed: u64) -> Self {
        let hardware = Hardware {
            started: Instant::now(),
            clock_at_start: START_MICROS.into(),
            random: Mutex::new(StdRng::seed_from_u64(seed)),
            is_slow: false.into(),
        };
        Self {
            disk: Disk::new(seed),
            hardware: Arc::new(hardware),
            processor: Processor::new(seed),
        }
    }

    pub fn platform(&self) -> Platform {
        let (hardware, processor) = (self.hardware.clone(), self.processor.clone());
        Platform {
            clock: hardware.clone(),
            random: hardware.clone(),
            files: Arc::new(self.disk.clone()),
            background: Arc::new(Life { hardware, processor }),
        }
    }

    /// Cuts the power and starts again. Earlier platforms can no longer run or reach the disk.
    pub fn power_cycle(&mut self) {
        // The disk goes first, so that no task can write as it is dropped.
        self.disk = self.disk.reboot();
        self.processor.stop();
        self.processor = Processor::new(self.hardware.random.lock().random());
    }

    /// While it is frozen nothing runs on it, as after SIGSTOP.
    pub fn set_frozen(&self, is_frozen: bool) {
        self.processor.set_frozen(is_frozen);
    }

    /// While it is slow, a job's step or a wait for the disk may take some milliseconds.
    pub fn set_slow(&self, is_slow: bool) {
        self.hardware.is_slow.store(is_slow, Relaxed);
    }

    /// Steps the time of day, either way. Timers take no notice.
    pub fn shift_clock(&self, micros: i64) {
        self.hardware.clock_at_start.fetch_add(micros, Relaxed);
    }

    /// The message of the first task to panic since the power came on.
    pub fn panic(&self) -> Option<String> {
        self.processor.panic()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.processor.stop();
    }
}

/// What outlasts a power cut, beside the disk.
struct Hardware {
    started: Instant,
    clock_at_start: AtomicI64,
    random: Mutex<StdRng>,
    is_slow: AtomicBool,
}

impl Hardware {
    fn delay(&self) -> Option<Duration> {
        let mut random = self.random.lock();
        let is_delayed = self.is_slow.load(Relaxed) && random.random();
        is_delayed.then(|| Duration::from_millis(random.random_range(1..20)))
    }
}

impl Clock for Hardware {
    fn unix_micros(&self) -> i64 {
        self.clock_at_start.load(Relaxed) + self.started.elapsed().as_micros() as i64
    }
}

impl Random for Hardware {
    fn fill(&self, bytes: &mut [u8]) {
        self.random.lock().fill_bytes(bytes);
    }
}

/// A machine, from one power cut to the next.
struct Life {
    hardware: Arc<Hardware>,
    processor: Arc<Processor>,
}

impl Background for Life {
    fn spawn(&self, _: &str, _: Priority, job: Job) -> io::Result<BoxFuture<'static, ()>> {
        let (running, ended) = futures::channel::oneshot::channel::<()>();
        self.run_task(job.map(|()| drop(running)).boxed());
        Ok(ended.map(drop).boxed())
    }

    fn run_task(&self, task: BoxFuture<'static, ()>) {
        self.processor.spawn(task);
    }

    fn run_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        match self.hardware.delay() {
            Some(delay) => self.run_task(sleep(delay).map(|()| work()).boxed()),
            None => work(),
        }
    }

    fn lanes(&self) -> usize {
        2
    }

    fn run_lanes(&self, lanes: Vec<Lane<'_>>) {
        lanes.into_iter().for_each(|lane| lane());
    }

    fn pause(&self, duration: Duration) -> BoxFuture<'static, ()> {
        sleep(duration).boxed()
    }

    fn step(&self) -> BoxFuture<'static, ()> {
        match self.hardware.delay() {
            Some(delay) => self.pause(delay),
            None => tokio::task::yield_now().boxed(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Aborted;

    const SECOND: Duration = Duration::from_secs(1);

    #[tokio::test(start_paused = true)]
    async fn a_task_waits_while_its_machine_is_frozen_and_ends_with_the_power() {
        let mut machine = Machine::new(0);
        let platform = machine.platform();
        let (mut short, long) = (platform.spawn(sleep(SECOND)), platform.spawn(sleep(9 * SECOND)));
        machine.set_frozen(true);
        assert!(tokio::time::timeout(5 * SECOND, &mut short).await.is_err());
        machine.set_frozen(false);
        assert_eq!(short.await, Ok(()));

        machine.power_cycle();
        assert_eq!(long.await, Err(Aborted));
        assert_eq!(platform.spawn(async {}).await, Err(Aborted));
        assert_eq!(machine.platform().spawn(async {}).await, Ok(()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_panic_ends_one_task_and_is_kept() {
        let machine = Machine::new(0);
        assert_eq!(machine.platform().spawn(async { panic!("oops") }).await, Err::<(), _>(Aborted));
        assert_eq!(machine.platform().spawn(async { 1 }).await, Ok(1));
        assert_eq!(machine.panic().as_deref(), Some("oops"));
    }
}
