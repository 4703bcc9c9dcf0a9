//! The labels by which requests are told apart. Each has few values.

use quoit_model::Consistency;

macro_rules! labels {
    ($(#[$doc:meta])* $kind:ident { $($(#[$note:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $kind {
            $($(#[$note])* $variant,)*
        }

        impl $kind {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

labels! {
    Operation {
        /// Of partitions that it names.
        Read = "read",
        Scan = "scan",
        Write = "write",
        Batch = "batch",
        /// A write or a batch with an IF.
        Conditional = "conditional",
        /// A read of system tables, USE, DESCRIBE, or a statement that could not be planned.
        System = "system",
        /// A change to the schema or the ring, a backup or a chore.
        Admin = "admin",
    }
}

labels! {
    /// Why a request failed. An error's own words may quote the client's values.
    Fault {
        Syntax = "syntax",
        Invalid = "invalid",
        Unauthorized = "unauthorized",
        Unprepared = "unprepared",
        Unavailable = "unavailable",
        Timeout = "timeout",
        Overloaded = "overloaded",
        /// A replica could not do its part.
        Failure = "failure",
        Server = "server",
    }
}

impl Operation {
    #[inline]
    pub(crate) fn is_on_data(self) -> bool {
        self < Self::System
    }

    pub(crate) fn is_read(self) -> bool {
        self < Self::Write
    }
}

/// A consistency level. All that are given as numbers count as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Level(u8);

impl Level {
    #[inline]
    pub fn of(consistency: Consistency) -> Self {
        Self(Consistency::NAMED.iter().take_while(|&&named| named != consistency).count() as u8)
    }

    pub fn name(self) -> String {
        Consistency::NAMED.get(usize::from(self.0)).map_or("COUNT".into(), ToString::to_string)
    }
}
