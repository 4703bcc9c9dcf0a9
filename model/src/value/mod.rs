//! CQL's types, and their values. A value is always its bytes in the native protocol.

mod calendar;
mod collection;
mod duration;
pub mod json;
mod keys;
mod kind;
mod literal;
pub mod moment;
mod name;
pub mod number;
mod print;
mod sortable;
#[cfg(test)]
mod tests;
pub mod timeuuid;
mod validate;
mod vint;
mod zone;

pub use calendar::{MILLIS_PER_DAY, date_from_days, days_of_date};
pub use collection::{
    Parts, list_elements, map_entries, present_elements, serialize_list, serialize_list_with_nulls,
    serialize_map, serialize_tuple, tuple_fields,
};
pub use duration::duration_seconds;
pub use keys::{Components, PartitionKey, partition_key, row_key, split_partition_key};
pub use kind::{Field, Type, UserType};
pub use name::{is_reserved, is_reserved_for_types, quote_name, quote_text, quote_type_name};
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

impl From<&str> for InvalidValue {
    fn from(cause: &str) -> Self {
        Self(cause.into())
    }
}

impl From<String> for InvalidValue {
    fn from(cause: String) -> Self {
        Self(cause)
    }
}
