use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The order of the variants is part of the stored metadata: add new ones at the end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    Ascii,
    BigInt,
    Blob,
    Boolean,
    Date,
    Decimal,
    Double,
    Duration,
    Float,
    Inet,
    Int,
    SmallInt,
    Text,
    Time,
    Timestamp,
    TimeUuid,
    TinyInt,
    Uuid,
    VarInt,
    List { element: Arc<Type>, frozen: bool },
    Set { element: Arc<Type>, frozen: bool },
    Map { key: Arc<Type>, value: Arc<Type>, frozen: bool },
}

static SCALARS: [(&str, Type); 20] = [
    ("ascii", Type::Ascii),
    ("bigint", Type::BigInt),
    ("blob", Type::Blob),
    ("boolean", Type::Boolean),
    ("date", Type::Date),
    ("decimal", Type::Decimal),
    ("double", Type::Double),
    ("duration", Type::Duration),
    ("float", Type::Float),
    ("inet", Type::Inet),
    ("int", Type::Int),
    ("smallint", Type::SmallInt),
    ("text", Type::Text),
    ("time", Type::Time),
    ("timestamp", Type::Timestamp),
    ("timeuuid", Type::TimeUuid),
    ("tinyint", Type::TinyInt),
    ("uuid", Type::Uuid),
    ("varchar", Type::Text),
    ("varint", Type::VarInt),
];

impl Type {
    /// The scalar type with this lower-case name.
    pub fn scalar(name: &str) -> Option<Self> {
        SCALARS.iter().find(|(known, _)| *known == name).map(|(_, kind)| kind.clone())
    }

    pub fn is_collection(&self) -> bool {
        matches!(self, Self::List { .. } | Self::Set { .. } | Self::Map { .. })
    }

    /// The length of every value that is not empty, if they all have the same.
    #[inline]
    pub fn width(&self) -> Option<usize> {
        match self {
            Self::Boolean | Self::TinyInt => Some(1),
            Self::SmallInt => Some(2),
            Self::Int | Self::Float | Self::Date => Some(4),
            Self::BigInt | Self::Double | Self::Time | Self::Timestamp => Some(8),
            Self::Uuid | Self::TimeUuid => Some(16),
            _ => None,
        }
    }
}

/// The type as CQL spells it.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (collection, frozen) = match self {
            Self::List { element, frozen } => (format!("list<{element}>"), frozen),
            Self::Set { element, frozen } => (format!("set<{element}>"), frozen),
            Self::Map { key, value, frozen } => (format!("map<{key}, {value}>"), frozen),
            scalar => {
                let named = SCALARS.iter().find(|(_, kind)| kind == scalar);
                return f.write_str(named.expect("every scalar has a name").0);
            }
        };
        if *frozen { write!(f, "frozen<{collection}>") } else { f.write_str(&collection) }
    }
}
