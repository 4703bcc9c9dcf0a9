//! What storage takes of memory and disk.

use std::sync::atomic::Ordering::Relaxed;

use crate::Storage;

/// All in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub memtable_bytes: u64,
    pub cache_bytes: u64,
    pub cache_capacity: u64,
    /// How far all compactions are behind their schedules.
    pub compaction_lag: u64,
    /// `None` if the file system does not say.
    pub disk: Option<DiskUsage>,
}

#[derive(Clone, Copy, Debug)]
pub struct DiskUsage {
    pub capacity: u64,
    pub free: u64,
    /// The most that [`Storage::check_room`] would allow.
    pub spare: u64,
}

impl Storage {
    /// It waits for the disk.
    pub fn usage(&self) -> Usage {
        let engine = &self.engine;
        let space = engine.directory.space().ok().zip(engine.spare_bytes().ok());
        Usage {
            memtable_bytes: engine.version.load().memtable_bytes(),
            cache_bytes: engine.cache.bytes(),
            cache_capacity: engine.config.cache_bytes as u64,
            compaction_lag: engine.compaction_lag.load(Relaxed),
            disk: space.map(|(it, spare)| DiskUsage {
                capacity: it.capacity,
                free: it.free,
                spare,
            }),
        }
    }
}
