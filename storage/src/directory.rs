//! The names of the engine's files.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use quoit_platform::{File, FileSystem, Space};

use crate::error::{AtPath, Result, StorageError};

#[derive(Clone, Copy)]
pub enum FileKind {
    Log,
    SsTable,
    Arrivals,
}

impl FileKind {
    fn extension(self) -> &'static str {
        match self {
            Self::Log => ".log",
            Self::SsTable => ".sst",
            Self::Arrivals => ".arr",
        }
    }
}

#[derive(Clone)]
pub struct Directory {
    pub files: Arc<dyn FileSystem>,
    path: Arc<Path>,
}

impl Directory {
    pub fn new(files: Arc<dyn FileSystem>, path: &Path) -> Self {
        Self { files, path: path.into() }
    }

    pub fn manifest_path(&self) -> PathBuf {
        self.path.join("manifest")
    }

    pub fn path_of(&self, kind: FileKind, number: u64) -> PathBuf {
        self.path.join(format!("{number:08}{}", kind.extension()))
    }

    /// Opens a file that the manifest lists.
    pub fn open(&self, path: &Path) -> Result<Arc<dyn File>> {
        match self.files.open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(StorageError::Missing(path.to_owned()))
            }
            file => file.at(path),
        }
    }

    /// The numbers of the files of one kind, ascending.
    pub fn numbers(&self, kind: FileKind) -> Result<Vec<u64>> {
        let names = self.files.list(&self.path).at(&self.path)?;
        let number = |name: &String| name.strip_suffix(kind.extension())?.parse().ok();
        let mut numbers: Vec<u64> = names.iter().filter_map(number).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// Removes a file that nothing needs. If that fails, the next start tries again.
    pub fn discard(&self, kind: FileKind, number: u64) {
        let path = self.path_of(kind, number);
        if let Err(error) = self.files.remove(&path).at(&path) {
            tracing::warn!("{error}");
        }
    }

    pub fn space(&self) -> Result<Space> {
        self.files.space(&self.path).at(&self.path)
    }

    pub fn free_bytes(&self) -> Result<u64> {
        self.space().map(|space| space.free)
    }

    pub fn sync(&self) -> Result<()> {
        self.files.sync_dir(&self.path).at(&self.path)
    }
}
