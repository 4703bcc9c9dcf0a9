use std::cell::Cell;
use std::time::Duration;

use quoit_metadata::{RingChange, Step};
use quoit_model::Consistency::{Any, One, Quorum};
use tokio::time::sleep;

use crate::cluster::Setup;
use crate::database::{Database, Place, field, lines};

const SCHEMA: &[&str] = &[
    "CREATE TYPE point (x int, y int)",
    "CREATE TYPE unused (p frozen<point>)",
    "CREATE TABLE rows (p int, c int, v int, at frozen<point>, gone int, PRIMARY KEY (p, c))",
    "CREATE INDEX by_v ON rows (v)",
    "CREATE TABLE sums (id int PRIMARY KEY, n counter)",
    "CREATE TABLE carts (id int PRIMARY KEY, v int) WITH conflict_resolution = 'causal'",
    "CREATE TABLE web (id int PRIMARY KEY, page family<int>) WITH FAMILY page = {'max_versions': 2}",
    "CREATE TABLE load (id int PRIMARY KEY)",
];
const PARTITIONS: &str = "(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)";
pub const QUERIES: &[&str] = &[
    "SELECT p, c, v, writetime(v), at, gone FROM rows",
    "SELECT p, c FROM rows WHERE v = 101",
    "SELECT * FROM sums",
    "SELECT siblings(v) FROM carts",
    "SELECT versions(page['a']) FROM web",
    "DESCRIBE KEYSPACE k",
];

/// Each replica has writes and deletes that the others lack, in files and in memory.
pub async fn three_that_disagree() -> Database {
    let old = Database::with(Setup::default(), SCHEMA).await;
    let all = format!("WHERE p IN {PARTITIONS} AND c IN (0, 1, 2, 3, 4)");
    old.run(&format!("UPDATE rows SET v = 0, at = {{x: 1, y: 2}}, gone = 7 {all}")).await;
    old.run("ALTER TABLE rows DROP gone").await;
    old.run("ALTER TABLE rows ADD gone int").await;
    old.run("FLUSH k").await;
    for node in 0..3 {
        for statement in [
            format!("DELETE FROM rows WHERE p = {node}"),
            format!("DELETE FROM rows WHERE p = 3 AND c >= {node} AND c <= {node}"),
            format!("UPDATE rows SET v = {} WHERE p IN (4, 5, 6, 7) AND c = {node}", 100 + node),
            format!("UPDATE rows USING TTL 50000 SET v = 9 WHERE p = 8 AND c = {node}"),
            format!("UPDATE sums SET n = n + {} WHERE id IN {PARTITIONS}", 1 << node),
            format!("INSERT INTO carts (id, v) VALUES (0, {node})"),
            format!("UPDATE web USING TIMESTAMP {node} SET page['a'] = {node} WHERE id = 0"),
        ] {
            sleep(Duration::from_millis(1)).await;
            old.only_on(node, &statement).await;
        }
    }
    // The version that the old rule trimmed must not come back.
    old.run("ALTER TABLE web WITH FAMILY page = {'max_versions': 9}").await;
    assert_eq!(old.only_on(1, "SELECT n FROM sums WHERE id = 0").await, ["2"]);
    old
}

#[tokio::test(start_paused = true)]
async fn all_comes_back_from_three_replicas_that_disagree_into_one_node_and_into_five() {
    let (old, place) = (three_that_disagree().await, Place::new());
    let (acknowledged, is_done) = (Cell::new(0), Cell::new(false));
    let load = async {
        while !is_done.get() {
            let id = acknowledged.get();
            old.at(id, Quorum, &format!("INSERT INTO load (id) VALUES ({id})")).await;
            acknowledged.set(id + 1);
            sleep(Duration::from_millis(1)).await;
        }
    };
    let snapshot = async {
        sleep(Duration::from_millis(100)).await;
        let before = acknowledged.get();
        old.run(&format!("SNAPSHOT k TO {place}")).await;
        is_done.set(true);
        before
    };
    let ((), before) = tokio::join!(load, snapshot);
    assert!(0 < before && before < acknowledged.get());

    let mut expected = Vec::new();
    for query in QUERIES {
        expected.push(old.run(query).await);
    }
    assert_eq!(expected[0].len(), 9 * 5 - 3);
    assert_eq!([1, 2].map(|it| expected[it].len()), [4, 12]);
    let stale = old.run("SELECT context() FROM carts").await.remove(0);

    for (nodes, seed) in [(1, 1), (5, 2)] {
        let new = Database::empty(nodes, seed).await;
        let restored = new.attempt(0, One, &format!("RESTORE FROM {place}")).await.unwrap();
        assert_eq!(lines(&restored).len(), 5);
        assert_eq!(restored.warnings().len(), usize::from(nodes == 1), "{restored:?}");
        // Each replica has it all, with no repair.
        for node in 0..nodes {
            for (query, expected) in QUERIES.iter().zip(&expected) {
                assert_eq!(new.at(node, One, query).await, *expected, "{query}");
            }
        }
        let loaded = new.run("SELECT id FROM load").await;
        assert!((0..before).all(|id| loaded.contains(&id.to_string())));
        goes_on_living(&new, &stale).await;
    }

    // The same nodes have the same actors as before.
    old.run("UPDATE sums SET n = n + 1000 WHERE id = 0").await;
    old.run(&format!("RESTORE FROM {place} OVERWRITE")).await;
    goes_on_living(&old, &stale).await;
}

async fn goes_on_living(new: &Database, stale: &str) {
    let level = if new.cluster.nodes.len() == 1 { One } else { Quorum };
    for node in 0..5 {
        new.at(node, level, "UPDATE sums SET n = n + 10 WHERE id = 0").await;
    }
    assert_eq!(new.run("SELECT n FROM sums WHERE id = 0").await, ["57"]);

    let replace =
        |context: &str| format!("UPDATE carts USING CONTEXT {context} SET v = 8 WHERE id = 0");
    new.refuses(&replace(stale), "context").await;
    let seen = new.run("SELECT context(), v FROM carts").await.remove(0);
    new.run("INSERT INTO carts (id, v) VALUES (0, 7)").await;
    new.run(&replace(field(&seen, 0))).await;
    let siblings = new.run("SELECT siblings(v) FROM carts").await.remove(0);
    assert!(["[7, 8]", "[8, 7]"].contains(&&*siblings), "{siblings}");

    // The tombstones are there too, and not just their effect.
    new.run("INSERT INTO rows (p, c, v) VALUES (1, 0, 1) USING TIMESTAMP 5").await;
    assert!(new.run("SELECT v FROM rows WHERE p = 1").await.is_empty());
    let expiring = "SELECT v FROM rows WHERE p = 8 AND c = 2";
    assert_eq!(new.run(expiring).await, ["9"]);
    new.cluster.machines.iter().for_each(|it| it.shift_clock(51_000_000_000));
    assert_eq!(new.run(expiring).await, ["null"]);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_is_only_in_a_hint_is_saved() {
    let (setup, place) = (Setup { hint_bytes: 1 << 20, ..Setup::default() }, Place::new());
    let old = Database::with(setup, &[]).await;
    old.run("CREATE KEYSPACE one WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2}").await;
    old.run("CREATE TABLE one.t (id int PRIMARY KEY)").await;
    old.cluster.mark_down(&[1, 2]);
    for id in 0..30 {
        old.at(0, Any, &format!("INSERT INTO one.t (id) VALUES ({id})")).await;
    }
    // They are up, but node 0 cannot reach them.
    let keeper = old.cluster.nodes[0].peers();
    let blind = keeper.snapshot();
    old.cluster.mark_down(&[]);
    keeper.publish((*blind).clone());
    old.at(1, One, &format!("SNAPSHOT one TO {place}")).await;
    assert!(old.cluster.nodes[0].hints().bytes() > 0);

    let new = Database::empty(3, 1).await;
    new.run(&format!("RESTORE FROM {place}")).await;
    assert_eq!(new.run("SELECT count(*) FROM one.t").await, ["30"]);
}

#[tokio::test(start_paused = true)]
async fn a_table_comes_back_beside_the_live_one_with_its_types_and_indexes() {
    let (database, place) = (three_that_disagree().await, Place::new());
    database.run(&format!("SNAPSHOT k TO {place}")).await;
    let indexed = database.run(QUERIES[1]).await;
    database.run("DELETE FROM rows WHERE p = 4").await;
    database.run("ALTER TYPE point ADD z int").await;
    for copy in ["copy", "other.copy"] {
        database.run(&format!("RESTORE TABLE rows AS {copy} FROM {place}")).await;
        assert_eq!(database.run(&format!("SELECT p, c FROM {copy} WHERE v = 101")).await, indexed);
    }
    assert_eq!(database.run(QUERIES[1]).await.len(), 3);
    database.run("INSERT INTO other.copy (p, c, at) VALUES (0, 0, {x: 1})").await;

    database.run("DROP TABLE other.copy").await;
    database.run("DROP TYPE other.point").await;
    database.run("CREATE TYPE other.point (x text)").await;
    let unfit = format!("RESTORE TABLE rows AS other.copy FROM {place}");
    database.refuses(&unfit, "type other.point has fields of (text)").await;
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_is_taken_during_a_move_but_a_restore_waits_for_its_end() {
    let (database, place) = (Database::plain().await, Place::new());
    let metadata = database.cluster.nodes[0].metadata();
    metadata.change_ring(RingChange::Weight(database.cluster.id(1), 2.0)).await.unwrap();
    let began = metadata.begin_move().await.unwrap();
    let restore = format!("RESTORE TABLE t AS copy FROM {place}");
    for step in
        [Step::WriteBoth, Step::Copy, Step::ReadBoth, Step::CatchUp, Step::Switch, Step::Drop]
    {
        database.run(&format!("SNAPSHOT k TO {place} NAMED 'at-{step:?}'")).await;
        database.refuses(&restore, "data is moving").await;
        metadata.finish_step(began, step).await.unwrap();
    }
    database.run(&restore).await;
    assert_eq!(database.run("SELECT v FROM copy").await, ["old", "old"]);
}
