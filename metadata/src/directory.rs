//! The metadata files. Each is replaced whole, so a crash leaves the old contents or the new.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use quoit_platform::{FileFormat, Platform, StateFileError, is_out_of_space};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) const IDENTITY: Kind = Kind::new("identity", "node identity", b"QUOITIDN");
pub(crate) const CHARTER: Kind = Kind::new("charter", "cluster charter", b"QUOITCHA");
pub(crate) const LOG: Kind = Kind::new("raft-log", "metadata log", b"QUOITRLG");
pub(crate) const SNAPSHOT: Kind = Kind::new("raft-snapshot", "metadata snapshot", b"QUOITRSN");
pub(crate) const FETCHED: Kind = Kind::new("fetched-state", "cluster state", b"QUOITSTA");

const RETRY: Duration = Duration::from_millis(200);

type Save<'a> = &'a dyn Fn() -> Result<(), StateFileError>;

#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub name: &'static str,
    pub format: FileFormat,
}

impl Kind {
    const fn new(name: &'static str, description: &'static str, magic: &[u8; 8]) -> Self {
        Self { name, format: FileFormat { name: description, magic: *magic, version: 1 } }
    }
}

#[derive(Clone)]
pub(crate) struct Directory {
    platform: Platform,
    path: PathBuf,
    /// Held through each save, since a save goes on even if its task is ended.
    closed: Arc<Mutex<bool>>,
    waits: Arc<Waits>,
}

/// The saves that are waiting for room.
#[derive(Default)]
struct Waits {
    count: AtomicUsize,
    abandoned: AtomicBool,
}

impl Directory {
    pub fn new(platform: Platform, path: &Path) -> Self {
        Self { platform, path: path.to_owned(), closed: Arc::default(), waits: Arc::default() }
    }

    /// The same directory, for a user that is closed at another time.
    pub fn closing_apart(&self) -> Self {
        Self::new(self.platform.clone(), &self.path)
    }

    pub fn path_of(&self, kind: Kind) -> PathBuf {
        self.path.join(kind.name)
    }

    pub async fn load<T>(&self, kind: Kind) -> Result<Option<T>, StateFileError>
    where
        T: DeserializeOwned + Send + 'static,
    {
        let (files, path) = (self.platform.files.clone(), self.path_of(kind));
        self.platform.blocking(move || kind.format.load(&*files, &path)).await
    }

    pub async fn save<T>(&self, kind: Kind, value: T) -> Result<(), StateFileError>
    where
        T: Serialize + Send + 'static,
    {
        self.save_with(kind, value, |_, save| save()).await
    }

    /// As `save`, but waits out a full disk, since Raft stops for good at its first error.
    /// Each try writes the whole file afresh, so it relies on nothing from one that failed.
    pub async fn save_when_there_is_room<T>(&self, kind: Kind, value: T) -> io::Result<()>
    where
        T: Clone + Serialize + Send + 'static,
    {
        let mut outcome = self.save(kind, value.clone()).await;
        if lacks_room(&outcome) {
            tracing::warn!("the disk is full: the {} waits for room", kind.format.name);
            self.waits.count.fetch_add(1, SeqCst);
            while lacks_room(&outcome) && !self.waits.abandoned.load(SeqCst) {
                tokio::time::sleep(RETRY).await;
                outcome = self.save(kind, value.clone()).await;
            }
            self.waits.count.fetch_sub(1, SeqCst);
        }
        outcome.map_err(io::Error::other)
    }

    pub fn is_waiting_for_room(&self) -> bool {
        self.waits.count.load(SeqCst) > 0
    }

    /// From now on a full disk fails a save, so that Raft can stop.
    pub fn stop_waiting_for_room(&self) {
        self.waits.abandoned.store(true, SeqCst);
    }

    /// Gives `decide` the means to save `value`. No other save runs until it returns.
    pub async fn save_with<T>(
        &self,
        kind: Kind,
        value: T,
        decide: impl FnOnce(&T, Save<'_>) -> Result<(), StateFileError> + Send + 'static,
    ) -> Result<(), StateFileError>
    where
        T: Serialize + Send + 'static,
    {
        let (files, path) = (self.platform.files.clone(), self.path_of(kind));
        let closed = self.closed.clone();
        let save = move || {
            let closed = closed.lock();
            if *closed {
                Err(StateFileError::Io { path, error: io::Error::other("the node has stopped") })
            } else {
                decide(&value, &|| kind.format.save(&*files, &path, &value))
            }
        };
        self.platform.blocking(save).await
    }

    /// After this nothing more is written, so the node may be started again.
    pub async fn close(&self) {
        let closed = self.closed.clone();
        self.platform.blocking(move || *closed.lock() = true).await;
    }
}

fn lacks_room(outcome: &Result<(), StateFileError>) -> bool {
    matches!(outcome, Err(StateFileError::Io { error, .. }) if is_out_of_space(error))
}
