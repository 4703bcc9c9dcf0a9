//! Values to JSON and back, as Cassandra spells them.

mod read;
mod write;

pub use read::{JsonRow, from_json, row_from_json};
pub use write::{row_to_json, to_json};

use super::InvalidValue;

/// The names and the nulls of a user type's fields can make either form far larger than the other.
const MAX_BYTES: usize = 64 << 20;

fn check_size(bytes: usize) -> Result<(), InvalidValue> {
    match bytes {
        ..=MAX_BYTES => Ok(()),
        _ => Err(format!("a conversion of JSON may give {} MiB", MAX_BYTES >> 20).into()),
    }
}
