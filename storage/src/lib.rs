//! One node's LSM engine.
