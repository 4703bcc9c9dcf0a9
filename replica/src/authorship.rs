//! The name under which this node writes to causal tables and counters.
//!
//! A dot stands for all that its actor wrote to the column before, and a shard for all that its actor
//! added. That holds only while the node has forgotten nothing. So it takes a new actor when its
//! file is lost, when its directory is a copy, and when it gives up a damaged block. A restart keeps
//! the actor, and passes over the sequence numbers that may have been used.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::ArcSwapOption;
use quoit_model::data::Actor;
use quoit_platform::{FileFormat, Platform, StateFileError};
use serde::{Deserialize, Serialize};

use crate::Replica;

const FORMAT: FileFormat = FileFormat { name: "actor file", magic: *b"QUOITACT", version: 1 };
/// How many sequence numbers one sync of the file pays for.
const LEASE_LENGTH: u64 = 1 << 26;

pub struct Authorship {
    path: PathBuf,
    /// The identity of the directory that the file is in.
    home: u64,
    /// There is none until one is needed, so a node starts on a full disk.
    lease: ArcSwapOption<Lease>,
    saved: tokio::sync::Mutex<Option<Record>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Record {
    actor: Actor,
    home: u64,
    /// No sequence number from this on has been used.
    unused_from: u64,
}

pub struct Lease {
    pub actor: Actor,
    next: AtomicU64,
    end: u64,
}

impl Lease {
    /// The first of `count` sequence numbers, if that many are left.
    pub fn take(&self, count: usize) -> Option<u64> {
        let first = self.next.fetch_add(count as u64, Ordering::Relaxed);
        (first + count as u64 <= self.end).then_some(first)
    }

    /// Half is kept for the requests that have passed this check.
    fn has_room(&self) -> bool {
        self.next.load(Ordering::Relaxed) < self.end - LEASE_LENGTH / 2
    }
}

impl Authorship {
    pub fn open(platform: &Platform, directory: &Path) -> Result<Self, StateFileError> {
        let path = directory.join("actor");
        let saved: Option<Record> = FORMAT.load_or_default(&*platform.files, &path)?;
        let home = (platform.files.identity(directory))
            .map_err(|error| StateFileError::Io { path: directory.to_owned(), error })?;
        Ok(Self { path, home, lease: ArcSwapOption::empty(), saved: saved.into() })
    }

    #[inline]
    pub fn lease(&self) -> Option<Arc<Lease>> {
        self.lease.load_full().filter(|lease| lease.has_room())
    }

    #[inline]
    pub fn is_current(&self, actor: Actor) -> bool {
        self.lease.load().as_ref().is_some_and(|lease| lease.actor == actor)
    }
}

impl Replica {
    pub(crate) async fn renew_lease(&self) -> Result<Arc<Lease>, StateFileError> {
        let this = &self.authorship;
        let mut saved = this.saved.lock().await;
        if let Some(lease) = this.lease() {
            return Ok(lease);
        }
        let kept = saved.filter(|record| record.home == this.home);
        let Record { actor, unused_from, .. } = kept.unwrap_or_else(|| {
            self.activity.actors_taken.add(saved.is_some().into());
            self.new_record()
        });
        let end = unused_from + LEASE_LENGTH;
        *saved = Some(self.save_record(Record { actor, home: this.home, unused_from: end }).await?);
        let lease = Arc::new(Lease { actor, next: unused_from.into(), end });
        this.lease.store(Some(lease.clone()));
        Ok(lease)
    }

    /// Call it before this node lets go of any data that it may have written.
    pub async fn take_new_actor(&self) -> Result<(), StateFileError> {
        let mut saved = self.authorship.saved.lock().await;
        self.authorship.lease.store(None);
        *saved = None;
        *saved = Some(self.save_record(self.new_record()).await?);
        self.activity.actors_taken.add(1);
        Ok(())
    }

    fn new_record(&self) -> Record {
        let mut random = [0; 8];
        self.platform.random.fill(&mut random);
        Record {
            actor: Actor(u64::from_le_bytes(random)),
            home: self.authorship.home,
            unused_from: 1,
        }
    }

    async fn save_record(&self, record: Record) -> Result<Record, StateFileError> {
        let (files, path) = (self.platform.files.clone(), self.authorship.path.clone());
        self.platform.blocking(move || FORMAT.save(&*files, &path, &Some(record))).await?;
        Ok(record)
    }
}
