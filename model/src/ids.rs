use std::fmt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id! {
    /// A node. It is made with the node's data directory, and outlasts any address.
    NodeId(Uuid)
}

id! {
    /// A cluster. It is drawn at random when the cluster is founded.
    ClusterId(Uuid)
}

id! {
    /// Counts the agreed changes to the schema and the ring.
    Epoch(u64)
}

id! {
    /// One life of one table's data, from its creation or truncation to the next. Never reused.
    Generation(u64)
}

id! {
    /// Who chose a timestamp: a member's number, from 1 and never reused, or [`Origin::CLIENT`].
    Origin(u32)
}

impl Origin {
    pub const CLIENT: Self = Self(0);
}
