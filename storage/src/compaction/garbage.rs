//! Estimates how much of a table a full compaction would free, by doing it to a sample of rows.
//!
//! That one measure covers overwrites, deletes of any extent, expiry, purging, trimming and
//! dropped columns alike.

use quoit_model::Generation;
use quoit_model::data::{Direction, DroppedCells, Merge, Reclaim, Trim, qualifier_start};
use quoit_model::key::{KeyRange, token_of};

use super::reclaimer::Reclaimer;
use crate::engine::Engine;
use crate::error::Result;
use crate::sstable::Access;
use crate::tree::Layer;
use crate::version::Version;

/// The estimate is then within about 0.04.
const SAMPLES: u64 = 128;
/// A version is judged by at most this much of the newer ones.
const NEWER_VERSIONS_BYTES: usize = 4 << 20;

/// The part of a table's bytes, from 0 to 1, that no read will ever need.
pub fn estimate(engine: &Engine, version: &Version, generation: Generation) -> Result<f64> {
    let layers = version.layers(generation);
    let inputs: Vec<_> = layers.iter().map(|layer| layer.id).collect();
    let mut reclaimer = Reclaimer::new(engine, version, generation, &inputs);
    let retention = engine.retention.load_full();
    let layout = retention.layout(generation);
    let total: u64 = layers.iter().map(Layer::size).sum();
    let stride = (total / SAMPLES).max(engine.config.block_bytes as u64).min(total).max(1);

    let (mut position, mut samples, mut garbage) = (stride / 2, 0.0, 0.0);
    for (layer, file) in layers.iter().flat_map(Layer::with_each_file) {
        while position < file.info.size {
            let block = file.block_at(position)?;
            // Large rows are likelier to be picked, as they matter more.
            let entry = block.entry_at_fraction((samples * 0.618_f64).fract());
            if let Some(entry) = entry.filter(|entry| token_of(entry.key) >= layer.start) {
                let reclaim = reclaimer.at(token_of(entry.key))?;
                garbage += match entry.row() {
                    Some(_) => garbage_in_row(
                        layers,
                        entry.key,
                        &layout.dropped,
                        reclaimer.trim(layout),
                        reclaim,
                    )?,
                    None => f64::from(reclaim.apply(entry, &mut Vec::new()).is_none()),
                };
                samples += 1.0;
            }
            position += stride;
        }
        position -= file.info.size;
    }
    Ok(garbage / f64::max(samples, 1.0))
}

/// The part of all the copies of one row, or one element, that merging them would free.
fn garbage_in_row(
    layers: &[Layer],
    key: &[u8],
    dropped: &DroppedCells,
    mut trim: Trim,
    reclaim: Reclaim,
) -> Result<f64> {
    if is_past_all_kept(layers, key, &mut trim, reclaim)? {
        return Ok(1.0);
    }
    let range = KeyRange::only(key.into());
    let copies =
        layers.iter().map(|layer| layer.scan(&range, Access::Sampled).collect::<Result<Vec<_>>>());
    let copies = copies.collect::<Result<Vec<_>>>()?;
    let rows = copies.iter().flatten().filter_map(|block| block.row_at_start(&range));
    let before: usize = rows.map(|row| key.len() + row.size()).sum();

    let sources = copies.into_iter().map(|blocks| blocks.into_iter().map(Result::<_>::Ok));
    let (mut merge, mut buffer, mut after) =
        (Merge::new(sources, &range, Direction::Forward), Vec::new(), 0);
    let mut undropped = Vec::new();
    while let Some(entry) = merge.next_entry()? {
        let Some(entry) = dropped.apply(entry, &mut undropped) else { continue };
        after += trim
            .reclaim(entry, &reclaim, &mut buffer)
            .and_then(|it| it.row())
            .map_or(0, |row| key.len() + row.size());
    }
    Ok(1.0 - after as f64 / before.max(1) as f64)
}

/// Shows `trim` the versions that are newer than the one at `key`, if it is one, and says whether
/// they leave no room for it.
fn is_past_all_kept(
    layers: &[Layer],
    key: &[u8],
    trim: &mut Trim,
    reclaim: Reclaim,
) -> Result<bool> {
    let Some((start, family)) = qualifier_start(key) else { return Ok(false) };
    let newer = KeyRange { start, end: key.into() };
    let layers = layers.iter().filter(|layer| layer.bears_on_older(family, trim.families()));
    let sources = layers.map(|layer| layer.scan(&newer, Access::Sampled));
    let (mut merge, mut buffer, mut bytes) =
        (Merge::new(sources, &newer, Direction::Forward), Vec::new(), 0);
    while bytes < NEWER_VERSIONS_BYTES && !trim.is_exhausted() {
        let Some(entry) = merge.next_entry()? else { break };
        bytes += entry.key.len() + entry.row().map_or(0, |row| row.size());
        trim.reclaim(entry, &reclaim, &mut buffer);
    }
    Ok(trim.is_exhausted())
}
