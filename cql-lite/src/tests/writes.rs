//! Conditions, counters and contexts.

use super::{assert_refused, marker_names, plan_in, schema};
use crate::plan::{Action, Condition, Edit, Effect, Write};

fn write(text: &str) -> Write {
    let Action::Write(write) = plan_in(&schema(), text).expect(text).action else { panic!() };
    write
}

#[test]
fn markers_have_cassandras_names() {
    for (text, names) in [
        (
            "UPDATE n SET v = ? WHERE k = ? IF l[?] > ? AND m[?] IN ? AND h.zip IN (?, ?)",
            "v k idx(l) value(l) key(m) in(value(m)) h.zip h.zip",
        ),
        (
            "DELETE FROM n WHERE k = 1 IF s CONTAINS ? AND m CONTAINS KEY ? AND l IN ?",
            "value(s) key(m) in(l)",
        ),
        ("INSERT INTO y (k) VALUES (?) IF NOT EXISTS USING TTL ?", "k [ttl]"),
        ("UPDATE hits SET n = n - ? WHERE p = ? AND c = 1", "n p"),
        ("UPDATE cart USING CONTEXT ? SET note = ? WHERE p = 1 AND c = 1", "[context] note"),
    ] {
        assert_eq!(marker_names(text), names);
    }
}

#[test]
fn a_column_may_be_named_exists() {
    let condition = |text| write(text).condition.unwrap();
    assert!(matches!(condition("DELETE FROM y WHERE k = 'a' IF EXISTS"), Condition::Exists));
    assert!(matches!(
        condition("DELETE FROM y WHERE k = 'a' IF exists = 1"),
        Condition::Columns(_)
    ));
}

#[test]
fn a_condition_on_a_row_lets_a_static_write_name_it() {
    assert_eq!(
        write("UPDATE t SET s = 1 WHERE p = 1 AND c = 1 AND d = 1 IF v = 1").rows.width(),
        2
    );
    assert_refused("UPDATE t SET s = 1 WHERE p = 1 IF v = 1", "clustering columns: (c, d)");
    assert_refused("UPDATE t SET s = 1 WHERE p = 1 AND c = 1 AND d = 1 IF s = 1", "only static");
}

#[test]
fn counters_are_added_to_or_cleared() {
    let effect = write("UPDATE hits SET n = n + 1, s -= 2, n = n -3 WHERE p = 1 AND c = 1").effect;
    let Effect::Increment { row, static_row } = effect else { panic!() };
    assert_eq!((row.len(), static_row.len(), static_row[0].is_subtracted), (2, 1, true));
    let Effect::Put { row, .. } = write("DELETE n FROM hits WHERE p = 1 AND c = 1").effect else {
        panic!()
    };
    assert!(matches!((&row.cells[..], &row.edits[..]), ([], [(_, Edit::Clear)])));
}

#[test]
fn refusals_name_their_cause() {
    for (text, cause) in [
        ("UPDATE y USING TIMESTAMP 1 SET f = 1 WHERE k = 'a' IF EXISTS", "USING TIMESTAMP"),
        ("UPDATE y SET f = 1 WHERE k IN ('a', 'b') IF EXISTS", "cannot go with IN"),
        ("UPDATE y SET f = 1 WHERE k = 'a' IF k = 'a'", "PRIMARY KEY"),
        ("UPDATE y SET f = 1 WHERE k = 'a' IF du < 1h", "no order"),
        ("UPDATE n SET l = [] WHERE k = 1 IF s[1] = 1", "only a list or a map"),
        ("UPDATE n SET l = [] WHERE k = 1 IF l CONTAINS KEY 1", "only a map"),
        ("DELETE FROM t WHERE p = 1 IF s = 1", "conditional DELETE"),
        ("DELETE FROM web WHERE site = 'a' IF anchor['x'] = 'y'", "is a family"),
        ("INSERT INTO hits (p, c) VALUES (1, 1)", "takes no INSERT"),
        ("UPDATE hits SET n = 1 WHERE p = 1 AND c = 1", "cannot be set"),
        ("UPDATE hits USING TTL 1 SET n += 1 WHERE p = 1 AND c = 1", "USING TTL"),
        ("DELETE FROM hits USING TIMESTAMP 1 WHERE p = 1", "USING TIMESTAMP"),
        ("DELETE FROM hits WHERE p = 1 AND c = 1 IF EXISTS", "condition"),
        ("DELETE FROM y USING CONTEXT ? WHERE k = 'a'", "needs a causal table"),
        ("DELETE FROM cart WHERE p = 1 AND c = 1", "USING CONTEXT"),
        ("DELETE note FROM cart USING CONTEXT null WHERE p = 1 AND c = 1", "USING CONTEXT"),
        ("UPDATE cart SET note = null WHERE p = 1 AND c = 1", "USING CONTEXT"),
        ("DELETE FROM cart USING CONTEXT ? WHERE p = 1", "range deletes"),
        ("DELETE FROM cart USING CONTEXT ? WHERE p = 1 AND c > 1", "range deletes"),
        ("DELETE FROM cart USING CONTEXT ? WHERE p = 1 AND c IN (1, 2)", "of one row"),
        ("INSERT INTO cart (p, c) VALUES (1, 1) USING TTL 1", "USING TTL"),
        ("INSERT INTO cart (p, c) VALUES (1, 1) USING TIMESTAMP 1", "USING TIMESTAMP"),
        ("INSERT INTO cart (p, c) VALUES (1, 1) IF NOT EXISTS", "condition"),
    ] {
        assert_refused(text, cause);
    }
}

#[test]
fn batches_refuse_what_cannot_mix() {
    let (count, plain) = ("DELETE FROM hits WHERE p = 1", "DELETE FROM n WHERE k IN (1, 2)");
    let (tested, causal) =
        ("DELETE FROM n WHERE k = 1 IF EXISTS", "INSERT INTO cart (p, c) VALUES (1, 1)");
    for (start, first, second, cause) in [
        ("BATCH", count, "", "COUNTER BATCH"),
        ("COUNTER BATCH", plain, "", "only to counters"),
        ("UNLOGGED BATCH", plain, count, "together with"),
        ("COUNTER BATCH USING TIMESTAMP 1", count, "", "USING TIMESTAMP"),
        ("BATCH USING TIMESTAMP 1", tested, "", "USING TIMESTAMP"),
        ("BATCH USING TIMESTAMP 1", causal, "", "USING TIMESTAMP"),
        ("BATCH USING CONTEXT ?", causal, "", "each of its statements"),
        ("BATCH", causal, tested, "one table"),
        ("BATCH", tested, plain, "by IN"),
    ] {
        assert_refused(&format!("BEGIN {start} {first} {second} APPLY BATCH"), cause);
    }
}
