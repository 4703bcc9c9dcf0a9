//! Lets a few through at a time, so that no one client can take all the turns.
//!
//! Clients are hashed into lines, and only the first of each line compete for a place. So one who
//! comes with a thousand connections lengthens its own line, and hardly anyone else's wait.

use std::hash::{BuildHasher, Hash, RandomState};
use std::net::{IpAddr, Ipv6Addr};

use tokio::sync::{Semaphore, SemaphorePermit};

pub(crate) const ADDRESS_LINES: usize = 256;

pub(crate) struct Turnstile {
    lines: Lines<Semaphore>,
    places: Semaphore,
}

impl Turnstile {
    pub fn new(places: usize, for_one_client: usize) -> Self {
        Self {
            lines: Lines::new(ADDRESS_LINES, || Semaphore::new(for_one_client)),
            places: Semaphore::new(places),
        }
    }

    /// The place is kept until what this gives is dropped.
    pub async fn enter(&self, client: IpAddr) -> [SemaphorePermit<'_>; 2] {
        [self.lines.reach_front(network(client)).await, acquire(&self.places).await]
    }
}

/// A fixed number, however many clients there are.
pub(crate) struct Lines<T> {
    /// Secret, so that nobody can choose whose line to stand in.
    hasher: RandomState,
    lines: Vec<T>,
}

impl<T> Lines<T> {
    pub fn new(count: usize, line: impl Fn() -> T) -> Self {
        Self { hasher: RandomState::new(), lines: (0..count).map(|_| line()).collect() }
    }

    pub fn of(&self, key: impl Hash) -> &T {
        &self.lines[self.hasher.hash_one(key) as usize % self.lines.len()]
    }
}

impl Lines<Semaphore> {
    pub async fn reach_front(&self, key: impl Hash) -> SemaphorePermit<'_> {
        acquire(self.of(key)).await
    }
}

/// One machine may have a whole /64 of IPv6.
pub(crate) fn network(client: IpAddr) -> IpAddr {
    match client.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

async fn acquire(semaphore: &Semaphore) -> SemaphorePermit<'_> {
    semaphore.acquire().await.expect("it is never closed")
}
