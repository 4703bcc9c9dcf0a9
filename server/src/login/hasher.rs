//! The one thread on which passwords are hashed. It gives way to requests.
//!
//! Addresses take turns at it, and so do the names that one address tries.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use quoit_model::access::PasswordHash;
use quoit_platform::{Platform, Priority};
use tokio::sync::{Semaphore, SemaphorePermit, mpsc, oneshot};

use super::pace::Pace;
use crate::turnstile::{ADDRESS_LINES, Lines, Turnstile, network};

/// A low priority is not enough: in a container, the thread would use up the requests' quota.
const FAILURE_INTERVAL: Duration = Duration::from_millis(250);
const FAILURE_BURST: u32 = 40;

const NAME_LINES: usize = 32;

struct Job {
    password: Vec<u8>,
    hash: Option<String>,
    verdict: oneshot::Sender<bool>,
}

pub(super) struct Hasher {
    /// Each address has its own, since one that tries many names fills them all.
    names: Lines<Lines<Semaphore>>,
    addresses: Turnstile,
    jobs: mpsc::Sender<Job>,
}

pub(super) struct Turn<'a> {
    jobs: &'a mpsc::Sender<Job>,
    _places: (SemaphorePermit<'a>, [SemaphorePermit<'a>; 2]),
}

impl Hasher {
    /// The thread ends when this is dropped.
    pub fn start(platform: &Platform) -> io::Result<Self> {
        let (jobs, mut queue) = mpsc::channel(1);
        let failures = Pace::new(FAILURE_INTERVAL, FAILURE_BURST);
        let work = async move {
            while let Some(Job { password, hash, verdict }) = queue.recv().await {
                let is_right = verify(&password, hash.as_deref());
                _ = verdict.send(is_right);
                if !is_right && let Some(rest) = failures.book(Duration::MAX) {
                    std::thread::sleep(rest);
                }
            }
        };
        drop(platform.background.spawn("logins", Priority::Low, Box::pin(work))?);
        let names = Lines::new(ADDRESS_LINES, || Lines::new(NAME_LINES, || Semaphore::new(1)));
        Ok(Self { names, addresses: Turnstile::new(1, 1), jobs })
    }

    pub async fn turn(&self, from: IpAddr, name: &str) -> Turn<'_> {
        let front = self.names.of(network(from)).reach_front(name).await;
        Turn { jobs: &self.jobs, _places: (front, self.addresses.enter(from).await) }
    }
}

impl Turn<'_> {
    /// With no hash, it takes as long to say no.
    pub async fn verify(&self, password: &[u8], hash: Option<&str>) -> bool {
        let (verdict, given) = oneshot::channel();
        let job = Job { password: password.into(), hash: hash.map(Into::into), verdict };
        self.jobs.send(job).await.is_ok() && given.await == Ok(true)
    }
}

/// As in Cassandra, whose hashes may have been brought here, only the first 72 bytes count.
fn verify(password: &[u8], hash: Option<&str>) -> bool {
    let Some(hash) = hash else {
        _ = std::hint::black_box(bcrypt::hash_with_salt(password, PasswordHash::COST, [0; 16]));
        return false;
    };
    bcrypt::verify(password, hash).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    /// How many turns the median of nine latecomers waits. Now and then, some share a line.
    async fn wait_behind(client: impl Fn(u8, bool) -> (u8, u8)) -> u64 {
        let (hasher, start) = (&Hasher::start(&Platform::real()).unwrap(), Instant::now());
        let take_turn = |(address, name): (u8, u8)| async move {
            let _turn = hasher.turn([10, 0, 0, address].into(), &name.to_string()).await;
            sleep(Duration::from_secs(1)).await;
            start.elapsed().as_secs()
        };
        let crowd = (0..1000).map(|index| client(index as u8, false));
        let clients = crowd.chain((1..10).map(|index| client(index, true)));
        let mut waits = join_all(clients.map(take_turn)).await.split_off(1000);
        waits.sort();
        waits[4]
    }

    #[tokio::test(start_paused = true)]
    async fn a_crowd_holds_up_neither_other_addresses_nor_other_names() {
        assert!(wait_behind(|it, is_late| if is_late { (it, 0) } else { (0, it) }).await < 20);
        assert!(wait_behind(|it, is_late| if is_late { (0, it) } else { (0, 0) }).await < 20);
    }
}
