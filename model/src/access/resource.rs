//! What a permission is on.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Permission, Permissions};
use crate::schema::Schema;

/// They can be granted on, though no agreed schema has them.
pub const SYSTEM_KEYSPACES: [&str; 6] = [
    "system",
    "system_auth",
    "system_schema",
    "system_traces",
    "system_views",
    "system_virtual_schema",
];

/// Names run from the keyspace inwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Resource<Name = String> {
    AllKeyspaces,
    Keyspace(Name),
    /// A keyspace's tables and types, without the keyspace itself.
    AllTables(Name),
    Table(Name, Name),
    Family(Name, Name, Name),
    AllRoles,
    Role(Name),
}

impl<Name> Resource<Name> {
    #[inline]
    fn map<'a, T>(&'a self, convert: impl Fn(&'a Name) -> T) -> Resource<T> {
        match self {
            Self::AllKeyspaces => Resource::AllKeyspaces,
            Self::Keyspace(keyspace) => Resource::Keyspace(convert(keyspace)),
            Self::AllTables(keyspace) => Resource::AllTables(convert(keyspace)),
            Self::Table(keyspace, table) => Resource::Table(convert(keyspace), convert(table)),
            Self::Family(keyspace, table, family) => {
                Resource::Family(convert(keyspace), convert(table), convert(family))
            }
            Self::AllRoles => Resource::AllRoles,
            Self::Role(role) => Resource::Role(convert(role)),
        }
    }

    /// Those that can be granted on it.
    pub fn applicable(&self) -> Permissions {
        use Permission::*;
        let permissions: &[_] = match self {
            Self::AllKeyspaces | Self::Keyspace(_) | Self::AllTables(_) => {
                &[Create, Alter, Drop, Select, Modify, Authorize]
            }
            Self::Table(..) => &[Alter, Drop, Select, Modify, Authorize],
            Self::Family(..) => &[Select, Modify],
            Self::AllRoles => &[Create, Alter, Drop, Authorize, Describe],
            Self::Role(_) => &[Alter, Drop, Authorize, Describe],
        };
        permissions.iter().copied().collect()
    }
}

impl Resource {
    #[inline]
    pub fn borrowed(&self) -> Resource<&str> {
        self.map(String::as_str)
    }
}

impl<'a> Resource<&'a str> {
    pub fn owned(self) -> Resource {
        self.map(|name| String::from(*name))
    }

    /// Itself, and then each that contains it.
    #[inline]
    pub fn chain(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |resource| match *resource {
            Self::AllKeyspaces | Self::AllRoles => None,
            Self::Keyspace(_) => Some(Self::AllKeyspaces),
            Self::AllTables(keyspace) => Some(Self::Keyspace(keyspace)),
            Self::Table(keyspace, _) => Some(Self::AllTables(keyspace)),
            Self::Family(keyspace, table, _) => Some(Self::Table(keyspace, table)),
            Self::Role(_) => Some(Self::AllRoles),
        })
    }

    pub fn keyspace(self) -> Option<&'a str> {
        self.chain().find_map(|it| if let Self::Keyspace(name) = it { Some(name) } else { None })
    }

    pub fn is_system(self) -> bool {
        self.keyspace().is_some_and(|name| SYSTEM_KEYSPACES.contains(&name))
    }

    /// Whether it names a keyspace, a table or a family that the schema lacks.
    pub fn is_missing_from(self, schema: &Schema) -> bool {
        match self {
            Self::AllKeyspaces | Self::AllRoles | Self::Role(_) => false,
            Self::Keyspace(name) | Self::AllTables(name) => !schema.keyspaces.contains_key(name),
            Self::Table(keyspace, table) => schema.table(keyspace, table).is_none(),
            Self::Family(keyspace, table, family) => !schema
                .table(keyspace, table)
                .is_some_and(|it| it.column(family).is_some_and(|column| it.is_family(column.id))),
        }
    }

    /// Its name in `system_auth`.
    pub fn path(self) -> String {
        match self {
            Self::AllKeyspaces => "data".into(),
            Self::Keyspace(keyspace) => format!("data/{keyspace}"),
            Self::AllTables(keyspace) => format!("data/{keyspace}/*"),
            Self::Table(keyspace, table) => format!("data/{keyspace}/{table}"),
            Self::Family(keyspace, table, family) => format!("data/{keyspace}/{table}/{family}"),
            Self::AllRoles => "roles".into(),
            Self::Role(role) => format!("roles/{role}"),
        }
    }

    /// Reads a [`Self::path`]. Cassandra has other kinds, such as functions.
    pub fn from_path(path: &'a str) -> Option<Self> {
        Some(match Vec::from_iter(path.splitn(4, '/'))[..] {
            ["data"] => Self::AllKeyspaces,
            ["data", keyspace] => Self::Keyspace(keyspace),
            ["data", keyspace, "*"] => Self::AllTables(keyspace),
            ["data", keyspace, table] => Self::Table(keyspace, table),
            ["data", keyspace, table, family] => Self::Family(keyspace, table, family),
            ["roles"] => Self::AllRoles,
            _ => Self::Role(path.strip_prefix("roles/")?),
        })
    }
}

impl<Name: fmt::Display> fmt::Display for Resource<Name> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AllKeyspaces => write!(f, "<all keyspaces>"),
            Self::Keyspace(keyspace) => write!(f, "<keyspace {keyspace}>"),
            Self::AllTables(keyspace) => write!(f, "<all tables in {keyspace}>"),
            Self::Table(keyspace, table) => write!(f, "<table {keyspace}.{table}>"),
            Self::Family(keyspace, table, name) => write!(f, "<family {keyspace}.{table}.{name}>"),
            Self::AllRoles => write!(f, "<all roles>"),
            Self::Role(role) => write!(f, "<role {role}>"),
        }
    }
}
