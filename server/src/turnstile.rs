//! Lets a few through at a time, so that no one client can take all the turns.
//!
//! Clients are hashed into lines, and only the first of each line compete for a place. So one who
//! comes with a thousand connections lengthens its own line, and hardly anyone else's wait.

use std::hash::{BuildHasher, Hash, RandomState};
use std::net::{IpAddr, Ipv6Addr};

use tokio::sync::{Semaphore, SemaphorePermit};

pub(crate) struct Turnstile {
    lines: Lines,
    places: Semaphore,
}

impl Turnstile {
    pub fn new(places: usize, for_one_client: usize) -> Self {
        Self { lines: Lines::new(for_one_client), places: Semaphore::new(places) }
    }

    /// The place is kept until what this gives is dropped.
    pub async fn enter(&self, client: IpAddr) -> [SemaphorePermit<'_>; 2] {
        [self.lines.reach_front(network(client)).await, acquire(&self.places).await]
    }
}

pub(crate) struct Lines {
    /// Secret, so that nobody can choose whose line to stand in.
    hasher: RandomState,
    fronts: Vec<Semaphore>,
}

impl Lines {
    const COUNT: usize = 256;

    pub fn new(abreast: usize) -> Self {
        let fronts = (0..Self::COUNT).map(|_| Semaphore::new(abreast)).collect();
        Self { hasher: RandomState::new(), fronts }
    }

    pub async fn reach_front(&self, key: impl Hash) -> SemaphorePermit<'_> {
        acquire(&self.fronts[self.hasher.hash_one(key) as usize % Self::COUNT]).await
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_crowd_from_one_address_does_not_keep_others_waiting() {
        let (turnstile, start) = (&Turnstile::new(1, 1), Instant::now());
        let pass = |client: u8| async move {
            let _place = turnstile.enter([10, 0, 0, client].into()).await;
            sleep(Duration::from_secs(1)).await;
            start.elapsed().as_secs()
        };
        let seconds = join_all([1; 20].into_iter().chain(2..8).map(pass)).await;
        assert_eq!(seconds.iter().max(), Some(&26));
        // Now and then another shares the crowd's line.
        assert_eq!(seconds[20..].iter().min(), Some(&2));
    }
}
