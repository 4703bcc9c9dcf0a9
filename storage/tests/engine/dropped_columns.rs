//! What `ALTER TABLE ... DROP` takes leaves answers at once, and the disk with compaction.

use quoit_model::Origin;
use quoit_model::data::{Cell, Element, Life, MutationBuilder, Stamp};
use quoit_model::key::KeyRange;
use quoit_model::schema::{
    ColumnId, DropTime, Keyspace, NewColumn, Replication, Schema, SchemaChange, Table, TableChange,
};
use quoit_model::testing::families::{PLAIN, web_table};
use quoit_model::testing::full_scan;
use quoit_model::value::Type;
use quoit_storage::ExcerptOptions;

use super::families::{keeping, open_for};
use super::rows::*;
use super::*;

/// The map of [`web_table`].
const MAP: ColumnId = ColumnId(4);
/// Of a column that the table has yet to be given.
const UNKNOWN: ColumnId = ColumnId(9);

fn altered(table: Table, change: TableChange) -> Table {
    let (keyspace, name) = (table.keyspace.clone(), table.name.clone());
    let mut holder = Keyspace::new(keyspace.clone(), Replication::Simple(1));
    holder.tables.insert(name.clone(), table.into());
    let mut schema = Schema { keyspaces: [(keyspace.clone(), holder)].into() };
    schema.apply(SchemaChange::AlterTable { keyspace, name, change }, &mut Generation(3)).unwrap();
    Table::clone(schema.tables().next().unwrap())
}

/// Drops the plain column and the map.
fn after_drop(table: Table, using_timestamp: Option<i64>) -> Table {
    let when = DropTime {
        timestamp: using_timestamp.unwrap_or_default(),
        spares_later_cells: using_timestamp.is_some(),
    };
    let names = vec!["c2".into(), "c4".into()];
    altered(table, TableChange::Drop { names, if_exists: true, when })
}

fn row_at(number: u32, timestamp: i64) -> Mutation {
    let stamp = Stamp { timestamp, origin: Origin::CLIENT, life: Life::Forever };
    let (key, mut builder) = (key_of(number), MutationBuilder::default());
    let cell = |column| Cell { column, stamp, value: b"" };
    builder.put(&key, [ColumnId::ROW_MARKER, PLAIN, UNKNOWN].map(cell)).unwrap();
    let element = Element {
        column: MAP,
        path: &[0x40, 1],
        path_spelling: &[],
        row_spelling: &[],
        stamp,
        value: b"secret",
    };
    builder.put_element(&key, element).unwrap();
    builder.finish(TABLE)
}

fn cells_of(storage: &Storage, column: ColumnId) -> usize {
    read(storage, &full_scan(TABLE)).iter().filter(|seen| seen.1 == column).count()
}

/// Has storage forget the drop, so that a read shows all that it holds.
fn stored_cells(storage: &Storage) -> [usize; 4] {
    storage.retain(keeping(&web_table(TABLE), 0));
    [ColumnId::ROW_MARKER, PLAIN, MAP, UNKNOWN].map(|column| cells_of(storage, column))
}

#[tokio::test(start_paused = true)]
async fn compaction_and_flushes_remove_a_dropped_column_and_nothing_else() {
    let machine = new_machine(0);
    let storage = open_for(&machine, TINY, &web_table(TABLE));
    write_all(&storage, (0..10).map(|number| row_at(number, 1))).await;
    storage.flush().await.unwrap();
    storage.retain(keeping(&after_drop(web_table(TABLE), None), 0));
    storage.compact(TABLE).await.unwrap();
    // As a hint from before the drop would.
    write(&storage, &row_at(10, 1)).await.unwrap();
    storage.flush().await.unwrap();
    assert_eq!(stored_cells(&storage), [11, 0, 0, 11]);
}

#[tokio::test(start_paused = true)]
async fn replicas_agree_whether_or_not_they_are_rid_of_it() {
    let (machines, table) = ([0, 1].map(new_machine), after_drop(web_table(TABLE), None));
    let replicas = machines.each_ref().map(|machine| open_for(machine, TINY, &table));
    for storage in &replicas {
        write_all(storage, (0..10).map(|number| row_at(number, 1))).await;
    }
    replicas[0].flush().await.unwrap();

    let options = ExcerptOptions { entries: usize::MAX, expired_by: 0, may_use_cache: false };
    let [flushed, unflushed] = replicas.each_ref().map(|storage| {
        let excerpt = storage.excerpt(TABLE, &KeyRange::all(), options).unwrap();
        (storage.read(&full_scan(TABLE), Wait::Allowed).unwrap(), excerpt.run)
    });
    assert_eq!(flushed, unflushed);
    assert_eq!(replicas.each_ref().map(stored_cells), [[10, 0, 0, 10], [10; 4]]);
}

#[tokio::test(start_paused = true)]
async fn a_drop_using_a_timestamp_spares_later_cells_and_is_never_undone() {
    let column =
        NewColumn { name: "c2".into(), kind: Type::Blob, is_static: false, is_family: false };
    let add = TableChange::Add { columns: vec![column], if_not_exists: false };
    let returned = altered(after_drop(web_table(TABLE), Some(6)), add);
    let machine = new_machine(0);
    let storage = open_for(&machine, TINY, &after_drop(returned, Some(2)));
    write_all(&storage, (0..10).map(|number| row_at(number, number.into()))).await;
    storage.flush().await.unwrap();
    assert_eq!(stored_cells(&storage), [10, 3, 3, 10]);
}

#[tokio::test(start_paused = true)]
async fn a_large_dropped_column_turns_into_space_by_itself() {
    let machine = new_machine(0);
    let storage = open_for(&machine, TINY, &web_table(TABLE));
    write_all(&storage, (0..20).map(|number| put(TABLE, number, 1, Life::Forever, 200))).await;
    storage.flush().await.unwrap();
    storage.compact(TABLE).await.unwrap();
    settle().await;
    assert!(!files_named(&machine, ".sst").is_empty());
    storage.retain(keeping(&after_drop(web_table(TABLE), None), 0));
    settle().await;
    assert!(files_named(&machine, ".sst").is_empty());
}
