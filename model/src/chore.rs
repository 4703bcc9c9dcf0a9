use serde::{Deserialize, Serialize};

/// Background work that an operator can ask to have done now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Chore {
    Flush,
    /// Flushes, and then merges each table's SSTables.
    Compact,
    /// Flushes, and then checks every checksum of each table's files.
    Verify,
    /// Mends damage, and fetches whatever the other replicas hold that this one lacks.
    Repair,
}
