//! Looking rows up by an index.
