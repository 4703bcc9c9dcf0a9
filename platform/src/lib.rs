//! Clock, randomness, files and background work: all that a simulator replaces.
//!
//! Other crates reach the outside world only through a [`Platform`]. Timers and elapsed time
//! are the exception: they use `tokio::time`, which a paused runtime already simulates.

mod background;
mod ballast;
mod files;
pub mod frames;
mod job_thread;
mod os;
pub mod simulated;
mod state_file;
mod task;

use std::sync::Arc;

pub use background::{Background, Job, Lane, Priority};
pub use ballast::Ballasted;
pub use files::{File, FileSystem, PAGE_BYTES, Space, Wait, is_bad_sector, is_out_of_space};
pub use state_file::{FileFormat, FormatError, StateFileError};
pub use task::{Aborted, Task};

/// The time of day. It may jump either way, and it differs between nodes.
pub trait Clock: Send + Sync {
    fn unix_micros(&self) -> i64;

    fn unix_seconds(&self) -> u32 {
        (self.unix_micros() / 1_000_000).clamp(0, u32::MAX.into()) as u32
    }
}

pub trait Random: Send + Sync {
    fn fill(&self, bytes: &mut [u8]);

    fn bytes16(&self) -> [u8; 16] {
        let mut bytes = [0; 16];
        self.fill(&mut bytes);
        bytes
    }
}

/// One node's view of the outside world.
#[derive(Clone)]
pub struct Platform {
    pub clock: Arc<dyn Clock>,
    pub random: Arc<dyn Random>,
    pub files: Arc<dyn FileSystem>,
    pub background: Arc<dyn Background>,
}

impl Platform {
    /// Runs `work`, which may wait for the disk, away from the threads that serve requests.
    pub async fn blocking<T, F>(&self, work: F) -> T
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let (sender, result) = futures::channel::oneshot::channel();
        self.background.run_blocking(Box::new(move || drop(sender.send(work()))));
        match result.await {
            Ok(value) => value,
            // Work is only dropped when the runtime is going away, and this task with it.
            Err(_) => std::future::pending().await,
        }
    }
}
