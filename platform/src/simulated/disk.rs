//! A file system in memory that keeps, through a power cut, only what it promised to.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{File, FileSystem, Space, Wait};

/// A power cut keeps or loses each of these, of each unsynced write, on its own.
const SECTOR_BYTES: usize = 512;

#[derive(Clone)]
pub struct Disk(Arc<Mutex<State>>);

struct State {
    random: StdRng,
    contents: Vec<Contents>,
    names: BTreeMap<PathBuf, usize>,
    synced_names: BTreeMap<PathBuf, usize>,
    changes: u64,
    reads: u64,
    /// The power is off once `changes` reaches this.
    power_cut_at: u64,
    cut_power_at_sync: bool,
    capacity: usize,
    quota: usize,
    fail_next_sync: bool,
    fail_next_uncached_write: bool,
}

#[derive(Default)]
struct Contents {
    visible: Vec<u8>,
    synced: Vec<u8>,
    unsynced: Vec<(usize, Vec<u8>)>,
}

impl Disk {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            random: StdRng::seed_from_u64(seed),
            contents: Vec::new(),
            names: BTreeMap::new(),
            synced_names: BTreeMap::new(),
            changes: 0,
            reads: 0,
            power_cut_at: u64::MAX,
            cut_power_at_sync: false,
            capacity: usize::MAX,
            quota: usize::MAX,
            fail_next_sync: false,
            fail_next_uncached_write: false,
        })))
    }

    /// How many writes, syncs and changes of names there have been.
    pub fn changes(&self) -> u64 {
        self.0.lock().changes
    }

    /// Lets this many more changes succeed, and fails every call after them.
    pub fn cut_power_after(&self, changes: u64) {
        let mut state = self.0.lock();
        state.power_cut_at = state.changes + changes;
    }

    /// Fails the next sync of a file, and every call after it.
    pub fn cut_power_at_next_sync(&self) {
        self.0.lock().cut_power_at_sync = true;
    }

    pub fn has_power(&self) -> bool {
        self.powered().is_ok()
    }

    /// How many reads of files there have been.
    pub fn reads(&self) -> u64 {
        self.0.lock().reads
    }

    /// The next sync of a file fails as Linux's does: the writes stay visible, but are never stored.
    pub fn fail_next_sync(&self) {
        self.0.lock().fail_next_sync = true;
    }

    pub fn fail_next_uncached_write(&self) {
        self.0.lock().fail_next_uncached_write = true;
    }

    /// Flips the bits of one byte of a file, as a failing device would.
    pub fn rot(&self, path: &Path, offset: usize) {
        let state = &mut *self.0.lock();
        let Contents { visible, synced, .. } = &mut state.contents[state.names[path]];
        for byte in [visible.get_mut(offset), synced.get_mut(offset)].into_iter().flatten() {
            *byte = !*byte;
        }
    }

    /// The files in a directory and in those below it.
    pub fn files_under(&self, dir: &Path) -> Vec<PathBuf> {
        self.0.lock().names.keys().filter(|path| path.starts_with(dir)).cloned().collect()
    }

    /// Refuses writes that would make the files larger than this in all.
    pub fn set_capacity(&self, bytes: usize) {
        self.0.lock().capacity = bytes;
    }

    /// The same, as a user's quota does: the free space does not show it.
    pub fn set_quota(&self, bytes: usize) {
        self.0.lock().quota = bytes;
    }

    pub fn used_bytes(&self) -> usize {
        self.0.lock().used_bytes()
    }

    /// Cuts the power to this disk for good, and returns a new one with what survived.
    pub fn reboot(&self) -> Self {
        let state = &mut *self.0.lock();
        state.power_cut_at = state.changes;
        let mut names = state.synced_names.clone();
        for (path, &file) in &state.names {
            if state.random.random() {
                names.retain(|_, earlier| *earlier != file);
                names.insert(path.clone(), file);
            }
        }
        names.retain(|path, file| {
            let removed =
                !state.names.contains_key(path) && !state.names.values().any(|f| f == file);
            !removed || state.random.random()
        });

        let rebooted = Self::new(state.random.random());
        let mut new = rebooted.0.lock();
        for (path, file) in names {
            let mut bytes = state.contents[file].synced.clone();
            for (offset, written) in &state.contents[file].unsynced {
                let survival = [0.0, 0.5, 1.0][state.random.random_range(0..3)];
                for (index, sector) in written.chunks(SECTOR_BYTES).enumerate() {
                    if state.random.random_bool(survival) {
                        overwrite(&mut bytes, offset + index * SECTOR_BYTES, sector);
                    }
                }
            }
            new.add(
                &path,
                Contents { visible: bytes.clone(), synced: bytes, unsynced: Vec::new() },
            );
        }
        new.synced_names = new.names.clone();
        new.capacity = state.capacity;
        new.quota = state.quota;
        drop(new);
        rebooted
    }

    fn powered(&self) -> io::Result<MutexGuard<'_, State>> {
        let state = self.0.lock();
        if state.changes >= state.power_cut_at {
            return Err(io::Error::other("the power is off"));
        }
        Ok(state)
    }

    fn change(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.powered()?;
        state.changes += 1;
        Ok(state)
    }
}

impl State {
    fn add(&mut self, path: &Path, contents: Contents) -> usize {
        self.contents.push(contents);
        self.names.insert(path.to_owned(), self.contents.len() - 1);
        self.contents.len() - 1
    }

    fn used_bytes(&self) -> usize {
        self.names.values().map(|&file| self.contents[file].visible.len()).sum()
    }
}

fn overwrite(bytes: &mut Vec<u8>, offset: usize, written: &[u8]) {
    let end = offset + written.len();
    bytes.resize(bytes.len().max(end), 0);
    bytes[offset..end].copy_from_slice(written);
}

impl FileSystem for Disk {
    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        let file = self.change()?.add(path, Contents::default());
        Ok(Arc::new(OpenFile { disk: self.clone(), file }))
    }

    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        let file = *self.powered()?.names.get(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(Arc::new(OpenFile { disk: self.clone(), file }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.change()?;
        let file = state.names.remove(from).ok_or(io::ErrorKind::NotFound)?;
        state.names.insert(to.to_owned(), file);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.change()?.names.remove(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(())
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let state = self.powered()?;
        let inside = state.names.keys().filter(|path| path.parent() == Some(dir));
        Ok(inside.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect())
    }

    fn create_dir(&self, _: &Path) -> io::Result<()> {
        self.powered().map(drop)
    }

    fn identity(&self, _: &Path) -> io::Result<u64> {
        self.powered().map(|_| 0)
    }

    fn space(&self, _: &Path) -> io::Result<Space> {
        let state = self.powered()?;
        let free = state.capacity.saturating_sub(state.used_bytes());
        Ok(Space { free: free as u64, capacity: state.capacity as u64 })
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let state = &mut *self.change()?;
        state.synced_names.retain(|path, _| path.parent() != Some(dir));
        let inside = state.names.iter().filter(|(path, _)| path.parent() == Some(dir));
        state.synced_names.extend(inside.map(|(path, &file)| (path.clone(), file)));
        Ok(())
    }
}

struct OpenFile {
    disk: Disk,
    file: usize,
}

impl File for OpenFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.disk.powered()?.contents[self.file].visible.len() as u64)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64, wait: Wait) -> io::Result<()> {
        let mut state = self.disk.powered()?;
        if wait == Wait::Never && state.random.random_bool(0.1) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        state.reads += 1;
        let rest = state.contents[self.file].visible.get(offset as usize..).unwrap_or_default();
        buffer.copy_from_slice(rest.get(..buffer.len()).ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let (mut state, offset) = (self.disk.change()?, offset as usize);
        let growth = (offset + bytes.len()).saturating_sub(state.contents[self.file].visible.len());
        if growth > 0 {
            let used = state.used_bytes() + growth;
            if used > state.capacity {
                return Err(io::ErrorKind::StorageFull.into());
            } else if used > state.quota {
                return Err(io::ErrorKind::QuotaExceeded.into());
            }
        }
        let contents = &mut state.contents[self.file];
        overwrite(&mut contents.visible, offset, bytes);
        contents.unsynced.push((offset, bytes.to_vec()));
        Ok(())
    }

    fn write_uncached(&self, pages: &[u8], offset: u64) -> io::Result<()> {
        if std::mem::take(&mut self.disk.0.lock().fail_next_uncached_write) {
            return Err(io::Error::other("the device reported an error"));
        }
        self.write_at(pages, offset)
    }

    fn sync(&self) -> io::Result<()> {
        if self.disk.0.lock().cut_power_at_sync {
            self.disk.cut_power_after(0);
        }
        let state = &mut *self.disk.change()?;
        let contents = &mut state.contents[self.file];
        let unsynced = std::mem::take(&mut contents.unsynced);
        if std::mem::take(&mut state.fail_next_sync) {
            return Err(io::Error::other("the device reported an error"));
        }
        for (offset, written) in unsynced {
            overwrite(&mut contents.synced, offset, &written);
        }
        Ok(())
    }
}
