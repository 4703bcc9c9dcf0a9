//! The metadata files. Each is replaced whole, so a crash leaves the old contents or the new.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use quoit_platform::{FileFormat, Platform, StateFileError};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) const IDENTITY: Kind = Kind::new("identity", "node identity", b"QUOITIDN");
pub(crate) const CHARTER: Kind = Kind::new("charter", "cluster charter", b"QUOITCHA");
pub(crate) const LOG: Kind = Kind::new("raft-log", "metadata log", b"QUOITRLG");
pub(crate) const SNAPSHOT: Kind = Kind::new("raft-snapshot", "metadata snapshot", b"QUOITRSN");
pub(crate) const FETCHED: Kind = Kind::new("fetched-state", "cluster state", b"QUOITSTA");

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
}

impl Directory {
    pub fn new(platform: Platform, path: &Path) -> Self {
        Self { platform, path: path.to_owned(), closed: Arc::default() }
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
        self.save_if(kind, value, |_| true).await
    }

    /// Saves `value` if it is `wanted`. No other save comes between that check and this one.
    pub async fn save_if<T>(
        &self,
        kind: Kind,
        value: T,
        wanted: impl FnOnce(&T) -> bool + Send + 'static,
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
            } else if wanted(&value) {
                kind.format.save(&*files, &path, &value)
            } else {
                Ok(())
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
