//! Every value follows from its key, so any read can be checked without remembering a write.

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub const SLICE_ROWS: i64 = 100;

#[derive(Clone, Copy)]
pub struct Data {
    pub first_key: i64,
    pub rows: i64,
    /// Of the table `series`; at least [`SLICE_ROWS`].
    pub partition_rows: i64,
    pub value_size: usize,
}

impl Data {
    pub fn holds(&self, key: i64) -> bool {
        (self.first_key..self.first_key + self.rows).contains(&key)
    }

    /// Bytes that no compressor can shrink.
    pub fn value(&self, key: i64) -> Vec<u8> {
        let mut value = vec![0; self.value_size.next_multiple_of(8)];
        for (index, word) in value.as_chunks_mut().0.iter_mut().enumerate() {
            *word = noise(key, index as u64).to_le_bytes();
        }
        value.truncate(self.value_size);
        value
    }

    /// What an index finds a key by. No two keys share one.
    pub fn label(key: i64) -> String {
        format!("{:016x}", (key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// The partition and position of a row of the table `series`.
    pub fn place(&self, row: i64) -> (i64, i64) {
        (self.first_key + row / self.partition_rows, row % self.partition_rows)
    }

    /// The first row of a slice that lies within one partition, and within the rows.
    pub fn slice_start(&self, draw: u64) -> i64 {
        let latest = (draw % (self.rows - SLICE_ROWS + 1) as u64) as i64;
        let overhang = (latest % self.partition_rows + SLICE_ROWS - self.partition_rows).max(0);
        latest - overhang
    }
}

/// What a row of `series` holds beside its key.
pub struct Sample {
    pub reading: f64,
    label: [u8; 10],
}

impl Sample {
    pub fn at(partition: i64, position: i64) -> Self {
        let bits = noise(partition, position as u64);
        let label = std::array::from_fn(|index| b'a' + (bits >> (6 * index) & 63) as u8 % 26);
        Self { reading: (bits >> 11) as f64 / (1u64 << 43) as f64, label }
    }

    pub fn label(&self) -> &str {
        str::from_utf8(&self.label).expect("a label is ASCII")
    }
}

pub fn noise(number: i64, stream: u64) -> u64 {
    xxh3_64_with_seed(&(i128::from(number) << 64 | i128::from(stream)).to_le_bytes(), 0)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn values_have_their_size_and_share_nothing() {
        let data = Data { first_key: 0, rows: 100, partition_rows: 1000, value_size: 203 };
        let values: Vec<_> = (0..100).map(|key| data.value(key)).collect();
        assert!(values.iter().all(|value| value.len() == 203));
        let words: HashSet<_> = values.iter().flat_map(|value| value.as_chunks::<8>().0).collect();
        assert_eq!(words.len(), 100 * 25);
    }

    #[test]
    fn a_slice_stays_within_one_partition_and_the_loaded_rows() {
        let shapes = [(100, 1000), (999, 100), (1000, 101), (1050, 1000), (2345, 2345)];
        for (rows, partition_rows) in shapes {
            let data = Data { first_key: 7, rows, partition_rows, value_size: 0 };
            for draw in 0..5000 {
                let first = data.slice_start(draw);
                let last = first + SLICE_ROWS - 1;
                assert!(first >= 0 && last < rows);
                assert_eq!(data.place(first).0, data.place(last).0);
            }
        }
    }
}
