//! How `quoit admin` writes tables and figures.

use bytesize::ByteSize;

use crate::client::{Align, Column, Table};

pub fn lay_out(left: &[&str], right: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let left = left.iter().map(|name| Column::new(name, Align::Left));
    let right = right.iter().map(|name| Column::new(name, Align::Right));
    Table::new(left.chain(right).collect()).lay_out(&rows.collect::<Vec<_>>())
}

pub fn percent(part: f64) -> String {
    format!("{:.1}%", part * 100.0)
}

pub fn size(bytes: i64) -> String {
    ByteSize(bytes as u64).to_string()
}

pub fn age(seconds: i64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d {}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_take_the_largest_unit_that_fits() {
        assert_eq!([59, 61, 3660, 90_000].map(age), ["59s", "1m 1s", "1h 1m", "1d 1h"]);
    }
}
