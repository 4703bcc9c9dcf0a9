//! Lets a copy run at full speed on an idle node, and slowly on one that has requests to serve.

use std::time::Duration;

use quoit_replica::Replica;
use quoit_storage::Sequence;
use tokio::time::Instant;

/// For all that a busy node sends and receives together.
const BUSY_BYTES_PER_SECOND: f64 = (24 << 20) as f64;
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

pub struct Pace {
    /// When it last looked, and where the list of arrivals ended then.
    looked: Option<(Instant, Sequence)>,
    /// A bit for each of the last looks, set if there had been a request since the one before.
    history: u16,
    /// When the last turn that has been given out ends.
    booked_until: Instant,
}

impl Default for Pace {
    fn default() -> Self {
        Self { looked: None, history: u16::MAX, booked_until: Instant::now() }
    }
}

impl Pace {
    /// When these bytes may go, if not at once.
    pub fn turn(&mut self, replica: &Replica, bytes: usize) -> Option<Instant> {
        let now = Instant::now();
        if self.looked.is_none_or(|(at, _)| now - at >= LOOK_INTERVAL) {
            let end = replica.storage().arrivals_end();
            let was_written = self.looked.replace((now, end)).is_some_and(|it| it.1 != end);
            self.history = self.history << 1 | u16::from(replica.take_was_read() || was_written);
        }
        if self.history.count_ones() < u16::BITS / 2 {
            return None;
        }
        let turn = self.booked_until.max(now);
        self.booked_until = turn + Duration::from_secs_f64(bytes as f64 / BUSY_BYTES_PER_SECOND);
        (turn > now).then_some(turn)
    }
}
