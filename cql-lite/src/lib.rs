//! CQL text to a checked plan.
