use std::path::Path;

use quoit_model::data::{Cell, MutationBuilder, ReadRequest, Stamp};
use quoit_model::schema::{ColumnId, SyncMode};
use quoit_model::testing::{full_scan, seen_in};
use quoit_model::{Generation, Origin};
use quoit_platform::Wait;
use quoit_platform::simulated::Machine;

use super::*;
use crate::sstable::Access;
use crate::{Config, Retention, Storage};

const TABLE: Generation = Generation(1);

async fn write_and_flush(storage: &Storage, key: &Key, value: u8) {
    let stamp = Stamp { timestamp: value.into(), origin: Origin::CLIENT, life: Life::Forever };
    let mut builder = MutationBuilder::default();
    builder.put(key, [Cell { column: ColumnId::FIRST, stamp, value: &[value] }]).unwrap();
    storage.write(&[builder.finish(TABLE)], SyncMode::Always, Result::unwrap);
    storage.sync().await.unwrap();
    storage.flush().await.unwrap();
}

/// A simulated read is never interrupted, so no history has this race.
#[tokio::test(start_paused = true)]
async fn a_read_that_a_flush_has_overtaken_leaves_no_record() {
    let (machine, path) = (Machine::new(0), Path::new("/data"));
    Storage::create(&machine.platform(), path).unwrap();
    let config = Config::for_node(4 << 20, 1 << 30);
    let storage = Storage::open(&machine.platform(), path, config, Retention::default()).unwrap();
    let (engine, key) = (&storage.engine, Key::partition(b"key").rows());
    let request = ReadRequest { ranges: [KeyRange::under(key.clone())].into(), ..full_scan(TABLE) };

    write_and_flush(&storage, &key, 1).await;
    let old = engine.version.load_full();
    let found = old.read(&request, || 0, Access::Sampled).unwrap();
    write_and_flush(&storage, &key, 2).await;
    engine.offer_rows(&old, &old.trees[&TABLE], token_of(&key), &found.runs[0]);

    let answer = engine.read(&request, Wait::Allowed).unwrap();
    assert_eq!(seen_in(&answer, Direction::Forward)[0].2, [2]);
}
