//! Which row a request goes to. Every choice follows from the request's number.

use super::values::noise;

/// The skew of YCSB's Zipfian distributions.
const THETA: f64 = 0.99;
/// YCSB ranks this many items, and hashes each rank onto the rows, however many those are.
const RANKS: i64 = 10_000_000_000;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Distribution {
    /// Each row in turn, starting over after the last
    Sequential,
    /// Every row as often as any other
    Uniform,
    /// A few rows, scattered among the keys, far more often than the rest
    Zipfian,
    /// Zipfian, with the last row the most popular
    Latest,
}

#[derive(Clone, Copy)]
pub struct Keys {
    pub distribution: Distribution,
    /// Makes each run draw other keys, so that it does not find the last run's in a cache.
    pub seed: u64,
    ranks: Zipf,
}

impl Keys {
    pub fn new(distribution: Distribution, seed: u64) -> Self {
        Self { distribution, seed, ranks: Zipf::over(RANKS) }
    }

    /// Random bits. Each `stream` gives a request others; the choice of its row takes 0.
    pub fn draw(&self, number: i64, stream: u64) -> u64 {
        noise(noise(self.seed, stream), number as u64)
    }

    /// One of `0..rows`.
    pub fn pick(&self, number: i64, rows: i64) -> i64 {
        self.pick_while_growing(number, rows, rows)
    }

    /// One of `0..rows`. Popularity is dealt over `span` rows, so that it stays put as rows come.
    pub fn pick_while_growing(&self, number: i64, rows: i64, span: i64) -> i64 {
        let mut draw = self.draw(number, 0);
        match self.distribution {
            Distribution::Sequential => number % rows,
            Distribution::Uniform => (draw % rows as u64) as i64,
            Distribution::Latest => rows - 1 - Zipf::over(rows).rank(draw),
            Distribution::Zipfian => loop {
                let row = (fnv(self.ranks.rank(draw)) % span as u64) as i64;
                if row < rows {
                    return row;
                }
                draw = noise(draw, 1);
            },
        }
    }
}

/// FNV-1a of a number's bytes, without its sign: YCSB's hash, of ranks and for keys' names.
pub fn fnv(number: i64) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    (number.to_le_bytes().into_iter().fold(0xcbf2_9ce4_8422_2325, step) as i64).unsigned_abs()
}

/// The method of Gray and others, "Quickly Generating Billion-Record Synthetic Databases".
#[derive(Clone, Copy)]
struct Zipf {
    items: i64,
    zeta: f64,
    eta: f64,
}

impl Zipf {
    fn over(items: i64) -> Self {
        let (count, zeta) = (items as f64, zeta(items));
        let eta = (1.0 - (2.0 / count).powf(1.0 - THETA)) / (1.0 - first_two() / zeta);
        Self { items, zeta, eta }
    }

    /// From 0, the most popular.
    fn rank(&self, draw: u64) -> i64 {
        let uniform = (draw >> 11) as f64 / (1u64 << 53) as f64;
        let rank = match uniform * self.zeta {
            mass if mass < 1.0 => 0,
            mass if mass < first_two() => 1,
            _ => {
                let share = (1.0 - self.eta * (1.0 - uniform)).powf(1.0 / (1.0 - THETA));
                (self.items as f64 * share) as i64
            }
        };
        rank.clamp(0, self.items - 1)
    }
}

fn first_two() -> f64 {
    1.0 + 0.5f64.powf(THETA)
}

/// The sum of `1 / i^THETA` for `i` up to `items`, by the Euler-Maclaurin formula.
fn zeta(items: i64) -> f64 {
    const RIEMANN_ZETA_OF_THETA: f64 = -99.423_512_978;
    let count = items as f64;
    let terms = count / (1.0 - THETA) + 0.5 - THETA / (12.0 * count);
    RIEMANN_ZETA_OF_THETA + count.powf(-THETA) * terms
}

#[cfg(test)]
mod tests {
    use super::*;

    const DRAWS: i64 = 50_000;

    /// Of each of 1,000 rows.
    fn shares(distribution: Distribution) -> Vec<f64> {
        let (keys, mut shares) = (Keys::new(distribution, 7), vec![0.0; 1000]);
        (0..DRAWS).for_each(|it| shares[keys.pick(it, 1000) as usize] += 1.0 / DRAWS as f64);
        shares
    }

    #[test]
    fn the_constants_are_those_of_ycsb() {
        assert!((zeta(RANKS) - 26.469_028_2).abs() < 1e-6);
        let sum: f64 = (1..=1000).map(|item| f64::from(item).powf(-THETA)).sum();
        assert!((zeta(1000) - sum).abs() < 1e-6);
        assert_eq!(fnv(0), 6_284_781_860_667_377_211);
    }

    #[test]
    fn each_distribution_has_its_shape() {
        assert!(shares(Distribution::Uniform).iter().all(|it| (0.0004..0.002).contains(it)));
        let hottest = shares(Distribution::Zipfian)[(fnv(0) % 1000) as usize];
        assert!((0.035..0.043).contains(&hottest), "{hottest}");
        let latest = shares(Distribution::Latest);
        assert!((latest[999] * zeta(1000) - 1.0).abs() < 0.05);
        assert!((latest[900..].iter().sum::<f64>() - zeta(100) / zeta(1000)).abs() < 0.02);
    }

    #[test]
    fn a_pick_is_one_of_the_rows_however_few() {
        for distribution in [Distribution::Zipfian, Distribution::Latest] {
            let keys = Keys::new(distribution, 7);
            for (number, rows) in (0..2000).zip([1, 2, 3, 1 << 56].into_iter().cycle()) {
                assert!((0..rows).contains(&keys.pick_while_growing(number, rows, 2 * rows)));
            }
        }
    }
}
