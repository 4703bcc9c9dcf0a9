//! The real platform.
#![expect(clippy::disallowed_methods, reason = "this is what the rule points everyone else to")]

use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, io, thread};

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::{
    Background, Clock, File, FileSystem, Job, Lane, Platform, Priority, Random, Space, Wait,
    job_thread,
};

const CORES_PER_LANE: usize = 4;

impl Platform {
    pub fn real() -> Self {
        let os = Arc::new(Os);
        Self { clock: os.clone(), random: os.clone(), files: os.clone(), background: os }
    }
}

struct Os;

impl Clock for Os {
    fn unix_micros(&self) -> i64 {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64
    }
}

impl Random for Os {
    fn fill(&self, bytes: &mut [u8]) {
        rand::fill(bytes);
    }
}

impl Background for Os {
    fn spawn(
        &self,
        name: &str,
        priority: Priority,
        job: Job,
    ) -> io::Result<BoxFuture<'static, ()>> {
        let (running, ended) = futures::channel::oneshot::channel::<()>();
        let runtime = Handle::try_current().map_err(io::Error::other)?;
        thread::Builder::new().name(name.to_owned()).spawn(move || {
            // Only Linux keeps a priority for each thread; elsewhere this would slow the process.
            if priority == Priority::Low && cfg!(target_os = "linux") {
                _ = rustix::process::nice(5);
            }
            let _for_its_tasks = runtime.enter();
            job_thread::run(job);
            drop(running);
        })?;
        Ok(ended.map(drop).boxed())
    }

    fn run_task(&self, task: BoxFuture<'static, ()>) {
        tokio::spawn(task);
    }

    fn run_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        tokio::task::spawn_blocking(work);
    }

    fn lanes(&self) -> usize {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
        CORES.div_ceil(CORES_PER_LANE)
    }

    /// The helpers inherit the job's priority. If one cannot be started, the rest do its lane.
    fn run_lanes(&self, lanes: Vec<Lane<'_>>) {
        let (count, lanes) = (lanes.len(), Mutex::new(lanes));
        let work = || std::iter::from_fn(|| lanes.lock().pop()).for_each(|lane| lane());
        thread::scope(|scope| {
            (1..count).for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, work));
            work();
        });
    }

    fn pause(&self, duration: Duration) -> BoxFuture<'static, ()> {
        job_thread::pause(duration).boxed()
    }

    fn step(&self) -> BoxFuture<'static, ()> {
        async {}.boxed()
    }
}

impl FileSystem for Os {
    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        let mut options = fs::File::options();
        Ok(Arc::new(options.read(true).write(true).create(true).truncate(true).open(path)?))
    }

    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        Ok(Arc::new(fs::File::options().read(true).write(true).open(path)?))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let mut names = fs::read_dir(dir)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    fn create_dir(&self, dir: &Path) -> io::Result<()> {
        let dir = std::path::absolute(dir)?;
        let missing = dir.ancestors().take_while(|ancestor| !ancestor.exists()).count();
        fs::create_dir_all(&dir)?;
        dir.ancestors().skip(1).take(missing).try_for_each(|parent| self.sync_dir(parent))
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        fs::File::open(dir)?.sync_all()
    }

    /// Inode numbers are reused, and not every file system records births.
    fn identity(&self, path: &Path) -> io::Result<u64> {
        let metadata = fs::metadata(path)?;
        let birth = metadata.created().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok());
        Ok(MetadataExt::ino(&metadata).rotate_left(32)
            ^ birth.unwrap_or_default().as_nanos() as u64)
    }

    fn space(&self, dir: &Path) -> io::Result<Space> {
        let stat = rustix::fs::statvfs(dir)?;
        Ok(Space { free: stat.f_bavail * stat.f_frsize, capacity: stat.f_blocks * stat.f_frsize })
    }
}

impl File for fs::File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64, wait: Wait) -> io::Result<()> {
        match wait {
            Wait::Allowed => self.read_exact_at(buffer, offset),
            Wait::Never if read_from_page_cache(self, buffer, offset) => Ok(()),
            Wait::Never => Err(io::ErrorKind::WouldBlock.into()),
        }
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    #[cfg(target_os = "linux")]
    fn write_uncached(&self, pages: &[u8], offset: u64) -> io::Result<()> {
        use rustix::fs::{OFlags, fcntl_setfl};

        let outcome = fcntl_setfl(self, OFlags::DIRECT).map_err(io::Error::from);
        let outcome = outcome.and_then(|()| write_from_aligned_memory(self, pages, offset));
        fcntl_setfl(self, OFlags::empty())?;
        match outcome {
            // The file system has no direct writes, or wants larger pages.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                self.write_all_at(pages, offset)
            }
            outcome => outcome,
        }
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}

#[cfg(target_os = "linux")]
fn write_from_aligned_memory(file: &fs::File, pages: &[u8], offset: u64) -> io::Result<()> {
    const PIECE_BYTES: usize = 2 << 20;
    let mut memory = Vec::<u8>::with_capacity(pages.len().min(PIECE_BYTES) + crate::PAGE_BYTES);
    let start = memory.as_ptr().addr().wrapping_neg() % crate::PAGE_BYTES;
    for (piece, offset) in pages.chunks(PIECE_BYTES).zip((offset..).step_by(PIECE_BYTES)) {
        memory.resize(start, 0);
        memory.extend_from_slice(piece);
        file.write_all_at(&memory[start..], offset)?;
    }
    Ok(())
}

/// A real error comes back when the caller repeats the read and waits for it.
#[cfg(target_os = "linux")]
fn read_from_page_cache(file: &fs::File, buffer: &mut [u8], offset: u64) -> bool {
    let (wanted, flags) = (buffer.len(), rustix::io::ReadWriteFlags::NOWAIT);
    rustix::io::preadv2(file, &mut [io::IoSliceMut::new(buffer)], offset, flags) == Ok(wanted)
}

#[cfg(not(target_os = "linux"))]
fn read_from_page_cache(_: &fs::File, _: &mut [u8], _: u64) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PAGE_BYTES;

    #[test]
    fn uncached_writes_of_any_size_mix_with_cached_ones() {
        let dir = tempfile::tempdir().unwrap();
        let (path, mut expected) = (dir.path().join("log"), vec![1; 3 << 20]);
        let file = Os.create(&path).unwrap();
        file.write_at(&expected, 0).unwrap();
        for (offset, length) in [(PAGE_BYTES, 600 * PAGE_BYTES), (0, PAGE_BYTES), (7, 100)] {
            let bytes = &mut expected[offset..][..length];
            Os.fill(bytes);
            file.write_uncached(bytes, offset as u64).unwrap();
        }
        assert!(Os.read(&path).unwrap() == expected);
    }

    #[test]
    fn lanes_run_at_the_same_time() {
        let meeting = &std::sync::Barrier::new(3);
        Os.run_lanes([(); 3].map(|()| Box::new(|| _ = meeting.wait()) as Lane).into());
    }
}
