//! CQL's types, and their values. A value is always its bytes in the native protocol.

mod calendar;
mod collection;
mod duration;
mod keys;
mod kind;
mod literal;
mod sortable;
#[cfg(test)]
mod tests;
pub mod timeuuid;
mod validate;

pub use calendar::{MILLIS_PER_DAY, date_from_days, days_of_date};
pub use collection::{list_elements, serialize_list, serialize_map};
pub use keys::{Components, PartitionKey, partition_key, row_key, split_partition_key};
pub use kind::Type;
pub use sortable::{push_sortable, sortable, take_sortable};

/// Why some bytes or text are no value of a type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidValue(pub String);

impl InvalidValue {
    fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}
