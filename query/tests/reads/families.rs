use std::collections::BTreeMap;
use std::ops::Range;

use quoit_model::Consistency::{All, One};
use quoit_query::{Parameters, Value};
use rand::prelude::*;

use crate::database::{Database, values};

const TABLE: &str = "t (p int, c int, f family<int>, PRIMARY KEY (p, c))";

#[tokio::test(start_paused = true)]
async fn r1_a_page_is_filled_though_each_replica_missed_every_other_delete() {
    let database = Database::with_table(3, TABLE).await;
    let rows = "p = 0 AND c IN (0, 1)";
    for qualifier in 10..40 {
        let write = format!("UPDATE t SET f['{qualifier}'] = {qualifier} WHERE {rows}");
        database.write(0, All, &write).await;
    }
    for qualifier in 11..37 {
        let delete = format!("DELETE f['{qualifier}'] FROM t WHERE {rows}");
        database.write_only_on(qualifier % 2, &delete).await;
    }
    let pages = database.read_from_pair("SELECT page(f, null, 3) FROM t", None).await;
    assert_eq!(pages.concat(), [r#"{"10": 10, "37": 37, "38": 38}"#; 2]);
}

#[tokio::test(start_paused = true)]
async fn versions_that_only_another_replica_has_count_toward_the_limit() {
    let table = format!("{TABLE} WITH FAMILY f = {{'max_versions': 3}}");
    let database = Database::with_table(3, &table).await;
    for (node, time) in [(0, 1), (0, 2), (0, 3), (1, 4), (1, 5)] {
        let write = format!("UPDATE t USING TIMESTAMP {time} SET f['a'] = 0 WHERE p = 0 AND c = 0");
        database.write_only_on(node, &write).await;
    }
    let early = database.read_from_pair("SELECT versions(f['a'], null, 4) FROM t", None).await;
    assert_eq!(early.concat(), ["[[3, 0]]"]);
}

/// All that was written to one row, and the latest delete, by qualifier.
#[derive(Default)]
struct Model(BTreeMap<char, (Vec<i64>, i64)>);

const KEPT: usize = 3;

impl Model {
    /// Makes a random change, and gives the statement for it, up to its WHERE.
    fn change(&mut self, rng: &mut StdRng) -> String {
        let (qualifier, time) = (rng.random_range('a'..='h'), rng.random_range(1..12));
        let (written, deleted) = self.0.entry(qualifier).or_default();
        if rng.random_bool(0.3) {
            *deleted = time.max(*deleted);
            return format!("DELETE f['{qualifier}'] FROM t USING TIMESTAMP {time}");
        }
        written.push(time);
        format!("UPDATE t USING TIMESTAMP {time} SET f['{qualifier}'] = {time}")
    }

    fn page(&self, after: char, qualifiers: usize, times: &Range<i64>, versions: usize) -> String {
        let history = |(qualifier, (written, deleted)): (&char, &(Vec<i64>, i64))| {
            let kept = (deleted + 1..12).rev().filter(|time| written.contains(time)).take(KEPT);
            let shown = kept.filter(|time| times.contains(time)).take(versions);
            let shown = Vec::from_iter(shown.map(|time| format!("[{time}, {time}]")));
            (!shown.is_empty()).then(|| format!("\"{qualifier}\": [{}]", shown.join(", ")))
        };
        let later = self.0.iter().filter(|(qualifier, _)| **qualifier > after);
        let page = Vec::from_iter(later.filter_map(history).take(qualifiers));
        if page.is_empty() { "null".into() } else { format!("{{{}}}", page.join(", ")) }
    }
}

#[tokio::test(start_paused = true)]
async fn pages_and_versions_from_stale_replicas_agree_with_a_model() {
    let table = format!("{TABLE} WITH FAMILY f = {{'max_versions': {KEPT}}}");
    let database = Database::with_table(3, &table).await;
    let mut rng = StdRng::seed_from_u64(1);
    for partition in 0..25 {
        let mut rows = [Model::default(), Model::default()];
        for (row, model) in rows.iter_mut().enumerate() {
            let insert = format!("INSERT INTO t (p, c) VALUES ({partition}, {row})");
            database.write_only_on(row, &insert).await;
            for _ in 0..30 {
                let text =
                    format!("{} WHERE p = {partition} AND c = {row}", model.change(&mut rng));
                database.write_only_on(rng.random_range(0..2), &text).await;
            }
        }
        // Each read repairs a part, and the next must be right all the same.
        for _ in 0..4 {
            let (after, qualifiers) = (rng.random_range('`'..'f'), rng.random_range(1..4));
            let (times, versions) =
                (rng.random_range(0..8)..rng.random_range(5..14), rng.random_range(1..4));
            let order = *["ASC", "DESC"].choose(&mut rng).unwrap();
            let text = format!(
                "SELECT versions(page(f, '{after}', {qualifiers}), {}, {}, {versions}) \
                 FROM t WHERE p = {partition} ORDER BY c {order}",
                times.start, times.end
            );
            let mut expected =
                rows.each_ref().map(|it| it.page(after, qualifiers, &times, versions));
            if order == "DESC" {
                expected.reverse();
            }
            let page_size = rng.random_bool(0.5).then_some(1);
            assert_eq!(
                database.read_from_pair(&text, page_size).await.concat(),
                expected,
                "{text}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn markers_choose_qualifiers_times_and_counts() {
    let database = Database::with_table(1, TABLE).await;
    for value in 1..=2 {
        let write = format!("SET f = {{'a': {value}, 'b': {value}}} WHERE p = 0 AND c = 0");
        database.write(0, One, &format!("UPDATE t USING TIMESTAMP {value} {write}")).await;
    }
    let (one, two) = (Value::Bytes(&[0, 0, 0, 1]), Value::Bytes(&[0, 0, 0, 0, 0, 0, 0, 2]));
    let (a, b, null, unset) = (Value::Bytes(b"a"), Value::Bytes(b"b"), Value::Null, Value::Unset);
    for (selector, bound, expected) in [
        ("f[?]", &[b][..], Ok("2")),
        ("f[?..?]", &[unset, a], Ok(r#"{"a": 2}"#)),
        ("page(f, ?, ?)", &[a, one], Ok(r#"{"b": 2}"#)),
        ("page(f, ?, ?)", &[null, one], Ok(r#"{"a": 2}"#)),
        ("versions(f[?], ?, ?, ?)", &[a, null, two, unset], Ok("[[1, 1]]")),
        ("versions(f[?], ?)", &[b, one], Ok("[[2, 2]]")),
        ("versions(f[?])", &[null], Err("null cannot")),
        ("page(f, ?, ?)", &[a, unset], Err("unset")),
        ("versions(f, ?, ?)", &[Value::Bytes(&[]), two], Err("empty")),
    ] {
        let parameters = Parameters { values: bound, ..Parameters::new(One) };
        match (database.run(0, &format!("SELECT {selector} FROM t"), &parameters).await, expected) {
            (Ok(outcome), Ok(value)) => assert_eq!(values(&outcome), [[value]], "{selector}"),
            (Err(error), Err(words)) => assert!(error.to_string().contains(words), "{error}"),
            (outcome, _) => panic!("{selector}: {outcome:?}"),
        }
    }
}
