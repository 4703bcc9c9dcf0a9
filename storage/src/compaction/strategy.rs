//! Which layers to merge: a function of their sizes alone.

/// Fewer would rewrite the data more often; more would make each read look in more places.
const MIN_LAYERS: usize = 4;
/// A merge compares every input for each entry.
const MAX_LAYERS: usize = 16;
/// Below `MIN_LAYERS`, so that a merge's output is not of a size with its inputs' successors.
const MAX_SIZE_RATIO: u64 = 3;

#[derive(Clone, Copy, Debug)]
pub struct LayerSize {
    pub id: u64,
    pub bytes: u64,
}

/// The smallest layers that are of a size with one another, if there are enough of them.
pub fn choose(mut layers: Vec<LayerSize>) -> Option<Vec<LayerSize>> {
    layers.sort_by_key(|layer| (layer.bytes, layer.id));
    (0..layers.len()).find_map(|smallest| {
        let similar = |layer: &&LayerSize| layer.bytes <= layers[smallest].bytes * MAX_SIZE_RATIO;
        let tier: Vec<_> =
            layers[smallest..].iter().take_while(similar).take(MAX_LAYERS).copied().collect();
        (tier.len() >= MIN_LAYERS).then_some(tier)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Flushes layers of these sizes. Gives the most layers seen, and bytes written for each flushed.
    fn simulate(flushes: impl Iterator<Item = u64>) -> (usize, f64) {
        let (mut layers, mut most, mut flushed, mut written) = (Vec::new(), 0, 0, 0);
        for (id, bytes) in (0..).zip(flushes) {
            layers.push(LayerSize { id, bytes });
            (flushed, written) = (flushed + bytes, written + bytes);
            while let Some(tier) = choose(layers.clone()) {
                layers.retain(|layer| tier.iter().all(|input| input.id != layer.id));
                let bytes = tier.iter().map(|layer| layer.bytes).sum();
                layers.push(LayerSize { id: tier[0].id, bytes });
                written += bytes;
            }
            most = most.max(layers.len());
        }
        (most, written as f64 / flushed as f64)
    }

    #[test]
    fn layers_and_rewrites_grow_with_the_logarithm_of_the_data() {
        let (layers, rewrites) = simulate((0..1000).map(|_| 1000));
        assert!(layers <= 15 && rewrites <= 5.5, "{layers} layers, {rewrites} writes");
        let (layers, rewrites) = simulate((0..1000u64).map(|n| 1 << (n * 7 % 11)));
        assert!(layers <= 30 && rewrites <= 7.0, "{layers} layers, {rewrites} writes");
    }
}
