//! The versions that a build speaks. One number covers what nodes say and what they store.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    pub lowest: u16,
    pub highest: u16,
}

impl Versions {
    /// `docs/node-protocol.md` says when a release changes these.
    pub const THIS_BUILD: Self = Self::new(1, 1);

    pub const fn new(lowest: u16, highest: u16) -> Self {
        Self { lowest, highest }
    }

    pub fn contains(self, version: u16) -> bool {
        (self.lowest..=self.highest).contains(&version)
    }

    pub(crate) fn highest_shared_with(self, other: Self) -> Option<u16> {
        let version = self.highest.min(other.highest);
        (self.contains(version) && other.contains(version)).then_some(version)
    }
}

impl fmt::Display for Versions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lowest == self.highest {
            true => write!(f, "version {}", self.lowest),
            false => write!(f, "versions {} to {}", self.lowest, self.highest),
        }
    }
}
