//! Simple rows, one to a partition, and ways to look at the directory.

use std::path::PathBuf;

use quoit_model::Origin;
use quoit_model::data::{Cell, Deletion, Direction, Life, MutationBuilder, Stamp};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::ColumnId;
use quoit_model::testing::full_scan;
use quoit_platform::FileSystem;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::*;

/// When the tests' deletes were accepted.
pub const DELETED_AT: u32 = 1000;

pub fn key_of(number: u32) -> Key {
    Key::partition(&number.to_be_bytes()).rows()
}

pub fn put_at(
    generation: Generation,
    key: &Key,
    timestamp: i64,
    life: Life,
    value: &[u8],
) -> Mutation {
    let stamp = Stamp { timestamp, origin: Origin::CLIENT, life };
    let mut builder = MutationBuilder::default();
    builder.put(key, [Cell { column: ColumnId::FIRST, stamp, value }]).unwrap();
    builder.finish(generation)
}

/// Its value does not compress.
pub fn put(
    generation: Generation,
    number: u32,
    timestamp: i64,
    life: Life,
    length: usize,
) -> Mutation {
    let mut value = vec![0; length];
    StdRng::seed_from_u64(number.into()).fill_bytes(&mut value);
    put_at(generation, &key_of(number), timestamp, life, &value)
}

pub fn row(generation: Generation, number: u32) -> Mutation {
    put(generation, number, 1, Life::Forever, 4)
}

pub fn delete(key: Key, timestamp: i64) -> Mutation {
    let mut builder = MutationBuilder::default();
    builder.delete(&KeyRange::under(key), Deletion { timestamp, accepted_at: DELETED_AT }).unwrap();
    builder.finish(TABLE)
}

pub fn read_of(range: KeyRange, direction: Direction, row_limit: u32) -> ReadRequest {
    ReadRequest { ranges: [range].into(), direction, row_limit, ..full_scan(TABLE) }
}

/// One group for each.
pub async fn write_rows(storage: &Storage, numbers: std::ops::Range<u32>) {
    for number in numbers {
        write(storage, &row(TABLE, number)).await.unwrap();
    }
}

/// In groups of a hundred.
pub async fn write_all(storage: &Storage, mutations: impl IntoIterator<Item = Mutation>) {
    for group in Vec::from_iter(mutations).chunks(100) {
        futures::future::try_join_all(group.iter().map(|it| write(storage, it))).await.unwrap();
    }
}

pub fn count(storage: &Storage) -> usize {
    read(storage, &full_scan(TABLE)).len()
}

pub fn files_named(machine: &Machine, ending: &str) -> Vec<PathBuf> {
    let names = machine.disk.list(Path::new(DIRECTORY)).unwrap();
    names
        .iter()
        .filter(|name| name.ends_with(ending))
        .map(|name| Path::new(DIRECTORY).join(name))
        .collect()
}
