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
