//! A little disk kept back for the day that something else fills the rest.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{File, FileSystem, Space, Wait, is_out_of_space};

/// A file system that keeps a file of zeros, and gives it up rather than fail a write for want of
/// space. That is room enough to restart, and to agree to drop a table.
#[derive(Clone)]
pub struct Ballasted(Arc<Ballast>);

struct Ballast {
    files: Arc<dyn FileSystem>,
    path: PathBuf,
    bytes: u64,
    is_held: Mutex<bool>,
}

impl Ballasted {
    pub fn new(files: Arc<dyn FileSystem>, path: PathBuf, bytes: u64) -> Self {
        let is_held =
            files.open(&path).and_then(|file| file.size()).is_ok_and(|size| size >= bytes);
        let ballasted = Self(Arc::new(Ballast { files, path, bytes, is_held: is_held.into() }));
        if let Some(dir) = ballasted.0.path.parent() {
            _ = ballasted.space(dir);
        }
        ballasted
    }

    fn with_room<T>(&self, attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
        match attempt() {
            Err(error) if is_out_of_space(&error) => {
                let mut is_held = self.0.is_held.lock();
                _ = self.0.files.remove(&self.0.path);
                *is_held = false;
                attempt()
            }
            outcome => outcome,
        }
    }

    fn guard(&self, file: Arc<dyn File>) -> Arc<dyn File> {
        Arc::new(BallastedFile { file, files: self.clone() })
    }
}

impl FileSystem for Ballasted {
    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        self.with_room(|| self.0.files.create(path)).map(|file| self.guard(file))
    }

    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        self.0.files.open(path).map(|file| self.guard(file))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.with_room(|| self.0.files.rename(from, to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.0.files.remove(path)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        self.0.files.list(dir)
    }

    fn create_dir(&self, dir: &Path) -> io::Result<()> {
        self.with_room(|| self.0.files.create_dir(dir))
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        self.0.files.sync_dir(dir)
    }

    fn identity(&self, path: &Path) -> io::Result<u64> {
        self.0.files.identity(path)
    }

    /// Whoever asks is about to use space, so this is when the ballast takes its own back.
    fn space(&self, dir: &Path) -> io::Result<Space> {
        let Ballast { files, path, bytes, is_held } = &*self.0;
        let (space, mut is_held) = (files.space(dir)?, is_held.lock());
        if *is_held || space.free < bytes * 2 {
            return Ok(space);
        }
        *is_held =
            files.create(path).and_then(|file| file.write_at(&vec![0; *bytes as usize], 0)).is_ok();
        // The free space does not show every quota, and part of a ballast would take the rest of one.
        if !*is_held {
            _ = files.remove(path);
        }
        files.space(dir)
    }
}

struct BallastedFile {
    file: Arc<dyn File>,
    files: Ballasted,
}

impl File for BallastedFile {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64, wait: Wait) -> io::Result<()> {
        self.file.read_at(buffer, offset, wait)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.files.with_room(|| self.file.write_at(bytes, offset))
    }

    fn write_uncached(&self, pages: &[u8], offset: u64) -> io::Result<()> {
        self.files.with_room(|| self.file.write_uncached(pages, offset))
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulated::Disk;

    #[test]
    fn gives_way_on_a_full_disk_and_comes_back_when_there_is_room() {
        let (disk, dir) = (Disk::new(0), Path::new("/data"));
        let files = Ballasted::new(Arc::new(disk.clone()), dir.join("ballast"), 100);
        disk.set_capacity(disk.used_bytes());
        let file = files.create(&dir.join("note")).unwrap();
        file.write_at(&[1; 60], 0).unwrap();
        assert_eq!(file.write_at(&[1; 60], 60).unwrap_err().kind(), io::ErrorKind::StorageFull);

        disk.set_capacity(1000);
        assert_eq!(files.space(dir).unwrap().free, 840);
    }

    #[test]
    fn gives_way_to_a_full_quota_and_stays_away_until_it_fits() {
        let (disk, dir) = (Disk::new(0), Path::new("/data"));
        let files = Ballasted::new(Arc::new(disk.clone()), dir.join("ballast"), 100);
        disk.set_quota(disk.used_bytes());
        files.create(&dir.join("note")).unwrap().write_at(&[1; 60], 0).unwrap();
        files.space(dir).unwrap();
        assert_eq!(files.list(dir).unwrap(), ["note"]);

        disk.set_quota(1000);
        files.space(dir).unwrap();
        assert_eq!(disk.used_bytes(), 160);
    }
}
