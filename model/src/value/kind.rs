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
