//! The keys that come most often in a stream of samples, in bounded memory.
//!
//! This is Metwally's Space-Saving, with counts that decay. A new key takes the place and the rank
//! of the least, so that a key which keeps coming climbs above the churn.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const CAPACITY: usize = 256;
/// What a count loses each second. So it is about the last ten seconds' worth.
const DECAY: f64 = 0.1;
/// A key that came once is forgotten after half a minute.
const NEGLIGIBLE: f64 = 0.04;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Rates {
    pub reads: f64,
    pub writes: f64,
}

impl Rates {
    pub fn total(&self) -> f64 {
        self.reads + self.writes
    }

    fn times(self, factor: f64) -> Self {
        Self { reads: self.reads * factor, writes: self.writes * factor }
    }
}

struct Entry {
    rank: f64,
    /// Only what is known to be the key's own.
    counts: Rates,
}

pub(crate) struct Sketch<K>(BTreeMap<K, Entry>);

impl<K> Default for Sketch<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Clone + Ord> Sketch<K> {
    /// Adds a sample that stands for `weight` requests.
    pub fn add(&mut self, key: K, is_read: bool, weight: f64) {
        let is_known = self.0.contains_key(&key);
        let rank = if is_known { 0.0 } else { self.make_room() };
        let entry = self.0.entry(key).or_insert(Entry { rank, counts: Rates::default() });
        entry.rank += weight;
        // Any key may be sampled once, however rare it is.
        let count = if is_read { &mut entry.counts.reads } else { &mut entry.counts.writes };
        *count += if is_known { weight } else { 1.0 };
    }

    /// Returns the rank of the key that had to go.
    fn make_room(&mut self) -> f64 {
        if self.0.len() < CAPACITY {
            return 0.0;
        }
        let least = self.0.iter().min_by(|a, b| a.1.rank.total_cmp(&b.1.rank));
        least.map(|it| it.0.clone()).and_then(|key| self.0.remove(&key)).map_or(0.0, |it| it.rank)
    }

    pub fn age_by_a_second(&mut self) {
        self.0.retain(|_, entry| {
            entry.rank *= 1.0 - DECAY;
            entry.counts = entry.counts.times(1.0 - DECAY);
            entry.counts.total() > NEGLIGIBLE
        });
    }

    /// For each second.
    pub fn rates(&self) -> Vec<(K, Rates)> {
        self.0.iter().map(|(key, entry)| (key.clone(), entry.counts.times(DECAY))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hot_key_stands_out_from_churn_and_then_fades() {
        let mut sketch = Sketch::default();
        for second in 0..30 {
            sketch.age_by_a_second();
            for sample in 0..300 {
                let key = if sample % 30 == 29 { -1 } else { second * 300 + sample };
                sketch.add(key, true, 100.0);
            }
        }
        let rates = sketch.rates();
        assert_eq!((rates.len(), rates[0].0), (CAPACITY, -1));
        assert!((900.0..1100.0).contains(&rates[0].1.reads), "{:?}", rates[0]);
        assert!(rates[1..].iter().all(|(_, rates)| rates.total() < 1.0));

        (0..200).for_each(|_| sketch.age_by_a_second());
        assert!(sketch.rates().is_empty());
    }
}
