use quoit_model::Consistency;
use quoit_model::value::serialize_list;

use crate::tests::Database;
use crate::{Error, Parameters, Value};

fn run(text: &str, values: &[Value]) -> Result<Vec<u8>, Error> {
    let mut database = Database::with(
        "CREATE TABLE t (k int PRIMARY KEY, s frozen<set<int>>); INSERT INTO t (k, s) VALUES (1, {1, 2})",
    );
    let rows = database.run(text, &Parameters { values, ..Parameters::new(Consistency::One) })?;
    Ok(rows.map_or(Vec::new(), |rows| rows.values))
}

#[test]
fn a_bound_set_equals_the_same_set_in_order() {
    let set = serialize_list([2, 1, 2].map(i32::to_be_bytes));
    let found = run("SELECT k FROM t WHERE s = ? ALLOW FILTERING", &[Value::Bytes(&set)]);
    assert_eq!(found.unwrap(), [0, 0, 0, 4, 0, 0, 0, 1]);
}

#[test]
fn a_marker_in_a_collection_needs_a_value() {
    let text = "UPDATE t SET s = {1, ?} WHERE k = 1";
    run(text, &[Value::Bytes(&[0; 4])]).unwrap();
    for (value, cause) in [(Value::Null, "cannot hold null"), (Value::Unset, "is unset")] {
        assert!(run(text, &[value]).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn an_expression_cannot_copy_a_large_value_without_end() {
    let text = format!("SELECT {}?{} FROM t", "blobAsText(textAsBlob(".repeat(10), "))".repeat(10));
    let error = run(&text, &[Value::Bytes(&vec![b'x'; 8 << 20])]).unwrap_err();
    assert!(error.to_string().contains("may add up to 128 MiB"), "{error}");
}

#[test]
fn the_values_that_a_request_computes_share_one_limit() {
    let mut database = Database::with("CREATE TABLE t (k int PRIMARY KEY, m map<int, text>)");
    let large = vec![b'x'; 1 << 20];
    let (names, values) = (&["a"], &[Value::Bytes(&large)]);
    let parameters = Parameters { names, values, ..Parameters::new(Consistency::One) };
    let copies = format!("{}:a{}", "blobAsText(textAsBlob(".repeat(5), "))".repeat(5));
    for (count, is_refused) in [(6, false), (7, true)] {
        let entries = Vec::from_iter((0..count).map(|key| format!("m[{key}] = {copies}")));
        for text in [
            format!("UPDATE t SET {} WHERE k = 1", entries.join(", ")),
            format!("SELECT k FROM t WHERE {} ALLOW FILTERING", entries.join(" AND ")),
        ] {
            let error = database.run(&text, &parameters).err().map(|error| error.to_string());
            assert_eq!(error.is_some(), is_refused, "{error:?}");
            assert!(error.is_none_or(|error| error.contains("may add up to 64 MiB")));
        }
    }
}
