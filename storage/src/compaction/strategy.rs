//! Which layers to merge so that reads look in few places: a function of their metadata alone.

use std::ops::RangeInclusive;

/// Fewer would rewrite the data more often; more would make each read look in more places.
const MIN_LAYERS: usize = 4;
/// A slice of a time series passes over the layers of other times, so those can wait for more.
const MIN_LAYERS_IN_SERIES: usize = 12;
/// A merge compares every input for each entry.
const MAX_LAYERS: usize = 16;
/// Below `MIN_LAYERS`, so that a merge's output is not of a size with its inputs' successors.
const MAX_SIZE_RATIO: u64 = 3;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub id: u64,
    pub bytes: u64,
    /// Where in their partitions its entries lie.
    pub places: RangeInclusive<u128>,
}

/// The smallest layers that are of a size with one another, if there are enough of them. All that
/// are under `small_bytes` count as that size.
pub fn choose(mut layers: Vec<Candidate>, small_bytes: u64) -> Option<Vec<u64>> {
    layers.sort_by_key(|layer| (layer.bytes, layer.id));
    (0..layers.len()).find_map(|smallest| {
        let limit = (layers[smallest].bytes * MAX_SIZE_RATIO).max(small_bytes);
        let tier = &layers[smallest..layers.partition_point(|layer| layer.bytes <= limit)];
        let tier = &tier[..tier.len().min(MAX_LAYERS)];
        let enough =
            if limit > small_bytes && is_series(tier) { MIN_LAYERS_IN_SERIES } else { MIN_LAYERS };
        (tier.len() >= enough).then(|| tier.iter().map(|layer| layer.id).collect())
    })
}

/// Whether the layers follow one another in clustering order. Neighbours may overlap, since
/// writers' clocks and queues differ a little.
fn is_series(tier: &[Candidate]) -> bool {
    let mut places: Vec<_> = tier.iter().map(|layer| &layer.places).collect();
    places.sort_by_key(|places| places.start());
    places.windows(3).all(|three| three[0].end() < three[2].start())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Flushes these layers. Gives the most layers seen, and the bytes written for each flushed.
    fn simulate(flushes: impl Iterator<Item = (u64, RangeInclusive<u128>)>) -> (usize, f64) {
        let (mut layers, mut most, mut flushed, mut written) = (Vec::new(), 0, 0, 0);
        for (id, (bytes, places)) in (0..).zip(flushes) {
            layers.push(Candidate { id, bytes, places });
            (flushed, written) = (flushed + bytes, written + bytes);
            while let Some(tier) = choose(layers.clone(), 1) {
                let merged =
                    layers.extract_if(.., |layer| tier.contains(&layer.id)).reduce(|a, b| {
                        let places = *a.places.start().min(b.places.start())
                            ..=*a.places.end().max(b.places.end());
                        Candidate { id: a.id, bytes: a.bytes + b.bytes, places }
                    });
                written += merged.as_ref().unwrap().bytes;
                layers.extend(merged);
            }
            most = most.max(layers.len());
        }
        (most, written as f64 / flushed as f64)
    }

    #[test]
    fn layers_and_rewrites_grow_with_the_logarithm_of_the_data() {
        let (layers, writes) = simulate((0..1000).map(|_| (1000, 0..=9)));
        assert!(layers <= 15 && writes <= 5.5, "{layers} layers, {writes} writes");
        let (layers, writes) = simulate((0..1000).map(|n| (1 << (n * 7 % 11), 0..=9)));
        assert!(layers <= 30 && writes <= 7.0, "{layers} layers, {writes} writes");
    }

    #[test]
    fn a_time_series_is_rewritten_twice_in_a_thousand_flushes() {
        let (layers, writes) = simulate((0..1000).map(|n| (1000, n * 100..=n * 100 + 105)));
        assert!(layers <= 28 && writes <= 3.0, "{layers} layers, {writes} writes");
    }
}
