//! Conditional writes.

use futures::future::join_all;
use quoit_coordinator::RequestError;
use quoit_model::Consistency::{All, Any, LocalSerial, One, Quorum, Serial};
use quoit_model::value::{list_elements, serialize_list, serialize_list_with_nulls};
use quoit_query::Value::{Bytes, Null, Unset};
use quoit_query::{BatchKind, Batched, Error, Parameters, Reference, WriteKind};

use crate::nodes::{Nodes, assert_invalid, client, kind_of, numbers, text, values};

const TABLE: &str =
    "CREATE TABLE t (k int, c int, v int, l list<int>, m map<int, blob>, PRIMARY KEY (k, c));
                     INSERT INTO t (k, c, v) VALUES (0, 0, 1)";
const UPDATE: &str = "UPDATE t SET v = 1 WHERE k = 0 AND c = 0";
const HOUR: i64 = 3_600_000_000;

#[tokio::test(start_paused = true)]
async fn l3_lists_and_cells_follow_the_order_of_ballots_and_not_the_clocks() {
    let nodes = Nodes::with(TABLE).await;
    nodes.cluster.machines[0].shift_clock(HOUR);
    nodes.cluster.machines[2].shift_clock(-HOUR);
    for (turn, node) in (1..).zip([1, 0, 2, 1, 2, 0]) {
        let [first, second] = [2 * turn - 1, 2 * turn];
        let batch = format!(
            "BEGIN BATCH
                 UPDATE t SET l = l + [{first}], l = [-{first}] + l WHERE k = 0 AND c = 0 IF v = {turn};
                 UPDATE t SET l = l + [{second}], l = [-{second}] + l, v = {turn} + 1 WHERE k = 0 AND c = 0;
             APPLY BATCH"
        );
        let parameters = Parameters { timestamp: Some(100 - turn), ..Parameters::new(All) };
        assert_eq!(numbers(&nodes.ask(node, &batch, &parameters).await.unwrap()), [1]);
    }
    let expected = serialize_list((-12..=12i32).filter(|&it| it != 0).map(i32::to_be_bytes));
    assert_eq!(values(&nodes.run("SELECT l FROM t").await), [expected]);
}

#[tokio::test(start_paused = true)]
async fn a_change_by_index_reads_its_list_within_the_round() {
    let nodes = Nodes::with(TABLE).await;
    nodes.run("UPDATE t SET l = [1, 2, 3, 4, 5, 6, 7] WHERE k = 0 AND c = 0 IF EXISTS").await;
    let (pop, all) = ("DELETE l[0] FROM t WHERE k = 0 AND c = 0 IF EXISTS", Parameters::new(All));
    for result in join_all((0..6).map(|number| nodes.ask(number % 3, pop, &all))).await {
        assert_eq!(numbers(&result.unwrap()), [1]);
    }
    let left = nodes.run("SELECT l FROM t").await;
    assert_eq!(list_elements(values(&left)[0]).unwrap(), [7i32.to_be_bytes()]);
}

#[tokio::test(start_paused = true)]
async fn bound_values_may_be_null_and_some_may_be_unset() {
    let nodes = Nodes::with(TABLE).await;
    let (one, list) = (1i32.to_be_bytes(), serialize_list([2, 1].map(i32::to_be_bytes)));
    let with_null = serialize_list_with_nulls([None, Some(one)]);
    for (condition, values, expected) in [
        ("v IN ? AND l[0] IN ?", &[Bytes(&with_null); 2][..], Ok(vec![1])),
        ("v IN ?", &[Bytes(&with_null[..8])], Err("no valid list")),
        ("l = ?", &[Bytes(&with_null)], Err("no valid list")),
        ("v = ?", &[Null], Ok(vec![0, 1])),
        ("v != ? AND l = ?", &[Null, Bytes(&[0; 4])], Ok(vec![1])),
        ("v IN ?", &[Bytes(&list)], Ok(vec![1])),
        ("v IN (?, ?)", &[Unset, Bytes(&one)], Ok(vec![1])),
        ("v IN (?)", &[Unset], Ok(vec![0, 1])),
        ("l CONTAINS ?", &[Unset], Ok(vec![0])),
        ("v = ?", &[Unset], Err("unset")),
        ("v > ?", &[Null], Err("null")),
        ("v IN ?", &[Null], Err("null")),
        ("v IN ?", &[Unset], Err("unset")),
        ("l[?] = 1", &[Unset], Err("unset")),
        ("m[?] = 0x", &[Null], Err("null")),
        ("l CONTAINS ?", &[Null], Err("null")),
    ] {
        let result = nodes.bind(&format!("{UPDATE} IF {condition}"), values).await;
        match expected {
            Ok(expected) => assert_eq!(numbers(&result.unwrap()), expected, "{condition}"),
            Err(words) => assert_invalid(result, words),
        }
    }
    let nothing = nodes.bind("UPDATE t SET v = ? WHERE k = 0 AND c = 0 IF v = 1", &[Unset]).await;
    assert_eq!(numbers(&nothing.unwrap()), [1]);
}

#[tokio::test(start_paused = true)]
async fn a_message_may_be_a_conditional_batch() {
    let nodes = Nodes::with(TABLE).await;
    let insert = "INSERT INTO t (k, c) VALUES (?, ?) IF NOT EXISTS";
    let prepared = nodes.engines[0].prepare(insert, client()).unwrap();
    assert!(prepared.results.is_none(), "its columns differ from one result to the next");
    let numbers_of = [0, 1, 2].map(i32::to_be_bytes);
    let batch = async |keys: &[[usize; 2]]| {
        let statement = Reference::Prepared(prepared.id);
        let bound = |key: &[usize; 2]| Batched {
            statement,
            values: key.map(|it| Bytes(&numbers_of[it])).into(),
        };
        nodes.batch_at(All, &Vec::from_iter(keys.iter().map(bound)), BatchKind::Logged).await
    };
    assert_eq!(numbers(&batch(&[[0, 1], [0, 0]]).await.unwrap()), [0, 0, 0, 1]);
    assert_eq!(numbers(&batch(&[[0, 1], [0, 2]]).await.unwrap()), [1]);
    assert_invalid(batch(&[[1, 1], [2, 1]]).await, "one partition");
    assert_invalid(batch(&[[1, 1]; 20_000]).await, "16384 statements");
    assert_eq!(nodes.numbers("SELECT c FROM t").await, [0, 1, 2]);

    let (conditional, dated) =
        (format!("{UPDATE} IF EXISTS"), "DELETE FROM t USING TIMESTAMP 1 WHERE k = 0");
    let result = nodes.batch_at(All, &[text(&conditional), text(dated)], BatchKind::Unlogged).await;
    assert_invalid(result, "USING TIMESTAMP");
}

#[tokio::test(start_paused = true)]
async fn the_work_of_one_decision_is_bounded() {
    let (nodes, large) = (Nodes::with(TABLE).await, vec![0; 1 << 20]);
    nodes.bind("UPDATE t SET m[0] = ? WHERE k = 0 AND c = 0", &[Bytes(&large)]).await.unwrap();
    let update = |count| format!("{UPDATE} IF {}", vec!["m[1] = null"; count].join(" AND "));
    assert_eq!(nodes.numbers(&update(200)).await, [1]);
    assert_invalid(nodes.at(All, &update(300)).await, "256 MiB");
}

#[tokio::test(start_paused = true)]
async fn the_two_levels_must_each_be_of_their_kind() {
    let (nodes, update) = (Nodes::with(TABLE).await, format!("{UPDATE} IF EXISTS"));
    let run = async |consistency, serial_consistency, text| {
        nodes.ask(0, text, &Parameters { serial_consistency, ..Parameters::new(consistency) }).await
    };
    assert_eq!(numbers(&run(One, LocalSerial, &update).await.unwrap()), [1]);
    assert_invalid(run(One, Quorum, &update).await, "SERIAL");
    assert_invalid(run(Serial, Serial, &update).await, "SERIAL");
    assert_invalid(run(Any, Serial, &update).await, "ANY");
    assert_invalid(run(Serial, Serial, UPDATE).await, "SERIAL");
    run(One, Quorum, UPDATE).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_timeout_says_whether_the_write_is_decided() {
    let nodes = Nodes::with(TABLE).await;
    let set = |value| format!("UPDATE t SET v = {value} WHERE k = 0 AND c = 0 IF EXISTS");
    nodes.cluster.hub.cut(nodes.cluster.id(0), nodes.cluster.id(2));
    assert_eq!(kind_of(nodes.at(All, &set(2)).await), WriteKind::Simple);
    assert_eq!(numbers(&nodes.at(Serial, "SELECT v FROM t WHERE k = 0").await.unwrap()), [2]);
    nodes.isolate_first();
    assert_eq!(kind_of(nodes.at(Quorum, &set(3)).await), WriteKind::Conditional);
    nodes.cluster.mark_down(&[1, 2]);
    let result = nodes.at(One, &set(4)).await;
    assert!(matches!(result, Err(Error::Request(RequestError::Unavailable { .. }))), "{result:?}");
}
