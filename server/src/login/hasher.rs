//! The one thread on which passwords are hashed. It gives way to requests.
//!
//! Addresses take turns at it, and so do the names that one address tries.

use std::io;
use std::net::IpAddr;

use quoit_model::access::PasswordHash;
use quoit_platform::{Platform, Priority};
use tokio::sync::{SemaphorePermit, mpsc, oneshot};

use crate::turnstile::{Lines, Turnstile, network};

struct Job {
    password: Vec<u8>,
    hash: Option<String>,
    verdict: oneshot::Sender<bool>,
}

pub(super) struct Hasher {
    names: Lines,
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
        let work = async move {
            while let Some(Job { password, hash, verdict }) = queue.recv().await {
                _ = verdict.send(verify(&password, hash.as_deref()));
            }
        };
        drop(platform.background.spawn("logins", Priority::Low, Box::pin(work))?);
        Ok(Self { names: Lines::new(1), addresses: Turnstile::new(1, 1), jobs })
    }

    pub async fn turn(&self, from: IpAddr, name: &str) -> Turn<'_> {
        let front = self.names.reach_front((network(from), name)).await;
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
