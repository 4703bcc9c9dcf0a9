//! The agreed, numbered log of schema and ring.
