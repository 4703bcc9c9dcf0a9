//! Spaces out events, once there has been a burst of them.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

pub(super) struct Pace {
    interval: Duration,
    burst: u32,
    /// When those so far would have ended, had each taken its interval.
    busy_until: Mutex<Instant>,
}

impl Pace {
    pub fn new(interval: Duration, burst: u32) -> Self {
        Self { interval, burst, busy_until: Instant::now().into() }
    }

    /// Books one, and gives how long it must wait, unless that would be longer than `patience`.
    pub fn book(&self, patience: Duration) -> Option<Duration> {
        let (mut busy_until, now) = (self.busy_until.lock(), Instant::now());
        let end = now.max(*busy_until) + self.interval;
        let wait = (end - now).saturating_sub(self.interval * self.burst);
        (wait <= patience).then(|| *busy_until = end)?;
        Some(wait)
    }

    /// One that was booked does not count after all.
    pub fn refund(&self) {
        *self.busy_until.lock() -= self.interval;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_free_and_a_rest_earns_only_one_more() {
        let second = Duration::from_secs(1);
        let pace = Pace::new(second, 2);
        for _ in 0..2 {
            let waits = [(); 5].map(|()| pace.book(2 * second).map(|wait| wait.as_secs()));
            assert_eq!(waits, [Some(0), Some(0), Some(1), Some(2), None]);
            pace.refund();
            assert_eq!(pace.book(Duration::MAX), Some(2 * second));
            tokio::time::sleep(100 * second).await;
        }
    }
}
