//! A node's directory, held against every other process.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;

use quoit_metadata::Identity;
use quoit_platform::{Ballasted, Platform};
use quoit_storage::Storage;

use crate::{Paths, StartError};

/// Enough for two copies of the schema of some thousands of tables, and of their manifest.
const BALLAST_BYTES: u64 = 4 << 20;

pub struct DataDir {
    pub paths: Paths,
    /// The size of its file system.
    pub capacity: u64,
    /// The system lets go of it when the process ends, however that happens.
    _lock: File,
}

impl DataDir {
    /// Locks the directory, sets it up if it is new, and gives `platform` its ballast.
    pub fn open(platform: &mut Platform, path: &Path) -> Result<(Self, Identity), StartError> {
        let unusable = |error| StartError::DataDir(path.to_owned(), error);
        platform.files.create_dir(path).map_err(unusable)?;
        let lock = File::create(path.join("lock")).map_err(unusable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StartError::DataDirLocked(path.to_owned()),
            TryLockError::Error(error) => unusable(error),
        })?;

        let capacity = platform.files.space(path).map_err(unusable)?.capacity;
        platform.files =
            Arc::new(Ballasted::new(platform.files.clone(), path.join("ballast"), BALLAST_BYTES));

        let dir = Self { capacity, paths: Paths::under(path), _lock: lock };
        // In this order, either half without the other shows that something was lost.
        if !Identity::is_in_cluster(platform, &dir.paths.metadata) {
            Storage::create(platform, &dir.paths.tables)?;
        }
        let identity = Identity::load_or_create(platform, &dir.paths.metadata)?;
        Ok((dir, identity))
    }
}
