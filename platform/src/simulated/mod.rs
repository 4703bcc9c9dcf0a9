//! A platform that lives inside one tokio runtime, and follows from a seed.
//!
//! On a current-thread runtime with paused time, one seed gives one history.

mod disk;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::{Background, Clock, Job, Platform, Priority, Random};
pub use disk::Disk;

/// The start of 2027, where simulated clocks begin.
const START_MICROS: i64 = 1_798_761_600_000_000;

/// A simulated computer. Dropping it ends its jobs wherever they are, as a crash would.
pub struct Machine {
    pub disk: Disk,
    system: Arc<System>,
}

impl Machine {
    pub fn new(seed: u64) -> Self {
        let system = System {
            started: Instant::now(),
            random: Mutex::new(StdRng::seed_from_u64(seed)),
            jobs: Mutex::default(),
        };
        Self { disk: Disk::new(seed), system: Arc::new(system) }
    }

    pub fn platform(&self) -> Platform {
        Platform {
            clock: self.system.clone(),
            random: self.system.clone(),
            files: Arc::new(self.disk.clone()),
            background: self.system.clone(),
        }
    }

    /// Cuts the power and starts again. Earlier platforms can no longer reach the disk.
    pub fn power_cycle(&mut self) {
        self.system.jobs.lock().abort_all();
        self.disk = self.disk.reboot();
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.system.jobs.lock().abort_all();
    }
}

struct System {
    started: Instant,
    random: Mutex<StdRng>,
    jobs: Mutex<JoinSet<()>>,
}

impl Clock for System {
    fn unix_micros(&self) -> i64 {
        START_MICROS + self.started.elapsed().as_micros() as i64
    }
}

impl Random for System {
    fn fill(&self, bytes: &mut [u8]) {
        self.random.lock().fill_bytes(bytes);
    }
}

impl Background for System {
    fn spawn(&self, _: &str, _: Priority, job: Job) -> io::Result<BoxFuture<'static, ()>> {
        let (running, ended) = futures::channel::oneshot::channel::<()>();
        self.jobs.lock().spawn(job.map(|()| drop(running)));
        Ok(ended.map(drop).boxed())
    }

    fn run_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        work();
    }

    fn pause(&self, duration: Duration) -> BoxFuture<'static, ()> {
        tokio::time::sleep(duration).boxed()
    }

    fn step(&self) -> BoxFuture<'static, ()> {
        tokio::task::yield_now().boxed()
    }
}
