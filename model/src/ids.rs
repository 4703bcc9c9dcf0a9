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

/// Tables have the odd generations. The even ones are trees that each node keeps for itself.
impl Generation {
    pub const BATCH_LOG: Self = Self(0);

    /// Whether replicas leave it out when they compare their data.
    pub fn is_local(self) -> bool {
        self.0.is_multiple_of(2)
    }

    /// The local tree that goes with this odd generation: for a table, its Paxos state.
    pub fn local(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn paxos(self) -> Self {
        self.local()
    }

    /// Gives out this odd generation with its local tree, and moves on to the next.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self(self.0 + 2))
    }
}

impl Origin {
    pub const CLIENT: Self = Self(0);
}
