//! Opening a directory, however the last run ended.

use std::path::Path;
use std::sync::Arc;

use arc_swap::ArcSwap;
use quoit_platform::Platform;
use tokio::sync::watch;

use crate::arrivals::{Arrivals, Listing};
use crate::cache::PageCache;
use crate::config::{Config, Retention};
use crate::directory::{Directory, FileKind};
use crate::engine::{Engine, file_numbers};
use crate::error::{AtPath, Result, StorageError};
use crate::log::{self, FIRST_SEGMENT};
use crate::manifest::Manifest;
use crate::memtable::Memtable;
use crate::row_cache::RowCache;
use crate::version::{Trees, Version};

pub fn create(platform: &Platform, path: &Path) -> Result<()> {
    platform.files.create_dir(path).at(path)?;
    let directory = Directory::new(platform.files.clone(), path);
    if [directory.numbers(FileKind::Log)?, directory.numbers(FileKind::SsTable)?]
        .concat()
        .is_empty()
    {
        Manifest::of(FIRST_SEGMENT..FIRST_SEGMENT, &Trees::new()).save(&directory)
    } else {
        Err(StorageError::NotEmpty(path.to_owned()))
    }
}

/// Needs no free disk, and changes nothing until all has been read without error.
pub fn recover(
    platform: &Platform,
    path: &Path,
    config: Config,
    retention: Retention,
) -> Result<Engine> {
    let directory = Directory::new(platform.files.clone(), path);
    // A killed process may have left names that are visible, but not yet durable.
    directory.sync()?;
    let (segments, sstables) =
        (directory.numbers(FileKind::Log)?, directory.numbers(FileKind::SsTable)?);
    let manifest = Manifest::load(&directory)?;
    let manifest = manifest.ok_or_else(|| StorageError::Missing(directory.manifest_path()))?;
    let trees = manifest.open_trees(&directory)?;

    let floor = manifest.segments.start;
    let (obsolete, needed) = segments.split_at(segments.partition_point(|&number| number < floor));
    let next_segment = needed.last().map_or(floor, |last| last + 1).max(manifest.segments.end);
    let replayed = Memtable::new(next_segment - 1);
    let arrivals = Arrivals::open(&directory, floor, next_segment)?;
    for number in floor..next_segment {
        log::replay(&directory, number, |records| {
            let mutations = log::mutations(&records)?;
            if retention.arrivals_from.is_some() {
                arrivals.add(number, &Listing::of(&mutations));
            }
            replayed.apply(mutations, records.len());
            Ok(())
        })?;
    }

    let used = file_numbers(&trees);
    for &number in sstables.iter().filter(|number| !used.contains(number)) {
        directory.discard(FileKind::SsTable, number);
    }
    for &number in obsolete.iter().rev().skip(1) {
        directory.discard(FileKind::Log, number);
    }

    // A layer is named after a file, which it may have outlived.
    let layers = trees.values().flat_map(|tree| &tree.layers).map(|layer| layer.id);
    let last_number = layers.chain(sstables).max().unwrap_or(0);

    let mut version = Version {
        active: Arc::new(Memtable::new(next_segment)),
        // Flushed even when empty, which lets its segments go.
        frozen: (!needed.is_empty()).then(|| Arc::new(replayed)),
        trees: Trees::new(),
        file_bytes: 0,
        compaction_room: 0,
    };
    version.set_trees(trees);
    let engine = Engine {
        config,
        directory,
        platform: platform.clone(),
        arrivals,
        cache: PageCache::new(config.cache_bytes),
        rows: RowCache::new(config.cache_bytes),
        version: ArcSwap::from_pointee(version),
        retention: ArcSwap::from_pointee(retention),
        segments: (floor..next_segment).into(),
        next_file_number: (last_number + 1).into(),
        spare_segment: obsolete.last().copied().into(),
        stopping: false.into(),
        queue: Default::default(),
        commit_wanted: Default::default(),
        flush_wanted: Default::default(),
        flush_outcome: watch::Sender::new(Ok(())),
        errands: Default::default(),
        pins: Default::default(),
        ingests: Default::default(),
        demands: Default::default(),
        compaction_wanted: Default::default(),
        backlogs: Default::default(),
        purged: 0.into(),
        compaction_lag: Default::default(),
    };
    Ok(engine)
}
