//! How much of the disk a read of a family touches, and when its versions give theirs back.

use quoit_model::Origin;
use quoit_model::data::{Direction, Focus, Life, MutationBuilder, Stamp, Version, Want};
use quoit_model::key::KeyRange;
use quoit_model::schema::{ColumnId, Compression, Rule, Table};
use quoit_model::testing::families::{ANCHORS, CONTENTS, micros, web_table};
use quoit_storage::{Arrival, ExcerptOptions, PageReads};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::families::{keeping, open_for};
use super::rows::*;
use super::*;

const REAL: Config = Config {
    memtable_bytes: 64 << 20,
    cache_bytes: 1 << 20,
    queue_bytes: 64 << 20,
    block_bytes: 4 << 10,
    file_bytes: 1 << 20,
    ..TINY
};

fn qualifier(number: u32) -> Vec<u8> {
    format!("{number:07}").into()
}

/// Takes the qualifier and the timestamp of each.
fn put_versions(
    (table, family): (&Table, ColumnId),
    row: u32,
    versions: impl IntoIterator<Item = (u32, i64)>,
    value: &[u8],
) -> Mutation {
    let (key, mut builder) = (key_of(row), MutationBuilder::default());
    for (number, timestamp) in versions {
        let stamp = Stamp { timestamp, origin: Origin::CLIENT, life: Life::Forever };
        let version = Version { qualifier: qualifier(number).into(), stamp, value };
        builder.put_version(table, family, (&key, &[]), version).unwrap();
    }
    builder.finish(TABLE)
}

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut value = vec![0; length];
    StdRng::seed_from_u64(seed).fill_bytes(&mut value);
    value
}

/// Opens the table with an empty cache, and says how many versions a read shows, and what it took.
fn cold_read(
    (machine, table): (&mut Machine, &Table),
    (range, direction): (KeyRange, Direction),
    want: Want,
) -> (usize, PageReads) {
    machine.power_cycle();
    let storage = open_for(machine, REAL, table);
    let focus = Focus::new(table, [want.clone()]).unwrap();
    let mut request = ReadRequest { focus: Some(focus.clone()), ..read_of(range, direction, 1000) };
    let mut shown = 0;
    loop {
        let answer = storage.read(&request, Wait::Allowed).unwrap();
        shown += answer.runs[0].whole_rows().flat_map(|row| row.versions(&focus, &want, 0)).count();
        if !request.advance(&answer) {
            return (shown, storage.page_reads());
        }
    }
}

fn table_bytes(storage: &Storage) -> u64 {
    storage.table_stats().get(&TABLE).map_or(0, |stats| stats.bytes)
}

fn family(table: &mut Table, id: ColumnId) -> &mut quoit_model::schema::Family {
    table.families.get_mut(&id).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_scan_of_anchors_reads_no_pages_once_those_have_a_group_of_their_own() {
    let (machine, mut table) = (&mut new_machine(0), web_table(TABLE));
    let storage = open_for(machine, REAL, &table);
    for row in 0..100 {
        let page = put_versions((&table, CONTENTS), row, [(0, 1)], &noise(row.into(), 50 << 10));
        let anchors = (0..10).map(|number| (number, 1));
        let anchors = put_versions((&table, ANCHORS), row, anchors, &noise(row.into(), 40));
        write_all(&storage, [page, anchors]).await;
    }
    storage.flush().await.unwrap();
    let total = table_bytes(&storage);
    let scan = |machine: &mut Machine, table: &Table| {
        let scan = (KeyRange::all(), Direction::Forward);
        let (shown, reads) = cold_read((machine, table), scan, Want::family(ANCHORS));
        assert_eq!(shown, 1000);
        reads.bytes as f64 / total as f64
    };
    assert!(scan(machine, &table) > 0.9);

    family(&mut table, CONTENTS).locality_group = Some("pages".into());
    machine.power_cycle();
    let _regrouping = open_for(machine, REAL, &table);
    settle().await;
    let part = scan(machine, &table);
    println!("a scan of the anchors read {:.2}% of the table", part * 100.0);
    assert!(part < 0.05, "{part}");
}

/// Row 0 has ten qualifiers, row 1 has `wide`, and row 2 has one with as many versions.
#[tokio::test(start_paused = true)]
async fn a_read_of_a_wide_row_costs_what_it_returns() {
    let wide = 60_000;
    let (machine, mut table) = (&mut new_machine(0), web_table(TABLE));
    family(&mut table, ANCHORS).compression = Some(Compression::None);
    let (storage, of) = (open_for(machine, REAL, &table), (&table, ANCHORS));
    let writes = [
        put_versions(of, 0, (0..10).map(|number| (number, 1)), &[0; 20]),
        put_versions(of, 1, (0..wide).map(|number| (number, 1)), &[0; 20]),
        put_versions(of, 2, (0..wide / 10).rev().map(|time| (0, time.into())), &[0; 200]),
        put_versions(of, 2, [(1, 1)], &[0; 20]),
    ];
    write_all(&storage, writes).await;
    storage.flush().await.unwrap();

    let mut pages = |row, direction, want: Want, expected| {
        let (shown, reads) =
            cold_read((machine, &table), (KeyRange::under(key_of(row)), direction), want);
        assert_eq!(shown, expected);
        reads.blocks + reads.sections
    };
    let (all, forward) = (|| Want::family(ANCHORS), Direction::Forward);
    let narrow = pages(0, forward, all().only(&qualifier(5)), 1);
    for number in [0, wide / 2, wide - 1] {
        let read = pages(1, forward, all().only(&qualifier(number)), 1);
        println!("one qualifier of {wide}: {read} pages; one of ten: {narrow}");
        assert!(read <= 2 * narrow, "{read} pages against {narrow}");
    }
    let page = || all().page(Some(&qualifier(wide / 2)), 100);
    assert!(pages(1, forward, page(), 100) <= 2 * narrow + 2);
    assert!(pages(1, Direction::Backward, page(), 100) <= 4 * narrow);
    assert!(pages(2, forward, all().only(&qualifier(0)), 1) <= narrow);
    let early = all().only(&qualifier(0)).versions(Some(10), Some(15), None);
    assert!(pages(2, forward, early, 5) <= 2 * narrow);
    assert!(pages(2, forward, all(), 2) <= 2 * narrow);
}

#[tokio::test(start_paused = true)]
async fn trimmed_aged_and_dropped_versions_turn_into_space_by_themselves() {
    let (machine, mut table) = (new_machine(0), web_table(TABLE));
    family(&mut table, CONTENTS).rules[0].max_versions = Some(4);
    let (storage, now) =
        (open_for(&machine, REAL, &table), machine.platform().clock.unix_seconds());
    let writes = (0..100).flat_map(|row| (0..8).map(move |age| (row, micros(now - age * 1000))));
    let put = |(row, time): (u32, i64)| {
        put_versions(
            (&table, CONTENTS),
            row,
            [(0, time)],
            &noise(time as u64 + u64::from(row), 2000),
        )
    };
    write_all(&storage, writes.map(put)).await;
    storage.flush().await.unwrap();
    let versions_left = async |table: &Table, wait| {
        tokio::time::sleep(Duration::from_secs(wait)).await;
        storage.retain(keeping(table, 0));
        settle().await;
        table_bytes(&storage) / (100 * 2000)
    };
    assert_eq!(versions_left(&table, 0).await, 4);

    family(&mut table, CONTENTS).rules[0] =
        Rule { max_versions: Some(2), max_age_seconds: Some(1500), ended_at: None };
    assert_eq!(versions_left(&table, 0).await, 2);
    assert_eq!(versions_left(&table, 700).await, 1);

    table.families.remove(&CONTENTS);
    table.columns.retain(|column| column.id != CONTENTS);
    versions_left(&table, 0).await;
    assert_eq!(files_named(&machine, ".sst").len(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_family_is_compressed_as_it_asks_and_again_when_that_changes() {
    let (machine, mut table) = (new_machine(0), web_table(TABLE));
    let storage = open_for(&machine, REAL, &table);
    let text = |row: u32| {
        Vec::from_iter(
            (0..400).flat_map(|it| format!("word{} ", it * it % (row + 90)).into_bytes()),
        )
    };
    write_all(
        &storage,
        (0..50).map(|row| put_versions((&table, CONTENTS), row, [(0, 1)], &text(row))),
    )
    .await;
    storage.flush().await.unwrap();
    let mut sizes = Vec::new();
    for compression in [Compression::None, Compression::Zstd(1), Compression::Zstd(12)] {
        family(&mut table, CONTENTS).compression = Some(compression);
        storage.retain(keeping(&table, 0));
        settle().await;
        sizes.push(table_bytes(&storage));
    }
    assert!(sizes[0] > 2 * sizes[1] && sizes[1] > sizes[2], "{sizes:?}");
}

#[tokio::test(start_paused = true)]
async fn an_arrival_does_not_span_the_qualifiers_that_it_left_alone() {
    let (machine, table) = (new_machine(0), web_table(TABLE));
    let storage = open_for(&machine, REAL, &table);
    storage.retain(Retention { arrivals_from: Some(Default::default()), ..keeping(&table, 0) });
    write_all(&storage, [put_versions((&table, ANCHORS), 0, (0..100).map(|it| (it, 1)), b"")])
        .await;
    let from = storage.arrivals_end();
    write_all(&storage, [put_versions((&table, ANCHORS), 0, [(90, 2)], b"")]).await;

    let page = storage.arrivals(from, storage.arrivals_end()).unwrap();
    let entries = |arrival: Arrival| {
        let options = ExcerptOptions { entries: usize::MAX, expired_by: 0, may_use_cache: true };
        storage.excerpt(TABLE, &arrival.range(), options).unwrap().run.entries().count()
    };
    assert_eq!(Vec::from_iter(page.iter().map(entries)), [1, 1], "the presence, and the version");
}
