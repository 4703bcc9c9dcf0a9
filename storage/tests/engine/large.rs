//! Finding large partitions by the files' indexes.

use quoit_model::data::Life;
use quoit_model::key::Key;

use super::rows::{put_at, row, write_all};
use super::*;

fn rows(partition: &Key, count: u32) -> impl Iterator<Item = Mutation> {
    (0..count).map(|number| {
        let mut key = partition.rows();
        key.push(&number.to_be_bytes());
        put_at(TABLE, &key, 1, Life::Forever, &[7; 8])
    })
}

#[tokio::test(start_paused = true)]
async fn the_largest_are_found_among_many_and_add_up_over_files() {
    let machine = new_machine(0);
    let storage = open(&machine).unwrap();
    let [wide, middling] = [&b"wide"[..], b"middling"].map(Key::partition);
    let small = (0..500).map(|number| row(TABLE, number));
    write_all(&storage, rows(&wide, 2000).chain(small).chain(rows(&middling, 500))).await;
    storage.flush().await.unwrap();

    let found = storage.large_partitions(&[TABLE], 10);
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it.key)), [&wide, &middling]);
    let (total, sum) = (storage.table_stats()[&TABLE].bytes, found[0].bytes + found[1].bytes);
    assert!((3..=4).contains(&(found[0].bytes / found[1].bytes)), "{found:?}");
    assert!((total / 2..total).contains(&sum), "{found:?} of {total}");
    assert_eq!(storage.large_partitions(&[TABLE], 1), found[..1]);
    assert_eq!(storage.large_partitions(&[Generation(2)], 1), []);
}
