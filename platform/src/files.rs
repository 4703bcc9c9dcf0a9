use std::io;
use std::path::Path;
use std::sync::Arc;

/// A whole number of any disk's sectors.
pub const PAGE_BYTES: usize = 4096;

/// Whether a read may wait for the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Allowed,
    /// Fail with [`io::ErrorKind::WouldBlock`] unless the bytes are already in memory.
    Never,
}

/// The bytes of a file system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub free: u64,
    pub capacity: u64,
}

/// The standard library has no kind for what Linux and macOS report then.
pub fn is_bad_sector(error: &io::Error) -> bool {
    error.raw_os_error() == Some(rustix::io::Errno::IO.raw_os_error())
}

/// Whether the disk is full, or a quota is.
pub fn is_out_of_space(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// An open file. It stays readable after it is removed or renamed.
pub trait File: Send + Sync {
    fn size(&self) -> io::Result<u64>;

    /// Fills all of `buffer`, or fails.
    fn read_at(&self, buffer: &mut [u8], offset: u64, wait: Wait) -> io::Result<()>;

    /// Writes all of `bytes`. Any part of them may be lost in a crash until the next `sync`.
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;

    /// The same, for whole pages that are not going to be read. Where it can, it gives them straight
    /// to the disk, and keeps no copy in the system's cache. Nobody else may be using the file.
    fn write_uncached(&self, pages: &[u8], offset: u64) -> io::Result<()> {
        self.write_at(pages, offset)
    }

    /// Makes the contents durable, but not the name. Never retry a failure: the system may have
    /// dropped the unwritten pages, and would then report success.
    fn sync(&self) -> io::Result<()>;
}

/// Names that are created, renamed or removed may revert in a crash until `sync_dir`.
pub trait FileSystem: Send + Sync {
    /// Creates an empty file, in place of any other of that name.
    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>>;

    /// Opens a file for reading and writing.
    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>>;

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    fn remove(&self, path: &Path) -> io::Result<()>;

    /// The names in a directory, sorted.
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;

    /// Creates a directory and its missing parents, durably.
    fn create_dir(&self, dir: &Path) -> io::Result<()>;

    fn sync_dir(&self, dir: &Path) -> io::Result<()>;

    fn space(&self, dir: &Path) -> io::Result<Space>;

    /// A number that a file or a directory keeps over restarts and renames, and that a copy of it
    /// does not.
    fn identity(&self, path: &Path) -> io::Result<u64>;

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = self.open(path)?;
        let mut bytes = vec![0; file.size()? as usize];
        file.read_at(&mut bytes, 0, Wait::Allowed)?;
        Ok(bytes)
    }
}
