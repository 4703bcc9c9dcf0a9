//! Slows writers, smoothly, to the pace that flush and compaction can keep.
//!
//! The delay starts from nothing and grows steeply with the arrears, so the rate settles where the
//! arrears stop growing, whatever the speed of the disk.

use std::time::Duration;

/// At a pressure of 1, writes are held to 250 MB/s; at 3, to under 10.
const NANOS_PER_BYTE: f64 = 4.0;
/// Past this, writes would time out. The queue fills instead, and refuses them.
const MAX_DELAY: Duration = Duration::from_millis(250);

/// How far behind the background work is.
#[derive(Clone, Copy, Debug)]
pub struct Arrears {
    /// How full the active memtable is, from 0 to 1, if the one before it is still being flushed.
    pub memtable: f64,
    /// How far compactions are behind their schedules, in output files.
    pub compaction_files: f64,
}

impl Arrears {
    /// How long to hold back a group of this size.
    pub fn delay(self, bytes: usize) -> Duration {
        let flush = (self.memtable - 0.3).max(0.0) / (1.0 - self.memtable).max(0.01);
        let compaction = (self.compaction_files / 2.0 - 1.0).max(0.0);
        let nanos = bytes as f64 * NANOS_PER_BYTE * flush.max(compaction).powi(3);
        Duration::from_nanos(nanos as u64).min(MAX_DELAY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_starts_from_nothing_and_only_grows() {
        let by_flush = |step| Arrears { memtable: f64::from(step) / 100.0, compaction_files: 0.0 };
        let by_compaction =
            |step| Arrears { memtable: 0.0, compaction_files: f64::from(step) / 4.0 };
        for arrears in [by_flush, by_compaction] {
            let delays: Vec<_> = (0..=100).map(|step| arrears(step).delay(50_000)).collect();
            assert!(delays[..8].iter().all(Duration::is_zero) && delays.is_sorted());
            assert_eq!(delays[100], MAX_DELAY);
        }
    }
}
