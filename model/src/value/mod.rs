//! CQL's types, and their values. A value is always its bytes in the native protocol.

mod kind;

pub use kind::Type;
