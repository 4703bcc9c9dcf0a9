//! What a `DESCRIBE` asks about.

use crate::QualifiedName;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Describe {
    pub target: DescribeTarget,
    /// `WITH INTERNALS`
    pub internals: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DescribeTarget {
    Cluster,
    /// `[FULL] SCHEMA`. The full one has the system keyspaces too.
    Schema {
        full: bool,
    },
    Keyspaces,
    /// `[ONLY] KEYSPACE [name]`. With no name, the current one.
    Keyspace {
        name: Option<String>,
        only: bool,
    },
    Tables,
    Table(QualifiedName),
    Index(QualifiedName),
    Types,
    Type(QualifiedName),
    Functions,
    Aggregates,
    /// A bare name: a keyspace if there is one of that name, or else a table or an index.
    Named(QualifiedName),
}
