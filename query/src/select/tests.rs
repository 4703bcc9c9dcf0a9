use std::pin::pin;
use std::task::{Context, Poll, Waker};

use quoit_cql_lite::plan::Action;
use quoit_model::Consistency::One;
use quoit_model::data::{Cell, Life, MutationBuilder, Stamp};
use quoit_model::key::Key;
use quoit_model::value::{serialize_list, serialize_tuple};
use quoit_model::{Generation, Origin};
use rand::prelude::*;

use super::*;
use crate::tests::{Clock, Database, sample, show};
use crate::{Rows, Value};

fn plan_of(database: &Database, text: &str) -> Select {
    let context = quoit_cql_lite::Context {
        schema: &database.schema,
        system: &Default::default(),
        keyspace: Some("k"),
        datacenters: &[],
    };
    match quoit_cql_lite::plan(&quoit_cql_lite::parse(text).unwrap(), &context).unwrap().action {
        Action::Select(plan) => plan,
        other => panic!("{other:?}"),
    }
}

#[test]
fn selects_give_the_same_rows_however_they_are_paged() {
    let mut database = sample();
    for (text, expected) in [
        ("SELECT p, c, d, s FROM t", "1,-,-,7 0,1,2,5 0,1,1,5 0,3,2,5 0,3,1,5 2,2,0,-"),
        ("SELECT p, c FROM t WHERE p IN (2, 1, 0, 1, 9) LIMIT 5", "0,1 0,1 0,3 0,3 1,-"),
        ("SELECT c, d, s FROM t WHERE p = 0 ORDER BY c DESC", "3,1,5 3,2,5 1,1,5 1,2,5"),
        ("SELECT c, s FROM t WHERE p = 1 ORDER BY c DESC", "-,7"),
        ("SELECT c, s FROM t WHERE p = 1 AND c > 0", ""),
        ("SELECT c, d FROM t WHERE p = 0 AND c IN (3, 1) AND d > 1", "1,2 3,2"),
        ("SELECT c, d FROM t WHERE p = 0 AND c IN (3, 1) AND d <= 1 ORDER BY c DESC", "3,1 1,1"),
        ("SELECT c FROM t WHERE p = 0 AND c IN ()", ""),
        ("SELECT p, s FROM t WHERE token(p) > token(0)", "2,-"),
        ("SELECT p FROM t WHERE token(p) < token(0)", "1"),
        ("SELECT p FROM t WHERE token(p) >= token(2) AND token(p) <= -9223372036854775808", "2"),
        ("SELECT DISTINCT p, s FROM t", "1,7 0,5 2,-"),
        ("SELECT DISTINCT p, s FROM t WHERE p IN (0, 1, 2)", "0,5 1,7 2,-"),
        ("SELECT count(*), count(v), p FROM t LIMIT 1", "6,4,1"),
        ("SELECT count(*), p FROM t WHERE p = 9", "0,-"),
        ("SELECT p, c FROM t WHERE s = 7 ALLOW FILTERING", "1,-"),
        ("SELECT p, c FROM t WHERE d < 2 AND v IN (8, 9) ALLOW FILTERING", "0,1 0,3"),
    ] {
        database.check(text, expected);
    }
}

#[test]
fn order_by_merges_partitions_unless_paged() {
    let mut database = sample();
    let text = "SELECT p, c FROM t WHERE p IN (0, 2) ORDER BY c DESC LIMIT 4";
    assert_eq!(database.paged(text, None), "0,3 0,3 2,2 0,1");
    let paged = Parameters { page_size: Some(100), ..Parameters::new(One) };
    for text in [text, "SELECT count(*) FROM t WHERE p IN () ORDER BY c"] {
        assert!(matches!(database.run(text, &paged), Err(Error::Invalid(_))), "{text}");
    }
}

#[test]
fn bounds_on_several_columns_compare_alike_in_every_clustering_order() {
    let mut rng = StdRng::seed_from_u64(1);
    for descending in 0..8 {
        let is_descending = |column: usize| descending >> column & 1 == 1;
        let [a, b, c] = [0, 1, 2].map(|column| if is_descending(column) { "DESC" } else { "ASC" });
        let mut database = Database::with(&format!(
            "CREATE TABLE t (p int, a int, b int, c int, v int, PRIMARY KEY (p, a, b, c))
                 WITH CLUSTERING ORDER BY (a {a}, b {b}, c {c});
             UPDATE t SET v = 0 WHERE p = 0 AND a IN (0, 1, 2) AND b IN (0, 1, 2) AND c IN (0, 1, 2)"
        ));
        let mut stored: Vec<[i32; 3]> = (0..27).map(|n| [n / 9, n / 3 % 3, n % 3]).collect();
        stored.sort_by_key(|row| {
            [0, 1, 2].map(|at| if is_descending(at) { -row[at] } else { row[at] })
        });
        let commas = |values: &[i32]| Vec::from_iter(values.iter().map(i32::to_string)).join(",");
        for _ in 0..25 {
            let (mut rows, mut relations) = (stored.clone(), vec!["p = 0".to_owned()]);
            for side in [">", "<"] {
                let (width, inclusive) = (rng.random_range(0..=3), rng.random_bool(0.5));
                let bound: Vec<_> = (0..width).map(|_| rng.random_range(0..3)).collect();
                if width > 0 {
                    let (names, equal) =
                        (["a", "b", "c"][..width].join(","), &"="[..inclusive.into()]);
                    relations.push(format!("({names}) {side}{equal} ({})", commas(&bound)));
                    rows.retain(|row| match row[..width].cmp(&bound) {
                        std::cmp::Ordering::Equal => inclusive,
                        order => order.is_gt() == (side == ">"),
                    });
                }
            }
            let expected = Vec::from_iter(rows.iter().map(|row| commas(row))).join(" ");
            for relations in [&relations[..], &relations[1..]].map(|it| it.join(" AND ")) {
                let text = format!("SELECT a, b, c FROM t WHERE {relations} ALLOW FILTERING");
                if !relations.is_empty() {
                    assert_eq!(database.paged(&text, Some(7)), expected, "{text}");
                }
            }
        }
    }
}

#[test]
fn a_row_that_is_too_long_to_write_can_be_looked_for() {
    let mut database = Database::with(
        "CREATE TABLE t (p int, c text, PRIMARY KEY (p, c)); INSERT INTO t (p, c) VALUES (0, 'x')",
    );
    let long = "x".repeat(1 << 16);
    database.check(&format!("SELECT p FROM t WHERE p = 0 AND c IN ('x', '{long}')"), "0");
    let insert = format!("INSERT INTO t (p, c) VALUES (0, '{long}')");
    assert!(matches!(database.run(&insert, &Parameters::new(One)), Err(Error::Invalid(_))));
}

#[test]
fn a_marker_can_stand_for_a_tuple_or_a_list_of_them() {
    let mut database = sample();
    let pair = |pair: [i32; 2]| serialize_tuple(pair.map(|it| Some(it.to_be_bytes())));
    let mut run = |test: &str, value: &[u8]| {
        let parameters = Parameters { values: &[Value::Bytes(value)], ..Parameters::new(One) };
        let text = format!("SELECT c, d FROM t WHERE p = 0 AND (c, d) {test}");
        database.run(&text, &parameters).map(|rows| show(&rows.unwrap()).join(" "))
    };
    assert_eq!(run("= ?", &pair([3, 1])).unwrap(), "3,1");
    assert_eq!(run("< ?", &pair([3, 2])).unwrap(), "1,2 1,1 3,1");
    assert_eq!(run("IN ((1, 1), ?)", &pair([1, 2])).unwrap(), "1,2 1,1");
    assert_eq!(run("IN ?", &serialize_list([[3, 2], [1, 1]].map(pair))).unwrap(), "1,1 3,2");
    let half = serialize_tuple([Some([0; 4]), None]);
    for (test, value) in [("> ?", &half), ("IN ?", &serialize_list([&half]))] {
        assert!(run(test, value).unwrap_err().to_string().contains("d cannot be null"));
    }
}

#[test]
fn a_paging_state_that_is_damaged_or_from_another_query_is_refused() {
    let (mut database, paged) =
        (sample(), Parameters { page_size: Some(1), ..Parameters::new(One) });
    let text = "SELECT c FROM t WHERE p = 0";
    let genuine = database.run(text, &paged).unwrap().unwrap().paging_state.unwrap();
    let mut is_refused = |text: &str, state: &[u8]| {
        let outcome = database.run(text, &Parameters { paging_state: Some(state), ..paged });
        matches!(outcome, Err(Error::Protocol(_)))
    };
    assert!(!is_refused(text, &genuine));
    for index in 0..genuine.len() {
        let mut state = genuine.clone();
        state[index] ^= 1;
        assert!(is_refused(text, &state) && is_refused(text, &genuine[..index.max(1)]));
    }
    for other in [
        "SELECT c FROM t WHERE p = 0 ORDER BY c DESC",
        "SELECT c FROM t WHERE p IN (1, 2)",
        "SELECT c FROM t WHERE token(p) > token(0)",
        "SELECT count(*) FROM t WHERE p = 0",
    ] {
        assert!(is_refused(other, &genuine), "{other}");
    }
}

#[test]
fn a_forged_paging_state_never_widens_a_query() {
    let (mut database, mut rng) = (sample(), StdRng::seed_from_u64(1));
    let paged = Parameters { page_size: Some(2), ..Parameters::new(One) };
    let state = database.run("SELECT * FROM t", &paged).unwrap().unwrap().paging_state.unwrap();
    let genuine = Bookmark::decode(&state, &plan_of(&database, "SELECT * FROM t")).unwrap().key;
    for (text, allowed, most) in [
        ("SELECT c FROM t WHERE p = 0 AND c = 3 LIMIT 1", "3", 1),
        ("SELECT c FROM t WHERE p = 0 AND c = 1 ORDER BY c DESC", "1", 2),
        ("SELECT p FROM t WHERE token(p) = token(0) PER PARTITION LIMIT 1", "0", 1),
        ("SELECT s FROM t WHERE p = 0 GROUP BY c", "5", 2),
    ] {
        let plan = plan_of(&database, text);
        for _ in 0..300 {
            let mut key = genuine.to_vec();
            key[rng.random_range(0..genuine.len())] = rng.random();
            key.resize(rng.random_range(1..genuine.len() * 2), rng.random());
            let limits = [(); 2].map(|()| *[0, 1, 9, u32::MAX].choose(&mut rng).unwrap());
            let state = paging::encode(&plan, limits, &key);
            match database.run(text, &Parameters { paging_state: Some(&state), ..paged }) {
                Ok(rows) => {
                    let rows = show(&rows.unwrap());
                    assert!(rows.len() <= most && rows.iter().all(|row| row == allowed), "{text}");
                }
                Err(error) => assert!(matches!(error, Error::Protocol(_)), "{error}"),
            }
        }
    }
}

/// Runs a scan of rows of one size, and counts how often it lets other requests have both its
/// thread and the budget for rows.
fn scan(text: &str, rows: i32, row_bytes: usize) -> (Rows, usize) {
    let database = Database::with("CREATE TABLE t (p int PRIMARY KEY, v blob)");
    let stamp = Stamp { timestamp: 0, origin: Origin::CLIENT, life: Life::Forever };
    let column = database.schema.table("k", "t").unwrap().columns[1].id;
    let runs = (0..rows).map(|partition| {
        let key = Key::partition(&partition.to_be_bytes()).rows();
        let mut builder = MutationBuilder::default();
        builder.put(&key, [Cell { column, stamp, value: &vec![0; row_bytes] }]).unwrap();
        builder.finish(Generation(1)).run
    });
    let (source, plan) = (Source::Memory(runs.collect()), plan_of(&database, text));
    let (parameters, clock) = (Parameters::new(One), Clock::default());
    let columns = Arc::new(Columns::new("k", "t", plan.columns.clone()));
    let reserve = Default::default();
    let bindings = Bindings::new(&[], &parameters, &clock, &reserve).unwrap();
    let (budget, appetite) = (Budget::new(1 << 20), Appetite::new(false));
    let room = Room::new(&budget, &appetite);
    let mut scan =
        pin!(run(&plan, &columns, &bindings, &parameters, &source, room, super::Sight::Table));
    let (mut context, mut pauses) = (Context::from_waker(Waker::noop()), 0);
    loop {
        if let Poll::Ready(rows) = scan.as_mut().poll(&mut context) {
            let Ok(Outcome::Rows(rows)) = rows else { panic!("{rows:?}") };
            return (rows, pauses);
        }
        let mut other = Room::new(&budget, &appetite);
        pauses += usize::from(pin!(other.enter()).poll(&mut context).is_ready());
    }
}

#[test]
fn a_long_scan_gives_up_its_thread_and_its_memory_after_each_mebibyte() {
    for (text, expected) in
        [("SELECT count(v) FROM t", "32"), ("SELECT p FROM t WHERE v = 0x01 ALLOW FILTERING", "")]
    {
        let (rows, pauses) = scan(text, 32, 1 << 18);
        assert_eq!(show(&rows).concat(), expected);
        assert!(pauses >= 7 && rows.values.capacity() < 1 << 10, "{text}: {pauses}");
    }
}

#[test]
fn a_scan_with_many_selectors_pauses_sooner() {
    let (rows, pauses) = scan(&format!("SELECT {} FROM t", ["count(v)"; 4000].join(",")), 100, 1);
    assert_eq!(show(&rows).concat(), ["100"; 4000].join(","));
    assert!(pauses >= 3, "{pauses}");
}

#[test]
fn a_family_that_is_too_large_for_one_reply_is_read_in_pages() {
    let mut database = Database::with("CREATE TABLE t (p int PRIMARY KEY, f family<blob>)");
    let (large, plain) = (vec![0; 12 << 20], Parameters::new(One));
    for qualifier in 0..5 {
        let parameters = Parameters { values: &[Value::Bytes(&large)], ..plain };
        let text = format!("UPDATE t SET f['{qualifier}'] = ? WHERE p = 0");
        database.run(&text, &parameters).unwrap();
    }
    let error = database.run("SELECT f FROM t", &plain).err().unwrap().to_string();
    assert!(error.contains("page(f, "), "{error}");
    for (part, count) in [("page(f, '1', 2)", "2"), ("f['4'..]", "1"), ("versions(f['3'])", "1")] {
        assert_eq!(database.paged(&format!("SELECT collection_count({part}) FROM t"), None), count);
    }
}

#[test]
fn a_row_that_is_too_large_is_named_only_to_a_reader_of_the_table() {
    let mut database =
        Database::with("CREATE TABLE t (p text PRIMARY KEY, m map<int, blob>, f family<blob>)");
    let (large, plain) = (vec![0; 12 << 20], Parameters::new(One));
    for key in 0..4 {
        let parameters = Parameters { values: &[Value::Bytes(&large)], ..plain };
        database
            .run(&format!("UPDATE t SET m[{key}] = ? WHERE p = 'SECRET'"), &parameters)
            .unwrap();
    }
    for has_only_families in [false, true] {
        database.has_only_families = has_only_families;
        let error = database.run("SELECT f FROM t", &plain).err().unwrap().to_string();
        assert!(error.contains("too large") && error.contains("page(f, "), "{error}");
        assert_eq!(error.contains("SECRET"), !has_only_families, "{error}");
    }
}
