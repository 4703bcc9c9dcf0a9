//! Which slow requests get a line in the log.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const WINDOW: Duration = Duration::from_secs(10);
const LINES_IN_A_WINDOW: u32 = 10;

pub(crate) struct SlowLog {
    pub threshold: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    window_end: Option<Instant>,
    lines: u32,
    unlogged: u64,
    count: u64,
}

impl SlowLog {
    pub fn new(threshold: Option<Duration>) -> Self {
        Self { threshold: threshold.unwrap_or(Duration::MAX), state: Mutex::default() }
    }

    /// Counts a slow request. If it may have a line, returns how many since the last had none.
    pub fn admit(&self, now: Instant) -> Option<u64> {
        let state = &mut *self.state.lock();
        state.count += 1;
        if state.window_end.is_none_or(|end| now >= end) {
            (state.window_end, state.lines) = (Some(now + WINDOW), 0);
        }
        if state.lines == LINES_IN_A_WINDOW {
            state.unlogged += 1;
            return None;
        }
        state.lines += 1;
        Some(std::mem::take(&mut state.unlogged))
    }

    pub fn count(&self) -> u64 {
        self.state.lock().count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_counted_and_not_logged() {
        let (log, now) = (SlowLog::new(None), Instant::now());
        assert_eq!((0..100).filter_map(|_| log.admit(now)).count(), 10);
        assert_eq!([(); 2].map(|()| log.admit(now + WINDOW)), [Some(90), Some(0)]);
        assert_eq!(log.count(), 102);
    }
}
