//! Estimates how much of a table a full compaction would free, by doing it to a sample of rows.
//!
//! That one measure covers overwrites, deletes of any extent, expiry and purging alike.

use quoit_model::Generation;
use quoit_model::data::{Direction, Merge};
use quoit_model::key::{KeyRange, token_of};

use super::reclaimer::Reclaimer;
use crate::engine::Engine;
use crate::error::Result;
use crate::sstable::Access;
use crate::tree::Layer;
use crate::version::Version;

/// The estimate is then within about 0.04.
const SAMPLES: u64 = 128;

/// The part of a table's bytes, from 0 to 1, that no read will ever need.
pub fn estimate(engine: &Engine, version: &Version, generation: Generation) -> Result<f64> {
    let layers = version.layers(generation);
    let inputs: Vec<_> = layers.iter().map(|layer| layer.id).collect();
    let mut reclaimer = Reclaimer::new(engine, version, generation, &inputs);
    let total: u64 = layers.iter().map(Layer::size).sum();
    let stride = (total / SAMPLES).max(engine.config.block_bytes as u64).min(total).max(1);

    let (mut position, mut samples, mut garbage) = (stride / 2, 0.0, 0.0);
    for (layer, file) in
        layers.iter().flat_map(|layer| layer.files.iter().map(move |file| (layer, file)))
    {
        while position < file.info.size {
            let block = file.block_at(position)?;
            // Large rows are likelier to be picked, as they matter more.
            let entry = block.entry_at_fraction((samples * 0.618_f64).fract());
            if let Some(entry) = entry.filter(|entry| token_of(entry.key) >= layer.start) {
                let reclaim = reclaimer.at(token_of(entry.key))?;
                garbage += match entry.row() {
                    Some(_) => garbage_in_row(layers, entry.key, reclaim)?,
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
    reclaim: quoit_model::data::Reclaim,
) -> Result<f64> {
    let range = KeyRange::only(key.into());
    let copies =
        layers.iter().map(|layer| layer.scan(&range, Access::Sampled).collect::<Result<Vec<_>>>());
    let copies = copies.collect::<Result<Vec<_>>>()?;
    let rows = copies.iter().flatten().filter_map(|block| block.row_at_start(&range));
    let before: usize = rows.map(|row| key.len() + row.size()).sum();

    let sources = copies.into_iter().map(|blocks| blocks.into_iter().map(Result::<_>::Ok));
    let (mut merge, mut buffer, mut after) =
        (Merge::new(sources, &range, Direction::Forward), Vec::new(), 0);
    while let Some(entry) = merge.next_entry()? {
        after += reclaim
            .apply(entry, &mut buffer)
            .and_then(|it| it.row())
            .map_or(0, |row| key.len() + row.size());
    }
    Ok(1.0 - after as f64 / before.max(1) as f64)
}
