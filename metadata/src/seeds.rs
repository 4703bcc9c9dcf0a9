//! Where a node looks for its cluster. Names may resolve late, and to other addresses later.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// The seeds at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeedList {
    pub addresses: BTreeSet<SocketAddr>,
    /// What has no address yet. It may be a member, so no cluster is founded without it.
    pub missing: Vec<String>,
}

impl SeedList {
    /// Whether it is just the node at this address.
    pub(crate) fn is_only(&self, address: SocketAddr) -> bool {
        self.missing.is_empty() && self.addresses.iter().eq([&address])
    }

    pub(crate) fn other_than(&self, address: SocketAddr) -> BTreeSet<SocketAddr> {
        self.addresses.iter().copied().filter(|seed| *seed != address).collect()
    }
}

/// The latest [`SeedList`]. One that is collected from addresses never changes.
#[derive(Clone, Debug)]
pub struct Seeds(watch::Receiver<SeedList>);

impl Seeds {
    pub fn following(lists: watch::Receiver<SeedList>) -> Self {
        Self(lists)
    }

    pub fn now(&self) -> SeedList {
        self.0.borrow().clone()
    }

    /// The next list, or `None` if there will be no other.
    pub async fn next(&mut self) -> Option<SeedList> {
        self.0.changed().await.ok()?;
        Some(self.0.borrow_and_update().clone())
    }

    pub(crate) fn may_change(&self) -> bool {
        self.0.has_changed().is_ok()
    }
}

impl FromIterator<SocketAddr> for Seeds {
    fn from_iter<I: IntoIterator<Item = SocketAddr>>(addresses: I) -> Self {
        let list = SeedList { addresses: addresses.into_iter().collect(), missing: Vec::new() };
        Self(watch::channel(list).1)
    }
}

impl Default for Seeds {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl PartialEq for Seeds {
    fn eq(&self, other: &Self) -> bool {
        self.now() == other.now()
    }
}
