//! Reads of single elements of a row's collections.

use quoit_model::Consistency::{All, One, Quorum};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::database::Database;

const TABLE: &str =
    "t (p int, c int, v int, m map<decimal, int>, s set<int>, l list<int>, PRIMARY KEY (p, c))";
const ROW: &str = "WHERE p = 0 AND c = 0";

#[tokio::test(start_paused = true)]
async fn an_element_is_read_without_the_rest_of_its_collection() {
    let database = Database::with_table(1, TABLE).await;
    let entries = Vec::from_iter((0..20_000).map(|it| format!("{it}: {it}"))).join(", ");
    database.write(0, One, &format!("UPDATE t SET m = {{{entries}}} {ROW}")).await;
    let storage = database.cluster.replicas[0].storage();
    storage.flush().await.unwrap();

    let before = storage.page_reads().blocks;
    let select = format!("SELECT m[7], m[19000], v FROM t {ROW}");
    assert_eq!(database.read(0, One, &select).await, [["7", "19000", "null"]]);
    let blocks = storage.page_reads().blocks - before;
    assert!((1..=4).contains(&blocks), "{blocks} blocks");
}

/// With IN, rows are read whole.
#[tokio::test(start_paused = true)]
async fn picked_elements_are_what_the_whole_row_shows() {
    let (database, random) = (Database::with_table(3, TABLE).await, &mut StdRng::seed_from_u64(0));
    let mut seen = [0; 2];
    for _ in 0..400 {
        let [a, b] = [(); 2].map(|()| random.random_range(0..3));
        let writes = [
            format!("UPDATE t SET m[{a}] = {b} {ROW}"),
            format!("UPDATE t SET m = {{{a}.0: {b}}}, s = s + {{{b}}} {ROW}"),
            format!("UPDATE t SET v = {a} {ROW}"),
            format!("UPDATE t SET s = s - {{{a}}} {ROW}"),
            format!("DELETE m[{a}], v FROM t {ROW}"),
            format!("DELETE FROM t {ROW}"),
            "DELETE FROM t WHERE p = 0 AND c <= 1".into(),
        ];
        database.write_only_on(random.random_range(0..2), writes.choose(random).unwrap()).await;
        let select = format!("SELECT m[{a}], writetime(m[{b}]), s[{b}], v FROM t WHERE p = 0");
        let picked = database.read_from_pair(&format!("{select} AND c = 0"), None).await;
        let whole = database.read_from_pair(&format!("{select} AND c IN (0, 1)"), None).await;
        assert_eq!(picked, whole, "{select}");
        seen[picked.len()] += 1;
    }
    assert!(seen.iter().all(|&count| count > 50), "{seen:?}");
}

#[tokio::test(start_paused = true)]
async fn a_read_of_some_elements_repairs_the_whole_row() {
    let database = Database::with_table(3, TABLE).await;
    let set = |n| format!("UPDATE t SET v = {n}, m = {{1: {n}, 2: {n}}}, l = [{n}] {ROW}");
    for reader in [format!("SELECT m[1] FROM t {ROW}"), format!("UPDATE t SET l = l - [9] {ROW}")] {
        database.cluster.mark_down(&[]);
        database.write(0, All, &set(1)).await;
        database.write_only_on(0, &set(2)).await;
        database.cluster.mark_down(&[2]);
        database.write(1, Quorum, &reader).await;
        database.cluster.mark_down(&[0, 2]);
        let row = database.read(1, One, &format!("SELECT v, m[2], l FROM t {ROW}")).await;
        assert_eq!(row, [["2", "2", "[2]"]], "after {reader}");
    }
}
