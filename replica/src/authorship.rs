//! The name under which this node writes to causal tables and counters.
//!
//! A dot stands for all that its actor wrote to the column before, and a shard for all that its actor
//! added. That holds only while the node has forgotten nothing. So it takes a new actor when its
//! file is lost, when that is a copy, and when it gives up data. A restart keeps the actor only on
//! the word of a `witness`, and passes over the sequence numbers that may have been used.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::ArcSwapOption;
use quoit_model::data::Actor;
use quoit_platform::{FileFormat, FileSystem, Platform, StateFileError};
use serde::{Deserialize, Serialize};

use crate::Replica;

const FORMAT: FileFormat = FileFormat { name: "actor file", magic: *b"QUOITACT", version: 1 };
/// How many sequence numbers one sync of the file pays for.
const LEASE_LENGTH: u64 = 1 << 26;

pub struct Authorship {
    path: PathBuf,
    /// There is none until one is needed, so a node starts on a full disk.
    lease: ArcSwapOption<Lease>,
    saved: tokio::sync::Mutex<Option<ActorRecord>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActorRecord {
    actor: Actor,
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
        let saved = match FORMAT
            .load_or_default::<Option<(ActorRecord, [u64; 2])>>(&*platform.files, &path)?
        {
            Some((record, saved_at)) => {
                let found_at = whereabouts(&*platform.files, &path)
                    .map_err(|error| StateFileError::Io { path: path.clone(), error })?;
                (found_at == saved_at).then_some(record)
            }
            None => None,
        };
        Ok(Self { path, lease: ArcSwapOption::empty(), saved: saved.into() })
    }

    /// What the file said when it was opened.
    pub fn found(&mut self) -> &mut Option<ActorRecord> {
        self.saved.get_mut()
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
        let mut saved = self.authorship.saved.lock().await;
        if let Some(lease) = self.authorship.lease() {
            return Ok(lease);
        }
        let ActorRecord { actor, unused_from } = saved.unwrap_or_else(|| self.new_record());
        // A node that is alone has no witness to a rollback, but the clock has moved on.
        let first = unused_from.max(u64::from(self.platform.clock.unix_seconds()) * LEASE_LENGTH);
        let end = first + LEASE_LENGTH;
        *saved = Some(self.save_record(ActorRecord { actor, unused_from: end }).await?);
        let lease = Arc::new(Lease { actor, next: first.into(), end });
        self.authorship.lease.store(Some(lease.clone()));
        Ok(lease)
    }

    /// The one that this node goes on under, unless it has yet to take one.
    pub async fn actor(&self) -> Option<Actor> {
        self.authorship.saved.lock().await.as_ref().map(|record| record.actor)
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

    /// Makes the file say what it has never said before, so that no earlier copy of it is alike.
    pub(crate) async fn seal_actor(&self) -> Result<Option<ActorRecord>, StateFileError> {
        let mut saved = self.authorship.saved.lock().await;
        self.authorship.lease.store(None);
        let Some(ActorRecord { actor, unused_from }) = saved.take() else { return Ok(None) };
        self.save_record(ActorRecord { actor, unused_from: unused_from + 1 }).await.map(Some)
    }

    fn new_record(&self) -> ActorRecord {
        let mut random = [0; 8];
        self.platform.random.fill(&mut random);
        ActorRecord { actor: Actor(u64::from_le_bytes(random)), unused_from: 1 }
    }

    async fn save_record(&self, record: ActorRecord) -> Result<ActorRecord, StateFileError> {
        let (files, path) = (self.platform.files.clone(), self.authorship.path.clone());
        let save = move || {
            FORMAT.save_with(&*files, &path, |new| Ok(Some((record, whereabouts(&*files, new)?))))
        };
        self.platform.blocking(save).await.map(|()| record)
    }
}

/// The file holds this, of itself. Each save makes a new file, so a copy differs even if it is
/// written over a later one.
fn whereabouts(files: &dyn FileSystem, path: &Path) -> io::Result<[u64; 2]> {
    Ok([files.identity(path)?, files.identity(path.parent().unwrap_or(path))?])
}
