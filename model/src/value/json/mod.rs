//! Values to JSON and back, as Cassandra spells them.

mod read;
mod write;

pub use read::{JsonRow, from_exact_json, from_json, from_json_string, row_from_json};
pub use write::{put_exact_json, put_json_string, row_to_json, to_json};

use super::InvalidValue;

#[derive(Clone, Copy, Default, PartialEq)]
enum Dialect {
    #[default]
    Cassandra,
    /// Loses nothing. It writes NaN and the infinities as strings, not as null, and keeps a
    /// decimal's scale.
    Exact,
}

impl Dialect {
    /// Only Cassandra puts a space after punctuation.
    fn spaced(self, punctuation: &str) -> &str {
        if self == Self::Cassandra { punctuation } else { &punctuation[..1] }
    }
}

/// The names and the nulls of a user type's fields can make either form far larger than the other.
const MAX_BYTES: usize = 64 << 20;

fn check_size(bytes: usize) -> Result<(), InvalidValue> {
    match bytes {
        ..=MAX_BYTES => Ok(()),
        _ => Err(format!("a conversion of JSON may give {} MiB", MAX_BYTES >> 20).into()),
    }
}
