//! The rows that a run ranges over. They are numbered from 0.

use super::keys::Keys;

pub const SLICE_ROWS: i64 = 100;

#[derive(Clone, Copy)]
pub struct Data {
    pub first_key: i64,
    pub rows: i64,
    /// Where a partition has several.
    pub partition_rows: i64,
    pub value_size: usize,
    /// Slices are read from their last row to their first.
    pub is_reversed: bool,
    /// This process wrote every row before the run, so a read that finds none is stale.
    pub is_loaded: bool,
    pub keys: Keys,
}

impl Data {
    /// The row that a request goes to.
    pub fn row(&self, number: i64) -> i64 {
        self.keys.pick(number, self.rows)
    }

    /// One of `0..choices`, for a request's other decisions. Each has its own `stream`, from 1.
    pub fn choose(&self, number: i64, stream: u64, choices: u64) -> u64 {
        self.keys.draw(number, stream) % choices
    }

    /// The partition and position of a row.
    pub fn place(&self, row: i64) -> (i64, i64) {
        (self.first_key + row / self.partition_rows, row % self.partition_rows)
    }

    /// The first row of a slice that lies within one partition, and within the rows.
    pub fn slice_start(&self, number: i64) -> i64 {
        let latest = self.keys.pick(number, self.rows - SLICE_ROWS + 1);
        let overhang = (latest % self.partition_rows + SLICE_ROWS - self.partition_rows).max(0);
        latest - overhang
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::keys::Distribution;

    #[test]
    fn a_slice_stays_within_one_partition_and_the_loaded_rows() {
        let shapes = [(100, 1000), (999, 100), (1000, 101), (1050, 1000), (2345, 2345)];
        for (rows, partition_rows) in shapes {
            let data = Data {
                first_key: 7,
                rows,
                partition_rows,
                value_size: 10,
                is_reversed: false,
                is_loaded: false,
                keys: Keys::new(Distribution::Sequential, 0),
            };
            for number in 0..rows {
                let first = data.slice_start(number);
                let last = first + SLICE_ROWS - 1;
                assert!(first >= 0 && last < rows);
                assert_eq!(data.place(first).0, data.place(last).0);
            }
        }
    }
}
