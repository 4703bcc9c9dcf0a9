//! Definitions of secondary indexes.

use serde::{Deserialize, Serialize};

use super::ColumnId;
use crate::Generation;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub name: String,
    pub column: ColumnId,
    pub target: IndexTarget,
    /// Whether it was made `USING 'sai'`, and so serves ranges too.
    pub is_ordered: bool,
    /// Of the local tree that holds its entries. A truncation gives it a new one.
    pub generation: Generation,
}

/// What of its column an index finds rows by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IndexTarget {
    /// A simple value, or a whole frozen one.
    Whole,
    Keys,
    /// Those of a map or a list, or the members of a set.
    Values,
    Entries,
}
