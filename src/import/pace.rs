//! One schedule for all of an import's scans.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

const BACK_OFF: Duration = Duration::from_secs(1);

pub struct Pace {
    per_row: Duration,
    free_at: Cell<Instant>,
}

impl Pace {
    pub fn new(rows_per_second: NonZeroU32) -> Self {
        let per_row = Duration::from_secs(1) / rows_per_second.get();
        Self { per_row, free_at: Cell::new(Instant::now()) }
    }

    /// Waits for these rows' turn.
    pub async fn admit(&self, rows: usize) {
        let turn = self.free_at.get().max(Instant::now());
        self.free_at.set(turn + self.per_row * rows as u32);
        sleep_until(turn).await;
    }

    /// A server is struggling, so no scan goes on for a while.
    pub fn back_off(&self) {
        self.free_at.set(self.free_at.get().max(Instant::now() + BACK_OFF));
    }
}
