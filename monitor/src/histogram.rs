//! Counts of durations, in four buckets for each power of two microseconds.

use std::time::Duration;

const STEPS: usize = 4;
/// The last bucket has all from 2^25 microseconds, which is 34 seconds.
const BUCKETS: usize = 24 * STEPS + 1;

#[derive(Clone)]
pub(crate) struct Histogram {
    pub total: Duration,
    buckets: [u64; BUCKETS],
}

impl Default for Histogram {
    fn default() -> Self {
        Self { total: Duration::ZERO, buckets: [0; _] }
    }
}

#[inline]
fn bucket_of(micros: u64) -> usize {
    let shift = (micros | STEPS as u64).ilog2() - STEPS.ilog2();
    (shift as usize * STEPS + (micros >> shift) as usize).min(BUCKETS - 1)
}

/// The least microseconds in a bucket.
fn start_of(bucket: usize) -> u64 {
    let shift = (bucket / STEPS).saturating_sub(1);
    ((bucket - shift * STEPS) as u64) << shift
}

impl Histogram {
    #[inline]
    pub fn add(&mut self, duration: Duration) {
        self.total += duration;
        self.buckets[bucket_of(duration.as_micros() as u64)] += 1;
    }

    pub fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }

    pub fn merge(&mut self, other: &Self) {
        self.total += other.total;
        self.buckets.iter_mut().zip(other.buckets).for_each(|(ours, theirs)| *ours += theirs);
    }

    /// What it has gained on an earlier copy of itself.
    pub fn since(&self, earlier: &Self) -> Self {
        let buckets = std::array::from_fn(|it| self.buckets[it] - earlier.buckets[it]);
        Self { total: self.total - earlier.total, buckets }
    }

    /// How many are below each power of two from 16 microseconds, with that in seconds.
    pub fn cumulative(&self) -> impl Iterator<Item = (f64, u64)> {
        let below = |bucket| (start_of(bucket) as f64 / 1e6, self.buckets[..bucket].iter().sum());
        (bucket_of(16)..BUCKETS).step_by(STEPS).map(below)
    }

    /// In milliseconds, and within an eighth. There is none of an empty histogram.
    pub fn quantile(&self, part: f64) -> Option<f64> {
        let (wanted, mut seen) = (((self.count() as f64 * part).ceil() as u64).max(1), 0);
        let bucket = self.buckets.iter().position(|count| {
            seen += count;
            seen >= wanted
        })?;
        Some((start_of(bucket) + start_of(bucket + 1)) as f64 / 2e3)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_meet_with_no_gap() {
        for bucket in 1..BUCKETS {
            let start = start_of(bucket);
            assert_eq!([bucket_of(start - 1), bucket_of(start)], [bucket - 1, bucket]);
        }
        assert_eq!(bucket_of(u64::MAX), BUCKETS - 1);
    }

    #[test]
    fn quantiles_are_within_an_eighth() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.quantile(0.5), None);
        (1..=1000).for_each(|millis| histogram.add(Duration::from_millis(millis)));
        for part in [0.01, 0.5, 0.99] {
            let error = histogram.quantile(part).unwrap() / (1000.0 * part) - 1.0;
            assert!(error.abs() <= 0.125, "{part}: {error}");
        }
        assert!(histogram.cumulative().any(|bucket| bucket == (0.131072, 131)));
    }
}
