//! The real platform.
#![expect(clippy::disallowed_methods, reason = "this is what the rule points everyone else to")]

use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, io, thread};

use futures::FutureExt;
use futures::future::BoxFuture;

use crate::{Background, Clock, File, FileSystem, Job, Platform, Priority, Random, Space, Wait};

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
        thread::Builder::new().name(name.to_owned()).spawn(move || {
            // Only Linux keeps a priority for each thread; elsewhere this would slow the process.
            if priority == Priority::Low && cfg!(target_os = "linux") {
                _ = rustix::process::nice(5);
            }
            futures::executor::block_on(job);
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

    fn pause(&self, duration: Duration) -> BoxFuture<'static, ()> {
        async move { thread::sleep(duration) }.boxed()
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

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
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
