//! Statements about snapshots and dropped tables. URLs and snapshots' names are only text here.

use crate::QualifiedName;

/// In a plan, each name of a table has its keyspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Backup {
    /// With no keyspaces, it is of all.
    Snapshot {
        keyspaces: Vec<String>,
        url: String,
        name: Option<String>,
        allow_missing: bool,
    },
    ListSnapshots {
        url: String,
    },
    /// With no name, it is of all.
    CheckSnapshots {
        url: String,
        name: Option<String>,
    },
    DropSnapshot {
        url: String,
        name: String,
    },
    Prune {
        url: String,
        keep: u64,
    },
    Restore {
        what: Restored,
        url: String,
        name: Option<String>,
        overwrite: bool,
    },
    /// Those that the cluster lacks.
    RestoreRoles {
        url: String,
        name: Option<String>,
    },
    ListRunning,
    ListDropped,
    Undrop {
        table: DroppedName,
        new_name: Option<QualifiedName>,
        overwrite: bool,
    },
    Purge(DroppedName),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Restored {
    /// With none, it is all of them.
    Keyspaces(Vec<String>),
    Table {
        table: QualifiedName,
        new_name: Option<QualifiedName>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DroppedName {
    pub table: QualifiedName,
    /// Tells apart those of one name.
    pub number: Option<u64>,
}
