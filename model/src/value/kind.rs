use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{InvalidValue, quote_type_name};

/// Whatever walks a value recurses along its type, so this bounds their stacks.
const MAX_DEPTH: usize = 32;
/// User types can repeat one another, and so double with each level.
const MAX_PARTS: usize = 4096;

/// The order of the variants is part of the stored metadata: add new ones at the end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self")]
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
    Tuple(Arc<[Type]>),
    User { definition: Arc<UserType>, frozen: bool },
    Vector { element: Arc<Type>, dimension: usize },
    Counter,
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// Decoding recurses too, and a snapshot's bytes may be anyone's.
impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
        let depth = DEPTH.get();
        if depth > MAX_DEPTH {
            return Err(de::Error::custom("a type nests too deeply"));
        }
        DEPTH.set(depth + 1);
        let kind = Self::deserialize(deserializer);
        DEPTH.set(depth);
        kind
    }
}

/// Each column holds its own copy, so a value's meaning never needs a look-up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserType {
    pub keyspace: String,
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub kind: Type,
}

impl UserType {
    pub fn position(&self, field: &str) -> Option<usize> {
        self.fields.iter().position(|known| known.name == field)
    }
}

static SCALARS: [(&str, Type); 21] = [
    ("ascii", Type::Ascii),
    ("bigint", Type::BigInt),
    ("blob", Type::Blob),
    ("boolean", Type::Boolean),
    ("counter", Type::Counter),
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

    pub fn scalar_names() -> impl Iterator<Item = &'static str> {
        SCALARS.iter().map(|(name, _)| *name)
    }

    /// A list that is not frozen.
    pub fn list(element: Self) -> Self {
        Self::List { element: element.into(), frozen: false }
    }

    /// A set that is not frozen.
    pub fn set(element: Self) -> Self {
        Self::Set { element: element.into(), frozen: false }
    }

    /// A map that is not frozen.
    pub fn map(key: Self, value: Self) -> Self {
        Self::Map { key: key.into(), value: value.into(), frozen: false }
    }

    #[inline]
    pub fn is_collection(&self) -> bool {
        matches!(self, Self::List { .. } | Self::Set { .. } | Self::Map { .. })
    }

    /// Whether values of this type are made of others.
    #[inline]
    pub fn is_composite(&self) -> bool {
        self.is_collection()
            || matches!(self, Self::Tuple(_) | Self::User { .. } | Self::Vector { .. })
    }

    /// Whether it is a collection or a user type that is not frozen: each element is a cell.
    #[inline]
    pub fn is_multi_cell(&self) -> bool {
        matches!(
            self,
            Self::List { frozen: false, .. }
                | Self::Set { frozen: false, .. }
                | Self::Map { frozen: false, .. }
                | Self::User { frozen: false, .. }
        )
    }

    /// Whether a column of this type is stored as elements. A counter's are its shards.
    #[inline]
    pub fn has_elements(&self) -> bool {
        self.is_multi_cell() || matches!(self, Self::Counter)
    }

    pub fn is_number(&self) -> bool {
        use Type::*;
        matches!(
            self,
            TinyInt | SmallInt | Int | BigInt | VarInt | Float | Double | Decimal | Counter
        )
    }

    /// The same type, stored as one value.
    pub fn freeze(&self) -> Self {
        let mut kind = self.clone();
        if let Self::List { frozen, .. }
        | Self::Set { frozen, .. }
        | Self::Map { frozen, .. }
        | Self::User { frozen, .. } = &mut kind
        {
            *frozen = true;
        }
        kind
    }

    /// The types directly in this one: its element, its key and value, or its fields.
    pub fn parts(&self) -> impl Iterator<Item = &Self> + Clone {
        (0..).map_while(|index| self.part(index))
    }

    pub fn part(&self, index: usize) -> Option<&Self> {
        match (self, index) {
            (Self::List { element, .. } | Self::Set { element, .. }, 0) => Some(element),
            (Self::Vector { element, .. }, 0) => Some(element),
            (Self::Map { key, .. }, 0) => Some(key),
            (Self::Map { value, .. }, 1) => Some(value),
            (Self::Tuple(fields), _) => fields.get(index),
            (Self::User { definition, .. }, _) => definition.fields.get(index).map(|it| &it.kind),
            _ => None,
        }
    }

    /// The same type, with each of its [`parts`](Self::parts) changed.
    pub fn map_parts(&self, change: &dyn Fn(&Self) -> Self) -> Self {
        let mut kind = self.clone();
        match &mut kind {
            Self::List { element, .. }
            | Self::Set { element, .. }
            | Self::Vector { element, .. } => *element = change(element).into(),
            Self::Map { key, value, .. } => {
                (*key, *value) = (change(key).into(), change(value).into());
            }
            Self::Tuple(fields) => *fields = fields.iter().map(change).collect(),
            Self::User { definition, .. } => {
                for field in &mut Arc::make_mut(definition).fields {
                    field.kind = change(&field.kind);
                }
            }
            _ => {}
        }
        kind
    }

    /// Whether the test holds for this type, or for any within it.
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().any(|part| part.any(test))
    }

    /// Durations have no order, and so has nothing that holds one.
    pub fn holds_duration(&self) -> bool {
        self.any(&|kind| *kind == Self::Duration)
    }

    pub fn check_size(&self) -> Result<(), InvalidValue> {
        self.size().map(drop)
    }

    /// How many types this one is made of. One that is too deep or too large is refused at the limit.
    pub fn size(&self) -> Result<usize, InvalidValue> {
        fn fits(kind: &Type, depth: usize, room: &mut usize) -> bool {
            *room = room.saturating_sub(1);
            depth > 0 && *room > 0 && kind.parts().all(|part| fits(part, depth - 1, room))
        }
        let mut room = MAX_PARTS + 1;
        match fits(self, MAX_DEPTH, &mut room) {
            true => Ok(MAX_PARTS + 1 - room),
            false => Err(InvalidValue(format!(
                "a type may nest {MAX_DEPTH} levels deep, and be made of {MAX_PARTS} types in all"
            ))),
        }
    }

    /// The length of every value that is not empty, if it is a scalar and they all have the same.
    #[inline]
    pub fn width(&self) -> Option<usize> {
        match self {
            Self::Boolean | Self::TinyInt => Some(1),
            Self::SmallInt => Some(2),
            Self::Int | Self::Float | Self::Date => Some(4),
            Self::BigInt | Self::Counter | Self::Double | Self::Time | Self::Timestamp => Some(8),
            Self::Uuid | Self::TimeUuid => Some(16),
            _ => None,
        }
    }
}

/// The type as CQL spells it.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = || self.parts().map(Self::to_string).collect::<Vec<_>>().join(", ");
        let name = match self {
            Self::List { .. } => format!("list<{}>", parts()),
            Self::Set { .. } => format!("set<{}>", parts()),
            Self::Map { .. } => format!("map<{}>", parts()),
            Self::Tuple(_) => format!("tuple<{}>", parts()),
            Self::User { definition, .. } => quote_type_name(&definition.name).into(),
            Self::Vector { element, dimension } => {
                return write!(f, "vector<{element}, {dimension}>");
            }
            scalar => {
                let named = SCALARS.iter().find(|(_, kind)| kind == scalar);
                return f.write_str(named.expect("every scalar has a name").0);
            }
        };
        if self.is_multi_cell() { f.write_str(&name) } else { write!(f, "frozen<{name}>") }
    }
}
