//! The state that readers and the three jobs share.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use quoit_model::Generation;
use quoit_platform::Platform;
use tokio::sync::{Notify, watch};

use crate::arrivals::Arrivals;
use crate::cache::PageCache;
use crate::compaction::{Errand, Waiter};
use crate::config::{Config, Retention};
use crate::directory::{Directory, FileKind};
use crate::error::{Result, StorageError};
use crate::log::{Salt, Segment};
use crate::manifest::Manifest;
use crate::queue::Queue;
use crate::row_cache::RowCache;
use crate::sstable::FileId;
use crate::transfer::{Ingests, Pins};
use crate::version::{Trees, Version};

/// How long a job waits before it tries again what the disk refused.
pub const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub struct Engine {
    pub config: Config,
    pub directory: Directory,
    pub platform: Platform,
    pub cache: PageCache,
    pub rows: RowCache,
    pub arrivals: Arrivals,
    pub version: ArcSwap<Version>,
    pub retention: ArcSwap<Retention>,
    /// The log segments that the saved manifest lists. Its lock is held while that is replaced.
    pub segments: Mutex<Range<u64>>,
    pub next_file_number: AtomicU64,
    /// A log segment that is no longer needed, to be used again.
    pub spare_segment: Mutex<Option<u64>>,
    pub stopping: AtomicBool,

    pub queue: Mutex<Queue>,
    pub commit_wanted: Notify,
    pub flush_wanted: Notify,
    /// How the last attempt to flush ended.
    pub flush_outcome: watch::Sender<Result<()>>,
    pub compaction_wanted: Notify,
    /// Operators' requests to merge all of a table's layers.
    pub demands: Mutex<Vec<(Generation, Waiter)>>,
    pub errands: Mutex<Vec<(Errand, Waiter)>>,
    pub pins: Pins,
    pub ingests: Ingests,
    /// What each table's running compactions have yet to read.
    pub backlogs: Mutex<BTreeMap<Generation, u64>>,
    /// How many bytes all compactions are behind their schedules.
    pub compaction_lag: AtomicU64,
    /// How many entries compactions have let go of as purged.
    pub purged: AtomicU64,
}

impl Engine {
    pub fn check_running(&self) -> Result<()> {
        if self.stopping.load(Ordering::Relaxed) { Err(StorageError::Stopping) } else { Ok(()) }
    }

    /// Fails unless `bytes` more would leave enough disk to flush all that has been written, and to
    /// go on compacting.
    pub fn check_room(&self, bytes: u64) -> Result<()> {
        let free = self.directory.free_bytes()?;
        if free < self.kept_bytes() + bytes { Err(StorageError::DiskFull(free)) } else { Ok(()) }
    }

    /// The most that [`Self::check_room`] would allow.
    pub fn spare_bytes(&self) -> Result<u64> {
        Ok(self.directory.free_bytes()?.saturating_sub(self.kept_bytes()))
    }

    fn kept_bytes(&self) -> u64 {
        let version = self.version.load();
        version.memtable_bytes() + version.compaction_room + self.config.reserve_bytes
    }

    pub fn new_file_number(&self) -> u64 {
        self.next_file_number.fetch_add(1, Ordering::Relaxed)
    }

    pub fn new_file_id(&self) -> FileId {
        FileId(u128::from_le_bytes(self.platform.random.bytes16()))
    }

    pub fn trim_arrivals(&self) {
        self.arrivals.trim(self.retention.load().arrivals_from, self.config.arrival_bytes);
    }

    pub fn update_version(&self, change: impl Fn(&mut Version)) {
        self.version.rcu(|version| {
            let mut version = Version::clone(version);
            change(&mut version);
            version
        });
    }

    /// Makes a change to the tables' files durable, shows it to readers, and removes the files
    /// that it leaves out. Dropped tables go with any change. `flushed` is the log segment of the
    /// frozen memtable, if the change holds all of that.
    ///
    /// After an error the manifest may or may not have the change, so its new files must stay.
    pub fn change_files(
        &self,
        flushed: Option<u64>,
        change: impl FnOnce(&mut Trees),
    ) -> Result<()> {
        let mut segments = self.segments.lock();
        let mut trees = self.version.load().trees.clone();
        let mut unused = file_numbers(&trees);
        change(&mut trees);
        unused.extend(file_numbers(&trees));
        let retention = self.retention.load();
        let trees: Trees =
            trees.into_iter().filter(|(generation, _)| retention.keeps(*generation)).collect();

        let new_floor = flushed.map_or(segments.start, |segment| segment + 1);
        // The new files' names must be durable before a manifest that lists them can be.
        self.directory.sync()?;
        Manifest::of(new_floor..segments.end, &trees).save(&self.directory)?;
        let obsolete_segments = std::mem::replace(&mut segments.start, new_floor)..new_floor;
        for segment in obsolete_segments {
            if let Some(extra) = self.spare_segment.lock().replace(segment) {
                self.directory.discard(FileKind::Log, extra);
            }
        }

        self.update_version(|version| {
            version.set_trees(trees.clone());
            version.frozen.take_if(|_| flushed.is_some());
        });
        drop(segments);
        for &number in unused.difference(&file_numbers(&trees)) {
            self.directory.discard(FileKind::SsTable, number);
        }
        Ok(())
    }

    /// Starts a log segment, and lists it in the manifest, so that its loss would be noticed.
    pub fn start_segment(&self, number: u64) -> Result<Segment> {
        let salt = Salt(u128::from_le_bytes(self.platform.random.bytes16()) as u64);
        let spare = self.spare_segment.lock().take();
        let segment = Segment::start(&self.directory, number, salt, spare)?;
        let mut segments = self.segments.lock();
        Manifest::of(segments.start..number + 1, &self.version.load().trees)
            .save(&self.directory)?;
        segments.end = number + 1;
        Ok(segment)
    }
}

pub fn file_numbers(trees: &Trees) -> BTreeSet<u64> {
    trees.values().flat_map(|tree| tree.files()).map(|file| file.info.number).collect()
}
